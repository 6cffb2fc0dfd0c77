//! Backups: one file from which a cluster can be restored. See `docs/formats.md`.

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

/// A fully verified backup.
pub struct Backup {
    pub index: Index,
    pub snapshot: Snapshot,
}
