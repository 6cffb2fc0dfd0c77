//! The pod network and the cluster's DNS.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use ipnetwork::IpNetwork;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::diagnostic::Origin;

/// Lists of ranges and addresses hold one item for each IP family, the primary family first.
#[derive(Clone, Debug, Serialize)]
pub struct Network {
    #[serde(flatten)]
    pub fabric: Fabric,
    /// The UDP port of the bridge network's tunnel.
    pub vxlan_port: u16,
    pub pod_ranges: Vec<IpNetwork>,
    /// The prefix length of a node's block in each of `pod_ranges`.
    pub node_prefixes: Vec<u8>,
    pub service_ranges: Vec<IpNetwork>,
    /// The address of the `kubernetes` Service.
    pub api_service_address: IpAddr,
    /// Where the inventory chooses the plugin, and where its mode.
    #[serde(skip)]
    pub origins: [Option<Origin>; 2],
}

/// What wires pods together. It changes only through a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fabric {
    pub plugin: NetworkPlugin,
    /// `None` for a network that bootstrap knows nothing about.
    pub mode: Option<NetworkMode>,
}

impl fmt::Display for Fabric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mode {
            Some(mode) => write!(f, "{}-{}", self.plugin.name(), mode.name()),
            None => f.write_str(self.plugin.name()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkPlugin {
    Bridge,
    Calico,
    Cilium,
    Flannel,
    CustomCni,
    /// The operator installs one.
    None,
}

impl NetworkPlugin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bridge => "bridge",
            Self::Calico => "calico",
            Self::Cilium => "cilium",
            Self::Flannel => "flannel",
            Self::CustomCni => "custom_cni",
            Self::None => "none",
        }
    }

    /// Each with the lines of an inventory that choose it.
    pub fn modes(self) -> &'static [(NetworkMode, &'static [&'static str])] {
        use NetworkMode::*;
        const BIRD: &str = "calico_network_backend: bird";
        const NO_VXLAN: &str = "calico_vxlan_mode: Never";
        const NO_IPIP: &str = "calico_ipip_mode: Never";
        match self {
            Self::Bridge => {
                &[(Direct, &["bridge_backend: direct"]), (Vxlan, &["bridge_backend: vxlan"])]
            }
            Self::Calico => &[
                (Vxlan, &["calico_vxlan_mode: Always", NO_IPIP]),
                (Ipip, &["calico_ipip_mode: Always", NO_VXLAN, BIRD]),
                (Bgp, &[NO_VXLAN, NO_IPIP, BIRD]),
            ],
            Self::Cilium => &[
                (Vxlan, &["cilium_tunnel_mode: vxlan"]),
                (Geneve, &["cilium_tunnel_mode: geneve"]),
                (Native, &["cilium_tunnel_mode: disabled"]),
            ],
            Self::Flannel => &[
                (Vxlan, &["flannel_backend_type: vxlan"]),
                (HostGw, &["flannel_backend_type: host-gw"]),
            ],
            Self::CustomCni | Self::None => &[],
        }
    }

    pub fn enforces_policies(self) -> bool {
        matches!(self, Self::Calico | Self::Cilium)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NetworkMode {
    Bgp,
    Direct,
    Geneve,
    HostGw,
    Ipip,
    Native,
    Vxlan,
}

impl NetworkMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bgp => "bgp",
            Self::Direct => "direct",
            Self::Geneve => "geneve",
            Self::HostGw => "host-gw",
            Self::Ipip => "ipip",
            Self::Native => "native",
            Self::Vxlan => "vxlan",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Dns {
    pub domain: String,
    pub service_address: IpAddr,
    /// Of the cache on each node, which pods then ask instead.
    pub cache_address: Option<IpAddr>,
    pub version: Version,
    /// With the autoscaler, the fewest.
    pub replicas: u32,
    pub autoscaled: bool,
    /// Empty for the node's own resolvers.
    pub upstreams: Vec<String>,
    pub tolerations: Vec<Value>,
    /// The disruption budget's `maxUnavailable`.
    pub budget: Option<Value>,
    /// The variables that the Corefile's template reads.
    pub settings: Map<String, Value>,
}

/// What a network wants to find on a Node object.
#[derive(Default)]
pub struct NodeMarks {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}
