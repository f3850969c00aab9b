//! Turns a CNAME to an AWS load balancer into an alias, which may also stand at the apex.

use nameplate_core::record::{Alias, RecordSet, Records, Type, Value};
use nameplate_intent::{Fqdn, config::Family};

/// By region, the hosted zone of Classic and Application Load Balancers, and that of Network Load Balancers. AWS lists
/// them under "Elastic Load Balancing endpoints and quotas".
const HOSTED_ZONES: &[(&str, &str, &str)] = &[
    ("af-south-1", "Z268VQBMOI5EKX", "Z203XCE67M25HM"),
    ("ap-east-1", "Z3DQVH9N71FHZ0", "Z12Y7K3UBGUAD1"),
    ("ap-east-2", "Z02789141MW7T1WBU19PO", "Z09176273OC2HWIAUNYW"),
    ("ap-northeast-1", "Z14GRHDCWA56QT", "Z31USIVHYNEOWT"),
    ("ap-northeast-2", "ZWKZPGTI48KDX", "ZIBE1TIR4HY56"),
    ("ap-northeast-3", "Z5LXEXXYW11ES", "Z1GWIQ4HH19I5X"),
    ("ap-south-1", "ZP97RAFLXTNZK", "ZVDDRBQ08TROA"),
    ("ap-south-2", "Z0173938T07WNTVAEPZN", "Z0711778386UTO08407HT"),
    ("ap-southeast-1", "Z1LMS91P8CMLE5", "ZKVM4W9LS7TM"),
    ("ap-southeast-2", "Z1GM3OXH4ZPM65", "ZCT6FZBF4DROD"),
    ("ap-southeast-3", "Z08888821HLRG5A9ZRTER", "Z01971771FYVNCOVWJU1G"),
    ("ap-southeast-4", "Z09517862IB2WZLPXG76F", "Z01156963G8MIIL7X90IV"),
    ("ap-southeast-5", "Z06010284QMVVW7WO5J", "Z026317210H9ACVTRO6FB"),
    ("ap-southeast-6", "Z023301818UFJ50CIO0MV", "Z01392953RKV2Q3RBP0KU"),
    ("ap-southeast-7", "Z0390008CMBRTHFGWBCB", "Z054363131YWATEMWRG5L"),
    ("ca-central-1", "ZQSVJUPU6J1EY", "Z2EPGBW3API2WT"),
    ("ca-west-1", "Z06473681N0SF6OS049SD", "Z02754302KBB00W2LKWZ9"),
    ("cn-north-1", "Z1GDH35T77C1KE", "Z3QFB96KMJ7ED6"),
    ("cn-northwest-1", "ZM7IZAIOVVDZF", "ZQEIKTCZ8352D"),
    ("eu-central-1", "Z215JYRZR1TBD5", "Z3F0SRJ5LGBH90"),
    ("eu-central-2", "Z06391101F2ZOEP8P5EB3", "Z02239872DOALSIDCX66S"),
    ("eu-north-1", "Z23TAZ6LKFMNIO", "Z1UDT6IFJ4EJM"),
    ("eu-south-1", "Z3ULH7SSC9OV64", "Z23146JA1KNAFP"),
    ("eu-south-2", "Z0956581394HF5D5LXGAP", "Z1011216NVTVYADP1SSV"),
    ("eu-west-1", "Z32O12XQLNTSW2", "Z2IFOLAFXWLO4F"),
    ("eu-west-2", "ZHURV8PSTC4K8", "ZD4D7Y8KGAS4G"),
    ("eu-west-3", "Z3Q77PNBQS71R4", "Z1CMS0P5QUZ6D5"),
    ("il-central-1", "Z09170902867EHPV2DABU", "Z0313266YDI6ZRHTGQY4"),
    ("me-central-1", "Z08230872XQRWHG2XF6I", "Z00282643NTTLPANJJG2P"),
    ("me-south-1", "ZS929ML54UICD", "Z3QSRYVP46NYYV"),
    ("mx-central-1", "Z023552324OKD1BB28BH5", "Z02031231H3ID6HYJ9A7U"),
    ("sa-east-1", "Z2P70J7HTTTPLU", "ZTK26PT1VY4CU"),
    ("us-east-1", "Z35SXDOTRQ7X7K", "Z26RNL4JYFTOTI"),
    ("us-east-2", "Z3AADJGX6KTTL2", "ZLMOA37VPKANP"),
    ("us-gov-east-1", "Z166TLBEWOO7G0", "Z1ZSMQQ6Q24QQ8"),
    ("us-gov-west-1", "Z33AYJ8TM3BH4J", "ZMG1MZ2THAWF1"),
    ("us-west-1", "Z368ELLRRE2KJ0", "Z24FKFUX50B4VW"),
    ("us-west-2", "Z1H1FL5HABSF5", "Z18D5FSROUN65G"),
];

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

    pub fn adapt(&self, wanted: Records, stored: &Records) -> Records {
        let cname = wanted.get(&Type::Cname).filter(|set| wanted.len() == 1 && set.values.len() == 1);
        let Some(Value::Cname(target)) = cname.and_then(|set| set.values.first()) else { return wanted };
        let mut aliases: Records = (self.kinds.iter())
            .filter_map(|&kind| match stored.get(&kind)?.values.first()? {
                Value::Alias(old) if host(&old.target) == host(target) => Some((kind, set(*old.clone()))),
                Value::Alias(old) => Some((kind, set(self.alias(target, kind, old.evaluate_target_health)?))),
                _ => None,
            })
            .collect();
        if aliases.is_empty() {
            // A host name does not say whether the load balancer has IPv6, so both types are never assumed.
            aliases.extend(self.kinds.first().and_then(|&kind| Some((kind, set(self.alias(target, kind, true)?)))));
        }
        if aliases.is_empty() { wanted } else { aliases }
    }

    /// The alias of `target`, if that is a load balancer that Route 53 can reach from here.
    fn alias(&self, target: &Fqdn, kind: Type, evaluate_target_health: bool) -> Option<Alias> {
        let labels = target.as_str().trim_end_matches(".cn").strip_suffix(".amazonaws.com")?;
        let (region, is_network) = match labels.rsplit('.').collect::<Vec<_>>()[..] {
            ["elb", region, _, ..] => (region, false),
            [region, "elb", _, ..] => (region, true),
            _ => return None,
        };
        let &(_, classic, network) = HOSTED_ZONES.iter().find(|(listed, ..)| *listed == region)?;
        // A Classic Load Balancer has IPv6 addresses only under this prefix.
        let target = if kind == Type::Aaaa && !is_network {
            Fqdn::parse(&format!("dualstack.{}", host(target))).ok()?
        } else {
            target.clone()
        };
        let hosted_zone = if is_network { network } else { classic }.into();
        (partition(region) == self.partition).then_some(Alias { target, hosted_zone, evaluate_target_health })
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
        Aliases::new(families, "us-east-1").adapt(cname(target), stored)
    }

    #[test]
    fn a_load_balancer_gets_the_hosted_zone_of_its_kind_and_region() {
        assert_eq!(adapt(BOTH, ALB, &Records::new()), aliases(&[Type::A], ALB, "Z32O12XQLNTSW2", true));
        assert_eq!(adapt(BOTH, NLB, &cname(NLB)), aliases(&[Type::A], NLB, "Z26RNL4JYFTOTI", true));
        let china = "web.cn-north-1.elb.amazonaws.com.cn";
        let adapted = Aliases::new(BOTH, "cn-northwest-1").adapt(cname(china), &Records::new());
        assert_eq!(adapted, aliases(&[Type::A], china, "Z1GDH35T77C1KE", true));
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
    fn families_limit_the_types() {
        let stored = aliases(&[Type::A, Type::Aaaa], ALB, "Z", false);
        assert_eq!(adapt(&[Family::Ipv4], ALB, &stored), aliases(&[Type::A], ALB, "Z", false));
        let ipv6 = aliases(&[Type::Aaaa], &format!("dualstack.{ALB}"), "Z32O12XQLNTSW2", true);
        assert_eq!(adapt(&[Family::Ipv6], ALB, &Records::new()), ipv6);
    }
}
