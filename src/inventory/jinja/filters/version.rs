//! The `version` test.

use std::cmp::Ordering;

use minijinja::value::Kwargs;
use minijinja::{Error, State, Value};

use super::either;
use crate::inventory::jinja::invalid;
use crate::inventory::jinja::scope::Scope;
use crate::inventory::syntax::regex;

pub fn test(
    state: &State,
    value: &Value,
    other: &Value,
    operator: Option<&str>,
    named: Kwargs,
) -> Result<bool, Error> {
    let scope = Scope::of(state)?;
    let (value, other) = (scope.print(value)?, scope.print(other)?);
    let is_strict = named.get::<Option<bool>>("strict")?.unwrap_or(false);
    let order = match named.get::<Option<&str>>("version_type")? {
        Some("semver" | "semantic") => semantic(&value)?.cmp_precedence(&semantic(&other)?),
        Some("strict") => strict(&value, &other)?,
        None if is_strict => strict(&value, &other)?,
        None | Some("loose") => loose(&value, &other)?,
        Some(other) => return Err(invalid(format!("the version_type `{other}` is not supported"))),
    };
    Ok(match either(operator, &named, "operator")?.unwrap_or("eq") {
        "==" | "=" | "eq" => order.is_eq(),
        "!=" | "<>" | "ne" => order.is_ne(),
        "<" | "lt" => order.is_lt(),
        "<=" | "le" => order.is_le(),
        ">" | "gt" => order.is_gt(),
        ">=" | "ge" => order.is_ge(),
        other => return Err(invalid(format!("`{other}` is not a version comparison operator"))),
    })
}

fn semantic(version: &str) -> Result<semver::Version, Error> {
    version.parse().map_err(|error| invalid(format!("not a semantic version: {error}")))
}

/// Here `1.2` equals `1.2.0`.
fn strict(a: &str, b: &str) -> Result<Ordering, Error> {
    let whole = |version: &str| semantic(&format!("{version}.0")).or_else(|_| semantic(version));
    Ok(whole(a)?.cmp(&whole(b)?))
}

/// Python's `LooseVersion`, but ignoring a leading `v`, because inventories use both forms.
fn loose(a: &str, b: &str) -> Result<Ordering, Error> {
    fn parts(version: &str) -> Vec<Result<u64, &str>> {
        let parts = regex!("[0-9]+|[a-z]+|[^0-9a-z.]+")
            .find_iter(version.strip_prefix('v').unwrap_or(version));
        parts.map(|part| part.as_str().parse().or(Err(part.as_str()))).collect()
    }
    let (a, b) = (parts(a), parts(b));
    let mixes_kinds =
        a.iter().zip(&b).find(|(a, b)| a != b).is_some_and(|(a, b)| a.is_ok() != b.is_ok());
    if a.is_empty() || b.is_empty() || mixes_kinds {
        Err(invalid("the versions cannot be compared"))
    } else {
        Ok(a.cmp(&b))
    }
}
