//! Parses manifests, and writes the YAML for files on nodes and for diffs.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 20_000_000, max_documents: 100_000, max_depth: 100 },
        // The lines around a syntax error may contain a secret.
        with_snippet: false,
    }
}

/// Parses a document that may be too large for the parser's default limits.
pub(crate) fn large<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_saphyr::from_str_with_options(text, options())?)
}

/// Parses a manifest as kubectl does: as YAML 1.1, with `List` objects flattened.
pub fn objects(text: &str) -> Result<Vec<Value>> {
    let text = text.trim_start_matches('\u{feff}');
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options())?;
    let mut objects = Vec::new();
    for (index, mut document) in documents.into_iter().enumerate().filter(|(_, it)| !it.is_null()) {
        let is_list = document["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        let items = match document.get_mut("items").filter(|_| is_list).map(Value::take) {
            Some(items) => serde_json::from_value::<Option<_>>(items)?.unwrap_or_default(),
            None => vec![document],
        };
        for object in items {
            super::object::check(&object).with_context(|| format!("document {}", index + 1))?;
            objects.push(object);
        }
    }
    Ok(objects)
}

pub fn to_string(document: &impl Serialize) -> String {
    // Folded lines would make a one-word change look like a rewritten paragraph.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, compact_list_indent: true };
    serde_saphyr::to_string_with_options(document, options).expect("JSON-like data serialises")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_yaml_1_1_would_retype_is_quoted() {
        for text in
            ["yes", "on", "No", "y", "null", "~", "1.30", "0644", "1e3", "0x10", "1_000", "true"]
        {
            let written = to_string(&json!({ "value": text }));
            assert!(written.contains(['"', '\'']), "{text} was written as {written}");
        }
    }

    #[test]
    fn any_text_survives() {
        for text in [
            "", " a", "a: b", "a #b", "$(x)\n", "a\nb", "\n a\n\n", "{{ x }}", "'\"\\", "\t",
            "- a", "*a",
        ] {
            let document = json!({ "value": text, "list": [{ "value": text }] });
            assert_eq!(serde_saphyr::from_str::<Value>(&to_string(&document)).unwrap(), document);
        }
    }
}
