//! From a range of bytes to the line, the column and the text that a person sees.

use super::yaml::Span;

/// The most characters shown before, in and after the marked text.
const SHOWN: usize = 80;

/// A place in a file.
#[derive(Debug)]
pub struct Place {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The line: what stands before the marked text, that text, and the rest.
    pub excerpt: [String; 3],
}

/// Finds places in rising order, in one pass over the text however long its lines are.
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line: usize,
    column: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, line: 1, column: 1 }
    }

    pub fn place(&mut self, span: &Span) -> Place {
        let start = self.text.floor_char_boundary(span.start).max(self.at);
        let end = self.text.floor_char_boundary(span.end).max(start);
        for c in self.text[self.at..start].chars() {
            (self.line, self.column) = if c == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.at = start;

        let before = shown(self.text[..start].chars().rev()).0.chars().rev().collect();
        let (marked, ended) = shown(self.text[start..end].chars());
        let after = if ended { String::new() } else { shown(self.text[end..].chars()).0 };
        Place { line: self.line, column: self.column, excerpt: [before, marked, after] }
    }
}

/// The characters up to a line's end or the limit, and whether either was met.
fn shown(characters: impl Iterator<Item = char>) -> (String, bool) {
    let mut shown = String::new();
    for (index, c) in characters.enumerate() {
        match c {
            '\n' => return (shown, true),
            _ if index == SHOWN => return (shown + "...", true),
            _ => shown.push(c),
        }
    }
    (shown, false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_characters_and_shows_one_line() {
        let text = "a: 1\né: [x,\n y]\n";
        let mut cursor = Cursor::new(text);
        let place = cursor.place(&(3..4));
        assert_eq!((place.line, place.column, place.excerpt), (1, 4, ["a: ".into(), "1".into(), String::new()]));
        let place = cursor.place(&(9..16));
        assert_eq!((place.line, place.column, place.excerpt), (2, 4, ["é: ".into(), "[x,".into(), String::new()]));
    }

    #[test]
    fn a_long_line_is_cut_around_the_mark() {
        let text = format!("{0}X{0}", "a".repeat(1000));
        let place = Cursor::new(&text).place(&(1000..1001));
        assert_eq!(place.column, 1001);
        assert_eq!(place.excerpt.concat(), format!("...{0}X{0}...", "a".repeat(SHOWN)));
    }
}
