//! The TSIG key file, in the syntax that `tsig-keygen` writes:
//!
//! ```text
//! key "nameplate" { algorithm hmac-sha256; secret "BASE64"; };
//! ```

#[cfg(test)]
mod tests;

use base64::{Engine, engine::general_purpose::STANDARD};
use hickory_proto::rr::{Name, rdata::tsig::TsigAlgorithm};

/// A shared key. It has no `Debug`, so it cannot reach a log.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Key {
    pub name: Name,
    pub algorithm: TsigAlgorithm,
    pub secret: Vec<u8>,
}

/// Why a file holds no key. Any word of a damaged file may be the secret, so none is quoted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum KeyError {
    #[error("is not a key as tsig-keygen writes it: expected {expected} on line {line}")]
    Syntax { expected: &'static str, line: usize },
    #[error("has no {0}; make the file with tsig-keygen")]
    Missing(&'static str),
    #[error("has more than one {0}; keep one")]
    Repeated(&'static str),
    #[error("has a key name that is not a DNS name")]
    Name,
    #[error("has an algorithm other than hmac-sha256, hmac-sha384 and hmac-sha512; make a new key with tsig-keygen")]
    Algorithm,
    #[error("has a secret that is empty or not base64")]
    Secret,
}

impl Key {
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let text = &*encoding_rs::UTF_8.decode(bytes.as_ref()).0;
        let mut tokens = Tokens { text, rest: text };
        match tokens.next()? {
            None => return Err(KeyError::Missing("key")),
            Some(token) if token.is("key") => {}
            Some(_) => return Err(tokens.expected("`key`")),
        }
        let name = tokens.word("the key's name")?;
        tokens.mark('{', "`{`")?;
        let (mut algorithm, mut secret) = (None, None);
        loop {
            let (field, slot) = match tokens.next()? {
                Some(Token::Mark('}')) => break,
                Some(token) if token.is("algorithm") => ("algorithm", &mut algorithm),
                Some(token) if token.is("secret") => ("secret", &mut secret),
                _ => return Err(tokens.expected("`algorithm`, `secret` or `}`")),
            };
            if slot.replace(tokens.word("a value")?).is_some() {
                return Err(KeyError::Repeated(field));
            }
            tokens.mark(';', "`;`")?;
        }
        loop {
            match tokens.next()? {
                None => break,
                Some(Token::Mark(';')) => {}
                Some(token) if token.is("key") => return Err(KeyError::Repeated("key")),
                Some(_) => return Err(tokens.expected("the end of the file")),
            }
        }
        Self::new(name, algorithm.ok_or(KeyError::Missing("algorithm"))?, secret.ok_or(KeyError::Missing("secret"))?)
    }

    /// Reads a file that has nothing but the secret, as external-dns takes it.
    pub fn from_secret(name: &str, algorithm: Option<&str>, bytes: &[u8]) -> Result<Self, KeyError> {
        Self::new(name, algorithm.unwrap_or("hmac-sha256"), &encoding_rs::UTF_8.decode(bytes).0)
    }

    fn new(name: &str, algorithm: &str, secret: &str) -> Result<Self, KeyError> {
        let mut name = Name::from_ascii(name).ok().filter(|name| name.iter().next().is_some()).ok_or(KeyError::Name)?;
        name.set_fqdn(true);
        let algorithm = match algorithm.to_ascii_lowercase().trim_end_matches('.') {
            "hmac-sha256" => TsigAlgorithm::HmacSha256,
            "hmac-sha384" => TsigAlgorithm::HmacSha384,
            "hmac-sha512" => TsigAlgorithm::HmacSha512,
            _ => return Err(KeyError::Algorithm),
        };
        // Older versions of BIND's tools break a long secret with spaces.
        let secret = STANDARD.decode(secret.split_whitespace().collect::<String>());
        let secret = secret.ok().filter(|secret| !secret.is_empty()).ok_or(KeyError::Secret)?;
        Ok(Self { name: name.to_lowercase(), algorithm, secret })
    }
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Word(&'a str),
    Mark(char),
}

impl Token<'_> {
    fn is(self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }
}

struct Tokens<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    fn next(&mut self) -> Result<Option<Token<'a>>, KeyError> {
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest = comment.split_once("*/").ok_or_else(|| self.expected("`*/` to close the comment"))?.1;
            } else {
                break;
            }
        }
        let (token, rest) = match self.rest.chars().next() {
            None => return Ok(None),
            Some(mark @ ('{' | '}' | ';')) => (Token::Mark(mark), &self.rest[1..]),
            Some('"') => {
                let (word, rest) = self.rest[1..].split_once('"').ok_or_else(|| self.expected("a closing quote"))?;
                (Token::Word(word), rest)
            }
            Some(_) => {
                let end = self.rest.find(|c: char| c.is_whitespace() || "{};\"#".contains(c));
                let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
                (Token::Word(word), rest)
            }
        };
        self.rest = rest;
        Ok(Some(token))
    }

    fn word(&mut self, expected: &'static str) -> Result<&'a str, KeyError> {
        if let Some(Token::Word(word)) = self.next()? { Ok(word) } else { Err(self.expected(expected)) }
    }

    fn mark(&mut self, mark: char, expected: &'static str) -> Result<(), KeyError> {
        if matches!(self.next()?, Some(Token::Mark(found)) if found == mark) {
            Ok(())
        } else {
            Err(self.expected(expected))
        }
    }

    fn expected(&self, expected: &'static str) -> KeyError {
        KeyError::Syntax { expected, line: self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1 }
    }
}
