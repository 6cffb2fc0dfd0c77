//! The values in an inventory that no output may show.

use std::collections::BTreeSet;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

use super::{connection, hosts, variables as var};
use crate::base::secret::{collect_named, is_secret_name};
use crate::inventory::{Inventory, Variables};
use crate::model::Cluster;

static OTHER_PASSWORDS: [&var::Variable; 3] =
    [&var::cilium_ipsec_key, &var::custom_cni_chart_repository_password, &var::registry_htpasswd];

/// Passwords, credentials in URLs, the values of flags and environment variables whose names say
/// that they are secret, and all that Ansible Vault holds.
pub fn secrets(inventory: &Arc<Inventory>) -> Vec<SecretString> {
    let variables = Variables::new(inventory, super::defaults(), Default::default());
    let defined: BTreeSet<&str> =
        inventory.definitions().map(|definition| definition.name).collect();
    let mut found = BTreeSet::<String>::new();

    let mut hosts = hosts::members(inventory);
    hosts.extend(connection::bastion(inventory));
    for variable in var::all().filter(|variable| defined.contains(variable.name)) {
        let logins = connection::PASSWORD.iter().chain(&connection::SUDO_PASSWORD);
        let mut passwords = logins.chain(&OTHER_PASSWORDS);
        let is_password = passwords.any(|password| password.name == variable.name);
        // Of the known variables, only the passwords above are secret by their names.
        let place = if is_secret_name(variable.name) { "" } else { variable.name };
        let mut seen = BTreeSet::new();
        let is_new = |host: &&hosts::Host| {
            variables.value_id(&host.name, variable.name).is_none_or(|id| seen.insert(id))
        };
        for host in hosts.iter().filter(is_new) {
            match variables.get(&host.name, variable.name) {
                Ok(Some(resolved)) if is_password => {
                    found.extend(resolved.written.or(resolved.value.as_str().map(String::from)));
                }
                Ok(Some(resolved)) => collect_named(place, &resolved.value, &mut found),
                Ok(None) | Err(_) => {}
            }
        }
    }
    // Last, as it includes what lookups have read by now.
    found.extend(inventory.secrets().iter().map(|secret| secret.expose_secret().into()));
    found.into_iter().filter(|secret| !secret.is_empty()).map(SecretString::from).collect()
}

/// The secrets among the variables that users' roles and add-ons read.
pub fn secrets_of_roles(cluster: &Cluster) -> Vec<SecretString> {
    let machines = cluster.nodes.values().filter_map(|node| node.machine.as_ref());
    let all = machines.flat_map(|machine| &machine.variables).chain(&cluster.addons.variables);
    let mut found = BTreeSet::new();
    for (name, value) in all {
        // Such a built-in variable names a Secret, unless `secrets` lists it.
        let is_known = is_secret_name(name) && var::find(name).is_some();
        collect_named(if is_known { "" } else { name }, value, &mut found);
    }
    found.into_iter().filter(|secret| !secret.is_empty()).map(SecretString::from).collect()
}
