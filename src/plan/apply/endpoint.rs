//! A changed endpoint must be reachable before workers are pointed at it: a kubelet that cannot
//! reach the API still looks healthy on its own node.

use super::role_steps::RoleSteps;
use crate::desired::BuiltInRole;
use crate::plan::builder::{Builder, PendingStep};
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Edge, Kind, Operation, Step};

/// `restarts` are the steps that restart running kubelets.
pub fn await_new_endpoint<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    restarts: &mut [PendingStep<'a>],
) {
    let kubeconfig = format!("{}/kubelet.conf", view.cluster.paths.config_dir);
    let is_moving = |pending: &&mut PendingStep<'a>| {
        !pending.node.spec.roles.control_plane
            && pending.step.written().any(|path| path == kubeconfig)
    };
    let mut moving = restarts.iter_mut().filter(is_moving).peekable();
    if moving.peek().is_none() || view.observed.api.is_none() {
        return;
    }
    // API servers reload a new serving certificate without a restart.
    let mut earlier = Vec::new();
    for node in view.nodes(|node| node.roles.control_plane || node.roles.load_balancer) {
        earlier.extend(role_steps.of(node).credentials);
        earlier.extend(role_steps.after(
            node,
            &[
                BuiltInRole::Preinstall,
                BuiltInRole::Kubeadm,
                BuiltInRole::LoadBalancer,
                BuiltInRole::KubeVip,
            ],
        ));
    }
    let step = Step::through(view.api_host(), Topic::Kubelet.name(), "wait for the API endpoint")
        .kind(Kind::Wait);
    let wait = builder
        .add(step.because("workers are about to use it").doing(Operation::AwaitEndpoint), []);
    builder.link(earlier, wait, Edge::After);
    moving.for_each(|pending| pending.wait_for([wait], Edge::After));
}
