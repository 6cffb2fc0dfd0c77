//! Tombstones of removed nodes. They are never deleted, so records that disagree can be merged.

use super::{Record, Removals};

/// Merges the tombstones of all records, keeping the latest for each node name.
pub fn removals<'a>(records: impl Iterator<Item = &'a Record>) -> Removals {
    let mut all: Vec<_> = records.flat_map(|record| record.removed.clone()).collect();
    all.sort_by_key(|(_, removal)| (removal.count, removal.stray_balancer.is_empty()));
    let mut latest = Removals::new();
    latest.extend(all);
    latest
}

impl Record {
    /// Whether its own node has been removed.
    pub fn is_void(&self, removed: &Removals) -> bool {
        self.peers.get(&self.node).is_some_and(|own| own.is_void(removed.get(&self.node)))
    }
}
