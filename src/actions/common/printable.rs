//! Makes text safe to show or store: no secrets, and nothing that could act on a terminal.

use serde::Serialize;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::redact::redact;

/// Redacts secrets, and escapes control characters other than newline and tab.
///
/// It knows the secrets of every inventory that this process has loaded, and recognises private
/// keys, tokens and passwords by their shape.
pub fn clean(text: &str) -> String {
    let mut cleaned = String::with_capacity(text.len());
    for character in redact(text).chars() {
        if needs_escape(character) {
            cleaned.extend(character.escape_default());
        } else {
            cleaned.push(character);
        }
    }
    cleaned
}

/// JSON in which no character can act on a terminal; serde escapes only those below the space.
pub(crate) fn json(value: &impl Serialize) -> String {
    let mut text = String::new();
    for character in serde_json::to_string_pretty(value).expect("our own types serialise").chars() {
        if needs_escape(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text + "\n"
}

/// The diagnostics that an error carries, or else one with its chain of causes.
pub(crate) fn diagnostics_of(error: &anyhow::Error) -> Diagnostics {
    if let Some(diagnostics) = error.downcast_ref::<Diagnostics>() {
        return diagnostics.clone();
    }
    let diagnostic = error.downcast_ref::<Diagnostic>().cloned();
    diagnostic.unwrap_or_else(|| Diagnostic::error(format!("{error:#}"))).into()
}

/// Cleaned, and with a newline after every line.
pub(crate) fn text_of(diagnostics: &Diagnostics) -> String {
    let texts = Vec::from_iter(diagnostics.iter().map(|it| clean(&it.to_string())));
    texts.iter().flat_map(|text| text.lines()).flat_map(|line| [line, "\n"]).collect()
}

pub(crate) fn error_text(error: &anyhow::Error) -> String {
    text_of(&diagnostics_of(error))
}

/// Control characters, and those that reorder or break the text around them.
fn needs_escape(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
