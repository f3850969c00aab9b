//! Decides when a replica starts to serve a new certificate.
//!
//! Each API server learns of a new `caBundle` through a watch of its own, a moment after the write. A certificate from
//! a new CA would be refused in that moment, so the old one is served for a while longer.

use std::time::Duration;

use tokio::time::Instant;

use crate::{issue, pair::Certificate};

const LONGEST: Duration = Duration::from_mins(1);
/// The wait when there is nothing else to serve, and the margin before the old certificate expires.
const SHORTEST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct PropagationDelay {
    /// The next certificate, and since when the webhook configurations have trusted it.
    next: Option<(Certificate, Instant)>,
}

impl PropagationDelay {
    /// Notes that a configuration has only now come to trust the next certificate.
    pub fn restart(&mut self) {
        self.next = None;
    }

    /// How much longer to wait before serving `next`, which the configurations already trust. `left` is how long the
    /// certificate in use stays valid, or `None` if there is no usable one.
    pub fn wait(&mut self, next: &Certificate, left: Option<Duration>, now: Instant) -> Duration {
        self.next.take_if(|(known, _)| known != next);
        let waited = now - self.next.get_or_insert_with(|| (next.clone(), now)).1;
        match left {
            None => SHORTEST.saturating_sub(waited),
            Some(left) => {
                // A certificate is renewed with a third of its lifetime left. Waiting for a sixth keeps the other sixth
                // as a margin.
                let overlap = (Duration::from_secs(issue::lifetime(next).unsigned_abs()) / 6).min(LONGEST);
                overlap.saturating_sub(waited).min(left.saturating_sub(SHORTEST))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn certificate(lifetime: i64) -> Certificate {
        issue::authority(crate::now(), lifetime).unwrap().certificate
    }

    #[test]
    fn a_new_certificate_waits_for_the_api_servers_but_not_past_the_old_ones_end() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let (long, short) = (certificate(86_400), certificate(12));
        let mut delay = PropagationDelay::default();
        assert_eq!(delay.wait(&long, Some(seconds(9000)), start), seconds(60));
        assert_eq!(delay.wait(&long, Some(seconds(9000)), start + seconds(45)), seconds(15));
        assert_eq!(delay.wait(&long, Some(seconds(5)), start + seconds(45)), seconds(4));
        assert_eq!(delay.wait(&long, None, start + seconds(45)), Duration::ZERO);
        delay.restart();
        assert_eq!(delay.wait(&long, None, start + seconds(45)), seconds(1));
        assert_eq!(delay.wait(&short, Some(seconds(9000)), start + seconds(50)), seconds(2));
        assert_eq!(delay.wait(&short, Some(seconds(9000)), start + seconds(52)), Duration::ZERO);
    }
}
