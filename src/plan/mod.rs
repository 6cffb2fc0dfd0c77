//! `(Desired, Observed) -> Plan`. No I/O, no clock, no random numbers.
//!
//! A planner reads a `View` of the cluster, asks [`safety`] what may stop, and adds steps to a
//! `Builder`. `apply/` plans an apply, one topic a file, and `commands/` plans every other command.
//! `lint/` then checks the finished plan on its own.

mod apply;
mod builder;
mod commands;
mod effect;
mod files;
mod graph;
mod lint;
mod operation;
mod outages;
mod preconditions;
pub mod safety;
mod scope;
mod step;
mod topic;
mod view;

pub use apply::network::{network_check, running_network};
pub use apply::signing_keys::held_root;
pub(crate) use apply::{defers_kubelet_ca, plan_stop};
pub use apply::{gates, plan, plan_after_restore, plan_switch, switch};
pub use commands::adopt::adopt;
pub(crate) use commands::adopt::adopt_with_workloads;
pub use commands::defrag::defragmentation;
pub use commands::reboot::reboots;
pub use commands::removal::removal;
pub use commands::replacement::member_replacement;
pub(crate) use commands::restore::after_failure as after_failed_restore;
pub use commands::restore::{Origin, check_snapshot, restore};
pub use commands::rollback::rollback;
pub use commands::rotate::{
    RotationStage, begin_rotation, continue_rotation, encryption_key_rotation,
};
pub use commands::upgrade::UpgradeCheck;
pub(crate) use commands::upgrade::{blockers, drained_nodes, starting_point};
pub use commands::wipe::reset;
pub use graph::{Edge, Plan, StepId};
pub use lint::lint;
pub use operation::*;
pub use scope::Scope;
pub use step::*;
pub use view::newest_release;

#[doc(hidden)]
pub use crate::compat::plan::*;
