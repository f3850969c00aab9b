//! A realm on MIT Kerberos' KDC.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{Proxy, listens, proxy::Traffic};
use crate::{Command, NODE_IP, Process, free_address, free_port, scratch, seal::write};

const REALM: &str = "CORP.TEST";

/// A running KDC. Its realm has [`Kdc::PRINCIPAL`], and the DNS service of `ns.invalid` and of `localhost`.
pub struct Kdc {
    folder: PathBuf,
    _process: Process,
    proxy: Proxy,
}

impl Kdc {
    /// Nameplate's account.
    pub const PRINCIPAL: &str = "dns@CORP.TEST";
    /// Its first password.
    pub const PASSWORD: &str = "grüne Äpfel";

    /// A KDC whose tickets last ten hours.
    pub fn start() -> Self {
        Self::start_with("10h", "+0")
    }

    /// A KDC whose tickets last for `life`, and whose clock is off by `offset`, as in `+1h`.
    pub fn start_with(life: &str, offset: &str) -> Self {
        let (folder, address) = (scratch("kdc"), free_address());
        let place = folder.display();
        let config = format!(
            "[libdefaults]\ndefault_realm = {REALM}\n[kdcdefaults]\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n\
             [realms]\n{REALM} = {{\ndatabase_name = {place}/principals\nkey_stash_file = {place}/stash\nmax_life = {life}\n\
             default_principal_flags = +preauth\n}}\n[logging]\nkdc = FILE:{place}/log\n"
        );
        let config = write(folder.join("krb5.conf"), config);
        // The KDC reads both files, and would log each line twice if they were the same.
        let program = |name| Command::new(name).env("KRB5_CONFIG", &config).env("KRB5_KDC_PROFILE", "/dev/null");
        program("kdb5_util").args("create -s -P master").run().ok();
        // The loader fills in `$LIB`.
        let kdc = program("krb5kdc")
            .arg("-n")
            .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1")
            .env("FAKETIME", offset);
        let mut process = Process::start("krb5kdc", kdc);
        process.await_ready(|| listens(address));
        let proxy = Proxy::listen((NODE_IP, free_port()).into(), address, Traffic::Any);
        let kdc = Self { folder, _process: process, proxy };
        for service in ["DNS/ns.invalid", "DNS/localhost"] {
            kdc.admin(&["addprinc", "-randkey", service]);
            kdc.admin(&["ktadd", "-k", &kdc.service_keytab(), service]);
        }
        kdc.admin(&["addprinc", "-randkey", "dns"]);
        kdc.set_password(Self::PASSWORD);
        kdc
    }

    /// Runs one command of `kadmin.local`.
    pub fn admin(&self, words: &[&str]) {
        self.join(Command::new("kadmin.local")).args(words).run().ok();
    }

    /// Changes the account's password, and replaces its keytab in one step.
    pub fn set_password(&self, password: &str) {
        let draft = self.folder.join("draft");
        self.admin(&["cpw", "-pw", password, "dns"]);
        self.admin(&["ktadd", "-norandkey", "-k", &draft.display().to_string(), "dns"]);
        fs::rename(draft, self.folder.join("dns.keytab")).unwrap();
    }

    /// A zone's `kerberos`, with the keytab.
    pub fn account(&self) -> Value {
        json!({"principal": Self::PRINCIPAL, "keytabFile": self.folder.join("dns.keytab"), "kdc": self.proxy.address()})
    }

    /// What stands between Nameplate and the KDC.
    pub fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    /// All that the KDC has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.join("log")).unwrap()
    }

    pub(super) fn service_keytab(&self) -> String {
        self.folder.join("service.keytab").display().to_string()
    }

    /// Puts a program in the realm.
    pub(super) fn join(&self, command: Command) -> Command {
        let config = self.folder.join("krb5.conf");
        command.env("KRB5_CONFIG", &config).env("KRB5_KDC_PROFILE", "/dev/null").env("KRB5RCACHEDIR", &self.folder)
    }
}
