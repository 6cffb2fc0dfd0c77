//! kubespray's variables that are not honoured, and what happens when one is set.
//!
//! An entry is `name`, or `name=default`, and then perhaps `|value` for other values that enable
//! nothing. Whitespace is ignored in comparisons. A list is written `[a,b]`.

mod addons;
mod silent;

use Class::{Ignored, Unsupported};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An error: continuing would build a different cluster from the one requested.
    Unsupported,
    /// A warning.
    Ignored,
    /// Cannot matter, or belongs to a feature whose enabling variable is reported instead.
    Silent,
}

pub struct Feature {
    pub class: Class,
    /// A singular noun phrase: messages continue with "is not supported". For `Silent`: the reason.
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
    feature(Unsupported, "a cluster without CoreDNS", "deploy_coredns=true"),
    feature(Unsupported, "a second CNI", "cilium_deploy_additionally=false"),
    feature(Unsupported, "installing this runtime", "kata_containers_enabled=false
        gvisor_enabled=false crun_enabled=false youki_enabled=false")
        .instead("install it with a role, list it in `containerd_additional_runtimes`"),
    feature(Unsupported, "a cgroup driver other than systemd",
        "kubelet_cgroup_driver=systemd containerd_use_systemd_cgroup=true"),
    feature(Unsupported, "a custom CRI socket", "cri_socket=unix:///var/run/containerd/containerd.sock|unix:///run/containerd/containerd.sock"),
    feature(Unsupported, "a separate etcd cluster for events",
        "etcd_events_cluster_enabled=false etcd_events_cluster_setup=false"),
    feature(Unsupported, "externally managed etcd", "etcd_cluster_setup=true etcd_access_addresses"),
    feature(Unsupported, "etcd without client certificates", "etcd_secure_client=true etcd_peer_client_auth=true"),
    feature(Unsupported, "external certificate management", "kube_external_ca_mode=false cert_management=script"),
    feature(Unsupported, "kubespray's shortcut for this scheduler setting",
        "kube_scheduler_client_conn_extra_opts kube_scheduler_leader_elect_extra_opts")
        .instead("use `kube_scheduler_config_extra_opts`"),
    feature(Unsupported, "skipping kubeadm phases", "kubeadm_init_phases_skip=|[addon/coredns] kubeadm_join_phases_skip")
        .instead("use `kube_proxy_remove` to do without kube-proxy"),
    feature(Unsupported, "a separate API endpoint for kubeadm", "kubeadm_config_api_fqdn")
        .instead("use `apiserver_loadbalancer_domain_name`"),

    feature(Ignored, "skipping kubeadm phases", "kubeadm_init_phases_skip_default=[addon/coredns]|
        kubeadm_join_phases_skip_default kubeadm_upgrade_node_phases_skip kubeadm_upgrade_node_phases_skip_default")
        .instead("use `kube_proxy_remove` to do without kube-proxy"),
    feature(Ignored, "a feature that Kubernetes has removed", "podsecuritypolicy_enabled=false
        kube_basic_auth=false dynamic_kubelet_configuration=false"),
    feature(Ignored, "a file of static tokens", "kube_token_auth=false")
        .instead("use `bootstrap kubeconfig --as`"),
    feature(Ignored, "kubespray's shortcut for tracing", "kube_apiserver_tracing=false kubelet_tracing=false
        containerd_tracing_enabled=false etcd_experimental_enable_distributed_tracing=false")
        .instead("use the component's extra args"),
    feature(Ignored, "a kubeconfig for the SSH address", "kubeconfig_localhost_ansible_host=false"),
    feature(Ignored, "installing calicoctl", "calico_ctl_version calicoctl_binary_checksum calicoctl_download_url"),
    feature(Ignored, "a custom key for encryption at rest", "kube_encrypt_token"),
    feature(Ignored, "upgrading the operating system", "system_upgrade=false
        ubuntu_kernel_unattended_upgrades_disabled=false ubuntu_stop_unattended_upgrades=false"),
    feature(Ignored, "this way to treat a node's upgrade", "upgrade_node_always_cordon=false
        upgrade_node_fail_if_drain_fails=true post_upgrade_hooks"),
    feature(Ignored, "skipping the runtime, downloads or TLS verification", "deploy_container_engine=true
        skip_downloads=false download_validate_certs=true"),
    feature(Ignored, "this setting of the operating system", "systemd_resolved_disable_stub_listener=false
        sysctl_ignore_unknown_keys=false ntp_filter_interface=false ntp_restrict=[127.0.0.1,::1]|")
        .instead("use a role of your own"),
    feature(Ignored, "replacing the computed `no_proxy` in this way", "additional_no_proxy_list")
        .instead("use `additional_no_proxy`"),
    feature(Ignored, "the legacy configuration of containerd", "containerd_registries containerd_insecure_registries
        containerd_config containerd_runtimes")
        .instead("use `containerd_registries_mirrors` and `containerd_additional_runtimes`"),
    feature(Ignored, "the legacy kubelet configuration", "kubelet_node_config_extra_args
        kubelet_node_custom_flags kubelet_static_pod_path eviction_hard_control_plane kube_master_cpu_reserved
        kube_master_memory_reserved kube_master_ephemeral_storage_reserved kube_master_pid_reserved
        system_master_cpu_reserved system_master_memory_reserved system_master_ephemeral_storage_reserved")
        .instead("use `kubelet_config_extra_args`"),
    feature(Ignored, "another directory for the runtime's binaries",
        "containerd_bin_dir=/usr/local/bin runc_bin_dir=/usr/local/bin")
        .instead("use `bin_dir`"),
    feature(Ignored, "another name for the DNS Service", "coredns_svc_name=coredns|kube-dns"),
    feature(Ignored, "this kubeadm or kubelet setting", "kubeadm_ignore_preflight_errors
        k8s_image_pull_policy=IfNotPresent kube_controller_manager_allocate_node_cidrs=true
        kubelet_systemd_wants_dependencies kubelet_address kube_apiserver_address
        kube_apiserver_storage_backend=etcd3 kube_proxy_port_range certificates_key_size=2048
        certificates_duration=36500"),
    feature(Ignored, "configuring the chart kubelet-csr-approver", "kubelet_csr_approver_values"),
    feature(Ignored, "a custom audit log mount",
        "audit_log_mountpath audit_policy_hostpath audit_policy_mountpath"),
    feature(Ignored, "customising Ansible's ssh and sudo commands", "ansible_ssh_args ansible_ssh_executable
        ansible_become_exe ansible_become_flags ansible_private_key"),
    feature(Ignored, "disabling SSH host key checking",
        "ansible_host_key_checking=true ansible_ssh_host_key_checking=true"),
];

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub feature: &'static Feature,
    values: &'static str,
}

impl Entry {
    pub fn default(&self) -> Option<&'static str> {
        self.values.split('|').next().filter(|it| !it.is_empty() && !it.starts_with('['))
    }

    /// The values that enable nothing. An empty string matches any empty or false value.
    pub fn harmless(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.values.split('|')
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
    FEATURES.iter().chain(addons::FEATURES).chain(silent::FEATURES)
}

pub fn all() -> impl Iterator<Item = Entry> {
    features().flat_map(Feature::variables)
}
