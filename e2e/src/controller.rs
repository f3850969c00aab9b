//! `nameplate controller` as a local process.

use std::{
    ffi::OsStr,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use crate::{Args, Command, Kube, Metrics, Output, Process, Usage, free_address, http, nameplate, scratch, seal};

/// One controller replica. Its addresses and its log stay the same through restarts.
pub struct Controller {
    /// The binary with its environment, and no arguments yet.
    base: Command,
    config: PathBuf,
    dns: SocketAddr,
    admin: SocketAddr,
    process: Option<Process>,
}

impl Controller {
    /// Starts a controller with this config, and waits until it is ready.
    #[track_caller]
    pub fn run(kube: &Kube, config: &str) -> Self {
        let mut controller = Self::new(kube, config);
        controller.start();
        controller
    }

    /// A controller that is not started yet.
    pub fn new(kube: &Kube, config: &str) -> Self {
        Self::from_binary(nameplate(""), kube, config)
    }

    /// As [`new`](Self::new), but of another build than the one under test.
    pub fn from_binary(binary: Command, kube: &Kube, config: &str) -> Self {
        let name = seal::unique("controller");
        let controller = Self {
            base: binary.env("KUBECONFIG", kube.kubeconfig()).env("POD_NAME", &name).env("HOSTNAME", &name),
            config: scratch("controller").join("config.yaml"),
            dns: free_address(),
            admin: free_address(),
            process: None,
        };
        controller.set_config(config);
        controller
    }

    /// Sets an environment variable, for the controller and for [`cli`](Self::cli).
    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        assert!(self.process.is_none(), "the environment is fixed by the first start");
        self.base = self.base.env(name, value);
        self
    }

    /// Replaces the config file, which the controller reads when it starts.
    pub fn set_config(&self, config: &str) {
        seal::write(&self.config, config);
    }

    /// The config file.
    pub fn config(&self) -> &Path {
        &self.config
    }

    /// Starts the process, and waits until it is ready.
    #[track_caller]
    pub fn start(&mut self) {
        self.spawn();
        let admin = self.admin;
        self.process().await_ready(|| http::is_ok(admin, "/readyz"));
    }

    /// Starts the process, without waiting. One that still runs is killed first.
    pub fn spawn(&mut self) {
        if let Some(process) = &mut self.process {
            return process.restart();
        }
        let addresses = format!("--dns {} --admin {}", self.dns, self.admin);
        let command = self.base.clone().args("controller --config").arg(&self.config).args(addresses);
        self.process = Some(Process::start("nameplate-controller", command));
    }

    /// Ends the process as the kubelet would, and asserts that it ends well.
    #[track_caller]
    pub fn stop(&mut self) {
        let status = self.process().stop();
        assert!(status.success(), "the controller ended with {status}");
    }

    /// [`stop`](Self::stop), then [`start`](Self::start).
    #[track_caller]
    pub fn restart(&mut self) {
        self.stop();
        self.start();
    }

    /// The process, to signal it or to wait for its end.
    #[track_caller]
    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the controller was never started")
    }

    /// What the process has used so far.
    #[track_caller]
    pub fn usage(&self) -> Usage {
        self.process.as_ref().expect("the controller was never started").usage()
    }

    /// All that the controller has printed.
    pub fn log(&self) -> String {
        self.process.as_ref().map(Process::log).unwrap_or_default()
    }

    /// The built-in DNS server.
    pub fn dns(&self) -> SocketAddr {
        self.dns
    }

    /// The admin port.
    pub fn admin(&self) -> SocketAddr {
        self.admin
    }

    /// Scrapes `/metrics`.
    #[track_caller]
    pub fn metrics(&self) -> Metrics {
        Metrics::scrape(self.admin)
    }

    /// Runs a command such as `plan` with this controller's cluster, environment and `--config`.
    pub fn cli(&self, args: impl Args) -> Output {
        self.base.clone().args(args).arg("--config").arg(&self.config).run()
    }
}
