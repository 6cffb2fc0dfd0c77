//! Safety rules 4 and 13: services restart on a canary node and then in batches; load balancers and
//! the control plane one at a time, the VIP holder last. Each restart is validated and awaited.

use std::collections::{BTreeMap, HashSet};

use super::{Act, Review, violation};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::BuiltInRole;
use crate::desired::{Resource, Role, Rollout, Service};
use crate::plan::effect::Effect;
use crate::plan::{Lifecycle, Operation, ServiceAction, StepId};

/// The steps that restart one role's running services.
#[derive(Default)]
struct Restarts {
    steps: HashSet<StepId>,
    /// The subset whose service passes its health check.
    working: HashSet<StepId>,
    balancers: bool,
}

impl Restarts {
    fn add(&mut self, role: &Role, step: StepId, works: bool) {
        self.steps.insert(step);
        self.working.extend(works.then_some(step));
        self.balancers = role.rollout == Rollout::LoadBalancer;
    }
}

impl<'a> Review<'a> {
    pub(super) fn rollouts(&self, findings: &mut Diagnostics) {
        let mut roles: BTreeMap<&str, Restarts> = BTreeMap::new();
        // What a wipe restarts was there before the cluster, and is no part of it.
        let is_wiped = |act: &Act<'_>| act.step.has_effect(|it| it == Effect::Wipes);
        for act in self.acts().filter(|act| !is_wiped(act)) {
            if let Some((role, name)) = self.stopped_pod(act) {
                let is_wait = |operation: &Operation| matches!(operation, Operation::AwaitRolePod { name: awaited, .. } if awaited == name);
                if !act.later_in_step().iter().any(is_wait) {
                    findings.push(violation(
                        act.step,
                        format!("does not wait until {name} is up again"),
                    ));
                }
                roles.entry(&role.name).or_default().add(role, act.id, true);
            }
            let Some((role, service)) = self.restarted(act) else { continue };
            let name = &service.name;
            let validate = service.validate.clone().map(Operation::Run);
            if validate.is_some_and(|validate| !act.earlier_in_step().contains(&validate)) {
                findings
                    .push(violation(act.step, format!("does not validate {name}'s configuration")));
            }
            let unit = self.observed.nodes[act.host].units.get(name).filter(|unit| unit.active);
            // Quorum paces etcd, and a service that does not run cannot be disrupted.
            let is_paced = role.rollout != Rollout::Etcd && !self.is_retired(act, role, name);
            let Some(unit) = unit.filter(|_| is_paced) else { continue };
            let is_wait = |operation: &Operation| matches!(operation, Operation::AwaitService { name: awaited, .. } if awaited == name);
            if !act.later_in_step().iter().any(is_wait) {
                findings
                    .push(violation(act.step, format!("does not wait until {name} is up again")));
            }
            roles.entry(&role.name).or_default().add(role, act.id, !unit.failing);
        }
        findings.extend(roles.iter().filter_map(|(role, restarts)| self.pace(role, restarts)));
    }

    /// Checks the batches of one role's restarts:
    /// - Each batch waits for the whole batch before it.
    /// - The first batch is one node, as is any with a load balancer, control-plane or etcd node.
    /// - Other batches stay within `batch_percent`, or the drain batch size in a node upgrade.
    /// - No healthy load balancer restarts after the VIP holder.
    fn pace(&self, role: &str, restarts: &Restarts) -> Option<Diagnostic> {
        let refuse = |id: StepId, fault: &str| Some(violation(&self.plan.graph[id], fault));
        let batches = match self.order.batches(&restarts.steps) {
            Ok(batches) => batches,
            Err(id) => return refuse(id, "does not wait for the whole batch before it"),
        };
        let nodes = self.desired.setups.values().filter(|setup| setup.role(role).is_some()).count();
        let share = (nodes * usize::from(self.cluster.batch_percent) / 100).max(1);
        // Nodes that get a new kubelet or runtime have a batch size of their own.
        let upgrades_node = |act: Act<'_>| {
            matches!(act.operation, Operation::Lifecycle(Lifecycle::AwaitKubelet { .. }))
        };
        let share = if self.acts().any(upgrades_node) {
            share.max(self.cluster.draining.batch.among(nodes))
        } else {
            share
        };
        for (position, batch) in batches.iter().enumerate() {
            let is_vital = |id: &StepId| {
                let host = self.plan.graph[*id].host.as_ref();
                host.is_some_and(|host| self.cluster.nodes[host].roles.is_vital())
            };
            let is_alone = position == 0 || restarts.balancers || batch.iter().any(is_vital);
            let limit = if is_alone { 1 } else { share };
            if batch.len() > limit {
                let fault = format!("is in a batch of {}, but the limit is {limit}", batch.len());
                return refuse(batch[0], &fault);
            }
        }

        if !restarts.balancers {
            return None;
        }
        let holds_vip = |id: &StepId| {
            let host = self.plan.graph[*id].host.as_ref();
            host.is_some_and(|host| self.holds_vip(host))
        };
        let working = batches.into_iter().flatten().filter(|id| restarts.working.contains(id));
        let overdue = working.skip_while(|id| !holds_vip(id)).find(|id| !holds_vip(id))?;
        refuse(overdue, "comes after the node that holds the VIP")
    }

    /// A CNI switch stops a unit earlier in the step, and a change of VRRP in an earlier step.
    fn is_retired(&self, then: Act<'_>, role: &Role, unit: &str) -> bool {
        let retire = Operation::Service { name: unit.into(), action: ServiceAction::Retire };
        let retires = |act: Act<'_>| {
            *act.operation == retire && act.host == then.host && self.precedes(act, then)
        };
        role.is(BuiltInRole::Network) && then.earlier_in_step().contains(&retire)
            || role.is(BuiltInRole::LoadBalancer) && self.acts().any(retires)
    }

    fn stopped_pod(&self, act: Act<'a>) -> Option<(&'a Role, &'a String)> {
        let Operation::StopRolePod { name } = act.operation else { return None };
        let is_it =
            |resource: &Resource| matches!(resource, Resource::Pod(pod) if pod.name == *name);
        let mut roles = self.desired.setups[act.host].roles.iter();
        roles.find(|role| role.resources.iter().any(is_it)).map(|role| (role, name))
    }

    fn restarted(&self, act: Act<'a>) -> Option<(&'a Role, &'a Service)> {
        let Operation::Service { name, action: ServiceAction::Restart | ServiceAction::Reload } =
            act.operation
        else {
            return None;
        };
        self.desired.setups[act.host].roles.iter().find_map(|role| {
            role.resources.iter().find_map(|resource| match resource {
                Resource::Service(service) if service.name == *name => Some((role, service)),
                _ => None,
            })
        })
    }
}
