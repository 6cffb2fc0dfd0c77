//! Takes a node's static pods out of service around work that would otherwise cut their requests.
//!
//! An API server that is told to stop leaves its load balancers first, and finishes its requests.
//! One that loses its etcd member, or that a new kubelet recreates, does neither.

use crate::desired::Component::{self, ApiServer, Etcd};
use crate::model::BuiltInUnit;
use crate::model::record::STATE_DIR;
use crate::plan::builder::{Builder, PendingStep};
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

/// Whether the node's upgrade restarts its static pods in order.
pub fn comes_with_kubelet(view: View<'_>, node: NodeView<'_>) -> bool {
    !node.setup.pods.is_empty()
        && node.needs_drain()
        && node.changes_version("kubelet")
        && node.setup.pods.keys().all(|pod| can_park(view, node, *pod))
}

/// Whether a member's restart only gives it another manifest for the same etcd version. That can
/// wait for the kubelet's upgrade, which restarts the member anyway.
pub fn can_wait_for_kubelet(
    view: View<'_>,
    PendingStep { node, step, .. }: &PendingStep<'_>,
) -> bool {
    matches!(step.operations[..], [Operation::StopPod(Etcd), Operation::WriteFile { .. }])
        && comes_with_kubelet(view, *node)
        && view.running().etcd.iter().all(|(version, _)| *version == view.wanted_release().etcd)
}

/// For a step that installs another kubelet version, which may recreate any static pod. `member` is
/// the restart of etcd that has waited for it.
pub fn around_kubelet(
    view: View<'_>,
    kubelet: &mut PendingStep<'_>,
    member: Option<PendingStep<'_>>,
) {
    let (node, step) = (kubelet.node, &mut kubelet.step);
    let mut pods = Vec::from_iter(node.setup.pods.keys().copied());
    pods.sort_by_key(|pod| (*pod != Etcd, *pod != ApiServer));
    let is_wait = |it: &&Operation| matches!(it, Operation::AwaitService { .. });
    let wait = step.operations.iter().find(is_wait).cloned();
    park(view, node, step, &pods, "because the new kubelet may recreate it at any time");
    // It started without an API, and would back off for up to half a minute.
    step.operations.push(Operation::on_unit(BuiltInUnit::Kubelet, ServiceAction::Restart));
    step.operations.extend(wait);

    let Some(PendingStep { step: mut restart, after, .. }) = member else { return };
    let unpark = copy(parked_path(Etcd), Etcd.manifest_path(view.cluster));
    let unpark = step.operations.iter_mut().find(|it| **it == unpark).expect("etcd is parked");
    *unpark = restart.operations.pop().expect("it ends with the new manifest");
    step.changes.extend(restart.changes.into_iter().filter(|it| it.action != Action::Restart));
    step.reasons.extend(restart.reasons);
    kubelet.after.extend(after);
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

fn copy(path: String, to: String) -> Operation {
    Recovery::CopyFile { path, to }.into()
}

fn can_park(view: View<'_>, node: NodeView<'_>, pod: Component) -> bool {
    node.is_healthy(pod) && node.state.files.contains_key(&pod.manifest_path(view.cluster))
}

/// `pods` are in the order in which they start.
fn park(view: View<'_>, node: NodeView<'_>, step: &mut Step, pods: &[Component], why: &str) {
    let manifest = |pod: Component| pod.manifest_path(view.cluster);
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
