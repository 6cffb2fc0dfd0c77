//! CNI settings. Only those of the selected CNI are read.

use super::Kind::{self, *};
use super::common::*;

/// A CNI's main topic has its name as the title.
pub static CNI_TOPICS: &[&super::Topic] =
    &[&BRIDGE, &CALICO, &CALICO_NODE, &CILIUM, &FLANNEL, &CUSTOM_CNI];

const MTU: Kind = Int(0, 65535);
const AS_NUMBER: Kind = Int(1, u32::MAX as i64);
const ENCAPSULATION: Kind = Choice(&["Always", "CrossSubnet", "Never"]);

topic! { BRIDGE, "bridge", Kubernetes;
    /// `direct` needs all nodes in one subnet. `vxlan` works across subnets.
    bridge_backend: Choice(&["direct", "vxlan"]), "direct";
    /// The UDP port of `vxlan`.
    bridge_vxlan_port: PORT, "4789";
}

topic! { FLANNEL, "flannel", Kubernetes;
    /// Defaults to the running version, or else the newest built-in one.
    flannel_version: Version;
    /// `host-gw` needs all nodes in one subnet.
    flannel_backend_type: Choice(&["vxlan", "host-gw"]), "vxlan";
    /// Interface for inter-node traffic. Defaults to the one that has `ip`.
    flannel_interface: Line;
    /// Regex for that interface's name or address.
    flannel_interface_regexp: Line;
    /// MTU between nodes; VXLAN subtracts 50. 0 uses the interface's MTU.
    flannel_mtu: MTU, "0";
    /// VXLAN's UDP port.
    flannel_vxlan_port: PORT, "8472";
    /// VXLAN network identifier (VNI).
    flannel_vxlan_vni: Int(1, 16777215), "1";
    /// Routes directly within a subnet.
    flannel_vxlan_direct_routing: Bool, "false";
    /// The daemon's image.
    flannel_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/flannel-io/flannel";
    /// The CNI plugin's image.
    flannel_init_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/flannel-io/flannel-cni-plugin";
}

topic! { CALICO, "calico", Kubernetes;
    /// Defaults to the running version, or else the newest built-in one.
    calico_version: Version;
    /// `bird` runs BGP, which every mode but VXLAN needs.
    calico_network_backend: Choice(&["vxlan", "bird"]), "vxlan";
    /// VXLAN encapsulation mode.
    calico_vxlan_mode: ENCAPSULATION, "Always";
    /// VXLAN encapsulation mode for IPv6.
    calico_vxlan_mode_ipv6: ENCAPSULATION, "Always";
    /// IP-in-IP encapsulation mode. If this and VXLAN are `Never`, routing is plain BGP.
    calico_ipip_mode: ENCAPSULATION, "Never";
    /// VXLAN's UDP port.
    calico_vxlan_port: PORT, "4789";
    /// VXLAN network identifier (VNI).
    calico_vxlan_vni: Int(1, 16777215), "4096";
    /// The IPPool's name.
    calico_pool_name: Name(&DNS_LABEL), "default-pool";
    /// The IPPool's CIDR, within `kube_pods_subnet`.
    calico_pool_cidr: Range4, "{{ kube_pods_subnet }}";
    /// The IPv4 IPPool's `blockSize`.
    calico_pool_blocksize: Int(20, 32), "26";
    /// The IPv6 IPPool's `blockSize`.
    calico_pool_blocksize_ipv6: Int(116, 128), "122";
    /// Masquerades IPv4 traffic that leaves the pool.
    nat_outgoing: Bool, "true";
    /// Masquerades IPv6 traffic that leaves the pool.
    nat_outgoing_ipv6: Bool, "false";
    /// The MTU of tunnels. Detected if 0.
    calico_mtu: MTU, "0";
    /// The MTU of pods.
    calico_veth_mtu: MTU, "{{ calico_mtu }}";
    /// IPv4 autodetection method. The default uses `ip`.
    calico_ip_auto_method: Line, "kubernetes-internal-ip";
    /// IPv6 autodetection method.
    calico_ip6_auto_method: Line, "kubernetes-internal-ip";
    /// The cluster's AS number.
    global_as_num: AS_NUMBER, "64512";
    /// Peers with the routers in `peers` instead of the node-to-node mesh.
    peer_with_router: Bool, "false";
    /// Peers with the route reflectors in `calico_rr` instead of the node-to-node mesh. Defaults to
    /// true if that group has hosts.
    peer_with_calico_rr: Bool;
    /// Extra environment variables for calico-node.
    calico_node_extra_envs: ENV, "{}";
    /// The image of calico-node.
    calico_node_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/node";
    /// The CNI plugin's image.
    calico_cni_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/cni";
    /// The controllers' image.
    calico_policy_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/kube-controllers";
}

topic! { CALICO_NODE, "calico BGP, per node", Host;
    /// With `peer_with_router`: the node's BGP peers. `scope: global` applies a peer to all nodes.
    peers: List(&Record(&[
        ("router_id", Address),
        ("as", AS_NUMBER),
        ("name?", Name(&DNS_NAME)),
        ("scope?", Choice(&["global", "node"])),
        ("sourceaddress?", Choice(&["UseNodeIP", "None"])),
        ("filters?", List(&Name(&DNS_NAME))),
        ("numallowedlocalasnumbers?", COUNT),
    ])), "[]";
    /// With `peer_with_router`: the node's own AS number.
    local_as: AS_NUMBER;
    /// On a route reflector: its cluster ID, shared by redundant reflectors.
    cluster_id: Address4, "1.0.0.1";
    /// On a route reflector: the group of nodes that it serves. All if unset.
    calico_rr_id: Name(&DNS_LABEL);
    /// On any other node: its group.
    calico_group_id: Name(&DNS_LABEL);
}

topic! { CILIUM, "cilium", Kubernetes;
    /// Defaults to the running version, or else the newest built-in one.
    cilium_version: Version;
    /// `disabled` is native routing, which needs `cilium_auto_direct_node_routes` set.
    cilium_tunnel_mode: Choice(&["vxlan", "geneve", "disabled"]), "vxlan";
    /// With native routing: routes between nodes, which must share a subnet. Write `false` if
    /// your network routes the pod CIDRs.
    cilium_auto_direct_node_routes: Bool, "false";
    /// With native routing: the CIDR that is not masqueraded.
    cilium_native_routing_cidr: Range4, "{{ kube_pods_subnet }}";
    /// The same for IPv6.
    cilium_native_routing_cidr_ipv6: Range6, "{{ kube_pods_subnet_ipv6 }}";
    /// `true` (or the legacy `strict`) replaces kube-proxy.
    cilium_kube_proxy_replacement:
        Choice(&["true", "strict", "false", "partial", "probe", "disabled"]), "false";
    /// `kubernetes` uses each Node's podCIDR.
    cilium_ipam_mode: Choice(&["cluster-pool", "kubernetes"]), "cluster-pool";
    /// The MTU between nodes. Detected if 0.
    cilium_mtu: MTU, "0";
    /// The interfaces between nodes. Detected if empty.
    cilium_devices: Words(&Line), "[]";
    /// Runs Hubble in the agents.
    cilium_enable_hubble: Bool, "false";
    /// Announces Service IPs by ARP. Needs `cilium_kube_proxy_replacement`.
    cilium_l2announcements: Bool, "false";
    /// Serves the Gateway API as the GatewayClass `cilium`. Needs `cilium_kube_proxy_replacement`
    /// and `gateway_api_enabled`.
    cilium_gateway_api_enabled: Bool, "false";
    /// Chains the portmap plugin, for `hostPort` without kube-proxy replacement. Defaults to true
    /// if ingress-nginx needs it.
    cilium_enable_portmap: Bool;
    /// Operator replicas, at most one per node.
    cilium_operator_replicas: Int(1, 100), "2";
    /// Extra keys of the ConfigMap `cilium-config`.
    cilium_config_extra_vars: Map(&Name(&FLAG), &Text), "{}";
    /// Helm values, merged last.
    cilium_extra_values: DOCUMENT, "{}";
    /// The agent's image.
    cilium_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/cilium";
    /// The operator's image, without the `-generic` that the chart adds.
    cilium_operator_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/operator";
    /// Envoy's image.
    cilium_envoy_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/cilium-envoy";
    /// The image that issues Hubble's certificates.
    cilium_certgen_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/certgen";
}

topic! { CUSTOM_CNI, "custom_cni", Kubernetes;
    /// Paths of manifests or a chart, relative to the inventory directory. URLs go in
    /// `addon_sources`.
    custom_cni_manifests: List(&Line), "[]";
    /// Namespace for the chart, and for objects without one.
    custom_cni_chart_namespace: Name(&DNS_LABEL), "kube-system";
    /// The chart's release name.
    custom_cni_chart_release_name: Name(&DNS_LABEL), "custom-cni";
    /// The chart's values.
    custom_cni_chart_values: DOCUMENT, "{}";
}
