//! What this run has downloaded to and staged on each node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use crate::base::digest::Digest;
use crate::desired::Binaries;

/// Digests by path on a node.
pub(super) type BinaryDigests = BTreeMap<String, Digest>;

#[derive(Default)]
pub(super) struct Transfers(Mutex<Done>);

/// Keyed by node name and the digest of the download or source.
#[derive(Default)]
pub(super) struct Done {
    pub fetched: BTreeSet<(String, Digest)>,
    pub staged: BTreeMap<(String, Digest), BinaryDigests>,
}

impl Transfers {
    pub fn programs(&self, host: &str, binaries: &Binaries) -> Result<BinaryDigests> {
        let programs = self.done().staged.get(&(host.into(), binaries.source())).cloned();
        programs.with_context(|| format!("no earlier step uploaded {}", binaries.name))
    }

    /// The digest of what this run has uploaded for a path.
    pub fn staged(&self, host: &str, path: &str) -> Option<Digest> {
        let done = self.done();
        let mut uploads = done.staged.iter().filter(|((node, _), _)| node == host);
        uploads.find_map(|(_, programs)| programs.get(path).copied())
    }

    pub fn done(&self) -> MutexGuard<'_, Done> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
