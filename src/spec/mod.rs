//! Variables and facts to one typed, validated [`Cluster`]. Does no I/O.

mod cluster;
mod control_plane;
mod node;

pub use cluster::*;
pub use control_plane::*;
pub use node::*;
