//! The root of `nameplate_controller`, and its modules `lease` and `status`.

use std::{fmt::Display, io, net::SocketAddr, sync::Arc, time::Duration};

use nameplate_controller::{
    Controller, Error, Options, lease, owner,
    status::{Problem, Reason, Report},
};
use nameplate_intent::{Config, Fqdn};
use prometheus_client::registry::Registry;
use serde::Serialize;
use serde_json::json;
use tokio::task::JoinError;
use tokio_util::sync::CancellationToken;

use crate::pin::{Data, Failure, MapKey, Shareable};

literals! {
    Options { client: kube::Client, config: Config, dns: SocketAddr, name: String, drain: Duration }
    Problem { reason: Reason, message: Arc<str> }
}
fields! {
    Report { problems: Vec<Problem>, remarks: Vec<Problem>, published: Vec<Fqdn> }
}
variants! {
    Error { Listen(SocketAddr, io::Error), Dns(io::Error), Threads(io::Error), Task(JoinError), Owner(String) }
    Reason {
        Invalid, NotAllowed, NoZone, NoEffect, NameTaken, Conflict, ForeignRecord, Refused, ZoneUnavailable, NoService,
        NoAddress, NotSelected, NotReady, Pending, Published, Unstamped, NameSkipped,
    }
}
items! {
    Controller::new: fn(Options, &mut Registry) -> Result<Controller, Error>;
    lease::NAME: &str;
    Reason::ALL: [Reason; Reason::ALL.len()];
    Reason::is_passing: fn(Reason) -> bool;
}
// The probe outlives the borrow of its controller.
const _: fn(&Controller) -> Box<dyn Fn() -> bool + Send + Sync> = |controller| Box::new(controller.readiness());
async_functions! {
    owner: fn(&kube::Client, &str, &Config) -> Result<String, Error>;
    Controller::run: fn(Controller, CancellationToken) -> Result<(), Error>;
}
implements!(Controller, Options: Shareable);
implements!(Error: Failure);
implements!(Problem: Data + Ord + Serialize);
implements!(Reason: MapKey + Copy + Display + Serialize);
implements!(Report: Data + Default);

#[test]
fn reasons_and_the_lease_keep_their_names() {
    assert_eq!(lease::NAME, "nameplate-controller");
    assert!(Reason::ALL.is_sorted());
    let passing = Reason::ALL.into_iter().filter(|reason| reason.is_passing()).map(|reason| reason.to_string());
    assert_eq!(passing.collect::<Vec<_>>(), ["NoAddress", "NotSelected", "NotReady", "Pending"]);
    let problem = Problem { reason: Reason::NoZone, message: "why".into() };
    assert_eq!(json!(problem), json!({"reason": "NoZone", "message": "why"}));
}
