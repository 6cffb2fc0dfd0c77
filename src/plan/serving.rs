//! Kubelets' serving certificates. Only the inventory's nodes get one, and only for their own names.

use super::objects::Api;
use super::planner::{NodeView, Planner};
use super::{Action, Detail, Edge, Operation, Step};
use crate::desired::gates::SERVING_CERTIFICATE;

impl Planner<'_> {
    pub(super) fn serving_certificates(&mut self, api: &Api<'_>) {
        let requests =
            self.observed.api.iter().flat_map(|api| &api.requests).filter(|it| it.is_pending);
        let mut asking = std::collections::BTreeSet::new();
        for request in requests {
            let verdict = match self.cluster.nodes.get(&request.node) {
                Some(node) => request.check(&node.names()),
                None => Err("that node is not in the inventory".into()),
            };
            match verdict {
                Ok(()) => _ = asking.insert(request.node.as_str()),
                Err(fault) => self.notice(format!(
                    "{}'s request for a serving certificate is not approved: {fault}.",
                    request.node
                )),
            }
        }
        let is_due = |site: &NodeView| {
            site.setup.checks.contains_key(SERVING_CERTIFICATE)
                && (asking.contains(site.name)
                    || !site.state.satisfied.contains(SERVING_CERTIFICATE))
        };
        for site in self.sites(|_| true).into_iter().filter(is_due) {
            let (node, names) = (site.name.to_owned(), site.node.names());
            let mut step =
                Step::through(api.host, "kubelet", "approve kubelet's serving certificate")
                    .about(site.name);
            step.change(Action::Create, "serving certificate", Detail::Notes(names.clone()));
            let step = step
                .because("kubelet asks for one")
                .doing(Operation::ApproveServing { node, names });
            let id = self.add(step, self.after_roles(site, &["kubelet"]));
            self.link(api.up, id, Edge::After);
        }
    }
}
