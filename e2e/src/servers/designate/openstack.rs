//! The processes of a small OpenStack: Keystone, Designate, their database and message broker, and BIND.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::rest::Rest;
use crate::{Command, Process, eventually, free_address, free_port, scratch, seal::write, servers::listens};

pub(super) const PASSWORD: &str = "0123";

pub(super) struct OpenStack {
    folder: PathBuf,
    pub keystone: SocketAddr,
    pub api: SocketAddr,
    pub named: SocketAddr,
    processes: BTreeMap<&'static str, Process>,
    /// What is added to the config of Keystone and of designate-central.
    overrides: BTreeMap<&'static str, String>,
}

impl OpenStack {
    pub fn start() -> Self {
        let ([keystone, api, named], folder) = ([(); 3].map(|()| free_address()), scratch("openstack"));
        let mut stack = Self { folder, keystone, api, named, processes: BTreeMap::new(), overrides: BTreeMap::new() };
        let (broker, database) = (free_address(), free_address());
        stack.processes.insert("rabbitmq", rabbitmq(&stack.folder, broker));
        stack.processes.insert("mariadb", mariadb(&stack.folder, database));
        stack.process("mariadb").await_ready(|| listens(database));
        stack.start_keystone(database);
        stack.process("rabbitmq").await_ready(|| listens(broker));
        stack.start_designate(broker, database);
        stack
    }

    /// `keystone`, `named`, or one of Designate's services, such as `worker`.
    pub fn process(&mut self, name: &str) -> &mut Process {
        self.processes.get_mut(name).unwrap_or_else(|| panic!("there is no process {name}"))
    }

    /// Restarts `keystone` or `central` with this text added to its config, unless it has just that.
    pub fn configure(&mut self, name: &'static str, text: &str) {
        if self.overrides.insert(name, text.into()).unwrap_or_default() != text {
            write(self.folder.join(format!("{name}.extra")), text);
            self.restart(name);
        }
    }

    /// Designate's services have children, which only a request to stop reaches.
    pub fn stop(&mut self, name: &str) {
        self.process(name).stop();
    }

    pub fn restart(&mut self, name: &str) {
        self.stop(name);
        self.process(name).restart();
        if let Some(address) =
            [("keystone", self.keystone), ("named", self.named)].iter().find(|it| it.0 == name).map(|it| it.1)
        {
            self.process(name).await_ready(|| listens(address));
        }
    }

    /// Designate's API, or with `keystone` Keystone's, as this user in this project.
    pub fn log_in(&self, user: &str, project: &str, address: SocketAddr) -> Rest {
        let named = |name| json!({"name": name, "domain": {"id": "default"}});
        let mut account = named(user);
        account["password"] = PASSWORD.into();
        let identity = json!({"methods": ["password"], "password": {"user": account}});
        let login = json!({"auth": {"identity": identity, "scope": {"project": named(project)}}});
        let (head, body) = Rest { address: self.keystone, headers: String::new() }.send("POST /v3/auth/tokens", &login);
        let token = head.lines().find_map(|line| line.strip_prefix("X-Subject-Token: "));
        Rest { address, headers: format!("X-Auth-Token: {}\r\n", token.unwrap_or_else(|| panic!("{head}\n{body}"))) }
    }

    fn start_keystone(&mut self, database: SocketAddr) {
        let (place, address) = (self.folder.display(), self.keystone);
        let keys = format!("key_repository = {place}/fernet");
        let config = format!(
            "[DEFAULT]\nuse_stderr = true\n[database]\nconnection = mysql+pymysql://root@{database}/keystone\n\
             [fernet_tokens]\n{keys}\n[fernet_receipts]\n{keys}\n[identity]\npassword_hash_rounds = 4\n"
        );
        let (config, extra) =
            (write(self.folder.join("keystone.conf"), config), write(self.folder.join("keystone.extra"), ""));
        let url = format!("http://{address}/v3");
        for args in [
            "db_sync".into(),
            "fernet_setup --keystone-user root --keystone-group root".into(),
            format!(
                "bootstrap --bootstrap-password {PASSWORD} --bootstrap-internal-url {url} --bootstrap-region-id one"
            ),
        ] {
            Command::new("keystone-manage").args(["--config-file", &config]).args(args).run().ok();
        }
        let server =
            Command::new("keystone-wsgi-public").args(format!("--host {} --port {}", address.ip(), address.port()));
        let mut process =
            Process::start("keystone", server.env("OS_KEYSTONE_CONFIG_FILES", format!("{config};{extra}")));
        process.await_ready(|| listens(address));
        self.processes.insert("keystone", process);
    }

    fn start_designate(&mut self, broker: SocketAddr, database: SocketAddr) {
        let (folder, Self { keystone, api, named, .. }) = (self.folder.clone(), &*self);
        let (place, mdns, rndc, api) = (folder.display(), free_address(), free_port(), *api);
        let config = format!(
            "[DEFAULT]\nuse_stderr = true\nstate_path = {place}\ntransport_url = rabbit://guest:guest@{broker}/\n\
             rpc_response_timeout = 20\n[oslo_concurrency]\nlock_path = {place}\n\
             [storage:sqlalchemy]\nconnection = mysql+pymysql://root@{database}/designate\n\
             [service:api]\nlisten = {api}\nmax_limit_v2 = 100\napi_paste_config = /usr/share/designate-common/api-paste.ini\n\
             [service:mdns]\nlisten = {mdns}\n\
             [service:worker]\npoll_delay = 0\npoll_retry_interval = 1\npoll_max_retries = 5\npoll_timeout = 1\n\
             [service:producer]\nenabled_tasks = worker_periodic_recovery\n\
             [producer_task:worker_periodic_recovery]\ninterval = 5\n\
             [keystone_authtoken]\nauth_type = password\nauth_url = http://{keystone}/v3\nusername = admin\n\
             password = {PASSWORD}\nproject_name = admin\nuser_domain_id = default\nproject_domain_id = default\n\
             token_cache_time = 3\n"
        );
        let (config, extra) = (write(folder.join("designate.conf"), config), write(folder.join("central.extra"), ""));
        let key = write(folder.join("rndc.key"), Command::new("tsig-keygen").arg("rndc-key").run().ok());
        let at = |address: &SocketAddr| json!({"host": address.ip(), "port": address.port()});
        let options = json!({"host": named.ip(), "port": named.port(), "rndc_port": rndc, "rndc_key_file": key, "clean_zonefile": true});
        let pool = json!([{
            "name": "default", "attributes": {}, "ns_records": [{"hostname": "ns.invalid.", "priority": 1}],
            "nameservers": [at(named)], "targets": [{"type": "bind9", "masters": [at(&mdns)], "options": options}],
        }]);
        let pool = write(folder.join("pools.yaml"), pool.to_string());
        let bind = format!(
            "include \"{key}\";\ncontrols {{ inet 127.0.0.1 port {rndc} allow {{ any; }} keys {{ rndc-key; }}; }};\n\
             options {{ directory \"{place}\"; listen-on port {} {{ 127.0.0.1; }}; pid-file none; session-keyfile none; \
             recursion no; dnssec-validation no; notify no; allow-new-zones yes; request-ixfr no; serial-query-rate 1000; \
             max-records-per-type 0; allow-transfer {{ any; }}; }};",
            named.port()
        );
        let bind = Command::new("named").args("-g -4 -n 1 -c").arg(write(folder.join("named.conf"), bind));
        self.processes.insert("named", Process::start("named", bind));

        let program = |name: &str| {
            let program = Command::new(format!("designate-{name}")).env("PYTHONWARNINGS", "ignore");
            program.args(["--config-file", &config, "--config-file", &extra])
        };
        program("manage").args("database sync").run().ok();
        let mut start = |name| self.processes.insert(name, Process::start(&format!("designate-{name}"), program(name)));
        _ = ["central", "api", "mdns"].map(&mut start);
        self.process("api").await_ready(|| listens(api));
        let admin = self.log_in("admin", "admin", api);
        eventually("designate-central", || admin.send("GET /v2/zones", &json!(null)).0, |head| head.contains(" 200 "));
        program("manage").args("pool update --file").arg(pool).run().ok();
        for name in ["worker", "producer"] {
            self.processes.insert(name, Process::start(&format!("designate-{name}"), program(name)));
        }
    }
}

fn rabbitmq(folder: &Path, address: SocketAddr) -> Process {
    let config = write(folder.join("rabbitmq.conf"), format!("listeners.tcp.1 = {address}\n"));
    let server = Command::new("/usr/lib/rabbitmq/bin/rabbitmq-server")
        .env("RABBITMQ_CONFIG_FILE", config)
        .env("RABBITMQ_MNESIA_BASE", folder.join("mnesia"))
        .env("RABBITMQ_ENABLED_PLUGINS_FILE", folder.join("plugins"))
        .env("RABBITMQ_LOG_BASE", folder)
        .env("RABBITMQ_LOGS", "-")
        .env("RABBITMQ_NODENAME", "rabbit@localhost")
        // Erlang would otherwise spin while it waits.
        .env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none");
    Process::start("rabbitmq", server)
}

/// SQLite will not do: it fails a call whenever two connections write at once.
fn mariadb(folder: &Path, address: SocketAddr) -> Process {
    let (place, port) = (folder.display(), address.port());
    std::fs::create_dir(folder.join("mariadb")).unwrap();
    let first = write(
        folder.join("first.sql"),
        "CREATE DATABASE designate CHARACTER SET utf8;\nCREATE DATABASE keystone CHARACTER SET utf8;\n",
    );
    let server = Command::new("mariadbd").args(format!(
        "--no-defaults --user=root --datadir={place}/mariadb --socket={place}/mariadb.sock --bind-address=127.0.0.1 \
         --port={port} --skip-grant-tables --init-file={first} --innodb-log-file-size=16M"
    ));
    Process::start("mariadb", server)
}
