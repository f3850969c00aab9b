//! The hosts of an Ingress.

use super::{Evaluation, external_dns::HostFields};
use crate::{
    Field,
    config::{Source, View},
    object::wire::IngressSpec,
};

const LEGACY_INGRESS_CLASS: &str = "kubernetes.io/ingress.class";

impl<'a> Evaluation<'a> {
    pub(super) fn ingress_names(&mut self, spec: &'a IngressSpec, from: HostFields<'a>) {
        let class = Some(&*spec.ingress_class_name).filter(|class| !class.is_empty());
        let class = class.or(self.object.annotations().get(LEGACY_INGRESS_CLASS));
        self.intent.ingress_class = class.map(Into::into);
        let (only, entries) = (self.view(), self.ingress_entries(spec, from));
        for (name, is_internal) in self.hosts(Source::Ingress, only, entries) {
            self.intent.internal.extend(is_internal.then(|| name.clone()));
            self.intent.external.extend((only != Some(View::Internal)).then_some(name));
        }
    }

    fn ingress_entries(
        &mut self,
        spec: &'a IngressSpec,
        from: HostFields<'a>,
    ) -> impl Iterator<Item = (Field, &'a str)> + use<'a> {
        let rules = spec.rules.iter().enumerate().filter(move |_| from.rules);
        let rules = rules.map(|(index, rule)| (Field::new(format!("spec.rules[{index}].host")), &*rule.host));
        let tls = spec.tls.iter().enumerate().filter(move |_| from.tls).flat_map(|(index, tls)| {
            let hosts = tls.hosts.iter().enumerate();
            hosts.map(move |(at, host)| (Field::new(format!("spec.tls[{index}].hosts[{at}]")), &**host))
        });
        rules.chain(tls).chain(self.annotated_hosts(from))
    }
}
