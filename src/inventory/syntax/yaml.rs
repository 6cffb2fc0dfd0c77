//! One YAML or JSON document, with Ansible's tags and the line of every key.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};
use indexmap::IndexMap;
use serde::de::IgnoredAny;

use super::scalar;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::inventory::raw::{Entry, Raw, Sealed};
use crate::inventory::{VaultPasswords, limits};

/// The limit on `"value"#comment` repairs, each of which parses the text again.
const MAX_REPAIRS: usize = 50;
const QUOTE_JINJA: &str = "a value that starts with {{ must be in quotes";

/// `origin` maps a line number to its location for diagnostics.
pub fn parse(
    text: &str,
    origin: &dyn Fn(u32) -> Origin,
    vault: &VaultPasswords,
    warnings: &mut Diagnostics,
) -> Result<Raw, Diagnostic> {
    let mut text = Cow::Borrowed(text);
    let mut repairs = 0;
    loop {
        let options = granit_parser::options! { emit_comments: false, block_scalar_eof_without_line_feed: true };
        let mut reader = Reader {
            events: Parser::new_from_str_with_options(&text, options),
            // Ansible tries JSON first, where `1e3` is a number.
            is_json: serde_json::from_str::<IgnoredAny>(&text).is_ok(),
            text: &text,
            origin,
            vault,
            warnings,
            anchors: HashMap::new(),
            line: 1,
            size: 0,
            tight_comment: None,
        };
        let result = reader.document();
        let Some(offset) = reader.tight_comment.filter(|_| repairs < MAX_REPAIRS) else {
            return result;
        };
        drop(reader);
        text.to_mut().insert(offset, ' ');
        repairs += 1;
    }
}

fn float(text: &str) -> Raw {
    Raw::number(text.parse().ok().and_then(serde_json::Number::from_f64), text)
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    is_json: bool,
    text: &'a str,
    origin: &'a dyn Fn(u32) -> Origin,
    vault: &'a VaultPasswords,
    warnings: &'a mut Diagnostics,
    /// Each anchored node, with its share of `size`.
    anchors: HashMap<usize, (Node, usize)>,
    line: u32,
    /// Roughly the bytes read so far, with aliases expanded.
    size: usize,
    /// The offset of a `"value"#comment` that stopped the parser. Ansible accepts it, although the
    /// YAML standard does not.
    tight_comment: Option<usize>,
}

#[derive(Clone)]
struct Node {
    value: Raw,
    height: usize,
}

/// What a node inherits from those around it.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    is_unsafe: bool,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Result<Raw, Diagnostic> {
        let mut root = None;
        loop {
            match self.next()? {
                Event::StreamEnd { .. } => return Ok(root.unwrap_or(Raw::Null)),
                Event::DocumentStart { .. } if root.is_some() => {
                    return Err(self
                        .error("a second YAML document starts here")
                        .hint("remove the `---`"));
                }
                event if event.is_node() => root = Some(self.node(event, Place::default())?.value),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<Event<'a>, Diagnostic> {
        match self.events.next() {
            Some(Ok((event, span))) => {
                self.line = span.start.line() as u32;
                Ok(event)
            }
            Some(Err(error)) => {
                if matches!(error.kind(), ErrorKind::CommentNotSeparated) {
                    self.tight_comment = self
                        .text
                        .char_indices()
                        .nth(error.marker().index())
                        .map(|(offset, _)| offset);
                }
                Err(self.invalid(&error))
            }
            None => Err(self.error("invalid YAML: unexpected end of input")),
        }
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at((self.origin)(self.line))
    }

    fn invalid(&self, error: &ScanError) -> Diagnostic {
        let number = error.marker().line();
        let line = self.text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
        let invalid = Diagnostic::error(format!("invalid YAML: {}", error.info()))
            .at((self.origin)(number as u32));
        if line.trim_start_matches(' ').starts_with('\t') {
            invalid.hint("this line is indented with a tab; YAML needs spaces")
        } else if self.text.lines().take(number).any(|line| {
            line.contains(":\u{a0}") || line.trim_start_matches(' ').starts_with('\u{a0}')
        }) {
            invalid.hint("there is a no-break space on or above this line; YAML needs plain spaces")
        } else if line.contains(": {{") || line.contains("- {{") {
            invalid.hint(QUOTE_JINJA)
        } else {
            invalid
        }
    }

    fn node(&mut self, event: Event<'a>, place: Place) -> Result<Node, Diagnostic> {
        let size_before = self.size;
        let anchor = event.anchor_id();
        let tag = event.tag().map(|tag| self.known(tag)).transpose()?;
        let inside =
            Place { depth: place.depth + 1, is_unsafe: place.is_unsafe || tag == Some("unsafe") };
        self.check(place.depth, 8 + event.scalar().map_or(0, |(text, _)| text.len()))?;
        let node = match event {
            Event::Scalar { value, style, .. } => {
                let value = match self.scalar(&value, style, tag)? {
                    Raw::Text(text) if inside.is_unsafe => Raw::Unsafe(text),
                    value => value,
                };
                Node { value, height: 0 }
            }
            Event::SequenceStart { .. } => self.list(inside)?,
            Event::MappingStart { .. } => self.map(inside)?,
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).cloned();
                let (node, size) = anchored
                    .ok_or_else(|| self.error("the alias refers to a value that contains it"))?;
                self.check(place.depth + node.height, size)?;
                node
            }
            _ => return Err(self.error("invalid YAML: a value is missing")),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), self.size - size_before));
        }
        Ok(node)
    }

    fn check(&mut self, depth: usize, more_bytes: usize) -> Result<(), Diagnostic> {
        self.size += more_bytes;
        if depth > limits::NESTING {
            Err(self
                .error(format!("values are nested deeper than the limit of {}", limits::NESTING)))
        } else if self.size > limits::EXPANDED_BYTES {
            let limit = limits::EXPANDED_BYTES >> 20;
            Err(self.error(format!(
                "with its aliases expanded, the YAML exceeds the limit of {limit} MiB"
            )))
        } else {
            Ok(())
        }
    }

    fn known(&self, tag: &Tag) -> Result<&'static str, Diagnostic> {
        if tag.original() == "!" {
            return Ok("any");
        }
        let core = tag.suffix_in_namespace("tag:yaml.org,2002:");
        let (name, known): (_, &[_]) = match &core {
            Some(name) => {
                (&**name, &["str", "int", "float", "bool", "null", "timestamp", "seq", "map"])
            }
            None => (tag.suffix(), &["unsafe", "vault", "vault-encrypted"]),
        };
        known.iter().copied().find(|known| *known == name).ok_or_else(|| {
            self.error("unknown YAML tag").hint("a value that starts with ! must be in quotes")
        })
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Raw, Diagnostic> {
        Ok(match tag {
            Some("vault" | "vault-encrypted") => self.sealed(text),
            Some("str" | "unsafe") => Raw::text(text),
            Some("float") => float(text),
            Some("seq" | "map") => return Err(self.error("a scalar cannot be !!seq or !!map")),
            Some(_) => scalar::resolve(text),
            None if !matches!(style, ScalarStyle::Plain { .. }) => Raw::text(text),
            None if self.is_json && text.contains(['e', 'E']) && !text.ends_with('e') => {
                float(text)
            }
            None => scalar::resolve(text),
        })
    }

    fn sealed(&self, envelope: &str) -> Raw {
        Raw::Vault(Arc::new(Sealed {
            envelope: envelope.to_owned(),
            plain: self.vault.decrypt(envelope),
        }))
    }

    fn list(&mut self, inside: Place) -> Result<Node, Diagnostic> {
        let (mut items, mut height) = (Vec::new(), 0);
        loop {
            let item = match self.next()? {
                Event::SequenceEnd { .. } => {
                    return Ok(Node { value: Raw::List(items.into()), height });
                }
                event => self.node(event, inside)?,
            };
            height = height.max(item.height + 1);
            items.push(item.value);
        }
    }

    fn map(&mut self, inside: Place) -> Result<Node, Diagnostic> {
        let (mut merged, mut own, mut height) = (IndexMap::new(), IndexMap::new(), 0);
        loop {
            let event = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let line = self.line;
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let typed_key = self.node(event, inside)?.value;
            let key = typed_key.as_key().ok_or_else(|| {
                self.error(format!("a key cannot be {}", typed_key.kind())).hint(QUOTE_JINJA)
            })?;
            let event = self.next()?;
            let Node { value, height: below } = self.node(event, inside)?;
            height = height.max(below + 1);
            if is_merge {
                self.merge(&value, &mut merged)?;
                continue;
            }
            let key_is_text = matches!(typed_key, Raw::Text(_) | Raw::Unsafe(_));
            if let Some(earlier) = own.insert(key.clone(), Entry { key, key_is_text, line, value })
            {
                let message =
                    format!("`{}` is set again, overriding line {}", earlier.key, earlier.line);
                self.warnings.push(Diagnostic::warning(message).at((self.origin)(line)));
            }
        }
        let entries = if merged.is_empty() {
            own
        } else {
            merged.extend(own);
            merged
        };
        let value = self
            .tagged_in_json(&entries)
            .unwrap_or_else(|| Raw::Map(entries.into_values().collect()));
        Ok(Node { value, height })
    }

    fn merge(&self, value: &Raw, merged: &mut IndexMap<Arc<str>, Entry>) -> Result<(), Diagnostic> {
        let maps = match value {
            Raw::List(maps) => maps,
            map => std::slice::from_ref(map),
        };
        for map in maps.iter().rev() {
            let Raw::Map(entries) = map else {
                return Err(self.error("`<<` needs a map or a list of maps"));
            };
            merged.extend(entries.iter().map(|entry| (entry.key.clone(), entry.clone())));
        }
        Ok(())
    }

    /// JSON has no tags, so Ansible writes `!vault` and `!unsafe` as maps.
    fn tagged_in_json(&self, entries: &IndexMap<Arc<str>, Entry>) -> Option<Raw> {
        let (key, entry) = entries.first().filter(|_| self.is_json)?;
        match (&**key, &entry.value) {
            ("__ansible_vault", Raw::Text(envelope)) => Some(self.sealed(envelope)),
            ("__ansible_unsafe", Raw::Text(text)) => Some(Raw::Unsafe(text.clone())),
            _ => None,
        }
    }
}
