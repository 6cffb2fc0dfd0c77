//! One file from which a cluster can be built again. `docs/formats.md` has the format.

mod bolt;
mod cipher;
mod cipher_v1;
mod contents;
pub(crate) mod file;
mod snapshot;
#[cfg(test)]
mod tests;

pub use snapshot::Snapshot;

use crate::model::backup::Index;

/// A backup of which every byte has been checked.
pub struct Backup {
    pub index: Index,
    pub snapshot: Snapshot,
}
