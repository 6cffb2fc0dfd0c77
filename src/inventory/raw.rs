//! A value as it was written, before any Jinja is rendered. Clones share their content.

use std::fmt;
use std::sync::Arc;

use secrecy::SecretString;
use serde::ser::{Serialize, Serializer};
use serde_json::{Number, Value};

#[derive(Clone)]
pub enum Raw {
    Null,
    Bool(bool),
    /// `written` is the source text, which parsing loses: `1.30` is the number 1.3.
    Number {
        value: Number,
        written: Arc<str>,
    },
    Text(Arc<str>),
    /// Text that is never rendered.
    Unsafe(Arc<str>),
    Vault(Arc<Sealed>),
    List(Arc<[Raw]>),
    /// Keys are unique.
    Map(Arc<[Entry]>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: Arc<str>,
    /// False for keys such as `1` or `on`, which cannot name a host or a group.
    pub key_is_text: bool,
    pub line: u32,
    pub value: Raw,
}

/// A `!vault` value. One that cannot be decrypted is an error only when it is used.
pub struct Sealed {
    pub envelope: String,
    pub plain: Result<SecretString, super::vault::VaultError>,
}

impl Raw {
    /// The value as `ansible-inventory` prints it: `!vault` values stay encrypted.
    pub fn to_json(&self) -> Value {
        serde_json::to_value(self).expect("keys are strings and numbers are finite")
    }

    pub(super) fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    /// What JSON cannot hold (over 64 bits, infinite) keeps its digits as text.
    pub(super) fn number(value: Option<Number>, written: &str) -> Self {
        value.map_or_else(
            || Self::text(written),
            |value| Self::Number { value, written: written.into() },
        )
    }

    pub(super) fn from_json(value: Value) -> Self {
        Self::from_json_with(value, Self::Text)
    }

    pub(super) fn from_json_with(value: Value, text: fn(Arc<str>) -> Self) -> Self {
        let inner = |value| Self::from_json_with(value, text);
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(value) => Self::Number { written: value.to_string().into(), value },
            Value::String(it) => text(it.into()),
            Value::Array(items) => Self::List(items.into_iter().map(inner).collect()),
            Value::Object(map) => Self::Map(
                map.into_iter()
                    .map(|(key, value)| Entry {
                        key: key.into(),
                        key_is_text: true,
                        line: 0,
                        value: inner(value),
                    })
                    .collect(),
            ),
        }
    }

    /// Whether the value is falsy in Python, which Ansible treats as empty.
    pub(super) fn is_blank(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(flag) => !flag,
            Self::Number { value, .. } => value.as_f64() == Some(0.0),
            Self::Text(text) | Self::Unsafe(text) => text.is_empty(),
            Self::Vault(_) => false,
            Self::List(items) => items.is_empty(),
            Self::Map(entries) => entries.is_empty(),
        }
    }

    /// Whether any scalar inside passes the test.
    pub(super) fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        match self {
            Self::List(items) => items.iter().any(|item| item.any(test)),
            Self::Map(entries) => entries.iter().any(|entry| entry.value.any(test)),
            scalar => test(scalar),
        }
    }

    /// The text that JSON gives this value as a map's key.
    pub(super) fn as_key(&self) -> Option<Arc<str>> {
        match self {
            Self::Text(text) | Self::Unsafe(text) => Some(text.clone()),
            Self::Null | Self::Bool(_) | Self::Number { .. } => {
                Some(self.to_json().to_string().into())
            }
            Self::Vault(_) | Self::List(_) | Self::Map(_) => None,
        }
    }

    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Null => "empty",
            Self::Bool(_) => "a boolean",
            Self::Number { .. } => "a number",
            Self::Text(_) | Self::Unsafe(_) | Self::Vault(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}

impl Serialize for Raw {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Number { value, .. } => value.serialize(serializer),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Unsafe(text) => serializer.collect_map([("__ansible_unsafe", text)]),
            Self::Vault(sealed) => serializer.collect_map([("__ansible_vault", &sealed.envelope)]),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Map(entries) => {
                let mut sorted: Vec<_> =
                    entries.iter().map(|entry| (&entry.key, &entry.value)).collect();
                sorted.sort_unstable_by_key(|(key, _)| *key);
                serializer.collect_map(sorted)
            }
        }
    }
}

/// Any value may be a password, so only its kind is shown.
impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Raw({})", self.kind())
    }
}
