//! Approves kubelet serving CSRs, only for the inventory's nodes and only for their own SANs.

use super::api::Api;
use super::kubelet_ca::asks_for_certificate;
use super::nodes::Registered;
use super::role_steps::RoleSteps;
use crate::desired::BuiltInRole;
use crate::desired::gates::SERVING_CERTIFICATE;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Detail, Edge, Operation, Step};

pub fn approve(
    view: View<'_>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    api: &Api<'_>,
    _: &Registered,
) {
    let requests =
        view.observed.api.iter().flat_map(|api| &api.requests).filter(|it| it.is_pending);
    let mut requesting = std::collections::BTreeSet::new();
    for request in requests {
        let verdict = match view.cluster.nodes.get(&request.node) {
            Some(node) => request.check(&node.names()),
            None => Err("that node is not in the inventory".into()),
        };
        match verdict {
            Ok(()) => _ = requesting.insert(request.node.as_str()),
            Err(fault) => builder.notice(format!(
                "{}'s kubelet serving CSR is not approved: {fault}.",
                request.node
            )),
        }
    }
    let has_none = |node: &NodeView| !node.state.satisfied.contains(SERVING_CERTIFICATE);
    let is_due = |node: &NodeView| {
        asks_for_certificate(node) && (requesting.contains(node.name) || has_none(node))
    };
    for node in view.all_nodes().into_iter().filter(is_due) {
        let step = approval(api.host, node);
        let id = builder.add(step, role_steps.after(node, &[BuiltInRole::Kubelet]));
        builder.link(api.up, id, Edge::After);
    }
}

pub fn approval(api_host: &str, node: NodeView<'_>) -> Step {
    let names = node.spec.names();
    let mut step = Step::through(api_host, Topic::Kubelet.name(), "approve kubelet's serving CSR")
        .about(node.name);
    step.change(Action::Create, "serving certificate", Detail::Notes(names.clone()));
    step.because("kubelet needs a serving certificate")
        .doing(Operation::ApproveServing { node: node.name.into(), names })
}
