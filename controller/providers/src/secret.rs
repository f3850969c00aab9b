//! Files that hold a key or a password. They are read before each use, so that a rotation needs no restart.

use std::{
    io,
    path::Path,
    time::{Duration, Instant},
};

use nameplate_core::provider::{Error, ErrorKind};
use tokio::io::AsyncReadExt;

const MAX_FILE: usize = 1 << 20;
const READ_LIMIT: Duration = Duration::from_secs(10);
/// For how long a password that was turned down is not sent again. A few tries in a row can lock its account.
const REJECTED_FOR: Duration = Duration::from_mins(5);

/// Reads the file that `setting` names. `kind` says what it holds, as in `key file`.
pub(super) async fn read(path: &Path, kind: &str, setting: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = async { tokio::fs::File::open(path).await?.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes).await };
    let cause = match tokio::time::timeout(READ_LIMIT, read).await.unwrap_or(Err(io::ErrorKind::TimedOut.into())) {
        Ok(length) if length <= MAX_FILE => return Ok(bytes),
        Ok(_) => "it is larger than 1 MiB".into(),
        Err(error) => error.to_string(),
    };
    Err(ErrorKind::Denied.because(format!(
        "the {kind} {} cannot be read: {cause}; check {setting}, and that the chart's `secrets` lists the Secret",
        path.display()
    )))
}

/// The last secret that a service has turned down, with what it said.
#[derive(Default)]
pub(super) struct Rejection(Option<(Vec<u8>, Instant, Error)>);

impl Rejection {
    /// Fails if it is too early to try this secret again.
    pub fn check(&self, secret: &[u8]) -> Result<(), Error> {
        let recent = self.0.as_ref().filter(|(rejected, at, _)| rejected == secret && at.elapsed() < REJECTED_FOR);
        recent.map_or(Ok(()), |(.., error)| Err(error.clone()))
    }

    pub fn note(&mut self, secret: &[u8], error: Error) -> Error {
        self.0 = Some((secret.into(), Instant::now(), error.clone()));
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_huge_file_is_not_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 30).unwrap();
        let error = read(file.path(), "key file", "keyFile").await.unwrap_err();
        assert!(error.message.contains("cannot be read: it is larger than 1 MiB; check keyFile"), "{error}");
    }
}
