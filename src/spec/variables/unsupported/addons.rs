//! The variables of CNIs and add-ons that are not honoured, in the notation of `mod.rs`. Most
//! are checked only while their CNI or add-on is enabled.

use super::Class::{Ignored, Unsupported};
use super::{Feature, feature};

#[rustfmt::skip]
pub static FEATURES: &[Feature] = &[
    feature(Ignored, "installing this add-on, which upstream has retired,", "dashboard_enabled=false
        ingress_ambassador_enabled=false cephfs_provisioner_enabled=false rbd_provisioner_enabled=false
        deploy_netchecker=false")
        .instead("see docs/addons.md#those-that-are-not-built-in for its successor"),
    feature(Ignored, "installing this add-on", "ingress_alb_enabled=false persistent_volumes_enabled=false
        krew_enabled=false nvidia_accelerator_enabled=false prometheus_operator_crds_enabled=false
        scheduler_plugins_enabled=false aws_ebs_csi_enabled=false azure_csi_enabled=false
        cinder_csi_enabled=false gcp_pd_csi_enabled=false upcloud_csi_enabled=false vsphere_csi_enabled=false")
        .instead("declare it as an add-on of your own"),

    feature(Unsupported, "calico's etcd datastore", "
        calico_datastore=kdd")
        .instead("move a running cluster's data to the Kubernetes API with `calicoctl datastore migrate`")
        .under("kube_network_plugin=calico"),
    feature(Unsupported, "IP-in-IP for IPv6, which calico lacks,", "
        calico_ipip_mode_ipv6=Never").instead("use `calico_vxlan_mode_ipv6`").under("kube_network_plugin=calico"),
    feature(Ignored, "this legacy name", "
        ipip=false ipip_mode=Never|Off").instead("use `calico_ipip_mode`").under("kube_network_plugin=calico"),
    feature(Ignored, "this misspelt name", "
        calcio_ipam_autoallocateblocks=true")
        .instead("use `calico_ipam_autoallocateblocks`").under("kube_network_plugin=calico"),
    feature(Ignored, "a release of its own for one part of calico", "
        calico_cni_version calico_policy_version calico_typha_version")
        .instead("use that part's `…_image_tag`").under("kube_network_plugin=calico"),
    feature(Ignored, "calico's API server", "
        calico_apiserver_enabled=false").instead("declare it as an add-on of your own").under("kube_network_plugin=calico"),
    feature(Ignored, "TLS between felix and Typha", "
        typha_secure=false").instead("use `addon_patches`").under("typha_enabled=true"),

    feature(Unsupported, "storing cilium's identities in etcd", "
        cilium_identity_allocation_mode=crd")
        .instead("use `cilium_extra_values` with an etcd of its own").under("kube_network_plugin=cilium"),
    feature(Ignored, "this cilium setting", "
        cilium_agent_custom_args cilium_agent_extra_env_vars cilium_certgen_args
        cilium_clusterrole_rules_operator_extra_vars cilium_disable_cnp_status_updates=true
        cilium_enable_bpf_clock_probe cilium_enable_remote_node_identity=true
        cilium_enable_well_known_identities=false cilium_hubble_event_queue_size cilium_install_extra_flags
        cilium_ipsec_node_encryption cilium_monitor_aggregation_flags=all
        cilium_operator_api_serve_addr=127.0.0.1:9234 cilium_operator_custom_args
        cilium_wireguard_userspace_fallback=false")
        .instead("use `cilium_extra_values`").under("kube_network_plugin=cilium"),

    feature(Ignored, "this nodelocaldns setting", "
        enable_nodelocaldns_secondary=false nodelocaldns_bind_metrics_host_ip=false")
        .instead("use `addon_patches`").under("enable_nodelocaldns=true"),
    feature(Ignored, "MetalLB's legacy configuration, which kubespray has dropped too,", "
        metallb_ip_range metallb_additional_address_pools metallb_peers metallb_protocol=layer2
        metallb_limits_cpu metallb_limits_mem")
        .instead("use `metallb_config`").under("metallb_enabled=true"),
    feature(Ignored, "this MetalLB setting", "
        metallb_memberlist_port=7946 metallb_namespace=metallb-system metallb_port=7472")
        .instead("use `addon_patches`").under("metallb_enabled=true"),
    feature(Ignored, "this cert-manager setting", "
        cert_manager_leader_election_namespace=kube-system cert_manager_namespace=cert-manager
        cert_manager_trusted_internal_ca")
        .instead("use `addon_patches`").under("cert_manager_enabled=true"),
    feature(Ignored, "this local-path-provisioner setting", "
        local_path_provisioner_debug=false local_path_provisioner_namespace=local-path-storage")
        .instead("use `addon_patches`").under("local_path_provisioner_enabled=true"),
    feature(Ignored, "a mode for the provisioner's directories", "
        local_volume_provisioner_directory_mode=0700|448")
        .instead("create them with a role of your own").under("local_volume_provisioner_enabled=true"),
    feature(Ignored, "this ingress-nginx setting", "
        ingress_nginx_namespace=ingress-nginx ingress_nginx_configmap_tcp_services
        ingress_nginx_configmap_udp_services ingress_nginx_service_nodeport_http
        ingress_nginx_service_nodeport_https ingress_nginx_metrics_port=10254
        ingress_nginx_termination_grace_period_seconds=300 ingress_nginx_opentelemetry_enabled=false")
        .instead("use `addon_patches`").under("ingress_nginx_enabled=true"),
    feature(Ignored, "setting Argo CD's password", "
        argocd_admin_password")
        .instead("use `argocd account update-password`").under("argocd_enabled=true"),
    feature(Ignored, "this source of Argo CD's manifest", "
        argocd_install_url").instead("use `files_repo` or `addon_sources`").under("argocd_enabled=true"),
    feature(Ignored, "this source of the CRDs", "
        gateway_api_crds_download_url").instead("use `files_repo` or `addon_sources`").under("gateway_api_enabled=true"),
    feature(Ignored, "this node-feature-discovery setting", "
        node_feature_discovery_enable_nodefeature_api=true node_feature_discovery_gc_sa_create=true
        node_feature_discovery_gc_sa_name=node-feature-discovery-gc node_feature_discovery_master_crd_controller
        node_feature_discovery_worker_sa_create=true
        node_feature_discovery_worker_sa_name=node-feature-discovery-worker")
        .instead("use `addon_patches`").under("node_feature_discovery_enabled=true"),
    feature(Ignored, "another place for Multus's files", "
        multus_cni_bin_dir_host=/opt/cni/bin multus_cni_conf_dir_host=/etc/cni/net.d")
        .instead("use `addon_patches`").under("kube_network_plugin_multus=true"),
];
