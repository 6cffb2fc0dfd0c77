//! A node's container runtimes, user accounts and kube-vip settings.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::extension::extension;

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

/// The parts of containerd's configuration that are there only if the inventory asks for them.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ContainerdExtras {
    /// Further keys by table: `grpc`, `debug`, `metrics` and `images`.
    pub tables: Map<String, Value>,
    pub nri: Option<bool>,
    pub runc_type: Option<String>,
    pub runc_options: Map<String, Value>,
    /// By runtime: the name of the file with its base OCI spec.
    pub base_specs: BTreeMap<String, String>,
    /// The content of those files.
    pub spec_files: BTreeMap<String, String>,
}

extension!(ContainerdExtras of Machine);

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
