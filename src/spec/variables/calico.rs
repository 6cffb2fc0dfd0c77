//! Calico's settings.

use super::Kind::{self, *};
use super::Sink::{self, Env, Pod, Resources};
use super::common::*;

const ENCAPSULATION: Kind = Choice(&["Always", "CrossSubnet", "Never"]);
const AGENT: Sink = Env(CALICO_AGENT);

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
    /// The IPv6 IPPool's CIDR.
    calico_pool_cidr_ipv6: Range6, "{{ kube_pods_subnet_ipv6 }}";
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
    /// Leaves the cluster's AS number at calico's default.
    calico_no_global_as_num: Bool, "false";
    /// The port on which BIRD listens.
    calico_bgp_listen_port: PORT, "179";
    /// Advertises the service CIDR over BGP.
    calico_advertise_cluster_ips: Bool, "false";
    /// CIDRs of Services' external IPs to advertise over BGP.
    calico_advertise_service_external_ips: Words(&Cidr), "[]";
    /// CIDRs of LoadBalancer IPs to advertise over BGP.
    calico_advertise_service_loadbalancer_ips: Words(&Cidr), "[]";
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
    /// Typha's image.
    calico_typha_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/calico/typha";
    /// Overrides the tag of calico-node.
    calico_node_image_tag: TAG;
    /// Overrides the CNI plugin's tag.
    calico_cni_image_tag: TAG;
    /// Overrides the controllers' tag.
    calico_policy_image_tag: TAG;
    /// Overrides Typha's tag.
    calico_typha_image_tag: TAG;

    /// Takes pod IPs from each node's podCIDR, in place of calico's own IPAM.
    calico_ipam_host_local: Bool, "false";
    /// Keeps a node from borrowing addresses from other nodes' blocks.
    calico_ipam_strictaffinity: Bool, "false";
    /// Lets nodes claim new blocks.
    calico_ipam_autoallocateblocks: Bool, "true";
    /// The most blocks that a node may claim; 0 leaves it to calico.
    calico_ipam_maxblocksperhost: COUNT, "0";
    /// The network's name in the CNI configuration.
    calico_cni_name: Name(&WORD), "k8s-pod-network";
    /// The CNI plugin's log file, or `false` for none.
    calico_cni_log_file_path: Line, "/var/log/calico/cni/cni.log";
    /// Chains the bandwidth plugin, which enforces pods' bandwidth annotations.
    calico_cni_bandwidth: Bool, "false";
    /// Turns IP forwarding on inside pods.
    calico_allow_ip_forwarding: Bool, "false";
    /// The CNI plugin's `feature_control`.
    calico_feature_control: DOCUMENT, "{}";

    /// Puts Typha between the nodes and the API server.
    typha_enabled: Bool, "false";
    /// Typha's replicas, at most one per node.
    typha_replicas: Int(1, 100), "1";
    /// Typha sheds no connections below this number.
    typha_max_connections_lower_limit: COUNT, "300";
    /// Serves Typha's metrics.
    typha_prometheusmetricsenabled: Bool, "false";
    /// Their port.
    typha_prometheusmetricsport: PORT, "9093";

    /// eBPF replaces kube-proxy too.
    calico_bpf_enabled: Bool, "false" => AGENT.when_set("FELIX_BPFENABLED");
    calico_bpf_log_level: Choice(&["Off", "Info", "Debug"]) => AGENT.when_set("FELIX_BPFLOGLEVEL");
    calico_bpf_service_mode: Choice(&["Tunnel", "DSR"]), "Tunnel" => AGENT.when_set("FELIX_BPFEXTERNALSERVICEMODE");
    calico_wireguard_enabled: Bool, "false" => AGENT.when_set("FELIX_WIREGUARDENABLED");
    calico_nftable_mode: Choice(&["Disabled", "Enabled", "Auto"]) => AGENT.when_set("FELIX_NFTABLESMODE");
    calico_iptables_backend: Name(&WORD), "Auto" => AGENT.when_set("FELIX_IPTABLESBACKEND");
    calico_iptables_lock_timeout_secs: COUNT, "10" => AGENT.when_set("FELIX_IPTABLESLOCKTIMEOUTSECS");
    calico_felix_chaininsertmode: Name(&WORD), "Insert" => AGENT.when_set("FELIX_CHAININSERTMODE");
    calico_endpoint_to_host_action: Name(&WORD) => AGENT.when_set("FELIX_DEFAULTENDPOINTTOHOSTACTION");
    calico_felix_floating_ips: Choice(&["Enabled", "Disabled"]), "Disabled" => AGENT.when_set("FELIX_FLOATINGIPS");
    calico_felix_mtu_iface_pattern: Line => AGENT.when_set("FELIX_MTUIFACEPATTERN");
    calico_feature_detect_override: Line => AGENT.when_set("FELIX_FEATUREDETECTOVERRIDE");
    calico_node_ignorelooserpf: Bool, "false" => AGENT.when_set("FELIX_IGNORELOOSERPF");
    calico_healthhost: Host, "localhost" => AGENT.when_set("FELIX_HEALTHHOST");
    calico_loglevel: Name(&WORD), "info" => AGENT.when_set("FELIX_LOGSEVERITYSCREEN");
    calico_node_startup_loglevel: Name(&WORD) => AGENT.when_set("CALICO_STARTUP_LOGLEVEL");
    calico_usage_reporting: Bool, "false" => AGENT.when_set("FELIX_USAGEREPORTINGENABLED");
    calico_felix_prometheusmetricsenabled: Bool, "false" => AGENT.when_set("FELIX_PROMETHEUSMETRICSENABLED");
    calico_felix_prometheusmetricsport: PORT, "9091" => AGENT.when_set("FELIX_PROMETHEUSMETRICSPORT");
    calico_felix_prometheusgometricsenabled: Bool, "true" => AGENT.when_set("FELIX_PROMETHEUSGOMETRICSENABLED");
    calico_felix_prometheusprocessmetricsenabled: Bool, "true"
        => AGENT.when_set("FELIX_PROMETHEUSPROCESSMETRICSENABLED");
    /// Gives routes to pods the node's IP as their source.
    calico_use_default_route_src_ipaddr: Bool, "false";
    /// Timeout of calico-node's liveness probe, in seconds.
    calico_node_livenessprobe_timeout: Int(1, 3600);
    /// Timeout of calico-node's readiness probe, in seconds.
    calico_node_readinessprobe_timeout: Int(1, 3600);

    calico_ds_nodeselector: NODE_SELECTOR => Pod(CALICO_AGENT).when_set("nodeSelector");
    calico_node_cpu_requests: AMOUNT, "150m" => Resources(CALICO_AGENT).when_set("requests.cpu");
    calico_node_memory_requests: AMOUNT, "64M" => Resources(CALICO_AGENT).when_set("requests.memory");
    calico_node_cpu_limit: AMOUNT, "0" => Resources(CALICO_AGENT).when_set("limits.cpu");
    calico_node_memory_limit: AMOUNT, "500M" => Resources(CALICO_AGENT).when_set("limits.memory");
    calico_policy_controller_log_level: Name(&WORD), "info" => Env(CALICO_CONTROLLERS).when_set("LOG_LEVEL");
    calico_policy_controller_deployment_nodeselector: NODE_SELECTOR
        => Pod(CALICO_CONTROLLERS).when_set("nodeSelector");
    policy_controller_extra_tolerations: DOCUMENTS, "[]" => Pod(CALICO_CONTROLLERS).when_set("tolerations");
    calico_policy_controller_cpu_requests: AMOUNT, "30m" => Resources(CALICO_CONTROLLERS).when_set("requests.cpu");
    calico_policy_controller_memory_requests: AMOUNT, "64M"
        => Resources(CALICO_CONTROLLERS).when_set("requests.memory");
    calico_policy_controller_cpu_limit: AMOUNT, "1000m" => Resources(CALICO_CONTROLLERS).when_set("limits.cpu");
    calico_policy_controller_memory_limit: AMOUNT, "256M" => Resources(CALICO_CONTROLLERS).when_set("limits.memory");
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
