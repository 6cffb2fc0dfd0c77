//! Each host's name and roles as a node, as far as variables decide them.

use std::collections::HashMap;

use super::hosts::{CONTROL_PLANE, ETCD, Host};
use super::reader::{Reader, Settings};
use super::variables::{self as var, DNS_NAME};
use crate::base::diagnostic::Diagnostic;
use crate::model::Roles;

/// The reader's hosts with their node names resolved, sorted by node name.
pub fn named(reader: &Reader) -> Vec<Host> {
    let mut hosts: Vec<Host> = reader
        .hosts
        .iter()
        .map(|host| Host { node: node_name(reader, host), ..host.clone() })
        .collect();
    hosts.sort_by(|a, b| a.node.cmp(&b.node));
    if is_stacked(reader.cluster()) {
        stack_etcd(reader, &mut hosts);
    }

    let mut owners = HashMap::new();
    for host in &hosts {
        if let Some(other) = owners.insert(&host.node, &host.name) {
            let place = reader.inventory.host_origin(other).map(|origin| format!(" ({origin})"));
            let (place, Host { name, node, .. }) = (place.unwrap_or_default(), host);
            reader.report(
                Diagnostic::error(format!(
                    "{other}{place} and {name} have the same node name, {node}"
                ))
                .at(reader.inventory.host_origin(name))
                .hint("node names are lowercased and must be unique: rename one of the hosts"),
            );
        }
    }
    hosts
}

/// Whether etcd runs as static pods.
pub fn is_stacked(settings: Settings) -> bool {
    settings.is_on(&var::etcd_kubeadm_enabled)
        || settings.text(&var::etcd_deployment_type) == "kubeadm"
}

/// A stacked etcd runs on the control plane, whatever its group lists.
fn stack_etcd(reader: &Reader, hosts: &mut Vec<Host>) {
    if let Some(host) = hosts.iter().find(|host| host.roles.etcd != host.roles.control_plane) {
        let only = if host.roles.etcd { ETCD } else { CONTROL_PLANE };
        let place = reader.cluster().place(&var::etcd_deployment_type);
        reader.report(
            Diagnostic::warning(format!(
                "a stacked etcd ({place}) runs on exactly the control-plane hosts, \
                 although {} is only in `{only}`",
                host.name
            ))
            .at(reader.inventory.group_origin(ETCD))
            .hint("make both groups the same, or write `etcd_deployment_type: host` for a systemd service on any hosts"),
        );
    }
    hosts.iter_mut().for_each(|host| host.roles.etcd = host.roles.control_plane);
    hosts.retain(|host| host.roles != Roles::default());
}

fn node_name<'a>(reader: &Reader<'a>, host: &'a Host) -> String {
    let (settings, variable) = (reader.host(host), &var::kube_override_hostname);
    let name =
        settings.get::<String>(variable).map_or(host.node.clone(), |name| name.to_lowercase());
    let problem = if settings.waits(variable) {
        "a node name cannot depend on facts".into()
    } else if is_node_name(&name) {
        return name;
    } else {
        format!("{name:?} is not a valid node name")
    };
    reader.report(
        Diagnostic::error(problem)
            .at(settings.origin(variable).or_else(|| reader.inventory.host_origin(&host.name)))
            .hint(
                "rename the host, or set `kube_override_hostname`: \
                 at most 63 letters, digits, `-` and `.`",
            ),
    );
    host.node.clone()
}

/// The name is also the value of the label `kubernetes.io/hostname`.
fn is_node_name(name: &str) -> bool {
    name.len() <= 63 && DNS_NAME.matches(name)
}
