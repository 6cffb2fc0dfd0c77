//! The typed [`Cluster`], what nodes say of themselves, and the records that bootstrap stores.

mod addons;
pub mod backup;
mod cluster;
pub(crate) mod cni;
pub(crate) mod compatibility;
mod control_plane;
mod draining;
pub(crate) mod extra_toml;
mod facts;
mod network;
mod node;
mod os;
mod readiness;
pub mod record;
mod runtime;
mod signing_key;
mod supply;
pub mod switch;
mod system;
mod unit;

pub use addons::*;
pub use cluster::*;
pub use cni::{Cni, NetworkMode, NetworkPlugin};
pub use control_plane::*;
pub use draining::*;
pub use facts::*;
pub use network::*;
pub use node::*;
pub use os::*;
pub use readiness::*;
pub use runtime::*;
pub use signing_key::*;
pub use supply::*;
pub use system::*;
pub(crate) use unit::BuiltInUnit;
