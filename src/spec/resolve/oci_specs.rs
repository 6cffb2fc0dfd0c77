//! The OCI specs from which containerd starts containers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::spec::reader::Settings;
use crate::spec::variables as var;

/// kubespray's name for the spec that has the limit of open files.
pub const DEFAULT_FILE: &str = "cri-base.json";
const DEFAULT_OPEN_FILES: u64 = 65535;

/// Whether the inventory changes the default spec, which runc then gets.
pub fn are_customised(settings: Settings) -> bool {
    let own: BTreeMap<String, Value> = settings.value(&var::containerd_base_runtime_specs);
    own.contains_key(DEFAULT_FILE)
        || settings.is_set(&var::containerd_base_runtime_spec_rlimit_nofile)
        || settings.is_set(&var::containerd_default_base_runtime_spec_patch)
}

/// The content of the inventory's specs by file name, and of the default one if `used` names it.
pub fn read<'a>(
    settings: Settings,
    mut used: impl Iterator<Item = &'a String>,
) -> BTreeMap<String, String> {
    let mut specs: BTreeMap<String, Value> = settings.value(&var::containerd_base_runtime_specs);
    if used.any(|name| name == DEFAULT_FILE) {
        specs.entry(DEFAULT_FILE.into()).or_insert_with(|| default(settings));
    }
    specs.values_mut().for_each(unquote_limits);
    specs
        .into_iter()
        .map(|(name, spec)| {
            (
                name,
                format!(
                    "{spec:#}
"
                ),
            )
        })
        .collect()
}

fn default(settings: Settings) -> Value {
    let limit = settings.get(&var::containerd_base_runtime_spec_rlimit_nofile);
    let limit = limit.unwrap_or(DEFAULT_OPEN_FILES);
    let patch = settings.get(&var::containerd_default_base_runtime_spec_patch).unwrap_or_else(|| {
        json!({ "process": { "rlimits": [{ "type": "RLIMIT_NOFILE", "hard": limit, "soft": limit }] } })
    });
    let mut spec = var::literal(var::OCI_SPEC);
    json_patch::merge(&mut spec, &patch);
    spec
}

/// Jinja may have made them text, which containerd would refuse.
fn unquote_limits(spec: &mut Value) {
    let limits = spec.pointer_mut("/process/rlimits").and_then(Value::as_array_mut);
    for field in limits.into_iter().flatten().filter_map(Value::as_object_mut).flatten() {
        if let Some(number) = field.1.as_str().and_then(|text| text.parse::<u64>().ok()) {
            *field.1 = number.into();
        }
    }
}
