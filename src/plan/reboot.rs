//! `reboot`: the nodes on which the API depends one at a time, then one worker, then the others in
//! batches. Each is drained first, and the next waits until it is back in service.

use std::collections::BTreeSet;

use super::planner::{NodeView, Planner};
use super::safety::{Service, Standing};
use super::{
    Action, Class, Detail, Disruption, Edge, Kind, Lifecycle, Operation, Plan, Reboot, Step,
    StepId, checked,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::Desired;
use crate::state::Observed;

const TOPIC: &str = "reboot";
const REASON: &str = "the machine is rebooted";

/// `nodes` is `None` for all.
pub fn reboots(
    desired: &Desired,
    observed: &Observed,
    nodes: Option<&BTreeSet<String>>,
    reboot: &Reboot,
) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    let mut chosen = planner.sites(|node| nodes.is_none_or(|nodes| nodes.contains(&node.name)));
    chosen.retain(|site| site.state.record.is_some() && !planner.is_removed(*site));
    let (mut vital, workers): (Vec<_>, Vec<_>) = chosen.into_iter().partition(NodeView::is_vital);
    planner.check_spares(&vital)?;
    vital.sort_by_key(|site| planner.importance(*site));

    let (first, others) = workers.split_at(workers.len().min(1));
    for batch in
        vital.chunks(1).chain(first.chunks(1)).chain(others.chunks(planner.worker_batch_size()))
    {
        let ends: Vec<_> = batch.iter().filter_map(|site| planner.reboot(*site, reboot)).collect();
        planner.lane = planner.join(ends, Edge::Needs);
    }
    checked(planner.plan, desired, observed)
}

impl<'a> Planner<'a> {
    /// No part of the API goes down while another of its kind is down.
    fn check_spares(&self, vital: &[NodeView<'_>]) -> Result<(), Diagnostic> {
        if self.observed.api.is_none() {
            return Err(Diagnostic::error("the API does not answer, so no node can be drained")
                .hint("`bootstrap status` says why"));
        }
        let mut pairs =
            Service::ALL.into_iter().flat_map(|it| vital.iter().map(move |site| (it, site)));
        pairs.try_for_each(|(service, site)| self.require_spare(service, site.name))
    }

    /// The holder of the address and etcd's leader go last, so that each moves as seldom as can be.
    fn importance(&self, site: NodeView<'_>) -> (bool, bool) {
        let address = self.cluster.endpoint.address();
        (address.is_some_and(|address| site.state.addresses.contains(&address)), self.leads(site))
    }

    /// Returns the last step.
    fn reboot(&mut self, site: NodeView<'a>, reboot: &Reboot) -> Option<StepId> {
        let (name, roles, host) = (site.name, site.node.roles, self.api_host());
        let wait =
            |host, title: &str| Step::through(host, TOPIC, title).about(name).kind(Kind::Wait);

        let mut down = Step::on(name, TOPIC, "reboot").with_hazard("reboots nodes");
        if roles.control_plane {
            down.operations.push(Operation::guard(ApiServer, self.cluster, site.node));
        }
        if self.census(Service::Etcd).standing(name) != Standing::Down {
            let guard = Operation::guard(Etcd, self.cluster, site.node);
            down.operations.extend([guard, Operation::HandOverLeadership]);
        }
        down.change(Action::Restart, "the machine", Detail::None);
        let class = if roles.etcd {
            Class::EtcdMember
        } else if roles.control_plane {
            Class::ApiServer
        } else {
            Class::Service
        };
        down.disruption = Some(Disruption { class, repair: false });

        down.operations.push(Operation::Lifecycle(Lifecycle::Reboot(reboot.clone())));
        for service in site.setup.services().filter(|it| site.state.is_active(&it.name)) {
            let (name, check) = (service.name.clone(), service.check.clone());
            down.operations.push(Operation::AwaitService { name, check, settle: false });
        }
        down.operations.extend(site.state.healthy.iter().copied().map(Operation::AwaitHealthy));

        let object = self.node_object(name);
        let ready = object.map(|object| {
            let (node, earlier_boot) = (name.into(), object.boot_id.clone());
            wait(host, "wait until the node is Ready")
                .performing(Lifecycle::AwaitNewBoot { node, earlier_boot })
        });
        let drain = self.drain_step(name, host, REASON);
        let is_drained = drain.is_some() || object.is_some_and(|object| object.drained);
        let uncordon = is_drained.then(|| Self::uncordon_step(name, host, REASON));

        let steps = drain.into_iter().chain([down]).chain(ready).chain(uncordon);
        steps
            .filter(|step| !step.is_empty())
            .fold(self.lane, |last, step| Some(self.add(step.because(REASON), last)))
    }
}
