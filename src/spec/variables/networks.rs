//! The pod networks' settings. Those of a network that is not chosen are never read.

use super::Kind::{self, *};
use super::common::*;

/// A CNI's main topic has its name as the title.
pub static CNI_TOPICS: &[&super::Topic] =
    &[&BRIDGE, &CALICO, &CALICO_NODE, &CILIUM, &FLANNEL, &CUSTOM_CNI];

const MTU: Kind = Int(0, 65535);
const AS_NUMBER: Kind = Int(1, u32::MAX as i64);
const ENCAPSULATION: Kind = Choice(&["Always", "CrossSubnet", "Never"]);

topic! { BRIDGE, "bridge", Kubernetes;
    /// `direct` routes between nodes, which must share a subnet. `vxlan` crosses routers.
    bridge_backend: Choice(&["direct", "vxlan"]), "direct";
    /// The UDP port of `vxlan`.
    bridge_vxlan_port: PORT, "4789";
}

topic! { FLANNEL, "flannel", Kubernetes;
    /// If unset, what the cluster runs, or the newest that is built in.
    flannel_version: Version;
    /// `host-gw` needs all nodes in one subnet.
    flannel_backend_type: Choice(&["vxlan", "host-gw"]), "vxlan";
    /// The interface between nodes. The one that holds `ip` if unset.
    flannel_interface: Line;
    /// A pattern for its name or address.
    flannel_interface_regexp: Line;
    /// The MTU between nodes, from which VXLAN takes 50. The interface's if 0.
    flannel_mtu: MTU, "0";
    /// VXLAN's UDP port.
    flannel_vxlan_port: PORT, "8472";
    /// Its network identifier.
    flannel_vxlan_vni: Int(1, 16777215), "1";
    /// Routes directly within a subnet.
    flannel_vxlan_direct_routing: Bool, "false";
    /// The daemon's image.
    flannel_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/flannel-io/flannel";
    /// The CNI plugin's image.
    flannel_init_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/flannel-io/flannel-cni-plugin";
}

topic! { CALICO, "calico", Kubernetes;
    /// If unset, what the cluster runs, or the newest that is built in.
    calico_version: Version;
    /// `bird` speaks BGP, which all but VXLAN needs.
    calico_network_backend: Choice(&["vxlan", "bird"]), "vxlan";
    /// When packets are wrapped in VXLAN.
    calico_vxlan_mode: ENCAPSULATION, "Always";
    /// The same for IPv6.
    calico_vxlan_mode_ipv6: ENCAPSULATION, "Always";
    /// When they are wrapped in IP. With both `Never`, the network is plain BGP.
    calico_ipip_mode: ENCAPSULATION, "Never";
    /// VXLAN's UDP port.
    calico_vxlan_port: PORT, "4789";
    /// Its network identifier.
    calico_vxlan_vni: Int(1, 16777215), "4096";
    /// The IPPool's name.
    calico_pool_name: Name(&DNS_LABEL), "default-pool";
    /// The part of `kube_pods_subnet` that it covers.
    calico_pool_cidr: Range4, "{{ kube_pods_subnet }}";
    /// The prefix length of the blocks that nodes take from it.
    calico_pool_blocksize: Int(20, 32), "26";
    /// The same for IPv6.
    calico_pool_blocksize_ipv6: Int(116, 128), "122";
    /// Masquerades what leaves the pool.
    nat_outgoing: Bool, "true";
    /// The same for IPv6.
    nat_outgoing_ipv6: Bool, "false";
    /// The MTU of tunnels. Detected if 0.
    calico_mtu: MTU, "0";
    /// The MTU of pods.
    calico_veth_mtu: MTU, "{{ calico_mtu }}";
    /// How a node's address is found. The default takes `ip`.
    calico_ip_auto_method: Line, "kubernetes-internal-ip";
    /// The same for IPv6.
    calico_ip6_auto_method: Line, "kubernetes-internal-ip";
    /// The cluster's AS number.
    global_as_num: AS_NUMBER, "64512";
    /// Peers with the routers in `peers`, instead of with all nodes.
    peer_with_router: Bool, "false";
    /// Peers with the group `calico_rr`, instead of with all nodes. If unset, whether it has hosts.
    peer_with_calico_rr: Bool;
    /// Further variables of calico-node.
    calico_node_extra_envs: ENV, "{}";
    /// The image of calico-node.
    calico_node_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/node";
    /// The CNI plugin's image.
    calico_cni_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/cni";
    /// The controllers' image.
    calico_policy_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/kube-controllers";
}

topic! { CALICO_NODE, "calico's BGP, by node", Host;
    /// With `peer_with_router`: the node's routers, and with `scope: global` those of all nodes.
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
    /// On a route reflector: the ID that it shares with its twins.
    cluster_id: Address4, "1.0.0.1";
    /// On a route reflector: the group of nodes that it serves. All if unset.
    calico_rr_id: Name(&DNS_LABEL);
    /// On any other node: its group.
    calico_group_id: Name(&DNS_LABEL);
}

topic! { CILIUM, "cilium", Kubernetes;
    /// If unset, what the cluster runs, or the newest that is built in.
    cilium_version: Version;
    /// `disabled` is native routing, which needs `cilium_auto_direct_node_routes` set.
    cilium_tunnel_mode: Choice(&["vxlan", "geneve", "disabled"]), "vxlan";
    /// With native routing: routes between nodes, which must share a subnet. Write `false` if
    /// your network routes the pod CIDRs.
    cilium_auto_direct_node_routes: Bool, "false";
    /// With native routing: what is reached without masquerading.
    cilium_native_routing_cidr: Range4, "{{ kube_pods_subnet }}";
    /// The same for IPv6.
    cilium_native_routing_cidr_ipv6: Range6, "{{ kube_pods_subnet_ipv6 }}";
    /// `true`, or the older `strict`, takes kube-proxy's place.
    cilium_kube_proxy_replacement:
        Choice(&["true", "strict", "false", "partial", "probe", "disabled"]), "false";
    /// `kubernetes` takes each node's range from its Node object.
    cilium_ipam_mode: Choice(&["cluster-pool", "kubernetes"]), "cluster-pool";
    /// The MTU between nodes. Detected if 0.
    cilium_mtu: MTU, "0";
    /// The interfaces between nodes. Detected if empty.
    cilium_devices: Words(&Line), "[]";
    /// Runs Hubble in the agents.
    cilium_enable_hubble: Bool, "false";
    /// Announces Services' addresses by ARP. Needs `cilium_kube_proxy_replacement`.
    cilium_l2announcements: Bool, "false";
    /// Serves the Gateway API as the GatewayClass `cilium`. Needs `cilium_kube_proxy_replacement`
    /// and `gateway_api_enabled`.
    cilium_gateway_api_enabled: Bool, "false";
    /// Chains the portmap plugin, which serves `hostPort` where cilium does not replace kube-proxy.
    /// If unset, whether ingress-nginx needs it.
    cilium_enable_portmap: Bool;
    /// The number of operator pods, at most one a node.
    cilium_operator_replicas: Int(1, 100), "2";
    /// Further keys of the ConfigMap `cilium-config`.
    cilium_config_extra_vars: Map(&Name(&FLAG), &Text), "{}";
    /// Values of the chart, merged over all others.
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
    /// Manifests or a chart, by their paths from the inventory's folder. URLs go in `addon_sources`.
    custom_cni_manifests: List(&Line), "[]";
    /// The namespace of a chart, and of objects that name none.
    custom_cni_chart_namespace: Name(&DNS_LABEL), "kube-system";
    /// The chart's release name.
    custom_cni_chart_release_name: Name(&DNS_LABEL), "custom-cni";
    /// The chart's values.
    custom_cni_chart_values: DOCUMENT, "{}";
}
