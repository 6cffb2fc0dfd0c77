//! The table of variables as JSON Schema, for editors.

use serde_json::{Map, Value, json};

use super::variables::{self as var, Kind, Variable};

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

/// The schema of an inventory in YAML or JSON.
pub fn inventory_schema() -> Value {
    let map_of = |name: &str| json!({"type": ["object", "null"], "additionalProperties": {"$ref": format!("#/$defs/{name}")}});
    let mut hosts = map_of("variables");
    hosts["type"] = json!(["object", "string", "null"]);
    let group = json!({
        "type": ["object", "null"],
        "properties": {"hosts": hosts, "children": map_of("group"), "vars": {"$ref": "#/$defs/variables"}},
        "additionalProperties": false,
    });
    json!({
        "$schema": DIALECT,
        "title": "An inventory for bootstrap",
        "type": "object",
        "additionalProperties": {"$ref": "#/$defs/group"},
        "$defs": {"group": group, "variables": variables(), "deferred": deferred()},
    })
}

/// The schema of a file in `group_vars` or `host_vars`.
pub fn variables_schema() -> Value {
    let mut schema = json!({"$schema": DIALECT, "title": "Variables for bootstrap"});
    json_patch::merge(&mut schema, &variables());
    schema["$defs"] = json!({"deferred": deferred()});
    schema
}

/// Other names are allowed: an inventory also serves the user's other playbooks.
fn variables() -> Value {
    let properties: Map<_, _> =
        var::all().map(|variable| (variable.name.into(), property(variable))).collect();
    json!({"type": ["object", "null"], "properties": properties})
}

/// Values that are accepted for any type: empty, Jinja, or encrypted with Ansible Vault.
fn deferred() -> Value {
    json!({"type": ["string", "null"], "pattern": r"^$|\{\{|\{%|^\$ANSIBLE_VAULT"})
}

fn property(variable: &Variable) -> Value {
    let mut schema = of(variable.kind);
    schema["description"] = variable.meaning().into();
    if let Some(default) = variable.default {
        schema["default"] = var::literal(default);
    }
    schema
}

fn of(kind: Kind) -> Value {
    let scalar = json!({"type": ["string", "number", "boolean"]});
    let mut forms = match kind {
        Kind::Any => return json!({}),
        Kind::Bool => vec![
            json!({"type": "boolean"}),
            json!({"enum": [0, 1, "true", "false", "True", "False", "yes", "no", "on", "off"]}),
        ],
        Kind::Int(min, max) => vec![
            json!({"type": "integer", "minimum": min, "maximum": max}),
            json!({"type": "string", "pattern": "^-?[0-9]+$"}),
        ],
        Kind::Choice(choices) => vec![json!({"enum": choices})],
        Kind::Name(form) => {
            let mut schema = scalar;
            schema["pattern"] = format!("^(?:{})$", form.pattern).into();
            vec![schema]
        }
        Kind::Version => vec![json!({"type": "string", "pattern": r"^v?[0-9]+\.[0-9]+\.[0-9]+"})],
        Kind::Path => vec![json!({"type": "string", "pattern": "^/"})],
        Kind::Text | Kind::Line | Kind::Duration | Kind::Fraction => vec![scalar],
        Kind::Yaml(kind) => vec![of(*kind), json!({"type": "string"})],
        Kind::Gates => {
            vec![json!({"type": ["array", "object", "string"], "items": {"type": "string"}})]
        }
        Kind::List(item) => {
            vec![json!({"type": "array", "items": of(*item)}), of(*item), json!({"const": {}})]
        }
        Kind::Words(item) => vec![json!({"type": ["array", "string"], "items": of(*item)})],
        Kind::Map(_, item) => vec![json!({"type": "object", "additionalProperties": of(*item)})],
        Kind::Record(fields) => vec![record(fields)],
        _ => vec![json!({"type": "string"})],
    };
    forms.push(json!({"$ref": "#/$defs/deferred"}));
    json!({"anyOf": forms})
}

fn record(fields: &[(&str, Kind)]) -> Value {
    let field = |(name, kind): &(&str, Kind)| (name.trim_end_matches('?').into(), of(*kind));
    let required: Vec<_> =
        fields.iter().map(|(name, _)| name).filter(|name| !name.ends_with('?')).collect();
    let properties: Map<_, _> = fields.iter().map(field).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
