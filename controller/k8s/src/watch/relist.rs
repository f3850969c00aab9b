//! Asking every watch to list again, and waiting until all have.

use tokio::sync::watch::{Receiver, Sender};

/// The asking side. Requests are numbered, so that a list from before one never passes for its answer.
#[derive(Debug, Default)]
pub struct Relist {
    asked: Sender<u64>,
    answered: Vec<Receiver<u64>>,
}

/// One watch's side.
#[derive(Debug)]
pub struct RelistRequests {
    asked: Receiver<u64>,
    answered: Sender<u64>,
}

/// Tells the asking side that a list is complete.
#[derive(Debug)]
pub struct Acknowledgement {
    request: u64,
    answered: Sender<u64>,
}

impl Relist {
    /// Adds a watch to those that are asked.
    pub fn subscribe(&mut self) -> RelistRequests {
        let answered = Sender::default();
        self.answered.push(answered.subscribe());
        RelistRequests { asked: self.asked.subscribe(), answered }
    }

    /// Returns when every watch has made a list that began after this call.
    pub async fn all(&self) {
        self.asked.send_modify(|request| *request += 1);
        let request = *self.asked.borrow();
        for mut answered in self.answered.iter().cloned() {
            // A watch that has died ends the process.
            if answered.wait_for(|answered| *answered >= request).await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }
}

impl RelistRequests {
    /// Take it before a list begins, and send it once that list is complete.
    pub(super) fn acknowledgement(&mut self) -> Acknowledgement {
        Acknowledgement { request: *self.asked.borrow_and_update(), answered: self.answered.clone() }
    }

    /// Waits for a request that is newer than the last acknowledgement.
    pub(super) async fn asked(&mut self) {
        if self.asked.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

impl Acknowledgement {
    pub fn send(&self) {
        self.answered.send_replace(self.request);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    #[test]
    fn waits_for_a_list_by_every_watch_that_began_after_the_request() {
        let mut relist = Relist::default();
        let mut watches = [relist.subscribe(), relist.subscribe()];
        let earlier = watches.each_mut().map(RelistRequests::acknowledgement);
        assert!(watches[0].asked().now_or_never().is_none());

        let mut all = pin!(relist.all());
        assert!(all.as_mut().now_or_never().is_none());
        earlier.iter().for_each(Acknowledgement::send);
        for watch in &mut watches {
            assert!(all.as_mut().now_or_never().is_none());
            assert!(watch.asked().now_or_never().is_some());
            watch.acknowledgement().send();
        }
        assert!(all.now_or_never().is_some());
    }
}
