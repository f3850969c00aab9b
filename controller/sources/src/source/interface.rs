//! What a source is given, and what it gives back.

use std::{collections::BTreeMap, fmt::Debug, sync::Arc};

use nameplate_core::{
    claim::Claim,
    id::{Id, Key},
    problem::Problem,
    record::Value,
};
use nameplate_intent::{
    Config, Fqdn, Kind, SetKey,
    config::{self, ZoneRef},
};

use crate::{
    objects::{Asker, Event, Objects},
    report::Report,
    wire::Parsed,
    zone::Zones,
};

/// One source of names: objects in, claims out.
pub trait Source: Debug + Send + Sync {
    /// Its name in a zone's `sources`.
    fn name(&self) -> config::Source;

    /// Reads an object, if its kind is one that only this source reads. [`Objects`] keeps it as the type given here.
    fn decode<'a>(&self, _kind: Kind, _json: &'a str, _config: &Config) -> Option<Parsed<'a, Box<dyn Asker>>> {
        None
    }

    /// Gives `out` the claims of each object that `event` may have affected, and does no work for the others.
    fn update(&mut self, event: &Event, cluster: Cluster<'_>, out: &mut dyn Output);

    /// Whether [`Source::update`] has put off work that many events would each call for, so that it is done once for all.
    fn has_put_off(&self) -> bool {
        false
    }

    /// The objects that this work is for. Each is then given to [`Source::derive`].
    fn take_put_off(&mut self) -> Vec<Id> {
        Vec::new()
    }

    /// Gives `out` the claims of one object whose work was put off.
    fn derive(&mut self, _id: Id, _cluster: Cluster<'_>, _out: &mut dyn Output) {}

    /// Why this object's claims have no targets, in words that follow "NAME has no address: ".
    fn why_no_address(&self, _id: &Id, _objects: &Objects) -> &'static str {
        "the object has none yet"
    }

    /// Adds to an object's report what its claims do not show.
    fn report(&self, _id: &Id, _cluster: Cluster<'_>, _zones: &Zones, _report: &mut Report) {}
}

/// What a source can see.
#[derive(Clone, Copy, Debug)]
pub struct Cluster<'a> {
    pub config: &'a Config,
    pub objects: &'a Objects,
}

/// Where a source's results go.
pub trait Output {
    /// Replaces all the claims of one object. With none, the object has let go of its names.
    fn claims(&mut self, id: Id, claimed: Claimed);

    /// Counts one endpoint of `service` more, or one fewer, behind a record that needs no claim.
    fn record(&mut self, zone: ZoneRef, service: &Key, name: &Fqdn, value: &Value, is_present: bool);

    /// Notes that [`Source::report`] may now say something else of this object.
    fn status(&mut self, id: Id);
}

/// One object's claims, and why other names of it have none.
#[derive(Debug, Default)]
pub struct Claimed {
    pub claims: BTreeMap<(ZoneRef, SetKey), Claim>,
    pub problems: Vec<Problem>,
    /// What its author should know, though nothing is withheld.
    pub remarks: Vec<Problem>,
    /// The Gateways through which it may have names that cannot be worked out now, and that must stay meanwhile.
    pub awaited: Vec<Arc<str>>,
}
