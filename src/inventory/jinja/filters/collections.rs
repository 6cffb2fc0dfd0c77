//! Filters on lists and maps.

use indexmap::{IndexMap, IndexSet};
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, Value};

use super::{defined, either, items};
use crate::inventory::jinja::{invalid, python};
use crate::inventory::limits;

pub fn register(environment: &mut Environment<'static>) {
    environment.add_filter("union", |a: &Value, b: &Value| set_op(a, b, |_, _| true));
    environment
        .add_filter("intersect", |a: &Value, b: &Value| set_op(a, b, |in_a, in_b| in_a && in_b));
    environment.add_filter("difference", |a: &Value, b: &Value| set_op(a, b, |_, in_b| !in_b));
    environment.add_filter("symmetric_difference", |a: &Value, b: &Value| {
        set_op(a, b, |in_a, in_b| in_a != in_b)
    });
    environment.add_filter("flatten", |list: &Value, levels: Option<usize>, named: Kwargs| {
        flatten(
            &python::materialize(list)?,
            either(levels, &named, "levels")?.unwrap_or(limits::NESTING),
        )
    });
    environment.add_filter("product", product);
    environment.add_filter("extract", extract);
    environment.add_filter("combine", combine);
    environment.add_filter("dict2items", dict2items);
    environment.add_filter("items2dict", items2dict);
}

fn set_op(a: &Value, b: &Value, keep: fn(bool, bool) -> bool) -> Result<Value, Error> {
    let (a, b) = (IndexSet::<_>::from_iter(items(a)?), IndexSet::<_>::from_iter(items(b)?));
    Ok(a.union(&b).filter(|item| keep(a.contains(*item), b.contains(*item))).collect())
}

fn flatten(list: &Value, levels: usize) -> Result<Vec<Value>, Error> {
    let mut flat = Vec::new();
    for item in items(list)? {
        if item.kind() == ValueKind::Seq && levels > 0 {
            flat.extend(flatten(&item, levels - 1)?);
        } else if !item.is_none() && !matches!(item.as_str(), Some("None" | "null")) {
            flat.push(item);
        }
    }
    Ok(flat)
}

fn product(lists: Rest<Value>) -> Result<Value, Error> {
    let mut rows = vec![Vec::new()];
    for list in lists.iter() {
        let list = items(list)?;
        if rows.len() * list.len() * lists.len() * size_of::<Value>() > limits::RENDERED_BYTES {
            return Err(python::too_large());
        }
        rows = rows
            .iter()
            .flat_map(|row| list.iter().map(move |item| [row, std::slice::from_ref(item)].concat()))
            .collect();
    }
    Ok(rows.into_iter().collect())
}

fn extract(key: &Value, container: &Value, more: Option<Value>) -> Result<Value, Error> {
    let more = match more {
        Some(keys) if keys.kind() == ValueKind::Seq => items(&keys)?,
        key => Vec::from_iter(key),
    };
    let step =
        |found: Value, key| if found.is_undefined() { Ok(found) } else { found.get_item(key) };
    more.iter().try_fold(container.get_item(key)?, step)
}

fn pairs(map: &Value) -> Result<Vec<(Value, Value)>, Error> {
    if defined(map)?.kind() != ValueKind::Map {
        return Err(invalid(format!("expected a map, not {}", map.kind())));
    }
    items(map)?.into_iter().map(|key| Ok((key.clone(), map.get_item(&key)?))).collect()
}

fn combine(arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = arguments.into_values();
    let (maps, named): (&[Value], Kwargs) = from_args(&arguments)?;
    let recursive = named.get::<Option<bool>>("recursive")?.unwrap_or(false);
    let list_merge = named.get::<Option<&str>>("list_merge")?.unwrap_or("replace");
    named.assert_all_used()?;
    let maps = flatten(&python::materialize(&maps.iter().collect())?, 1)?;
    maps.iter()
        .try_fold(minijinja::context! {}, |base, top| merge(&base, top, recursive, list_merge))
}

fn merge(base: &Value, top: &Value, recursive: bool, list_merge: &str) -> Result<Value, Error> {
    let mut merged: IndexMap<_, _> = pairs(base)?.into_iter().collect();
    for (key, new) in pairs(top)? {
        let old = merged.entry(key).or_default();
        *old = match (old.kind(), new.kind()) {
            (ValueKind::Map, ValueKind::Map) if recursive => {
                merge(old, &new, recursive, list_merge)?
            }
            (ValueKind::Seq, ValueKind::Seq) => {
                merge_lists(items(old)?, items(&new)?, list_merge)?.into_iter().collect()
            }
            _ => new,
        };
    }
    Ok(Value::from_pairs(merged))
}

fn merge_lists(mut old: Vec<Value>, new: Vec<Value>, how: &str) -> Result<Vec<Value>, Error> {
    if how.ends_with("_rp") {
        old.retain(|item| !new.contains(item));
    }
    match how {
        "replace" => Ok(new),
        "keep" => Ok(old),
        "append" | "append_rp" => Ok([old, new].concat()),
        "prepend" | "prepend_rp" => Ok([new, old].concat()),
        _ => Err(invalid(format!("combine does not support list_merge `{how}`"))),
    }
}

fn field_names(named: &Kwargs) -> Result<(&str, &str), Error> {
    Ok((
        named.get::<Option<_>>("key_name")?.unwrap_or("key"),
        named.get::<Option<_>>("value_name")?.unwrap_or("value"),
    ))
}

fn dict2items(map: &Value, named: Kwargs) -> Result<Value, Error> {
    let (key_name, value_name) = field_names(&named)?;
    Ok(pairs(map)?
        .into_iter()
        .map(|(key, value)| Value::from_pairs([(key_name, key), (value_name, value)]))
        .collect())
}

fn items2dict(list: &Value, named: Kwargs) -> Result<Value, Error> {
    let (key_name, value_name) = field_names(&named)?;
    let pairs = items(list)?
        .into_iter()
        .map(|item| Ok((item.get_attr(key_name)?, item.get_attr(value_name)?)));
    Ok(Value::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?))
}
