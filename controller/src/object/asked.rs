//! What the rules made of an object's annotations.

use std::sync::LazyLock;

use nameplate_intent::{Derived, Finding, Intent, Label, config::Check};

/// Most pods ask for a hostname and a subdomain and nothing else, so the rest takes room only where there is any.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Asked {
    /// Whether it has any annotation of ours, valid or not.
    pub annotated: bool,
    /// [`Intent::hostname`].
    pub hostname: Option<Label>,
    /// [`Intent::subdomain`].
    pub subdomain: Option<Label>,
    /// [`Intent::annotated_name`].
    pub annotated_name: bool,
    rest: Option<Box<Rest>>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Rest {
    /// Without the three fields that [`Asked`] has itself.
    pub intent: Intent,
    /// The findings that keep something from being published.
    pub withheld: Vec<Finding>,
    /// The invalid values that the names go out without.
    pub ignored: Vec<Finding>,
    pub unstamped: Option<String>,
}

static NOTHING: LazyLock<Rest> = LazyLock::new(Rest::default);

impl Asked {
    pub fn new(annotated: bool, Derived { mut intent, findings, unstamped }: Derived) -> Self {
        let (withheld, mut ignored): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.withheld);
        ignored.retain(|finding| matches!(finding.check, Check::Ttl | Check::DnsName));
        let (hostname, subdomain) = (intent.hostname.take(), intent.subdomain.take());
        let annotated_name = std::mem::take(&mut intent.annotated_name);
        let rest = Rest { intent, withheld, ignored, unstamped };
        Self { annotated, hostname, subdomain, annotated_name, rest: (rest != *NOTHING).then(|| Box::new(rest)) }
    }

    pub fn rest(&self) -> &Rest {
        self.rest.as_deref().unwrap_or(&NOTHING)
    }
}
