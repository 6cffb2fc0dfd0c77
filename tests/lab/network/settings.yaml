addons:
  argocd_enabled: true
  argocd_namespace: gitops
  csi_snapshot_controller_enabled: true
  snapshot_controller_namespace: snapshots
  kube_network_plugin_multus: true
  multus_namespace_isolation: true
  local_volume_provisioner_enabled: true
  local_volume_provisioner_nodelabels: [topology.kubernetes.io/zone]
  local_volume_provisioner_storage_classes:
    fast-disks: {host_dir: /mnt/fast, mount_dir: /mnt/fast, volume_mode: Block, reclaim_policy: Retain}
    slow-disks: {host_dir: /mnt/slow, mount_dir: /mnt/slow}
  node_feature_discovery_enabled: true
  node_feature_discovery_version: 0.18.3
  node_feature_discovery_worker_config: {core: {sleepInterval: 90s}}
  registry_enabled: true
  registry_namespace: images
  registry_storage_class: slow-disks
  registry_htpasswd: "ops:not-a-real-hash"
  registry_tls_secret: registry-tls
  registry_service_type: NodePort
  registry_service_nodeport: 30500
  registry_ingress_host: registry.lab.test
  registry_ingress_tls_secret: registry-tls

calico:
  calico_version: 3.30.6
  calico_network_backend: bird
  calico_bpf_enabled: true
  calico_bpf_service_mode: DSR
  calico_wireguard_enabled: true
  calico_nftable_mode: Enabled
  calico_felix_prometheusmetricsenabled: true
  calico_loglevel: warning
  calico_bgp_listen_port: 1179
  calico_advertise_cluster_ips: true
  calico_advertise_service_external_ips: [198.51.100.0/28]
  calico_advertise_service_loadbalancer_ips: [198.51.100.16/28]
  calico_ipam_strictaffinity: true
  calico_ipam_maxblocksperhost: 4
  calico_cni_bandwidth: true
  calico_allow_ip_forwarding: true
  calico_use_default_route_src_ipaddr: true
  calico_node_livenessprobe_timeout: 20
  calico_node_memory_limit: 1Gi
  calico_policy_controller_cpu_limit: 500m
  policy_controller_extra_tolerations: [{key: lab.test/soft, operator: Exists}]
  typha_enabled: true
  typha_prometheusmetricsenabled: true

cilium:
  cilium_version: 1.18.6
  cilium_pool_cidr: 10.233.64.0/19
  cilium_pool_mask_size: 25
  cilium_encryption_enabled: true
  cilium_ipsec_key: MyByZmM0MTA2KGdjbShhZXMpKSAwMDExMjIzMyAxMjg=
  cilium_enable_hubble: true
  cilium_hubble_metrics: [dns, drop]
  cilium_enable_prometheus: true
  cilium_enable_portmap: true
  cilium_enable_bgp_control_plane: true
  cilium_enable_bandwidth_manager: true
  cilium_ip_masq_agent_enable: true
  cilium_non_masquerade_cidrs: [10.0.0.0/8]
  cilium_memory_limit: 1Gi
  # The Job that issues Hubble's certificates would be waited for.
  cilium_extra_values: {hubble: {tls: {enabled: false}}}

cilium_resources:
  cilium_loadbalancer_ip_pools:
    - {name: near, cidrs: [198.51.100.0/28], ranges: [{start: 198.51.100.20, stop: 198.51.100.30}]}
  cilium_bgp_cluster_configs: [{name: racks, spec: {bgpInstances: [{name: rack, localASN: 64512}]}}]
  cilium_bgp_peer_configs: [{name: router, spec: {gracefulRestart: {enabled: true}}}]
  cilium_bgp_advertisements: [{name: pods, labels: {advertise: bgp}, spec: {advertisements: [{advertisementType: PodCIDR}]}}]
  cilium_bgp_node_config_overrides: [{name: w1, spec: {bgpInstances: [{name: rack, routerID: 192.0.2.21}]}}]

custom_cni:
  custom_cni_chart_ref: cilium/cilium
  custom_cni_chart_version: 1.17.3
  custom_cni_chart_release_name: cilium
  custom_cni_chart_values: {hubble: {enabled: false}}
