//! Taint tracking for secrets in templates. Filters, methods and slices can transform a secret
//! beyond recognition, so the template is rendered a second time with a decoy in place of each
//! secret. Any output that differs depends on a secret, and is redacted too.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, Value};

use super::redact;

/// Renders a template, and registers any output derived from a secret for redaction.
pub fn render(
    context: &Value,
    render: impl Fn(Value) -> Result<String, Error>,
) -> Result<String, Error> {
    let text = render(context.clone())?;
    if redact::knows_any() {
        let decoys = Decoys::default();
        let other = render(decoys.disguise(context.clone()));
        if decoys.were_used() {
            learn_differences(&text.as_str().into(), &other.map(Value::from).unwrap_or_default());
        }
    }
    Ok(text)
}

/// Registers the parts of `real` that differ from `decoy` for redaction. If the template failed
/// with decoys, `decoy` is undefined and all of `real` counts as secret.
pub fn learn_differences(real: &Value, decoy: &Value) {
    match real.kind() {
        ValueKind::String => {
            let (real, decoy) =
                (real.as_str().unwrap_or_default(), decoy.as_str().unwrap_or_default());
            redact::learn(differences(real, decoy).into_iter().map(Into::into));
        }
        ValueKind::Map => {
            for key in real.try_iter().into_iter().flatten() {
                let [real, decoy] = [real, decoy].map(|it| it.get_item(&key).unwrap_or_default());
                learn_differences(&real, &decoy);
            }
        }
        ValueKind::Seq | ValueKind::Iterable => {
            for (index, item) in real.try_iter().into_iter().flatten().enumerate() {
                learn_differences(&item, &decoy.get_item_by_index(index).unwrap_or_default());
            }
        }
        _ => {}
    }
}

/// For each line that differs, the span from its first difference to its last. If the line counts
/// differ, every whole line that `decoy` lacks.
fn differences<'t>(real: &'t str, decoy: &str) -> Vec<&'t str> {
    let decoys = Vec::from_iter(decoy.lines());
    let is_aligned = real.lines().count() == decoys.len();
    let part = |(index, line): (usize, &'t str)| {
        if !is_aligned {
            return (!decoys.contains(&line)).then_some(line);
        }
        let start = common_prefix_len(line.chars(), decoys[index].chars());
        let (line, other) = (&line[start..], &decoys[index][start..]);
        Some(&line[..line.len() - common_prefix_len(line.chars().rev(), other.chars().rev())])
    };
    real.lines().enumerate().filter_map(part).filter(|part| !part.is_empty()).collect()
}

/// The length of the common prefix, in bytes.
fn common_prefix_len(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(it, _)| it.len_utf8()).sum()
}

/// Substitutes decoys for secrets as a template reads values, and records whether it had to.
#[derive(Clone, Debug, Default)]
pub struct Decoys(Arc<AtomicBool>);

/// A lazy wrapper around a list or map, which may be as large as the whole cluster.
#[derive(Debug)]
struct Disguised {
    value: Value,
    decoys: Decoys,
}

impl Decoys {
    pub fn were_used(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn disguise(&self, value: Value) -> Value {
        match value.kind() {
            ValueKind::String => self.text(value.as_str().unwrap_or_default()).unwrap_or(value),
            ValueKind::Seq | ValueKind::Map => {
                Value::from_object(Disguised { value, decoys: self.clone() })
            }
            _ => value,
        }
    }

    /// Whether a secret is anywhere in the value.
    pub fn has_secret(value: &Value) -> bool {
        let items = || value.try_iter().into_iter().flatten();
        match value.kind() {
            ValueKind::String => !redact::spans_in(value.as_str().unwrap_or_default()).is_empty(),
            ValueKind::Seq => items().any(|item| Self::has_secret(&item)),
            ValueKind::Map => {
                items().any(|key| Self::has_secret(&value.get_item(&key).unwrap_or_default()))
            }
            _ => false,
        }
    }

    /// A decoy keeps the secret's length and line breaks, and changes every other character. Digits
    /// stay digits.
    fn text(&self, text: &str) -> Option<Value> {
        let spans = Some(redact::spans_in(text)).filter(|spans| !spans.is_empty())?;
        self.0.store(true, Relaxed);
        let swap = |(place, character): (usize, char)| match character {
            _ if character == '\n' || !spans.iter().any(|span| span.contains(&place)) => character,
            '7' => '2',
            '0'..='9' => '7',
            'q' | 'Q' => 'z',
            _ => 'q',
        };
        Some(String::from_iter(text.char_indices().map(swap)).into())
    }
}

impl Object for Disguised {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.value.kind() == ValueKind::Map { ObjectRepr::Map } else { ObjectRepr::Seq }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let item = self.value.get_item(key).ok().filter(|item| !item.is_undefined())?;
        Some(self.decoys.disguise(item))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.repr() {
            ObjectRepr::Map => {
                Enumerator::Values(self.value.try_iter().into_iter().flatten().collect())
            }
            _ => Enumerator::Seq(self.value.len().unwrap_or_default()),
        }
    }
}
