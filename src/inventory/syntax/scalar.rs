//! The types that YAML 1.1, as PyYAML reads it, gives to unquoted scalars.

use serde_json::Number;

use super::{integer, regex, split_sign};
use crate::inventory::Raw;

pub fn resolve(text: &str) -> Raw {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Raw::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Raw::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Raw::Bool(false)
        }
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            Raw::text(text)
        }
        _ => match whole_number(text).or_else(|| fraction(text)) {
            Some(number) => Raw::number(Some(number), text),
            None => Raw::text(timestamp(text).as_deref().unwrap_or(text)),
        },
    }
}

fn digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn whole_number(text: &str) -> Option<Number> {
    let (negative, body) = split_sign(text);
    let (radix, figures) = match body.as_bytes() {
        [b'0', b'b', ..] => (2, &body[2..]),
        [b'0', b'x', ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        [b'1'..=b'9', ..] if body.contains(':') => {
            return integer(negative, &base_60(body)?.to_string(), 10);
        }
        [b'1'..=b'9', ..] => (10, body),
        _ => return None,
    };
    digits(figures, radix).then(|| integer(negative, figures, radix))?
}

fn base_60(text: &str) -> Option<u64> {
    let mut places = text.split(':');
    let first = places.next().filter(|first| digits(first, 10))?.replace('_', "").parse().ok()?;
    places.try_fold(first, |sum: u64, place| {
        let place = Some(place).filter(|place| place.len() <= 2 && digits(place, 10))?;
        sum.checked_mul(60)?.checked_add(place.parse().ok().filter(|&place: &u64| place < 60)?)
    })
}

fn fraction(text: &str) -> Option<Number> {
    let (negative, body) = split_sign(text);
    let (whole, rest) = body.split_once('.')?;
    let (decimals, exponent) = rest.split_at(rest.find(['e', 'E']).unwrap_or(rest.len()));
    let starts_well = if whole.is_empty() { &text.as_bytes()[1..] } else { whole.as_bytes() };
    let signed_exponent = exponent.is_empty() || exponent[1..].starts_with(['+', '-']);
    if !starts_well.first()?.is_ascii_digit() || !digits(decimals, 10) || !signed_exponent {
        return None;
    }
    let magnitude: f64 = if whole.contains(':') && exponent.is_empty() {
        format!("{}.{decimals}", base_60(whole)?).replace('_', "").parse().ok()?
    } else {
        body.replace('_', "").parse().ok()?
    };
    Number::from_f64(if negative { -magnitude } else { magnitude })
}

/// A date with a time, in Python's ISO form. A date alone is in that form already.
fn timestamp(text: &str) -> Option<String> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let parts = regex!(
        r"(?-u)^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt]|[ \t]+)(\d\d?)(:\d\d:\d\d)(?:\.(\d*))?(?:[ \t]*(?:(Z)|([-+])(\d\d?)(?::(\d\d))?))?$"
    )
    .captures(text)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    let mut iso = format!("{}-{:0>2}-{:0>2}T{:0>2}{}", part(1), part(2), part(3), part(4), part(5));
    let microseconds = format!(".{:0<6.6}", part(6));
    if microseconds != ".000000" {
        iso += &microseconds;
    }
    if !part(7).is_empty() || !part(8).is_empty() {
        iso +=
            &format!("{:+<1}{:0>2}:{:0>2}", part(8), part(9), part(10)).replace("-00:00", "+00:00");
    }
    Some(iso)
}
