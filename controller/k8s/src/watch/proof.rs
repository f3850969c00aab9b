//! Asking the watches to show that they are not behind the cluster.

use std::time::{Duration, Instant};

use tokio::{sync::watch::Sender, time::sleep_until};

/// A demand ends by itself after this long, because whoever made it may have lost interest.
const DEMAND_TIME: Duration = Duration::from_secs(20);
/// While the demand lasts, a watch renews its proof after this long.
const RENEWAL: Duration = Duration::from_secs(2);

/// Whether proof is wanted. Proof costs calls, so the watches give it only on demand. Clones share one demand.
#[derive(Clone, Debug, Default)]
pub struct ProofDemand {
    until: Sender<Option<Instant>>,
}

impl ProofDemand {
    /// For how long a proof counts. It leaves a watch the time to renew its last one.
    pub const VALIDITY: Duration = Duration::from_secs(4);

    /// Has every watch give proof, and keep it fresh, until the demand is withdrawn.
    pub fn raise(&self) {
        self.until.send_replace(Some(Instant::now() + DEMAND_TIME));
    }

    /// Ends the demand.
    pub fn withdraw(&self) {
        self.until.send_if_modified(|until| until.take().is_some());
    }

    /// Whether there is a demand.
    pub fn is_raised(&self) -> bool {
        is_ahead(*self.until.borrow())
    }

    /// Waits until a watch owes a proof, if its last one was at `proven`.
    pub(super) async fn due(&self, proven: Option<Instant>) {
        if let Some(at) = proven {
            sleep_until((at + RENEWAL).into()).await;
        }
        // This fails only when no sender is left, and `self` has one.
        _ = self.until.subscribe().wait_for(|until| is_ahead(*until)).await;
    }
}

fn is_ahead(until: Option<Instant>) -> bool {
    until.is_some_and(|until| until > Instant::now())
}
