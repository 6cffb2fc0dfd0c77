//! Values as Python prints them, and the Python methods that minijinja lacks.

use minijinja::value::{ValueKind, from_args};
use minijinja::{Error, ErrorKind, State, Value};
use serde_json::Value as Json;

use super::{OMIT, invalid};
use crate::inventory::limits;

/// Plain data, without anything lazy or undefined inside.
pub fn to_json(value: &Value) -> Result<Json, Error> {
    convert(value, 0, &mut { limits::RENDERED_BYTES })
}

/// Like [`to_json`], but returns a template value.
pub fn materialize(value: &Value) -> Result<Value, Error> {
    Ok(from_json(&to_json(value)?))
}

fn convert(value: &Value, depth: usize, room: &mut usize) -> Result<Json, Error> {
    *room = room.checked_sub(8 + value.as_str().map_or(0, str::len)).ok_or_else(too_large)?;
    if depth > limits::NESTING {
        return Err(too_deep());
    }
    Ok(match value.kind() {
        ValueKind::Undefined | ValueKind::Invalid => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::Seq | ValueKind::Iterable => value
            .try_iter()?
            .map(|item| convert(&item, depth + 1, room))
            .collect::<Result<_, _>>()?,
        ValueKind::Map => {
            let mut map = serde_json::Map::new();
            for key in value.try_iter()? {
                let item = convert(&value.get_item(&key)?, depth + 1, room)?;
                if item != OMIT {
                    map.insert(key.to_string(), item);
                }
            }
            map.into()
        }
        _ => serde_json::to_value(value).map_err(|error| invalid(error.to_string()))?,
    })
}

/// minijinja's lists are lazy, so `[1] * 99999999` costs nothing until here.
pub fn items(value: &Value) -> Result<Vec<Value>, Error> {
    const MAX_ITEMS: usize = limits::RENDERED_BYTES / size_of::<Value>();
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    let items = value.try_iter()?.checked().take(MAX_ITEMS + 1).collect::<Result<Vec<_>, _>>()?;
    if items.len() > MAX_ITEMS { Err(too_large()) } else { Ok(items) }
}

pub fn too_deep() -> Error {
    invalid(format!("the value is nested deeper than the limit of {}", limits::NESTING))
}

pub fn too_large() -> Error {
    invalid(format!("the value exceeds the limit of {} MiB", limits::RENDERED_BYTES >> 20))
}

pub fn from_json(json: &Json) -> Value {
    minijinja::value::Serde(json).into()
}

/// Python's `str`.
pub fn text(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => Ok(repr(&to_json(value)?)),
    }
}

fn repr(value: &Json) -> String {
    match value {
        Json::Null => "None".to_owned(),
        Json::Bool(true) => "True".to_owned(),
        Json::Bool(false) => "False".to_owned(),
        Json::Number(number) => number.to_string(),
        Json::String(text) => quoted(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(repr).collect::<Vec<_>>().join(", "))
        }
        Json::Object(map) => {
            let entries: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{}: {}", quoted(key), repr(value)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}

fn quoted(text: &str) -> String {
    let text =
        text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t");
    if text.contains('\'') && !text.contains('"') {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"\'"))
    }
}

pub fn method(
    state: &mut State,
    value: &Value,
    name: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    match (value.as_str(), name) {
        _ if value.is_undefined()
            || (name != "get" && arguments.iter().any(Value::is_undefined)) =>
        {
            Err(ErrorKind::UndefinedError.into())
        }
        (None, "index") => {
            let (wanted,): (Value,) = from_args(arguments)?;
            let position = items(value)?.iter().position(|item| *item == wanted);
            position.map(Value::from).ok_or_else(|| invalid("index(): the item is not in the list"))
        }
        (Some(text), "rsplit") => {
            let (separator, most): (&str, Option<usize>) = from_args(arguments)?;
            let parts: Vec<_> = text
                .rsplitn(most.map_or(usize::MAX, |most| most.saturating_add(1)), separator)
                .collect();
            Ok(parts.into_iter().rev().collect())
        }
        (Some(text), "removeprefix") => {
            Ok(text.strip_prefix(from_args::<(&str,)>(arguments)?.0).unwrap_or(text).into())
        }
        (Some(text), "removesuffix") => {
            Ok(text.strip_suffix(from_args::<(&str,)>(arguments)?.0).unwrap_or(text).into())
        }
        _ => minijinja_contrib::pycompat::unknown_method_callback(state, value, name, arguments),
    }
}
