//! What each node's record holds about the cluster's nodes, present and removed.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnetwork::IpNetwork;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    pub addresses: Vec<IpAddr>,
    pub access_addresses: Vec<IpAddr>,
    /// The node's pod CIDRs.
    pub pod_ranges: Vec<IpNetwork>,
    pub control_plane: bool,
    pub etcd: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub load_balancer: bool,
    /// How many nodes of its name were removed before it joined.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generation: u32,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// By node name.
pub type Removals = BTreeMap<String, Removal>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    /// How often a node of this name has been removed.
    pub count: u32,
    /// The addresses of a load balancer that was removed without a reset. If it boots again and
    /// hears no other keepalived, it claims the VIP.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stray_balancer: Vec<IpAddr>,
}

impl Peer {
    /// Whether this node was removed, as opposed to a later node with the same name.
    pub fn is_void(&self, removal: Option<&Removal>) -> bool {
        removal.is_some_and(|removal| self.generation < removal.count)
    }
}
