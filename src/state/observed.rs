//! The observed state of the nodes and the API.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::SystemTime;

use ipnetwork::IpNetwork;
use serde_json::Value;

use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::{Component, Mode};
use crate::k8s::object::ObjectId;
use crate::model::Taint;
use crate::model::record::{Record, SERVED_PATH};

/// Marks a Node that bootstrap cordoned for a drain, as opposed to one that a user cordoned.
pub const DRAINED: &str = "bootstrap/drained";

#[derive(Clone, Debug)]
pub struct Observed {
    /// By the operator's clock.
    pub now: SystemTime,
    /// The nodes whose probes all succeeded.
    pub nodes: BTreeMap<String, NodeState>,
    /// Why each of the other nodes is set aside. Their state is unknown.
    pub unreachable: BTreeMap<String, String>,
    /// `None` if no API server answers in full. Its objects are then unknown, not absent.
    pub api: Option<ApiState>,
}

impl Observed {
    /// etcd's members, if any of them has quorum.
    pub fn membership(&self) -> Option<&Membership> {
        self.nodes.values().find_map(|node| node.membership.as_ref())
    }

    /// The last CNI switch, unless it has been cleaned up.
    pub fn switch(&self) -> Option<&crate::model::switch::Progress> {
        self.api.as_ref()?.switch.as_ref()
    }

    pub fn is_out_of_space(&self) -> bool {
        self.nodes.values().flat_map(|node| &node.etcd_status).any(|status| status.out_of_space)
    }

    /// Whether any node has ever been part of a working control plane.
    pub fn has_served(&self) -> bool {
        self.nodes.values().any(|node| node.files.contains_key(SERVED_PATH))
    }
}

/// Times in here are by the node's clock.
#[derive(Clone, Debug)]
pub struct NodeState {
    pub now: SystemTime,
    pub record: Option<Record>,
    pub addresses: Vec<IpAddr>,
    /// The probed paths that exist.
    pub files: BTreeMap<String, FileState>,
    /// By artifact name.
    pub receipts: BTreeMap<String, Receipt>,
    /// The digests of the archives whose images are all there.
    pub images: BTreeSet<Digest>,
    /// By path for which a role sets an owner: the UID and GID, if the accounts exist.
    pub accounts: BTreeMap<String, Option<(u32, u32)>>,
    pub packages: BTreeSet<String>,
    pub sysctls: BTreeMap<String, String>,
    /// The names of the guarded commands that have nothing to do, and of the checks that pass.
    pub satisfied: BTreeSet<String>,
    pub units: BTreeMap<String, Unit>,
    /// When each running static pod's container started.
    pub pods: BTreeMap<Component, SystemTime>,
    /// The components that answer their health check, an etcd under systemd included.
    pub healthy: BTreeSet<Component>,
    pub rendering: Rendering,
    pub etcd_data: bool,
    /// As this node's member sees it, if it has quorum.
    pub membership: Option<Membership>,
    pub etcd_status: Option<EtcdStatus>,
    /// Errors are preflight failures that block a first install or a change to this node. Warnings
    /// are its [ailments](Self::ailments).
    pub unfit: Vec<Diagnostic>,
}

impl NodeState {
    /// A machine with nothing on it.
    pub fn bare(now: SystemTime) -> Self {
        Self {
            now,
            record: None,
            addresses: Vec::new(),
            files: BTreeMap::new(),
            receipts: BTreeMap::new(),
            images: BTreeSet::new(),
            accounts: BTreeMap::new(),
            packages: BTreeSet::new(),
            sysctls: BTreeMap::new(),
            satisfied: BTreeSet::new(),
            units: BTreeMap::new(),
            pods: BTreeMap::new(),
            healthy: BTreeSet::new(),
            rendering: Rendering::Unknown,
            etcd_data: false,
            membership: None,
            etcd_status: None,
            unfit: Vec::new(),
        }
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.get(path)?.content.as_ref().map(|content| content.text.as_str())
    }

    /// Notes that the file has the block with this digest, for a file whose text was not read.
    pub fn note_block(&mut self, path: &str, block: Digest) {
        self.satisfied.insert(block_check(path, block));
    }

    pub fn has_block(&self, path: &str, block: Digest) -> bool {
        self.satisfied.contains(&block_check(path, block))
    }

    pub fn is_active(&self, unit: &str) -> bool {
        self.units.get(unit).is_some_and(|unit| unit.active)
    }

    /// Whether a file or binary was written after `start`. A time in the future says only that
    /// the clock was set back.
    pub fn is_newer(&self, path: &str, start: SystemTime) -> bool {
        let program = || {
            self.receipts.values().find_map(|receipt| receipt.programs.get(path)?.metadata.as_ref())
        };
        let metadata = self.files.get(path).map(|file| &file.metadata).or_else(program);
        metadata.is_some_and(|metadata| start < metadata.modified && metadata.modified <= self.now)
    }
}

fn block_check(path: &str, block: Digest) -> String {
    format!("<block {block} in {path}>")
}

#[derive(Clone, Debug)]
pub struct FileState {
    pub metadata: Metadata,
    /// `None` for a directory.
    pub content: Option<Contents>,
}

#[derive(Clone, Debug)]
pub struct Metadata {
    pub mode: Mode,
    /// User and group.
    pub owner: (u32, u32),
    pub modified: SystemTime,
}

/// May be a key, so it prints as its digest.
#[derive(Clone)]
pub struct Contents {
    pub digest: Digest,
    pub text: String,
}

impl Contents {
    pub fn new(bytes: &[u8]) -> Self {
        Self { digest: Digest::of(bytes), text: String::from_utf8_lossy(bytes).into_owned() }
    }

    /// For a file of which the node has sent only the digest.
    pub fn unread(digest: Digest) -> Self {
        Self { digest, text: "(too large to show)\n".into() }
    }
}

impl std::fmt::Debug for Contents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.digest.fmt(f)
    }
}

/// What was installed from one artifact.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub source: Digest,
    pub programs: BTreeMap<String, Program>,
}

#[derive(Clone, Debug)]
pub struct Program {
    /// `None` if it is gone.
    pub metadata: Option<Metadata>,
    /// Whether it still has the bytes that were installed.
    pub intact: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub active: bool,
    pub enabled: bool,
    /// Whether systemd has yet to read the unit's file as it is now.
    pub definition_changed: bool,
    pub started: Option<SystemTime>,
    /// When it last started or reloaded.
    pub loaded: Option<SystemTime>,
    /// Whether the role's check fails.
    pub failing: bool,
}

pub type Manifests = BTreeMap<Component, String>;

/// The static pod manifests that kubeadm renders from the desired configuration on this node.
#[derive(Clone, Debug, PartialEq)]
pub enum Rendering {
    /// kubeadm, or something that it reads, is not in place yet.
    Unknown,
    /// Cached on the node by an earlier run with the same input.
    Kept(Manifests),
    Fresh(Manifests),
    /// kubeadm rejects the configuration, with this message.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    pub cluster_id: u64,
    pub leader: u64,
    pub members: Vec<Member>,
}

/// The status that an etcd member reports.
#[derive(Clone, Debug)]
pub struct EtcdStatus {
    pub version: semver::Version,
    /// The database size, in bytes.
    pub size: u64,
    pub in_use: u64,
    pub out_of_space: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: u64,
    /// Empty for a learner that has never run.
    pub name: String,
    pub peer_url: String,
    pub learner: bool,
    /// Whether it has ever served clients.
    pub started: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ApiState {
    pub nodes: BTreeMap<String, NodeObject>,
    /// The requested objects that exist, without status and server-managed metadata.
    pub objects: BTreeMap<ObjectId, Value>,
    /// The server-side dry run of each desired object: the resulting object, or the `Status` of the
    /// failure. Read it through [`dry_run`](Self::dry_run).
    pub applied: BTreeMap<ObjectId, Value>,
    /// Workloads whose pods are not all current and ready.
    pub unsettled: BTreeSet<ObjectId>,
    /// The conditions that are true of `objects`.
    pub conditions: BTreeSet<(ObjectId, String)>,
    /// The `namespace/name` of DaemonSets, each with a node on which its pod is ready.
    pub ready_daemons: BTreeSet<(String, String)>,
    pub requests: Vec<crate::k8s::pki::ServingRequest>,
    pub switch: Option<crate::model::switch::Progress>,
}

#[derive(Clone, Debug, Default)]
pub struct NodeObject {
    pub ready: bool,
    /// Whether it has the annotation [`DRAINED`].
    pub drained: bool,
    pub kubelet_version: String,
    pub boot_id: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// The status of each condition, by type.
    pub conditions: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub pod_ranges: Vec<IpNetwork>,
}
