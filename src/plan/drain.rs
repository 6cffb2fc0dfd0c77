//! Drains. The Node object says whether a cordon is bootstrap's, so a killed run forgets nothing.

use super::objects::Api;
use super::planner::Planner;
use super::{Action, Class, Detail, Disruption, Edge, Lifecycle, Operation, Step};
use crate::state::NodeObject;

const TOPIC: &str = "kubelet";

impl<'a> Planner<'a> {
    pub(super) fn node_object(&self, name: &str) -> Option<&'a NodeObject> {
        self.observed.api.as_ref()?.nodes.get(name)
    }

    /// `None` if drains are off, or the node has no kubelet that could end a pod.
    pub(super) fn drain_step(&self, node: &str, host: &str, reason: &str) -> Option<Step> {
        let eviction = self.cluster.draining.eviction.clone()?;
        let is_running = match &self.observed.api {
            Some(_) => self.node_object(node)?.ready,
            None => self.observed.nodes.get(node)?.is_active("kubelet"),
        };
        let may_be_dead = !self.observed.nodes.get(node).is_some_and(|it| it.is_active("kubelet"));
        let mut step = Step::through(host, TOPIC, "drain the node").about(node).because(reason);
        step.change(Action::Stop, "its pods", Detail::None);
        step.disruption = Some(Disruption { class: Class::Service, repair: false });
        let drain = Lifecycle::Drain { node: node.into(), eviction, may_be_dead };
        is_running.then(|| step.performing(drain).with_hazard("drains nodes"))
    }

    pub(super) fn uncordon_step(node: &str, host: &str, reason: &str) -> Step {
        let mut step = Step::through(host, TOPIC, "uncordon the node").about(node).because(reason);
        step.change(Action::Remove, "the drain's cordon", Detail::None);
        step.performing(Lifecycle::Uncordon { node: node.into() })
    }

    /// For the nodes that an earlier run drained, and on which there is nothing left to do. They
    /// take pods again before the next node is drained.
    pub(super) fn lift_cordons(&mut self, api: &Api<'_>) {
        for site in self.sites(|node| node.roles.kubernetes()) {
            let is_drained = self.node_object(site.name).is_some_and(|object| object.drained);
            if is_drained && !self.renewed.contains(site.name) {
                let mut step =
                    Self::uncordon_step(site.name, api.host, "an earlier run drained it");
                let is_awaited = !self.renewed.is_empty();
                let ready = is_awaited.then(|| Operation::AwaitReady { node: site.name.into() });
                step.operations.splice(0..0, ready);
                let id = self.add(step, []);
                let earlier = self.after_roles(site, &["kubelet"]).into_iter().chain(api.up);
                self.link(earlier, id, Edge::After);
                self.extend_lane(is_awaited.then_some(id));
            }
        }
    }
}
