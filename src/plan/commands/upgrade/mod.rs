//! `upgrade`: where a cluster stands, and what is in the way. Each stop is planned by `apply`.

mod blockers;
mod removals;

use std::collections::BTreeSet;

pub use blockers::UpgradeCheck;
pub(crate) use blockers::blockers;
use semver::Version;

use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::{ControllerManager, Scheduler};
use crate::desired::Desired;
use crate::k8s::image;
use crate::k8s::object::ObjectId;
use crate::model::NetworkPlugin;
use crate::model::route::{Span, Start, Stop};
use crate::plan::view::{View, without_suffix};
use crate::state::{ApiState, Observed};

pub(crate) fn starting_point(desired: &Desired, observed: &Observed) -> Result<Start, Diagnostic> {
    let view = View::new(desired, observed);
    let (cluster, running) = (view.cluster, view.running());
    let mut control_plane = Vec::from_iter(running.api_servers.into_iter().map(|(it, _)| it));
    for node in view.control_plane() {
        let paths = [ControllerManager, Scheduler].map(|it| it.manifest_path(cluster));
        let versions = paths.iter().filter_map(|it| image::version_in(node.state.text(it)?));
        control_plane.extend(versions.map(|it| without_suffix(&it)));
    }
    let records = || observed.nodes.values().filter_map(|state| state.record.as_ref());
    let mut etcd = Vec::from_iter(running.etcd.into_iter().map(|(it, _)| it));
    // A record that lags tells of a stop that was not finished.
    let newest = etcd.last().cloned();
    etcd.extend(
        records()
            .filter_map(|it| it.versions.get("etcd"))
            .map(without_suffix)
            .filter(|it| Some(it) < newest.as_ref()),
    );
    let (Some(api), Some(control_plane), Some(etcd)) =
        (&observed.api, span(control_plane), span(etcd))
    else {
        return Err(Diagnostic::error("there is no working cluster to upgrade").hint(
            "`bootstrap status` says what is wrong, and `bootstrap apply` installs or repairs",
        ));
    };

    let kubelets = api.nodes.values().filter_map(|it| version(&it.kubelet_version));
    let plugin = cluster.network.fabric.plugin;
    // A release whose files the inventory supplies is the only one that there is.
    let cni = cluster.addons.running.get(plugin.name());
    let cni = cni.filter(|_| !cluster.addons.sources.contains_key(plugin.name()));
    let is_next = |live: &Version| cni.is_some_and(|it| live > it && live.minor <= it.minor + 1);
    let moved = live_release(desired, api, plugin).filter(is_next);
    Ok(Start {
        oldest_kubelet: kubelets.min().unwrap_or(control_plane.oldest.clone()),
        control_plane,
        etcd,
        is_stacked: cluster.etcd.stacked,
        containerd: records().filter_map(|it| it.versions.get("containerd").cloned()).collect(),
        is_cni_unfinished: moved.is_some(),
        cni: moved.or(cni.cloned()).map(|release| (plugin, release)),
    })
}

/// By the image of the CNI's agent, which is the first of its DaemonSets.
fn live_release(desired: &Desired, api: &ApiState, plugin: NetworkPlugin) -> Option<Version> {
    let agent =
        desired.bundle(plugin.name())?.objects.iter().find(|it| it["kind"] == "DaemonSet")?;
    let pod = &api.objects.get(&ObjectId::of(agent))?["spec"]["template"]["spec"];
    image::version(pod["containers"][0]["image"].as_str()?)
}

/// The nodes whose kubelet or runtime changes on the way.
pub(crate) fn drained_nodes<'a>(
    desired: &'a Desired,
    observed: &'a Observed,
    stops: &[Stop],
) -> BTreeSet<&'a str> {
    let moves_runtime = stops.iter().any(|stop| stop.containerd.is_some());
    let nodes = View::new(desired, observed).nodes(|node| node.roles.kubernetes()).into_iter();
    nodes.filter(|node| moves_runtime || node.needs_drain()).map(|node| node.name).collect()
}

fn version(text: &str) -> Option<Version> {
    text.trim_start_matches('v').parse().ok().as_ref().map(without_suffix)
}

fn span(versions: Vec<Version>) -> Option<Span> {
    Some(Span { oldest: versions.iter().min()?.clone(), newest: versions.into_iter().max()? })
}
