//! Collects the settings of the CNI and of the enabled add-ons.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::live::Live;
use super::versions::Versions;
use super::{artifacts, cni, local_volumes, metallb, tuning};
use crate::base::digest::Digest;
use crate::model::extension::Extension;
use crate::model::{Addons, Artifact, Cluster};
use crate::spec::reader::{Reader, Settings};
use crate::spec::variables::{self as var, Topic, Variable};

/// The first variable of each topic enables the add-on.
static SWITCHED: [&Topic; 16] = [
    &var::DNS_AUTOSCALER,
    &var::NODELOCALDNS,
    &var::METRICS_SERVER,
    &var::INGRESS_NGINX,
    &var::GATEWAY_API,
    &var::METALLB,
    &var::CERT_MANAGER,
    &var::LOCAL_PATH,
    &var::LOCAL_VOLUMES,
    &var::SNAPSHOTS,
    &var::IMAGE_REGISTRY,
    &var::ARGOCD,
    &var::MULTUS,
    &var::FEATURE_DISCOVERY,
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
    let mut variables: Map<_, _> =
        in_use.iter().map(|it| (it.name.into(), settings.value::<Value>(it))).collect();

    let nodes = settings.reader.hosts.iter().filter(|host| host.roles.kubernetes()).count();
    variables.insert("node_count".into(), nodes.into());
    cni::derive_addon_variables(settings, nodes, &mut variables);
    if settings.is_on(&var::metallb_enabled) {
        variables.insert("metallb_peers".into(), metallb::peers(settings));
    }
    if settings.is_on(&var::local_volume_provisioner_enabled) {
        variables.insert("local_volume_classes".into(), local_volumes::classes(settings));
    }
    tuning::patches(settings, &[&in_use, var::DNS.variables].concat()).store(&mut variables);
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

/// The variables that follow from the nodes.
pub fn about_cluster(settings: Settings, cluster: &Cluster) -> Map<String, Value> {
    let labels: Option<Value> = settings.get(&var::etcd_metrics_service_labels);
    if labels.is_some() && cluster.etcd.metrics_port.is_none() {
        let hint = "set `etcd_metrics_port: 2381`";
        settings.warn(&var::etcd_metrics_service_labels, "has no metrics port to lead to", hint);
    }
    let service = labels.zip(cluster.etcd.metrics_port).map(|(labels, port)| {
        let members = cluster.etcd_nodes().map(|node| json!({ "ip": node.access_address() }));
        json!({ "labels": labels, "port": port, "members": Value::from_iter(members) })
    });
    Map::from_iter([("etcd_metrics_service".into(), json!(service))])
}

/// Rejects add-on settings that conflict with the rest of the cluster.
pub fn check(settings: Settings, cluster: &Cluster) {
    if settings.is_on(&var::metallb_enabled) {
        metallb::check(settings, cluster);
    }
    cni::check_chart(settings);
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
