//! Lengths of time, as annotations and the config write them.

use std::time::Duration;

/// Why text is not a duration. The message follows the quoted value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It has neither form.
    #[error("is neither a number of seconds nor a duration such as 30s, 5m or 1h30m")]
    Syntax,
    /// It does not fit in 64 bits of nanoseconds.
    #[error("is too long a time")]
    Overflow,
}

const SECOND: u64 = 1_000_000_000;
/// `ms` comes before `m`, which is its prefix.
const UNITS: [(&str, u64); 4] = [("ms", SECOND / 1000), ("s", SECOND), ("m", 60 * SECOND), ("h", 3600 * SECOND)];

/// Reads whole seconds (`90`), or numbers with the units `ms`, `s`, `m` and `h` (`1m30s`, `1.5h`).
pub fn parse(text: &str) -> Result<Duration, Error> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return scale(text, SECOND).map(Duration::from_nanos);
    }
    let (mut rest, mut total) = (text, 0_u64);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').ok_or(Error::Syntax)?);
        let (unit, nanos) = UNITS.into_iter().find(|(unit, _)| tail.starts_with(unit)).ok_or(Error::Syntax)?;
        total = total.checked_add(scale(number, nanos)?).ok_or(Error::Overflow)?;
        rest = &tail[unit.len()..];
    }
    Ok(Duration::from_nanos(total))
}

/// Multiplies `number`, which holds only digits and dots, by `unit`.
fn scale(number: &str, unit: u64) -> Result<u64, Error> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    if whole.is_empty() || fraction.is_empty() || fraction.contains('.') {
        return Err(Error::Syntax);
    }
    let part = fraction.bytes().rev().fold(0, |sum, digit| (sum + u64::from(digit - b'0') * unit) / 10);
    whole.parse::<u64>().ok().and_then(|whole| whole.checked_mul(unit)?.checked_add(part)).ok_or(Error::Overflow)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn reads_seconds_and_units() {
        for (text, millis) in [("0", 0), ("90", 90_000), ("5m", 300_000), ("1.5s", 1500), ("1h1m250ms", 3_660_250)] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "-1", "1.5", "5 m", "m", "1d", "1m30", "1..5s", ".s", "5M", "５s"] {
            assert_eq!(parse(text), Err(Error::Syntax), "{text}");
        }
        for text in ["99999999999999999999", "9999999h", "5000000h5000000h"] {
            assert_eq!(parse(text), Err(Error::Overflow), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn parts_add_up(h in 0..1000_u64, m in 0..1000_u64, s in 0..1000_u64, ms in 0..1000_u64) {
            let expected = Duration::from_millis(((h * 60 + m) * 60 + s) * 1000 + ms);
            prop_assert_eq!(parse(&format!("{h}h{m}m{s}.{ms:03}s")), Ok(expected));
        }

        #[test]
        fn only_digits_dots_and_units_are_read(text in "[0-9.smhé -]{0,24}") {
            if text.contains(['é', ' ', '-']) {
                // Parts are read from the left, so a number that is too large may be met first. That takes 7 digits.
                let may_overflow = text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() >= 7);
                let outcome = parse(&text);
                prop_assert!(outcome == Err(Error::Syntax) || (may_overflow && outcome == Err(Error::Overflow)));
            }
        }

        #[test]
        fn one_stray_character_makes_a_valid_duration_a_syntax_error(
            parts in prop::collection::vec((0..1000_u64, 0..4_usize), 1..4),
            stray in prop::sample::select(&['é', ' ', '-', '+', 'd', 'S'][..]),
            place in any::<prop::sample::Index>(),
        ) {
            let (mut text, mut millis) = (String::new(), 0);
            for (number, unit) in parts {
                let (unit, length) = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)][unit];
                text.extend([&number.to_string(), unit]);
                millis += number * length;
            }
            prop_assert_eq!(parse(&text), Ok(Duration::from_millis(millis)));
            text.insert(place.index(text.len() + 1), stray);
            prop_assert_eq!(parse(&text), Err(Error::Syntax), "{}", text);
        }
    }
}
