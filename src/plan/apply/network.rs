//! The pod network: whether it may be touched, and the check that it carries traffic.

use serde_json::{Value, json};

use super::api::Api;
use super::manifests::Applied;
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::Desired;
use crate::desired::objects::probes::{self, NetworkCheck};
use crate::k8s::object::{config_map, config_map_id};
use crate::model::switch::Phase;
use crate::model::{BuiltInUnit, Cni, NetworkPlugin};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Edge, Kind, Operation, Step};
use crate::state::Observed;

pub const TOPIC: &str = Topic::Network.name();

/// The network that pods are wired by. The records learn of a switch last.
pub fn running_network(observed: &Observed) -> Option<Cni> {
    match observed.switch() {
        Some(switch) if switch.phase == Phase::Completed => Some(switch.to),
        Some(switch) => Some(switch.from),
        None => {
            let recorded = observed.nodes.values().filter_map(|state| state.record.as_ref());
            // The control plane's records are settled after all else.
            recorded
                .max_by_key(|it| it.peers.get(&it.node).is_some_and(|own| own.control_plane))
                .map(|it| it.cluster.network)
        }
    }
}

/// An apply never switches networks.
pub fn require_same_cni(desired: &Desired, observed: &Observed) -> Result<(), Diagnostic> {
    let network = &desired.cluster.network;
    if let Some(switch) = observed.switch().filter(|switch| switch.phase != Phase::Completed) {
        let (from, to) = (switch.from, switch.to);
        let other = if switch.has_begun() {
            format!("`--to {from}` goes back")
        } else {
            "`bootstrap cni cleanup` calls it off".into()
        };
        return Err(Diagnostic::error(format!(
            "the switch from {from} to {to} stands at {}",
            switch.phase
        ))
        .hint(format!("`bootstrap cni switch --to {to}` finishes it, and {other}")));
    }
    let has_pods =
        observed.nodes.values().any(|state| state.is_active(BuiltInUnit::Kubelet.name()));
    let Some(running) = running_network(observed).filter(|it| has_pods && *it != network.fabric)
    else {
        return Ok(());
    };
    let origin = &network.origins[usize::from(running.plugin == network.fabric.plugin)];
    let hint = match running.mode.and(network.fabric.mode) {
        Some(_) => format!("to move its pods, run `bootstrap cni switch --to {}`", network.fabric),
        // Bootstrap can neither stop a network that it does not know nor clean up after it.
        None if running.plugin == NetworkPlugin::None && !has_ready_node(observed) => return Ok(()),
        None => {
            format!("put it back: only {} can be switched", NetworkPlugin::list_built_in("and"))
        }
    };
    Err(Diagnostic::error(format!(
        "the inventory has the network {}, and the cluster runs {running}",
        network.fabric
    ))
    .at(origin.clone())
    .hint(hint))
}

fn has_ready_node(observed: &Observed) -> bool {
    observed.api.as_ref().is_none_or(|api| api.nodes.values().any(|node| node.ready))
}

/// Checks the network after all that is planned so far, if any of that touches it, or if it
/// has not passed as it is now.
pub fn verify(view: View<'_>, builder: &mut Builder, api: &Api<'_>, _: &Applied) {
    if view.cluster.network.fabric.plugin == NetworkPlugin::None {
        if !view.has_network() {
            builder.notice(
                "The nodes stay NotReady, and DNS is down, until you install a pod network.".into(),
            );
        }
        return;
    }
    let parts = network_parts(view);
    let touches = |step: &Step| step.kind == Kind::Change && parts.contains(&step.topic.as_str());
    let passed =
        view.observed.api.as_ref().and_then(|api| api.objects.get(&config_map_id(probes::PASSED)));
    let reason = match passed {
        _ if !builder.steps_where(touches).is_empty() => "the network changes",
        Some(config_map) if config_map["data"] == passed_config_map(view)["data"] => return,
        _ => "it has not passed as it is now",
    };
    let is_needed = |step: &Step| match step.kind {
        Kind::Change | Kind::Wait => step.subject.is_some() || parts.contains(&step.topic.as_str()),
        _ => false,
    };
    let (needs, after): (Vec<_>, Vec<_>) = builder
        .steps_where(is_needed)
        .into_iter()
        .partition(|id| touches(builder.step(*id)) || view.first_install);
    let id = builder.add(check_step(view, api.host).because(reason), needs);
    builder.link(after.into_iter().chain(api.up), id, Edge::After);
}

pub fn check_step(view: View<'_>, host: &str) -> Step {
    let mut step = Step::through(host, TOPIC, "check the pod network");
    step.change(Action::Run, "pod to pod, pod to Service, DNS", Detail::None);
    step.doing(Operation::CheckNetwork(network_check(view.desired, view.observed)))
        .doing(Operation::ApplyObjects(vec![passed_config_map(view)]))
}

fn network_parts(view: View<'_>) -> [&'static str; 5] {
    [
        TOPIC,
        view.cluster.network.fabric.plugin.name(),
        Topic::KubeProxy.name(),
        Topic::Coredns.name(),
        Topic::Nodelocaldns.name(),
    ]
}

/// Which nodes answer has no say, so a dead node causes no check.
fn passed_config_map(view: View<'_>) -> Value {
    let bundles = network_parts(view).map(|name| view.desired.bundle(name).map(|it| &it.objects));
    let placed = view.cluster.kubernetes_nodes().filter(|node| !node.pod_ranges.is_empty());
    let nodes: Vec<_> = placed.map(|node| (&node.name, &node.access_addresses)).collect();
    config_map(
        probes::PASSED,
        json!({ "passed": Digest::of_data(&(&view.cluster.network, bundles, nodes)) }),
    )
}

/// Of the Kubernetes nodes that answer.
pub fn network_check(desired: &Desired, observed: &Observed) -> NetworkCheck {
    let answering =
        desired.cluster.kubernetes_nodes().filter(|node| observed.nodes.contains_key(&node.name));
    NetworkCheck { nodes: answering.map(|node| node.name.clone()).collect() }
}
