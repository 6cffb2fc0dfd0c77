//! Replaces etcd's data. The plan leaves a stopped cluster whose members all have the same new
//! data; an ordinary plan, made afterwards, installs what is missing and starts it.

mod preconditions;
mod rotated_keys;
mod snapshot;
mod steps;

use crate::base::diagnostic::Diagnostics;
use crate::desired::Desired;
use crate::model::backup::Index;
use crate::plan::apply::{downloads, records};
use crate::plan::builder::Builder;
use crate::plan::view::View;
use crate::plan::{Edge, Plan, lint};
use crate::state::Observed;

pub use snapshot::check_snapshot;
pub(crate) use steps::after_failure;

/// Where the data comes from. Only a backup also replaces the nodes' keys.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Backup(&'a Index),
    /// A snapshot that is on a node.
    Snapshot {
        node: &'a str,
        path: &'a str,
    },
    /// The data of a member that has lost quorum.
    Survivor(&'a str),
}

/// The versions in `desired` must be those that wrote the data. They replace the recorded ones,
/// so the next plan installs them and sees no upgrade.
pub fn restore(
    desired: &Desired,
    observed: &Observed,
    origin: Origin<'_>,
) -> Result<Plan, Diagnostics> {
    let view = View::of_existing(desired, observed);
    let mut builder = Builder::new(view);
    preconditions::check(view, origin)?;
    preconditions::announce(view, &mut builder);

    records::claim_nodes(view, &mut builder, false)?;
    steps::download_binaries(view, &mut builder);
    let source = steps::read_origin(view, &mut builder, origin);
    let (mut prepared, installs) = steps::unpack_everywhere(view, &mut builder, origin, source);
    prepared.extend(steps::save_present_data(view, &mut builder));
    let prepared = builder.join(prepared, Edge::Needs);
    let mut halted = steps::halt(view, &mut builder, prepared);
    if let Origin::Backup(index) = origin {
        rotated_keys::announce(view, &mut builder, index);
        halted = rotated_keys::drop_serving_certificates(view, &mut builder, index, halted);
    }
    let replaced = steps::replace_data(view, &mut builder, origin, installs, halted);
    steps::conclude(view, &mut builder, replaced);

    let plan = downloads::put_first(builder.finish());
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
