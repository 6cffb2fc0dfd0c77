//! What the data of an etcd snapshot says of the cluster that wrote it.

use std::collections::BTreeSet;

use semver::Version;

use crate::k8s::encryption::Key;
use crate::model::NetworkPlugin;

/// What is `None` or empty could not be told from the data.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SnapshotSummary {
    /// The newest API server's.
    pub kubernetes: Option<Version>,
    /// The cluster's, which has no patch number.
    pub etcd: Option<Version>,
    /// Resources, and the keys under which their objects are stored. A key has its digest if it is
    /// one that the nodes hold.
    pub encrypted: BTreeSet<(String, Key)>,
    /// The cluster CA's certificate.
    pub ca: Option<String>,
    /// The CNIs whose DaemonSets are in it.
    pub networks: Vec<NetworkPlugin>,
}
