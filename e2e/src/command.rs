//! Running a program to its end.

use std::{
    ffi::OsStr,
    fmt,
    io::Write,
    process::{self, Stdio},
    thread,
};

use serde_json::Value;

use crate::seal;

/// A command that has not ended after this long is killed, and ends with the code 137 or none.
const LIMIT: &str = "5m";

/// Arguments: a line that is split at white space, or a list that is taken as it is.
pub trait Args {
    /// One string for each argument.
    fn into_args(self) -> Vec<String>;
}

impl Args for &str {
    fn into_args(self) -> Vec<String> {
        self.split_whitespace().map(str::to_owned).collect()
    }
}

impl Args for &String {
    fn into_args(self) -> Vec<String> {
        self.as_str().into_args()
    }
}

impl Args for String {
    fn into_args(self) -> Vec<String> {
        self.as_str().into_args()
    }
}

impl<T: AsRef<str>> Args for &[T] {
    fn into_args(self) -> Vec<String> {
        self.iter().map(|arg| arg.as_ref().to_owned()).collect()
    }
}

impl<T: AsRef<str>, const N: usize> Args for [T; N] {
    fn into_args(self) -> Vec<String> {
        self.as_slice().into_args()
    }
}

impl<T: AsRef<str>> Args for Vec<T> {
    fn into_args(self) -> Vec<String> {
        self.as_slice().into_args()
    }
}

/// A program with its arguments, to [`run`](Self::run) or to start as a [`Process`](crate::Process).
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    words: Vec<String>,
    env: Vec<(String, String)>,
    stdin: Vec<u8>,
}

/// The `nameplate` binary under test, with no cluster.
pub fn nameplate(args: impl Args) -> Command {
    Command::new(seal::setting("NAMEPLATE_BIN")).args(args)
}

/// The binary of the released commit, with no cluster.
pub fn released(args: impl Args) -> Command {
    let path = std::env::var_os("NAMEPLATE_RELEASED_BIN").filter(|path| !path.is_empty());
    Command::new(path.expect("NAMEPLATE_RELEASED_BIN names no binary: use `make compat` or `make bench`")).args(args)
}

impl Command {
    /// A program on the `PATH`, or at a path.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { words: Vec::new(), env: Vec::new(), stdin: Vec::new() }.arg(program)
    }

    /// Adds one argument, which may hold spaces.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.words.push(text(arg));
        self
    }

    /// Adds several arguments.
    pub fn args(mut self, args: impl Args) -> Self {
        self.words.extend(args.into_args());
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), text(value)));
        self
    }

    /// Sets what [`run`](Self::run) feeds to the program.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    /// Runs the program to its end.
    pub fn run(&self) -> Output {
        seal::setting("NAMEPLATE_SEAL");
        let mut child = process::Command::new("timeout")
            .args(["--foreground", "--signal=KILL", LIMIT])
            .args(&self.words)
            .envs(self.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {self}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            // A program may end without reading all of its input.
            scope.spawn(move || stdin.write_all(&self.stdin).ok());
            child.wait_with_output().unwrap()
        });
        Output {
            command: self.to_string(),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

fn text(value: impl AsRef<OsStr>) -> String {
    value.as_ref().to_str().expect("arguments are UTF-8").to_owned()
}

impl From<Command> for process::Command {
    fn from(command: Command) -> Self {
        let mut converted = Self::new(&command.words[0]);
        converted.args(&command.words[1..]).envs(command.env);
        converted
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.words.join(" "))
    }
}

/// How a command ended.
#[derive(Clone)]
#[must_use = "say what is expected, with `ok` or `refused`"]
pub struct Output {
    command: String,
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error, where kubectl also puts warnings.
    pub stderr: String,
}

impl Output {
    /// Whether the exit code was 0.
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }

    /// Asserts success, and returns standard output without its last line end.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert!(self.success(), "{self:?}");
        self.stdout.trim_end_matches('\n').to_owned()
    }

    /// Asserts failure, and returns standard error.
    #[track_caller]
    #[must_use = "assert the reason too"]
    pub fn refused(&self) -> String {
        assert!(!self.success(), "expected a failure, but {self:?}");
        self.stderr.clone()
    }

    /// Asserts failure, and that standard error holds each of `reasons`.
    #[track_caller]
    pub fn refused_with(&self, reasons: &[&str]) {
        let message = self.refused();
        for reason in reasons {
            assert!(message.contains(reason), "expected {reason:?} in the refusal, but {self:?}");
        }
    }

    /// Asserts success, and parses standard output.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.ok()).unwrap_or_else(|error| panic!("not JSON ({error}): {self:?}"))
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            Some(code) => write!(f, "{} ended with {code}", self.command)?,
            None => write!(f, "{} was killed", self.command)?,
        }
        write!(f, "\n{}{}", self.stdout, self.stderr)
    }
}
