//! How a CNI carries pod traffic between nodes.

use serde::{Deserialize, Serialize};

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
