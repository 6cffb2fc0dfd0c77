//! Turns the settings of a running cluster back into variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::reader::{Context, Reader, Settings};
use super::resolve::components;
use super::variables::{self as var, Route, Sink, Variable, Workload};
use super::{hosts, node_names};
use crate::inventory::Inventory;
use crate::k8s::object::items;
use crate::model::Discovered;

/// Those of the `found` variables that have another value in the inventory.
pub fn unlike(inventory: &Arc<Inventory>, found: &Value) -> Map<String, Value> {
    with_settings(inventory, |settings| {
        let found = found.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null());
        let line = |(name, value): (&String, &Value)| {
            let variable = var::find(name)?;
            // A value that the variable cannot have differs too.
            let value = variable.kind.normalise(value).unwrap_or(value.clone());
            differs(settings, variable, &value).then(|| (name.clone(), value))
        };
        found.filter_map(line).collect()
    })
}

/// The variables that would keep what the cluster has.
pub fn advice(inventory: &Arc<Inventory>, found: &Discovered) -> Map<String, Value> {
    with_settings(inventory, |settings| {
        let mut lines = Map::new();
        for variable in var::all() {
            let routed = || routed_value(variable.route?, found);
            let value =
                found.variables.get(variable.name).filter(|it| !it.is_null()).or_else(routed);
            let value = value.and_then(|value| variable.kind.normalise(value).ok());
            lines.extend(
                value
                    .filter(|it| differs(settings, variable, it))
                    .map(|it| (variable.name.into(), it)),
            );
        }
        for (component, flags) in &found.flags {
            add_flags(&mut lines, settings, component, flags);
        }
        lines
    })
}

pub(super) fn with_settings<T>(inventory: &Arc<Inventory>, read: impl FnOnce(Settings) -> T) -> T {
    let members = hosts::members(inventory);
    let hosts = node_names::named(&Reader::new(inventory, &members, Context::default()));
    read(Reader::new(inventory, &hosts, Context::default()).cluster())
}

fn differs(settings: Settings, variable: &'static Variable, found: &Value) -> bool {
    // cilium has two words for it.
    let is_alias = |own: &Value| *own == "strict" && *found == "true";
    let own = settings.get::<Value>(variable);
    !settings.waits(variable) && own.is_none_or(|own| own != *found && !is_alias(&own))
}

fn routed_value(Route { sink, key, .. }: Route, found: &Discovered) -> Option<&Value> {
    let value = match sink {
        Sink::Kubelet => {
            let first = at(found.kubelets.first()?, key)?;
            found.kubelets.iter().all(|it| at(it, key) == Some(first)).then_some(first)?
        }
        Sink::KubeProxy => {
            at(&found.kube_proxy, &key.replace("MODE", found.kube_proxy["mode"].as_str()?))?
        }
        Sink::Env(workload) => {
            &items(&container(found, workload)?["env"]).find(|it| it["name"] == key)?["value"]
        }
        Sink::Resources(workload) => at(&container(found, workload)?["resources"], key)?,
        _ => return None,
    };
    // kubeadm writes Go's zero values where a component has its default.
    let is_zero = ["", "0s"].iter().any(|zero| value == zero) || *value == 0 || value.is_null();
    (!is_zero).then_some(value)
}

fn at<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(document, |value, key| value.get(key))
}

fn container(found: &Discovered, workload: Workload) -> Option<&Value> {
    let pods =
        found.workloads.get(workload.addon)?.iter().map(|it| &it["spec"]["template"]["spec"]);
    pods.flat_map(|pod| items(&pod["containers"])).find(|it| it["name"] == workload.container)
}

/// A flag goes to its own variable if it has one, and else to the component's extra args.
fn add_flags(
    lines: &mut Map<String, Value>,
    settings: Settings,
    component: &str,
    flags: &BTreeMap<String, String>,
) {
    let (sink, extra) = components::variables_of(component).unzip();
    let sink = sink.unwrap_or(Sink::Etcd);
    let before: BTreeMap<String, Vec<String>> =
        extra.map(|it| settings.value(it)).unwrap_or_default();
    let mut args = before.clone();
    for (flag, value) in flags.iter().filter(|(flag, _)| !components::is_managed(flag)) {
        let is_its = |it: &&Variable| it.route.is_some_and(|it| it.sink == sink && it.key == flag);
        let own = var::all().find(is_its).filter(|_| !before.contains_key(flag));
        match own.and_then(|it| Some((it.name, it.kind.normalise(&value.as_str().into()).ok()?))) {
            Some((name, value)) => _ = lines.insert(name.into(), value),
            None => _ = args.insert(flag.clone(), vec![value.clone()]),
        }
    }
    if let Some(extra) = extra.filter(|_| args != before) {
        let plain = |mut values: Vec<String>| {
            if values.len() == 1 { values.remove(0).into() } else { Value::from(values) }
        };
        lines.insert(
            extra.name.into(),
            args.into_iter().map(|(flag, it)| (flag, plain(it))).collect(),
        );
    }
}
