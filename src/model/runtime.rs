//! A machine's runtimes, accounts and kube-vip.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, Serialize)]
pub struct Runtimes {
    pub default: String,
    /// Beside runc, by name.
    pub extra: BTreeMap<String, Runtime>,
    /// By registry: the keys of its `auth` table.
    pub credentials: BTreeMap<String, BTreeMap<String, String>>,
    pub metrics_address: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Runtime {
    pub kind: String,
    pub options: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Accounts {
    /// Runs an etcd under systemd.
    pub etcd: String,
    pub admin: Option<Admin>,
    pub kubectl_alias: Option<String>,
}

/// A user beside root who has a kubeconfig on the control plane.
#[derive(Clone, Debug, Serialize)]
pub struct Admin {
    pub user: String,
    pub home: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct KubeVip {
    pub image: String,
    pub env: BTreeMap<String, String>,
    pub privileged: bool,
}
