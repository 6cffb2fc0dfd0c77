//! What etcd's nodes keep from before the last upgrade, for `rollback`.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

pub const UPGRADE_PATH: &str = "/var/lib/bootstrap/upgrade/upgrade.json";
pub const UPGRADE_SNAPSHOT_PATH: &str = "/var/lib/bootstrap/upgrade/snapshot.db";
pub const UPGRADE_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upgrade {
    pub version: u32,
    /// Increases with each upgrade, which reveals the stale snapshot of a node that missed one.
    pub number: u32,
    pub from: Release,
    pub to: Release,
    /// The digests of the keys under which the snapshot's objects may be encrypted.
    pub keys: BTreeSet<Digest>,
}

/// The versions on which etcd's data depends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub kubernetes: Version,
    pub etcd: Version,
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Kubernetes {} with etcd {}", self.kubernetes, self.etcd)
    }
}

impl Upgrade {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let damaged = || format!("{UPGRADE_PATH} is damaged; delete it");
        let document: serde_json::Value = serde_json::from_str(text).with_context(damaged)?;
        if let Some(version) =
            document["version"].as_u64().filter(|it| *it > UPGRADE_VERSION.into())
        {
            bail!(
                "{UPGRADE_PATH} has version {version}, from a newer bootstrap; upgrade bootstrap"
            );
        }
        serde_json::from_value(document).with_context(damaged)
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record serialises") + "\n"
    }
}
