//! Host names with ranges and a port: `node[01:20].example.org:2222`.

use std::net::Ipv6Addr;

use super::regex;
use crate::base::diagnostic::Diagnostic;
use crate::inventory::limits;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub fn expand(pattern: &str) -> Result<(Vec<String>, Option<u64>), Diagnostic> {
    if pattern.is_empty() || pattern.len() > limits::HOST_NAME_BYTES {
        return Err(Diagnostic::error(format!(
            "a host name must be 1 to {} bytes long",
            limits::HOST_NAME_BYTES
        )));
    }
    let (mut rest, port) =
        split_port(pattern).map_or((pattern, None), |(name, port)| (name, Some(port)));
    let mut names = vec![String::new()];
    while let Some((head, tail)) = rest.split_once('[') {
        let invalid = |cause| {
            Diagnostic::error(format!("the range in `{pattern}` {cause}"))
                .hint("ranges look like [1:9], [01:20], [a:f] or [0:10:2]")
        };
        let (range, tail) = tail.split_once(']').ok_or_else(|| invalid("is not closed"))?;
        let values: Vec<_> =
            values(range).map_err(invalid)?.take(limits::HOSTS / names.len().max(1) + 1).collect();
        if values.len() * names.len() > limits::HOSTS {
            return Err(Diagnostic::error(format!(
                "`{pattern}` exceeds the limit of {} hosts",
                limits::HOSTS
            )));
        }
        if values.is_empty() {
            return Ok((Vec::new(), port));
        }
        names = names
            .iter()
            .flat_map(|name| values.iter().map(move |value| format!("{name}{head}{value}")))
            .collect();
        rest = tail;
    }
    names.iter_mut().for_each(|name| *name += rest);
    Ok((names, port))
}

/// Ansible recognises a port only after a valid host name or address.
fn split_port(pattern: &str) -> Option<(&str, u64)> {
    let (name, port) = pattern
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))?;
    let port = port.parse().ok()?;
    let without_ranges =
        |name| regex!(r"\[[0-9a-zA-Z]+:[0-9a-zA-Z]+(:[0-9]+)?\]").replace_all(name, "0");
    let is_label = |label: &str| {
        label.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            && !label.starts_with('-')
            && label.ends_with(char::is_alphanumeric)
    };
    let is_name = |name| without_ranges(name).split('.').all(is_label);
    match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
        Some(inner) => (is_name(inner) || without_ranges(inner).parse::<Ipv6Addr>().is_ok())
            .then_some((inner, port)),
        None => is_name(name).then_some((name, port)),
    }
}

fn values(range: &str) -> Result<Box<dyn Iterator<Item = String>>, &'static str> {
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, "1"),
        [first, last, step] => (first, last, step),
        _ => return Err("needs a start and an end"),
    };
    let first = if first.is_empty() { "0" } else { first };
    let step =
        step.parse().ok().filter(|&step: &usize| step > 0).ok_or("needs a step of 1 or more")?;
    let letter = |end: &str| LETTERS.find(end).filter(|_| end.len() == 1);
    if let (Some(first), Some(last)) = (letter(first), letter(last)) {
        let letters =
            LETTERS.get(first..=last).filter(|_| first <= last).ok_or("starts after its end")?;
        return Ok(Box::new(letters.chars().step_by(step).map(String::from)));
    }
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if width > 0 && last.len() != width {
        return Err("has zero-padded bounds of different widths");
    }
    let (Ok(first), Ok(last)) = (first.parse::<u64>(), last.parse::<u64>()) else {
        return Err("needs two numbers or two letters");
    };
    Ok(Box::new((first..=last).step_by(step).map(move |number| format!("{number:0width$}"))))
}
