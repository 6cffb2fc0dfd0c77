//! Cilium's settings.

use super::Kind::{self, *};
use super::Sink::{CiliumChart as Chart, Resources};
use super::common::*;

const RESOURCES: Kind =
    List(&Record(&[("name", Name(&DNS_NAME)), ("labels?", SELECTOR), ("spec", DOCUMENT)]));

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
    /// Runs Hubble in the agents, and its relay.
    cilium_enable_hubble: Bool, "false";
    /// Runs Hubble's UI too.
    cilium_enable_hubble_ui: Bool, "{{ cilium_enable_hubble }}";
    /// With `cluster-pool`: the IPv4 pool.
    cilium_pool_cidr: Range4, "{{ kube_pods_subnet }}";
    /// With `cluster-pool`: the IPv6 pool.
    cilium_pool_cidr_ipv6: Range6, "{{ kube_pods_subnet_ipv6 }}";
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
    /// The image of Hubble's relay.
    cilium_hubble_relay_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/hubble-relay";
    /// The image of Hubble's UI.
    cilium_hubble_ui_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/hubble-ui";
    /// The image of the UI's backend.
    cilium_hubble_ui_backend_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/cilium/hubble-ui-backend";

    /// Each has a `name`, and `cidrs` or `ranges` for the IPs of LoadBalancer Services.
    cilium_loadbalancer_ip_pools: List(&Record(&[
        ("name", Name(&DNS_NAME)),
        ("cidrs?", List(&Cidr)),
        ("ranges?", List(&Record(&[("start", Address), ("stop?", Address)]))),
    ])), "[]";
    /// CiliumBGPClusterConfigs, each with `name` and `spec`.
    cilium_bgp_cluster_configs: RESOURCES, "[]";
    /// CiliumBGPPeerConfigs.
    cilium_bgp_peer_configs: RESOURCES, "[]";
    /// CiliumBGPAdvertisements, which may have `labels`.
    cilium_bgp_advertisements: RESOURCES, "[]";
    /// CiliumBGPNodeConfigOverrides.
    cilium_bgp_node_config_overrides: RESOURCES, "[]";
    /// CiliumBGPPeeringPolicies, which cilium 1.19 has removed.
    cilium_bgp_peering_policies: RESOURCES, "[]";
    /// The IPsec key, in base64, for the Secret `cilium-ipsec-keys`.
    cilium_ipsec_key: Text;
    /// Legacy name of `cilium_encryption_enabled`.
    cilium_ipsec_enabled: Bool, "false";

    cilium_encryption_enabled: Bool, "{{ cilium_ipsec_enabled }}" => Chart.always("encryption.enabled");
    cilium_encryption_type: Choice(&["ipsec", "wireguard"]), "ipsec" => Chart.when_set("encryption.type");
    cilium_encryption_node_encryption: Bool, "false" => Chart.when_set("encryption.nodeEncryption");
    cilium_enable_bgp_control_plane: Bool, "false" => Chart.when_set("bgpControlPlane.enabled");
    cilium_enable_ipv4: Bool, "{{ ipv4_stack }}" => Chart.when_set("ipv4.enabled");
    cilium_enable_ipv6: Bool => Chart.when_set("ipv6.enabled");
    cilium_pool_mask_size: Int(1, 30) => Chart.when_set("ipam.operator.clusterPoolIPv4MaskSize");
    cilium_pool_mask_size_ipv6: Int(1, 126) => Chart.when_set("ipam.operator.clusterPoolIPv6MaskSize");
    cilium_loadbalancer_mode: Choice(&["snat", "dsr", "hybrid"]), "snat" => Chart.when_set("loadBalancer.mode");
    cilium_cluster_id: Int(0, 255), "0" => Chart.when_set("cluster.id");
    cilium_cluster_name: Name(&DNS_NAME), "default" => Chart.when_set("cluster.name");
    cilium_debug: Bool, "false" => Chart.when_set("debug.enabled");
    cilium_agent_health_port: PORT, "9879" => Chart.when_set("healthPort");
    cilium_enable_host_firewall: Bool, "false" => Chart.when_set("hostFirewall.enabled");
    cilium_policy_audit_mode: Bool, "false" => Chart.when_set("policyAuditMode");
    cilium_dns_proxy_enable_transparent_mode: Bool => Chart.when_set("dnsProxy.enableTransparentMode");
    cilium_enable_bandwidth_manager: Bool, "false" => Chart.when_set("bandwidthManager.enabled");
    cilium_enable_bandwidth_manager_bbr: Bool, "false" => Chart.when_set("bandwidthManager.bbr");
    cilium_enable_ipv4_masquerade: Bool, "true" => Chart.when_set("enableIPv4Masquerade");
    cilium_enable_ipv6_masquerade: Bool, "true" => Chart.when_set("enableIPv6Masquerade");
    cilium_enable_bpf_masquerade: Bool, "false" => Chart.when_set("bpf.masquerade");
    cilium_enable_host_legacy_routing: Bool, "false" => Chart.when_set("bpf.hostLegacyRouting");
    cilium_monitor_aggregation: Choice(&["none", "low", "medium", "maximum"]), "medium"
        => Chart.when_set("bpf.monitorAggregation");
    cilium_preallocate_bpf_maps: Bool, "false" => Chart.when_set("bpf.preallocateMaps");
    cilium_bpf_map_dynamic_size_ratio: Fraction, "0.0025" => Chart.when_set("bpf.mapDynamicSizeRatio");
    /// Defaults to false with Multus.
    cilium_cni_exclusive: Bool, "true" => Chart.when_set("cni.exclusive");
    cilium_cni_log_file: Path, "/var/run/cilium/cilium-cni.log" => Chart.when_set("cni.logFile");
    cilium_cgroup_auto_mount: Bool, "true" => Chart.when_set("cgroup.autoMount.enabled");
    cilium_cgroup_host_root: Path, "/run/cilium/cgroupv2" => Chart.when_set("cgroup.hostRoot");
    cilium_ip_masq_agent_enable: Bool, "false" => Chart.when_set("ipMasqAgent.enabled");
    cilium_non_masquerade_cidrs: Words(&Cidr) => Chart.when_set("ipMasqAgent.config.nonMasqueradeCIDRs");
    cilium_masq_link_local: Bool, "false" => Chart.when_set("ipMasqAgent.config.masqLinkLocal");
    cilium_masq_link_local_ipv6: Bool, "false" => Chart.when_set("ipMasqAgent.config.masqLinkLocalIPv6");
    cilium_enable_prometheus: Bool, "false" => Chart.when_set("prometheus.enabled");
    cilium_agent_scrape_port: PORT, "9962" => Chart.when_set("prometheus.port");
    cilium_operator_scrape_port: PORT, "9963" => Chart.when_set("operator.prometheus.port");
    cilium_hubble_metrics: List(&Line), "[]" => Chart.when_set("hubble.metrics.enabled");
    cilium_hubble_scrape_port: PORT, "9965" => Chart.when_set("hubble.metrics.port");
    cilium_hubble_peer_service_cluster_domain: Name(&DNS_NAME) => Chart.when_set("hubble.peerService.clusterDomain");
    /// One less than a power of two.
    cilium_hubble_event_buffer_capacity: Int(1, 65535) => Chart.when_set("hubble.eventBufferCapacity");
    cilium_hubble_export_file_max_backups: COUNT, "5" => Chart.when_set("hubble.export.static.fileMaxBackups");
    cilium_hubble_export_file_max_size_mb: COUNT, "10" => Chart.when_set("hubble.export.static.fileMaxSizeMb");
    cilium_hubble_export_dynamic_enabled: Bool, "false" => Chart.when_set("hubble.export.dynamic.enabled");
    cilium_hubble_export_dynamic_config_content: DOCUMENTS => Chart.when_set("hubble.export.dynamic.config.content");
    cilium_agent_extra_args: List(&Line), "[]" => Chart.when_set("extraArgs");
    cilium_agent_extra_volumes: DOCUMENTS, "[]" => Chart.when_set("extraVolumes");
    cilium_agent_extra_volume_mounts: DOCUMENTS, "[]" => Chart.when_set("extraVolumeMounts");
    cilium_operator_extra_args: List(&Line), "[]" => Chart.when_set("operator.extraArgs");
    cilium_operator_extra_volumes: DOCUMENTS, "[]" => Chart.when_set("operator.extraVolumes");
    cilium_operator_extra_volume_mounts: DOCUMENTS, "[]" => Chart.when_set("operator.extraVolumeMounts");
    cilium_operator_tolerations: DOCUMENTS => Chart.when_set("operator.tolerations");
    cilium_image_tag: TAG => Chart.when_set("image.tag");
    cilium_operator_image_tag: TAG => Chart.when_set("operator.image.tag");
    cilium_envoy_image_tag: TAG => Chart.when_set("envoy.image.tag");
    cilium_certgen_image_tag: TAG => Chart.when_set("certgen.image.tag");
    cilium_hubble_relay_image_tag: TAG => Chart.when_set("hubble.relay.image.tag");
    cilium_hubble_ui_image_tag: TAG => Chart.when_set("hubble.ui.frontend.image.tag");
    cilium_hubble_ui_backend_image_tag: TAG => Chart.when_set("hubble.ui.backend.image.tag");
    cilium_cpu_requests: AMOUNT, "100m" => Resources(CILIUM_AGENT).when_set("requests.cpu");
    cilium_memory_requests: AMOUNT, "64M" => Resources(CILIUM_AGENT).when_set("requests.memory");
    cilium_cpu_limit: AMOUNT, "500m" => Resources(CILIUM_AGENT).when_set("limits.cpu");
    cilium_memory_limit: AMOUNT, "500M" => Resources(CILIUM_AGENT).when_set("limits.memory");
}
