//! Collects the settings of the CNI and of the enabled add-ons.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::live::Live;
use super::versions::Versions;
use super::{artifacts, cni, metallb};
use crate::base::digest::Digest;
use crate::model::{Addons, Artifact, Cluster};
use crate::spec::reader::{Reader, Settings};
use crate::spec::variables::{self as var, Topic, Variable};

/// The first variable of each topic enables the add-on.
static SWITCHED: [&Topic; 10] = [
    &var::DNS_AUTOSCALER,
    &var::NODELOCALDNS,
    &var::METRICS_SERVER,
    &var::INGRESS_NGINX,
    &var::GATEWAY_API,
    &var::METALLB,
    &var::CERT_MANAGER,
    &var::LOCAL_PATH,
    &var::NODE_PROBLEM_DETECTOR,
    &var::READINESS_CONTROLLER,
];

#[derive(Deserialize)]
struct Source {
    url: String,
    checksum: Digest,
}

pub fn read(settings: Settings, live: &Live, versions: &Versions) -> Addons {
    let network = cni::addon_variables(settings);
    let switched = SWITCHED.iter().flat_map(|topic| match settings.is_on(topic.variables[0]) {
        true => topic.variables,
        false => &topic.variables[..1],
    });
    let in_use: Vec<&Variable> = network.iter().chain(switched).copied().collect();
    let mut variables: serde_json::Map<_, _> =
        in_use.iter().map(|it| (it.name.into(), settings.value::<Value>(it))).collect();

    let nodes = settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()).count();
    variables.insert("node_count".into(), nodes.into());
    cni::derive_addon_variables(settings, nodes, &mut variables);
    if settings.is_on(&var::metallb_enabled) {
        variables.insert("metallb_peers".into(), metallb::peers(settings));
    }
    let placed = in_use.into_iter().chain([&var::addon_sources, &var::addon_patches]);
    Addons {
        variables,
        origins: placed.filter_map(|it| Some((it.name, settings.origin(it)?))).collect(),
        running: live.addons(),
        sources: sources(settings),
        patches: settings.value(&var::addon_patches),
        mirror: settings.get(&var::files_repo),
        helm: artifacts::helm_for_operator(settings, live, versions),
        folder: inventory_dir(settings),
    }
}

/// Rejects add-on settings that conflict with the rest of the cluster.
pub fn check(settings: Settings, cluster: &Cluster) {
    if settings.is_on(&var::metallb_enabled) {
        metallb::check(settings, cluster);
    }
    if settings.is_on(&var::metrics_server_enabled)
        && settings.is_on(&var::metrics_server_host_network)
        && settings.get(&var::metrics_server_container_port) == Some(10250)
    {
        let hint = "set `metrics_server_container_port: 4443`";
        settings.refuse(&var::metrics_server_host_network, "conflicts with kubelet's port", hint);
    }
}

pub fn inventory_dir(settings: Settings) -> PathBuf {
    let Reader { inventory, hosts, .. } = settings.reader;
    let host = hosts.iter().find(|host| host.roles.control_plane);
    host.and_then(|host| inventory.directory(&host.name)).map(PathBuf::from).unwrap_or_default()
}

fn sources(settings: Settings) -> BTreeMap<String, Vec<Artifact>> {
    let artifact = |Source { url, checksum }| Artifact::named_after(url, checksum);
    let listed: BTreeMap<String, Vec<Source>> = settings.value(&var::addon_sources);
    listed.into_iter().map(|(name, all)| (name, all.into_iter().map(artifact).collect())).collect()
}
