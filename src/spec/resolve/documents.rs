//! Building configuration documents from variables.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::k8s::patch::Patch;
use crate::spec::reader::Settings;
use crate::spec::variables::Variable;

/// Sets the field at a dotted path.
pub fn set(document: &mut Value, path: &str, value: Value) {
    *path.split('.').fold(document, |parent, key| &mut parent[key]) = value;
}

/// Merges the map that a variable holds over a document. A null removes a field.
pub fn overlay(document: &mut Value, settings: Settings, variable: &'static Variable) {
    json_patch::merge(document, &Value::Object(settings.value(variable)));
}

pub fn fields(document: Value) -> Map<String, Value> {
    if let Value::Object(fields) = document { fields } else { Map::new() }
}

pub fn yaml(document: &Value) -> String {
    serde_saphyr::to_string(document).expect("JSON values serialise")
}

#[derive(Deserialize)]
struct Declared {
    #[serde(default)]
    target: String,
    r#type: Option<String>,
    patch: Value,
}

/// The patches that a variable lists, each with its target.
pub fn patches(settings: Settings, variable: &'static Variable) -> Vec<(String, Patch)> {
    let declared = settings.value::<Vec<Declared>>(variable).into_iter().enumerate();
    let parse = |(index, declared): (usize, Declared)| {
        let patch = match (declared.r#type.as_deref(), declared.patch) {
            (Some("json"), steps) => serde_json::from_value(steps)
                .map(Patch::Json)
                .map_err(|_| "is not a list of JSON Patch operations".into()),
            (Some("merge"), Value::Object(fields)) => Ok(Patch::Merge(fields)),
            (_, Value::Object(fields)) => {
                // A trial run on an empty document catches unsupported `$` directives.
                let patch = [Patch::Strategic(fields)];
                let trial = crate::k8s::patch::apply(&mut Value::Null, &patch);
                let [patch] = patch;
                trial.map(|()| patch).map_err(|problem| {
                    format!("fails ({})", problem.trim_start_matches("patch 1: "))
                })
            }
            _ => Err("is not a map".to_string()),
        };
        let refuse = |problem| {
            let hint = "a `strategic` or `merge` patch is a map; a `json` one lists `op`, `path` and `value`";
            settings.refuse(variable, format!("is invalid: patch {} {problem}", index + 1), hint);
        };
        Some((declared.target, patch.map_err(refuse).ok()?))
    };
    declared.filter_map(parse).collect()
}

/// The PEM of a variable that holds CA certificates, as PEM or as PEM in base64.
pub fn ca_certificate(settings: Settings, variable: &'static Variable) -> Option<String> {
    let text: String = settings.get(variable)?;
    let decoded = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
    let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text);
    if !is_certificate(&text) {
        let hint = "give the server's CA certificate as PEM, or as PEM in base64";
        settings.refuse(variable, "is not a certificate", hint);
    }
    Some(text)
}

pub fn is_certificate(pem: &str) -> bool {
    let blocks = pem::parse_many(pem).unwrap_or_default();
    !blocks.is_empty() && blocks.iter().all(|block| block.tag() == "CERTIFICATE")
}
