//! Samba as a domain controller of Active Directory, with its own DNS server and KDC.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{
        LazyLock, Mutex,
        atomic::{AtomicU8, Ordering},
    },
};

use serde_json::{Value, json};

use super::{Counts, Proxy, Server, dig, dug, listens, proxy::Traffic, replacement, update_script};
use crate::{Command, NODE_IP, Process, RecordType, dns, eventually, free_port, scratch, seal::write};

const ZONE: &str = "example.com";
const TEMPLATE_IP: &str = "127.0.1.1";

/// A domain takes some seconds to make, so each test gets a copy of this one.
static TEMPLATE: LazyLock<PathBuf> = LazyLock::new(provision);

/// A running domain controller of `AD.TEST`, with the empty zone `example.com`. The user `dns` is in DnsAdmins, and the
/// user `plain` is not.
pub struct Samba {
    folder: PathBuf,
    address: SocketAddr,
    zones: Vec<String>,
    process: Mutex<Process>,
    proxy: Proxy,
    kdc: Proxy,
}

fn tool(folder: &Path, args: &str) -> Command {
    Command::new("samba-tool").args(args).arg("-s").arg(folder.join("etc/smb.conf"))
}

fn serve(folder: &Path, services: &str) -> Process {
    let samba = Command::new("samba").args("--foreground --no-process-group --debug-stdout -d 1 -M single -s");
    Process::start("samba", samba.arg(folder.join("etc/smb.conf")).arg(format!("--option=server services={services}")))
}

fn provision() -> PathBuf {
    let folder = scratch("samba");
    let (place, password) = (folder.display(), Samba::PASSWORD);
    let options = [
        format!("interfaces={TEMPLATE_IP}/8"),
        "bind interfaces only=yes".into(),
        "dns forwarder=".into(),
        // The seal's folders keep no extended attributes.
        "vfs objects=dfs_samba4 acl_xattr xattr_tdb".into(),
        format!("xattr_tdb:file={place}/xattr.tdb"),
        format!("pid directory={place}"),
        format!("ncalrpc dir={place}/ncalrpc"),
    ];
    let domain = "domain provision --realm=AD.TEST --domain=AD --server-role=dc --host-name=dc1";
    let domain = Command::new("samba-tool")
        .args(format!("{domain} --host-ip={TEMPLATE_IP} --targetdir={place} --adminpass={password}"));
    domain.args(Vec::from(options.map(|option| format!("--option={option}")))).run().ok();
    for args in [
        format!("user create dns {password}"),
        format!("user create plain {password}"),
        "group addmembers DnsAdmins dns".into(),
        format!("domain exportkeytab {place}/dns.keytab --principal=dns@AD.TEST"),
    ] {
        tool(&folder, &args).run().ok();
    }
    let mut process = serve(&folder, "dns kdc rpc");
    let create = format!("dns zonecreate {TEMPLATE_IP} {ZONE} -U Administrator%{password} --use-kerberos=off");
    eventually("Samba to make the zone", || tool(&folder, &create).run(), crate::Output::success).ok();
    process.stop();
    folder
}

impl Samba {
    /// The password of every user.
    pub const PASSWORD: &str = "Passw0rd.of.the.test";

    /// Samba's ports are fixed, so each has a loopback address of its own.
    pub fn start() -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(2);
        let address = SocketAddr::from(([127, 0, 1, NEXT.fetch_add(1, Ordering::Relaxed)], 53));
        let (folder, ip) = (scratch("samba"), address.ip());
        Command::new("cp").arg("-a").arg(TEMPLATE.join(".")).arg(&folder).run().ok();
        let config = fs::read_to_string(folder.join("etc/smb.conf")).unwrap().replace(TEMPLATE_IP, &ip.to_string());
        write(folder.join("etc/smb.conf"), config.replace(TEMPLATE.to_str().unwrap(), folder.to_str().unwrap()));
        let realm =
            format!("[libdefaults]\ndefault_realm = AD.TEST\nrdns = false\n[realms]\nAD.TEST = {{\nkdc = {ip}\n}}\n");
        write(folder.join("krb5.conf"), realm);
        let front = |port, traffic| Proxy::listen((NODE_IP, free_port()).into(), (ip, port).into(), traffic);
        let (proxy, kdc, process) =
            (front(53, Traffic::Dns), front(88, Traffic::Any), serve(&folder, "dns kdc").into());
        let samba = Self { folder, address, zones: vec![ZONE.into()], process, proxy, kdc };
        samba.await_ready();
        samba.as_administrator("kinit").arg("Administrator").stdin(Self::PASSWORD).run().ok();
        samba
    }

    /// Where a test sends its own queries, past the proxy. The KDC has the port 88 there.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Kills Samba and starts it again. It keeps its records, and forgets its security contexts.
    pub fn restart(&self) {
        self.process.lock().unwrap().restart();
        self.await_ready();
    }

    /// Runs `samba-tool`.
    pub fn tool(&self, args: &str) {
        tool(&self.folder, args).run().ok();
    }

    fn await_ready(&self) {
        let answers = || dns::exchange_tcp(self.address, &dns::question(ZONE, RecordType::SOA)).is_ok();
        self.process.lock().unwrap().await_ready(|| listens((self.address.ip(), 88).into()) && answers());
    }

    fn as_administrator(&self, program: &str) -> Command {
        Command::new(program)
            .env("KRB5_CONFIG", self.folder.join("krb5.conf"))
            .env("KRB5CCNAME", self.folder.join("tickets"))
    }
}

impl Server for Samba {
    fn provider(&self, _zone: &str) -> Value {
        let account = json!({"principal": "dns@AD.TEST", "keytabFile": self.folder.join("dns.keytab"), "kdc": self.kdc.address()});
        json!({"rfc2136": {"server": self.proxy.address(), "kerberos": account}})
    }

    fn set(&self, name: &str, ttl: u32, kind: &str, values: &[&str]) {
        let script =
            update_script(self.address, ZONE, &format!("realm AD.TEST\n{}", replacement(name, ttl, kind, values)));
        let output = self.as_administrator("nsupdate").args("-v -g").stdin(script).run();
        // nsupdate cannot verify the signature of any of Samba's replies.
        assert!(output.stderr.lines().all(|line| line.contains("TSIG error with server")), "{output:?}");
    }

    /// Samba transfers no zone, so the names come from its directory.
    fn dump(&self, zone: &str) -> Vec<String> {
        let base = format!("DC={zone},CN=MicrosoftDNS,DC=DomainDnsZones,DC=ad,DC=test");
        let search = Command::new("ldbsearch").arg("-H").arg(self.folder.join("private/sam.ldb"));
        let found = search.args(["-b", &base, "(&(objectClass=dnsNode)(!(dNSTombstoned=TRUE)))", "name"]).run().ok();
        // A long line of LDIF goes on in the next, after a space.
        let found = found.replace("\n ", "");
        let hosts = found.lines().filter_map(|line| line.strip_prefix("name: "));
        let names: Vec<_> =
            hosts.map(|host| if host == "@" { zone.into() } else { format!("{host}.{zone}") }).collect();
        let queries: Vec<_> = names.iter().flat_map(|name| ["-q", name, "-t", "ANY"]).collect();
        let mut lines = dug(&dig(self.address).args("+tcp +keepopen +norecurse").args(queries).run().ok(), zone);
        lines.dedup();
        lines
    }

    fn resolve(&self, name: &str) -> Vec<String> {
        dns::query(self.address, name, RecordType::A).values
    }

    fn zones(&self) -> &[String] {
        &self.zones
    }

    fn counts(&self) -> Counts {
        self.proxy.counts()
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }
}

impl Drop for Samba {
    /// The copy is in memory.
    fn drop(&mut self) {
        self.process.lock().map(|mut process| process.kill()).ok();
        fs::remove_dir_all(&self.folder).ok();
    }
}
