//! The hosts of an Ingress.

use std::collections::BTreeMap;

use super::{Evaluation, external_dns::HostFields};
use crate::{
    Field, Fqdn,
    config::{IngressHosts, Source, View, Zone, ZoneRef},
    object::wire::IngressSpec,
};

const LEGACY_INGRESS_CLASS: &str = "kubernetes.io/ingress.class";

/// One host, as it is written.
struct Entry<'a> {
    field: Field,
    host: &'a str,
    /// `None` for one in an annotation.
    from: Option<IngressHosts>,
}

impl<'a> Evaluation<'a> {
    pub(super) fn ingress_names(&mut self, spec: &'a IngressSpec, from: HostFields<'a>) {
        let class = Some(&*spec.ingress_class_name).filter(|class| !class.is_empty());
        let class = class.or(self.object.annotations().get(LEGACY_INGRESS_CLASS));
        self.intent.ingress_class = class.map(Into::into);
        let (only, entries) = (self.view(), self.ingress_entries(spec, from).collect());
        let entries = self.selected_hosts(entries, only);
        for (name, is_internal) in self.hosts(Source::Ingress, only, entries.into_iter().map(|it| (it.field, it.host)))
        {
            self.intent.internal.extend(is_internal.then(|| name.clone()));
            self.intent.external.extend((only != Some(View::Internal)).then_some(name));
        }
    }

    /// Drops the entries that each zone of their host leaves out by its `ingressHosts`, and notes where only some do.
    fn selected_hosts(&mut self, mut entries: Vec<Entry<'a>>, only: Option<View>) -> Vec<Entry<'a>> {
        let (config, namespace) = (self.config, self.object.namespace());
        let takes_all = |zone: &Zone| [IngressHosts::Rules, IngressHosts::Tls].map(|it| zone.takes_ingress_hosts(it));
        if config.zones.iter().all(|zone| takes_all(zone) == [true; 2]) {
            return entries;
        }
        let mut is_taken = BTreeMap::new();
        entries.retain(|entry| {
            let Ok(host) = Fqdn::parse(entry.host) else { return true };
            let Ok(zones) = config.zones_for_host(&host, only, Source::Ingress, namespace) else { return true };
            let takes = |zone: ZoneRef| entry.from.is_none_or(|from| config[zone].takes_ingress_hosts(from));
            for (_, zone) in &zones {
                *is_taken.entry((*zone, host.clone())).or_insert(false) |= takes(*zone);
            }
            zones.iter().any(|(_, zone)| takes(*zone))
        });
        self.details.unselected_hosts = is_taken.into_iter().filter(|(_, is_taken)| !is_taken).map(|it| it.0).collect();
        entries
    }

    fn ingress_entries(
        &mut self,
        spec: &'a IngressSpec,
        from: HostFields<'a>,
    ) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let rules = spec.rules.iter().enumerate().filter(move |_| from.rules);
        let rules = rules.map(|(index, rule)| (Field::new(format!("spec.rules[{index}].host")), &*rule.host));
        let tls = spec.tls.iter().enumerate().filter(move |_| from.tls).flat_map(|(index, tls)| {
            let hosts = tls.hosts.iter().enumerate();
            hosts.map(move |(at, host)| (Field::new(format!("spec.tls[{index}].hosts[{at}]")), &**host))
        });
        let entry = |from| move |(field, host)| Entry { field, host, from };
        let annotated = self.annotated_hosts(from).map(entry(None));
        rules.map(entry(Some(IngressHosts::Rules))).chain(tls.map(entry(Some(IngressHosts::Tls)))).chain(annotated)
    }
}
