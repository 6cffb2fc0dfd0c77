//! Roles, in their order, each rolled out over the nodes that have it.

use super::credentials::Credentials;
use super::downloads::{self, BEFORE_PACKAGES};
use super::manifests::Applied;
use super::node_upgrade::{self, NodeUpgrades, UpgradedNodes};
use super::role_steps::RoleSteps;
use super::vip::VrrpChange;
use super::{endpoint, role};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{BuiltInRole, Resource, Role, Rollout};
use crate::model::BuiltInUnit;
use crate::plan::builder::{Builder, Pace};
use crate::plan::view::{NodeView, View};
use crate::plan::{Edge, Kind};

/// Proof that the late roles are planned, and with them every step that installs something.
pub struct LateRoles(());

/// Every role but etcd's and the late ones.
pub fn set_up(
    view: View<'_>,
    builder: &mut Builder,
    credentials: Credentials,
    node_upgrades: &NodeUpgrades<'_>,
    is_switching: bool,
) -> Result<RoleSteps, Diagnostic> {
    let mut role_steps = RoleSteps::new(view, credentials);
    let is_first = |role: &Role| BEFORE_PACKAGES.into_iter().any(|it| role.is(it));
    roles_where(view, builder, &mut role_steps, node_upgrades, is_first)?;
    for node in view.all_nodes() {
        downloads::install_packages(builder, &mut role_steps, node);
    }
    // The etcd planner asks for its role's steps when it knows the membership.
    let is_elsewhere = |role: &Role| {
        role.rollout == Rollout::Etcd || is_switching && role.is(BuiltInRole::Network)
    };
    roles_where(view, builder, &mut role_steps, node_upgrades, |role| {
        !is_first(role) && !role.late && !is_elsewhere(role)
    })?;
    Ok(role_steps)
}

/// Sets up the roles that run after `cluster`, which stands for every step planned so far.
pub fn set_up_late(
    view: View<'_>,
    builder: &mut Builder,
    mut role_steps: RoleSteps,
    UpgradedNodes(node_upgrades): &UpgradedNodes<'_>,
    _: &Applied,
) -> Result<LateRoles, Diagnostic> {
    let so_far = builder.steps_where(|step| matches!(step.kind, Kind::Change | Kind::Wait));
    let cluster = builder.join(so_far, if view.first_install { Edge::Needs } else { Edge::After });
    for node in view.all_nodes() {
        role_steps.of_mut(node).roles.insert("cluster".into(), Vec::from_iter(cluster));
    }
    roles_where(view, builder, &mut role_steps, node_upgrades, |role| role.late)?;
    Ok(LateRoles(()))
}

fn roles_where<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &mut RoleSteps,
    node_upgrades: &NodeUpgrades<'_>,
    wanted: impl Fn(&Role) -> bool,
) -> Result<(), Diagnostic> {
    let nodes = view.all_nodes();
    for name in &view.desired.role_order {
        let with_role =
            |node: &NodeView<'a>| Some((*node, node.setup.role(name).filter(|role| wanted(role))?));
        let members: Vec<_> = nodes.iter().filter_map(with_role).collect();
        roll_out_role(view, builder, role_steps, node_upgrades, &members)?;
    }
    Ok(())
}

fn roll_out_role<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &mut RoleSteps,
    node_upgrades: &NodeUpgrades<'_>,
    members: &[(NodeView<'a>, &'a Role)],
) -> Result<(), Diagnostic> {
    let Some(&(_, role)) = members.first() else { return Ok(()) };
    let vrrp = VrrpChange::find(view, members);
    let mut restarts = Vec::new();
    for &(node, role) in members {
        let earlier = role_steps.after_named(node, &role.after);
        role_steps.of_mut(node).roles.insert(role.name.clone(), earlier);
        let Some(part) = node_upgrade::part_before_upgrade(node_upgrades, node, role) else {
            continue;
        };
        let pending = match &vrrp {
            Some(vrrp) => vrrp.pending_step(view, builder, role_steps, node, &part)?,
            None => role::pending_step(view, builder, role_steps, node, &part)?,
        };
        if pending.step.disruption.is_some() {
            restarts.push(pending);
        } else if !pending.step.is_empty() {
            let id = builder.add_pending(pending);
            role_steps.of_mut(node).roles.insert(role.name.clone(), vec![id]);
            if role.is(BuiltInRole::Kubelet) && !node.state.is_active(BuiltInUnit::Kubelet.name()) {
                role_steps.of_mut(node).kubelet_start = Some(id);
            }
        }
    }

    endpoint::await_new_endpoint(view, builder, role_steps, &mut restarts);
    // Repairs go first; vital nodes and then the VIP's holder go last.
    restarts.sort_by_key(|it| (!it.is_repair(), view.holds_vip(it.node), it.node.is_vital()));
    let pace = if role.rollout == Rollout::LoadBalancer { Pace::OneByOne } else { Pace::Batches };
    let restarts = builder.roll(restarts, pace);
    for &(node, id) in &restarts {
        role_steps.of_mut(node).roles.insert(role.name.clone(), vec![id]);
    }
    if let Some(vrrp) = vrrp {
        vrrp.start_standbys(builder, role_steps, &restarts);
    }

    for &(node, role) in members {
        let runtime = role_steps.after_named(node, &[&role.name]);
        for resource in &role.resources {
            if let Resource::Images(archive) = resource
                && let Some(import) =
                    downloads::import_images(builder, node, &role.name, archive, &runtime)
            {
                role_steps.of_mut(node).roles.entry(role.name.clone()).or_default().push(import);
            }
        }
    }
    Ok(())
}
