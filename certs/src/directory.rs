//! Follows `tls.crt` and `tls.key` in a folder.
//!
//! The files are read again every second. File events would miss the kubelet's way of updating a mounted Secret,
//! which swaps a symbolic link above them.

use std::{
    convert::Infallible,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{fs::File, io::AsyncReadExt};

use crate::{
    Serving, Timestamp,
    pair::{Pair, PairError},
};

const INTERVAL: Duration = Duration::from_secs(1);
/// The most that is read of each file. They come from a Secret, which cannot hold more.
const MAX_BYTES: u64 = 1 << 20;

/// Why a folder's certificate cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum DirectoryError {
    /// A file cannot be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The files are not a certificate and its key.
    #[error("cannot use tls.crt and tls.key in {}: {}", .0.display(), .1)]
    Pair(PathBuf, PairError),
    /// No client would accept the certificate.
    #[error("the certificate in {} has expired", .0.display())]
    Expired(PathBuf),
}

/// A folder whose certificate is being served.
pub struct Directory {
    path: PathBuf,
    serving: Serving,
    /// The contents of the two files that are being served.
    loaded: Option<[Vec<u8>; 2]>,
    /// What is wrong with the folder, and how many polls in a row have found it.
    problem: Option<(String, u32)>,
}

impl Directory {
    /// Serves the folder's certificate, which must be sound.
    pub async fn open(path: PathBuf, serving: Serving) -> Result<Self, DirectoryError> {
        let mut directory = Self { path, serving, loaded: None, problem: None };
        directory.load(crate::now()).await?;
        Ok(directory)
    }

    /// Serves each new certificate that appears. A bad one is reported, and the last good one stays.
    pub async fn follow(mut self) -> Infallible {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.poll(crate::now()).await;
        }
    }

    async fn poll(&mut self, now: Timestamp) {
        let Err(error) = self.load(now).await else {
            self.problem = None;
            return;
        };
        let error = error.to_string();
        let earlier = self.problem.take().filter(|(known, _)| *known == error).map_or(0, |(_, polls)| polls);
        // A problem is reported only when two polls in a row find it, because one poll can fall between the writes of
        // the two files.
        if earlier == 1 {
            tracing::warn!(error, "keeping the last good certificate");
            self.serving.count_error();
        }
        self.problem = Some((error, earlier.saturating_add(1)));
    }

    async fn load(&mut self, now: Timestamp) -> Result<(), DirectoryError> {
        let files = [read(&self.path.join("tls.crt")).await?, read(&self.path.join("tls.key")).await?];
        if self.loaded.as_ref() == Some(&files) {
            return Ok(());
        }
        let pair = Pair::parse(&files[0], &files[1]).map_err(|error| DirectoryError::Pair(self.path.clone(), error))?;
        if pair.certificate.not_after < now {
            return Err(DirectoryError::Expired(self.path.clone()));
        }
        // An issuer whose clock runs ahead makes certificates that are not valid yet. Such a one waits for a later
        // poll, unless there is nothing else to serve.
        if pair.certificate.not_before <= now || !self.serving.is_ready() {
            self.serving.replace(pair);
            self.loaded = Some(files);
        }
        Ok(())
    }
}

async fn read(path: &Path) -> Result<Vec<u8>, DirectoryError> {
    let mut bytes = Vec::new();
    let outcome = async { File::open(path).await?.take(MAX_BYTES).read_to_end(&mut bytes).await }.await;
    outcome.map(|_| bytes).map_err(|error| DirectoryError::Read(path.to_owned(), error))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use prometheus_client::{encoding::text::encode, registry::Registry};

    use super::*;
    use crate::issue;

    fn pair(issued: Timestamp) -> Pair {
        issue::serving(&issue::authority(issued, 7200).unwrap(), "webhook.test", issued, 3600).unwrap()
    }

    fn write(folder: &Path, certificate: &Pair, key: &Pair) {
        fs::write(folder.join("tls.crt"), certificate.certificate.pem()).unwrap();
        fs::write(folder.join("tls.key"), &key.key_pem).unwrap();
    }

    async fn refusal(folder: &Path) -> String {
        Directory::open(folder.to_owned(), Serving::new(&mut Registry::default())).await.err().unwrap().to_string()
    }

    #[tokio::test]
    async fn a_bad_folder_is_refused_with_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, now) = (folder.path(), crate::now());
        assert!(refusal(folder).await.contains("tls.crt: No such file"));
        write(folder, &pair(now), &pair(now));
        assert!(refusal(folder).await.ends_with("the key does not belong to the certificate"));
        let old = pair(now - 4000);
        write(folder, &old, &old);
        assert!(refusal(folder).await.ends_with("has expired"));
        fs::write(folder.join("tls.key"), "hunter2").unwrap();
        assert!(refusal(folder).await.ends_with("there is no unencrypted private key in PEM"));
        fs::write(folder.join("tls.crt"), "").unwrap();
        assert!(refusal(folder).await.ends_with("there is no X.509 certificate in PEM"));
    }

    #[tokio::test]
    async fn only_a_sound_and_current_pair_replaces_the_served_one() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, now) = (folder.path(), crate::now());
        let (first, second) = (pair(now), pair(now + 1000));
        let mut registry = Registry::default();
        let serving = Serving::new(&mut registry);
        write(folder, &first, &first);
        let mut directory = Directory::open(folder.to_owned(), serving.clone()).await.unwrap();

        write(folder, &second, &first);
        for _ in 0..5 {
            directory.poll(now).await;
        }
        assert_eq!(serving.certificate().as_ref(), Some(&first.certificate), "the wrong key");
        write(folder, &second, &second);
        directory.poll(now).await;
        assert_eq!(serving.certificate().as_ref(), Some(&first.certificate), "not valid yet");
        directory.poll(now + 1000).await;
        assert_eq!(serving.certificate().as_ref(), Some(&second.certificate));

        let mut metrics = String::new();
        encode(&mut metrics, &registry).unwrap();
        assert!(metrics.contains("nameplate_certificate_errors_total 1\n"), "{metrics}");
        assert!(metrics.contains(&format!("_seconds{{certificate=\"serving\"}} {}\n", now + 4600)), "{metrics}");
    }
}
