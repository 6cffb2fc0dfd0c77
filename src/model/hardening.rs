//! The hardening settings that are no flag or field of a component.

use serde::{Deserialize, Serialize};

use super::extension::extension;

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

extension!(ClusterHardening of Cluster);
extension!(NodeHardening of Machine);
