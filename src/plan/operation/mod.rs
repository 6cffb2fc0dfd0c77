//! Everything that a plan can do. An operation carries all that was decided; the executor only
//! turns it into commands.

mod lifecycle;
mod recovery;
mod switch;

use std::collections::{BTreeMap, BTreeSet};

use ipnetwork::IpNetwork;
use serde::Serialize;
use serde_json::Value;

pub use self::lifecycle::{Lifecycle, Reboot, WipeSpec};
pub use self::recovery::{Recovery, Unpack};
pub use self::switch::SwitchOperation;
use crate::base::digest::Digest;
use crate::base::text::Text;
use crate::desired::kubeadm::RenderInput;
use crate::desired::objects::probes::NetworkCheck;
use crate::desired::{Binaries, Component, Credential, Mode};
use crate::k8s::encryption::{EncryptionConfig, Key};
use crate::k8s::flags::FlagEdits;
use crate::k8s::object::ObjectId;
use crate::model::BuiltInUnit;
use crate::model::{Artifact, SigningKey, Status, Taint};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Operation {
    /// Into the cache of the machine that runs the step. Fails unless the bytes have the digest.
    Download(Artifact),
    /// Generates a CA or the service account key. Like all secrets, it lives only in the executor's
    /// memory.
    CreateRoot(SigningKey),
    /// Outputs the CA or service account key that this node holds.
    LoadRoot {
        root: SigningKey,
        public: String,
        key: String,
    },
    /// Outputs a key for encryption at rest.
    CreateKey(Key),
    /// Outputs the keys in this node's encryption configuration.
    LoadKeys {
        path: String,
    },

    /// Stages binaries beside their destinations: those in `only`, or else all.
    Upload {
        binaries: Binaries,
        only: Option<BTreeSet<String>>,
    },
    /// Moves staged binaries into place and writes their receipt.
    Install {
        binaries: Binaries,
        only: Option<BTreeSet<String>>,
    },
    ImportImages(Artifact),
    InstallPackages(BTreeSet<String>),

    MakeDirectory {
        path: String,
        mode: Mode,
    },
    WriteFile {
        path: String,
        mode: Mode,
        content: Content,
        expect: Expect,
    },
    /// Also sets the owner to root.
    SetMode {
        path: String,
        mode: Mode,
    },
    SetOwner {
        path: String,
        user: String,
    },
    Remove {
        path: String,
    },
    /// Copies files aside that were there before bootstrap.
    KeepOriginals(BTreeSet<String>),
    Issue(Credential),
    SetSysctl {
        key: String,
        value: String,
    },
    /// A role's own shell command.
    Run(String),

    ReloadSystemd,
    Service {
        name: String,
        action: ServiceAction,
    },
    /// With `settle`, the service must also stay up for a moment.
    AwaitService {
        name: String,
        check: Option<String>,
        settle: bool,
    },

    /// A role's static pod: takes its manifest away and waits until it has ended.
    StopRolePod {
        name: String,
    },
    AwaitRolePod {
        name: String,
        check: Option<String>,
    },

    /// Outputs this node's manifests, and keeps them for later plans.
    RenderManifests(RenderInput),
    /// Takes the manifest away and waits until the container has ended.
    StopPod(Component),
    AwaitHealthy(Component),
    /// Fails unless this node's etcd member or API server [may stop](super::safety::Census::may_stop)
    /// now. `urls` are the other API servers.
    RequireOthers {
        component: Component,
        urls: Vec<String>,
    },

    /// Transfers etcd leadership if this node's member is the leader.
    HandOverLeadership,
    /// Saves and verifies a snapshot on this node.
    SnapshotEtcd,
    RemoveMember {
        id: u64,
    },
    AddLearner {
        name: String,
        peer_url: String,
    },
    PromoteLearner {
        peer_url: String,
    },

    Recovery(Recovery),

    /// Waits until the API answers through the control-plane endpoint.
    AwaitEndpoint,
    /// Has kubeadm create the RBAC and `cluster-info` that admins and joining nodes need.
    PrepareJoins,
    ApplyObjects(Vec<Value>),
    DeleteObjects(Vec<ObjectId>),
    AwaitRollout(ObjectId),
    AwaitCondition {
        object: ObjectId,
        condition: String,
    },
    /// A strategic patch. An object that is gone needs none.
    PatchObject {
        object: ObjectId,
        patch: Value,
    },
    /// Runs pods on all the nodes, and removes them again.
    CheckNetwork(NetworkCheck),
    /// Approves kubelet's serving CSRs whose SANs are all in `names`, until it has a certificate.
    ApproveServing {
        node: String,
        names: Vec<String>,
    },
    Switch(SwitchOperation),
    /// Reads and writes back every object of these resources.
    RewriteObjects(Vec<String>),
    /// Waits for the node to register first.
    UpdateNode(NodeUpdate),
    AwaitReady {
        node: String,
    },

    Lifecycle(Lifecycle),
}

impl From<Recovery> for Operation {
    fn from(recovery: Recovery) -> Self {
        Self::Recovery(recovery)
    }
}

/// All but the first two refer to the output of an earlier operation.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Content {
    Text(Text),
    /// A block that many nodes share, and what one of them has around it.
    Framed {
        before: String,
        block: Text,
        after: String,
    },
    RootPublic(SigningKey),
    RootKey(SigningKey),
    Encryption(EncryptionConfig),
    Manifest {
        component: Component,
        flags: FlagEdits,
    },
}

/// The state that a file must be in for a write to go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Expect {
    Absent,
    Content(Digest),
    /// A package or an earlier step of the plan may write it first.
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ServiceAction {
    Enable,
    /// Starts it, too.
    Restart,
    Reload,
    /// Stops and disables it.
    Retire,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct NodeUpdate {
    pub node: String,
    /// In these three, `None` removes the entry.
    pub labels: BTreeMap<String, Option<String>>,
    pub annotations: BTreeMap<String, Option<String>>,
    pub conditions: BTreeMap<String, Option<Status>>,
    pub add_taints: Vec<Taint>,
    /// As `key:effect`.
    pub remove_taints: Vec<String>,
    pub pod_ranges: Vec<IpNetwork>,
}

impl From<SwitchOperation> for Operation {
    fn from(operation: SwitchOperation) -> Self {
        Self::Switch(operation)
    }
}

impl Operation {
    pub(super) fn on_unit(unit: BuiltInUnit, action: ServiceAction) -> Self {
        Self::Service { name: unit.name().into(), action }
    }
}
