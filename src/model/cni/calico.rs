//! Calico; `roles/addons/calico.yaml` installs it.

use super::description::Leftover::*;
use super::description::{Description, Port, PortNumber};
use super::mode::NetworkMode::{Bgp, Ipip, Vxlan};

const BIRD: &str = "calico_network_backend: bird";
const NO_VXLAN: &str = "calico_vxlan_mode: Never";
const NO_IPIP: &str = "calico_ipip_mode: Never";

pub(super) static CALICO: Description = Description {
    name: "calico",
    modes: &[
        (Vxlan, &["calico_vxlan_mode: Always", NO_IPIP]),
        (Ipip, &["calico_ipip_mode: Always", NO_VXLAN, BIRD]),
        (Bgp, &[NO_VXLAN, NO_IPIP, BIRD]),
    ],
    ports: &[
        Port { mode: Vxlan, protocol: "udp", number: PortNumber::Variable("calico_vxlan_port") },
        Port { mode: Ipip, protocol: "tcp", number: PortNumber::Fixed(179) },
        Port { mode: Bgp, protocol: "tcp", number: PortNumber::Fixed(179) },
    ],
    unmanaged_links: &[
        "cali*",
        "tunl*",
        "vxlan.calico",
        "vxlan-v6.calico",
        "wireguard.cali",
        "wg-v6.cali",
    ],
    daemon_set: Some("calico-node"),
    enforces_policies: true,
    policy_crds: &[
        "networkpolicies.crd.projectcalico.org",
        "globalnetworkpolicies.crd.projectcalico.org",
    ],
    node_annotations: &["projectcalico.org/IPv"],
    node_taints: &[],
    host_local_network: None,
    leftovers: &[
        Links(r"cali[0-9a-f]{11}|vxlan(-v6)?\.calico|(wireguard|wg-v6|bpfin|bpfout)\.cali"),
        ModuleLink("tunl0"),
        RouteProtocol(80),
        Chains { prefix: "CNI-|cali-", rules: Some(r#"--comment "cali:"#) },
        NftTables("calico|calico-arp"),
        IpSets("cali"),
        Mount("/run/calico/cgroup"),
        Configs(&["10-calico.conflist", "calico-kubeconfig"]),
        Binaries(&["calico", "calico-ipam"]),
        Paths(&[
            "/run/calico",
            "/var/lib/calico",
            "/sys/fs/bpf/calico",
            "/sys/fs/bpf/tc/globals/cali_*",
            "/var/lib/cni/results/k8s-pod-network-*",
        ]),
    ],
};
