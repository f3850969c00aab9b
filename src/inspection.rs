//! What `explain`, `plan` and `doctor` share: their flags, finding the release, and how a diagnosis is printed.

use std::{env, fmt::Write, net::SocketAddr, sync::Arc};

use anyhow::anyhow;
use nameplate_inspect::{Diagnosis, Inspector, Link, State};
use nameplate_intent::{Config, Label};
use serde::Serialize;

use crate::{
    cluster::{self, ReleaseFlags},
    terminal::{self, BAD, DIM, DOUBT, GOOD, STRONG, escaped},
};

#[derive(Debug, clap::Args)]
pub struct Flags {
    #[command(flatten)]
    pub release: ReleaseFlags,

    /// The form of the output
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Text)]
    output: Format,
}

#[derive(Debug, clap::Args)]
pub struct DnsFlag {
    /// Where to ask the built-in DNS server, over TCP [default: in a pod, each controller pod]
    #[arg(long, value_name = "ADDRESS")]
    pub dns: Option<SocketAddr>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What `-n` names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    /// Where the release is, or is to be.
    OfRelease,
    /// Either the release's namespace or that of the object to explain. The user may then be a tenant, who has no right
    /// to see the release at all.
    OfEither,
}

impl Flags {
    /// Finds the release. Where the namespace has none and the cluster has exactly one, that one is meant. Of
    /// several, the user must name one.
    pub async fn inspector(&self, meaning: Namespace, dns: Option<SocketAddr>) -> anyhow::Result<Inspector> {
        let ReleaseFlags { context, namespace: given, config } = &self.release;
        let client = cluster::connect(context.as_deref()).await?;
        let mut namespace = given.clone().unwrap_or_else(|| client.default_namespace().into());
        Label::parse(&namespace).map_err(|error| anyhow!("the namespace {namespace:?} {error}"))?;

        let mut config_unread = None;
        if given.is_none() || meaning == Namespace::OfEither {
            match cluster::elsewhere(&client, &namespace).await {
                Ok(others) => {
                    let more =
                        if meaning == Namespace::OfEither { ", and name an object as KIND/NAMESPACE/NAME" } else { "" };
                    namespace = cluster::only_release(&others, more)?.unwrap_or(namespace);
                }
                Err(error) if meaning == Namespace::OfEither && config.is_none() => {
                    config_unread = Some(format!("the release's config is out of reach: {error}"));
                }
                Err(_) => {}
            }
        }
        let config = if config_unread.is_some() {
            Config::default()
        } else {
            let (context, namespace, config) = (context.clone(), Some(namespace.clone()), config.clone());
            ReleaseFlags { context, namespace, config }.find().await?.config
        };
        // A kubeconfig in a pod may lead to another cluster, whose pods' addresses mean nothing here.
        let is_in_pod = env::var_os("KUBERNETES_SERVICE_HOST").is_some() && kube::config::Kubeconfig::read().is_err();
        let pod = is_in_pod.then(|| env::var("POD_NAME").or(env::var("HOSTNAME")).unwrap_or_default());
        Ok(Inspector { client, namespace, config: Arc::new(config), config_unread, pod, dns })
    }

    /// Prints `value` as JSON, or else its `text`.
    pub fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
        match self.output {
            Format::Text => terminal::print(terminal::for_stdout(text()).as_bytes()),
            Format::Json => terminal::print((serde_json::to_string_pretty(value)? + "\n").as_bytes()),
        }
    }

    /// Prints every link, and then the `summary`.
    pub fn print_diagnosis(&self, diagnosis: &Diagnosis, summary: &str) -> anyhow::Result<()> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Json<'a> {
            first_broken: Option<&'a Link>,
            #[serde(flatten)]
            diagnosis: &'a Diagnosis,
        }
        self.print(&Json { first_broken: diagnosis.first_broken(), diagnosis }, || links(diagnosis) + summary)
    }
}

/// How many links are in this state.
pub fn tally(diagnosis: &Diagnosis, state: State) -> usize {
    diagnosis.links().filter(|link| link.state == state).count()
}

fn links(diagnosis: &Diagnosis) -> String {
    let width = diagnosis.links().map(|link| link.step.len()).max().unwrap_or(0);
    let mut text = String::new();
    for section in &diagnosis.sections {
        let _ = writeln!(text, "{STRONG}{}{STRONG:#}", escaped(&section.title));
        for link in &section.links {
            let (word, style) = match link.state {
                State::Ok => ("ok", GOOD),
                State::Note => ("note", DIM),
                State::Unchecked => ("skip", DOUBT),
                State::Warning => ("warn", DOUBT),
                State::Broken => ("FAIL", BAD),
            };
            let mark = if diagnosis.first_broken().is_some_and(|first| std::ptr::eq(first, link)) { '>' } else { ' ' };
            let _ = writeln!(text, "{style}{mark} {word:4}{style:#}  {:width$}  {}", link.step, escaped(&link.message));
            if let Some(fix) = &link.fix {
                let _ = writeln!(text, "{:indent$}{STRONG}fix:{STRONG:#} {}", "", escaped(fix), indent = width + 10);
            }
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use nameplate_inspect::Section;

    use super::*;

    #[test]
    fn links_are_aligned_and_escaped_and_the_first_broken_one_is_marked() {
        let link = |state, step, message: &str, fix: Option<&str>| Link {
            step,
            state,
            reason: None,
            message: message.into(),
            fix: fix.map(String::from),
        };
        let links_of_pod = vec![
            link(State::Ok, "annotation", "a\u{1b}[2J\nb", None),
            link(State::Broken, "ready", "no", Some("wait\r")),
            link(State::Broken, "answer", "none", None),
        ];
        let text = links(&Diagnosis { sections: vec![Section { title: "Pod a/b".into(), links: links_of_pod }] });
        assert_eq!(
            anstream::adapter::strip_str(&text).to_string().lines().collect::<Vec<_>>(),
            [
                "Pod a/b",
                r"  ok    annotation  a\u{1b}[2J\nb",
                "> FAIL  ready       no",
                r"                    fix: wait\r",
                "  FAIL  answer      none",
                "",
            ]
        );
    }
}
