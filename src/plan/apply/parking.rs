//! Takes a node's static pods out of service around work that would otherwise cut their requests.
//!
//! An API server that is told to stop leaves its load balancers first, and finishes its requests.
//! One that loses its etcd member, or that a new kubelet recreates, does neither.

use crate::desired::Component::{self, ApiServer, Etcd};
use crate::model::BuiltInUnit;
use crate::model::record::STATE_DIR;
use crate::plan::builder::Builder;
use crate::plan::effect::Effect;
use crate::plan::safety::{Absence, Service, Verdict};
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Detail, Edge, Operation, Recovery, ServiceAction, Step};

/// For a step that restarts a stacked etcd member, if other API servers can take over.
pub fn around_member(view: View<'_>, node: NodeView<'_>, step: &mut Step) {
    let is_spare =
        || view.census(Service::ApiServer).may_stop(node.name, Absence::Brief) == Verdict::Safe;
    if step.has_effect(|it| it == Effect::StopsPod(Etcd))
        && can_park(view, node, ApiServer)
        && is_spare()
    {
        park(view, node, step, &[ApiServer], "so that it serves no request without etcd");
    }
}

/// For a step that installs another kubelet version, which may recreate any static pod. Returns
/// whether the pods are now restarted in order.
pub fn around_kubelet(view: View<'_>, node: NodeView<'_>, step: &mut Step) -> bool {
    let mut pods = Vec::from_iter(node.setup.pods.keys().copied());
    if pods.is_empty() || step.undo.is_none() || !pods.iter().all(|it| can_park(view, node, *it)) {
        return false;
    }
    pods.sort_by_key(|pod| (*pod != Etcd, *pod != ApiServer));
    let is_wait = |it: &&Operation| matches!(it, Operation::AwaitService { .. });
    let wait = step.operations.iter().find(is_wait).cloned();
    park(view, node, step, &pods, "because the new kubelet may recreate it at any time");
    // It started without an API, and would back off for up to half a minute.
    step.operations.push(Operation::on_unit(BuiltInUnit::Kubelet, ServiceAction::Restart));
    step.operations.extend(wait);
    true
}

/// Keeps steps that use a node's API server from running while it is parked.
pub fn hold_clients(builder: &mut Builder) {
    let is_client = |step: &Step| step.host.is_some() && step.host != step.subject;
    let clients = builder.steps_where(is_client);
    for parking in builder.steps_where(|step| step.operations.iter().any(is_parking)) {
        let (host, earlier) = (builder.step(parking).host.clone(), builder.upstream_of(parking));
        for &client in clients.iter().filter(|client| !earlier.contains(client)) {
            if builder.step(client).host == host {
                builder.link([parking], client, Edge::After);
            }
        }
    }
}

fn is_parking(operation: &Operation) -> bool {
    matches!(operation.effect(), Effect::ChangesFile(path) if path == parked_path(ApiServer))
}

fn parked_path(pod: Component) -> String {
    format!("{STATE_DIR}/parked-{pod}.yaml")
}

fn can_park(view: View<'_>, node: NodeView<'_>, pod: Component) -> bool {
    node.is_healthy(pod) && node.state.files.contains_key(&pod.manifest_path(view.cluster))
}

/// `pods` are in the order in which they start.
fn park(view: View<'_>, node: NodeView<'_>, step: &mut Step, pods: &[Component], why: &str) {
    let manifest = |pod: Component| pod.manifest_path(view.cluster);
    let copy = |path, to| Operation::from(Recovery::CopyFile { path, to });
    let guarded = pods.iter().filter(|pod| Service::of(**pod).is_some());
    let mut before =
        Vec::from_iter(guarded.map(|pod| Operation::guard(*pod, view.cluster, node.spec)));
    before.extend(pods.contains(&Etcd).then_some(Operation::HandOverLeadership));
    before.extend(pods.iter().map(|pod| copy(manifest(*pod), parked_path(*pod))));

    // Each group depends on the one before it. Within a group, pods stop and start together.
    let groups = Vec::from_iter(pods.chunk_by(|first, _| *first != Etcd));
    for group in groups.iter().rev() {
        before.extend(group[1..].iter().map(|pod| Operation::Remove { path: manifest(*pod) }));
        before.extend(group.iter().copied().map(Operation::StopPod));
    }
    let is_check = |it: &Operation| matches!(it.effect(), Effect::Guards(_) | Effect::MovesLeader);
    let start = step.operations.iter().take_while(|it| is_check(it)).count();
    step.operations.splice(start..start, before);
    for group in groups {
        step.operations.extend(group.iter().map(|pod| copy(parked_path(*pod), manifest(*pod))));
        step.operations.extend(group.iter().copied().map(Operation::AwaitHealthy));
    }

    for &pod in pods {
        step.operations.push(Operation::Remove { path: parked_path(pod) });
        step.change(Action::Restart, format!("pod {pod}"), Detail::Notes(vec![why.into()]));
        if let Some(undo) = &mut step.undo {
            undo.paths.extend([manifest(pod), parked_path(pod)]);
            undo.after.push(Operation::AwaitHealthy(pod));
        }
    }
}
