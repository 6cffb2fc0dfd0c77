//! The pod network and the cluster's DNS.

use std::collections::BTreeMap;

use std::net::IpAddr;

use ipnetwork::IpNetwork;
use semver::Version;
use serde::Serialize;
use serde_json::{Map, Value};

use super::cni::Cni;
use crate::base::diagnostic::Origin;

/// Lists of CIDRs and addresses have one item per IP family, the primary family first.
#[derive(Clone, Debug, Serialize)]
pub struct Network {
    #[serde(flatten)]
    pub fabric: Cni,
    /// The UDP port of the bridge network's tunnel.
    pub vxlan_port: u16,
    pub pod_ranges: Vec<IpNetwork>,
    /// The prefix length of a node's pod CIDR within each of `pod_ranges`.
    pub node_prefixes: Vec<u8>,
    pub service_ranges: Vec<IpNetwork>,
    /// The ClusterIP of the `kubernetes` Service.
    pub api_service_address: IpAddr,
    /// Where the inventory sets the CNI plugin, and where it sets the mode.
    #[serde(skip)]
    pub origins: [Option<Origin>; 2],
}

#[derive(Clone, Debug, Serialize)]
pub struct Dns {
    pub domain: String,
    pub service_address: IpAddr,
    /// The address of NodeLocal DNSCache, which pods then query instead.
    pub cache_address: Option<IpAddr>,
    pub version: Version,
    /// The minimum, if the autoscaler is on.
    pub replicas: u32,
    pub autoscaled: bool,
    /// Empty for the node's own resolvers.
    pub upstreams: Vec<String>,
    pub tolerations: Vec<Value>,
    /// The PodDisruptionBudget's `maxUnavailable`.
    pub budget: Option<Value>,
    /// The variables that the Corefile's template reads.
    pub settings: Map<String, Value>,
}

impl Dns {
    /// The key in `settings` of the second CoreDNS's ClusterIP.
    pub(crate) const SECONDARY: &str = "secondary_address";

    /// The ClusterIP of each CoreDNS.
    pub(crate) fn service_addresses(&self) -> Vec<IpAddr> {
        let second = self.settings.get(Self::SECONDARY).and_then(|it| it.as_str()?.parse().ok());
        [self.service_address].into_iter().chain(second).collect()
    }
}

/// The labels and annotations that a CNI needs on a Node object.
#[derive(Default)]
pub struct NodeMarks {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}
