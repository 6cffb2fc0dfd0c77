//! Registry credentials, extra runtimes, node accounts and the cloud provider.

use super::Kind::*;
use super::common::*;

const RUNTIME: super::Kind = Record(&[
    ("name", Name(&DNS_LABEL)),
    ("type?", Name(&WORD)),
    ("engine?", Line),
    ("root?", Line),
    ("base_runtime_spec?", Line),
    ("options?", Map(&Name(&WORD), &Any)),
]);

topic! { RUNTIMES, "Registries and runtimes", Host;
    /// Credentials by `registry`: `username` and `password`, or `auth`. A mirror needs an entry for
    /// its own host.
    containerd_registry_auth: List(&Record(&[
        ("registry", Name(&REGISTRY)), ("username?", Line), ("password?", Text), ("auth?", Text),
    ])), "[]";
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
}
