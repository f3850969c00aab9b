//! The controller's metrics. Every label's values are fixed, or come from the config.

use std::{fmt, sync::Arc, time::Duration};

use hickory_proto::op::ResponseCode;
use prometheus_client::{
    collector::Collector,
    encoding::DescriptorEncoder,
    metrics::{
        MetricType,
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{
    index::{Shared, Tally},
    provider::{Meter, Purpose},
};

type Labels<const N: usize> = [(&'static str, String); N];

const PURPOSES: [Purpose; 5] = [Purpose::Start, Purpose::Resync, Purpose::Read, Purpose::Write, Purpose::Verify];
const CODES: [&str; 5] = ["NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED", "other"];

#[derive(Clone, Debug)]
pub struct Metrics {
    calls: Family<Labels<2>, Counter>,
    publish_time: Family<Labels<1>, Histogram>,
    writes: Family<Labels<1>, Counter>,
    pub queries: Queries,
}

/// The built-in server's answers, in the order of [`CODES`].
#[derive(Clone, Debug)]
pub struct Queries([Counter; 5]);

/// The gauges, which are read from the index when they are scraped.
#[derive(Debug)]
struct Gauges {
    index: Shared,
    started: std::time::Instant,
}

impl Metrics {
    pub fn new(index: &Shared, registry: &mut Registry) -> Self {
        let queries = Family::<Labels<1>, Counter>::default();
        let metrics = Self {
            calls: Family::default(),
            publish_time: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 2.0, 14))),
            writes: Family::default(),
            queries: Queries(CODES.map(|code| queries.get_or_create_owned(&[("rcode", code.into())]))),
        };
        // A series that starts at zero lets rate() see its first step.
        for kind in ["ledger", "map", "condition", "event"] {
            metrics.wrote(kind, 0);
        }
        for zone in index.lock().zones.iter().map(|zone| &zone.config).filter(|zone| !zone.is_builtin()) {
            drop(metrics.publish_time.get_or_create(&[("zone", zone.id().into())]));
            drop(metrics.meter(zone.id()));
        }
        registry.register("nameplate_provider_calls", "Requests sent to DNS services", metrics.calls.clone());
        let help = "Time from seeing a change until the remote zone has accepted it";
        registry.register("nameplate_publish_duration_seconds", help, metrics.publish_time.clone());
        registry.register(
            "nameplate_api_writes",
            "Writes to the API server, but for the Lease",
            metrics.writes.clone(),
        );
        registry.register("nameplate_dns_queries", "Queries that the built-in server has answered", queries);
        registry.register_collector(Box::new(Gauges { index: index.clone(), started: std::time::Instant::now() }));
        metrics
    }

    /// Counts the calls of the zone with this id.
    pub fn meter(&self, zone: &str) -> Meter {
        let (calls, zone) = (self.calls.clone(), zone.to_owned());
        let add = move |purpose: Purpose, count| {
            calls.get_or_create(&[("zone", zone.clone()), ("reason", purpose.as_str().into())]).inc_by(count);
        };
        for purpose in PURPOSES {
            add(purpose, 0);
        }
        Arc::new(move |purpose| add(purpose, 1))
    }

    pub fn published(&self, zone: &str, after: Duration) {
        self.publish_time.get_or_create(&[("zone", zone.into())]).observe(after.as_secs_f64());
    }

    pub fn wrote(&self, kind: &'static str, count: u64) {
        self.writes.get_or_create(&[("kind", kind.into())]).inc_by(count);
    }
}

impl Queries {
    pub fn count(&self, code: ResponseCode) {
        let known = [ResponseCode::NoError, ResponseCode::NXDomain, ResponseCode::ServFail, ResponseCode::Refused];
        self.0[known.iter().position(|other| *other == code).unwrap_or(known.len())].inc();
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let index = self.index.lock();
        let number = |count: usize| f64::from(u32::try_from(count).unwrap_or(u32::MAX));
        let (mut names, mut held, mut up) = (Vec::new(), Vec::new(), Vec::new());
        // Only the leader knows a remote zone. A follower's zeros would hide the leader's figures in an average.
        for zone in index.zones.iter().filter(|zone| zone.config.is_builtin() || index.is_leading()) {
            let id = ("zone", zone.config.id());
            let tally = if zone.config.is_builtin() {
                Tally { published: zone.served(), ..Tally::default() }
            } else {
                zone.tally
            };
            let Tally { published, pending, blocked, leaving, held: waiting } = tally;
            let states = [
                ("published", published),
                ("pending", pending),
                ("blocked", blocked),
                ("leaving", leaving),
                ("held", waiting),
            ];
            names.extend(states.map(|(state, count)| (vec![id, ("state", state)], number(count))));
            held.push((vec![id], number(waiting)));
            up.push((vec![id], f64::from(zone.fault.is_none())));
        }
        let ages = index.watches().map(|(resource, heard)| {
            (vec![("resource", resource.plural())], heard.unwrap_or(self.started).elapsed().as_secs_f64())
        });
        for (name, help, series) in [
            ("nameplate_names", "Names by zone and state.", names),
            ("nameplate_held_deletions", "Deletions that wait for approve-deletions.", held),
            ("nameplate_zone_up", "Whether the zone and its ledger can be read and written.", up),
            ("nameplate_watch_age_seconds", "Time since the watch last showed a sign of life.", ages.collect()),
        ] {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, value) in series {
                family.encode_family(&labels)?.encode_gauge(&value)?;
            }
        }
        let mut leader =
            encoder.encode_descriptor("nameplate_leader", "Whether this replica leads.", None, MetricType::Gauge)?;
        leader.encode_gauge(&i64::from(index.is_leading()))
    }
}
