//! What is asked only before an upgrade. A question that got no answer has an error.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::evictions::Evictions;

pub(crate) struct UpgradeSurvey {
    /// `None` if no node is to be drained.
    pub evictions: Option<Result<Evictions>>,
    /// By API server.
    pub deprecated_apis: BTreeMap<String, Result<BTreeSet<DeprecatedApi>>>,
    pub nodes: BTreeMap<String, Result<Storage>>,
}

/// An API that a client has used since the API server started.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DeprecatedApi {
    /// Such as `flowschemas in flowcontrol.apiserver.k8s.io/v1beta3`.
    pub name: String,
    /// The minor version of Kubernetes that no longer serves it.
    pub removed_in: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Storage {
    /// Free bytes, by directory.
    pub free: BTreeMap<String, u64>,
    pub etcd_size: u64,
    /// What `etcdutl check v2store` objects to.
    pub v2_content: Option<String>,
}
