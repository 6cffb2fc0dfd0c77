//! Variables and facts to one typed, validated [`Cluster`]. Does no I/O.

mod cluster;
mod connection;
mod control_plane;
mod hosts;
mod node;
mod reader;
mod report;
mod resolve;
mod secrets;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use cluster::*;
pub use connection::{Login, targets};
pub use control_plane::*;
pub use hosts::prepare;
pub use node::*;
pub use report::Report;
pub use secrets::secrets;

use crate::diagnostic::Diagnostics;
use crate::inventory::Inventory;
use crate::observe::Facts;

/// Checks all that can be checked without asking a node.
pub fn validate(inventory: &Arc<Inventory>) -> Report {
    resolve::without_facts(inventory).0
}

/// `facts` holds the nodes that answered, by node name. Warnings are left to [`validate`].
pub fn cluster(
    inventory: &Arc<Inventory>,
    facts: &BTreeMap<String, Facts>,
) -> Result<Cluster, Diagnostics> {
    let (report, digest) = resolve::without_facts(inventory);
    report.refusal()?;
    resolve::with_facts(inventory, facts, digest)
}
