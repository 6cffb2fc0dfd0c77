//! States of the cluster in which no plan is safe.

use std::collections::BTreeSet;

use super::view::{NodeView, View};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::model::record::found::MANAGED_MARKER;
use crate::model::record::{RESTORING_PATH, Record};
use crate::model::{BuiltInUnit, KUBELET_ROOT_FLAG, SigningKey};
use crate::state::Rendering;

pub fn check(view: View<'_>) -> Result<(), Diagnostics> {
    let nodes = view.all_nodes();
    let mut refusals = Diagnostics::default();
    refusals.extend(half_restored(&nodes).or_else(|| lost_cluster(view, &nodes)));
    refusals.extend(of_nodes(view).iter().cloned());
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

/// The preconditions that do not depend on etcd's data, which a restore shares.
pub fn of_nodes(view: View<'_>) -> Diagnostics {
    let nodes = view.all_nodes();
    let mut refusals = Diagnostics::default();
    refusals.extend(two_clusters(&nodes));
    refusals.extend(view.desired.unread.clone());
    for &node in &nodes {
        if view.is_removed(node) {
            refusals.push(removed(node));
            continue;
        }
        refusals
            .extend(node.state.unfit.iter().filter(|it| it.severity == Severity::Error).cloned());
        refusals.extend(
            [
                foreign(node, &nodes),
                dropped_role(node),
                moved_kubelet(view, node),
                refused_configuration(node),
            ]
            .into_iter()
            .flatten(),
        );
    }
    refusals
}

fn half_restored(nodes: &[NodeView<'_>]) -> Option<Diagnostic> {
    let node = nodes.iter().find(|node| node.state.files.contains_key(RESTORING_PATH))?;
    let message =
        format!("a restore stopped halfway on {}, so the members' data may differ", node.name);
    Some(Diagnostic::error(message).hint("run the same `bootstrap restore` or `rollback` again"))
}

/// Refuses when no reachable node has the cluster's data, since the only possible plan would create
/// a second, empty cluster.
fn lost_cluster(view: View<'_>, nodes: &[NodeView<'_>]) -> Option<Diagnostic> {
    let View { cluster, observed, .. } = view;
    let hidden = view.unseen_data_holders();
    let has_data = nodes.iter().any(|node| node.state.etcd_data);
    let running =
        has_data && observed.has_served() && nodes.iter().any(|node| node.spec.roles.control_plane);
    if !running && !hidden.is_empty() {
        let message = format!(
            "{} cannot be reached, and may hold the cluster's data and keys",
            hidden.join(", ")
        );
        return Some(Diagnostic::error(message).hint(
            "bootstrap will not create a second cluster; bring the control plane back first",
        ));
    }
    if let Some(name) = hidden.iter().find(|name| cluster.unplaced.contains_key(**name)) {
        let message = format!("{name} cannot be reached, and the other nodes need its address");
        return Some(
            Diagnostic::error(message)
                .hint(format!("set `ip` for {name}, bring it up, or remove it from the inventory")),
        );
    }
    (!has_data && observed.has_served()).then(|| {
        Diagnostic::error("these nodes belonged to a cluster, but none of them has etcd data").hint(
            "bootstrap will not start an empty cluster in its place; restore the data \
                with `bootstrap restore`, or start again with `bootstrap reset`",
        )
    })
}

pub fn two_clusters(nodes: &[NodeView<'_>]) -> Option<Diagnostic> {
    let ids: Vec<_> = nodes
        .iter()
        .filter_map(|node| Some((node.name, node.state.membership.as_ref()?.cluster_id)))
        .collect();
    let (first, id) = ids.first()?;
    let (other, _) = ids.iter().find(|(_, other)| other != id)?;
    let message = format!("{first} and {other} are members of two different etcd clusters");
    Some(
        Diagnostic::error(message)
            .hint("an inventory describes one cluster; remove the other cluster's nodes from it"),
    )
}

/// Refuses a node that belongs to another cluster. The cases:
/// - It has a record: accepted.
/// - It has no etcd data, and no CA or only an unused, user-supplied one: accepted.
/// - It shares a CA with a node that has been applied (not merely adopted): accepted.
/// - Otherwise: refused.
fn foreign(node: NodeView<'_>, nodes: &[NodeView<'_>]) -> Option<Diagnostic> {
    if node.state.record.is_some() {
        return None;
    }
    let cas = |node: &NodeView<'_>| -> BTreeSet<String> {
        let copies = node
            .setup
            .roots
            .iter()
            .filter(|copy| matches!(copy.root, SigningKey::Kubernetes | SigningKey::Etcd));
        copies.filter_map(|copy| node.state.text(&copy.public).map(String::from)).collect()
    };
    let own = cas(&node);
    // A CA key without any issued certificate was supplied by the user for a new cluster.
    let has = |path: &str| node.state.files.contains_key(path);
    let is_unused = node.setup.roots.iter().any(|copy| copy.key.as_deref().is_some_and(has))
        && !node.setup.credentials.iter().any(|credential| has(credential.store.path()));
    if (own.is_empty() || is_unused) && !node.state.etcd_data {
        return None;
    }
    let vouches =
        |other: &&NodeView<'_>| other.state.record.as_ref().is_some_and(Record::is_applied);
    let known = nodes.iter().filter(vouches).any(|other| !cas(other).is_disjoint(&own));
    (!known).then(|| {
        Diagnostic::error(format!(
            "{} is part of a cluster that bootstrap did not build",
            node.name
        ))
        .hint(
            "adopt the cluster with `bootstrap adopt`, wipe the machine, or remove it \
            from the inventory",
        )
    })
}

fn removed(NodeView { name, .. }: NodeView<'_>) -> Diagnostic {
    Diagnostic::error(format!("{name} was removed from the cluster, and has not been wiped")).hint(
        format!(
            "a removed node must be reset before it can rejoin: wipe it with `bootstrap \
         remove-node {name}`, or remove it from the inventory"
        ),
    )
}

fn dropped_role(node: NodeView<'_>) -> Option<Diagnostic> {
    let record = node.state.record.as_ref()?;
    let (was, is) = (record.peers.get(node.name)?, node.spec.roles);
    let groups = [
        ("kube_control_plane", was.control_plane && !is.control_plane),
        ("etcd", was.etcd && !is.etcd),
        (
            "kube_node",
            record.owned.services.contains(BuiltInUnit::Kubelet.name()) && !is.kubernetes(),
        ),
    ];
    let (group, _) = groups.into_iter().find(|(_, dropped)| *dropped)?;
    let message = format!(
        "{} was set up as a member of {group}, and the inventory no longer lists it there",
        node.name
    );
    Some(Diagnostic::error(message).hint(format!(
        "`apply` does not remove roles from a node; put it back into \
                {group}, and run `bootstrap remove-node {}` before you change its \
                groups",
        node.name
    )))
}

/// kubelet would lose track of its pods' volumes.
fn moved_kubelet(view: View<'_>, node: NodeView<'_>) -> Option<Diagnostic> {
    let paths = &view.cluster.paths;
    let unit = node.state.text(&format!("{}/kubelet.service", paths.unit_dir))?;
    // `adopt` has checked the kubelet that another tool started.
    let is_running =
        unit.contains(MANAGED_MARKER) && node.state.is_active(BuiltInUnit::Kubelet.name());
    let flag = unit.rsplit_once(KUBELET_ROOT_FLAG).and_then(|(_, rest)| rest.split('"').next());
    let running = flag.map_or(&*paths.kubelet_dir, |root| root.trim_end_matches('/'));
    let wanted = node.spec.kubelet_root(paths);
    (is_running && running != wanted).then(|| {
        Diagnostic::error(format!(
            "{}'s kubelet has its data in {running}, not in {wanted}",
            node.name
        ))
        .hint("revert `--root-dir`, or first drain the node, stop kubelet and move the data")
    })
}

fn refused_configuration(node: NodeView<'_>) -> Option<Diagnostic> {
    let Rendering::Refused(output) = &node.state.rendering else { return None };
    // kubeadm's log lines have timestamps, which would make one error look like several.
    let cause: Vec<_> = output
        .lines()
        .filter(|line| !line.starts_with(['W', 'I']) && !line.contains("--v=5"))
        .collect();
    let message = format!("kubeadm rejects the control-plane configuration: {}", cause.join("\n"));
    Some(
        Diagnostic::error(message).hint(
            "check kubeadm_patches, kubeadm_config_patches and the components' extra settings",
        ),
    )
}
