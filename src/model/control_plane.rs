//! The settings of the API server, the controller manager and the scheduler.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::k8s::patch::Patch;

#[derive(Clone, Debug, Serialize)]
pub struct ControlPlane {
    pub api_port: u16,
    /// Extra SANs for the API server's certificate.
    pub extra_names: Vec<String>,
    /// Whether anonymous requests are allowed, as load balancer health checks need.
    pub anonymous_auth: bool,
    pub api_server: ComponentSettings,
    pub controller_manager: ComponentSettings,
    pub scheduler: ComponentSettings,
    pub encryption: Option<Encryption>,
    pub kubeadm_feature_gates: BTreeMap<String, bool>,
    /// `kubeadm_patches`, by kubeadm's name of the target, in order.
    pub patches: BTreeMap<String, Vec<Patch>>,
    /// Applied to the ClusterConfiguration last.
    pub config_patches: Vec<Patch>,
}

/// What the inventory adds to kubeadm's defaults for a component.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ComponentSettings {
    /// By flag name without dashes; a flag may repeat.
    pub args: BTreeMap<String, Vec<String>>,
    pub volumes: Vec<Volume>,
    pub env: BTreeMap<String, String>,
    /// Files that `args` refer to, by path, in directories that `volumes` mount. The component is
    /// restarted when one changes.
    pub files: BTreeMap<String, String>,
}

/// Serialised as kubeadm's HostPathMount.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    pub name: String,
    pub host_path: String,
    pub mount_path: String,
    pub read_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_type: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Encryption {
    /// `secretbox`, `aescbc` or `aesgcm`.
    pub provider: String,
    pub resources: Vec<String>,
}
