//! What each node's record holds about the cluster's nodes, present and removed.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnetwork::IpNetwork;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    pub addresses: Vec<IpAddr>,
    pub access_addresses: Vec<IpAddr>,
    /// This node's share of the pod ranges.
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
    /// The addresses of a load balancer that was not wiped. If it starts again and hears from no
    /// other, it takes the virtual address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stray_balancer: Vec<IpAddr>,
}

impl Peer {
    /// Whether this is a node that was removed, as opposed to a later one of its name.
    pub fn is_void(&self, removal: Option<&Removal>) -> bool {
        removal.is_some_and(|removal| self.generation < removal.count)
    }
}
