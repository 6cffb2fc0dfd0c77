//! Resolves inventory variables and node facts into a validated [`model::Cluster`]. Does no I/O.

mod advice;
mod connection;
mod hosts;
mod node_names;
mod reader;
mod reference;
mod report;
mod resolve;
mod schema;
mod secrets;
mod stops;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use advice::{advice, unlike};
pub use connection::{Login, targets};
pub(crate) use hosts::holders_of_data;
pub use hosts::prepare;
pub use reference::reference;
pub use report::Report;
pub use resolve::needs;
pub use resolve::{add_addon_variables, add_role_variables};
pub use schema::{inventory_schema, variables_schema};
pub use secrets::{secrets, secrets_of_roles};
pub(crate) use stops::{assume_etcd_follows, at_stop, goal};

use crate::base::diagnostic::Diagnostics;
use crate::inventory::Inventory;
use crate::model;
use crate::model::Facts;

#[doc(hidden)]
pub use crate::compat::spec::*;

/// Runs every check that needs no connection to a node.
pub fn validate(inventory: &Arc<Inventory>) -> Report {
    resolve::without_facts(inventory).0
}

/// The cluster from a valid inventory alone, without node facts or running versions.
pub fn sketch(inventory: &Arc<Inventory>) -> Option<model::Cluster> {
    resolve::sketch(inventory)
}

/// `facts` has the reachable nodes, by node name. Warnings are left to [`validate`].
pub fn cluster(
    inventory: &Arc<Inventory>,
    facts: &BTreeMap<String, Facts>,
) -> Result<model::Cluster, Diagnostics> {
    let (report, digest) = resolve::without_facts(inventory);
    report.refusal()?;
    resolve::with_facts(inventory, facts, digest)
}

/// The default of every variable, so that Jinja expressions in the inventory can refer to them.
fn defaults() -> serde_json::Map<String, serde_json::Value> {
    let honoured = variables::all().filter_map(|variable| Some((variable.name, variable.default?)));
    let unsupported =
        variables::unsupported::all().filter_map(|entry| Some((entry.name, entry.default()?)));
    let all = honoured.chain(unsupported).chain(variables::DERIVED.iter().copied());
    all.map(|(name, text)| (name.into(), variables::literal(text))).collect()
}
