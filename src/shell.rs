//! Commands that are printed for people to paste.

use std::{env, path::PathBuf, sync::LazyLock};

use regex_lite::{Captures, Regex};

/// The flags that mean nothing in the controller's pod.
const LOCAL_FLAGS: [&str; 5] = ["--kubeconfig", "--context", "--as", "--as-group", "--config"];

/// A command in a sentence: up to a closing backtick or the end of its clause.
static COMMAND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(^|[ `])(kubectl|nameplate (?:approve-deletions|doctor|explain|history|names|plan|transfer))\b([^`;,]*)",
    )
    .ok()
});

/// `text` as one word.
pub fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@=,+%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// What this program is called: as a kubectl plugin, its binary is `kubectl-nameplate`.
pub fn program() -> &'static str {
    let path = PathBuf::from(env::args_os().next().unwrap_or_default());
    if path.file_stem().is_some_and(|name| name == "kubectl-nameplate") { "kubectl nameplate" } else { "nameplate" }
}

/// What an advised command needs in order to reach the same cluster and release as the one that is running.
#[derive(Debug, Default)]
pub struct Advice {
    /// kubectl's flags, each after a space.
    pub connection: String,
    /// The release's namespace, if the user had to name it.
    pub namespace: Option<String>,
    /// The controller's Deployment.
    pub deployment: String,
}

impl Advice {
    /// Completes each command in `text`. In `exec POD -- nameplate …`, the dots stand for this command's own arguments.
    pub fn complete(&self, text: &str) -> String {
        let complete = |found: &Captures<'_>| match (&found[1], &found[2], &found[3]) {
            (before, "kubectl", rest) => {
                let in_pod = format!("deploy/{} -- nameplate {}", self.deployment, own_arguments());
                format!("{before}kubectl{}{}", self.connection, rest.replace("POD -- nameplate …", &in_pod))
            }
            (before, command, rest) => {
                let namespace = self.namespace.as_ref().filter(|_| !rest.contains(" -n "));
                let namespace = namespace.map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
                format!("{before}{}{}{namespace}{rest}", command.replace("nameplate", program()), self.connection)
            }
        };
        COMMAND.as_ref().map_or(text.into(), |command| command.replace_all(text, complete).into_owned())
    }
}

fn own_arguments() -> String {
    let (mut given, mut kept) = (env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()), Vec::new());
    while let Some(argument) = given.next() {
        if LOCAL_FLAGS.contains(&&*argument) {
            given.next();
        } else if argument.split_once('=').is_none_or(|(flag, _)| !LOCAL_FLAGS.contains(&flag)) {
            kept.push(quoted(&argument));
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_advised_command_gets_the_flags_that_lead_to_the_same_release() {
        let advice =
            Advice { connection: " --context eu".into(), namespace: Some("dns".into()), deployment: "x".into() };
        for (text, expected) in [
            ("run `nameplate doctor`, or wait", "run `nameplate doctor --context eu -n dns`, or wait"),
            ("run nameplate approve-deletions corp -n dns", "run nameplate approve-deletions --context eu corp -n dns"),
            (
                "see kubectl -n dns logs a; or `nameplate plan`",
                "see kubectl --context eu -n dns logs a; or `nameplate plan --context eu -n dns`",
            ),
            ("set nameplate.dev/ttl, or nameplate planning", "set nameplate.dev/ttl, or nameplate planning"),
        ] {
            assert_eq!(advice.complete(text), expected);
        }
        assert!(
            advice
                .complete("kubectl -n dns exec POD -- nameplate …")
                .starts_with("kubectl --context eu -n dns exec deploy/x -- nameplate ")
        );
    }

    #[test]
    fn a_word_stays_one_word() {
        assert_eq!(
            ["a.test", "*.a.test", "it's $(x)", ""].map(quoted),
            ["a.test", "'*.a.test'", r"'it'\''s $(x)'", "''"]
        );
    }
}
