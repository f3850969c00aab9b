//! Record sets, who owns them, and what to do about each. Nothing here knows Kubernetes' client, a runtime or an SDK.
//!
//! An object makes a [`Claim`](claim::Claim) on the record sets that a [`SetKey`](nameplate_intent::SetKey) stands
//! for. The claims on a key resolve to what is [`Desired`](claim::Desired) there. A [`Provider`](provider::Provider)
//! reads what is [`Observed`](plan::Observed), and a [`marker`] in the zone says whose that is. The [`ledger`]
//! remembers who holds each key, and which deletions wait. Where peers share a key, its marker has a [`roster`] of
//! their claims.
//!
//! From those and the time, [`decide`](decide::decide) gives a change, a wait or a [`Problem`](problem::Problem).

pub mod backoff;
pub mod brake;
pub mod capacity;
pub mod claim;
pub mod decide;
pub mod digest;
pub mod history;
pub mod id;
pub mod ledger;
pub mod marker;
pub mod names;
pub mod packed;
pub mod plan;
pub mod problem;
pub mod provider;
pub mod rank;
pub mod record;
pub mod remote_zone;
pub mod roster;
pub mod routing;
pub mod table;
pub mod targets;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod time;
pub mod wire;
