//! A node's container runtimes, user accounts and kube-vip settings.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Clone, Debug, Serialize)]
pub struct Runtimes {
    pub default: String,
    /// Runtimes other than runc, by name.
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
    /// The user that runs etcd under systemd.
    pub etcd: String,
    pub admin: Option<Admin>,
    pub kubectl_alias: Option<String>,
}

/// A non-root user who gets a kubeconfig on control-plane nodes.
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
