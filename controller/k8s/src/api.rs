//! Calls to the API server, each with a time limit.

use std::time::Duration;

/// Our name in `managedFields` and in Events.
pub const MANAGER: &str = "nameplate-controller";
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server answered with an error.
    #[error("{}", .0.message)]
    Refused(Box<kube::core::Status>),
    /// The request could not be made, or its answer read.
    #[error(transparent)]
    Client(Box<kube::Error>),
    /// The time limit passed.
    #[error("the API server did not answer in time")]
    Timeout,
}

impl Error {
    /// The HTTP status, if the API server answered.
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused(status) = self { Some(status.code) } else { None }
    }

    /// Whether the cause is a stale `resourceVersion`, or an object that already exists.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// Whether there is no such object, or no such resource.
    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }
}

/// Waits for a request, but no longer than the time limit.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    match tokio::time::timeout(TIME_LIMIT, request).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(kube::Error::Api(status))) => Err(Error::Refused(status)),
        Ok(Err(error)) => Err(Error::Client(Box::new(error))),
        Err(_) => Err(Error::Timeout),
    }
}
