//! `nameplate_controller::provider`.

use std::{collections::BTreeMap, hash::Hash, sync::Arc};

use async_trait::async_trait;
use aws_config::ConfigLoader;
use nameplate_controller::{
    provider::{
        Access, Change, Edit, Error, ErrorKind, Fence, Meter, Outcome, Probe, Provider, Purpose, Snapshot, open,
        open_with,
    },
    record::{RecordSet, Records, Type},
};
use nameplate_intent::{Fqdn, config::Zone};
use serde_json::json;

use crate::{
    fixture::{addresses, config, name, now, remote_zone},
    pin::{Data, Failure, Shareable},
};

literals! {
    Change { name: Fqdn, records: Vec<Edit>, marker: Edit, retired: Vec<Edit> }
    Edit { name: Fqdn, kind: Type, before: Option<RecordSet>, after: Option<RecordSet> }
    Error { kind: ErrorKind, message: String }
    Probe { service: String, lists: bool, writes: Access }
}
variants! {
    Access { Allowed, Denied(String), Unknown }
    ErrorKind { Unreachable, Throttled, Denied, WrongZone, Fenced }
    Outcome { Done, Stale, Refused(String), Failed(Error) }
    Purpose { Start, Resync, Read, Write, Verify }
    Snapshot { Listed(BTreeMap<Fqdn, Records>), Unlisted { serial: u32 }, Unchanged }
}
items! {
    Fence::check: fn(&Fence) -> Result<(), Error>;
    Purpose::as_str: fn(Purpose) -> &'static str;
    Provider::is_atomic: fn(&Empty) -> bool;
    Provider::adapt: fn(&Empty, &Fqdn, Records, &Records) -> Records;
}
const _: fn(Meter) -> Arc<dyn Fn(Purpose) + Send + Sync> = |meter| meter;
async_functions! {
    open: fn(&Zone, Meter) -> Option<Box<dyn Provider>>;
    open_with: fn(&Zone, Meter, Box<dyn FnOnce() -> ConfigLoader + Send>) -> Option<Box<dyn Provider>>;
    Provider::probe: fn(&mut dyn Provider) -> Result<Probe, Error>;
}
implements!(Access, Change, Edit, Outcome, Probe, Snapshot: Data);
implements!(Box<dyn Provider>: Send);
implements!(Error: Data + Failure);
implements!(ErrorKind: Data + Copy);
implements!(Fence: Shareable + Clone);
implements!(Purpose: Data + Copy + Hash);

/// A provider that has only the methods without a default. It is not `Sync`, which the trait does not ask for.
#[derive(Default)]
struct Empty(std::cell::Cell<u32>);

#[async_trait]
impl Provider for Empty {
    async fn snapshot(&mut self, _: Option<u32>, _: Purpose) -> Result<Snapshot, Error> {
        Ok(Snapshot::Unlisted { serial: self.0.get() })
    }

    async fn read(&mut self, names: &[Fqdn], _: Purpose) -> Result<Vec<Result<Records, String>>, Error> {
        Ok(vec![Ok(Records::new()); names.len()])
    }

    async fn write(&mut self, changes: &[Change], fence: &Fence) -> Vec<Outcome> {
        vec![fence.check().map_or_else(Outcome::Failed, |()| Outcome::Done); changes.len()]
    }
}

#[test]
fn a_provider_from_outside_gets_the_defaults() {
    let mut provider: Box<dyn Provider> = Box::new(Empty::default());
    assert!(provider.is_atomic());
    let wanted = addresses(60, &["192.0.2.1"]);
    assert_eq!(provider.adapt(&name("example.com"), wanted.clone(), &Records::new()), wanted);
    let probe = now(provider.probe()).unwrap();
    assert_eq!((probe.lists, probe.writes), (false, Access::Unknown));
}

#[test]
fn only_a_remote_zone_has_a_provider_and_opening_it_makes_no_call() {
    let meter: Meter = Arc::new(|purpose| panic!("a call was made to {}", purpose.as_str()));
    assert!(now(open(&config(json!({})).zones[0], meter.clone())).is_none());
    assert!(now(open(&remote_zone(json!({})), meter)).unwrap().is_atomic());
}

#[test]
fn a_closed_fence_is_an_error_and_purposes_keep_their_labels() {
    assert_eq!(Fence::new(|| true).check(), Ok(()));
    let error = Fence::new(|| false).check().unwrap_err();
    assert_eq!((error.kind, error.to_string()), (ErrorKind::Fenced, error.message));
    let purposes = [Purpose::Start, Purpose::Resync, Purpose::Read, Purpose::Write, Purpose::Verify];
    assert_eq!(purposes.map(Purpose::as_str), ["start", "resync", "read", "write", "verify"]);
}
