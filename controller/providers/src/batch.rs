//! Packs changes into requests, and finds those for which a request was turned down.

use std::collections::VecDeque;

use nameplate_core::provider::{Error, Outcome};

/// The requests still to send. Each is a list of positions in the caller's changes.
pub(super) struct Batches(VecDeque<Vec<usize>>);

impl Batches {
    /// Fills each request until one more item would pass one of the `limits`. An item that passes one by itself goes
    /// alone.
    pub fn pack<const N: usize>(items: impl IntoIterator<Item = (usize, [usize; N])>, limits: [usize; N]) -> Self {
        let mut batches = VecDeque::<Vec<usize>>::new();
        let mut used = [0; N];
        for (item, cost) in items {
            let sum: [usize; N] = std::array::from_fn(|n| used[n] + cost[n]);
            if let Some(last) = batches.back_mut().filter(|_| sum.iter().zip(&limits).all(|(sum, limit)| sum <= limit))
            {
                last.push(item);
                used = sum;
            } else {
                batches.push_back(vec![item]);
                used = cost;
            }
        }
        Self(batches)
    }

    /// The next request.
    pub fn pop(&mut self) -> Option<Vec<usize>> {
        self.0.pop_front()
    }

    /// Takes back a request that was turned down. If it has one item, that is the culprit. Otherwise its halves come
    /// next, so one culprit among n items costs about 2 log2 n requests.
    pub fn bisect(&mut self, mut batch: Vec<usize>) -> Option<usize> {
        if let [culprit] = batch[..] {
            return Some(culprit);
        }
        let second = batch.split_off(batch.len() / 2);
        self.retry(second);
        self.retry(batch);
        None
    }

    /// Makes `batch` the next request.
    pub fn retry(&mut self, batch: Vec<usize>) {
        if !batch.is_empty() {
            self.0.push_front(batch);
        }
    }
}

/// What has become of each change so far.
pub(super) struct Outcomes(Vec<Option<Outcome>>);

impl Outcomes {
    pub fn new(changes: usize) -> Self {
        Self(vec![None; changes])
    }

    pub fn settle(&mut self, change: usize, outcome: Outcome) {
        self.0[change] = Some(outcome);
    }

    pub fn is_open(&self, change: usize) -> bool {
        self.0[change].is_none()
    }

    /// The changes that have no outcome yet.
    pub fn open(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&change| self.is_open(change)).collect()
    }

    /// The changes that are still open share the fate of the write as a whole.
    pub fn finish(self, result: Result<(), Error>) -> Vec<Outcome> {
        let rest = result.map_or_else(Outcome::Failed, |()| Outcome::Done);
        self.0.into_iter().map(|outcome| outcome.unwrap_or_else(|| rest.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_up_to_whichever_limit_comes_first() {
        let costs = [[4, 1], [6, 1], [1, 9], [1, 2], [11, 0], [0, 0]];
        let batches = Batches::pack(costs.into_iter().enumerate(), [10, 10]);
        assert_eq!(batches.0, [vec![0, 1], vec![2], vec![3], vec![4], vec![5]]);
    }

    #[test]
    fn finds_every_culprit_and_sends_the_rest_once() {
        let mut random = fastrand::Rng::with_seed(2136);
        for _ in 0..200 {
            let bad: Vec<bool> = (0..random.usize(1..=256)).map(|_| random.u8(..50) == 0).collect();
            let mut batches = Batches::pack((0..bad.len()).map(|item| (item, [1])), [256]);
            let (mut sent, mut blamed, mut requests) = (Vec::new(), Vec::new(), 0);
            while let Some(batch) = batches.pop() {
                requests += 1;
                if batch.iter().any(|&item| bad[item]) {
                    blamed.extend(batches.bisect(batch));
                } else {
                    sent.extend(batch);
                }
            }
            assert!(requests <= 1 + 16 * blamed.len(), "{requests} requests for {blamed:?}");
            assert_eq!((blamed, sent), (0..bad.len()).partition(|&item| bad[item]));
        }
    }
}
