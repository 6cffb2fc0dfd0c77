//! Inventory variables read by user-defined roles and add-ons, passed through unvalidated.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::facts::ansible_facts;
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::inventory::{EvalError, Inventory, Variables};
use crate::model::{Cluster, Facts};

/// Adds the control plane's values of the variables in `defaults` to those of the add-ons.
pub fn add_addon_variables(
    cluster: &mut Cluster,
    inventory: &Arc<Inventory>,
    defaults: Map<String, Value>,
) -> Result<(), Diagnostic> {
    if defaults.is_empty() {
        return Ok(());
    }
    let hosts = crate::spec::hosts::members(inventory);
    let Some(host) = hosts.iter().find(|host| host.roles.control_plane) else { return Ok(()) };
    let names: Vec<_> = defaults.keys().cloned().collect();
    let variables = Variables::new(inventory, with_built_in(defaults), BTreeMap::new());
    for name in names {
        let value = value_of(&variables, &host.name, &name)?;
        cluster.addons.variables.entry(name).or_insert(value);
    }
    Ok(())
}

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
    let all_defaults = with_built_in(defaults);
    let by_host = cluster
        .nodes
        .values()
        .filter_map(|node| Some((node.host.clone(), ansible_facts(facts.get(&node.name)?))));
    let variables = Variables::new(inventory, all_defaults.clone(), by_host.collect());
    // The digest must not depend on which nodes are reachable.
    let without_facts = Variables::new(inventory, all_defaults, BTreeMap::new());

    let mut written = Vec::new();
    for node in cluster.nodes.values_mut() {
        for name in &names {
            written.push(
                without_facts.get(&node.host, name).ok().flatten().map(|resolved| resolved.value),
            );
            let Some(machine) = &mut node.machine else { continue };
            machine.variables.insert(name.clone(), value_of(&variables, &node.host, name)?);
        }
    }
    cluster.digest = Digest::of_data(&(cluster.digest, roles, written));
    Ok(())
}

/// Adds the built-in defaults, which take precedence over a role's.
fn with_built_in(defaults: Map<String, Value>) -> Map<String, Value> {
    let mut merged = crate::spec::defaults();
    defaults.into_iter().for_each(|(name, value)| _ = merged.entry(name).or_insert(value));
    merged
}

fn value_of(variables: &Variables, host: &str, name: &str) -> Result<Value, Diagnostic> {
    let resolved = variables
        .get(host, name)
        .map_err(|(EvalError::NeedsFacts(error) | EvalError::Invalid(error))| error)?;
    Ok(resolved.map(|resolved| resolved.value).unwrap_or_default())
}
