//! Standard output, and text for people: escaped, aligned, and coloured only on a terminal.

use std::{
    fmt::Write as _,
    io::{self, Write},
    time::Duration,
};

use anstream::{AutoStream, ColorChoice, adapter::strip_str};
use anstyle::{AnsiColor, Style};
use anyhow::Context;

pub const STRONG: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBT: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(output: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// `text` without its styles, unless standard output is a terminal that wants them.
pub fn for_stdout(text: String) -> String {
    if AutoStream::choice(&io::stdout()) == ColorChoice::Never { strip_str(&text).to_string() } else { text }
}

/// `text` with everything that a terminal would obey, and not show, spelt out.
pub fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, character| {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
        shown
    })
}

/// Lines whose cells are escaped and padded into columns.
pub fn columns<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| escaped(cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            let _ = write!(line, "{cell:width$}  ");
        }
        line.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A time span in its largest unit, as kubectl gives an age.
pub fn age(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `1 name` or `2 names`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_the_terminal() {
        assert_eq!(escaped("a\u{1b}[2J\r\n\u{202e}\u{9b}b"), r"a\u{1b}[2J\r\n\u{202e}\u{9b}b");
        assert_eq!(escaped(r#"try "café", \n stays"#), r#"try "café", \n stays"#);
    }

    #[test]
    fn columns_are_as_wide_as_what_is_shown() {
        let rows = [["é\t", "1"], ["a", ""], ["ab", "2"]].map(|row| row.map(String::from));
        assert_eq!(columns(&rows), [r"é\t  1", "a", "ab   2"]);
    }
}
