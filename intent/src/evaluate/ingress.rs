//! The hosts of an Ingress, and the views that each goes to.

use std::collections::HashSet;

use super::{Evaluation, external_dns::IngressHosts, names::is_allowed};
use crate::{
    Field,
    annotation::{Fault, VIEW, scalar},
    config::{Check, Source, View, Zone, ZoneView},
    object::wire::IngressSpec,
};

const LEGACY_INGRESS_CLASS: &str = "kubernetes.io/ingress.class";

impl<'a> Evaluation<'a> {
    pub(super) fn ingress_names(&mut self, spec: &'a IngressSpec, from: IngressHosts<'a>) {
        let (config, only) = (self.config, self.view());
        let class = Some(&*spec.ingress_class_name).filter(|class| !class.is_empty());
        let class = class.or(self.object.annotations().get(LEGACY_INGRESS_CLASS));
        self.intent.ingress_class = class.map(Into::into);
        let (annotated, wanted) = (self.object.is_annotated(config), config.has_source(Source::Ingress));
        let allowed = self.rules.allowed_names();
        let mut listed = HashSet::new();
        for (field, host) in self.ingress_entries(spec, from) {
            if host.is_empty() || !(annotated || wanted) {
                continue;
            }
            let Some(claim) = self.claim(&field, host, None) else { continue };
            if !listed.insert(claim.name.clone()) {
                continue;
            }
            let routes = config.zones_for_host(&claim.name, only, self.object.namespace());
            let is_internal =
                only == Some(View::Internal) || routes.iter().flatten().any(|(view, _)| *view == View::Internal);
            let zones = routes.map_err(|why| why.to_string()).and_then(|routes| {
                let zones = routes.into_iter().map(|(_, zone)| &config[zone]);
                let zones: Vec<_> = zones.filter(|zone| zone.takes_ingress_class(class)).collect();
                if zones.is_empty() { Err("its zone does not take this Ingress class".into()) } else { Ok(zones) }
            });
            let is_wider = |zone: &&Zone| only == Some(View::Internal) && zone.view == ZoneView::Both;
            let wider = zones.iter().flatten().copied().find(is_wider);
            // Most Ingresses have nothing to do with us, and their hosts are someone else's to publish.
            let usable = if annotated || zones.is_ok() {
                self.judge(&claim, allowed.as_deref(), zones, true)
            } else {
                is_allowed(&claim, allowed.as_deref()) || !self.report.denies(Check::NameAllowed)
            };
            if !(usable && wanted) {
                continue;
            }
            if let Some(zone) = wider {
                let rule = format!(
                    "does not hide {}, because its zone, {}, has view: both and so serves external clients too",
                    claim.name,
                    zone.id()
                );
                let fault = Fault::new(rule, "use a name in a zone with view: internal");
                self.report.add(Check::NoEffect, false, self.field(VIEW), Some("internal"), fault);
            }
            self.intent.internal.extend(is_internal.then(|| claim.name.clone()));
            self.intent.external.extend((only != Some(View::Internal)).then_some(claim.name));
        }
    }

    /// The one view that the Ingress keeps its hosts to. A bad value leaves them alone, since falling back to both
    /// views would publish what its author meant to hide.
    fn view(&mut self) -> Option<View> {
        let value = self.object.annotations().get(VIEW)?;
        let view = scalar::parse_view(value);
        view.map_err(|fault| self.report.withhold(Check::View, self.field(VIEW), Some(value), fault)).ok()
    }

    fn ingress_entries(
        &mut self,
        spec: &'a IngressSpec,
        from: IngressHosts<'a>,
    ) -> impl Iterator<Item = (Field, &'a str)> + use<'a> {
        let rules = spec.rules.iter().enumerate().filter(move |_| from.rules);
        let rules = rules.map(|(index, rule)| (Field::new(format!("spec.rules[{index}].host")), &*rule.host));
        let tls = spec.tls.iter().enumerate().filter(move |_| from.tls).flat_map(|(index, tls)| {
            let hosts = tls.hosts.iter().enumerate();
            hosts.map(move |(at, host)| (Field::new(format!("spec.tls[{index}].hosts[{at}]")), &**host))
        });
        let listed = from.annotation.map(|key| std::iter::repeat(self.field(key)).zip(self.entries(key)));
        rules.chain(tls).chain(listed.into_iter().flatten())
    }
}
