//! Node objects: registration, labels, taints, pod CIDRs and readiness.

use super::api::Api;
use super::api_server::ApiServers;
use super::fences;
use super::node_upgrade::UpgradedNodes;
use super::pods::Ready;
use super::role_steps::RoleSteps;
use crate::desired::BuiltInRole;
use crate::desired::Component::ApiServer;
use crate::model::{BuiltInUnit, Taint};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Detail, Edge, Kind, NodeUpdate, Operation, ServiceAction, Step, StepId};
use crate::state::NodeObject;

const TOPIC: &str = Topic::NodeLabel.name();

/// Proof that the Node objects are planned.
pub struct Registered {
    /// The steps after which the control plane's nodes are Ready.
    pub control_plane_ready: Vec<StepId>,
}

/// A kubelet that started before its own API server backs off for up to half a minute, and a
/// restart ends that. Returns `api_servers`, with each such restart as its node's last step.
pub fn wake_kubelets<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    ApiServers(api_servers): &ApiServers<'a>,
) -> Ready<'a> {
    let mut ready = api_servers.clone();
    for node in view.control_plane().into_iter().filter(|node| !node.is_healthy(ApiServer)) {
        let start = role_steps.of(node).kubelet_start;
        let Some((start, server)) = start.zip(ready.get_mut(node.name)) else { continue };
        let restart = Operation::on_unit(BuiltInUnit::Kubelet, ServiceAction::Restart);
        let mut step = Step::on(node.name, Topic::Kubelet.name(), "clear kubelet's backoff");
        step.change(Action::Restart, "service kubelet", Detail::None);
        let step = step.because("it started before its API server").doing(restart);
        *server = builder.add(step, [start, *server]);
    }
    ready
}

pub fn register(
    view: View<'_>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    is_switching: bool,
    api: &Api<'_>,
    _: &UpgradedNodes<'_>,
) -> Registered {
    let mut control_plane = Vec::new();
    for node in view.nodes(|node| node.roles.kubernetes()) {
        let object = view.observed.api.as_ref().and_then(|api| api.nodes.get(node.name));
        let start = role_steps.of(node).kubelet_start;
        // A kubelet that finds no API backs off for up to half a minute.
        if let Some(start) = start.filter(|_| !node.spec.roles.control_plane) {
            builder.link(api.up, start, Edge::After);
        }
        let kubelet = role_steps.after(node, &[BuiltInRole::Kubelet]);
        let (needs, after) =
            if object.is_none() { (kubelet, Vec::new()) } else { (Vec::new(), kubelet) };

        let step = update_node(view, builder, node, object, api.host);
        let update = (!step.is_empty()).then(|| builder.add(step, needs.clone()));
        let is_unknown = view.observed.api.is_none() && !view.first_install;
        let is_ready = start.is_none() && object.is_some_and(|object| object.ready);
        let wait = (!is_ready && view.has_network() && !is_switching).then(|| {
            let step =
                Step::through(api.host, Topic::Kubelet.name(), "wait until the node is Ready")
                    .about(node.name)
                    .kind(Kind::Wait);
            let step = step
                .because(if is_unknown { "its readiness is unknown" } else { "it is not Ready" })
                .doing(Operation::AwaitReady { node: node.name.into() });
            builder.add(step, needs.iter().copied().chain(start))
        });
        for id in update.into_iter().chain(wait) {
            builder.link(
                after.iter().copied().chain(api.up).chain(update.filter(|update| *update != id)),
                id,
                Edge::After,
            );
        }
        control_plane.extend(wait.filter(|_| node.spec.roles.control_plane));
    }

    let cluster = view.cluster;
    let is_known = |name: &&String| {
        cluster.nodes.contains_key(*name)
            || cluster.unplaced.contains_key(*name)
            || cluster.departed.contains_key(*name)
    };
    for name in
        view.observed.api.iter().flat_map(|api| api.nodes.keys()).filter(|name| !is_known(name))
    {
        builder.notice(format!(
            "{name} is in the cluster but not in the inventory. \
             It is left unchanged; `remove-node` removes it."
        ));
    }
    Registered { control_plane_ready: control_plane }
}

/// If the Node object was not observed, sets every wanted field and removes every stale one.
fn update_node(
    view: View<'_>,
    builder: &mut Builder,
    node: NodeView<'_>,
    object: Option<&NodeObject>,
    host: &str,
) -> Step {
    let mut step = Step::through(host, TOPIC, "update the Node object").about(node.name);
    let mut update = NodeUpdate { node: node.name.into(), ..NodeUpdate::default() };
    let owned = node.state.record.as_ref().map(|record| record.owned.clone()).unwrap_or_default();
    let mut note = |action, target: String, detail| step.change(action, target, detail);

    let maps = [
        (
            "label",
            &node.setup.labels,
            object.map(|it| &it.labels),
            &owned.labels,
            &mut update.labels,
        ),
        (
            "annotation",
            &node.spec.annotations,
            object.map(|it| &it.annotations),
            &owned.annotations,
            &mut update.annotations,
        ),
    ];
    for (what, wanted, live, owned, changes) in maps {
        for (key, value) in wanted {
            match live.and_then(|live| live.get(key)) {
                Some(current) if current == value => continue,
                Some(current) => note(
                    Action::Update,
                    format!("{what} {key}"),
                    Detail::Notes(vec![format!("{current} -> {value}")]),
                ),
                None => note(Action::Create, format!("{what} {key}={value}"), Detail::None),
            }
            changes.insert(key.clone(), Some(value.clone()));
        }
        for key in owned.iter().filter(|key| !wanted.contains_key(*key)) {
            if live.is_none_or(|live| live.contains_key(key)) {
                note(Action::Remove, format!("{what} {key}"), Detail::None);
                changes.insert(key.clone(), None);
            }
        }
    }

    for taint in node
        .spec
        .taints
        .iter()
        .filter(|taint| object.is_none_or(|object| !object.taints.contains(taint)))
    {
        note(Action::Create, format!("taint {taint}"), Detail::None);
        update.add_taints.push(taint.clone());
    }
    let has = |taints: &[Taint], id: &str| taints.iter().any(|taint| taint.id() == id);
    for id in owned.taints.iter().filter(|id| !has(&node.spec.taints, id)) {
        if object.is_none_or(|object| has(&object.taints, id)) {
            note(Action::Remove, format!("taint {id}"), Detail::None);
            update.remove_taints.push(id.clone());
        }
    }

    match object.map(|object| &object.pod_ranges).filter(|ranges| !ranges.is_empty()) {
        None => {
            update.pod_ranges = node.spec.pod_ranges.clone();
            update
                .pod_ranges
                .iter()
                .for_each(|range| note(Action::Create, format!("pod CIDR {range}"), Detail::None));
            // Before 1.34, `kubeadm upgrade` looks for the runtime's socket here.
            if view.cluster.kube_version.minor < 34 {
                let socket = format!("unix://{}", view.cluster.paths.containerd_socket);
                update
                    .annotations
                    .insert("kubeadm.alpha.kubernetes.io/cri-socket".into(), Some(socket));
            }
        }
        Some(ranges) if *ranges != node.spec.pod_ranges => {
            builder.notice(format!(
                "{}'s Node object has the pod CIDR {}, which its pods do not use.",
                node.name, ranges[0]
            ));
        }
        Some(_) => {}
    }

    if step.changes.is_empty() {
        return step;
    }
    let reason = match (object, &view.observed.api) {
        (Some(_), _) => "it differs from the inventory",
        (None, None) if !view.first_install => "the API is down, so its objects are unknown",
        (None, _) => "the node is not registered yet",
    };
    fences::lift(view, &mut step, node.name);
    step.because(reason).doing(Operation::UpdateNode(update))
}
