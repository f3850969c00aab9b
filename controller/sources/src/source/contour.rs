//! The source `contour`: the virtual host of an HTTPProxy, pointed at its load balancer.
//!
//! `currentStatus` is not read: one broken route makes a proxy `invalid` that still serves all its others.

use nameplate_core::id::Id;
use nameplate_intent::{Config, Kind, config};

use super::{
    hosts::{self, Custom, Own},
    interface::{Cluster, Output, Source},
};
use crate::{
    objects::{Asker, Event, Objects},
    wire::{BalancedStatus, Parsed, Standard, Unread},
};

#[derive(Debug)]
pub struct Contour;

impl Source for Contour {
    fn name(&self) -> config::Source {
        config::Source::Contour
    }

    fn decode<'a>(&self, kind: Kind, json: &'a str, config: &Config) -> Option<Parsed<'a, Box<dyn Asker>>> {
        (kind == Kind::HttpProxy).then(|| {
            let Standard::<Unread, BalancedStatus> { metadata, status, .. } = serde_json::from_str(json)?;
            let proxy = Custom::read(kind, json, &metadata, config, Own(Some(status.load_balancer.targets())))?;
            Ok((metadata, Some(proxy.boxed())))
        })
    }

    fn update(&mut self, event: &Event, cluster: Cluster<'_>, out: &mut dyn Output) {
        // Contour can leave the status without an address for good, so that is worth a warning.
        hosts::update_own(&[Kind::HttpProxy], event, cluster, out, |_, claimed| {
            let problem =
                || hosts::no_target("Contour has put no address in status.loadBalancer".into(), cluster.config);
            claimed.problems.extend(claimed.lacks_address().then(problem));
        });
    }

    fn why_no_address(&self, _: &Id, _: &Objects) -> &'static str {
        "the proxy's status has none"
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{source::rig::Rig, testing::Manifest};

    #[test]
    fn an_invalid_proxy_keeps_its_name_and_one_without_an_address_is_reported() {
        let mut rig = Rig::new(Contour, json!({}));
        let proxy = Manifest::new(Kind::HttpProxy, "web").set("spec/virtualhost/fqdn", "Web.example.com");
        let lines = rig.apply(&proxy);
        assert_eq!(lines[0], "HTTPProxy ns/web: web.example.com ->");
        assert!(lines[1].contains("Contour has put no address in status.loadBalancer; set target"), "{lines:?}");
        let status = json!({"currentStatus": "invalid", "loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}});
        assert_eq!(rig.apply(&proxy.set("status", status)), ["HTTPProxy ns/web: web.example.com -> 192.0.2.1"]);
        assert_eq!(rig.apply(&Manifest::new(Kind::HttpProxy, "child")), ["HTTPProxy ns/child: nothing"]);
    }
}
