//! kubespray's variables that are not honoured, and what happens when one is set.
//!
//! An entry is `name`, or `name=default`, and then perhaps `|value` for other values that enable
//! nothing. Whitespace is ignored in comparisons. `prefix*` matches all names with that prefix that
//! have no entry of their own.

mod addons;

use Class::{Ignored, Planned, Silent, Unsupported};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Passes `validate`, and `plan` refuses it.
    Planned,
    /// An error: continuing would build a different cluster from the one requested.
    Unsupported,
    /// A warning.
    Ignored,

    /// Has no effect, or belongs to a feature whose enabling variable is reported instead.
    Silent,
}

pub struct Feature {
    pub class: Class,
    /// A singular noun phrase: messages continue with "is not supported".
    pub what: &'static str,
    /// What to do instead, for the hint.
    pub alternative: Option<&'static str>,
    pub entries: &'static str,
    /// `name=value`: these variables are checked only while this setting is in effect.
    pub switch: Option<&'static str>,
}

const fn feature(class: Class, what: &'static str, entries: &'static str) -> Feature {
    Feature { class, what, alternative: None, entries, switch: None }
}

#[rustfmt::skip]
static FEATURES: &[Feature] = &[
    feature(Planned, "advanced containerd configuration", "containerd_runc_runtime containerd_base_runtime_specs
        containerd_default_base_runtime_spec_patch containerd_tracing_enabled=false nri_enabled"),

    feature(Unsupported, "DNS other than a single CoreDNS deployment", "dns_mode=coredns deploy_coredns=true"),
    feature(Unsupported, "Multus", "kube_network_plugin_multus=false"),
    feature(Unsupported, "a second CNI", "cilium_deploy_additionally=false"),
    feature(Unsupported, "a sandboxed or alternative runtime", "kata_containers_enabled=false
        gvisor_enabled=false crun_enabled=false youki_enabled=false"),
    feature(Unsupported, "a cgroup driver other than systemd",
        "kubelet_cgroup_driver=systemd containerd_use_systemd_cgroup=true"),
    feature(Unsupported, "a custom CRI socket", "cri_socket=unix:///var/run/containerd/containerd.sock|unix:///run/containerd/containerd.sock"),
    feature(Unsupported, "a separate etcd cluster for events",
        "etcd_events_cluster_enabled=false etcd_events_cluster_setup=false"),
    feature(Unsupported, "externally managed etcd", "etcd_cluster_setup=true etcd_access_addresses"),
    feature(Unsupported, "etcd without client certificates", "etcd_secure_client=true etcd_peer_client_auth=true"),
    feature(Unsupported, "external certificate management", "kube_external_ca_mode=false cert_management=script"),
    feature(Unsupported, "kubespray's shortcut for this component setting", "kube_token_auth=false kube_apiserver_tracing=false
        kubelet_tracing=false kube_scheduler_client_conn_extra_opts
        kube_scheduler_leader_elect_extra_opts").instead("use extra args, volumes or patches"),
    feature(Unsupported, "a feature removed from Kubernetes", "podsecuritypolicy_enabled=false
        kube_basic_auth=false dynamic_kubelet_configuration=false"),
    feature(Unsupported, "skipping kubeadm phases", "kubeadm_init_phases_skip kubeadm_join_phases_skip"),
    feature(Unsupported, "installing scheduler-plugins", "scheduler_plugins_enabled=false"),
    feature(Unsupported, "installing a cloud controller manager", "external_cloud_provider=|manual"),
    feature(Unsupported, "a separate API endpoint for kubeadm", "kubeadm_config_api_fqdn"),

    feature(Ignored, "installing this add-on", "argocd_enabled=false registry_enabled=false
        dashboard_enabled=false ingress_alb_enabled=false ingress_ambassador_enabled=false
        local_volume_provisioner_enabled=false cephfs_provisioner_enabled=false
        rbd_provisioner_enabled=false persistent_volumes_enabled=false deploy_netchecker=false
        node_feature_discovery_enabled=false krew_enabled=false nvidia_accelerator_enabled=false
        prometheus_operator_crds_enabled=false csi_snapshot_controller_enabled=false
        aws_ebs_csi_enabled=false azure_csi_enabled=false cinder_csi_enabled=false
        gcp_pd_csi_enabled=false upcloud_csi_enabled=false vsphere_csi_enabled=false"),
    feature(Ignored, "installing kubectl locally", "kubectl_localhost=false kubeconfig_localhost_ansible_host=false"),
    feature(Ignored, "a custom key for encryption at rest", "kube_encrypt_token"),
    feature(Ignored, "upgrading the operating system", "system_upgrade=false
        ubuntu_kernel_unattended_upgrades_disabled=false ubuntu_stop_unattended_upgrades=false"),
    feature(Ignored, "skipping the runtime, downloads or TLS verification", "deploy_container_engine=true
        skip_downloads=false download_validate_certs=true"),
    feature(Ignored, "the legacy registry configuration",
        "containerd_registries containerd_insecure_registries containerd_config")
        .instead("use `containerd_registries_mirrors`"),
    feature(Ignored, "the legacy kubelet configuration", "kubelet_node_config_extra_args
        kubelet_node_custom_flags eviction_hard_control_plane kube_master_cpu_reserved
        kube_master_memory_reserved system_master_cpu_reserved system_master_memory_reserved")
        .instead("use `kubelet_config_extra_args`"),
    feature(Ignored, "this containerd setting", "containerd_max_container_log_line_size=16384
        containerd_base_runtime_spec_rlimit_nofile=65535 containerd_image_pull_progress_timeout=5m
        containerd_grpc_max_recv_message_size=16777216 containerd_grpc_max_send_message_size=16777216
        containerd_discard_unpacked_layers=true|false containerd_debug_address containerd_debug_format
        containerd_disable_hugetlb_controller=true containerd_tolerate_missing_hugetlb_controller=true
        containerd_bin_dir=/usr/local/bin runc_bin_dir=/usr/local/bin"),
    feature(Ignored, "this etcd setting", "etcd_listen_metrics_urls etcd_metrics_service_labels
        etcd_experimental_enable_distributed_tracing=false"),
    feature(Ignored, "this CoreDNS setting", "dns_cpu_requests=100m dns_cpu_limit
        dns_memory_requests=70Mi dns_memory_limit=300Mi coredns_affinity"),
    feature(Ignored, "this kubeadm or kubelet setting", "kubeadm_ignore_preflight_errors
        k8s_image_pull_policy=IfNotPresent kube_controller_manager_allocate_node_cidrs=true
        kubelet_systemd_wants_dependencies kubelet_address kube_apiserver_address
        kube_proxy_port_range certificates_key_size=2048 certificates_duration=36500"),
    feature(Ignored, "configuring the chart kubelet-csr-approver", "kubelet_csr_approver_values"),
    feature(Ignored, "a custom audit log mount",
        "audit_log_mountpath audit_policy_hostpath audit_policy_mountpath"),
    feature(Ignored, "customising Ansible's ssh and sudo commands", "ansible_ssh_args ansible_ssh_executable
        ansible_become_exe ansible_become_flags ansible_private_key"),
    feature(Ignored, "disabling SSH host key checking",
        "ansible_host_key_checking=true ansible_ssh_host_key_checking=true"),

    feature(Silent, "registries of images that are not used", "gcr_image_repo=gcr.io"),
    feature(Silent, "Ansible and kubespray internals", "ansible_* _host_* adduser* allow_*
        bootstrap_os control_plane_* credentials_dir delete_node_* discovery_timeout download*
        drain_* first_kube_* flush_iptables force_etcd_cert_refresh host_* image_*
        is_fedora_coreos k8s_namespace kubeadm_* kubectl leave_etc_backup_files
        local_release_dir=/tmp/releases pkg_install_* reset_* retry_stagger skip_*
        ssh_bastion_* supported_os_distributions sysctl_* system_upgrade_* unsafe_show_logs upgrade_*
        container_manager_on_localhost cri_* secrets_encryption_query rbac_enabled
        storage_googleapis_url registry_host"),
    feature(Silent, "paths, owners and values that are derived differently", "kube_owner
        kube_cert_* kube_script_dir kube_token_dir kube_users* kube_api_pwd kube_apiserver_* kube_dns_servers
        kube_etcd_* kube_node_addresses kube_version_min_required kube_service_cgroups
        kube_proxy_client_* kube_proxy_ipvs_modules kube_proxy_nodeselector
        etcd_access_address kubelet_config_dir kubelet_config_extra_args_cgroupfs
        kubelet_kubelet_cgroups* kubelet_runtime_cgroups*
        default_kubelet_config_dir kubernetes_user_manifests_path cni_bin_owner containerd_* etcd_* runc_*
        audit_* loadbalancer_apiserver_* haproxy_* nginx_* ssl_ca_dirs skydns_server_secondary"),
    feature(Silent, "settings of disabled or unsupported features", "calico* typha_*
        enable_network_policy cilium* flannel_* canal_* weave_*
        kube_ovn_* kube_router_* macvlan_* enable_nat_default_gateway multus_* custom_cni_* kube_vip_*
        nodelocaldns_* enable_nodelocaldns_secondary coredns_* dns_* dnsautoscaler_* manual_dns_server
        resolveconf_* systemd_resolved_* additional_no_proxy_list proxy_* ntp_*
        kubelet_csr_approver_* kubelet_tracing_* dynamic_kubelet_* podsecuritypolicy_* scheduler_plugins_*
        crio_download_url crun_download_url crun_binary_checksum
        docker_* crio_* crictl_* crun_* gvisor_* kata_* youki_* podman_* nerdctl_* skopeo_* yq_* helm_* krew_*
        argocd_* cert_manager_* dashboard_* gateway_api_* ingress_* alb_ingress_* local_path_provisioner_*
        local_volume_provisioner_* cephfs_provisioner_* rbd_provisioner_* metallb_* metrics_server_*
        node_feature_discovery_* nvidia_* prometheus_operator_* registry_* aws_* azure_* cinder_* gcp_*
        oci_* openstack_* upcloud_* vsphere_* external_* csi_* snapshot_* storage_* expand_persistent_volumes
        restrict_az_provisioning volume_cross_zone_attachment"),
    feature(Silent, "other operating systems", "centos_* coreos_* epel_enabled fedora_* openeuler_* redhat_*
        rh_* rhel_* yum_* use_oracle_public_repo"),
];

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub feature: &'static Feature,
    values: &'static str,
}

impl Entry {
    pub fn default(&self) -> Option<&'static str> {
        self.values.split('|').next().filter(|default| !default.is_empty())
    }

    /// The values that enable nothing. An empty string matches any empty or false value.
    pub fn harmless(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.values.split('|')
    }

    pub fn covers(&self, name: &str) -> bool {
        self.name.strip_suffix('*').is_some_and(|prefix| name.starts_with(prefix))
    }
}

impl Feature {
    const fn under(self, switch: &'static str) -> Self {
        Self { switch: Some(switch), ..self }
    }

    const fn instead(self, alternative: &'static str) -> Self {
        Self { alternative: Some(alternative), ..self }
    }

    pub fn variables(&'static self) -> impl Iterator<Item = Entry> {
        self.entries.split_whitespace().map(move |entry| {
            let (name, values) = entry.split_once('=').unwrap_or((entry, ""));
            Entry { name, feature: self, values }
        })
    }
}

pub fn features() -> impl Iterator<Item = &'static Feature> {
    FEATURES.iter().chain(addons::FEATURES)
}

pub fn all() -> impl Iterator<Item = Entry> {
    features().flat_map(Feature::variables)
}
