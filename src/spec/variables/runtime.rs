//! The container runtime's further settings, accounts, and conveniences on the nodes.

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
    /// Further runtimes, each with `name`, `type` and `options`. Their programs are yours to install.
    containerd_additional_runtimes: List(&RUNTIME), "[]";
    /// The runtime of pods that name no RuntimeClass.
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
    /// That user's home folder, if it is not under `/home`.
    kube_admin_home: Path;
    /// A shell alias for kubectl, with completion.
    kubectl_alias: Name(&WORD);
}

topic! { CLOUD, "Cloud", Kubernetes;
    /// `external` leaves nodes' initialisation to a cloud controller manager, which is yours to install.
    cloud_provider: Line;
}
