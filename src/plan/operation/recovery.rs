//! The operations on etcd's data directory, and on a backup's contents.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::k8s::encryption::Key;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Recovery {
    /// Outputs the backup's snapshot, CAs and service account key, and these encryption keys.
    OpenBackup {
        keys: BTreeSet<Key>,
    },
    /// Outputs the snapshot at this path on the node.
    FetchSnapshot {
        path: String,
    },
    /// Puts the snapshot that was output at this path on the node.
    SendSnapshot {
        path: String,
    },

    /// Saves and verifies a snapshot of a member with quorum.
    SaveSnapshot {
        path: String,
    },
    /// Copies a member's database, which needs neither quorum nor a running etcd.
    SalvageData {
        path: String,
    },
    /// Makes a member's data from a snapshot, beside the data in use, and deletes the snapshot.
    Unpack(Unpack),
    /// Stops kubelet, and ends the control plane and etcd on the node. Other pods run on.
    Halt,
    /// Puts the unpacked data in place. What was there gets a name that ends in `stamp`.
    SwapData {
        stamp: String,
    },
    CopyFile {
        path: String,
        to: String,
    },

    /// Creates the file without which a stacked member does not start; see
    /// [`start_permit`](crate::desired::kubeadm::start_permit).
    PermitStart {
        path: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unpack {
    pub snapshot: String,
    /// Whether the snapshot must end in etcd's checksum.
    pub has_checksum: bool,
    pub name: String,
    /// As `--initial-cluster` has them.
    pub members: String,
    /// Gives the cluster and its members new IDs, which locks the old members out.
    pub token: String,
    pub revision: u64,
    pub owner: String,
}
