//! Variable types, and how inventory values are validated and normalised.

use std::net::{IpAddr, SocketAddr};

use ipnetwork::IpNetwork;
use serde_json::{Map, Value, json};

use super::patterns::{DNS_NAME, LABEL_KEY, LABEL_VALUE, Pattern, QUANTITY, WORD};
use crate::base::digest::Digest;
use crate::inventory::Raw;

#[derive(Clone, Copy)]
pub enum Kind {
    Bool,
    Int(i64, i64),
    /// Anything but NUL. It may be secret, so no message repeats it.
    Text,
    /// Text without control characters.
    Line,
    Name(&'static Pattern),
    Choice(&'static [&'static str]),
    Version,
    /// Go's notation; a bare number is seconds.
    Duration,
    /// On a node.
    Path,
    Url,
    Checksum,
    Address,
    Address4,
    Address6,
    Range4,
    Range6,
    /// Of either IP family.
    Cidr,
    /// A number from 0 to 1.
    Fraction,
    /// An address or a DNS name.
    Host,
    /// A host, or a wildcard name.
    CertificateName,
    /// An address, with or without a port.
    Resolver,
    /// `Name=true` items or a map, as a map.
    Gates,
    /// `key=value:Effect`, as in a Node object.
    Taint,
    /// A lone item stands for a list of one.
    List(&'static Kind),
    /// A list that may also be written as text with commas.
    Words(&'static Kind),
    Map(&'static Kind, &'static Kind),
    /// A map of known fields. The name of an optional one ends in `?`.
    Record(&'static [(&'static str, Kind)]),
    /// A value that may also be written as YAML or JSON text.
    Yaml(&'static Kind),
    Any,
}

/// What is wrong with a value, and where in it.
pub struct Mismatch {
    /// Such as `[0].name`; empty for the value as a whole.
    pub path: String,
    /// Starts with a verb.
    pub problem: String,
}

impl Mismatch {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    fn within(self, step: String) -> Self {
        Self { path: step + &self.path, ..self }
    }
}

impl Kind {
    /// Validates a value and converts it to its canonical JSON form.
    pub fn normalise(self, value: &Value) -> Result<Value, Mismatch> {
        let wrong = || match self.may_show(value) {
            true => Mismatch::new(format!("must be {}, not {value}", self.describe())),
            false => Mismatch::new(format!("must be {}", self.describe())),
        };
        match (self, value) {
            (Self::Any, _) if holds_nul(value) => Err(Mismatch::new("must not contain a NUL byte")),
            (Self::Any, _) => Ok(value.clone()),
            (Self::Yaml(kind), Value::String(text)) => {
                kind.normalise(&serde_saphyr::from_str(text).map_err(|_| wrong())?)
            }
            (Self::Yaml(kind), _) => kind.normalise(value),
            (Self::List(item) | Self::Words(item), _) => {
                let items = items(value, matches!(self, Self::Words(_)));
                let each = items.iter().enumerate().map(|(index, value)| {
                    item.normalise(value).map_err(|error| error.within(format!("[{index}]")))
                });
                each.collect()
            }
            (Self::Gates, Value::Object(_)) => {
                Self::Map(&Self::GATE_NAME, &Self::Bool).normalise(value)
            }
            (Self::Gates, _) => items(value, true)
                .iter()
                .map(gate)
                .collect::<Option<Map<_, _>>>()
                .map(Value::Object)
                .ok_or_else(wrong),
            (Self::Map(key, item), Value::Object(map)) => entries(map, *key, *item),
            (Self::Map(..), Value::Array(items)) if items.is_empty() => Ok(json!({})),
            (Self::Record(fields), Value::Object(map)) => record(map, fields),
            // A quantity, as in `cpu: 0.5`, means the same however its number is spelled.
            (Self::Name(form), Value::Number(number)) if number.is_f64() && !form.is(&QUANTITY) => {
                Err(Mismatch::new(format!("must be quoted: it is read as the number {number}")))
            }
            _ => scalar_text(value).and_then(|text| self.parse(&text)).ok_or_else(wrong),
        }
    }

    const GATE_NAME: Self = Self::Name(&WORD);

    fn parse(self, text: &str) -> Option<Value> {
        let accept = |valid: bool| valid.then(|| text.into());
        let address = || text.parse::<IpAddr>().ok();
        match self {
            Self::Bool => boolean(text).map(Value::Bool),
            Self::Int(min, max) => {
                text.trim().parse().ok().filter(|n| (min..=max).contains(n)).map(|n: i64| n.into())
            }
            Self::Text => accept(!text.contains('\0')),
            Self::Line => accept(!text.contains(char::is_control)),
            Self::Name(form) => accept(form.matches(text)),
            Self::Choice(choices) => accept(choices.contains(&text)),
            Self::Version => {
                let version =
                    semver::Version::parse(text.strip_prefix('v').unwrap_or(text)).ok()?;
                Some(json!(version))
            }
            Self::Duration => match text.parse::<u32>() {
                Ok(seconds) => Some(format!("{seconds}s").into()),
                Err(_) => {
                    accept(GO_DURATION.matches(text) && humantime::parse_duration(text).is_ok())
                }
            },
            Self::Path => {
                let path = text.trim_end_matches('/');
                let climbs = path.split('/').any(|part| matches!(part, "." | ".."));
                (PATH.matches(path) && !climbs).then(|| path.into())
            }
            Self::Url => accept(URL.matches(text) && !text.contains(char::is_control)),
            Self::Checksum => text.parse::<Digest>().ok().map(|digest| json!(digest)),
            Self::Address => address().map(|address| json!(address)),
            Self::Address4 => address().filter(IpAddr::is_ipv4).map(|address| json!(address)),
            Self::Address6 => address().filter(IpAddr::is_ipv6).map(|address| json!(address)),
            Self::Range4 | Self::Range6 => {
                let range: IpNetwork = text.parse().ok()?;
                let fits = range.is_ipv4() == matches!(self, Self::Range4);
                (fits && text.contains('/') && range.ip() == range.network()).then(|| json!(range))
            }
            Self::Cidr => text.parse::<IpNetwork>().ok().map(|range| json!(range)),
            Self::Fraction => {
                text.parse().ok().filter(|n| (0.0..=1.0).contains(n)).map(|n: f64| n.into())
            }
            Self::Host => Self::Address.parse(text).or_else(|| {
                let numeric = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
                (DNS_NAME.matches(text) && !numeric).then(|| text.to_lowercase().into())
            }),
            Self::CertificateName => match text.strip_prefix("*.") {
                Some(domain) => DNS_NAME.matches(domain).then(|| text.to_lowercase().into()),
                None => Self::Host.parse(text),
            },
            Self::Resolver => accept(address().is_some() || text.parse::<SocketAddr>().is_ok()),
            Self::Taint => taint(text),
            _ => None,
        }
    }

    /// Whether a YAML number keeps its source text: `3.10` as a version or a tag is not 3.1.
    pub fn is_textual(self) -> bool {
        matches!(self, Self::Text | Self::Line | Self::Name(_) | Self::Version | Self::Checksum)
    }

    /// The path to a number inside a list or map that is meant as text, but would change its digits:
    /// `0123` is octal, and `1.10` loses its zero.
    pub fn misread_number(self, raw: &Raw) -> Option<String> {
        let within = |kind: Kind, raw: &Raw, step: String| match (kind, raw) {
            (_, Raw::Number { value, written }) => {
                let item =
                    if let Self::List(item) | Self::Words(item) = kind { *item } else { kind };
                (item.is_textual() && value.to_string() != **written).then_some(step)
            }
            _ => Some(step + &kind.misread_number(raw)?),
        };
        match (self, raw) {
            (Self::List(item) | Self::Words(item), Raw::List(items)) => (0..)
                .zip(items.iter())
                .find_map(|(index, it)| within(*item, it, format!("[{index}]"))),
            (Self::List(item) | Self::Words(item), lone) => within(*item, lone, String::new()),
            (Self::Map(_, item), Raw::Map(entries)) => {
                entries.iter().find_map(|it| within(*item, &it.value, format!(".{}", it.key)))
            }
            (Self::Record(fields), Raw::Map(entries)) => entries.iter().find_map(|it| {
                let (_, kind) =
                    fields.iter().find(|(name, _)| name.trim_end_matches('?') == &*it.key)?;
                within(*kind, &it.value, format!(".{}", it.key))
            }),
            _ => None,
        }
    }

    /// Whether a message may repeat the value: it is short, and of a kind that holds no secrets.
    pub fn may_show(self, value: &Value) -> bool {
        let open = !matches!(self, Self::Text | Self::Line | Self::Url | Self::Any)
            && !matches!(self, Self::List(_) | Self::Map(..) | Self::Record(_) | Self::Yaml(_));
        open && !value.is_object() && value.to_string().len() <= 100
    }

    /// Completes "must be …".
    pub fn describe(self) -> String {
        let fixed = match self {
            Self::Int(0, max) if max >= i32::MAX.into() => "an integer",
            Self::Int(min, max) => return format!("an integer from {min} to {max}"),
            Self::Choice(choices) => return format!("one of `{}`", choices.join("`, `")),
            Self::Record(fields) => {
                let names: Vec<_> =
                    fields.iter().map(|(name, _)| name.trim_end_matches('?')).collect();
                return format!("a map of `{}`", names.join("`, `"));
            }
            Self::List(item) | Self::Words(item) => {
                return format!("a list, each {}", item.describe());
            }
            Self::Yaml(kind) => return kind.describe(),
            Self::Cidr => "a CIDR",
            Self::Fraction => "a number from 0 to 1",
            Self::Bool => "true or false",
            Self::Text => "text without NUL bytes",
            Self::Line => "one line of text",
            Self::Name(form) => form.what,
            Self::Version => "a version (X.Y.Z)",
            Self::Duration => "a duration, such as `90s` or `1h30m`",
            Self::Path => "an absolute path of letters, digits and `._-+@`",
            Self::Url => "a URL that starts with `https://`, `http://` or `file:///`",
            Self::Checksum => "a SHA-256 digest",
            Self::Address => "an IP address",
            Self::Address4 => "an IPv4 address",
            Self::Address6 => "an IPv6 address",
            Self::Range4 => "an IPv4 CIDR without host bits",
            Self::Range6 => "an IPv6 CIDR without host bits",
            Self::Host | Self::CertificateName => "an IP address or a DNS name",
            Self::Resolver => "an IP address, with or without a port",
            Self::Gates => "a list of `Name=true` or `Name=false`",
            Self::Taint => "`key=value:NoSchedule`, `:PreferNoSchedule` or `:NoExecute`",
            Self::Map(..) => "a map",
            Self::Any => "any value",
        };
        fixed.into()
    }
}

static GO_DURATION: Pattern = Pattern::new("", r"([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+", 32);
static PATH: Pattern = Pattern::new("", "(/[-a-zA-Z0-9._+@]+)+", 1024);
static URL: Pattern = Pattern::new("", r"https?://[^/ ][^ ]*|file:///.+", 8192);

pub fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(holds_nul),
        Value::Object(map) => map.iter().any(|(key, value)| key.contains('\0') || holds_nul(value)),
        _ => false,
    }
}

fn items(value: &Value, commas: bool) -> Vec<Value> {
    match value {
        Value::Array(items) => items.clone(),
        // kubespray writes some empty lists as `{}`.
        Value::Object(map) if map.is_empty() => Vec::new(),
        Value::String(text) if commas => {
            let bare = text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let words =
                bare.unwrap_or(text).split(',').map(|word| word.trim_matches([' ', '"', '\'']));
            words.filter(|word| !word.is_empty()).map(Value::from).collect()
        }
        _ => vec![value.clone()],
    }
}

fn entries(map: &Map<String, Value>, key: Kind, item: Kind) -> Result<Value, Mismatch> {
    let mut normal = Map::new();
    for (name, value) in map {
        if key.parse(name).is_none() {
            return Err(Mismatch::new(format!(
                "has the key {name:?}, which is not {}",
                key.describe()
            )));
        }
        // `key:` with nothing after it is an empty label or flag.
        let empty = Value::from("");
        let value = if value.is_null() && !matches!(item, Kind::Any) { &empty } else { value };
        let value = item.normalise(value).map_err(|error| error.within(format!(".{name}")))?;
        normal.insert(name.clone(), value);
    }
    Ok(normal.into())
}

fn record(map: &Map<String, Value>, fields: &[(&str, Kind)]) -> Result<Value, Mismatch> {
    let names: Vec<_> = fields.iter().map(|(name, _)| name.trim_end_matches('?')).collect();
    if let Some(unknown) = map.keys().find(|key| !names.contains(&key.as_str())) {
        let known = names.join("`, `");
        return Err(Mismatch::new(format!("has the key {unknown:?}, but accepts only `{known}`")));
    }
    let mut normal = Map::new();
    for (name, (declared, kind)) in names.into_iter().zip(fields) {
        match map.get(name).filter(|value| !value.is_null()) {
            Some(value) => {
                let value =
                    kind.normalise(value).map_err(|error| error.within(format!(".{name}")))?;
                normal.insert(name.into(), value);
            }
            None if declared.ends_with('?') => {}
            None => return Err(Mismatch::new(format!("is missing `{name}`"))),
        }
    }
    Ok(normal.into())
}

fn gate(item: &Value) -> Option<(String, Value)> {
    let (name, state) = item.as_str()?.split_once('=')?;
    WORD.matches(name).then_some((name.into(), boolean(state)?.into()))
}

fn taint(text: &str) -> Option<Value> {
    let (pair, effect) = text.rsplit_once(':')?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    let known = matches!(effect, "NoSchedule" | "PreferNoSchedule" | "NoExecute");
    (known && LABEL_KEY.matches(key) && LABEL_VALUE.matches(value))
        .then(|| json!({"key": key, "value": value, "effect": effect}))
}
