//! The desired and observed state of one reachable node.

use crate::desired::{Component, Resource, Setup, urls};
use crate::model::Node;
use crate::state::{Member, Membership, NodeState};

#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    pub name: &'a str,
    /// What the inventory says of it.
    pub spec: &'a Node,
    /// What it should have.
    pub setup: &'a Setup,
    /// What it has.
    pub state: &'a NodeState,
}

impl NodeView<'_> {
    /// Whether the API depends on it.
    pub fn is_vital(&self) -> bool {
        self.spec.roles.is_vital()
    }

    pub fn is_healthy(&self, component: Component) -> bool {
        self.state.healthy.contains(&component)
    }

    /// Its entry in etcd's member list.
    pub fn member_in<'m>(&self, membership: &'m Membership) -> Option<&'m Member> {
        let url = urls::etcd_peer(self.spec);
        membership.members.iter().find(|member| member.peer_url == url)
    }

    /// Whether the inventory asks for another version of a binary than the installed one.
    pub fn changes_version(&self, binary: &str) -> bool {
        let wanted = self.spec.machine.as_ref().and_then(|machine| machine.artifacts.get(binary));
        let recorded = self.state.record.as_ref().and_then(|record| record.versions.get(binary));
        let is_outdated = |resource: &Resource| {
            let Resource::Binaries(binaries) = resource else { return false };
            let receipt = self.state.receipts.get(binary).filter(|_| binaries.name == binary);
            receipt.is_some_and(|receipt| receipt.source != binaries.source())
        };
        wanted.zip(recorded).is_some_and(|(wanted, recorded)| wanted.version != *recorded)
            && self.setup.resources().any(is_outdated)
    }
}
