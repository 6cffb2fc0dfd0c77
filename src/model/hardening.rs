//! The hardening settings that are no flag or field of a component.
//!
//! `Cluster` and `Machine` are released structs, which cannot gain a field. So these settings are
//! kept in their maps of variables, under a key that no inventory variable can have.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Cluster, Machine};

const KEY: &str = "<hardening>";

/// With it, the API server verifies the kubelets' serving certificates.
pub(crate) const KUBELET_CA_FLAG: &str = "kubelet-certificate-authority";

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClusterHardening {
    /// Whether the ConfigMap `cluster-info` is closed to anonymous requests.
    pub private_cluster_info: bool,
    /// Whether a timer approves the kubelets' serving CSRs.
    pub csr_approver: bool,
    /// Whether the user `etcd` owns a stacked member's data directory.
    pub etcd_owns_data: bool,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NodeHardening {
    /// The systemd slice of kubelet and containerd.
    pub slice: Option<String>,
    /// The cgroups on which kubelet enforces a reservation.
    pub enforced_cgroups: Vec<String>,
    /// `None` if kubelet may talk to any address.
    pub kubelet_peers: Option<KubeletPeers>,
}

/// Whom kubelet may talk to, besides those without which the node would not work.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum KubeletPeers {
    AllNodes,
    /// Addresses, CIDRs and keywords of systemd's `IPAddressAllow=`.
    Listed(Vec<String>),
}

impl Cluster {
    pub(crate) fn hardening(&self) -> ClusterHardening {
        load(&self.addons.variables)
    }

    pub(crate) fn set_hardening(&mut self, hardening: ClusterHardening) {
        store(&mut self.addons.variables, hardening);
    }
}

impl Machine {
    pub(crate) fn hardening(&self) -> NodeHardening {
        load(&self.variables)
    }

    pub(crate) fn set_hardening(&mut self, hardening: NodeHardening) {
        store(&mut self.variables, hardening);
    }
}

fn load<T: DeserializeOwned + Default>(variables: &Map<String, Value>) -> T {
    variables.get(KEY).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
}

fn store<T: Serialize + Default + PartialEq>(variables: &mut Map<String, Value>, settings: T) {
    variables.extend((settings != T::default()).then(|| (KEY.into(), json!(settings))));
}
