//! The variables that cannot matter, in the notation of `mod.rs`. Each list is headed by the reason.

use super::Class::Silent;
use super::{Feature, feature};

#[rustfmt::skip]
pub static FEATURES: &[Feature] = &[
    feature(Silent, "They configure Docker or CRI-O, which `container_manager` refuses", "
        containerd_package containerd_package_info cri_dockerd_archive_checksum cri_dockerd_download_url
        cri_dockerd_log_level cri_dockerd_version crio_additional_mounts crio_archive_checksum
        crio_cgroup_manager crio_conmon crio_criu_support_enabled crio_default_capabilities
        crio_default_runtime crio_download_url crio_enable_metrics crio_insecure_registries crio_libexec_dir
        crio_log_level crio_man_files crio_metrics_port crio_pause_image crio_pull_progress_timeout
        crio_registries crio_registry_auth crio_remap_enable crio_remap_user crio_required_version crio_root
        crio_runtime_switch crio_runtimes crio_seccomp_profile crio_selinux crio_signature_policy
        crio_stream_port crio_subgid_length crio_subgid_start crio_subuid_length crio_subuid_start
        crio_version crun_runtime docker_bin_dir docker_cgroup_driver docker_cli_version
        docker_container_storage_setup docker_containerd_version docker_daemon_graph
        docker_debian_repo_base_url docker_debian_repo_gpgkey docker_debian_repo_repokey docker_dns_options
        docker_dns_search_domains docker_dns_servers_strict docker_fedora_repo_base_url
        docker_fedora_repo_gpgkey docker_image_info_command docker_image_pull_command
        docker_insecure_registries docker_iptables_enabled docker_log_opts docker_options
        docker_orphan_clean_up docker_package_info docker_plugins docker_registry_mirrors
        docker_remove_packages_apt docker_remove_packages_yum docker_repo_info docker_repo_key_info
        docker_rh_repo_base_url docker_rh_repo_gpgkey docker_rpm_keepcache docker_storage_options
        docker_ubuntu_repo_base_url docker_ubuntu_repo_gpgkey docker_ubuntu_repo_repokey docker_version
        etcd_blkio_weight etcd_memory_limit kata_runtimes podman_remove_packages_yum runc_enabled
        runc_package_name runc_runtime skopeo_binary_checksum skopeo_download_url skopeo_version
        youki_runtime"),
    feature(Silent, "They configure a runtime whose own switch is refused", "
        crun_binary_checksum crun_download_url crun_version gvisor_containerd_shim_binary_checksum
        gvisor_containerd_shim_runsc_download_url gvisor_runsc_binary_checksum gvisor_runsc_download_url
        gvisor_version kata_containers_binary_checksum kata_containers_config_dir
        kata_containers_containerd_bin_dir kata_containers_dir kata_containers_download_url
        kata_containers_qemu_debug kata_containers_qemu_default_memory
        kata_containers_qemu_enable_mem_prealloc kata_containers_qemu_sandbox_cgroup_only
        kata_containers_version kata_containers_virtio_fs_cache youki_archive_checksum youki_bin_dir
        youki_download_url youki_version"),
    feature(Silent, "They configure a CNI that `kube_network_plugin` refuses", "
        enable_nat_default_gateway kube_ovn_bind_local_ip_enabled kube_ovn_central_hosts
        kube_ovn_central_ips kube_ovn_central_replics kube_ovn_cni_config_priority
        kube_ovn_cni_server_cpu_limit kube_ovn_cni_server_cpu_request kube_ovn_cni_server_memory_limit
        kube_ovn_cni_server_memory_request kube_ovn_container_image_repo kube_ovn_container_image_tag
        kube_ovn_controller_cpu_limit kube_ovn_controller_cpu_request kube_ovn_controller_memory_limit
        kube_ovn_controller_memory_request kube_ovn_controller_replics kube_ovn_db_cpu_limit
        kube_ovn_db_cpu_request kube_ovn_db_memory_limit kube_ovn_db_memory_request
        kube_ovn_default_gateway_check kube_ovn_default_logical_gateway kube_ovn_default_vlan_id
        kube_ovn_dpdk_container_image_repo kube_ovn_dpdk_container_image_tag kube_ovn_dpdk_enabled
        kube_ovn_dpdk_node_cpu_limit kube_ovn_dpdk_node_cpu_request kube_ovn_dpdk_node_memory_limit
        kube_ovn_dpdk_node_memory_request kube_ovn_dpdk_tunnel_iface kube_ovn_dpdk_version
        kube_ovn_eip_snat_enabled kube_ovn_enable_external_vpc kube_ovn_enable_lb kube_ovn_enable_np
        kube_ovn_enable_ssl kube_ovn_encap_checksum kube_ovn_external_address kube_ovn_external_address_ipv6
        kube_ovn_external_address_merged kube_ovn_external_dns kube_ovn_hw_offload kube_ovn_ic_autoroute
        kube_ovn_ic_dbhost kube_ovn_ic_enable kube_ovn_ic_zone kube_ovn_keep_vm_ip
        kube_ovn_ls_dnat_mod_dl_dst kube_ovn_monitor_cpu_limit kube_ovn_monitor_cpu_request
        kube_ovn_monitor_memory_limit kube_ovn_monitor_memory_request kube_ovn_network_type
        kube_ovn_node_cpu_limit kube_ovn_node_cpu_request kube_ovn_node_memory_limit
        kube_ovn_node_memory_request kube_ovn_node_switch_cidr kube_ovn_node_switch_cidr_ipv6
        kube_ovn_node_switch_cidr_merged kube_ovn_pinger_cpu_limit kube_ovn_pinger_cpu_request
        kube_ovn_pinger_memory_limit kube_ovn_pinger_memory_request kube_ovn_pod_nic_type
        kube_ovn_traffic_mirror kube_ovn_tunnel_type kube_ovn_u2o_interconnection kube_ovn_version
        kube_ovn_vlan_name kube_ovn_vpc_container_image_repo kube_ovn_vpc_container_image_tag
        kube_router_advertise_cluster_ip kube_router_advertise_external_ip
        kube_router_advertise_loadbalancer_ip kube_router_annotations_all kube_router_annotations_master
        kube_router_annotations_node kube_router_bgp_graceful_restart kube_router_cluster_asn
        kube_router_dns_policy kube_router_enable_dsr kube_router_enable_metrics kube_router_extra_args
        kube_router_image_repo kube_router_image_tag kube_router_metrics_path kube_router_metrics_port
        kube_router_peer_router_asns kube_router_peer_router_ips kube_router_peer_router_ports
        kube_router_run_firewall kube_router_run_router kube_router_run_service_proxy
        kube_router_support_hairpin_mode kube_router_version macvlan_interface"),
    feature(Silent, "They configure a cloud's controller or CSI driver, whose own switch gets a warning", "
        aws_ebs_availability_zones aws_ebs_csi_controller_replicas aws_ebs_csi_enable_volume_resizing
        aws_ebs_csi_enable_volume_scheduling aws_ebs_csi_enable_volume_snapshot
        aws_ebs_csi_plugin_image_repo aws_ebs_csi_plugin_image_tag aws_ebs_csi_plugin_version
        azure_csi_attacher_image_tag azure_csi_controller_affinity azure_csi_controller_replicas
        azure_csi_image_repo azure_csi_livenessprobe_image_tag azure_csi_node_affinity
        azure_csi_node_registrar_image_tag azure_csi_plugin_image_repo azure_csi_plugin_image_tag
        azure_csi_plugin_version azure_csi_provisioner_image_tag azure_csi_resizer_image_tag
        azure_csi_snapshotter_image_tag azure_csi_use_instance_metadata cinder_application_credential_id
        cinder_application_credential_name cinder_application_credential_secret cinder_auth_url
        cinder_blockstorage_version cinder_cacert cinder_csi_attacher_extra_args
        cinder_csi_attacher_image_tag cinder_csi_controller_replicas cinder_csi_ignore_volume_az
        cinder_csi_livenessprobe_image_tag cinder_csi_plugin_extra_args cinder_csi_plugin_image_repo
        cinder_csi_plugin_image_tag cinder_csi_plugin_version cinder_csi_provisioner_extra_args
        cinder_csi_provisioner_image_tag cinder_csi_resizer_extra_args cinder_csi_resizer_image_tag
        cinder_csi_snapshotter_extra_args cinder_csi_snapshotter_image_tag cinder_domain_id
        cinder_domain_name cinder_liveness_probe_extra_args cinder_password cinder_region cinder_tenant_id
        cinder_tenant_name cinder_tolerations cinder_username csi_attacher_image_repo csi_attacher_image_tag
        csi_endpoint csi_livenessprobe_image_repo csi_livenessprobe_image_tag
        csi_node_driver_registrar_image_repo csi_node_driver_registrar_image_tag csi_provisioner_image_repo
        csi_provisioner_image_tag csi_resizer_image_repo csi_resizer_image_tag csi_snapshotter_image_repo
        csi_snapshotter_image_tag expand_persistent_volumes external_hcloud_cloud
        external_huawei_cloud_controller_extra_args external_huawei_cloud_controller_image_repo
        external_huawei_cloud_controller_image_tag external_huaweicloud_access_key
        external_huaweicloud_auth_url external_huaweicloud_cloud external_huaweicloud_project_id
        external_huaweicloud_region external_huaweicloud_secret_key
        external_openstack_application_credential_id external_openstack_application_credential_name
        external_openstack_application_credential_secret external_openstack_auth_url
        external_openstack_cacert external_openstack_cloud_controller_bind_address
        external_openstack_cloud_controller_dns_policy external_openstack_cloud_controller_extra_args
        external_openstack_cloud_controller_image_repo external_openstack_cloud_controller_image_tag
        external_openstack_domain_id external_openstack_domain_name external_openstack_lbaas_enabled
        external_openstack_lbaas_member_subnet_id external_openstack_network_internal_networks
        external_openstack_network_ipv6_disabled external_openstack_network_public_networks
        external_openstack_password external_openstack_region external_openstack_tenant_id
        external_openstack_tenant_name external_openstack_username external_oracle_auth_fingerprint
        external_oracle_auth_key external_oracle_auth_passphrase external_oracle_auth_region
        external_oracle_auth_tenancy external_oracle_auth_use_instance_principals external_oracle_auth_user
        external_oracle_cloud_controller_image_repo external_oracle_cloud_controller_image_tag
        external_oracle_compartment external_oracle_load_balancer_security_list_management_mode
        external_oracle_load_balancer_security_lists external_oracle_load_balancer_subnet1
        external_oracle_load_balancer_subnet2 external_oracle_ratelimiter_bucket_read
        external_oracle_ratelimiter_bucket_write external_oracle_ratelimiter_qps_read
        external_oracle_ratelimiter_qps_write external_oracle_vcn
        external_vsphere_cloud_controller_extra_args external_vsphere_cloud_controller_image_tag
        external_vsphere_insecure external_vsphere_kubernetes_cluster_id external_vsphere_password
        external_vsphere_user external_vsphere_vcenter_port external_vsphere_version
        gcp_pd_csi_attacher_image_tag gcp_pd_csi_controller_replicas gcp_pd_csi_driver_image_tag
        gcp_pd_csi_image_repo gcp_pd_csi_plugin_image_repo gcp_pd_csi_plugin_image_tag
        gcp_pd_csi_plugin_version gcp_pd_csi_provisioner_image_tag gcp_pd_csi_registrar_image_tag
        gcp_pd_csi_resizer_image_tag gcp_pd_csi_volume_type gcp_pd_regional_replication_enabled
        gcp_pd_restrict_zone_replication gcp_pd_restricted_zones openstack_blockstorage_ignore_volume_az
        openstack_cacert openstack_lbaas_create_monitor openstack_lbaas_enabled
        openstack_lbaas_monitor_delay openstack_lbaas_monitor_max_retries openstack_lbaas_monitor_timeout
        restrict_az_provisioning snapshot_classes storage_account_type storage_classes upcloud_cacert
        upcloud_csi_attacher_image_tag upcloud_csi_controller_replicas upcloud_csi_enable_volume_snapshot
        upcloud_csi_node_image_tag upcloud_csi_plugin_image_tag upcloud_csi_provisioner_image_tag
        upcloud_csi_resizer_image_tag upcloud_csi_snapshot_controller_image_tag
        upcloud_csi_snapshot_controller_replicas upcloud_csi_snapshot_validation_webhook_image_tag
        upcloud_csi_snapshotter_image_tag upcloud_password upcloud_tolerations upcloud_username
        vsphere_csi_aggressive_node_drain vsphere_csi_aggressive_node_not_ready_timeout
        vsphere_csi_aggressive_node_unreachable_timeout vsphere_csi_attacher_image_tag
        vsphere_csi_attacher_resources vsphere_csi_block_volume_snapshot vsphere_csi_controller
        vsphere_csi_controller_replicas vsphere_csi_driver_image_tag vsphere_csi_driver_resources
        vsphere_csi_liveness_probe_controller_resources vsphere_csi_liveness_probe_ds_resources
        vsphere_csi_liveness_probe_image_tag vsphere_csi_namespace vsphere_csi_node_affinity
        vsphere_csi_node_driver_registrar_image_tag vsphere_csi_node_driver_registrar_resources
        vsphere_csi_provisioner_image_tag vsphere_csi_provisioner_resources vsphere_csi_resizer_resources
        vsphere_csi_resizer_tag vsphere_csi_resources vsphere_csi_snapshotter_image_tag
        vsphere_csi_snapshotter_resources vsphere_syncer_image_tag vsphere_syncer_resources"),
    feature(Silent, "They configure an add-on or feature whose own switch gets a warning or is refused", "
        alb_ingress_aws_debug alb_ingress_aws_region alb_ingress_controller_namespace alb_ingress_image_repo
        alb_ingress_image_tag calico_apiserver_image_repo calico_apiserver_image_tag
        calico_apiserver_version calico_cert_dir cilium_cert_dir containerd_tracing_endpoint
        containerd_tracing_protocol containerd_tracing_sampling_ratio containerd_tracing_service_name
        dynamic_kubelet_configuration_dir etcd_events_access_address etcd_events_access_addresses
        etcd_events_access_addresses_list etcd_events_access_addresses_semicolon etcd_events_client_url
        etcd_events_data_dir etcd_events_peer_addresses etcd_events_peer_url
        etcd_experimental_distributed_tracing_address etcd_experimental_distributed_tracing_sample_rate
        etcd_experimental_distributed_tracing_service_name krew_root_dir kube_api_pwd
        kube_apiserver_tracing_endpoint kube_apiserver_tracing_sampling_rate_per_million kube_token_dir
        kube_users kube_users_dir kubelet_config_extra_args_cgroupfs kubelet_kubelet_cgroups_cgroupfs
        kubelet_runtime_cgroups_cgroupfs kubelet_tracing_endpoint kubelet_tracing_sampling_rate_per_million
        manual_dns_server nodelocaldns_second_health_port nodelocaldns_secondary_prometheus_port
        nodelocaldns_secondary_skew_seconds nvidia_driver_install_centos_container
        nvidia_driver_install_container nvidia_driver_install_supported
        nvidia_driver_install_ubuntu_container nvidia_driver_version nvidia_gpu_device_plugin_container
        nvidia_gpu_device_plugin_memory nvidia_gpu_flavor nvidia_gpu_gtx_base_url nvidia_gpu_nodes
        nvidia_gpu_tesla_base_url nvidia_url_end prometheus_operator_crds_download_url
        prometheus_operator_crds_version scheduler_plugins_controller_image_repo
        scheduler_plugins_controller_image_tag scheduler_plugins_controller_replicas
        scheduler_plugins_disabled_plugins scheduler_plugins_enabled_plugins scheduler_plugins_namespace
        scheduler_plugins_plugin_config scheduler_plugins_scheduler_image_repo
        scheduler_plugins_scheduler_image_tag scheduler_plugins_scheduler_leader_elect
        scheduler_plugins_scheduler_replicas scheduler_plugins_supported_versions scheduler_plugins_version
        system_upgrade_autoclean system_upgrade_reboot"),
    feature(Silent, "They configure the chart kubelet-csr-approver, whose work a timer does", "
        kubelet_csr_approver_chart_ref kubelet_csr_approver_chart_version kubelet_csr_approver_namespace
        kubelet_csr_approver_repository_name kubelet_csr_approver_repository_url"),
    feature(Silent, "They tune how Ansible runs, waits and retries; `health_timeout` bounds bootstrap's waits", "
        _host_architecture_groups _host_os_groups ansible_become ansible_pipelining
        ansible_python_interpreter ansible_remote_tmp ansible_shell_type ansible_ssh_pipelining
        ansible_ssh_retries bootstrap_os calico_kubeconfig_wait_timeout
        cilium_rolling_restart_wait_retries_count cilium_rolling_restart_wait_retries_delay_seconds
        control_plane_health_retries control_plane_node_become_ready_tries cri_stop_containers_grace_period
        delete_node_delay_seconds delete_node_retries discovery_timeout download_retries etcd_retries
        kubeadm_init_timeout kubeadm_join_timeout leave_etc_backup_files pkg_install_retries
        reset_confirmation retry_stagger rh_subscription_check_timeout skip_confirmation
        ssh_bastion_config_name unsafe_show_logs upgrade_post_cilium_wait_timeout"),
    feature(Silent, "They say how kubespray fetches and caches files, which bootstrap does its own way", "
        argocd_install_checksum calico_crds_download_url cilium_cli_version ciliumcli_binary_checksum
        ciliumcli_download_url container_manager_on_localhost containerd_checksum crictl_image_info_command
        crictl_image_pull_command download_always_pull download_cache_dir download_compress
        download_container download_defaults download_delegate download_force_cache
        download_keep_remote_cache download_localhost download_run_once gcr_image_repo=gcr.io image_arch
        image_command_tool image_command_tool_on_localhost image_info_command
        image_info_command_on_localhost image_pull_command image_pull_command_on_localhost
        kubeadm_image_pull_serial kubeadm_images local_release_dir=/tmp/releases nerdctl_image_info_command
        nerdctl_image_pull_command registry_host skip_kubeadm_images storage_googleapis_url
        yq_binary_checksum yq_download_url yq_version"),
    feature(Silent, "They steer kubespray's own steps, which a plan works out from the nodes", "
        allow_ungraceful_removal calico_ipv4pool_ipip coredns_ordinal_suffix dns_late flush_iptables
        force_etcd_cert_refresh is_fedora_coreos kubeadm_certificate_key kubeadm_config_validate_enabled
        kubeadm_patches_dir kubeadm_refresh_token kubeadm_scale_down_coredns_enabled
        kubeadm_upgrade_auto_cert_renewal kubeadm_use_file_discovery reset_restart_network
        secrets_encryption_query upgrade_cluster_setup"),
    feature(Silent, "They configure kubespray's local proxy pod; bootstrap runs haproxy as a service", "
        haproxy_config_dir haproxy_image_repo haproxy_image_tag loadbalancer_apiserver_cpu_requests
        loadbalancer_apiserver_healthcheck_port loadbalancer_apiserver_keepalive_timeout
        loadbalancer_apiserver_memory_requests loadbalancer_apiserver_pod_name loadbalancer_apiserver_type
        nginx_config_dir nginx_image_repo nginx_image_tag"),
    feature(Silent, "They name users, files and directories that only kubespray's own scripts use", "
        adduser addusers audit_log_name audit_policy_name cni_bin_owner containerd_systemd_dir
        credentials_dir custom_cni_chart_repository_name default_kubelet_config_dir etcd_cert_group
        etcd_script_dir k8s_namespace kube_cert_compat_dir kube_cert_group kube_etcd_cacert_file
        kube_etcd_cert_file kube_etcd_key_file kube_owner kube_script_dir kubectl
        kubernetes_user_manifests_path multus_cni_bin_dir multus_cni_conf_dir multus_cni_run_dir
        multus_cni_run_dir_host multus_kubeconfig_file_host ntp_driftfile resolveconf_cloud_init_conf
        ssl_ca_dirs sysctl_file_path"),
    feature(Silent, "kubespray derives them from other variables or from facts, and so does bootstrap", "
        calico_baremetal_nodename cilium_min_version_required containerd_supported_distributions
        coredns_supported_versions dns_servers etcd_access_address etcd_address etcd_client_url etcd_hosts
        etcd_metrics_addresses etcd_node_cert_hosts etcd_peer_addresses etcd_peer_url
        first_kube_control_plane first_kube_control_plane_address host_architecture host_os
        kube_apiserver_access_address kube_apiserver_client_cert kube_apiserver_client_key
        kube_apiserver_endpoint kube_apiserver_global_endpoint kube_apiserver_ip kube_dns_servers
        kube_node_addresses kube_proxy_ipvs_modules kube_proxy_nodeselector kube_service_cgroups
        kube_version_min_required kubelet_kubelet_cgroups kubelet_runtime_cgroups proxy_disable_env
        proxy_env proxy_env_defaults rbac_enabled redhat_os_family_extensions
        snapshot_controller_supported_versions supported_os_distributions"),
    feature(Silent, "They set up package repositories and updates, which bootstrap leaves as they are", "
        calico_wireguard_packages calico_wireguard_repo centos_fastestmirror_enabled
        coreos_locksmithd_disable epel_enabled fedora_coreos_packages openeuler_metalink_enabled
        rhel_enable_repos use_oracle_public_repo yum_repo_dir"),
    feature(Silent, "kubespray itself does not read them, or overrides them", "
        calico_felix_log_severity_screen cert_manager_user cilium_enable_hubble_metrics
        cilium_hubble_install cilium_hubble_tls_generate cilium_ip_masq_resync_interval
        kube_apiserver_insecure_port kube_proxy_client_kubeconfig volume_cross_zone_attachment"),
    feature(Silent, "They only save disk space or API traffic", "
        calico_felix_reporting_interval containerd_discard_unpacked_layers
        kube_proxy_client_accept_content_types kube_proxy_client_content_type"),
    feature(Silent, "calico enforces NetworkPolicies either way", "
        enable_network_policy"),
];
