//! What the records remember of removed nodes. It only ever grows, so records that disagree merge.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Peer, Record};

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

/// The latest word on each name.
pub fn removals<'a>(records: impl Iterator<Item = &'a Record>) -> Removals {
    let mut all: Vec<_> = records.flat_map(|record| record.removed.clone()).collect();
    all.sort_by_key(|(_, removal)| (removal.count, removal.stray_balancer.is_empty()));
    let mut latest = Removals::new();
    latest.extend(all);
    latest
}

impl Peer {
    /// Whether this is a node that was removed, as opposed to a later one of its name.
    pub fn is_void(&self, removal: Option<&Removal>) -> bool {
        removal.is_some_and(|removal| self.generation < removal.count)
    }
}

impl Record {
    /// Whether its own node has been removed.
    pub fn is_void(&self, removed: &Removals) -> bool {
        self.peers.get(&self.node).is_some_and(|own| own.is_void(removed.get(&self.node)))
    }
}
