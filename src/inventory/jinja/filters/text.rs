//! String, encoding and serialisation filters.

use aws_lc_rs::digest;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value, filters};
use serde_json::Value as Json;

use super::{defined, either, items};
use crate::base::diagnostic::{Diagnostics, Origin};
use crate::inventory::VaultPasswords;
use crate::inventory::jinja::scope::Scope;
use crate::inventory::jinja::{invalid, python};
use crate::inventory::loader::expand_home;
use crate::inventory::syntax::{regex, yaml};

pub fn register(environment: &mut Environment<'static>) {
    environment.add_filter("string", |state: &State, value: &Value| Scope::of(state)?.print(value));
    environment.add_filter("join", join);
    environment.add_filter(
        "int",
        |state: &State, value: &Value, default: Option<Value>, base: Option<u32>, named: Kwargs| {
            let default = either(default, &named, "default")?.unwrap_or(0.into());
            filters::int(state, &trimmed(value), Some(default), base, named)
        },
    );
    environment.add_filter(
        "float",
        |state: &State, value: &Value, default: Option<Value>, named: Kwargs| {
            let default = either(default, &named, "default")?.unwrap_or(0.0.into());
            filters::float(state, &trimmed(value), Some(default), named)
        },
    );
    environment.add_filter("to_json", |value: &Value, named: Kwargs| to_json(value, &named, None));
    environment
        .add_filter("to_nice_json", |value: &Value, named: Kwargs| to_json(value, &named, Some(4)));
    for name in ["to_yaml", "to_nice_yaml"] {
        environment.add_filter(name, |value: &Value, _layout: Kwargs| {
            serde_saphyr::to_string(&sorted(python::to_json(value)?))
                .map_err(|error| invalid(error.to_string()))
        });
    }
    environment.add_filter("from_json", from_yaml);
    environment.add_filter("from_yaml", from_yaml);
    environment.add_filter("urlsplit", urlsplit);
    environment.add_filter("hash", hash);

    let mut add = |name, filter: fn(&str) -> Result<String, Error>| {
        environment.add_filter(name, move |value: &Value| filter(&python::text(value)?));
    };
    add("b64encode", |text| Ok(BASE64.encode(text)));
    add("b64decode", |text| {
        let bytes = BASE64.decode(text.split_whitespace().collect::<String>()).ok();
        bytes
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .ok_or_else(|| invalid("b64decode needs Base64 of UTF-8 text"))
    });
    add("quote", |text| {
        let is_plain = !text.is_empty()
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
        Ok(if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)) })
    });
    add("basename", |path| Ok(path.rsplit_once('/').map_or(path, |(_, name)| name).to_owned()));
    add("dirname", |path| {
        let head = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        Ok(Some(head.trim_end_matches('/'))
            .filter(|head| !head.is_empty())
            .unwrap_or(head)
            .to_owned())
    });
    add("expanduser", |path| Ok(expand_home(path).to_string_lossy().into_owned()));
}

fn trimmed(value: &Value) -> Value {
    value.as_str().map_or_else(|| value.clone(), |text| text.trim().into())
}

fn join(
    state: &State,
    list: &Value,
    separator: Option<&str>,
    named: Kwargs,
) -> Result<String, Error> {
    let (scope, attribute) = (Scope::of(state)?, named.get::<Option<&str>>("attribute")?);
    let separator = Value::from(either(separator, &named, "d")?.unwrap_or_default());
    let mut joined = String::new();
    for (position, item) in items(list)?.into_iter().enumerate() {
        if position > 0 {
            joined += &scope.print(&separator)?;
        }
        joined += &scope.print(
            &attribute
                .into_iter()
                .flat_map(|path| path.split('.'))
                .try_fold(item, |item, key| item.get_attr(key))?,
        )?;
    }
    Ok(joined)
}

fn sorted(mut json: Json) -> Json {
    json.sort_all_objects();
    json
}

/// Formats like Python's `json.dumps`. `nice_indent` is the default indent of `to_nice_json`.
fn to_json(value: &Value, named: &Kwargs, nice_indent: Option<u8>) -> Result<String, Error> {
    let json = python::to_json(value)?;
    let json = if named.get::<Option<bool>>("sort_keys")?.unwrap_or(nice_indent.is_some()) {
        sorted(json)
    } else {
        json
    };
    let pretty = format!("{json:#}");
    let line_breaks = regex!(r"(,?)\n( *)");
    let laid_out = match named.get::<Option<u8>>("indent")?.or(nice_indent) {
        Some(indent) => line_breaks.replace_all(&pretty, |found: &regex::Captures<'_>| {
            format!("{}\n{}", &found[1], " ".repeat(found[2].len() / 2 * usize::from(indent)))
        }),
        None => line_breaks.replace_all(
            &pretty,
            |found: &regex::Captures<'_>| if found[1].is_empty() { "" } else { ", " },
        ),
    };
    Ok(laid_out.into_owned())
}

fn from_yaml(value: &Value) -> Result<Value, Error> {
    let Some(text) = defined(value)?.as_str() else { return Ok(value.clone()) };
    let parsed = yaml::parse(
        text,
        &|_| Origin::CommandLine,
        &VaultPasswords::default(),
        &mut Diagnostics::default(),
    );
    parsed.map(|raw| python::from_json(&raw.to_json())).map_err(|error| invalid(error.message))
}

fn hash(value: &Value, algorithm: Option<&str>) -> Result<String, Error> {
    let algorithm = match algorithm.unwrap_or("sha1") {
        "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => &digest::SHA256,
        "sha384" => &digest::SHA384,
        "sha512" => &digest::SHA512,
        other => return Err(invalid(format!("the hash `{other}` is not supported"))),
    };
    Ok(hex::encode(digest::digest(algorithm, python::text(value)?.as_bytes())))
}

fn urlsplit(url: &Value, part: Option<&str>) -> Result<Value, Error> {
    let url = python::text(url)?;
    let found = regex!(concat!(
        r"^(?:(?<scheme>[^:/?#]+):)?",
        r"(?://(?<netloc>(?:(?<username>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?",
        r"(?<hostname>\[[^\]]*\]|[^:/?#]*)(?::(?<port>[0-9]*))?))?",
        r"(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?:#(?<fragment>.*))?"
    ))
    .captures(&url);
    let names = [
        "fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username",
    ];
    let parts = Value::from_pairs(names.map(|name| {
        let text = found.as_ref().and_then(|found| found.name(name)).map(|text| text.as_str());
        let value = match name {
            "port" => Value::from(text.and_then(|port| port.parse::<u16>().ok())),
            "hostname" => text.map(|host| host.trim_matches(['[', ']']).to_lowercase()).into(),
            "username" | "password" => text.into(),
            _ => text.unwrap_or_default().into(),
        };
        (name, value)
    }));
    part.map_or_else(|| Ok(parts.clone()), |part| parts.get_attr(part))
}
