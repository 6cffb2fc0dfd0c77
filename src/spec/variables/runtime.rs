//! Registry credentials, extra runtimes, node accounts and the cloud provider.

use super::Kind::*;
use super::Sink::Containerd;
use super::common::*;

const RUNTIME: super::Kind = Record(&[
    ("name", Name(&DNS_LABEL)),
    ("type?", Name(&WORD)),
    ("engine?", Line),
    ("root?", Line),
    ("base_runtime_spec?", Name(&WORD)),
    ("options?", Map(&Name(&WORD), &Any)),
]);

topic! { RUNTIMES, "Registries and runtimes", Host;
    /// Credentials by `registry`: `username` and `password`, or `auth`. A mirror needs an entry for
    /// its own host.
    containerd_registry_auth: List(&Record(&[
        ("registry", Name(&REGISTRY)), ("username?", Line), ("password?", Text), ("auth?", Text),
    ])), "[]";
    /// The `type`, `options` and `base_runtime_spec` of the runtime `runc`.
    containerd_runc_runtime: RUNTIME;
    /// Extra runtimes, each with `name`, `type` and `options`. You install their binaries.
    containerd_additional_runtimes: List(&RUNTIME), "[]";
    /// Runtime for pods without a RuntimeClass.
    containerd_default_runtime: Name(&DNS_LABEL), "runc";
    /// Serves containerd's metrics at this address and port.
    containerd_metrics_address: Resolver;
    /// The CRI's `disable_apparmor`.
    containerd_disable_apparmor: Bool;
    /// The CRI's `enable_selinux`.
    containerd_enable_selinux: Bool;
    /// The CRI's `enable_unprivileged_icmp`.
    containerd_enable_unprivileged_icmp: Bool;
    /// The CRI's `enable_unprivileged_ports`.
    containerd_enable_unprivileged_ports: Bool;
    /// The CRI's `enable_cdi`.
    enable_cdi: Bool;
    /// Containers' limit of open files. If unset, they inherit `containerd_limit_open_file_num`.
    containerd_base_runtime_spec_rlimit_nofile: Int(1, 1 << 30);
    /// Merged over containerd's default OCI spec to give `cri-base.json`, in place of that limit.
    containerd_default_base_runtime_spec_patch: DOCUMENT;
    /// OCI specs by file name, which a runtime names as its `base_runtime_spec`.
    containerd_base_runtime_specs: Map(&Name(&WORD), &Yaml(&DOCUMENT));
    /// Turns the Node Resource Interface on or off. containerd has it on from 2.0.
    nri_enabled: Bool;
    containerd_max_container_log_line_size: Int(-1, i32::MAX as i64), "16384"
        => Containerd.when_set("runtime.max_container_log_line_size");
    containerd_disable_hugetlb_controller: Bool, "true" => Containerd.when_set("runtime.disable_hugetlb_controller");
    containerd_tolerate_missing_hugetlb_controller: Bool, "true"
        => Containerd.when_set("runtime.tolerate_missing_hugetlb_controller");
    containerd_image_pull_progress_timeout: Duration, "5m" => Containerd.when_set("images.image_pull_progress_timeout");
    containerd_grpc_max_recv_message_size: COUNT, "16777216" => Containerd.when_set("grpc.max_recv_message_size");
    containerd_grpc_max_send_message_size: COUNT, "16777216" => Containerd.when_set("grpc.max_send_message_size");
    containerd_debug_address: Line => Containerd.when_set("debug.address");
    containerd_debug_format: Choice(&["text", "json"]) => Containerd.when_set("debug.format");
    containerd_debug_uid: COUNT, "0" => Containerd.when_set("debug.uid");
    containerd_debug_gid: COUNT, "0" => Containerd.when_set("debug.gid");
    containerd_metrics_grpc_histogram: Bool, "false" => Containerd.when_set("metrics.grpc_histogram");
}

topic! { ACCOUNTS, "Accounts", Host;
    /// The system user that runs a `host` etcd.
    etcd_owner: Name(&WORD), "etcd";
    /// An existing user on the control-plane nodes who gets a kubeconfig, as root always does.
    kube_admin_user: Name(&WORD);
    /// That user's home directory, if it is not under `/home`.
    kube_admin_home: Path;
    /// A shell alias for kubectl, with completion.
    kubectl_alias: Name(&WORD);
}

topic! { CLOUD, "Cloud", Kubernetes;
    /// `external` leaves node initialisation to a cloud controller manager, which you install.
    cloud_provider: Line;
    /// Whose controller that is. Any value but `manual` gets a reminder to install it.
    external_cloud_provider: Name(&WORD);
}
