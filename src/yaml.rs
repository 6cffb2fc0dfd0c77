//! Documents that are built as data, as the YAML that nodes and diffs get.

use serde::Serialize;

pub fn to_string(document: &impl Serialize) -> String {
    // Folded lines would make a one-word change look like a rewritten paragraph.
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, compact_list_indent: true };
    serde_saphyr::to_string_with_options(document, options).expect("JSON-like data serialises")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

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
