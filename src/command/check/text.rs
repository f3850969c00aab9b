//! A report for people, laid out as a compiler's.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use nameplate_intent::{Kind, Rename, config::Level};
use unicode_width::UnicodeWidthStr;

use super::{
    place::Place,
    report::{Item, Report, Subject, Summary, What},
};

const BOLD: Style = Style::new().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const NOTE: Style = AnsiColor::Cyan.on_default().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();

pub fn render(report: &Report, colour: bool) -> String {
    let mut page = Page { text: String::new(), colour };
    // Writing to a string cannot fail.
    let _ = report.items.iter().try_for_each(|item| page.item(item));
    page.text + &summary(&report.summary())
}

struct Page {
    text: String,
    colour: bool,
}

impl Page {
    /// `text` made safe for a terminal, and styled if it may be.
    fn paint(&self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{}{style:#}", safe(text)) } else { safe(text) }
    }

    fn item(&mut self, Item { file, place, what }: &Item) -> fmt::Result {
        let (style, label, message, subject) = match what {
            What::Finding(subject, finding) => {
                let (style, level) = if finding.level == Level::Deny { (ERROR, "error") } else { (WARNING, "warning") };
                let message = match &finding.value {
                    Some(_) => finding.problem(),
                    None => format!("{} {}", finding.field.steps().last().unwrap_or_default(), finding.rule),
                };
                (style, format!("{level}[{}]", finding.check), message, Some(subject))
            }
            What::Rename(subject, rename) => (NOTE, "rename".into(), renaming(subject.kind, rename), Some(subject)),
            What::Unreadable { message, .. } => (ERROR, "error".into(), message.clone(), None),
        };
        let object = subject.map(|Subject { kind, namespace, name }| format!("{kind} {namespace}/{name}"));
        let origin = match (file.as_ref().or(object.as_ref()), place) {
            (Some(file), Some(Place { line, column, .. })) => format!("{file}:{line}:{column}: "),
            (Some(origin), None) => format!("{origin}: "),
            (None, _) => String::new(),
        };
        let head = [self.paint(BOLD, &origin), self.paint(style, &label), self.paint(BOLD, &format!(": {message}"))];
        writeln!(self.text, "{}", head.concat())?;

        let number = place.as_ref().map(|place| place.line.to_string()).unwrap_or_default();
        let margin = " ".repeat(number.len() + 2);
        if let Some(place) = place {
            let [before, marked, after] = place.excerpt.each_ref().map(|part| safe(part));
            let mark = self.paint(style, &"^".repeat(marked.width().max(1)));
            let (bar, number) = (self.paint(MARGIN, "|"), self.paint(MARGIN, &number));
            writeln!(self.text, " {number} {bar} {before}{marked}{after}")?;
            writeln!(self.text, "{margin}{bar} {}{mark}", " ".repeat(before.width()))?;
        }
        let (field, fix) = match what {
            What::Finding(_, finding) => (Some(finding.field.to_string()), Some(&*finding.fix)),
            What::Rename(..) => (None, None),
            What::Unreadable { fix, .. } => (None, *fix),
        };
        let within = object.filter(|_| file.is_some()).map(|object| object + ", ").unwrap_or_default();
        for (label, text) in [("in", field.map(|field| within + &field).as_deref()), ("fix", fix)] {
            if let Some(text) = text {
                writeln!(self.text, "{margin}{} {label}: {}", self.paint(MARGIN, "="), safe(text))?;
            }
        }
        writeln!(self.text)
    }
}

fn renaming(kind: Kind, Rename { hostname, subdomain }: &Rename) -> String {
    let parts = [("hostname", hostname), ("subdomain", subdomain)];
    let parts: Vec<_> =
        parts.iter().filter_map(|(part, value)| Some(format!("the {part} {:?}", value.as_ref()?))).collect();
    let who = if kind == Kind::Pod { "if it is created again, it gets" } else { "its new pods get" };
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
    format!("Checked {}: {found}.\n", count(summary.objects, "object"))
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
