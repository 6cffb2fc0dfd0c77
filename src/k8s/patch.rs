//! kubeadm's three patch types (strategic merge, JSON merge and JSON patch), for any document.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value};

/// The merge keys of list items, most specific first: two volume mounts may share a name.
const MERGE_KEYS: [&str; 3] = ["mountPath", "containerPort", "name"];
const DIRECTIVE: &str = "$patch";

/// A user's patch, for settings that have no variable.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "type", content = "patch")]
pub enum Patch {
    Strategic(Map<String, Value>),
    Merge(Map<String, Value>),
    Json(json_patch::Patch),
}

/// Applies the patches in order. After an error, the document holds those before the failed one.
pub fn apply(document: &mut Value, patches: &[Patch]) -> Result<(), String> {
    for (index, patch) in patches.iter().enumerate() {
        let outcome = match patch {
            Patch::Json(steps) => {
                json_patch::patch(document, steps).map_err(|error| error.to_string())
            }
            Patch::Merge(fields) => {
                json_patch::merge(document, &Value::Object(fields.clone()));
                Ok(())
            }
            Patch::Strategic(fields) => {
                merge_map(document.clone(), fields).map(|merged| *document = merged)
            }
        };
        outcome.map_err(|problem| format!("patch {}: {problem}", index + 1))?;
    }
    Ok(())
}

fn merge(base: Value, patch: &Value) -> Result<Value, String> {
    match patch {
        Value::Object(fields) => merge_map(base, fields),
        Value::Array(items) => merge_list(base, items),
        scalar => Ok(scalar.clone()),
    }
}

fn merge_map(base: Value, patch: &Map<String, Value>) -> Result<Value, String> {
    let mut map = match (base, patch.get(DIRECTIVE).map(Value::as_str)) {
        (Value::Object(map), None | Some(Some("merge"))) => map,
        (_, None | Some(Some("merge" | "replace"))) => Map::new(),
        _ => return Err(format!("`{DIRECTIVE}` cannot be {} here", patch[DIRECTIVE])),
    };
    for (key, value) in patch.iter().filter(|(key, _)| *key != DIRECTIVE) {
        if key.starts_with('$') {
            return Err(format!("the directive `{key}` is not supported; use a `json` patch"));
        } else if value.is_null() || has_directive(value, "delete") {
            map.shift_remove(key);
        } else {
            let slot = map.entry(key).or_insert(Value::Null);
            *slot = merge(slot.take(), value)?;
        }
    }
    Ok(map.into())
}

/// Strategic merge of a list, without a schema:
///
/// - If all patch items have the same one of `MERGE_KEYS`, each is merged into the item that it
///   matches, or appended. One with `$patch: delete` removes its match.
/// - Otherwise the patch replaces the list, without any bare `$patch: replace` item.
fn merge_list(base: Value, patch: &[Value]) -> Result<Value, String> {
    let replaces = |item: &Value| {
        has_directive(item, "replace") && item.as_object().is_some_and(|map| map.len() == 1)
    };
    let keyed = |key: &&str| !patch.is_empty() && patch.iter().all(|item| item.get(key).is_some());
    let Some(key) = MERGE_KEYS.into_iter().find(keyed) else {
        return patch
            .iter()
            .filter(|item| !replaces(item))
            .map(|item| merge(Value::Null, item))
            .collect();
    };

    let base = if let Value::Array(items) = base { items } else { Vec::new() };
    let mut places = HashMap::<_, Vec<_>>::new();
    for (place, item) in base.iter().enumerate() {
        places.entry(item[key].to_string()).or_default().push(place);
    }
    let mut items = Vec::from_iter(base.into_iter().map(Some));
    for change in patch {
        let matches = places.entry(change[key].to_string()).or_default();
        if has_directive(change, "delete") {
            matches.drain(..).for_each(|place| items[place] = None);
        } else if let Some(&place) = matches.first() {
            items[place] = Some(merge(items[place].take().unwrap_or_default(), change)?);
        } else {
            matches.push(items.len());
            items.push(Some(merge(Value::Null, change)?));
        }
    }
    Ok(items.into_iter().flatten().collect())
}

fn has_directive(value: &Value, directive: &str) -> bool {
    value.get(DIRECTIVE).is_some_and(|found| found == directive)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn strategic(mut document: Value, patch: Value) -> Result<Value, String> {
        let patch = Patch::Strategic(serde_json::from_value(patch).unwrap());
        apply(&mut document, &[patch]).map(|()| document)
    }

    #[test]
    fn items_are_merged_by_their_most_specific_key() {
        let pod = json!({"containers": [{"name": "a", "image": "i", "volumeMounts": [
            {"name": "certs", "mountPath": "/one"},
        ]}]});
        let patch = json!({"containers": [{"name": "a", "volumeMounts": [
            {"name": "certs", "mountPath": "/two"},
            {"mountPath": "/one", "readOnly": true},
        ]}]});
        let merged = json!({"containers": [{"name": "a", "image": "i", "volumeMounts": [
            {"name": "certs", "mountPath": "/one", "readOnly": true},
            {"name": "certs", "mountPath": "/two"},
        ]}]});
        assert_eq!(strategic(pod, patch), Ok(merged));
    }

    #[test]
    fn directives_delete_and_replace() {
        let base = json!({"a": [{"name": "x"}, {"name": "y"}], "b": {"k": 1}, "c": {"k": 1}, "d": 1,
            "e": [{"name": "x"}], "f": [1, 2]});
        let patch = json!({"a": [{"name": "x", "$patch": "delete"}], "b": {"$patch": "delete"},
            "c": {"$patch": "replace", "l": 2}, "d": null,
            "e": [{"name": "z"}, {"$patch": "replace"}], "f": [3]});
        let merged = json!({"a": [{"name": "y"}], "c": {"l": 2}, "e": [{"name": "z"}], "f": [3]});
        assert_eq!(strategic(base, patch), Ok(merged));
    }

    #[test]
    fn unknown_directives_are_refused() {
        assert!(
            strategic(json!({}), json!({"$retainKeys": []})).unwrap_err().contains("$retainKeys")
        );
        assert!(
            strategic(json!({}), json!({"a": {"$patch": "drop"}})).unwrap_err().contains("drop")
        );
    }

    #[test]
    fn a_failed_patch_is_named_and_changes_nothing() {
        let merge = Patch::Merge(serde_json::from_value(json!({"a": [{"name": "y"}]})).unwrap());
        let steps =
            json!([{"op": "add", "path": "/b", "value": 1}, {"op": "remove", "path": "/c"}]);
        let mut document = json!({"a": [{"name": "x"}]});
        let error =
            apply(&mut document, &[merge, Patch::Json(serde_json::from_value(steps).unwrap())]);
        assert!(error.unwrap_err().starts_with("patch 2: "));
        assert_eq!(document, json!({"a": [{"name": "y"}]}));
    }
}
