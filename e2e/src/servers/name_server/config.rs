//! The files of a name server.
//!
//! Each view has two keys: Nameplate's, which is named after the view, and one with every right for the test itself.

use std::{fs, path::PathBuf};

use super::{Setup, Software, powerdns};
use crate::{Command, Process, scratch, seal::write};

const EMPTY_ZONE: &str = "@ 60 SOA ns.invalid. hostmaster.invalid. 1 3600 600 86400 1\n@ 60 NS ns.invalid.\n";

pub(super) struct Files(PathBuf);

impl Files {
    pub fn new(setup: &Setup) -> Self {
        let files = Self(scratch("dns"));
        for view in &setup.views {
            files.make_key(view);
            files.make_key(&format!("{view}-admin"));
            for zone in &setup.zones {
                write(files.0.join(format!("{view}.{zone}.zone")), EMPTY_ZONE);
            }
        }
        files.configure(setup);
        files
    }

    pub fn key(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.key"))
    }

    pub fn admin_key(&self, view: &str) -> PathBuf {
        self.key(&format!("{view}-admin"))
    }

    /// The file is replaced in one step, as the kubelet replaces a Secret's.
    pub fn make_key(&self, name: &str) {
        let draft = write(self.0.join("draft"), Command::new("tsig-keygen").arg(name).run().ok() + "\n");
        fs::rename(draft, self.key(name)).unwrap();
    }

    pub fn configure(&self, setup: &Setup) {
        match setup.software {
            Software::Bind => _ = write(self.0.join("server.conf"), self.bind(setup)),
            Software::Knot => _ = write(self.0.join("server.conf"), self.knot(setup)),
            Software::PowerDns => powerdns::configure(&self.0, setup, |name| self.secret(name)),
        }
    }

    pub fn start(&self, setup: &Setup) -> Process {
        let (name, command) = match setup.software {
            Software::Bind => ("named", Command::new("named").args("-g -4 -n 1")),
            Software::Knot => ("knotd", Command::new("knotd")),
            Software::PowerDns => return Process::start("powerdns", powerdns::program("pdns_server", &self.0)),
        };
        let command = command.arg("-c").arg(self.0.join("server.conf"));
        Process::start(name, if let Some(kdc) = &setup.kdc { kdc.join(command) } else { command })
    }

    fn secret(&self, name: &str) -> String {
        self.key_text(name).split('"').nth(3).unwrap().into()
    }

    fn key_text(&self, name: &str) -> String {
        fs::read_to_string(self.key(name)).unwrap()
    }

    fn bind(&self, setup: &Setup) -> String {
        let mut lines = vec![format!(
            "options {{ directory \"{}\"; listen-on port {} {{ {}; }}; listen-on-v6 {{ none; }}; pid-file none; \
             session-keyfile none; recursion no; dnssec-validation no; notify no; max-cache-size 2m; {} }};\ncontrols {{ }};",
            self.0.display(),
            setup.address.port(),
            setup.address.ip(),
            setup.kdc.as_ref().map(|kdc| format!("tkey-gssapi-keytab {:?};", kdc.service_keytab())).unwrap_or_default(),
        )];
        // The first view takes whatever the others do not, so it comes last.
        for (position, view) in setup.views.iter().enumerate().rev() {
            let admin = format!("{view}-admin");
            let clients = if position == 0 { "any;".into() } else { format!("key {view}; key {admin};") };
            let signer = setup.kdc.as_ref().map_or(view.clone(), |_| format!("\"{}\"", super::Kdc::PRINCIPAL));
            let transfers = if setup.transfers { format!("key {signer};") } else { String::new() };
            lines.extend([
                self.key_text(view),
                self.key_text(&admin),
                format!("view {view} {{ match-clients {{ {clients} }};"),
            ]);
            for zone in &setup.zones {
                let subtrees = setup.grant.clone().unwrap_or_else(|| vec![zone.clone()]);
                lines.push(format!("zone {zone} {{ type primary; file \"{view}.{zone}.zone\"; {}", setup.zone_options));
                lines.extend(setup.is_signed.then(|| "dnssec-policy default;".into()));
                lines.push(format!("allow-transfer {{ key {admin}; {transfers} }};"));
                lines.push(format!("update-policy {{ grant {admin} zonesub ANY;"));
                lines.extend(
                    subtrees.iter().map(|name| format!("grant {signer} subdomain {name}. {};", setup.grant_types)),
                );
                lines.push("}; };".into());
            }
            lines.push("};".into());
        }
        lines.join("\n")
    }

    fn knot(&self, setup: &Setup) -> String {
        let key = |name| format!("  - id: {name}\n    algorithm: hmac-sha256\n    secret: {}", self.secret(name));
        let update = "update\n    update-type: [A, AAAA, CNAME, SRV, TXT, MX, CAA, NS, PTR]";
        let update = match setup.grant.as_deref() {
            None => update.into(),
            Some([]) => "query".into(),
            Some(subtrees) => format!(
                "{update}\n    update-owner: name\n    update-owner-match: sub-or-equal\n    update-owner-name: [{}.]",
                subtrees.join("., ")
            ),
        };
        format!(
            "server:\n  rundir: {folder}\n  listen: {ip}@{port}\n  udp-workers: 1\n  tcp-workers: 1\n  background-workers: 1\n\
             log:\n  - target: stderr\n    any: info\n\
             database:\n  storage: {folder}\n  journal-db-max-size: 256M\n\
             key:\n{keys}\n\
             acl:\n  - id: admin\n    key: nameplate-admin\n    action: [update, transfer]\n  \
             - id: update\n    key: nameplate\n    action: {update}\n  \
             - id: transfer\n    key: nameplate\n    action: transfer\n\
             template:\n  - id: default\n    storage: {folder}\n    file: nameplate.%s.zone\n    zonefile-sync: -1\n    \
             dnssec-signing: {signing}\n    acl: [admin, update{transfer}]\n\
             zone:\n  - domain: {zones}\n",
            folder = self.0.display(),
            ip = setup.address.ip(),
            port = setup.address.port(),
            keys = [key("nameplate"), key("nameplate-admin")].join("\n"),
            transfer = if setup.transfers { ", transfer" } else { "" },
            signing = if setup.is_signed { "on" } else { "off" },
            zones = setup.zones.join("\n  - domain: "),
        )
    }
}
