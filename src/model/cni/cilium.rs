//! Cilium; `roles/addons/cilium.yaml` installs it.

use super::description::Leftover::*;
use super::description::{Description, Port, PortNumber};
use super::mode::NetworkMode::{Geneve, Native, Vxlan};

pub(super) static CILIUM: Description = Description {
    name: "cilium",
    modes: &[
        (Vxlan, &["cilium_tunnel_mode: vxlan"]),
        (Geneve, &["cilium_tunnel_mode: geneve"]),
        (Native, &["cilium_tunnel_mode: disabled"]),
    ],
    ports: &[
        Port { mode: Vxlan, protocol: "udp", number: PortNumber::Fixed(8472) },
        Port { mode: Geneve, protocol: "udp", number: PortNumber::Fixed(6081) },
    ],
    unmanaged_links: &["cilium_*", "lxc_health"],
    daemon_set: Some("cilium"),
    enforces_policies: true,
    policy_crds: &["ciliumnetworkpolicies.cilium.io", "ciliumclusterwidenetworkpolicies.cilium.io"],
    node_annotations: &["network.cilium.io/", "node.cilium.io/"],
    node_taints: &["node.cilium.io/agent-not-ready:NoSchedule"],
    host_local_network: None,
    leftovers: &[
        // Newer kernels keep BPF programs attached through these pins, older ones as tc filters.
        Paths(&["/sys/fs/bpf/cilium", "/sys/fs/bpf/tc/globals/cilium_*"]),
        Links("cilium_[a-z0-9]+|lxc_health|lxc[0-9a-f]{12}"),
        BpfPrograms("cil_"),
        RouteTables(&[200, 202, 2004, 2005]),
        Chains { prefix: "CNI-|(OLD_)?CILIUM_", rules: None },
        Mount("/run/cilium/cgroupv2"),
        Configs(&["05-cilium.conf*"]),
        Binaries(&["cilium-cni"]),
        Paths(&[
            "/run/cilium",
            "/var/lib/cni/results/cilium-*",
            "/etc/sysctl.d/99-zzz-override_cilium.conf",
        ]),
        DisabledConfigs(".cilium_bak"),
    ],
};
