//! What an etcd snapshot reveals about the cluster that wrote it.

use std::collections::BTreeSet;

use semver::Version;

use crate::k8s::encryption::Key;
use crate::model::NetworkPlugin;

/// A field is `None` or empty if the snapshot does not reveal it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SnapshotSummary {
    /// The version of the newest API server.
    pub kubernetes: Option<Version>,
    /// etcd's cluster version, which has no patch number.
    pub etcd: Option<Version>,
    /// Resources, and the keys under which their objects are stored. A key has its digest if it is
    /// one that the nodes hold.
    pub encrypted: BTreeSet<(String, Key)>,
    /// The cluster CA's certificate.
    pub ca: Option<String>,
    /// The CNIs whose DaemonSets are in it.
    pub networks: Vec<NetworkPlugin>,
}
