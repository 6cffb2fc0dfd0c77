//! The settings that are fixed when a cluster is created.

use ipnetwork::IpNetwork;
use serde::{Deserialize, Serialize};

use super::Cni;

/// What cannot change on a live cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub service_ranges: Vec<IpNetwork>,
    pub pod_ranges: Vec<IpNetwork>,
    pub dns_domain: String,
    pub stacked_etcd: bool,
    /// Only a CNI switch changes it.
    pub network: Cni,
    pub config_dir: String,
    pub cert_dir: String,
    pub etcd_cert_dir: String,
    pub etcd_data_dir: String,
}
