//! The DNS server's sockets.

use std::{
    collections::VecDeque,
    io::{self, IoSliceMut},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use hickory_proto::op::ResponseCode;
use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::{TcpListener, TcpStream, UdpSocket},
    sync::oneshot,
    task::AbortHandle,
    time::{sleep, timeout},
};
use tracing::debug;

use super::answer::{Authority, Transport};

/// Past this many connections, a new one takes the place of the oldest.
const MAX_CONNECTIONS: usize = 256;
/// The time for a connection to bring its next query and take the answer.
const TCP_TIME: Duration = Duration::from_secs(10);
/// No query needs more, and the rest of a longer one is never parsed.
const MAX_QUERY: usize = 4096;
const MAX_DATAGRAM: usize = 1 << 16;
/// The most datagrams that one system call takes in.
const BATCH: usize = quinn_udp::BATCH_SIZE;

/// Bound sockets for UDP and TCP.
#[derive(Debug)]
pub struct Server {
    udp: std::net::UdpSocket,
    tcp: std::net::TcpListener,
}

struct Responder {
    authority: Authority,
    count: Box<dyn Fn(ResponseCode) + Send + Sync>,
}

impl Server {
    /// Takes the port at `address`, for both protocols.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let tcp = std::net::TcpListener::bind(address)?;
        let udp = std::net::UdpSocket::bind(tcp.local_addr()?)?;
        tcp.set_nonblocking(true)?;
        udp.set_nonblocking(true)?;
        Ok(Self { udp, tcp })
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }

    /// Answers until this future is dropped, and tells `count` the code of each answer.
    ///
    /// It uses a thread of its own, so a relist or a burst delays no query.
    pub async fn run(self, authority: Authority, count: impl Fn(ResponseCode) + Send + Sync + 'static) -> io::Error {
        let (mut report, failure) = oneshot::channel();
        let responder = Arc::new(Responder { authority, count: Box::new(count) });
        let serve = move || {
            let error = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(async {
                    tokio::select! {
                        result = serve_udp(self.udp, &responder) => result.err(),
                        result = serve_tcp(self.tcp, &responder) => result.err(),
                        () = report.closed() => None,
                    }
                }),
                Err(error) => Some(error),
            };
            error.map(|error| report.send(error))
        };
        match std::thread::Builder::new().name("dns".into()).spawn(serve) {
            Ok(_) => failure.await.unwrap_or_else(|_| io::Error::other("its thread ended")),
            Err(error) => error,
        }
    }
}

impl Responder {
    fn respond(&self, query: &[u8], transport: Transport, out: &mut Vec<u8>) -> bool {
        self.authority.respond(query, transport, out).inspect(|code| (self.count)(*code)).is_some()
    }
}

/// Each answer leaves from the address that its query came to. On the host's network, which has several, the kernel's
/// own choice may be another, and the client would drop the answer.
async fn serve_udp(socket: std::net::UdpSocket, responder: &Responder) -> io::Result<()> {
    let state = UdpSocketState::new((&socket).into())?;
    let socket = UdpSocket::from_std(socket)?;
    // Only the start of each part is ever touched, so the rest takes no memory.
    let mut space = vec![0; BATCH * MAX_DATAGRAM];
    let mut buffers: Vec<_> = space.chunks_mut(MAX_DATAGRAM).map(IoSliceMut::new).collect();
    let (mut metas, mut out) = ([RecvMeta::default(); BATCH], Vec::new());
    loop {
        let receive = || state.recv((&socket).into(), &mut buffers, &mut metas);
        let count = socket.async_io(Interest::READABLE, receive).await.unwrap_or_else(|error| {
            debug!(%error, "cannot receive a query");
            0
        });
        if (1..BATCH).contains(&count) {
            // The socket is empty, and the next datagram will wake this thread, so no call is spent on finding that out.
            let _ = socket.try_io(Interest::READABLE, || Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        }
        for (buffer, meta) in buffers.iter().zip(&metas).take(count) {
            let RecvMeta { addr: destination, dst_ip: src_ip, len, stride, .. } = *meta;
            // The kernel may join several datagrams of one sender, `stride` bytes apart.
            for query in buffer[..len].chunks(stride.max(1)) {
                if responder.respond(&query[..query.len().min(MAX_QUERY)], Transport::Udp, &mut out) {
                    let answer = Transmit { destination, ecn: None, contents: &out, segment_size: None, src_ip };
                    if let Err(error) = state.try_send((&socket).into(), &answer) {
                        debug!(%error, "cannot send an answer");
                    }
                }
            }
        }
    }
}

async fn serve_tcp(listener: std::net::TcpListener, responder: &Arc<Responder>) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let mut connections = VecDeque::<AbortHandle>::new();
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                debug!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() >= MAX_CONNECTIONS {
            connections.pop_front().inspect(AbortHandle::abort);
        }
        connections.push_back(tokio::spawn(converse(stream, responder.clone())).abort_handle());
    }
}

async fn converse(mut stream: TcpStream, responder: Arc<Responder>) {
    let _ = stream.set_nodelay(true);
    while let Ok(Ok(())) = timeout(TCP_TIME, exchange(&mut stream, &responder)).await {}
}

/// One query and its answer, each behind its length (RFC 1035, section 4.2.2).
async fn exchange(stream: &mut TcpStream, responder: &Responder) -> io::Result<()> {
    let length = usize::from(stream.read_u16().await?);
    if length > MAX_QUERY {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let (mut query, mut out) = (vec![0; length], Vec::new());
    stream.read_exact(&mut query).await?;
    if !responder.respond(&query, Transport::Tcp, &mut out) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let length = u16::try_from(out.len()).map_err(io::Error::other)?;
    out.splice(0..0, length.to_be_bytes());
    stream.write_all(&out).await
}
