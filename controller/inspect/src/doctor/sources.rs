//! Whether the cluster has the CRDs of the sources that the zones list.

use std::collections::BTreeMap;

use futures::future::join_all;
use nameplate_intent::Kind;
use nameplate_k8s::resource::Resource;

use super::Doctor;
use crate::diagnosis::Section;

impl Doctor<'_> {
    pub(super) async fn sources(&self, section: &mut Section) {
        let kinds = Kind::watched(&self.inspector.config).into_iter().filter(|kind| kind.is_custom());
        let ask = async |kind: Kind| (kind, Resource::from(kind).served_version(&self.inspector.client).await);
        let mut sources = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for (kind, version) in join_all(kinds.map(ask)).await {
            let Some(source) = kind.info().source else { continue };
            match version {
                Ok(Some(version)) => sources.entry(source).or_default().0.push(format!("{kind} {version}")),
                Ok(None) => sources.entry(source).or_default().1.push(kind),
                Err(error) => {
                    _ = section
                        .unchecked("source", format_args!("{source}: cannot ask for {}: {error}", kind.resource()));
                }
            }
        }
        for (source, (served, absent)) in sources {
            let names = absent.iter().map(|kind| kind.resource()).collect::<Vec<_>>().join(", ");
            if served.is_empty() || absent.iter().any(|kind| matches!(kind, Kind::Gateway | Kind::IstioGateway)) {
                let link = section
                    .warn("source", format_args!("{source} has no names, because these CRDs are absent: {names}"));
                link.fix("install them, and they are used with no restart; or take the source off the zones");
            } else if absent.is_empty() {
                section.ok("source", format_args!("{source} reads {}", served.join(", ")));
            } else {
                section.note(
                    "source",
                    format_args!("{source} reads {}; these CRDs are absent: {names}", served.join(", ")),
                );
            }
        }
    }
}
