//! Which hosts are in the cluster, in which roles and under which names.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::reader::Reader;
use super::variables::{self as var, DNS_NAME};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::inventory::Inventory;
use crate::model::Roles;

pub const CONTROL_PLANE: &str = "kube_control_plane";
pub const WORKERS: &str = "kube_node";
pub const ETCD: &str = "etcd";
pub const BALANCERS: &str = "kube_load_balancer";
pub const KUBERNETES: &str = "k8s_cluster";
pub const REFLECTORS: &str = "calico_rr";

/// Fills the groups that kubespray fills when it runs: the new names of old ones, and `k8s_cluster`.
pub fn prepare(mut inventory: Inventory) -> Result<Arc<Inventory>, Diagnostics> {
    let additions = [
        ("kube-master", CONTROL_PLANE),
        ("kube-node", WORKERS),
        ("calico-rr", REFLECTORS),
        ("k8s-cluster", KUBERNETES),
        (CONTROL_PLANE, KUBERNETES),
        (WORKERS, KUBERNETES),
        (REFLECTORS, KUBERNETES),
    ];
    for (from, to) in additions {
        let hosts = inventory.group(from).unwrap_or_default();
        let hosts: Vec<String> = hosts.into_iter().map(String::from).collect();
        if !hosts.is_empty() {
            inventory.add_to_group(to, &hosts)?;
        }
    }
    Ok(Arc::new(inventory))
}

#[derive(Clone, Debug)]
pub struct Host {
    /// As the inventory spells it.
    pub name: String,
    pub node: String,
    pub roles: Roles,
}

/// The hosts with a role, in the order of their names, each named after itself.
pub fn members(inventory: &Inventory) -> Vec<Host> {
    let mut roles = BTreeMap::<&str, Roles>::new();
    let mut grant = |group, role: fn(&mut Roles)| {
        for host in inventory.group(group).unwrap_or_default() {
            role(roles.entry(host).or_default());
        }
    };
    grant(CONTROL_PLANE, |roles| roles.control_plane = true);
    grant(WORKERS, |roles| roles.worker = true);
    grant(REFLECTORS, |roles| roles.route_reflector = true);
    grant(BALANCERS, |roles| roles.load_balancer = true);
    // Without the group, the control plane stands in. Only a stacked etcd may rely on that.
    let members = if inventory.group(ETCD).is_some() { ETCD } else { CONTROL_PLANE };
    grant(members, |roles| roles.etcd = true);

    let host =
        |(name, roles): (&str, _)| Host { name: name.into(), node: name.to_lowercase(), roles };
    roles.into_iter().map(host).collect()
}

/// The reader's hosts under their node names, in that order.
pub fn holders_of_data(inventory: &Inventory) -> std::collections::BTreeSet<String> {
    let holders =
        members(inventory).into_iter().filter(|it| it.roles.control_plane || it.roles.etcd);
    holders.map(|host| host.node).collect()
}

pub fn named(reader: &Reader) -> Vec<Host> {
    let mut hosts: Vec<Host> = reader
        .hosts
        .iter()
        .map(|host| Host { node: node_name(reader, host), ..host.clone() })
        .collect();
    hosts.sort_by(|a, b| a.node.cmp(&b.node));

    let mut owners = HashMap::new();
    for host in &hosts {
        if let Some(other) = owners.insert(&host.node, &host.name) {
            let place = reader.inventory.host_origin(other).map(|origin| format!(" ({origin})"));
            let (place, Host { name, node, .. }) = (place.unwrap_or_default(), host);
            reader.report(
                Diagnostic::error(format!(
                    "{other}{place} and {name} would both be the node {node}"
                ))
                .at(reader.inventory.host_origin(name))
                .hint("node names are in lower case and must differ: rename one of the hosts"),
            );
        }
    }
    hosts
}

fn node_name<'a>(reader: &Reader<'a>, host: &'a Host) -> String {
    let (settings, variable) = (reader.host(host), &var::kube_override_hostname);
    let name =
        settings.get::<String>(variable).map_or(host.node.clone(), |name| name.to_lowercase());
    let problem = if settings.waits(variable) {
        "a node's name cannot depend on its facts".into()
    } else if is_node_name(&name) {
        return name;
    } else {
        format!("{name:?} cannot be a node's name")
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
