//! Diagnostics for unsupported, ignored and unknown variables.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::base::diagnostic::{Diagnostic, Origin};
use crate::inventory::Inventory;
use crate::spec::Report;
use crate::spec::hosts::Host;
use crate::spec::reader::Reader;
use crate::spec::variables as var;
use crate::spec::variables::unsupported::{self, Class, Entry};

/// Reports each setting that enables a feature that is not implemented.
pub fn check(reader: &Reader) {
    for entry in unsupported::all().filter(|entry| entry.feature.class != Class::Silent) {
        if !reader.defines(entry.name) || !entry.feature.switch.is_none_or(|it| is_on(reader, it)) {
            continue;
        }
        let mut seen = HashSet::new();
        let place = |host: &Host| {
            let id = reader.variables.value_id(&host.name, entry.name);
            let origin = reader.variables.origin(&host.name, entry.name);
            origin.filter(|_| id.is_none_or(|id| seen.insert(id)) && enables(reader, host, entry))
        };
        for origin in BTreeSet::from_iter(reader.hosts.iter().filter_map(place)) {
            report(reader, entry, origin);
        }
    }
}

fn is_on(reader: &Reader, switch: &str) -> bool {
    let (name, expected) = switch.split_once('=').expect("a switch has a value");
    means(&reader.cluster().value(var::find(name).expect("a switch is honoured")), expected)
}

fn enables(reader: &Reader, host: &Host, entry: Entry) -> bool {
    // Assume that a value that cannot be evaluated enables the feature.
    let Ok(resolved) = reader.variables.get(&host.name, entry.name) else { return true };
    let value = resolved.map(|resolved| resolved.value).unwrap_or_default();
    !value.is_null() && value != "" && !entry.harmless().any(|harmless| means(&value, harmless))
}

fn means(value: &Value, expected: &str) -> bool {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.split_whitespace().collect(),
        other => other.to_string().replace(['"', ' '], ""),
    };
    let off = matches!(text.as_str(), "" | "[]" | "{}") || var::boolean(&text) == Some(false);
    match expected {
        "" | "false" => off,
        "true" => var::boolean(&text) == Some(true),
        _ => text == expected,
    }
}

fn report(reader: &Reader, entry: Entry, origin: Origin) {
    let (name, what) = (entry.name, entry.feature.what);
    let remedy = match entry.harmless().next() {
        Some(value) if !value.is_empty() && !value.starts_with('[') => {
            format!("set `{name}: {value}`")
        }
        _ => format!("remove `{name}`"),
    };
    let hint = match entry.feature.alternative {
        Some(alternative) => format!("{alternative}, and {remedy}"),
        None => format!("to continue without it, {remedy}"),
    };

    match entry.feature.class {
        Class::Unsupported => {
            let message = format!("`{name}`: {what} is not supported");
            reader.report(Diagnostic::error(message).at(origin).hint(hint));
        }
        Class::Ignored => {
            let message = format!("`{name}` is ignored: {what} is not supported");
            let hint = if entry.feature.alternative.is_some() { hint } else { remedy };
            reader.report(Diagnostic::warning(message).at(origin).hint(hint));
        }
        Class::Silent => {}
    }
    reader.amend(|report| _ = report.not_honoured.insert(name));
}

/// Classifies the remaining variables as unknown or without effect, and warns of likely typos.
pub fn classify(inventory: &Inventory, mut report: Report) -> Report {
    let mut origins = BTreeMap::new();
    let mut referred_to = HashSet::new();
    for definition in inventory.definitions() {
        origins.entry(definition.name).or_insert(definition.origin);
        let text = definition.raw.to_json().to_string();
        if text.contains("{{") || text.contains("{%") {
            let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            referred_to.extend(words.map(String::from));
        }
    }

    // By name, whether a typo in it would change the cluster.
    let known: HashMap<&str, bool> = (var::all().map(|variable| (variable.name, true)))
        .chain(unsupported::all().map(|entry| (entry.name, entry.feature.class != Class::Silent)))
        .collect();
    for (name, origin) in origins {
        if report.honoured.contains(name) || report.not_honoured.contains(name) {
            continue;
        }
        let is_known = known.contains_key(name);
        let meant =
            (!is_known && !referred_to.contains(name)).then(|| near_miss(name, &known)).flatten();
        if let Some(meant) = meant {
            let warning = Diagnostic::warning(format!("`{name}` is not a known variable"));
            report
                .diagnostics
                .push(warning.at(origin.clone()).hint(format!("did you mean `{meant}`?")));
        }
        if is_known {
            report.without_effect.insert(name.into());
        } else {
            report.unknown.insert(name.into());
        }
    }
    report
}

fn near_miss<'a>(name: &str, known: &HashMap<&'a str, bool>) -> Option<&'a str> {
    let tolerance = match name.len() {
        ..6 => return None,
        6..16 => 1,
        _ => 2,
    };
    let name = name.to_lowercase().replace('-', "_");
    let candidates = known
        .iter()
        .filter(|(known, matters)| **matters && known.len().abs_diff(name.len()) <= tolerance);
    let (distance, meant) =
        candidates.map(|(known, _)| (strsim::osa_distance(&name, known), *known)).min()?;
    (distance <= tolerance).then_some(meant)
}
