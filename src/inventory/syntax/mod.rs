//! The small languages that an inventory is written in. Nothing here does I/O.

pub mod host_range;
pub mod literal;
pub mod lookalikes;
pub mod scalar;
pub mod words;
pub mod yaml;

use serde_json::Number;

/// Digits in any base, with Python's underscores, as a number that JSON can hold.
fn integer(negative: bool, digits: &str, radix: u32) -> Option<Number> {
    let magnitude = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    Number::from_i128(if negative { -magnitude } else { magnitude })
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*REGEX
    }};
}
pub(super) use regex;
