//! `--limit` and `--tags`: the whole plan is made first, and then narrowed.

use std::collections::BTreeSet;

use petgraph::Direction;
use petgraph::algo::toposort;
use petgraph::visit::EdgeRef;

use super::topic::Topic;
use super::{Edge, Kind, Plan, Step, StepId};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Desired;
use crate::model::NetworkPlugin;

/// The tags that are neither roles nor manifest sets.
const TOPICS: [Topic; 8] = [
    Topic::Cleanup,
    Topic::ControlPlane,
    Topic::Download,
    Topic::Etcd,
    Topic::Network,
    Topic::NodeLabel,
    Topic::Pki,
    Topic::Readiness,
];

/// kubespray's tags, and the topics that they stand for.
const ALIASES: [(&str, &[&str]); 13] = [
    ("gateway_api", &["gateway-api"]),
    ("ingress-controller", &["ingress-nginx"]),
    ("metrics_server", &["metrics-server"]),
    ("dns", &["coredns", "dns-autoscaler", "nodelocaldns"]),
    ("container-engine", &["containerd"]),
    ("control-plane", &["kubeadm"]),
    ("etcd", &["etcdctl"]),
    ("haproxy", &["load-balancer", "local-balancer"]),
    ("master", &["control-plane", "kubeadm"]),
    ("node", &["kubelet", "local-balancer"]),
    ("node-taint", &["node-label"]),
    ("preinstall", &["egress", "firewall", "keep-hosts", "resolver", "security", "time"]),
    ("resolvconf", &["resolver"]),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub nodes: Option<BTreeSet<String>>,
    pub tags: Option<BTreeSet<String>>,
}

impl Scope {
    pub(super) fn check(&self, desired: &Desired) -> Result<(), Diagnostic> {
        let mut known: BTreeSet<_> = TOPICS
            .map(Topic::name)
            .into_iter()
            .chain(ALIASES.map(|(tag, _)| tag))
            .chain(["all", "apps"])
            .collect();
        known.extend(
            desired
                .role_order
                .iter()
                .map(String::as_str)
                .chain(desired.bundles.iter().map(|set| set.name.as_str())),
        );
        match self.tags.iter().flatten().find(|tag| !known.contains(tag.as_str())) {
            Some(tag) => Err(Diagnostic::error(format!("unknown tag `{tag}`"))
                .hint(format!("the tags are {}", Vec::from_iter(known).join(", ")))),
            None => Ok(()),
        }
    }

    /// Leaves out, by turning them into barriers so that the rest keep their order:
    /// - the steps in `dropped`, and those that the scope does not select;
    /// - the steps that need one of those, with a notice;
    /// - support steps that nothing needs any more, except downloads under `--tags download`.
    pub(super) fn narrow(
        &self,
        mut plan: Plan,
        mut dropped: BTreeSet<StepId>,
        desired: &Desired,
    ) -> Plan {
        // The linter names the cycle.
        let Ok(order) = toposort(&plan.graph, None) else { return plan };
        let needs =
            |plan: &Plan, id, direction| -> Vec<StepId> {
                let edges = plan
                    .graph
                    .edges_directed(id, direction)
                    .filter(|edge| *edge.weight() == Edge::Needs);
                edges
                    .map(|edge| {
                        if direction == Direction::Incoming { edge.source() } else { edge.target() }
                    })
                    .collect()
            };
        let mut blocked = Vec::new();
        for &id in &order {
            let step = &plan.graph[id];
            if !self.selects(step, desired) {
                dropped.insert(id);
            } else if needs(&plan, id, Direction::Incoming)
                .iter()
                .any(|need| dropped.contains(need))
                && dropped.insert(id)
            {
                blocked.extend((step.kind == Kind::Change).then(|| step.label()));
            }
        }
        let mut unused = BTreeSet::new();
        for &id in order.iter().rev() {
            let step = &plan.graph[id];
            let wanted = step.topic == Topic::Download
                && self.tags.as_ref().is_some_and(|tags| tags.contains(Topic::Download.name()));
            let is_used = |user: &StepId| !dropped.contains(user) && !unused.contains(user);
            if matches!(step.kind, Kind::Support | Kind::Barrier)
                && !wanted
                && !needs(&plan, id, Direction::Outgoing).iter().any(is_used)
            {
                unused.insert(id);
            }
        }
        for id in dropped.union(&unused) {
            plan.graph[*id] = Step::barrier();
        }
        if let Some(first) = blocked.first() {
            let others = if blocked.len() > 1 {
                format!(" and {} more", blocked.len() - 1)
            } else {
                String::new()
            };
            plan.notices.push(format!(
                "Left out `{first}`{others}: a prerequisite step is not in this plan."
            ));
        }
        plan
    }

    fn selects(&self, step: &Step, desired: &Desired) -> bool {
        let cluster = &desired.cluster;
        let on_node = self.nodes.as_ref().is_none_or(|nodes| match &step.subject {
            Some(subject) => nodes.contains(subject),
            None => cluster.control_plane_nodes().any(|node| nodes.contains(&node.name)),
        });
        let covers = |tag: &String| {
            let aliased = ALIASES
                .iter()
                .any(|(alias, topics)| alias == tag && topics.contains(&step.topic.as_str()));
            let is_app = || step.topic != Topic::Kubeadm && desired.bundle(&step.topic).is_some();
            let is_cni = || NetworkPlugin::named(&step.topic).is_some_and(NetworkPlugin::is_addon);
            tag == "all"
                || *tag == step.topic
                || aliased
                || tag == "network" && is_cni()
                || tag == "apps" && is_app()
        };
        match step.kind {
            Kind::Support | Kind::Barrier => true,
            // A record that only says what is owned is needed by steps elsewhere too.
            Kind::Record => {
                on_node
                    || (step.topic == Topic::Records
                        && step
                            .subject
                            .as_ref()
                            .is_some_and(|name| cluster.nodes[name].roles.control_plane))
            }
            Kind::Change | Kind::Wait => {
                on_node && self.tags.as_ref().is_none_or(|tags| tags.iter().any(covers))
            }
        }
    }
}
