//! `nameplate_controller::claim`.

use std::collections::{BTreeMap, BTreeSet};

use nameplate_controller::{
    claim::{Claim, Loss, Wanted, resolve},
    object::{Id, Key, Kind, Target},
    plan::Rights,
    record::Records,
    status::{Problem, Reason},
};
use nameplate_intent::{
    Fqdn,
    config::Source,
    ledger::{Entry, Holder},
};
use serde_json::json;

use crate::{
    fixture::{addresses, name, remote_zone},
    pin::Data,
};

literals! {
    Claim {
        holder: Holder, source: Source, created: i64, ttl: Option<u32>, share_with: Vec<String>,
        targets: BTreeSet<Target>, left_alone: bool,
    }
    Wanted {
        records: Records, source: Source, holder: Option<Holder>, shared_with: Vec<String>, losers: BTreeMap<Id, Loss>,
        left_alone: bool,
    }
}
variants! {
    Loss { Taken(Holder), Cname }
}
items! {
    Loss::problem: fn(&Loss, &Fqdn) -> Problem;
    Wanted::nothing: fn(Source) -> Wanted;
    Wanted::rights: fn(&Wanted, Option<&Entry>) -> Rights;
    Wanted::entry: fn(&Wanted) -> Entry;
}
implements!(Claim, Loss, Wanted: Data);

fn holder(namespace: &str) -> Holder {
    Holder::Namespace(namespace.into())
}

/// The claim of a Service, which points at an address or a host.
fn claim(namespace: &str, created: i64, target: &str) -> (Id, Claim) {
    let id = Id { kind: Kind::Service, key: Key::new(namespace, &format!("web-{created}")) };
    let claim = Claim {
        holder: holder(namespace),
        source: Source::Annotations,
        created,
        ttl: None,
        share_with: Vec::new(),
        targets: [target.parse().map_or_else(|_| Target::Host(name(target)), Target::Address)].into(),
        left_alone: false,
    };
    (id, claim)
}

fn settle(claims: &[(Id, Claim)], current: Option<&Holder>) -> Wanted {
    resolve(&remote_zone(json!({"ttl": 60})), claims.iter().map(|(id, claim)| (id, claim)), current)
}

#[test]
fn the_oldest_claim_wins_a_free_name_and_a_holder_keeps_its_own() {
    let claims = [claim("young", 2, "192.0.2.2"), claim("old", 1, "192.0.2.1")];
    let won_by = |namespace, address, loser: &Id| Wanted {
        records: addresses(60, &[address]),
        source: Source::Annotations,
        holder: Some(holder(namespace)),
        shared_with: Vec::new(),
        losers: [(loser.clone(), Loss::Taken(holder(namespace)))].into(),
        left_alone: false,
    };
    assert_eq!(settle(&claims, None), won_by("old", "192.0.2.1", &claims[0].0));
    assert_eq!(settle(&claims, Some(&holder("young"))), won_by("young", "192.0.2.2", &claims[1].0));

    let nothing = Wanted::nothing(Source::Annotations);
    assert_eq!(settle(&[], None), nothing);
    assert!(nothing.records.is_empty() && nothing.holder.is_none() && nothing.losers.is_empty());
}

#[test]
fn a_shared_name_pools_addresses_and_leaves_out_a_cname() {
    let mut claims = [claim("shop", 1, "192.0.2.1"), claim("team-a", 2, "192.0.2.2"), claim("shop", 3, "example.net")];
    claims[0].1.share_with = vec!["team-*".into()];
    claims[0].1.left_alone = true;
    claims[1].1.ttl = Some(10);
    let wanted = settle(&claims, None);
    assert_eq!(wanted.records, addresses(10, &["192.0.2.1", "192.0.2.2"]));
    assert_eq!(wanted.losers, [(claims[2].0.clone(), Loss::Cname)].into());
    assert!(wanted.left_alone);
    let entry = Entry {
        source: Source::Annotations,
        holder: Some(holder("shop")),
        shared_with: vec!["team-*".into()],
        unconfirmed: false,
        deletion: None,
    };
    assert_eq!(wanted.entry(), entry);
}

#[test]
fn a_node_takes_its_own_name_from_a_namespace() {
    let (_, address) = claim("", 2, "10.0.0.1");
    let node = Claim { holder: Holder::Node("a".into()), source: Source::Nodes, ..address };
    let claims = [claim("shop", 1, "192.0.2.1"), (Id { kind: Kind::Node, key: Key::new("", "a") }, node)];
    let wanted = settle(&claims, Some(&holder("shop")));
    assert_eq!((wanted.source, wanted.holder), (Source::Nodes, Some(Holder::Node("a".into()))));
    assert_eq!(wanted.records, addresses(60, &["10.0.0.1"]));
}

#[test]
fn only_a_name_that_was_never_ours_may_be_adopted() {
    let held_by = |holder| Wanted { holder: Some(holder), ..Wanted::nothing(Source::Annotations) };
    let shop = held_by(holder("shop"));
    assert_eq!(shop.rights(None), Rights { adopt: true, placeholders: false });
    assert!(!shop.rights(Some(&shop.entry())).adopt);
    assert!(shop.rights(Some(&Entry { unconfirmed: true, ..shop.entry() })).adopt);
    assert!(!held_by(Holder::NodeAddress("a".into())).rights(None).adopt);
    assert!(held_by(holder("kube-system")).rights(None).placeholders);
}

#[test]
fn a_loss_has_a_reason_and_names_the_cause() {
    for (loss, reason, words) in [
        (Loss::Taken(holder("shop")), Reason::NameTaken, "web.example.com is held by namespace shop"),
        (Loss::Taken(Holder::Node("a".into())), Reason::NameTaken, "web.example.com is held by Node a"),
        (Loss::Cname, Reason::Conflict, "a CNAME cannot share a name"),
    ] {
        let problem = loss.problem(&name("web.example.com"));
        assert_eq!(problem.reason, reason);
        assert!(problem.message.contains(words), "{problem:?}");
    }
}
