//! `reboot`: the nodes on which the API depends one at a time, then one worker, then the others in
//! batches. Each is drained first, and the next waits until it is back in service.

use std::collections::BTreeSet;

use super::etcd::member_of;
use super::planner::{Planner, Site};
use super::{
    Action, Class, Detail, Disruption, Edge, Kind, Lifecycle, Operation, Plan, Reboot, Step,
    StepId, lint,
};
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::{Desired, urls};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::observe::Observed;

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
    let (mut vital, workers): (Vec<_>, Vec<_>) = chosen.into_iter().partition(Site::is_vital);
    planner.check_spares(&vital)?;
    vital.sort_by_key(|site| planner.importance(*site));

    let (first, others) = workers.split_at(workers.len().min(1));
    for batch in
        vital.chunks(1).chain(first.chunks(1)).chain(others.chunks(planner.worker_batch_size()))
    {
        let ends: Vec<_> = batch.iter().filter_map(|site| planner.reboot(*site, reboot)).collect();
        planner.lane = planner.join(ends, Edge::Needs);
    }
    lint(&planner.plan, desired, observed)?;
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    /// No part of the API goes down while another of its kind is down.
    fn check_spares(&mut self, vital: &[Site<'_>]) -> Result<(), Diagnostic> {
        let refuse = |message: String| {
            Diagnostic::error(message).hint("repair it with `bootstrap apply`, or take a dead node out with `bootstrap remove-node`")
        };
        if self.observed.api.is_none() {
            return Err(refuse("the API does not answer, so no node can be drained".into()));
        }
        if vital.iter().any(|site| site.node.roles.etcd) && self.all_members_healthy()?.len() == 1 {
            self.notice("etcd has one member, so the API is down while it reboots.".into());
        }
        let state = |name: &String| self.observed.nodes.get(name);
        if vital.iter().any(|site| site.node.roles.control_plane) {
            let is_up = |name| state(name).is_some_and(|it| it.healthy.contains(&ApiServer));
            if let Some(node) = self.cluster.control_plane_nodes().find(|node| !is_up(&node.name)) {
                return Err(refuse(format!(
                    "the API server on {} is down, so no other may stop",
                    node.name
                )));
            }
            if self.cluster.control_plane_nodes().count() == 1 {
                self.notice("There is one API server, so the API is down while it reboots.".into());
            }
        }
        let is_up = |name| {
            state(name).is_some_and(|it| it.is_active("keepalived") && it.is_active("haproxy"))
        };
        let down = self.cluster.load_balancer_nodes().find(|node| !is_up(&node.name));
        match down.filter(|_| vital.iter().any(|site| site.state.is_active("keepalived"))) {
            Some(node) => Err(refuse(format!(
                "the load balancer on {} is down, so no other may stop",
                node.name
            ))),
            None => Ok(()),
        }
    }

    /// The holder of the address and etcd's leader go last, so that each moves as seldom as can be.
    fn importance(&self, site: Site<'_>) -> (bool, bool) {
        let address = self.cluster.endpoint.address();
        let leads = |all| member_of(all, site).is_some_and(|member| member.id == all.leader);
        (
            address.is_some_and(|address| site.state.addresses.contains(&address)),
            self.observed.membership().is_some_and(leads),
        )
    }

    /// Returns the last step.
    fn reboot(&mut self, site: Site<'a>, reboot: &Reboot) -> Option<StepId> {
        let (name, roles, host) = (site.name, site.node.roles, self.api_host());
        let wait =
            |host, title: &str| Step::through(host, TOPIC, title).about(name).kind(Kind::Wait);

        let mut check = wait(name, "check that the others are up");
        if roles.control_plane {
            let others = self.cluster.control_plane_nodes().filter(|other| other.name != name);
            let port = self.cluster.control_plane.api_port;
            let urls = others.map(|other| urls::https(other.access_address(), port)).collect();
            check.operations.push(Operation::RequireOthers { component: ApiServer, urls });
        }
        if roles.etcd {
            let others = Operation::RequireOthers { component: Etcd, urls: Vec::new() };
            check.operations.extend([others, Operation::HandOverLeadership]);
        }

        let mut down = Step::on(name, TOPIC, "reboot").with_hazard("reboots nodes");
        down.change(Action::Restart, "the machine", Detail::None);
        let class = if roles.etcd {
            Class::EtcdMember
        } else if roles.control_plane {
            Class::ApiServer
        } else {
            Class::Service
        };
        down.disruption = Some(Disruption { class, repair: false });

        let mut up = wait(name, "wait for its services");
        for service in site.setup.services().filter(|it| site.state.is_active(&it.name)) {
            let (name, check) = (service.name.clone(), service.check.clone());
            up.operations.push(Operation::AwaitService { name, check, settle: false });
        }
        up.operations.extend(site.state.healthy.iter().copied().map(Operation::AwaitHealthy));

        let object = self.node_object(name);
        let ready = object.map(|object| {
            let (node, earlier_boot) = (name.into(), object.boot_id.clone());
            wait(host, "wait until the node is Ready")
                .performing(Lifecycle::AwaitNewBoot { node, earlier_boot })
        });
        let drain = self.drain_step(name, host, REASON);
        let is_drained = drain.is_some() || object.is_some_and(|object| object.drained);
        let uncordon = is_drained.then(|| Self::uncordon_step(name, host, REASON));
        let down = down.performing(Lifecycle::Reboot(reboot.clone()));

        let steps = drain.into_iter().chain([check, down, up]).chain(ready).chain(uncordon);
        steps
            .filter(|step| !step.is_empty())
            .fold(self.lane, |last, step| Some(self.add(step.because(REASON), last)))
    }
}
