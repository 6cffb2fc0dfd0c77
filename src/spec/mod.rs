//! Variables and facts to one typed, validated [`Cluster`]. Does no I/O.

mod addons;
mod cluster;
pub(crate) mod compatibility;
mod connection;
mod control_plane;
mod draining;
pub(crate) mod extra_toml;
mod hosts;
mod network;
mod node;
mod os;
mod reader;
mod readiness;
mod reference;
mod report;
mod resolve;
mod runtime;
mod schema;
mod secrets;
mod supply;
mod system;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use addons::*;
pub use cluster::*;
pub use connection::{Login, targets};
pub use control_plane::*;
pub use draining::*;
pub(crate) use hosts::holders_of_data;
pub use hosts::prepare;
pub use network::*;
pub use node::*;
pub use os::*;
pub use readiness::*;
pub use reference::reference;
pub use report::Report;
pub use resolve::needs;
pub use resolve::{add_addon_variables, add_role_variables};
pub use runtime::*;
pub use schema::{inventory_schema, variables_schema};
pub use secrets::{secrets, secrets_of_roles};
pub use supply::*;
pub use system::*;

use crate::diagnostic::Diagnostics;
use crate::inventory::Inventory;
use crate::observe::Facts;

/// Checks all that can be checked without asking a node.
pub fn validate(inventory: &Arc<Inventory>) -> Report {
    resolve::without_facts(inventory).0
}

/// The cluster as far as a valid inventory tells, without machines or running versions.
pub fn sketch(inventory: &Arc<Inventory>) -> Option<Cluster> {
    resolve::sketch(inventory)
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

/// What lies below every inventory, for the values that refer to it.
fn defaults() -> serde_json::Map<String, serde_json::Value> {
    let honoured = variables::all().filter_map(|variable| Some((variable.name, variable.default?)));
    let others = variables::others::all().filter_map(|other| Some((other.name, other.default()?)));
    let all = honoured.chain(others).chain(variables::DERIVED.iter().copied());
    all.map(|(name, text)| (name.into(), variables::literal(text))).collect()
}
