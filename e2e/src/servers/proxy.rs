//! A TCP proxy that counts, and that can stall, drop replies or cut connections.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::watch,
};

use super::Counts;
use crate::{free_address, runtime::wait_for};

/// What a [`Proxy`] does wrong. It applies at once, to open connections too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Nothing.
    None,
    /// Holds everything back, and passes it on when the fault ends.
    Stall,
    /// Passes requests on, and throws replies away.
    DropReplies,
    /// Passes requests on, and closes the connection in place of the reply.
    CutReplies,
    /// Closes every connection.
    Down,
}

/// Forwards connections to one address until it is dropped.
pub struct Proxy {
    address: SocketAddr,
    fault: watch::Sender<Fault>,
    cuts: watch::Sender<()>,
    silences: watch::Sender<()>,
    counts: Arc<Mutex<Counts>>,
    open: Arc<Mutex<Open>>,
}

/// How many connections are open.
#[derive(Default)]
struct Open {
    now: usize,
    peak: usize,
}

#[derive(Clone)]
struct Link {
    upstream: SocketAddr,
    is_dns: bool,
    fault: watch::Receiver<Fault>,
    cuts: watch::Receiver<()>,
    silences: watch::Receiver<()>,
    counts: Arc<Mutex<Counts>>,
    open: Arc<Mutex<Open>>,
}

impl Proxy {
    /// A proxy for `upstream`, on a free loopback port.
    pub fn start(upstream: SocketAddr) -> Self {
        Self::listen(free_address(), upstream, false)
    }

    /// With `is_dns`, it also counts messages.
    pub(super) fn listen(address: SocketAddr, upstream: SocketAddr, is_dns: bool) -> Self {
        let proxy = Self {
            address,
            fault: watch::Sender::new(Fault::None),
            cuts: watch::Sender::new(()),
            silences: watch::Sender::new(()),
            counts: Arc::default(),
            open: Arc::default(),
        };
        let (fault, cuts, counts) = (proxy.fault.subscribe(), proxy.cuts.subscribe(), proxy.counts.clone());
        let (silences, open) = (proxy.silences.subscribe(), proxy.open.clone());
        let (link, closed) = (Link { upstream, is_dns, fault, cuts, silences, counts, open }, proxy.closed());
        wait_for(async move {
            let listener = TcpListener::bind(address).await.unwrap();
            let accept = async move {
                while let Ok((client, _)) = listener.accept().await {
                    link.counts.lock().unwrap().connections += 1;
                    tokio::spawn(link.clone().count_and_carry(client));
                }
            };
            tokio::spawn(futures::future::select(Box::pin(accept), Box::pin(closed)));
        });
        proxy
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Starts a fault, or with [`Fault::None`] ends one.
    pub fn set(&self, fault: Fault) {
        self.fault.send_replace(fault);
        if fault == Fault::Down {
            self.cut();
        }
    }

    /// Lets new connections through, while those that are open now carry nothing more and are never closed.
    pub fn silence(&self) {
        self.silences.send_replace(());
    }

    /// Closes the connections that are open now.
    pub fn cut(&self) {
        self.cuts.send_replace(());
    }

    /// The connections so far and, in front of a DNS server, the messages.
    pub fn counts(&self) -> Counts {
        *self.counts.lock().unwrap()
    }

    /// The most connections that have been open at once.
    pub fn peak_connections(&self) -> usize {
        self.open.lock().unwrap().peak
    }

    /// Ends when the proxy is dropped.
    pub(super) fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut cuts = self.cuts.subscribe();
        async move { while cuts.changed().await.is_ok() {} }
    }
}

impl Link {
    async fn count_and_carry(self, client: TcpStream) -> io::Result<()> {
        let open = self.open.clone();
        {
            let mut open = open.lock().unwrap();
            open.now += 1;
            open.peak = open.peak.max(open.now);
        }
        let result = self.carry(client).await;
        open.lock().unwrap().now -= 1;
        result
    }

    async fn carry(mut self, mut client: TcpStream) -> io::Result<()> {
        self.cuts.mark_unchanged();
        self.silences.mark_unchanged();
        if *self.fault.borrow() == Fault::Down {
            return Ok(());
        }
        let mut server = TcpStream::connect(self.upstream).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        let (mut cuts, mut silences) = (self.cuts.clone(), self.silences.clone());
        tokio::select! {
            biased;
            _ = cuts.changed() => Ok(()),
            _ = silences.changed() => cuts.changed().await.map_err(io::Error::other),
            result = self.pump(from_client, to_server, false) => result,
            result = self.pump(from_server, to_client, true) => result,
        }
    }

    async fn pump(&self, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, replies: bool) -> io::Result<()> {
        let (mut buffer, mut uncounted, mut fault) = (vec![0; 1 << 16], Vec::new(), self.fault.clone());
        loop {
            let length = from.read(&mut buffer).await?;
            // A delayed acknowledgement would hold up a server's next reply, which is no fault that a test asked for.
            #[cfg(target_os = "linux")]
            from.as_ref().set_quickack(true)?;
            if self.is_dns && !replies {
                uncounted.extend(&buffer[..length]);
                self.count(&mut uncounted);
            }
            let now = *fault.wait_for(|fault| *fault != Fault::Stall).await.map_err(io::Error::other)?;
            match now {
                _ if length == 0 => return Ok(()),
                Fault::CutReplies if replies => return Ok(()),
                Fault::DropReplies if replies => {}
                _ => to.write_all(&buffer[..length]).await?,
            }
        }
    }

    /// Takes the whole DNS messages from `bytes`. An update without actions only reads.
    fn count(&self, bytes: &mut Vec<u8>) {
        while let [high, low, rest @ ..] = &bytes[..]
            && let Some(message) = rest.get(..u16::from_be_bytes([*high, *low]).into())
        {
            let mut counts = self.counts.lock().unwrap();
            counts.requests += 1;
            counts.writes += usize::from(message.len() >= 12 && message[2] >> 3 == 5 && message[8..10] != [0, 0]);
            bytes.drain(..message.len() + 2);
        }
    }
}
