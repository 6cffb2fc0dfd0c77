//! `(Desired, Observed) -> Plan`, one file a topic. No I/O, no clock, no random numbers.

mod admission;
mod api_server;
mod credentials;
mod encryption;
mod endpoint;
mod etcd;
mod files;
mod graph;
mod lint;
mod membership;
mod nodes;
mod objects;
mod operation;
mod owners;
mod planner;
mod pods;
mod programs;
mod records;
mod roles;
mod rollout;
mod roots;
mod scope;
mod step;

pub use graph::{Edge, Plan, StepId};
pub use lint::lint;
pub use operation::*;
pub use scope::Scope;
pub use step::*;

use planner::Planner;

use crate::desired::{Component, Desired};
use crate::diagnostic::Diagnostics;
use crate::observe::Observed;

/// The steps that bring the cluster to what the inventory says, or why that must not be tried.
pub fn plan(desired: &Desired, observed: &Observed, scope: &Scope) -> Result<Plan, Diagnostics> {
    scope.check(desired)?;
    admission::check(desired, observed)?;
    let mut planner = Planner::new(desired, observed);

    planner.claim_nodes();
    planner.credentials()?;
    planner.roles()?;
    planner.render_manifests();
    let etcd = planner.etcd()?;
    let api_servers = planner.api_servers(&etcd)?;
    planner.leader_elected(Component::ControllerManager, &api_servers);
    planner.leader_elected(Component::Scheduler, &api_servers);
    planner.kubeadm_files();
    let api = planner.api(&api_servers);
    let control_plane_ready = planner.nodes(&api);
    planner.objects(&api, &control_plane_ready);
    planner.late_roles()?;
    planner.settle_records();

    let rollouts = std::mem::take(&mut planner.rollouts);
    let mut plan = scope.narrow(planner.finish(), &desired.cluster);
    rollout::keep_one_node_first(&mut plan, &rollouts);
    let plan = programs::downloads_first(plan);
    lint(&plan, desired, observed)?;
    Ok(plan)
}
