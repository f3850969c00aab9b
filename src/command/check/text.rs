//! A report for people, laid out as a compiler's.

use annotate_snippets::{AnnotationKind, Group, Level as Severity, Renderer, Snippet};
use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};
use nameplate_intent::{Kind, Rename, config::Level};

use super::{
    place::Place,
    report::{Item, Report, Subject, Summary, What},
};

const BOLD: Style = Style::new().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const NOTE: Style = AnsiColor::Cyan.on_default().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();

/// Wider than any excerpt, even one that is all escapes. A [`Place`] has already cut a long line around its mark, and
/// the renderer should not cut it again.
const WIDTH: usize = 4096;

pub fn render(report: &Report, colour: bool) -> String {
    let items = report.items.iter().map(|item| headline(item, colour) + &details(item, colour) + "\n");
    let sources: Vec<_> = report.unread_sources.iter().map(ToString::to_string).collect();
    let hint = format!("To have their names checked, pass a config with a zone that lists: {}.\n", sources.join(", "));
    items.chain([summary(&report.summary())]).chain((!sources.is_empty()).then_some(hint)).collect()
}

/// `FILE:LINE:COLUMN: error[CHECK]: MESSAGE`, on one line so that editors and CI can link to the place.
fn headline(Item { file, place, what }: &Item, colour: bool) -> String {
    let (label, message) = match what {
        What::Finding(_, finding) => {
            let level = if finding.level == Level::Deny { "error" } else { "warning" };
            let message = match &finding.value {
                Some(_) => finding.problem(),
                None => format!("{} {}", finding.field.steps().last().unwrap_or_default(), finding.rule),
            };
            (format!("{level}[{}]", finding.check), message)
        }
        What::Rename(subject, rename) => ("rename".into(), renaming(&subject.kind, rename)),
        What::Unreadable { message, .. } => ("error".into(), message.clone()),
    };
    let origin = match (file, place, what) {
        (Some(file), Some(Place { line, column, .. }), _) => format!("{file}:{line}:{column}: "),
        (Some(file), None, _) => format!("{file}: "),
        (None, _, What::Finding(subject, _) | What::Rename(subject, _)) => format!("{}: ", object(subject)),
        (None, _, What::Unreadable { .. }) => String::new(),
    };
    let paint = |style: Style, text: &str| if colour { format!("{style}{}{style:#}", safe(text)) } else { safe(text) };
    format!("{}{}{}\n", paint(BOLD, &origin), paint(style(what), &label), paint(BOLD, &format!(": {message}")))
}

/// The lines below the headline: the source with carets under the mistake, then the field and the fix.
fn details(Item { file, place, what }: &Item, colour: bool) -> String {
    let (field, fix) = match what {
        What::Finding(subject, finding) => {
            // For a live object, the headline has named the object already.
            let within = if file.is_some() { object(subject) + ", " } else { String::new() };
            (Some(format!("{within}{}", finding.field)), Some(&*finding.fix))
        }
        What::Rename(..) => (None, None),
        What::Unreadable { fix, .. } => (None, *fix),
    };
    let note = |label, text: &str| Severity::NOTE.with_name(label).message(safe(text));
    let group = Group::with_level(Severity::ERROR)
        .elements(place.as_ref().map(|place| {
            let [before, marked, after] = place.excerpt.each_ref().map(|part| safe(part));
            let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
            Snippet::source(before + &marked + &after).line_start(place.line).annotation(mark)
        }))
        .elements(field.map(|field| note("in", &field)))
        .elements(fix.map(|fix| note("fix", fix)));
    let renderer = if colour { Renderer::styled().error(style(what)).line_num(MARGIN) } else { Renderer::plain() };
    let drawn = renderer.term_width(WIDTH).render(&[group]);
    // The renderer pads a snippet with empty rows, which would make a long report half as long again.
    let rows = drawn.lines().filter(|row| strip_str(row).to_string().trim() != "|");
    rows.flat_map(|row| [" ", row, "\n"]).collect()
}

fn style(what: &What) -> Style {
    match what {
        What::Finding(_, finding) if finding.level != Level::Deny => WARNING,
        What::Finding(..) | What::Unreadable { .. } => ERROR,
        What::Rename(..) => NOTE,
    }
}

fn object(Subject { kind, namespace, name }: &Subject) -> String {
    format!("{kind} {namespace}/{name}")
}

fn renaming(kind: &str, Rename { hostname, subdomain }: &Rename) -> String {
    let parts = [("hostname", hostname), ("subdomain", subdomain)];
    let parts: Vec<_> =
        parts.iter().filter_map(|(part, value)| Some(format!("the {part} {:?}", value.as_ref()?))).collect();
    let who = if kind == Kind::Pod.as_str() { "if it is created again, it gets" } else { "its new pods get" };
    format!("{who} {} from annotations", parts.join(" and "))
}

fn summary(summary: &Summary) -> String {
    let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let counts = [
        (summary.denials, "denial"),
        (summary.warnings, "warning"),
        (summary.renames, "rename"),
        (summary.errors, "unreadable input"),
    ];
    let found: Vec<_> = counts.into_iter().filter(|&(n, _)| n > 0).map(|(n, noun)| count(n, noun)).collect();
    let found = if found.is_empty() { "no findings".into() } else { found.join(", ") };
    let skipped = summary
        .skipped
        .map(|it| format!("Skipped {} of a kind that Nameplate does not read.\n", count(it.get(), "object")));
    format!("Checked {}: {found}.\n{}", count(summary.objects, "object"), skipped.unwrap_or_default())
}

/// `text` with an escape for each character that a terminal would act on, or would not show.
fn safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            ' '..='~' => safe.push(c),
            '\t' => safe.push_str("    "),
            _ => safe.extend(c.escape_debug()),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use nameplate_intent::{Field, Finding, config::Check};

    use super::*;

    fn finding() -> What {
        let subject = Subject::new("Pod", "shop", "db");
        let finding = Finding {
            check: Check::Ttl,
            level: Level::Warn,
            withheld: false,
            field: Field::new("spec.x"),
            value: Some("y".into()),
            rule: "is bad".into(),
            fix: "mend it".into(),
        };
        What::Finding(subject, finding)
    }

    #[test]
    fn a_live_object_has_notes_and_no_excerpt() {
        let item = Item { file: None, place: None, what: finding() };
        assert_eq!(headline(&item, false), "Pod shop/db: warning[ttl]: \"y\" is bad\n");
        assert_eq!(details(&item, false), "  = in: spec.x\n  = fix: mend it\n");
    }

    #[test]
    fn carets_stand_under_what_is_shown_with_or_without_colour() {
        let place = Place { line: 10, column: 5, excerpt: ["名\x1b: ", "y\u{202e}", " # z"].map(String::from) };
        let item = Item { file: Some("a.yaml".into()), place: Some(place), what: finding() };
        let expected = r" 10 | 名\u{1b}: y\u{202e} # z
    |           ^^^^^^^^^
    = in: Pod shop/db, spec.x
    = fix: mend it
";
        assert_eq!(details(&item, false), expected);
        assert_eq!(strip_str(&details(&item, true)).to_string(), expected);
    }
}
