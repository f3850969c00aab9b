//! Turns a CNAME to an AWS load balancer into an alias. At the apex, where no CNAME can stand, it does so for some other
//! services of AWS too.

use nameplate_core::{
    record::{Alias, RecordSet, Records, Routed, Type, Value},
    routing::wrap,
};
use nameplate_intent::{
    Fqdn,
    config::Family,
    routing::{Policy, Routing},
};

use super::hosted_zones::{Service, Target};

#[derive(Clone)]
pub(super) struct Aliases {
    /// A, AAAA or both, as the zone's families have it.
    kinds: Vec<Type>,
    partition: usize,
}

impl Aliases {
    pub fn new(families: &[Family], region: &str) -> Self {
        let kinds = [(Family::Ipv4, Type::A), (Family::Ipv6, Type::Aaaa)].into_iter();
        let kinds = kinds.filter(|(family, _)| families.contains(family)).map(|(_, kind)| kind).collect();
        Self { kinds, partition: partition(region) }
    }

    pub fn adapt(&self, wanted: Records, stored: &Records, is_apex: bool) -> Records {
        let cname = wanted.get(&Type::Cname).filter(|set| wanted.len() == 1 && set.values.len() == 1);
        let Some(Value::Cname(target)) = cname.and_then(|set| set.values.first()) else { return wanted };
        let alias = |kind, checks_health| Some((kind, set(self.alias(target, kind, checks_health, is_apex)?)));
        let mut aliases: Records = (self.kinds.iter())
            .filter_map(|&kind| match stored.get(&kind)?.values.first()? {
                Value::Alias(old) if host(&old.target) == host(target) => Some((kind, set(*old.clone()))),
                Value::Alias(old) => alias(kind, old.evaluate_target_health),
                _ => None,
            })
            .collect();
        if aliases.is_empty() {
            // A host name seldom says whether its host has IPv6, so a new name gets one type. But a CNAME answered with
            // whatever its target had, and so do two aliases: that of a type which the target lacks answers nothing.
            let has_both =
                stored.contains_key(&Type::Cname) || target.as_str().ends_with(".dualstack.awsglobalaccelerator.com");
            aliases.extend(self.kinds.iter().take(if has_both { 2 } else { 1 }).filter_map(|&kind| alias(kind, true)));
        }
        if aliases.is_empty() { wanted } else { aliases }
    }

    /// The same for a routing set. It takes the types of its siblings, since a CNAME cannot stand beside an alias, and
    /// the queries for a type that it lacks would all go to them.
    pub fn adapt_routed(&self, wanted: &Records, routing: &Routing, stored: &Records, is_apex: bool) -> Records {
        let is_own = |set: &&Routed| set.routing.identifier == routing.identifier;
        let unwrap = |all: &RecordSet| all.routing_sets().min_by_key(|set| !is_own(set)).map(Routed::plain);
        let [wanted, model] = [wanted, stored]
            .map(|records| records.iter().filter_map(|(kind, all)| Some((*kind, unwrap(all)?))).collect::<Records>());
        let is_beside_cname = stored.get(&Type::Cname).is_some_and(|all| !all.routing_sets().all(|set| is_own(&set)));
        if is_beside_cname || routing.policy == Policy::MultiValue {
            return wrap(wanted, routing);
        }
        let mut adapted = self.adapt(wanted, &model, is_apex);
        // Without that, Route 53 never learns that the primary has failed.
        if matches!(routing.policy, Policy::Primary | Policy::Secondary) {
            for (kind, old) in &mut adapted {
                if let Some(Value::Alias(alias)) = old.values.first().filter(|_| routing.health_check.is_none())
                    && let Some(checking) = self.alias(&alias.target, *kind, true, is_apex)
                {
                    *old = set(checking);
                }
            }
        }
        wrap(adapted, routing)
    }

    /// The alias of `target`, if that is to have one and Route 53 can reach it from here.
    fn alias(&self, target: &Fqdn, kind: Type, checks_health: bool, is_apex: bool) -> Option<Alias> {
        let Target { service, region, hosted_zone } = Target::parse(target)?;
        let is_load_balancer = matches!(service, Service::LoadBalancer | Service::NetworkLoadBalancer);
        if !(is_load_balancer || is_apex) || partition(region) != self.partition {
            return None;
        }
        // A Classic Load Balancer has IPv6 addresses only under this prefix.
        let target = if kind == Type::Aaaa && service == Service::LoadBalancer {
            Fqdn::parse(&format!("dualstack.{}", host(target))).ok()?
        } else {
            target.clone()
        };
        // Route 53 refuses to check the health of a CloudFront distribution.
        let evaluate_target_health = checks_health && service != Service::CloudFront;
        Some(Alias { target, hosted_zone: hosted_zone.into(), evaluate_target_health })
    }
}

fn host(target: &Fqdn) -> &str {
    target.as_str().strip_prefix("dualstack.").unwrap_or(target.as_str())
}

/// Tells China, GovCloud and the rest apart. An alias cannot lead from one into another.
fn partition(region: &str) -> usize {
    ["cn-", "us-gov-"].iter().take_while(|prefix| !region.starts_with(**prefix)).count()
}

fn set(alias: Alias) -> RecordSet {
    RecordSet { ttl: 0, values: [Value::Alias(Box::new(alias))].into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALB: &str = "web-1.eu-west-1.elb.amazonaws.com";
    const NLB: &str = "api-2.elb.us-east-1.amazonaws.com";
    const BOTH: &[Family] = &[Family::Ipv4, Family::Ipv6];

    fn cname(target: &str) -> Records {
        [(Type::Cname, RecordSet { ttl: 60, values: [Value::Cname(target.parse().unwrap())].into() })].into()
    }

    fn aliases(kinds: &[Type], target: &str, hosted_zone: &str, evaluate_target_health: bool) -> Records {
        let alias = Alias { target: target.parse().unwrap(), hosted_zone: hosted_zone.into(), evaluate_target_health };
        kinds.iter().map(|&kind| (kind, set(alias.clone()))).collect()
    }

    fn adapt(families: &[Family], target: &str, stored: &Records) -> Records {
        Aliases::new(families, "us-east-1").adapt(cname(target), stored, false)
    }

    #[test]
    fn a_load_balancer_gets_the_hosted_zone_of_its_kind_and_region() {
        assert_eq!(adapt(BOTH, ALB, &Records::new()), aliases(&[Type::A], ALB, "Z32O12XQLNTSW2", true));
        assert_eq!(adapt(BOTH, NLB, &Records::new()), aliases(&[Type::A], NLB, "Z26RNL4JYFTOTI", true));
        let china = "web.cn-north-1.elb.amazonaws.com.cn";
        let adapted = Aliases::new(BOTH, "cn-northwest-1").adapt(cname(china), &Records::new(), false);
        assert_eq!(adapted, aliases(&[Type::A], china, "Z1GDH35T77C1KE", true));
    }

    #[test]
    fn a_cname_that_becomes_an_alias_keeps_both_families() {
        let both = aliases(&[Type::A, Type::Aaaa], NLB, "Z26RNL4JYFTOTI", true);
        assert_eq!(adapt(BOTH, NLB, &cname(NLB)), both);
        assert_eq!(adapt(BOTH, NLB, &cname("lb.example.net")), both);
        assert_eq!(adapt(BOTH, NLB, &both), both);
        assert_eq!(adapt(&[Family::Ipv4], NLB, &cname(NLB)), aliases(&[Type::A], NLB, "Z26RNL4JYFTOTI", true));
    }

    #[test]
    fn other_services_get_an_alias_only_at_the_apex() {
        let at_apex = |region, target, stored: &Records| Aliases::new(BOTH, region).adapt(cname(target), stored, true);
        for (target, kinds, hosted_zone, checks_health) in [
            ("a1.awsglobalaccelerator.com", &[Type::A][..], "Z2BJ6XQ5FK7U4H", true),
            ("a1.dualstack.awsglobalaccelerator.com", &[Type::A, Type::Aaaa], "Z2BJ6XQ5FK7U4H", true),
            ("d1.cloudfront.net", &[Type::A], "Z2FDTNDATAQYW2", false),
            ("d-1.execute-api.eu-west-1.amazonaws.com", &[Type::A], "ZLY8HYME6SFDD", true),
            ("vpce-1-a.vpce-svc-2.us-east-1.vpce.amazonaws.com", &[Type::A], "Z7HUB22UULQXV", true),
            ("vpce-1-a.execute-api.us-west-2.vpce.amazonaws.com", &[Type::A], "Z1YSA3EXCYUU9Z", true),
        ] {
            assert_eq!(
                at_apex("us-east-1", target, &Records::new()),
                aliases(kinds, target, hosted_zone, checks_health)
            );
            assert_eq!(at_apex("cn-north-1", target, &Records::new()), cname(target));
            assert_eq!(adapt(BOTH, target, &cname(target)), cname(target));
        }
        let moved = at_apex("us-east-1", "d1.cloudfront.net", &aliases(&[Type::A], ALB, "Z", true));
        assert_eq!(moved, aliases(&[Type::A], "d1.cloudfront.net", "Z2FDTNDATAQYW2", false));
        assert_eq!(at_apex("us-east-1", "d1.cloudfront.net.cn", &Records::new()), cname("d1.cloudfront.net.cn"));
    }

    #[test]
    fn anything_else_stays_a_cname() {
        for target in [
            "lb.example.com",
            "eu-west-1.elb.amazonaws.com",
            "web.xx-new-1.elb.amazonaws.com",
            "web.us-gov-west-1.elb.amazonaws.com",
            "web.eu-west-1.elb.amazonaws.com.example.com",
        ] {
            assert_eq!(adapt(BOTH, target, &aliases(&[Type::A], ALB, "Z", true)), cname(target));
        }
    }

    #[test]
    fn an_adopted_alias_stays_as_it_is() {
        for (wanted, stored) in
            [(ALB, ALB), (ALB, &format!("dualstack.{ALB}")), ("d1.cloudfront.net", "d1.cloudfront.net")]
        {
            let stored = aliases(&[Type::A, Type::Aaaa], stored, "ZTHEIRS", false);
            assert_eq!(adapt(BOTH, wanted, &stored), stored);
        }
    }

    #[test]
    fn a_new_target_keeps_the_types_and_the_health_setting() {
        let both = [Type::A, Type::Aaaa];
        assert_eq!(adapt(BOTH, NLB, &aliases(&both, ALB, "Z", false)), aliases(&both, NLB, "Z26RNL4JYFTOTI", false));
    }

    #[test]
    fn a_routing_set_takes_the_types_of_its_siblings_and_a_failover_checks_health() {
        let routing = |identifier: &str, policy| Routing { identifier: identifier.into(), policy, health_check: None };
        let adapt = |policy, sibling: Records| {
            let (own, stored) = (routing("own", policy), wrap(sibling, &routing("other", Policy::Weighted(1))));
            let adapted = Aliases::new(BOTH, "us-east-1").adapt_routed(&wrap(cname(NLB), &own), &own, &stored, false);
            adapted.iter().map(|(kind, all)| (*kind, all.routing_sets().next().unwrap().plain())).collect::<Records>()
        };
        let (both, zone) = ([Type::A, Type::Aaaa], "Z26RNL4JYFTOTI");
        assert_eq!(adapt(Policy::Weighted(1), Records::new()), aliases(&[Type::A], NLB, zone, true));
        assert_eq!(adapt(Policy::Weighted(1), aliases(&both, ALB, "Z", false)), aliases(&both, NLB, zone, false));
        assert_eq!(adapt(Policy::Secondary, aliases(&both, ALB, "Z", false)), aliases(&both, NLB, zone, true));
        assert_eq!(adapt(Policy::Weighted(1), cname(ALB)), cname(NLB));
        assert_eq!(adapt(Policy::MultiValue, Records::new()), cname(NLB));
    }

    #[test]
    fn families_limit_the_types() {
        let stored = aliases(&[Type::A, Type::Aaaa], ALB, "Z", false);
        assert_eq!(adapt(&[Family::Ipv4], ALB, &stored), aliases(&[Type::A], ALB, "Z", false));
        let ipv6 = aliases(&[Type::Aaaa], &format!("dualstack.{ALB}"), "Z32O12XQLNTSW2", true);
        assert_eq!(adapt(&[Family::Ipv6], ALB, &Records::new()), ipv6);
    }
}
