//! The operations that take a node out of service, for a while or for good.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use semver::Version;
use serde::Serialize;

use crate::model::Eviction;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Lifecycle {
    /// Cordons the node, unless it is cordoned, and evicts its pods. If that fails, it uncordons.
    /// A node that may be dead is given no time beyond its pods' grace periods.
    Drain {
        node: String,
        eviction: Eviction,
        may_be_dead: bool,
    },
    /// Uncordons the node only if bootstrap's drain cordoned it.
    Uncordon {
        node: String,
    },
    /// Gracefully stops this node's API server and load balancer.
    Withdraw,
    DeleteNode {
        node: String,
    },
    Wipe(WipeSpec),

    /// Pulls the images that the node lacks.
    PullImages(BTreeSet<String>),
    /// Saves and verifies the snapshot that `rollback` returns to.
    KeepSnapshot,
    /// Waits until the pods have been healthy for 30 s without a restart.
    AwaitSteadyPods(Vec<crate::desired::Component>),
    AwaitKubelet {
        node: String,
        version: Version,
    },

    /// Ends once the machine answers again.
    Reboot(Reboot),
    /// Waits until the node is Ready with a new boot ID.
    AwaitNewBoot {
        node: String,
        earlier_boot: String,
    },

    /// Drops etcd's history.
    Compact,
    Defragment,
    /// Fails if etcd still rejects writes.
    ClearSpaceAlarm,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reboot {
    pub command: String,
    /// The timeout for the machine to come back.
    pub patience: Duration,
}

/// What bootstrap owns on a node, beyond the binaries that its receipts list.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct WipeSpec {
    pub services: BTreeSet<String>,
    pub files: BTreeSet<String>,
    /// Files that bootstrap replaced, and whose originals come back.
    pub borrowed: BTreeSet<String>,
    /// Shared files that contain a bootstrap block.
    pub blocks: BTreeSet<String>,
    /// Directories that are removed if they end up empty.
    pub folders: BTreeSet<String>,
    /// On a Kubernetes node: the CNI whose interfaces, routes and rules are removed.
    pub network: Option<String>,
    pub virtual_address: Option<IpAddr>,
}
