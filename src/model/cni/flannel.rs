//! flannel; `roles/addons/flannel.yaml` installs it.

use super::description::Leftover::*;
use super::description::{Description, Port, PortNumber};
use super::mode::NetworkMode::{HostGw, Vxlan};

pub(super) static FLANNEL: Description = Description {
    name: "flannel",
    modes: &[
        (Vxlan, &["flannel_backend_type: vxlan"]),
        (HostGw, &["flannel_backend_type: host-gw"]),
    ],
    ports: &[Port {
        mode: Vxlan,
        protocol: "udp",
        number: PortNumber::Variable("flannel_vxlan_port"),
    }],
    unmanaged_links: &["flannel*"],
    daemon_set: Some("kube-flannel-ds"),
    enforces_policies: false,
    policy_crds: &[],
    node_annotations: &["flannel.alpha.coreos.com/"],
    node_taints: &[],
    host_local_network: Some("cbr0"),
    leftovers: &[
        Bridge("cni0"),
        Links(r"flannel\.[0-9]+|flannel-v6\.[0-9]+|flannel-wg|flannel-wg-v6|flannel\.ipip"),
        Chains { prefix: "CNI-|FLANNEL-", rules: None },
        NftTables("flannel-ipv[46]"),
        Configs(&["10-flannel.conflist"]),
        Binaries(&["flannel"]),
        Paths(&[
            "/run/flannel",
            "/var/lib/cni/flannel",
            "/var/lib/cni/networks/cbr0",
            "/var/lib/cni/results/cbr0-*",
        ]),
    ],
};
