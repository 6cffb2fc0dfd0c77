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
    /// Takes back a drain's cordon, and nobody else's.
    Uncordon {
        node: String,
    },
    /// Stops this node's API server and load balancer in good order.
    Withdraw,
    DeleteNode {
        node: String,
    },
    Wipe(WipeSpec),

    /// Those of the images that the node lacks.
    PullImages(BTreeSet<String>),
    /// Saves and verifies the snapshot that `rollback` returns to.
    KeepSnapshot,
    /// Until the same processes have been healthy for half a minute.
    AwaitSteadyPods(Vec<crate::desired::Component>),
    AwaitKubelet {
        node: String,
        version: Version,
    },

    /// Ends once the machine answers again.
    Reboot(Reboot),
    /// Until the node is Ready after another boot than this one.
    AwaitNewBoot {
        node: String,
        earlier_boot: String,
    },

    /// Drops etcd's history.
    Compact,
    Defragment,
    /// Fails if etcd still takes no write.
    ClearSpaceAlarm,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reboot {
    pub command: String,
    /// How long the machine may take.
    pub patience: Duration,
}

/// What bootstrap owns on a node, beyond the programs that its receipts list.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct WipeSpec {
    pub services: BTreeSet<String>,
    pub files: BTreeSet<String>,
    /// Files that bootstrap replaced, and whose originals come back.
    pub borrowed: BTreeSet<String>,
    /// Others' files, in which bootstrap has a block.
    pub blocks: BTreeSet<String>,
    /// Folders that go if nothing else is left in them.
    pub folders: BTreeSet<String>,
    /// On a Kubernetes node: the plugin whose links, routes and rules go.
    pub network: Option<String>,
    pub virtual_address: Option<IpAddr>,
}
