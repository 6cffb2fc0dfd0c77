//! What the inventory wants of an upgrade, and what it is at each stop on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use semver::Version;
use serde_json::{Map, Value, json};

use super::advice::with_settings;
use super::reader::Settings;
use super::resolve;
use super::resolve::releases::{self, Release};
use super::variables::{self as var, Variable};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::inventory::Inventory;
use crate::model::compatibility::{EtcdLine, KubernetesLine, without_suffix};
use crate::model::route::{Goal, Start, Stop};
use crate::model::{Architecture, Facts, NetworkPlugin};

type Variables = Map<String, Value>;

const DOWNLOADS: [&str; 6] =
    ["kubeadm", "kubectl", "kubelet", "etcd", "containerd", "containerd-static"];

pub fn goal(inventory: &Arc<Inventory>, cni: NetworkPlugin) -> Goal {
    with_settings(inventory, |settings| {
        let set = |variable| settings.get::<Version>(variable).as_ref().map(without_suffix);
        let patches = |variable, download| {
            let chosen =
                entries(settings).into_iter().filter_map(move |it| version_in(&it, variable));
            chosen.chain(releases::versions(download).rev().cloned()).collect()
        };
        let hosts = settings.reader.hosts.iter().map(|host| settings.reader.host(host));
        Goal {
            kubernetes: set(&var::kube_version),
            etcd: set(&var::etcd_version),
            cni: release_variable(cni).and_then(set),
            sets_containerd: hosts.into_iter().any(|it| it.is_set(&var::containerd_version)),
            kubernetes_patches: patches(&var::kube_version, "kubeadm"),
            etcd_patches: patches(&var::etcd_version, "etcd"),
        }
    })
}

/// Makes the records say that etcd has got where it must. Otherwise the inventory's Kubernetes would
/// be refused for an etcd that an earlier stop replaces.
pub fn assume_etcd_follows(inventory: &Arc<Inventory>, facts: &mut BTreeMap<String, Facts>) {
    let Goal { kubernetes: Some(kubernetes), etcd, .. } = goal(inventory, NetworkPlugin::None)
    else {
        return;
    };
    let line = KubernetesLine::of(&kubernetes);
    let records = facts.values_mut().filter_map(|it| it.record.as_mut());
    for recorded in records.filter_map(|record| record.versions.get_mut("etcd")) {
        if !line.can_stack(EtcdLine::of(recorded)) {
            *recorded = etcd.clone().unwrap_or(line.etcd.clone());
        }
    }
}

/// The inventory with a stop's versions, and its entries of `upgrade_stops`.
///
/// A checksum that is written for another version is dropped, so that the built-in one counts. A
/// URL or tag cannot be replaced in that way, and is an error.
pub fn at_stop(
    inventory: &Arc<Inventory>,
    start: &Start,
    stop: &Stop,
) -> Result<Arc<Inventory>, Diagnostics> {
    let cni = stop.cni.as_ref().and_then(|(plugin, it)| Some((release_variable(*plugin)?, it)));
    let versions = [(&var::kube_version, &stop.kubernetes), (&var::etcd_version, &stop.etcd)];
    let runtime = stop.containerd.as_ref().map(|it| (&var::containerd_version, it));
    let mut versions = Vec::from_iter(versions.into_iter().chain(cni).chain(runtime));

    let spans = [(&var::kube_version, &start.control_plane), (&var::etcd_version, &start.etcd)];
    let settled = spans.into_iter().filter(|(_, span)| span.oldest == span.newest);
    let settled = settled.map(|(variable, span)| (variable, &span.newest));
    let cni = start
        .cni
        .as_ref()
        .filter(|_| !start.is_cni_unfinished)
        .and_then(|(plugin, it)| Some((release_variable(*plugin)?, it)));
    let settled = Vec::from_iter(settled.chain(cni));

    let (mut variables, written) = with_settings(inventory, |settings| {
        versions.retain(|(variable, version)| match settings.get::<Version>(variable) {
            Some(written) => without_suffix(&written) != without_suffix(version),
            None => {
                !settled.iter().any(|(it, running)| it.name == variable.name && running == version)
            }
        });
        let mut variables = Variables::new();
        for (variable, version) in &versions {
            let is_its = |entry: &Variables| version_in(entry, variable).as_ref() == Some(version);
            variables.extend(entries(settings).into_iter().filter(is_its).flatten());
        }
        variables.extend(versions.iter().map(|(variable, it)| (variable.name.into(), json!(it))));
        (variables, pins(settings, stop))
    });

    let mut problems = Diagnostics::default();
    with_settings(&Arc::new(inventory.overridden(&variables)), |settings| {
        let moved = |pin: &&Pin| versions.iter().any(|(it, _)| it.name == pin.version.name);
        for pin in written.iter().filter(moved) {
            let name = pin.variable.name;
            if variables.contains_key(name) || value_of(settings, pin.variable) != pin.value {
                continue;
            } else if name.ends_with("_checksum") {
                variables.insert(name.into(), Value::Null);
                continue;
            }
            let (component, version) = (pin.version.name, settings.text(pin.version));
            problems.push(
                Diagnostic::error(format!(
                    "`{name}` does not fit the stop at {component} {version}"
                ))
                .at(first_host(settings, pin.variable).and_then(|it| it.origin(pin.variable)))
                .hint(format!(
                    "build it from `{{{{ {component} }}}}`, or set it in `upgrade_stops`"
                )),
            );
        }
    });
    let inventory = Arc::new(inventory.overridden(&variables));
    problems.extend(resolve::without_facts(&inventory).0.refusal().err().into_iter().flatten());
    if problems.is_empty() { Ok(inventory) } else { Err(problems) }
}

/// A variable that names one release's file.
struct Pin {
    variable: &'static Variable,
    value: Option<Value>,
    version: &'static Variable,
}

fn pins(settings: Settings, stop: &Stop) -> Vec<Pin> {
    let downloads = DOWNLOADS.into_iter().filter(|name| stop.with_nodes || *name != "kubelet");
    let releases = downloads.map(|name| Release::of(name, &stop.kubernetes, Architecture::Amd64));
    let all = releases.flat_map(|it| [(it.url, it.version), (it.checksum, it.version)]);
    let pin = |(variable, version)| Pin { variable, value: value_of(settings, variable), version };
    let all = all.chain([(&var::etcd_image_tag, &var::etcd_version)]).map(pin);
    all.filter(|pin| pin.value.is_some()).collect()
}

fn first_host<'r, 'a>(
    settings: Settings<'r, 'a>,
    variable: &'static Variable,
) -> Option<Settings<'r, 'a>> {
    let holders = settings.reader.hosts.iter().filter(|it| it.roles.control_plane || it.roles.etcd);
    holders.map(|host| settings.reader.host(host)).find(|it| it.is_set(variable))
}

fn value_of(settings: Settings, variable: &'static Variable) -> Option<Value> {
    first_host(settings, variable)?.get(variable)
}

fn entries(settings: Settings) -> Vec<Variables> {
    settings.value(&var::upgrade_stops)
}

fn version_in(entry: &Variables, variable: &Variable) -> Option<Version> {
    entry.get(variable.name)?.as_str()?.trim_start_matches('v').parse().ok()
}

fn release_variable(cni: NetworkPlugin) -> Option<&'static Variable> {
    var::find(&format!("{}_version", cni.name())).filter(|_| cni != NetworkPlugin::Bridge)
}
