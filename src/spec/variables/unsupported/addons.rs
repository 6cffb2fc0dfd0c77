//! The variables of CNIs and add-ons that are not honoured, in the notation of `mod.rs`. They
//! are checked only while their CNI or add-on is enabled.

use super::Class::{Ignored, Unsupported};
use super::{Feature, feature};

#[rustfmt::skip]
pub static FEATURES: &[Feature] = &[
    feature(Unsupported, "calico's etcd datastore", "
        calico_datastore=kdd").under("kube_network_plugin=calico"),
    feature(Unsupported, "calico's eBPF dataplane", "
        calico_bpf_enabled=false").under("kube_network_plugin=calico"),
    feature(Unsupported, "calico's WireGuard encryption", "
        calico_wireguard_enabled=false").under("kube_network_plugin=calico"),
    feature(Unsupported, "host-local IPAM with calico", "
        calico_ipam_host_local=false").under("kube_network_plugin=calico"),
    feature(Unsupported, "kubespray's variable for this cilium feature", "
        cilium_encryption_enabled=false cilium_identity_allocation_mode=crd
        cilium_enable_host_firewall=false cilium_enable_bgp_control_plane=false")
        .instead("use `cilium_extra_values`").under("kube_network_plugin=cilium"),
    feature(Unsupported, "a chart without a checksum", "
        custom_cni_chart_ref custom_cni_chart_repository_url")
        .instead("put its URL in `addon_sources`").under("kube_network_plugin=custom_cni"),
    feature(Unsupported, "MetalLB's legacy configuration", "
        metallb_ip_range metallb_additional_address_pools metallb_peers")
        .instead("use `metallb_config`").under("metallb_enabled=true"),
    feature(Ignored, "this calico setting", "
        calico_advertise_service_external_ips calico_advertise_service_loadbalancer_ips
        calico_allow_ip_forwarding=false calico_apiserver_enabled=false calico_bgp_listen_port=179
        calico_bpf_log_level calico_bpf_service_mode=Tunnel calico_cni_image_tag
        calico_cni_log_file_path=/var/log/calico/cni/cni.log calico_cni_name=k8s-pod-network
        calico_ds_nodeselector=kubernetes.io/os:linux calico_feature_control calico_feature_detect_override
        calico_felix_chaininsertmode=Insert calico_felix_floating_ips=Disabled
        calico_felix_log_severity_screen=Info calico_felix_prometheusgometricsenabled=true
        calico_felix_prometheusmetricsenabled=false calico_felix_prometheusmetricsport=9091
        calico_felix_prometheusprocessmetricsenabled=true calico_felix_reporting_interval=0s
        calico_healthhost=localhost calico_ipam_autoallocateblocks=true calico_ipam_maxblocksperhost=0
        calico_ipam_strictaffinity=false calico_ipip_mode_ipv6=Never calico_iptables_backend=Auto
        calico_iptables_lock_timeout_secs=10 calico_ipv4pool_ipip=Off calico_loglevel=info
        calico_nftable_mode=Disabled calico_node_cpu_limit=0 calico_node_cpu_requests=150m
        calico_node_ignorelooserpf=false calico_node_image_tag calico_node_memory_limit=500M
        calico_node_memory_requests=64M calico_node_startup_loglevel=error
        calico_policy_controller_cpu_limit=1000m calico_policy_controller_cpu_requests=30m
        calico_policy_controller_deployment_nodeselector=kubernetes.io/os:linux
        calico_policy_controller_log_level=info calico_policy_controller_memory_limit=256M
        calico_policy_controller_memory_requests=64M calico_policy_image_tag calico_usage_reporting=false
        typha_enabled=false typha_max_connections_lower_limit=300 typha_prometheusmetricsenabled=false
        typha_prometheusmetricsport=9093 typha_replicas=1 typha_secure=false
        calico_advertise_cluster_ips=false")
        .instead("use `addon_patches`").under("kube_network_plugin=calico"),
    feature(Ignored, "this cilium setting", "
        cilium_agent_custom_args cilium_agent_extra_args cilium_agent_extra_env_vars
        cilium_agent_extra_volume_mounts cilium_agent_extra_volumes cilium_agent_health_port=9879
        cilium_agent_scrape_port=9962 cilium_bgp_advertisements cilium_bgp_cluster_configs
        cilium_bgp_node_config_overrides cilium_bgp_peer_configs cilium_bgp_peering_policies
        cilium_bpf_map_dynamic_size_ratio=0.0025 cilium_certgen_args cilium_certgen_image_tag=v0.4.9
        cilium_cgroup_auto_mount=true cilium_cgroup_host_root=/run/cilium/cgroupv2 cilium_cluster_id=0
        cilium_cluster_name=default cilium_cni_exclusive=true
        cilium_cni_log_file=/var/run/cilium/cilium-cni.log cilium_cpu_limit=500m cilium_cpu_requests=100m
        cilium_debug=false cilium_disable_cnp_status_updates=true cilium_enable_bandwidth_manager=false
        cilium_enable_bandwidth_manager_bbr=false cilium_enable_bpf_masquerade=false
        cilium_enable_host_legacy_routing=false cilium_enable_hubble_metrics=false cilium_enable_hubble_ui
        cilium_enable_ipv4 cilium_enable_ipv4_masquerade=true cilium_enable_ipv6
        cilium_enable_ipv6_masquerade=true cilium_enable_prometheus=false
        cilium_enable_remote_node_identity=true cilium_enable_well_known_identities=false
        cilium_encryption_node_encryption=false cilium_encryption_type=ipsec
        cilium_envoy_image_tag=v1.37.5-1786810558-766ccfb37260a43e9d228837aa84ce3faf9f64e7
        cilium_hubble_export_dynamic_config_content cilium_hubble_export_dynamic_enabled=false
        cilium_hubble_export_file_max_backups=5 cilium_hubble_export_file_max_size_mb=10
        cilium_hubble_install=false cilium_hubble_metrics cilium_hubble_peer_service_cluster_domain
        cilium_hubble_scrape_port=9965 cilium_hubble_tls_generate=false cilium_image_tag
        cilium_install_extra_flags cilium_ip_masq_agent_enable=false cilium_ip_masq_resync_interval=60s
        cilium_loadbalancer_ip_pools cilium_loadbalancer_mode=snat cilium_masq_link_local=false
        cilium_masq_link_local_ipv6=false cilium_memory_limit=500M cilium_memory_requests=64M
        cilium_monitor_aggregation=medium cilium_monitor_aggregation_flags=all cilium_non_masquerade_cidrs
        cilium_operator_api_serve_addr=127.0.0.1:9234 cilium_operator_custom_args cilium_operator_extra_args
        cilium_operator_extra_volume_mounts cilium_operator_extra_volumes cilium_operator_image_tag
        cilium_operator_scrape_port=9963 cilium_operator_tolerations cilium_policy_audit_mode=false
        cilium_preallocate_bpf_maps=false cilium_wireguard_userspace_fallback=false")
        .instead("use `cilium_extra_values`").under("kube_network_plugin=cilium"),
    feature(Ignored, "this flannel setting", "
        flannel_cni_version=1.7.1-flannel1 flannel_cpu_limit=300m flannel_cpu_requests=150m
        flannel_image_tag flannel_init_image_tag flannel_memory_limit=500M flannel_memory_requests=64M")
        .instead("use `addon_patches`").under("kube_network_plugin=flannel"),
    feature(Ignored, "this nodelocaldns setting", "
        enable_nodelocaldns_secondary=false nodelocaldns_bind_metrics_host_ip=false
        nodelocaldns_cpu_requests=100m nodelocaldns_ds_nodeselector=kubernetes.io/os:linux
        nodelocaldns_image_tag nodelocaldns_memory_limit=200Mi nodelocaldns_memory_requests=70Mi
        nodelocaldns_second_health_port=9256 nodelocaldns_secondary_prometheus_port=9255
        nodelocaldns_secondary_skew_seconds=5")
        .instead("use `addon_patches`").under("enable_nodelocaldns=true"),
    feature(Ignored, "this metrics-server setting", "
        metrics_server_extra_affinity metrics_server_image_tag metrics_server_limits_cpu=100m
        metrics_server_limits_memory=200Mi metrics_server_requests_cpu=100m
        metrics_server_requests_memory=200Mi")
        .instead("use `addon_patches`").under("metrics_server_enabled=true"),
    feature(Ignored, "this MetalLB setting", "
        metallb_controller_nodeselector metallb_controller_tolerations metallb_image_tag
        metallb_memberlist_port=7946 metallb_namespace=metallb-system metallb_port=7472
        metallb_speaker_nodeselector metallb_speaker_tolerations")
        .instead("use `addon_patches`").under("metallb_enabled=true"),
    feature(Ignored, "this cert-manager setting", "
        cert_manager_affinity cert_manager_cainjector_image_tag cert_manager_controller_image_tag
        cert_manager_dns_config cert_manager_dns_policy=ClusterFirst cert_manager_http_proxy
        cert_manager_https_proxy cert_manager_leader_election_namespace=kube-system
        cert_manager_namespace=cert-manager cert_manager_no_proxy cert_manager_user=1001
        cert_manager_webhook_image_tag")
        .instead("use `addon_patches`").under("cert_manager_enabled=true"),
    feature(Ignored, "this local-path-provisioner setting", "
        local_path_provisioner_debug=false local_path_provisioner_image_tag
        local_path_provisioner_namespace=local-path-storage local_path_provisioner_resources")
        .instead("use `addon_patches`").under("local_path_provisioner_enabled=true"),
    feature(Ignored, "this ingress-nginx setting", "
        ingress_nginx_namespace=ingress-nginx ingress_nginx_configmap_tcp_services
        ingress_nginx_configmap_udp_services ingress_nginx_service_nodeport_http
        ingress_nginx_service_nodeport_https ingress_nginx_metrics_port=10254
        ingress_nginx_termination_grace_period_seconds=300 ingress_nginx_opentelemetry_enabled=false")
        .instead("use `addon_patches`").under("ingress_nginx_enabled=true"),
];
