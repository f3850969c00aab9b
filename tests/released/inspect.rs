//! `nameplate_controller::inspect`.

use std::{fmt::Debug, net::SocketAddr, str::FromStr, sync::Arc};

use nameplate_controller::{
    inspect::{
        Action, Area, Diagnosis, Error, Inspector, Link, Move, Plan, Reading, Section, State, Target, Unpublished,
        ZonePlan, installed, show,
    },
    record::Records,
    status::{Problem, Reason},
};
use nameplate_intent::{Config, Fqdn, Kind, ledger::Holder};
use serde::Serialize;
use serde_json::json;

use crate::{
    fixture::{addresses, name},
    pin::{Data, Failure, Shareable, any, resolves_locally_to, yields},
};

literals! {
    Diagnosis { sections: Vec<Section> }
    Inspector {
        client: kube::Client, namespace: String, config: Arc<Config>, config_unread: Option<String>,
        pod: Option<String>, dns: Option<SocketAddr>,
    }
    Link { step: &'static str, state: State, reason: Option<Reason>, message: String, fix: Option<String> }
    Plan { zones: Vec<ZonePlan>, unpublished: Vec<Unpublished> }
    Section { title: String, links: Vec<Link> }
    Unpublished { object: String, problem: Problem }
    ZonePlan { id: String, name: Fqdn, provider: String, reading: Reading, cause: Option<String>, names: Vec<Move> }
}
fields! {
    Move {
        name: Fqdn, action: Action, current: Records, wanted: Records, holder: Option<Holder>, objects: Vec<String>,
        reason: Option<Reason>, cause: Option<String>, fix: Option<String>,
    }
}
variants! {
    Action { Create, Change, Adopt, Delete, Hold, Block, Unknown, Keep }
    Area { Pods, Webhook, Certificate, Rbac, Leader, Zones, Ledger, Nodes }
    Error {
        List { what: String, cause: String },
        Missing(String),
        Ambiguous { object: String, namespaces: String, example: String },
    }
    Reading { Builtin, Listed, ByName, Unsigned, Unreadable }
    State { Ok, Note, Unchecked, Warning, Broken }
    Target { Name(Fqdn), Node(String), Object { kind: Kind, namespace: Option<String>, name: String } }
}
items! {
    show: fn(&Records, usize) -> String;
    Area::ALL: [Area; Area::ALL.len()];
    Area::as_str: fn(Area) -> &'static str;
    Diagnosis::first_broken: fn(&Diagnosis) -> Option<&Link>;
    Plan::is_complete: fn(&Plan) -> bool;
    Plan::needs_attention: fn(&Plan) -> bool;
}
const _: fn(&Diagnosis) = |diagnosis| yields::<&Link>(diagnosis.links());
async_functions! {
    installed: fn(&kube::Client, Option<&str>) -> Result<Vec<String>, Error>;
}
// The futures of these three are not `Send`.
const _: fn(&Inspector) = |inspector| {
    resolves_locally_to::<Result<Diagnosis, Error>>(inspector.doctor(any::<&[Area]>(), any::<Option<&str>>()));
    resolves_locally_to::<Result<Diagnosis, Error>>(inspector.explain(any::<&Target>(), any::<&[&str]>()));
    resolves_locally_to::<Result<Plan, Error>>(inspector.plan());
};
implements!(Action, State: Data + Copy + Ord + Serialize);
implements!(Area: Data + Copy);
implements!(Diagnosis: Default);
implements!(Diagnosis, Link, Move, Plan, Section, ZonePlan: Shareable + Clone + Debug + Serialize);
implements!(Error: Failure);
implements!(Inspector: Shareable);
implements!(Reading: Data + Copy + Serialize);
implements!(Target: Data + FromStr<Err = String>);
implements!(Unpublished: Data + Ord + Serialize);

#[test]
fn a_target_is_a_name_a_node_or_an_object() {
    assert_eq!("https://Web.example.com/cart".parse(), Ok(Target::Name(name("web.example.com"))));
    assert_eq!("node/a".parse(), Ok(Target::Node("a".into())));
    let service = Target::Object { kind: Kind::Service, namespace: Some("shop".into()), name: "web".into() };
    assert_eq!("svc/shop/web".parse(), Ok(service));
}

#[test]
fn a_diagnosis_finds_its_first_broken_link() {
    let link = |step, state| Link { step, state, reason: None, message: String::new(), fix: None };
    let links = vec![link("a", State::Warning), link("b", State::Broken), link("c", State::Broken)];
    let diagnosis = Diagnosis { sections: vec![Section { title: "pod".into(), links }] };
    assert_eq!(diagnosis.links().count(), 3);
    assert_eq!(diagnosis.first_broken().unwrap().step, "b");
}

#[test]
fn results_keep_their_spelling() {
    assert_eq!(json!((State::Unchecked, Action::Adopt, Reading::ByName)), json!(["unchecked", "adopt", "byName"]));
    let areas = ["pods", "webhook", "certificate", "rbac", "leader", "zones", "ledger", "nodes"];
    assert_eq!(Area::ALL.map(Area::as_str), areas);
    assert_eq!(show(&addresses(60, &["192.0.2.1", "192.0.2.2"]), 1), "A 192.0.2.1 and 1 more (TTL 60)");
    let plan = Plan { zones: Vec::new(), unpublished: Vec::new() };
    assert!(plan.is_complete() && !plan.needs_attention());
}
