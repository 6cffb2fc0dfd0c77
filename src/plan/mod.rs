//! `(Desired, Observed) -> Plan`, one file a topic. No I/O, no clock, no random numbers.

mod admission;
mod adopt;
mod api_server;
mod blocks;
mod bundles;
mod caution;
mod credentials;
mod defrag;
mod differences;
mod drain;
mod effect;
mod encryption;
mod endpoint;
mod etcd;
mod fences;
mod files;
pub mod gates;
mod graph;
mod leavers;
mod lifecycle;
mod lint;
mod membership;
mod network;
mod nodes;
mod objects;
mod operation;
mod owners;
mod ownership;
mod planner;
mod pods;
mod programs;
mod reboot;
mod records;
mod recovery;
mod removal;
mod renewal;
mod replacement;
mod restore;
mod roles;
mod rollback;
mod rollout;
mod roots;
pub mod safety;
mod scope;
mod serving;
mod skew;
mod step;
mod support;
pub mod switch;
mod upgrade;
mod wipe;

pub use adopt::adopt;
pub use defrag::defragmentation;
pub use graph::{Edge, Plan, StepId};
pub use lifecycle::{Lifecycle, Reboot, WipeSpec};
pub use lint::lint;
pub use network::{network_check, running_network};
pub use operation::*;
pub use reboot::reboots;
pub use recovery::{Recovery, Unpack};
pub use removal::removal;
pub use replacement::member_replacement;
pub(crate) use restore::after_failure as after_failed_restore;
pub use restore::{Origin, check_snapshot, restore};
pub use rollback::rollback;
pub use roots::held_root;
pub use scope::Scope;
pub use skew::newest_release;
pub use step::*;
pub use switch::SwitchOperation;
pub use wipe::reset;

use planner::Planner;
use switch::Switch;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::{Component, Desired};
use crate::state::Observed;

#[doc(hidden)]
pub use crate::compat::plan::*;

/// The steps that bring the cluster to what the inventory says, or why that must not be tried.
pub fn plan(desired: &Desired, observed: &Observed, scope: &Scope) -> Result<Plan, Diagnostics> {
    network::admit(desired, observed)?;
    converge(desired, observed, scope, Occasion::Apply)
}

/// The second plan of a restore or a rollback, which starts the cluster on the data of the first.
pub fn plan_after_restore(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    network::admit(desired, observed)?;
    converge(desired, observed, &Scope::default(), Occasion::Restore)
}

/// The same, with the pods moving to the inventory's network on the way.
pub fn plan_switch(
    desired: &Desired,
    observed: &Observed,
    switch: &Switch,
) -> Result<Plan, Diagnostics> {
    converge(desired, observed, &Scope::default(), Occasion::Switch(switch))
}

#[derive(Clone, Copy)]
enum Occasion<'a> {
    Apply,
    Restore,
    Switch(&'a Switch),
}

fn converge(
    desired: &Desired,
    observed: &Observed,
    scope: &Scope,
    occasion: Occasion<'_>,
) -> Result<Plan, Diagnostics> {
    let (observed, corrupt) = caution::without_corrupt_members(desired, observed)?;
    // A refusal would only say that the node cannot be reached.
    converge_sound_nodes(desired, &observed, scope, occasion, &corrupt).map_err(|mut refusals| {
        refusals.extend(corrupt.into_iter().map(Diagnostic::error));
        refusals
    })
}

fn converge_sound_nodes(
    desired: &Desired,
    observed: &Observed,
    scope: &Scope,
    occasion: Occasion<'_>,
    corrupt: &[String],
) -> Result<Plan, Diagnostics> {
    let switch = if let Occasion::Switch(switch) = occasion { Some(switch) } else { None };
    admission::check(desired, observed)?;
    scope.check(desired)?;
    let mut planner = Planner::new(desired, observed);
    planner.is_switching = switch.is_some();
    planner.plan.held_back = !corrupt.is_empty();
    planner.plan.notices = corrupt.to_vec();
    planner.explain_unhealthy();

    planner.check_skew()?;
    planner.pick_renewals();
    planner.keep_upgrades_apart(switch)?;
    planner.claim_nodes()?;
    planner.credentials()?;
    planner.roles()?;
    planner.pull_images();
    planner.render_manifests();
    let etcd = planner.etcd()?;
    let api_servers = planner.api_servers(&etcd)?;
    let kubelets = planner.wake_kubelets(&api_servers);
    planner.leader_elected(Component::ControllerManager, &kubelets);
    planner.leader_elected(Component::Scheduler, &kubelets);
    planner.kubeadm_files();
    let api = planner.api(&api_servers);
    let upgraded = planner.upgraded_servers(&api_servers);
    if matches!(occasion, Occasion::Restore) {
        planner.restore_fences(&api);
    }
    planner.lift_cordons(&api);
    planner.renew_nodes(&api, upgraded)?;
    let control_plane_ready = planner.nodes(&api);
    planner.prepare_joins(&api);
    planner.serving_certificates(&api);
    planner.gates(&api);
    if let Some(switch) = switch {
        planner.switch_network(switch, &api)?;
        planner.bundles(&api, &[], |bundle| !switch.applies(bundle));
    } else {
        let applies = planner.bundles(&api, &control_plane_ready, |_| true);
        planner.prune(&api, applies);
        planner.check_network(&api);
    }
    planner.hold_kube_proxy(upgraded);
    planner.late_roles()?;
    planner.release_leftovers()?;
    planner.prepare_upgrade()?;
    planner.settle_records()?;
    planner.hold_back_blind_changes();
    planner.hold_back_unsafe_stops();

    let rollouts = std::mem::take(&mut planner.rollouts);
    let mut plan = scope.narrow(planner.finish(), desired);
    rollout::keep_one_node_first(&mut plan, &rollouts);
    checked(programs::downloads_first(plan), desired, observed)
}

/// How every plan ends that may stop something.
fn checked(mut plan: Plan, desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    caution::announce_outages(&mut plan, desired, observed);
    lint(&plan, desired, observed)?;
    Ok(plan)
}
