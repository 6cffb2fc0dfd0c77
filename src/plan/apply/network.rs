//! The pod network: refuses a change of CNI in an apply, and plans the connectivity check.

use serde_json::{Value, json};

use super::api::Api;
use super::manifests::Applied;
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::base::shell::quote;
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

/// The CNI that pods use now. A switch's ConfigMap wins over the records, which are updated last.
pub fn running_network(observed: &Observed) -> Option<Cni> {
    match observed.switch() {
        Some(switch) if switch.phase == Phase::Completed => Some(switch.to),
        Some(switch) => Some(switch.from),
        None => {
            let recorded = observed.nodes.values().filter_map(|state| state.record.as_ref());
            // Prefer a control-plane node's record: it is written only after everything succeeded.
            recorded
                .max_by_key(|it| it.peers.get(&it.node).is_some_and(|own| own.control_plane))
                .map(|it| it.cluster.network)
        }
    }
}

/// calico migrates leases only the other way.
fn leaves_calico_ipam(desired: &Desired, observed: &Observed) -> bool {
    let live =
        observed.api.as_ref().and_then(|api| api.objects.get(&config_map_id("calico-config")));
    let config = live.and_then(|it| it["data"]["cni_network_config"].as_str());
    config.is_some_and(|text| text.contains("calico-ipam"))
        && desired.cluster.addons.variables.get("calico_ipam_host_local") == Some(&true.into())
}

/// Refuses a change of CNI, which only `cni switch` may make.
pub fn require_same_cni(desired: &Desired, observed: &Observed) -> Result<(), Diagnostic> {
    let network = &desired.cluster.network;
    if let Some(switch) = observed.switch().filter(|switch| switch.phase != Phase::Completed) {
        let (from, to) = (switch.from, switch.to);
        let other = if switch.has_begun() {
            format!("`--to {from}` goes back")
        } else {
            "`bootstrap cni cleanup` cancels it".into()
        };
        return Err(Diagnostic::error(format!(
            "the switch from {from} to {to} is unfinished, in phase {}",
            switch.phase
        ))
        .hint(format!("`bootstrap cni switch --to {to}` finishes it, and {other}")));
    }
    let has_pods =
        observed.nodes.values().any(|state| state.is_active(BuiltInUnit::Kubelet.name()));
    if has_pods && leaves_calico_ipam(desired, observed) {
        return Err(Diagnostic::error(
            "host-local IPAM would hand out IPs that calico's own has given to pods",
        )
        .at(desired.cluster.addons.origins.get("calico_ipam_host_local").cloned())
        .hint("revert it, or go through `bootstrap cni switch` to another CNI and back"));
    }
    let Some(running) = running_network(observed).filter(|it| has_pods && *it != network.fabric)
    else {
        return Ok(());
    };
    let origin = &network.origins[usize::from(running.plugin == network.fabric.plugin)];
    let hint = match running.mode.and(network.fabric.mode) {
        Some(_) => format!("to move its pods, run `bootstrap cni switch --to {}`", network.fabric),
        // bootstrap cannot remove an unknown CNI, but if no node is Ready, none is installed.
        None if running.plugin == NetworkPlugin::None && !has_ready_node(observed) => return Ok(()),
        None => {
            format!("revert it: only {} can be switched", NetworkPlugin::list_built_in("and"))
        }
    };
    Err(Diagnostic::error(format!(
        "the inventory's CNI is {}, but the cluster runs {running}",
        network.fabric
    ))
    .at(origin.clone())
    .hint(hint))
}

fn has_ready_node(observed: &Observed) -> bool {
    observed.api.as_ref().is_none_or(|api| api.nodes.values().any(|node| node.ready))
}

/// After a restore, kube-proxy backs off for up to two minutes before it lists the Services again.
pub fn restart_proxies(view: View<'_>, builder: &mut Builder, api: &Api<'_>) {
    let objects =
        view.desired.bundle(Topic::KubeProxy.name()).into_iter().flat_map(|it| &it.objects);
    let apps = Vec::from_iter(
        objects.filter_map(|it| it["spec"]["selector"]["matchLabels"]["k8s-app"].as_str()),
    );
    if apps.is_empty() {
        return;
    }
    let selector = quote(&format!("k8s-app in ({})", apps.join(",")));
    let delete = format!(
        "kube --request-timeout 60s --namespace kube-system delete pods --wait=false --selector {selector}"
    );
    let mut step = Step::through(api.host, Topic::KubeProxy.name(), "restart kube-proxy");
    step.change(Action::Restart, "its pods", Detail::None);
    let step =
        step.because("it has the Services from before the restore").doing(Operation::Run(delete));
    let id = builder.add(step, api.first_up);
    builder.link(api.up, id, Edge::After);
}

/// Adds the network check after the steps planned so far, if one of them changes the network or the
/// current configuration has not passed it yet.
pub fn verify(view: View<'_>, builder: &mut Builder, api: &Api<'_>, _: &Applied) {
    if view.cluster.network.fabric.plugin == NetworkPlugin::None {
        if !view.has_network() {
            builder.notice(
                "The nodes stay NotReady, and DNS is down, until you install a CNI.".into(),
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
        _ => "the current configuration has not passed the check",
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

/// The digest ignores which nodes are reachable, so a dead node does not trigger a check.
fn passed_config_map(view: View<'_>) -> Value {
    let bundles = network_parts(view).map(|name| view.desired.bundle(name).map(|it| &it.objects));
    let placed = view.cluster.kubernetes_nodes().filter(|node| !node.pod_ranges.is_empty());
    let nodes: Vec<_> = placed.map(|node| (&node.name, &node.access_addresses)).collect();
    config_map(
        probes::PASSED,
        json!({ "passed": Digest::of_data(&(&view.cluster.network, bundles, nodes)) }),
    )
}

/// The check covers the reachable Kubernetes nodes.
pub fn network_check(desired: &Desired, observed: &Observed) -> NetworkCheck {
    let reachable =
        desired.cluster.kubernetes_nodes().filter(|node| observed.nodes.contains_key(&node.name));
    NetworkCheck { nodes: reachable.map(|node| node.name.clone()).collect() }
}
