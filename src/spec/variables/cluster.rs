//! Settings of the cluster as a whole.

use super::Kind::*;
use super::Sink::Etcd;
use super::common::*;

topic! { CLUSTER, "Cluster", Kubernetes;
    /// 1.31 or later. Defaults to the running version, or 1.36.4 for a new cluster.
    kube_version: Version;
    /// Cluster name in kubeconfigs.
    cluster_name: Name(&WORD), "cluster.local";
    /// Only `containerd` is supported.
    container_manager: Name(&WORD), "containerd";
    /// Percentage of nodes that a rollout restarts at once, after the first node.
    rollout_batch_percent: Int(1, 100), "20";
}

topic! { OPERATOR, "Operator settings", ControlPlane;
    /// How long a service, pod or node may take to become healthy.
    health_timeout: Duration, "5m";
    /// Writes `admin.conf` to `artifacts_dir` after an apply.
    kubeconfig_localhost: Bool, "false";
    /// Copies the control plane's kubectl to `artifacts_dir` after an apply.
    kubectl_localhost: Bool, "false";
    /// Local output directory. Defaults to `artifacts` next to the inventory.
    artifacts_dir: Line;
}

topic! { NETWORK, "Networks", Kubernetes;
    /// The CNI. With `cni` or `none`, you install one yourself.
    kube_network_plugin: Name(&WORD), "calico";
    /// Enables IPv4 for nodes, pods and Services. IPv4 is then the primary family.
    ipv4_stack: Bool, "true";
    /// Enables IPv6 for nodes, pods and Services.
    ipv6_stack: Bool, "{{ enable_dual_stack_networks }}";
    /// Legacy name of `ipv6_stack`.
    enable_dual_stack_networks: Bool, "false";
    /// IPv4 pod CIDR.
    kube_pods_subnet: Range4, "10.233.64.0/18";
    /// Prefix length of each node's IPv4 podCIDR.
    kube_network_node_prefix: Int(1, 30), "24";
    /// IPv4 service CIDR.
    kube_service_addresses: Range4, "10.233.0.0/18";
    /// IPv6 pod CIDR.
    kube_pods_subnet_ipv6: Range6, "fd85:ee78:d8a6:8607::1:0000/112";
    /// Prefix length of each node's IPv6 podCIDR.
    kube_network_node_prefix_ipv6: Int(1, 126), "120";
    /// IPv6 service CIDR.
    kube_service_addresses_ipv6: Range6, "fd85:ee78:d8a6:8607::1000/116";
    /// Runs the cluster without kube-proxy.
    kube_proxy_remove: Bool, "false";
}

topic! { ENDPOINT, "API endpoint", Everywhere;
    /// The API load balancer: a VIP on the group `kube_load_balancer`, or external without that
    /// group. If unset, each node runs a local haproxy.
    loadbalancer_apiserver: Record(&[("address?", Host), ("port?", PORT)]);
    /// DNS name of the endpoint. Defaults to the load balancer's address, or
    /// `lb-apiserver.kubernetes.local`.
    apiserver_loadbalancer_domain_name: Host;
    /// API server port.
    kube_apiserver_port: PORT, "6443";
    /// Derived from `loadbalancer_apiserver`. A conflicting value produces a warning.
    loadbalancer_apiserver_localhost: Bool;
    /// Derived from `kube_apiserver_port`. A conflicting value produces a warning.
    loadbalancer_apiserver_port: PORT;
}

topic! { BALANCERS, "Load balancer VIP", Balancers;
    /// VRRP router ID, unique on the network segment. Derived from the VIP if unset.
    loadbalancer_apiserver_router_id: Int(1, 255);
}

topic! { ETCD, "etcd", Etcd;
    /// `host` is a systemd service on the group `etcd`; `kubeadm` is static pods on the control plane.
    etcd_deployment_type: Name(&WORD), "host";
    /// Legacy form of `etcd_deployment_type: kubeadm`.
    etcd_kubeadm_enabled: Bool, "false";
    /// Defaults to the running version, or else the one for `kube_version`.
    etcd_version: Version;
    /// Data directory.
    etcd_data_dir: Path, "/var/lib/etcd";
    /// Certificate directory of a `host` etcd.
    etcd_cert_dir: Path, "{{ etcd_config_dir }}/ssl";
    /// Default parent of `etcd_cert_dir`.
    etcd_config_dir: Path, "/etc/ssl/etcd";
    /// Extra DNS SANs for member certificates.
    etcd_cert_alt_names: Words(&CertificateName), "[]";
    /// Extra IP SANs for member certificates.
    etcd_cert_alt_ips: Words(&Address), "[]";
    /// Serves metrics over HTTP on each member's address.
    etcd_metrics_port: PORT;
    /// With `etcd_metrics_port`: creates the headless Service `etcd-metrics`, with these labels.
    etcd_metrics_service_labels: SELECTOR;
    /// Snapshot schedule for each member, such as `daily`. No snapshots if unset.
    etcd_backup_systemd_calendar: Name(&CALENDAR);
    /// Snapshots go to `etcd-snapshots` in this directory.
    etcd_backup_prefix: Path, "/var/backups";
    /// Number of snapshots to keep; -1 keeps all.
    etcd_backup_retention_count: Int(-1, 100_000), "14";
    /// Extra settings, keyed by `ETCD_NAME` or by flag name.
    etcd_extra_vars: Map(&Name(&FLAG), &Line), "{}";
    etcd_heartbeat_interval: COUNT, "250" => Etcd.always("heartbeat-interval");
    etcd_election_timeout: COUNT, "5000" => Etcd.always("election-timeout");
    etcd_compaction_retention: Name(&WORD), "8" => Etcd.always("auto-compaction-retention");
    /// Checks a member's data against its peers before it serves. A feature gate from 3.6.
    etcd_experimental_initial_corrupt_check: Bool, "true"
        => Etcd.when_set("experimental-initial-corrupt-check");
    /// From 3.6 the flag has no `experimental-` prefix.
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

topic! { ETCD_MEMBER, "etcd, per member", Host;
    /// The URLs at which the member serves metrics, in place of its own address.
    etcd_listen_metrics_urls: Words(&Url);
}

topic! { IMAGES, "Images", Kubernetes;
    /// The registry of Kubernetes' own images.
    kube_image_repo: Name(&REPOSITORY), "registry.k8s.io";
    /// Registry to use for quay.io images.
    quay_image_repo: Name(&REPOSITORY), "quay.io";
    /// kubeadm's `imageRepository`, for control-plane images.
    kubeadm_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}";
    /// The image of kube-proxy.
    kube_proxy_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/kube-proxy";
    /// The pause image.
    pod_infra_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/pause";
    /// Pause image version. Defaults to the one for `kube_version`.
    pod_infra_version: Name(&IMAGE_TAG);
    /// Pause image tag. Defaults to `pod_infra_version`.
    pod_infra_image_tag: Name(&IMAGE_TAG);
    /// The image of a `kubeadm` etcd. It must end in `/etcd`. If unset, `coreos/etcd` in
    /// `quay_image_repo`, or `etcd` in `kube_image_repo` for a tag of kubeadm's form (`3.5.30-0`).
    etcd_image_repo: Name(&REPOSITORY);
    /// etcd image tag. Defaults to `etcd_version` with a `v` prefix.
    etcd_image_tag: Name(&IMAGE_TAG);
    /// The image of CoreDNS. It must end in `/coredns`.
    coredns_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/coredns/coredns";
    /// CoreDNS image tag. Defaults to `coredns_version` with a `v` prefix.
    coredns_image_tag: Name(&IMAGE_TAG);
}

topic! { PATHS, "Paths on the nodes", Everywhere;
    /// Binaries.
    bin_dir: Path, "/usr/local/bin";
    /// Kubeconfigs and other configuration. kubeadm works with no other directory.
    kube_config_dir: Path, "/etc/kubernetes";
    /// Static pod manifests.
    kube_manifest_dir: Path, "{{ kube_config_dir }}/manifests";
    /// Certificates and keys.
    kube_cert_dir: Path, "{{ kube_config_dir }}/pki";
    /// The configuration of containerd.
    containerd_cfg_dir: Path, "/etc/containerd";
    /// Images and containers.
    containerd_storage_dir: Path, "/var/lib/containerd";
    /// containerd's runtime state.
    containerd_state_dir: Path, "/run/containerd";
}
