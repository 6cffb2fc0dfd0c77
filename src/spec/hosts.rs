//! Which hosts are in the cluster, and in which roles.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::diagnostic::Diagnostics;
use crate::inventory::Inventory;
use crate::model::Roles;

pub const CONTROL_PLANE: &str = "kube_control_plane";
pub const WORKERS: &str = "kube_node";
pub const ETCD: &str = "etcd";
pub const BALANCERS: &str = "kube_load_balancer";
pub const KUBERNETES: &str = "k8s_cluster";
pub const REFLECTORS: &str = "calico_rr";

/// Adds the groups that kubespray creates at run time: new names of legacy groups, `k8s_cluster`.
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
    /// The inventory host name.
    pub name: String,
    pub node: String,
    pub roles: Roles,
}

/// The hosts that have a role, sorted by name. `kube_override_hostname` is not applied yet.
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
    // Without an `etcd` group, use the control plane. `groups::check` allows that only if stacked.
    let members = if inventory.group(ETCD).is_some() { ETCD } else { CONTROL_PLANE };
    grant(members, |roles| roles.etcd = true);

    let host =
        |(name, roles): (&str, _)| Host { name: name.into(), node: name.to_lowercase(), roles };
    roles.into_iter().map(host).collect()
}

/// The control-plane and etcd nodes.
pub fn holders_of_data(inventory: &Inventory) -> std::collections::BTreeSet<String> {
    let holders =
        members(inventory).into_iter().filter(|it| it.roles.control_plane || it.roles.etcd);
    holders.map(|host| host.node).collect()
}
