//! Replaces etcd's data. The plan leaves a stopped cluster whose members all have the same new
//! data; an ordinary plan, made afterwards, installs what is missing and starts it.

mod admission;
mod snapshot;
mod steps;

pub use snapshot::check_snapshot;
pub(crate) use steps::after_failure;

use super::planner::Planner;
use super::{Edge, Plan, lint, programs};
use crate::base::diagnostic::Diagnostics;
use crate::desired::Desired;
use crate::model::backup::Index;
use crate::state::Observed;

/// Where the data comes from. All but a backup leave the nodes their keys.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Backup(&'a Index),
    /// A snapshot that is on a node.
    Snapshot {
        node: &'a str,
        path: &'a str,
    },
    /// What a member has that has lost quorum.
    Survivor(&'a str),
}

/// The versions in `desired` must be those that wrote the data. They replace the recorded ones,
/// so the next plan installs them and sees no upgrade.
pub fn restore(
    desired: &Desired,
    observed: &Observed,
    origin: Origin<'_>,
) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    planner.plan.first_install = false;
    planner.admit_restore(origin)?;
    planner.announce_restore();

    planner.claim_nodes()?;
    planner.fetch_programs();
    let source = planner.read_origin(origin);
    let (mut prepared, installs) = planner.unpack_everywhere(origin, source);
    prepared.extend(planner.save_present_data());
    let prepared = planner.join(prepared, Edge::Needs);
    let halted = planner.halt(prepared);
    let replaced = planner.replace_data(origin, installs, halted);
    planner.conclude_restore(replaced);

    let plan = programs::downloads_first(planner.finish().0);
    lint(&plan, desired, observed)?;
    Ok(plan)
}

impl std::fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Backup(index) => write!(f, "the backup of {}", index.taken),
            Self::Snapshot { node, path } => write!(f, "{path} on {node}"),
            Self::Survivor(node) => write!(f, "the member on {node}"),
        }
    }
}
