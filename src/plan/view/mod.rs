//! The desired and the observed cluster side by side, and the questions that planners ask of them.

mod node;
mod records;
mod rotations;
mod versions;

pub use node::NodeView;
pub use versions::{Running, is_behind, newest_release, without_suffix};

use crate::desired::{Component, Desired};
use crate::model::{Cluster, NetworkPlugin, Node, Roles};
use crate::state::{NodeObject, Observed};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub desired: &'a Desired,
    pub cluster: &'a Cluster,
    pub observed: &'a Observed,
    /// Whether there is no cluster yet, so that the plan creates one.
    pub first_install: bool,
}

impl<'a> View<'a> {
    pub fn new(desired: &'a Desired, observed: &'a Observed) -> Self {
        let first_install = !observed.has_served() && observed.membership().is_none();
        Self { first_install, ..Self::of_existing(desired, observed) }
    }

    /// For a command that never creates a cluster, even if the nodes show no trace of one.
    pub fn of_existing(desired: &'a Desired, observed: &'a Observed) -> Self {
        Self { desired, cluster: &desired.cluster, observed, first_install: false }
    }

    /// `None` if the node is set aside, or not in the inventory.
    pub fn node(&self, name: &str) -> Option<NodeView<'a>> {
        let (name, state) = self.observed.nodes.get_key_value(name)?;
        let (spec, setup) = (&self.cluster.nodes[name], &self.desired.setups[name]);
        Some(NodeView { name, spec, setup, state })
    }

    /// The observed nodes that match `wanted`, in name order.
    pub fn nodes(&self, wanted: impl Fn(&Node) -> bool) -> Vec<NodeView<'a>> {
        let answered = self.observed.nodes.keys().filter_map(|name| self.node(name));
        answered.filter(|node| wanted(node.spec)).collect()
    }

    pub fn all_nodes(&self) -> Vec<NodeView<'a>> {
        self.nodes(|_| true)
    }

    pub fn control_plane(&self) -> Vec<NodeView<'a>> {
        self.nodes(|node| node.roles.control_plane)
    }

    pub fn unseen(&self, wanted: impl Fn(Roles) -> bool) -> Vec<&'a str> {
        unseen(self.cluster, self.observed, wanted)
    }

    /// The unseen nodes that may hold etcd's data or the cluster's keys.
    pub fn unseen_data_holders(&self) -> Vec<&'a str> {
        self.unseen(|roles| roles.control_plane || roles.etcd)
    }

    /// The node whose kubectl a step uses. Any control-plane node would do; a healthy one is best.
    pub fn api_host(&self) -> &'a str {
        let nodes = self.control_plane().into_iter();
        let best = nodes.min_by_key(|node| !node.is_healthy(Component::ApiServer));
        best.expect("the preconditions require a control-plane node").name
    }

    pub fn node_object(&self, name: &str) -> Option<&'a NodeObject> {
        self.observed.api.as_ref()?.nodes.get(name)
    }

    /// A CNI that the user installs counts once a node is Ready.
    pub fn has_network(&self) -> bool {
        let mut nodes = self.observed.api.iter().flat_map(|api| api.nodes.values());
        self.cluster.network.fabric.plugin != NetworkPlugin::None || nodes.any(|node| node.ready)
    }

    pub fn is_etcd_leader(&self, node: NodeView<'_>) -> bool {
        let leads = |all| node.member_in(all).is_some_and(|member| member.id == all.leader);
        self.observed.membership().is_some_and(leads)
    }

    pub fn holds_vip(&self, node: NodeView<'_>) -> bool {
        self.cluster.endpoint.address().is_some_and(|vip| node.state.addresses.contains(&vip))
    }

    pub fn worker_batch_size(&self) -> usize {
        self.cluster.draining.batch.among(self.nodes(|node| node.roles.worker).len())
    }

    /// The time of the observation, for the names of files.
    pub fn timestamp(&self) -> String {
        humantime::format_rfc3339_seconds(self.observed.now).to_string().replace(['-', ':'], "")
    }
}

/// The hosts whose roles match `wanted` and that could not be observed.
pub fn unseen<'a>(
    cluster: &'a Cluster,
    observed: &Observed,
    wanted: impl Fn(Roles) -> bool,
) -> Vec<&'a str> {
    let placed = cluster.nodes.iter().map(|(name, node)| (name, node.roles));
    let all = placed.chain(cluster.unplaced.iter().map(|(name, roles)| (name, *roles)));
    all.filter(|(name, roles)| wanted(*roles) && !observed.nodes.contains_key(*name))
        .map(|(name, _)| name.as_str())
        .collect()
}
