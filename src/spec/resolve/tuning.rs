//! Turns the variables that are routed into add-ons' workloads into patches.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::documents::set;
use crate::model::WorkloadPatches;
use crate::spec::reader::{Settings, flag_text};
use crate::spec::variables::{Sink, Variable, Workload};

/// `variables` are those of the add-ons that are on.
pub fn patches(settings: Settings, variables: &[&'static Variable]) -> WorkloadPatches {
    let mut sinks = Vec::new();
    for variable in variables {
        let sink = variable.route.map(|route| route.sink).filter(|sink| !sinks.contains(sink));
        sinks.extend(sink.filter(|_| settings.is_set(variable)));
    }
    let mut by_addon = BTreeMap::<_, Vec<_>>::new();
    for sink in sinks {
        let (Workload { addon, target, container }, mut patch) = match sink {
            Sink::Env(workload) => (workload, environment(settings, sink)),
            Sink::Resources(workload) => (workload, resources(settings, sink, variables)),
            Sink::Pod(workload) => (workload, pod(settings, sink)),
            _ => continue,
        };
        patch["target"] = target.into();
        if patch["pod"] != true {
            patch["container"] = container.into();
        }
        by_addon.entry(addon.into()).or_default().push(patch);
    }
    WorkloadPatches(by_addon)
}

fn environment(settings: Settings, sink: Sink) -> Value {
    let entry = |(name, value)| json!({ "name": name, "valueFrom": null, "value": crate::k8s::literal(&flag_text(&value)) });
    json!({ "merge": { "env": Value::from_iter(settings.routed(sink).map(entry)) } })
}

/// All of them together, or a limit could fall below the request of upstream's manifest.
fn resources(settings: Settings, sink: Sink, variables: &[&'static Variable]) -> Value {
    let mut resources = json!({});
    for variable in variables {
        if let Some(route) = variable.route.filter(|route| route.sink == sink)
            && let Some(amount) = settings.get::<String>(variable)
        {
            set(&mut resources, route.key, if amount == "0" { Value::Null } else { amount.into() });
        }
    }
    json!({ "merge": { "resources": resources } })
}

fn pod(settings: Settings, sink: Sink) -> Value {
    let mut patch = json!({ "pod": true, "merge": {} });
    for (field, value) in settings.routed(sink) {
        let action = if value.is_array() { "append" } else { "merge" };
        patch[action][field] = value;
    }
    patch
}
