//! What the file formats of roles and add-ons have in common.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::diagnostic::{Diagnostic, Origin};

#[derive(Deserialize)]
pub struct Entry {
    pub when: Option<String>,
    /// An expression; the entry is repeated for each `item` of its value.
    pub each: Option<String>,
    /// Parsed before any template is filled in, so that a value can never add a key.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

/// The name and the content of a role or an add-on.
pub(super) fn parse<T: serde::de::DeserializeOwned>(
    path: &Arc<Path>,
    text: &str,
    what: &str,
    hint: &str,
) -> Result<(String, T), Diagnostic> {
    let at = |line| Origin::File { path: path.clone(), line };
    let file = serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map_or(0, |location| location.line() as u32);
        Diagnostic::error(format!("invalid {what}: {}", error.without_snippet()))
            .at(at(line))
            .hint(hint)
    })?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    if !is_name(&name) {
        return Err(Diagnostic::error(format!(
            "the {what}'s name must be made of letters, digits and `._-`"
        ))
        .at(at(0))
        .hint("rename the file"));
    }
    Ok((name, file))
}

/// Whether the name needs no shell quoting, and cannot be mistaken for an option.
pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "._-+@:".contains(character))
}
