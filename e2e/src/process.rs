//! A program that runs beside a test.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{self, Child, ExitStatus, Stdio},
    thread,
};

use crate::{Command, Usage, eventually, eventually_some, seal};

/// A running program whose output goes to a log file. Dropping it kills it, and in a panic prints the log's end.
#[derive(Debug)]
pub struct Process {
    name: String,
    command: process::Command,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts a [`Command`], or one of the standard library's. `name` labels the log.
    pub fn start(name: &str, command: impl Into<process::Command>) -> Self {
        let name = seal::unique(name);
        let log = seal::setting("NAMEPLATE_SEAL").join(format!("log/{name}.log"));
        let file = File::options().create(true).append(true).open(&log).unwrap();
        let mut command = command.into();
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { name, command, child, log }
    }

    /// Waits until `ready` holds. Fails at once if the program ends first.
    #[track_caller]
    pub fn await_ready(&mut self, mut ready: impl FnMut() -> bool) {
        let what = format!("{} to be ready", self.name);
        let (_, status) = eventually(&what, || (ready(), self.status()), |(ready, status)| *ready || status.is_some());
        if let Some(status) = status {
            panic!("{} ended before it was ready ({status})", self.name);
        }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has used so far.
    pub fn usage(&self) -> Usage {
        Usage(self.id())
    }

    /// How the program ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Sends a signal such as `HUP`, `STOP` or `CONT`.
    #[track_caller]
    pub fn signal(&mut self, signal: &str) {
        // Once the program has been waited for, its id may be another's.
        assert!(self.status().is_none(), "{} has already ended", self.name);
        Command::new("sh").arg("-c").arg(format!("kill -s {signal} {}", self.id())).run().ok();
    }

    /// Waits for the program to end by itself.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually_some(&format!("{} to end", self.name), || self.status())
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn stop(&mut self) -> ExitStatus {
        if self.status().is_none() {
            self.signal("TERM");
        }
        self.wait()
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }

    /// Kills the program if it still runs, and starts it again. The log goes on.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap_or_else(|error| panic!("cannot restart {}: {error}", self.name));
    }

    /// All that the program has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Prints the last `lines` of the log.
    pub(crate) fn print_log(&self, lines: usize) {
        print_tail(&self.name, &self.log(), lines);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            self.print_log(30);
        }
    }
}

/// Prints the last `lines` of `text` under a heading, each cut to a readable length.
pub(crate) fn print_tail(heading: &str, text: &str, lines: usize) {
    eprintln!("---- {heading}");
    for line in text.lines().skip(text.lines().count().saturating_sub(lines)) {
        eprintln!("{line:.500}");
    }
}
