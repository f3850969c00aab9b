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
pub struct Duty {
    asked: Receiver<u64>,
    answered: Sender<u64>,
}

/// Tells the asking side that a list is complete.
#[derive(Debug)]
pub struct Receipt {
    request: u64,
    answered: Sender<u64>,
}

impl Relist {
    pub fn enlist(&mut self) -> Duty {
        let answered = Sender::default();
        self.answered.push(answered.subscribe());
        Duty { asked: self.asked.subscribe(), answered }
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

impl Duty {
    /// To be taken before a list begins.
    pub fn receipt(&mut self) -> Receipt {
        Receipt { request: *self.asked.borrow_and_update(), answered: self.answered.clone() }
    }

    /// Waits for a request that is newer than the last receipt.
    pub async fn asked(&mut self) {
        if self.asked.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

impl Receipt {
    pub fn sign(&self) {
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
        let mut duties = [relist.enlist(), relist.enlist()];
        let earlier = duties.each_mut().map(Duty::receipt);
        assert!(duties[0].asked().now_or_never().is_none());

        let mut all = pin!(relist.all());
        assert!(all.as_mut().now_or_never().is_none());
        earlier.iter().for_each(Receipt::sign);
        for duty in &mut duties {
            assert!(all.as_mut().now_or_never().is_none());
            assert!(duty.asked().now_or_never().is_some());
            duty.receipt().sign();
        }
        assert!(all.now_or_never().is_some());
    }
}
