//! The bodies of requests and answers, within limits of size, time and memory.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;

/// The largest request. The review of an UPDATE carries the old and the new object, and each may have 3 MiB.
pub const MAX_BODY: usize = 8 << 20;
/// How long a body may take to arrive.
const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// The most bytes that all the requests and answers in flight may hold together.
const POOL: usize = 24 << 20;
/// The part of the pool that large bodies may fill. The rest is kept for ordinary reviews.
const LARGE_POOL: usize = 16 << 20;
/// A body with more bytes than this counts as large, and must fit in [`LARGE_POOL`].
const LARGE: usize = 128 << 10;
/// An answer up to this size needs no reservation: the limits on connections and streams bound their sum.
const SMALL_ANSWER: usize = 4 << 10;

/// Why a body is not read, or an answer is not sent.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the body is larger than {} MiB", MAX_BODY >> 20)]
    TooLarge,
    #[error("the body did not arrive within {} seconds", READ_TIMEOUT.as_secs())]
    Slow,
    #[error("the body was cut short")]
    Broken,
    #[error("too many large reviews are under way; try again")]
    Busy,
}

/// Counts the bytes that requests and answers in flight hold, so that many large ones cannot exhaust the memory.
#[derive(Default)]
pub struct MemoryBudget(Arc<AtomicUsize>);

/// The bytes of the budget that one body holds. Dropping it gives them back.
pub struct Reservation {
    budget: Arc<AtomicUsize>,
    bytes: usize,
}

/// An answer that keeps its reservation until it has been sent.
struct Unsent {
    answer: Vec<u8>,
    _reservation: Reservation,
}

impl MemoryBudget {
    /// Reads a whole body. Memory is taken as bytes arrive, so a mere promise of a large body costs nothing.
    pub async fn read(&self, mut body: Body) -> Result<(Bytes, Reservation), Error> {
        let promised = body.size_hint().exact().and_then(|length| usize::try_from(length).ok());
        if promised.is_some_and(|length| length > MAX_BODY) {
            return Err(Error::TooLarge);
        }
        let mut reservation = self.reservation();
        let mut buffer = Vec::new();
        let read = async {
            while let Some(frame) = body.frame().await {
                let Ok(data) = frame.map_err(|_| Error::Broken)?.into_data() else { continue };
                // A body that comes in one piece is answered before any other is read, so it needs no reservation.
                if buffer.is_empty() && promised == Some(data.len()) && data.len() <= LARGE {
                    return Ok(data);
                }
                let length = buffer.len() + data.len();
                if length > MAX_BODY {
                    return Err(Error::TooLarge);
                }
                if length > reservation.bytes {
                    reservation.grow(length.next_power_of_two().min(promised.unwrap_or(MAX_BODY)).max(length))?;
                    buffer.reserve_exact(reservation.bytes - buffer.len());
                }
                buffer.extend_from_slice(&data);
            }
            Ok(Bytes::from(buffer))
        };
        let bytes = tokio::time::timeout(READ_TIMEOUT, read).await.map_err(|_| Error::Slow)??;
        Ok((bytes, reservation))
    }

    /// Counts an answer against the budget until it has been sent, since a client that never reads would keep it in
    /// memory.
    pub fn hold(&self, mut answer: Vec<u8>) -> Result<Bytes, Error> {
        if answer.len() <= SMALL_ANSWER {
            return Ok(answer.into());
        }
        answer.shrink_to_fit();
        let mut reservation = self.reservation();
        reservation.grow(answer.len())?;
        Ok(Bytes::from_owner(Unsent { answer, _reservation: reservation }))
    }

    fn reservation(&self) -> Reservation {
        Reservation { budget: Arc::clone(&self.0), bytes: 0 }
    }
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

impl Reservation {
    fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        let pool = if bytes > LARGE { LARGE_POOL } else { POOL };
        let grown = |held: usize| Some(held + bytes - self.bytes).filter(|&held| held <= pool);
        self.budget.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).map_err(|_| Error::Busy)?;
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
