//! The record that each node keeps of what bootstrap owns there. See `docs/formats.md`.

pub mod found;
mod removal;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail};
use semver::Version;
use serde::{Deserialize, Serialize};

pub use removal::*;
pub use upgrade::*;

pub use super::identity::Identity;
pub use super::peer::{Peer, Removal, Removals};
use crate::base::digest::Digest;
use crate::k8s::object::ObjectId;

/// The directory of records and working files. It is fixed, because it is read before any setting.
pub const STATE_DIR: &str = "/var/lib/bootstrap";
pub const RECORD_PATH: &str = "/var/lib/bootstrap/record.json";
/// Exists once the node has been part of a working control plane or etcd.
pub const SERVED_PATH: &str = "/var/lib/bootstrap/served";
/// Records the key with which all stored objects are known to be encrypted.
pub const REWRITTEN_PATH: &str = "/var/lib/bootstrap/rewritten";
/// Exists while the members' data may be partly old and partly restored.
pub const RESTORING_PATH: &str = "/var/lib/bootstrap/restoring";
/// Records when etcd was last restored, and which nodes missed the restore.
pub const RESTORED_PATH: &str = "/var/lib/bootstrap/restored";
pub const RECORD_VERSION: u32 = 1;

/// A record written by a newer release. A damaged record only skips its node; this stops the
/// command.
#[derive(Debug, thiserror::Error)]
#[error("{path} has version {version}, from a newer bootstrap; upgrade bootstrap")]
pub(crate) struct NewerFormat {
    pub path: &'static str,
    pub version: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// The name under which this machine was set up.
    pub node: String,
    pub cluster: Identity,
    /// The installed version of each component, which is kept if the inventory sets none.
    pub versions: BTreeMap<String, Version>,
    /// The digests of the installed releases that were looked up upstream.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub published: crate::model::Published,
    /// This node, and on control-plane and etcd nodes all others too, so that a plan can account
    /// for unreachable nodes.
    pub peers: BTreeMap<String, Peer>,
    /// Tombstones of removed nodes. Kept on the nodes that list all peers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub removed: Removals,
    pub owned: Owned,
    /// The digest of the inventory that was last applied in full.
    pub inventory: Option<Digest>,
}

impl Record {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let damaged =
            || format!("{RECORD_PATH} is damaged; delete it, and the next apply writes it again");
        let document: serde_json::Value = serde_json::from_str(text).with_context(damaged)?;
        if let Some(version) =
            document["version"].as_u64().filter(|version| *version > RECORD_VERSION.into())
        {
            bail!(NewerFormat { path: RECORD_PATH, version });
        }
        serde_json::from_value(document).with_context(damaged)
    }

    /// Whether an apply has started on the node. False for one that has only been adopted.
    pub fn is_applied(&self) -> bool {
        ["kubelet", "etcd"].iter().any(|name| self.owned.services.contains(*name))
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record serialises") + "\n"
    }
}

/// What is removed from the node when the inventory no longer asks for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owned {
    pub files: BTreeSet<String>,
    pub services: BTreeSet<String>,
    /// Keys of labels, and `key:effect` of taints, on this node's Node object.
    pub labels: BTreeSet<String>,
    pub taints: BTreeSet<String>,
    pub annotations: BTreeSet<String>,
    /// `objects` and `gates` are recorded on control-plane nodes only.
    pub objects: BTreeSet<ObjectId>,
    pub gates: BTreeSet<GateMark>,
}

/// What a readiness rule may have put on any Node object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateMark {
    /// As `key:effect`.
    Taint(String),
    Annotation(String),
    Condition(String),
}

impl Owned {
    pub fn extend(&mut self, other: &Self) {
        self.files.extend(other.files.iter().cloned());
        self.services.extend(other.services.iter().cloned());
        self.labels.extend(other.labels.iter().cloned());
        self.taints.extend(other.taints.iter().cloned());
        self.annotations.extend(other.annotations.iter().cloned());
        self.objects.extend(other.objects.iter().cloned());
        self.gates.extend(other.gates.iter().cloned());
    }
}
