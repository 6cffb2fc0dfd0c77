//! The standard bridge plugin, with routes or VXLAN between nodes; see `roles/network.yaml`.

use super::description::Leftover::*;
use super::description::{Description, Port, PortNumber};
use super::mode::NetworkMode::{Direct, Vxlan};

pub(super) static BRIDGE: Description = Description {
    name: "bridge",
    modes: &[(Direct, &["bridge_backend: direct"]), (Vxlan, &["bridge_backend: vxlan"])],
    ports: &[Port { mode: Vxlan, protocol: "udp", number: PortNumber::BridgeVxlan }],
    unmanaged_links: &["cni0", "bootstrap.vxlan"],
    daemon_set: None,
    enforces_policies: false,
    policy_crds: &[],
    node_annotations: &[],
    node_taints: &[],
    host_local_network: Some("bridge"),
    leftovers: &[
        Service("bootstrap-routes"),
        Bridge("cni0"),
        Links(r"bootstrap\.vxlan"),
        Chains { prefix: "CNI-", rules: Some("--comment bootstrap( |$)") },
        Configs(&["10-bridge.conflist"]),
        Paths(&["/var/lib/cni/networks/bridge", "/var/lib/cni/results/bridge-*"]),
    ],
};
