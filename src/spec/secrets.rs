//! The values in an inventory that no output may show.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{Cluster, connection, hosts, variables as var};
use crate::inventory::{Inventory, Variables};

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)secret|passw(or)?d|(_|peer)pass$|token|^auth(orization)?$")
        .expect("a valid pattern")
});
/// Names such as `token-auth-file`, whose values only tell of a secret.
static ABOUT_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(file|path|dir|ttl|expiration|name|ref|syncs)$").expect("a valid pattern")
});
static URL_CREDENTIALS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://(?:[^/:@\s]*:)?([^/\s]+)@").expect("a valid pattern"));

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
        let mut passwords = connection::PASSWORD.iter().chain(&connection::SUDO_PASSWORD);
        let is_password = passwords.any(|password| password.name == variable.name);
        for host in &hosts {
            match variables.get(&host.name, variable.name) {
                Ok(Some(resolved)) if is_password => {
                    found.extend(resolved.written.or(resolved.value.as_str().map(String::from)));
                }
                Ok(Some(resolved)) => collect(&resolved.value, false, &mut found),
                Ok(None) | Err(_) => {}
            }
        }
    }
    // Last, as it includes what lookups have read by now.
    found.extend(inventory.secrets().iter().map(|secret| secret.expose_secret().into()));
    found.into_iter().filter(|secret| !secret.is_empty()).map(SecretString::from).collect()
}

/// The same among the variables that users' roles and add-ons read.
pub fn secrets_of_roles(cluster: &Cluster) -> Vec<SecretString> {
    let machines = cluster.nodes.values().filter_map(|node| node.machine.as_ref());
    let all = machines.flat_map(|machine| &machine.variables).chain(&cluster.addons.variables);
    let mut found = BTreeSet::new();
    all.for_each(|(name, value)| collect(value, is_secret_name(name), &mut found));
    found.into_iter().filter(|secret| !secret.is_empty()).map(SecretString::from).collect()
}

fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name) && !ABOUT_A_SECRET.is_match(name)
}

fn collect(value: &Value, secret: bool, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if secret => {
            found.extend(var::boolean(text).is_none().then(|| text.clone()));
        }
        Value::Number(number) if secret => _ = found.insert(number.to_string()),
        Value::String(text) => {
            found.extend(URL_CREDENTIALS.captures_iter(text).map(|parts| parts[1].into()));
            let flag = text.strip_prefix("--").and_then(|flag| flag.split_once(['=', ' ']));
            if let Some((_, value)) = flag.filter(|(name, _)| is_secret_name(name)) {
                collect(&value.into(), true, found);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, secret, found)),
        Value::Object(map) => {
            // As in a container's `env`, and kubeadm's `extraArgs`.
            let named = map.get("name").and_then(Value::as_str).is_some_and(is_secret_name);
            for (key, value) in map {
                collect(value, is_secret_name(key) || (named && key == "value"), found);
            }
        }
        _ => {}
    }
}
