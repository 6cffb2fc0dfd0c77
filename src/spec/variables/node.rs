//! Settings that may differ from host to host.

use super::Kind::*;
use super::PATCH_TYPE;
use super::Sink::{ContainerdUnit, KubeProxy, Kubelet};
use super::common::*;

const PATCH_TARGETS: &[&str] = &[
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "etcd",
    "kubeletconfiguration",
    "corednsdeployment",
];

topic! { SYSTEM, "Shared component and system settings", Host;
    /// Feature gates for components without their own. Must match across the control plane.
    kube_feature_gates: Gates, "[]";
    /// Also applies to control-plane components, and must match across the control plane.
    tls_min_version: Choice(&["VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"])
        => Kubelet.when_set("tlsMinVersion");
    /// Also applies to control-plane components.
    tls_cipher_suites: WORDS => Kubelet.when_set("tlsCipherSuites");
    /// kubeadm patches. All but `kubeletconfiguration` must match across the control plane.
    kubeadm_patches:
        List(&Record(&[("target", Choice(PATCH_TARGETS)), ("type?", PATCH_TYPE), ("patch", Any)])), "[]";
    /// Sets the machine's hostname to the node name.
    override_system_hostname: Bool, "true";
    /// Extra sysctls.
    additional_sysctl: List(&Record(&[("name", Name(&SYSCTL)), ("value", Name(&SYSCTL_VALUE))])), "[]";
}

topic! { KUBELET, "Kubelet", Host;
    /// KubeletConfiguration fields. They override the variables below.
    kubelet_config_extra_args: DOCUMENT, "{}";
    /// Extra flags, one per item. `--root-dir` moves the data of pods, on a node that has not joined.
    kubelet_custom_flags: List(&Line), "[]";
    /// Replaces `kube_feature_gates`.
    kubelet_feature_gates: Gates, "[]";
    /// The kubelet's `--v`.
    kube_log_level: Int(0, 10);
    /// Uses Webhook authorization for the kubelet API, instead of AlwaysAllow.
    kubelet_authorization_mode_webhook: Bool, "true";
    /// If true, swap is disabled on the node.
    kubelet_fail_swap_on: Bool, "true" => Kubelet.when_set("failSwapOn");
    /// `memorySwap.swapBehavior`, if swap stays enabled.
    kubelet_swap_behavior: Choice(&["LimitedSwap", "NoSwap"]), "LimitedSwap";
    /// Defaults to the node's upstream resolvers, bypassing systemd-resolved's stub.
    kube_resolv_conf: Path => Kubelet.when_set("resolvConf");
    kubelet_authentication_token_webhook: Bool, "true" => Kubelet.always("authentication.webhook.enabled");
    /// If all nodes have it, the API server [verifies them](hardening.md#kubelet-serving-certificates).
    kubelet_rotate_server_certificates: Bool, "false" => Kubelet.when_set("serverTLSBootstrap");
    kubelet_rotate_certificates: Bool, "true" => Kubelet.always("rotateCertificates");
    kubelet_healthz_bind_address: Address, "127.0.0.1" => Kubelet.always("healthzBindAddress");
    kubelet_healthz_port: PORT, "10248" => Kubelet.always("healthzPort");
    kubelet_bind_address: Address => Kubelet.when_set("address");
    kube_read_only_port: Int(0, 65535), "0" => Kubelet.when_set("readOnlyPort");
    kubelet_max_pods: COUNT, "110" => Kubelet.when_set("maxPods");
    kubelet_pod_pids_limit: Int(-1, 4_194_304), "-1" => Kubelet.when_set("podPidsLimit");
    kubelet_fail_cgroup_v1: Bool => Kubelet.when_set("failCgroupV1");
    kube_cpu_reserved: Name(&QUANTITY), "100m" => Kubelet.always("kubeReserved.cpu");
    kube_memory_reserved: Name(&QUANTITY), "256Mi" => Kubelet.always("kubeReserved.memory");
    kube_ephemeral_storage_reserved: Name(&QUANTITY), "500Mi"
        => Kubelet.always("kubeReserved.ephemeral-storage");
    kube_pid_reserved: Name(&QUANTITY), "1000" => Kubelet.always("kubeReserved.pid");
    system_cpu_reserved: Name(&QUANTITY), "500m" => Kubelet.always("systemReserved.cpu");
    system_memory_reserved: Name(&QUANTITY), "512Mi" => Kubelet.always("systemReserved.memory");
    system_ephemeral_storage_reserved: Name(&QUANTITY), "500Mi"
        => Kubelet.always("systemReserved.ephemeral-storage");
    system_pid_reserved: Name(&QUANTITY), "1000" => Kubelet.always("systemReserved.pid");
    kubelet_enforce_node_allocatable: WORDS => Kubelet.when_set("enforceNodeAllocatable");
    eviction_hard: Map(&Name(&WORD), &Line), "{}" => Kubelet.when_set("evictionHard");
    kubelet_status_update_frequency: Duration, "10s" => Kubelet.when_set("nodeStatusUpdateFrequency");
    kubelet_logfiles_max_nr: COUNT, "5" => Kubelet.when_set("containerLogMaxFiles");
    kubelet_logfiles_max_size: Name(&QUANTITY), "10Mi" => Kubelet.when_set("containerLogMaxSize");
    kubelet_event_record_qps: COUNT, "50" => Kubelet.when_set("eventRecordQPS");
    kubelet_max_parallel_image_pulls: Int(1, 1000), "1" => Kubelet.when_set("maxParallelImagePulls");
    kubelet_image_gc_high_threshold: Int(0, 100) => Kubelet.when_set("imageGCHighThresholdPercent");
    kubelet_image_gc_low_threshold: Int(0, 100) => Kubelet.when_set("imageGCLowThresholdPercent");
    kubelet_protect_kernel_defaults: Bool => Kubelet.when_set("protectKernelDefaults");
    kubelet_shutdown_grace_period: Duration => Kubelet.when_set("shutdownGracePeriod");
    kubelet_shutdown_grace_period_critical_pods: Duration
        => Kubelet.when_set("shutdownGracePeriodCriticalPods");
    kubelet_streaming_connection_idle_timeout: Duration => Kubelet.when_set("streamingConnectionIdleTimeout");
    kubelet_make_iptables_util_chains: Bool => Kubelet.when_set("makeIPTablesUtilChains");
    kubelet_seccomp_default: Bool => Kubelet.when_set("seccompDefault");
    kubelet_cpu_manager_policy: Choice(&["none", "static"]) => Kubelet.when_set("cpuManagerPolicy");
    kubelet_cpu_manager_policy_options: Map(&Name(&WORD), &Line)
        => Kubelet.when_set("cpuManagerPolicyOptions");
    kubelet_topology_manager_policy: Name(&WORD) => Kubelet.when_set("topologyManagerPolicy");
    kubelet_topology_manager_scope: Choice(&["container", "pod"]) => Kubelet.when_set("topologyManagerScope");
    kubelet_flexvolumes_plugins_dir: Path => Kubelet.when_set("volumePluginDir");
}

topic! { KUBE_PROXY, "kube-proxy", Host;
    /// KubeProxyConfiguration fields. They override the variables below.
    kube_proxy_config_extra_args: DOCUMENT, "{}";
    /// Replaces `kube_feature_gates`.
    kube_proxy_feature_gates: Gates, "[]";
    kube_proxy_mode: Choice(&["ipvs", "iptables", "nftables"]), "ipvs" => KubeProxy.always("mode");
    kube_proxy_bind_address: Address => KubeProxy.when_set("bindAddress");
    kube_proxy_healthz_bind_address: Resolver => KubeProxy.when_set("healthzBindAddress");
    kube_proxy_metrics_bind_address: Resolver => KubeProxy.when_set("metricsBindAddress");
    kube_proxy_nodeport_addresses_cidr: Words(&Line) => KubeProxy.when_set("nodePortAddresses");
    kube_proxy_nodeport_addresses: Words(&Line), "[]" => KubeProxy.when_set("nodePortAddresses");
    kube_proxy_conntrack_max_per_core: COUNT, "32768" => KubeProxy.when_set("conntrack.maxPerCore");
    kube_proxy_conntrack_min: COUNT, "131072" => KubeProxy.when_set("conntrack.min");
    kube_proxy_conntrack_tcp_close_wait_timeout: Duration, "1h0m0s"
        => KubeProxy.when_set("conntrack.tcpCloseWaitTimeout");
    kube_proxy_conntrack_tcp_established_timeout: Duration, "24h0m0s"
        => KubeProxy.when_set("conntrack.tcpEstablishedTimeout");
    kube_proxy_masquerade_all: Bool, "false" => KubeProxy.when_set("MODE.masqueradeAll");
    kube_proxy_masquerade_bit: Int(0, 31), "14" => KubeProxy.when_set("MODE.masqueradeBit");
    kube_proxy_sync_period: Duration, "30s" => KubeProxy.when_set("MODE.syncPeriod");
    kube_proxy_min_sync_period: Duration => KubeProxy.when_set("MODE.minSyncPeriod");
    kube_proxy_strict_arp: Bool, "false" => KubeProxy.when_set("ipvs.strictARP");
    kube_proxy_scheduler: Name(&WORD), "rr" => KubeProxy.when_set("ipvs.scheduler");
    kube_proxy_exclude_cidrs: Words(&Line), "[]" => KubeProxy.when_set("ipvs.excludeCIDRs");
    kube_proxy_tcp_timeout: Duration, "0s" => KubeProxy.when_set("ipvs.tcpTimeout");
    kube_proxy_tcp_fin_timeout: Duration, "0s" => KubeProxy.when_set("ipvs.tcpFinTimeout");
    kube_proxy_udp_timeout: Duration, "0s" => KubeProxy.when_set("ipvs.udpTimeout");
    kube_proxy_client_qps: COUNT, "5" => KubeProxy.when_set("clientConnection.qps");
    kube_proxy_client_burst: COUNT, "10" => KubeProxy.when_set("clientConnection.burst");
    kube_proxy_config_sync_period: Duration, "15m0s" => KubeProxy.when_set("configSyncPeriod");
    kube_proxy_enable_profiling: Bool, "false" => KubeProxy.when_set("enableProfiling");
    kube_proxy_oom_score_adj: Int(-1000, 1000), "-999" => KubeProxy.when_set("oomScoreAdj");
}

topic! { CONTAINERD, "containerd", Host;
    /// 1.7 or 2.x. Defaults to the node's or cluster's running version, or else 2.3.7.
    containerd_version: Version;
    /// Defaults to the running version, or else 1.5.3.
    runc_version: Version;
    /// Version of the standard CNI plugins. Defaults to the running version, or else 1.9.1.
    cni_version: Version;
    /// Mirrors by registry. A mirror has `host`, and optionally `capabilities`, `skip_verify`,
    /// `override_path`, `ca`, `client` and `header`.
    containerd_registries_mirrors: List(&Record(&[
        ("prefix", Name(&REGISTRY)),
        ("server?", Line),
        ("mirrors", List(&Record(&[
            ("host", Line),
            ("capabilities?", Words(&Choice(&["pull", "resolve", "push"]))),
            ("skip_verify?", Bool),
            ("override_path?", Bool),
            ("ca?", List(&Path)),
            ("client?", List(&List(&Line))),
            ("header?", Map(&Name(&WORD), &List(&Line))),
        ]))),
    ])), "[]";
    /// The snapshotter.
    containerd_snapshotter: Name(&WORD), "overlayfs";
    /// The log level.
    containerd_debug_level: Choice(&["trace", "debug", "info", "warn", "error", "fatal", "panic"]), "info";
    /// containerd's own OOM score.
    containerd_oom_score: Int(-1000, 1000), "0";
    /// Extra keys of the CRI runtime table.
    containerd_extra_runtime_args: Map(&Name(&WORD), &Any), "{}";
    /// TOML to add to the configuration. Top-level keys, such as `imports`, go before its first
    /// table, and the rest at its end. It cannot repeat a table or key that is there.
    containerd_extra_args: Text;
    containerd_limit_proc_num: Name(&LIMIT), "infinity" => ContainerdUnit.always("LimitNPROC");
    containerd_limit_core: Name(&LIMIT), "infinity" => ContainerdUnit.always("LimitCORE");
    containerd_limit_open_file_num: Name(&LIMIT), "1048576" => ContainerdUnit.always("LimitNOFILE");
    containerd_limit_mem_lock: Name(&LIMIT), "infinity" => ContainerdUnit.always("LimitMEMLOCK");
}

topic! { DOWNLOADS, "Downloads", Host;
    /// Base URL for Kubernetes binaries.
    dl_k8s_io_url: Url, "https://dl.k8s.io";
    /// Base URL for helm.
    get_helm_url: Url, "https://get.helm.sh";
    /// Base URL for all other downloads.
    github_url: Url, "https://github.com";
    /// A mirror with the directories `dl.k8s.io`, `get.helm.sh` and `github.com`. Used for each of
    /// the three above that is unset.
    files_repo: Url;
    /// Nodes download binaries themselves, with curl. If unset, they do where that is faster.
    download_on_nodes: Bool;
    /// Uses containerd's static build, which needs no glibc.
    containerd_static_binary: Bool, "false";
    /// Image archives to load into containerd.
    containerd_image_archives: List(&Record(&[("url", Url), ("checksum", Checksum)])), "[]";
    /// Overrides the download URL of kubeadm.
    kubeadm_download_url: Url;
    /// Overrides the checksum of kubeadm. If set, any version is accepted.
    kubeadm_binary_checksum: Checksum;
    /// Overrides the download URL of kubelet.
    kubelet_download_url: Url;
    /// Overrides the checksum of kubelet. If set, any version is accepted.
    kubelet_binary_checksum: Checksum;
    /// Overrides the download URL of kubectl.
    kubectl_download_url: Url;
    /// Overrides the checksum of kubectl. If set, any version is accepted.
    kubectl_binary_checksum: Checksum;
    /// Overrides the download URL of containerd.
    containerd_download_url: Url;
    /// Overrides the checksum of containerd. If set, any version is accepted.
    containerd_archive_checksum: Checksum;
    /// As `containerd_archive_checksum`, for `containerd_static_binary`.
    containerd_static_archive_checksum: Checksum;
    /// Overrides the download URL of runc.
    runc_download_url: Url;
    /// Overrides the checksum of runc. If set, any version is accepted.
    runc_binary_checksum: Checksum;
    /// Overrides the download URL of the CNI plugins.
    cni_download_url: Url;
    /// Overrides the checksum of the CNI plugins. If set, any version is accepted.
    cni_binary_checksum: Checksum;
    /// Overrides the download URL of etcd.
    etcd_download_url: Url;
    /// Overrides the checksum of etcd. If set, any version is accepted.
    etcd_binary_checksum: Checksum;
    /// Overrides the download URL of crictl.
    crictl_download_url: Url;
    /// Overrides the checksum of crictl. If set, any version is accepted.
    crictl_binary_checksum: Checksum;
    /// Overrides the download URL of nerdctl.
    nerdctl_download_url: Url;
    /// Overrides the checksum of nerdctl. If set, any version is accepted.
    nerdctl_archive_checksum: Checksum;
    /// Overrides the download URL of helm.
    helm_download_url: Url;
    /// Overrides the checksum of helm. If set, any version is accepted.
    helm_archive_checksum: Checksum;
}
