//! Settings of the cluster as a whole.

use super::Kind::*;
use super::Sink::Etcd;
use super::common::*;

topic! { CLUSTER, "Cluster", Kubernetes;
    /// 1.31 or later. If unset, what the cluster runs, or 1.36.4 for a new one.
    kube_version: Version;
    /// The name in kubeconfigs.
    cluster_name: Name(&WORD), "cluster.local";
    /// Only `containerd` is supported.
    container_manager: Name(&WORD), "containerd";
    /// The share of nodes that a rollout restarts at once, after the first.
    rollout_batch_percent: Int(1, 100), "20";
}

topic! { OPERATOR, "The operator's side", ControlPlane;
    /// How long a service, pod or node may take to become healthy.
    health_timeout: Duration, "5m";
    /// Writes `admin.conf` to `artifacts_dir` after an apply.
    kubeconfig_localhost: Bool, "false";
    /// A folder on the operator's machine. `artifacts` beside the inventory if unset.
    artifacts_dir: Line;
}

topic! { NETWORK, "Networks", Kubernetes;
    /// The pod network. With `cni` or `none`, you install one yourself.
    kube_network_plugin: Name(&WORD), "calico";
    /// Whether nodes, pods and services have IPv4 addresses. IPv4 is then the primary family.
    ipv4_stack: Bool, "true";
    /// Whether they have IPv6 addresses.
    ipv6_stack: Bool, "{{ enable_dual_stack_networks }}";
    /// The older name of `ipv6_stack`.
    enable_dual_stack_networks: Bool, "false";
    /// The range of pods' addresses.
    kube_pods_subnet: Range4, "10.233.64.0/18";
    /// The size of each node's share of it.
    kube_network_node_prefix: Int(1, 30), "24";
    /// The range of services' addresses.
    kube_service_addresses: Range4, "10.233.0.0/18";
    /// The range of pods' IPv6 addresses.
    kube_pods_subnet_ipv6: Range6, "fd85:ee78:d8a6:8607::1:0000/112";
    /// The size of each node's share of it.
    kube_network_node_prefix_ipv6: Int(1, 126), "120";
    /// The range of services' IPv6 addresses.
    kube_service_addresses_ipv6: Range6, "fd85:ee78:d8a6:8607::1000/116";
    /// Runs the cluster without kube-proxy.
    kube_proxy_remove: Bool, "false";
}

topic! { ENDPOINT, "The API's endpoint", Everywhere;
    /// A load balancer. The group `kube_load_balancer` holds its address; without that group it is
    /// somebody else's. If unset, each node balances for itself.
    loadbalancer_apiserver: Record(&[("address?", Host), ("port?", PORT)]);
    /// The endpoint's name. If unset, the balancer's address, or `lb-apiserver.kubernetes.local`.
    apiserver_loadbalancer_domain_name: Host;
    /// Where API servers listen.
    kube_apiserver_port: PORT, "6443";
    /// Follows from `loadbalancer_apiserver`. A value that disagrees gets a warning.
    loadbalancer_apiserver_localhost: Bool;
    /// Follows from `kube_apiserver_port`. A value that disagrees gets a warning.
    loadbalancer_apiserver_port: PORT;
}

topic! { BALANCERS, "The virtual address", Balancers;
    /// The VRRP router ID, unique on the segment. Derived from the address if unset.
    loadbalancer_apiserver_router_id: Int(1, 255);
}

topic! { ETCD, "etcd", Etcd;
    /// `host` is a systemd service on the group `etcd`; `kubeadm` is static pods on the control plane.
    etcd_deployment_type: Name(&WORD), "host";
    /// The older way to write `etcd_deployment_type: kubeadm`.
    etcd_kubeadm_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the one that suits `kube_version`.
    etcd_version: Version;
    /// Where members keep their data.
    etcd_data_dir: Path, "/var/lib/etcd";
    /// The certificates of a `host` etcd.
    etcd_cert_dir: Path, "{{ etcd_config_dir }}/ssl";
    /// The folder above it.
    etcd_config_dir: Path, "/etc/ssl/etcd";
    /// Further names in the members' certificates.
    etcd_cert_alt_names: Words(&CertificateName), "[]";
    /// Further addresses in them.
    etcd_cert_alt_ips: Words(&Address), "[]";
    /// Serves metrics over HTTP on each member's address.
    etcd_metrics_port: PORT;
    /// When each member takes a snapshot of itself, such as `daily`. Never if unset.
    etcd_backup_systemd_calendar: Name(&CALENDAR);
    /// They go to `etcd-snapshots` in this folder.
    etcd_backup_prefix: Path, "/var/backups";
    /// How many of them stay; -1 keeps all.
    etcd_backup_retention_count: Int(-1, 100_000), "14";
    /// Further settings, as `ETCD_NAME` or as a flag's name.
    etcd_extra_vars: Map(&Name(&FLAG), &Line), "{}";
    etcd_heartbeat_interval: COUNT, "250" => Etcd.always("heartbeat-interval");
    etcd_election_timeout: COUNT, "5000" => Etcd.always("election-timeout");
    etcd_compaction_retention: Name(&WORD), "8" => Etcd.always("auto-compaction-retention");
    /// Whether a member compares its data with its peers' before it serves. A feature gate from 3.6.
    etcd_experimental_initial_corrupt_check: Bool, "true"
        => Etcd.when_set("experimental-initial-corrupt-check");
    /// How often an idle watch hears of progress. From 3.6 the flag has no prefix.
    etcd_experimental_watch_progress_notify_interval: Duration, "5s"
        => Etcd.when_set("experimental-watch-progress-notify-interval");
    etcd_quota_backend_bytes: SIZE, "2147483648" => Etcd.when_set("quota-backend-bytes");
    etcd_max_request_bytes: SIZE, "1572864" => Etcd.when_set("max-request-bytes");
    etcd_snapshot_count: SIZE => Etcd.when_set("snapshot-count");
    etcd_max_snapshots: COUNT, "5" => Etcd.when_set("max-snapshots");
    etcd_max_wals: COUNT, "5" => Etcd.when_set("max-wals");
    etcd_metrics: Choice(&["basic", "extensive"]), "basic" => Etcd.when_set("metrics");
    etcd_log_level: Choice(&["debug", "info", "warn", "error", "panic", "fatal"]), "info"
        => Etcd.when_set("log-level");
    etcd_tls_cipher_suites: WORDS => Etcd.when_set("cipher-suites");
}

topic! { IMAGES, "Images", Kubernetes;
    /// The registry of Kubernetes' own images.
    kube_image_repo: Name(&REPOSITORY), "registry.k8s.io";
    /// Stands in for Quay.
    quay_image_repo: Name(&REPOSITORY), "quay.io";
    /// Holds the control plane's images under kubeadm's names.
    kubeadm_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}";
    /// The image of kube-proxy.
    kube_proxy_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/kube-proxy";
    /// The pause image.
    pod_infra_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/pause";
    /// Its version. The one that suits `kube_version` if unset.
    pod_infra_version: Name(&IMAGE_TAG);
    /// Its tag. `pod_infra_version` if unset.
    pod_infra_image_tag: Name(&IMAGE_TAG);
    /// The image of a `kubeadm` etcd. It must end in `/etcd`. If unset, `coreos/etcd` in
    /// `quay_image_repo`, or `etcd` in `kube_image_repo` for a tag of kubeadm's form (`3.5.30-0`).
    etcd_image_repo: Name(&REPOSITORY);
    /// Its tag. `v` and `etcd_version` if unset.
    etcd_image_tag: Name(&IMAGE_TAG);
    /// The image of CoreDNS. It must end in `/coredns`.
    coredns_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/coredns/coredns";
    /// Its tag. `v` and `coredns_version` if unset.
    coredns_image_tag: Name(&IMAGE_TAG);
}

topic! { PATHS, "Paths on the nodes", Everywhere;
    /// Programs.
    bin_dir: Path, "/usr/local/bin";
    /// Kubeconfigs and other configuration. kubeadm works with no other directory.
    kube_config_dir: Path, "/etc/kubernetes";
    /// Static pods.
    kube_manifest_dir: Path, "{{ kube_config_dir }}/manifests";
    /// Certificates and keys.
    kube_cert_dir: Path, "{{ kube_config_dir }}/pki";
    /// The configuration of containerd.
    containerd_cfg_dir: Path, "/etc/containerd";
    /// Images and containers.
    containerd_storage_dir: Path, "/var/lib/containerd";
    /// What containerd keeps only while it runs.
    containerd_state_dir: Path, "/run/containerd";
}
