//! The inventory's variables that users' roles read. Their meaning is the roles' own business.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::facts::ansible_facts;
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::inventory::{EvalError, Inventory, Variables};
use crate::observe::Facts;
use crate::spec::Cluster;

/// Gives each machine its values of the variables in `defaults`, and its groups. `roles` is the
/// digest of the roles, which count as part of the inventory.
pub fn add_role_variables(
    cluster: &mut Cluster,
    inventory: &Arc<Inventory>,
    facts: &BTreeMap<String, Facts>,
    defaults: Map<String, Value>,
    roles: Digest,
) -> Result<(), Diagnostic> {
    let names: Vec<_> = defaults.keys().cloned().chain(["group_names".into()]).collect();
    let mut below = crate::spec::defaults();
    defaults.into_iter().for_each(|(name, value)| _ = below.entry(name).or_insert(value));
    let by_host = cluster
        .nodes
        .values()
        .filter_map(|node| Some((node.host.clone(), ansible_facts(facts.get(&node.name)?))));
    let variables = Variables::new(inventory, below.clone(), by_host.collect());
    // The digest must not depend on which nodes answer.
    let without_facts = Variables::new(inventory, below, BTreeMap::new());

    let mut written = Vec::new();
    for node in cluster.nodes.values_mut() {
        for name in &names {
            written.push(
                without_facts.get(&node.host, name).ok().flatten().map(|resolved| resolved.value),
            );
            let Some(machine) = &mut node.machine else { continue };
            let resolved = variables
                .get(&node.host, name)
                .map_err(|(EvalError::NeedsFacts(error) | EvalError::Invalid(error))| error)?;
            machine
                .variables
                .insert(name.clone(), resolved.map_or(json!(null), |resolved| resolved.value));
        }
    }
    cluster.digest = Digest::of_data(&(cluster.digest, roles, written));
    Ok(())
}
