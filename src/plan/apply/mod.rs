//! Plans an apply, with one file per topic.
//!
//! Each topic is a function that takes the results of the topics that it depends on, so a wrong
//! order does not compile. `converge` is the whole procedure.

mod api;
mod api_server;
pub(super) mod credentials;
mod differences;
pub(super) mod downloads;
pub(super) mod drain;
pub(super) mod encryption;
mod endpoint;
pub(super) mod etcd;
pub(super) mod fences;
pub mod gates;
mod hold_back;
mod key_copies;
pub(super) mod kubelet_ca;
mod manifests;
mod multus;
pub(super) mod network;
mod node_upgrade;
mod nodes;
pub(super) mod ownership;
mod parking;
mod pods;
pub(super) mod records;
pub(super) mod role;
pub(super) mod role_steps;
mod roles;
pub(super) mod serving_certs;
pub(super) mod signing_keys;
mod skew;
mod support;
pub mod switch;
mod upgrade;
mod vip;

use self::encryption::KeyChoice;
use self::node_upgrade::NodeUpgrades;
use self::pods::StaticPods;
use self::switch::Switch;
use super::builder::{Builder, Draft};
use super::view::View;
use super::{Plan, Scope, outages, preconditions};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::objects::ManifestSet;
use crate::desired::{Component, Desired};
use crate::state::Observed;

/// Plans the steps that make the cluster match the inventory, or returns why that is refused.
pub fn plan(desired: &Desired, observed: &Observed, scope: &Scope) -> Result<Plan, Diagnostics> {
    network::require_same_cni(desired, observed)?;
    plan_for(PlanKind::Apply, desired, observed, scope)
}

/// The second plan of a restore or a rollback, which starts the cluster on the data of the first.
pub fn plan_after_restore(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    network::require_same_cni(desired, observed)?;
    plan_for(PlanKind::Restore, desired, observed, &Scope::default())
}

/// An apply that also moves the pods to the inventory's CNI.
pub fn plan_switch(
    desired: &Desired,
    observed: &Observed,
    switch: &Switch,
) -> Result<Plan, Diagnostics> {
    plan_for(PlanKind::Switch(switch), desired, observed, &Scope::default())
}

/// An apply that also replaces the key for encryption at rest.
pub(super) fn plan_with_new_key(
    desired: &Desired,
    observed: &Observed,
) -> Result<Plan, Diagnostics> {
    network::require_same_cni(desired, observed)?;
    plan_for(PlanKind::NewEncryptionKey, desired, observed, &Scope::default())
}

/// One stop of a longer upgrade. Only etcd, the control plane and the CNI move, so no node is drained.
pub(crate) fn plan_stop(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    network::require_same_cni(desired, observed)?;
    let holders =
        desired.cluster.nodes.values().filter(|it| it.roles.control_plane || it.roles.etcd);
    let nodes = Some(holders.map(|node| node.name.clone()).collect());
    plan_for(PlanKind::Stop, desired, observed, &Scope { nodes, tags: None })
}

/// Whether the API servers can verify the kubelets only in a later plan.
pub(crate) fn defers_kubelet_ca(desired: &Desired, observed: &Observed) -> bool {
    kubelet_ca::awaited(View::new(desired, observed)).is_some()
}

#[derive(Clone, Copy)]
enum PlanKind<'a> {
    Apply,
    Stop,
    Restore,
    NewEncryptionKey,
    Switch(&'a Switch),
}

impl PlanKind<'_> {
    fn key_choice(self) -> KeyChoice {
        match self {
            Self::NewEncryptionKey => KeyChoice::Replace,
            Self::Apply | Self::Stop | Self::Restore | Self::Switch(_) => KeyChoice::Keep,
        }
    }
}

fn plan_for(
    kind: PlanKind<'_>,
    desired: &Desired,
    observed: &Observed,
    scope: &Scope,
) -> Result<Plan, Diagnostics> {
    let (observed, corrupt) = hold_back::without_corrupt_members(View::new(desired, observed))?;
    let view = View::new(desired, &observed);
    let mut builder = Builder::new(view);
    corrupt.iter().for_each(|notice| builder.skip(notice.clone()));
    // Add the corruption to any refusal, which would otherwise only say that the node is set aside.
    let planned = converge(view, &mut builder, kind, scope);
    parking::hold_clients(&mut builder);
    planned.and_then(|()| finish(view, builder.into_draft(), scope)).map_err(|mut refusals| {
        refusals.extend(corrupt.into_iter().map(Diagnostic::error));
        refusals
    })
}

fn converge(
    view: View<'_>,
    builder: &mut Builder,
    kind: PlanKind<'_>,
    scope: &Scope,
) -> Result<(), Diagnostics> {
    let is_switching = matches!(kind, PlanKind::Switch(_));
    preconditions::check(view)?;
    scope.check(view.desired)?;
    skew::check(view)?;
    let is_stop = matches!(kind, PlanKind::Stop);
    let node_upgrades =
        if is_stop { NodeUpgrades::postponed(view)? } else { NodeUpgrades::due(view) };
    if is_switching {
        upgrade::refuse_during_switch(view, &node_upgrades)?;
    }
    hold_back::explain_unhealthy(view, builder);

    // The machines
    let claimed = records::claim_nodes(view, builder, is_switching)?;
    let credentials = credentials::issue_all(view, builder, claimed)?;
    let mut role_steps = roles::set_up(view, builder, credentials, &node_upgrades, is_switching)?;
    upgrade::pull_images(view, builder, &role_steps, &node_upgrades);

    // The control plane
    let mut pods = StaticPods::render(view, builder, &mut role_steps);
    let etcd = etcd::converge(view, builder, &mut pods, !is_stop && scope.tags.is_none())?;
    let servers = api_server::roll_out(view, builder, &mut pods, &etcd, kind.key_choice())?;
    let kubelets = nodes::wake_kubelets(view, builder, pods.role_steps, &servers);
    for component in [Component::ControllerManager, Component::Scheduler] {
        pods::roll_out(view, builder, &mut pods, component, &kubelets);
    }
    let control_plane = pods.write_kubeadm_files(view, builder);
    let recovered = etcd::outage::await_recovery(view, builder, &etcd);
    let api = api::await_endpoint(view, builder, &role_steps, &servers, recovered);

    if is_stop {
        let is_cni = |set: &ManifestSet| set.name == view.cluster.network.fabric.plugin.name();
        manifests::apply(view, builder, &api, &control_plane, &[], is_cni);
        let guarded = upgrade::guard_stop(view, builder, &control_plane)?;
        records::note_stop(view, builder, guarded);
        return Ok(());
    }

    // The Node objects
    if matches!(kind, PlanKind::Restore) {
        fences::restore(view, builder, &api);
        network::restart_proxies(view, builder, &api);
    }
    let upgraded = node_upgrades.roll_out(view, builder, &mut role_steps, &api, etcd.deferred)?;
    let registered = nodes::register(view, builder, &role_steps, is_switching, &api, &upgraded);
    api::create_join_objects(view, builder, &api, &control_plane);
    serving_certs::approve(view, builder, &role_steps, &api, &registered);
    gates::enforce(view, builder, &api, &registered);

    // The CNI and the add-ons
    let applied = if let PlanKind::Switch(switch) = kind {
        switch.add_phases(view, builder, &api)?;
        manifests::apply(view, builder, &api, &control_plane, &[], |set| !switch.applies(set))
    } else {
        let ready = &registered.control_plane_ready;
        let applied = manifests::apply(view, builder, &api, &control_plane, ready, |_| true);
        manifests::prune(view, builder, &api, &applied);
        network::verify(view, builder, &api, &applied);
        applied
    };
    upgrade::delay_kube_proxy(builder, &api, &applied);

    // Steps that depend on everything above
    let finished = roles::set_up_late(view, builder, role_steps, &upgraded, &applied)?;
    let released = ownership::release_leftovers(view, builder, is_switching, finished)?;
    let guarded = upgrade::guard_restarts(view, builder, &upgraded, &control_plane, released)?;
    Ok(records::settle(view, builder, is_switching, guarded)?)
}

fn finish(view: View<'_>, mut draft: Draft, scope: &Scope) -> Result<Plan, Diagnostics> {
    hold_back::blind_changes(view, &mut draft);
    hold_back::unsafe_stops(view, &mut draft);
    let plan = downloads::put_first(draft.narrow(scope, view.desired));
    outages::announce_and_lint(plan, view)
}
