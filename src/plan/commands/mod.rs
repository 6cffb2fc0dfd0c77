//! The planners of the commands other than `apply`.

pub mod adopt;
pub mod defrag;
pub mod reboot;
pub mod removal;
mod removal_targets;
pub mod replacement;
pub mod restore;
pub mod rollback;
pub mod rotate;
pub mod upgrade;
pub mod wipe;
