//! Settings of the API server, the controller manager and the scheduler.

use super::Kind::{self, *};
use super::Sink::{ApiServer, AuditLog, ControllerManager, Scheduler};
use super::common::*;

const PATH_TYPES: &[&str] = &[
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
    "CharDevice",
    "BlockDevice",
];
const VOLUMES: Kind = List(&Record(&[
    ("name", Name(&DNS_LABEL)),
    ("hostPath", Path),
    ("mountPath", Path),
    ("readOnly?", Bool),
    ("writable?", Bool),
    ("pathType?", Choice(PATH_TYPES)),
]));
pub const PATCH_TYPE: Kind = Choice(&["strategic", "merge", "json"]);
const SECURITY_LEVEL: Kind = Choice(&["privileged", "baseline", "restricted"]);

topic! { COMPONENTS, "Control-plane components", ControlPlane;
    /// Extra API server flags. They override flags set by other variables.
    kube_kubeadm_apiserver_extra_args: FLAGS, "{}";
    /// Extra controller manager flags.
    kube_kubeadm_controller_extra_args: FLAGS, "{}";
    /// Extra scheduler flags.
    kube_kubeadm_scheduler_extra_args: FLAGS, "{}";
    /// hostPath volumes for the API server, read-only by default.
    apiserver_extra_volumes: VOLUMES, "[]";
    /// hostPath volumes for the controller manager.
    controller_manager_extra_volumes: VOLUMES, "[]";
    /// hostPath volumes for the scheduler.
    scheduler_extra_volumes: VOLUMES, "[]";
    /// Environment variables of the API server.
    apiserver_extra_env: ENV, "{}";
    /// Environment variables of the controller manager.
    controller_manager_extra_env: ENV, "{}";
    /// Environment variables of the scheduler.
    scheduler_extra_env: ENV, "{}";
    /// Replaces `kube_feature_gates` for the API server.
    kube_apiserver_feature_gates: Gates, "[]";
    /// Replaces `kube_feature_gates` for the controller manager.
    kube_controller_feature_gates: Gates, "[]";
    /// Replaces `kube_feature_gates` for the scheduler.
    kube_scheduler_feature_gates: Gates, "[]";
    /// kubeadm's own feature gates.
    kubeadm_feature_gates: Gates, "[]";
    /// Patches on kubeadm's ClusterConfiguration, applied last.
    kubeadm_config_patches: List(&Record(&[("type?", PATCH_TYPE), ("patch", Any)])), "[]";
    /// Sets `--profiling` on all three components.
    kube_profiling: Bool, "false";
    /// The `profiles` of a KubeSchedulerConfiguration.
    kube_scheduler_profiles: List(&DOCUMENT), "[]";
    /// The `extenders` of a KubeSchedulerConfiguration.
    kube_scheduler_extenders: List(&DOCUMENT), "[]";
    /// Other KubeSchedulerConfiguration fields.
    kube_scheduler_config_extra_opts: DOCUMENT, "{}";
    kube_scheduler_bind_address: Address, "127.0.0.1" => Scheduler.when_set("bind-address");
    kube_scheduler_leader_elect_lease_duration: Duration, "15s"
        => Scheduler.when_set("leader-elect-lease-duration");
    kube_scheduler_leader_elect_renew_deadline: Duration, "10s"
        => Scheduler.when_set("leader-elect-renew-deadline");
    kube_controller_manager_bind_address: Address, "127.0.0.1"
        => ControllerManager.when_set("bind-address");
    kube_controller_manager_leader_elect_lease_duration: Duration, "15s"
        => ControllerManager.when_set("leader-elect-lease-duration");
    kube_controller_manager_leader_elect_renew_deadline: Duration, "10s"
        => ControllerManager.when_set("leader-elect-renew-deadline");
    kube_controller_node_monitor_grace_period: Duration
        => ControllerManager.when_set("node-monitor-grace-period");
    kube_controller_node_monitor_period: Duration, "5s"
        => ControllerManager.when_set("node-monitor-period");
    kube_controller_terminated_pod_gc_threshold: COUNT, "12500"
        => ControllerManager.when_set("terminated-pod-gc-threshold");
}

topic! { API_SERVER, "API server", ControlPlane;
    /// Enables encryption at rest, with a key generated on the nodes.
    kube_encrypt_secret_data: Bool, "false";
    /// Encryption provider.
    kube_encryption_algorithm: Choice(&["secretbox", "aescbc", "aesgcm"]), "secretbox";
    /// Resources to encrypt.
    kube_encryption_resources: Words(&Name(&RESOURCE)), r#"["secrets"]"#;
    kube_api_anonymous_auth: Bool, "true" => ApiServer.when_set("anonymous-auth");
    authorization_modes: Words(&Choice(&["Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow"])),
        r#"["Node", "RBAC"]"# => ApiServer.when_set("authorization-mode");
    kube_apiserver_bind_address: Choice(&["::", "0.0.0.0"]) => ApiServer.when_set("bind-address");
    kube_apiserver_node_port_range: Name(&PORT_RANGE), "30000-32767"
        => ApiServer.when_set("service-node-port-range");
    kubelet_preferred_address_types:
        Words(&Choice(&["InternalIP", "ExternalIP", "Hostname", "InternalDNS", "ExternalDNS"])),
        "InternalIP,ExternalIP,Hostname" => ApiServer.when_set("kubelet-preferred-address-types");
    kube_api_runtime_config: Words(&Line), "[]" => ApiServer.when_set("runtime-config");
    kube_api_aggregator_routing: Bool, "false" => ApiServer.when_set("enable-aggregator-routing");
    kube_apiserver_request_timeout: Duration, "1m0s" => ApiServer.when_set("request-timeout");
    kube_apiserver_service_account_lookup: Bool, "true" => ApiServer.when_set("service-account-lookup");
    kube_apiserver_service_account_extend_token_expiration: Bool, "true"
        => ApiServer.when_set("service-account-extend-token-expiration");
    kube_apiserver_etcd_compaction_interval: Duration, "5m0s"
        => ApiServer.when_set("etcd-compaction-interval");
    kube_apiserver_pod_eviction_not_ready_timeout_seconds: COUNT, "300"
        => ApiServer.when_set("default-not-ready-toleration-seconds");
    kube_apiserver_pod_eviction_unreachable_timeout_seconds: COUNT, "300"
        => ApiServer.when_set("default-unreachable-toleration-seconds");
    event_ttl_duration: Duration, "1h0m0s" => ApiServer.when_set("event-ttl");
}

topic! { ADMISSION, "Admission", ControlPlane;
    kube_apiserver_enable_admission_plugins: WORDS, "[]" => ApiServer.when_set("enable-admission-plugins");
    kube_apiserver_disable_admission_plugins: WORDS, "[]"
        => ApiServer.when_set("disable-admission-plugins");
    /// Configures the enabled plugins from the variables below.
    kube_apiserver_admission_control_config_file: Bool, "false";
    /// EventRateLimit's limits, keyed by any name. Each has `type`, `qps`, `burst` and optionally
    /// `cache_size`.
    kube_apiserver_admission_event_rate_limits: Map(&Line, &Record(&[
        ("type", Choice(&["Server", "Namespace", "User", "SourceAndObject"])),
        ("qps", COUNT),
        ("burst", COUNT),
        ("cache_size?", COUNT),
    ])), "{}";
    /// PodNodeSelector's default selector.
    kube_apiserver_admission_plugins_podnodeselector_default_node_selector: Line;
    /// ResourceQuota's `limitedResources`.
    kube_resource_quota_limited_resources: List(&DOCUMENT), "[]";
    /// Gives PodSecurity the defaults and exemptions below.
    kube_pod_security_use_default: Bool, "false";
    /// The level to enforce.
    kube_pod_security_default_enforce: SECURITY_LEVEL, "baseline";
    /// Policy version to enforce. Defaults to the Kubernetes version.
    kube_pod_security_default_enforce_version: Name(&WORD);
    /// The level to audit.
    kube_pod_security_default_audit: SECURITY_LEVEL, "restricted";
    /// Policy version to audit.
    kube_pod_security_default_audit_version: Name(&WORD);
    /// The level to warn about.
    kube_pod_security_default_warn: SECURITY_LEVEL, "restricted";
    /// Policy version to warn about.
    kube_pod_security_default_warn_version: Name(&WORD);
    /// Exempt namespaces.
    kube_pod_security_exemptions_namespaces: WORDS, r#"["kube-system"]"#;
    /// Exempt runtime classes.
    kube_pod_security_exemptions_runtime_class_names: WORDS, "[]";
    /// Exempt users.
    kube_pod_security_exemptions_usernames: Words(&Line), "[]";
}

topic! { AUDIT, "Audit", ControlPlane;
    /// Writes an audit log.
    kubernetes_audit: Bool, "false";
    /// The policy's rules, as a list or as YAML text. They replace the built-in ones.
    audit_policy_custom_rules: Any;
    /// Path of the policy. Its directory is mounted into the API server pod.
    audit_policy_file: Path, "{{ kube_config_dir }}/audit-policy/apiserver-audit-policy.yaml";
    /// Log directory on the node.
    audit_log_hostpath: Path, "/var/log/kubernetes/audit";
    /// A path in the pod, or `-` for standard output.
    audit_log_path: Line, "/var/log/audit/kube-apiserver-audit.log" => AuditLog.always("audit-log-path");
    audit_log_maxage: COUNT, "30" => AuditLog.always("audit-log-maxage");
    audit_log_maxbackups: COUNT, "10" => AuditLog.always("audit-log-maxbackup");
    audit_log_maxsize: COUNT, "100" => AuditLog.always("audit-log-maxsize");
}

topic! { AUDIT_WEBHOOK, "Audit webhook", ControlPlane;
    /// Sends the events that the audit policy selects to a webhook.
    kubernetes_audit_webhook: Bool, "false";
    /// The webhook's URL.
    audit_webhook_server_url: Url;
    /// Further fields of the `cluster` in its kubeconfig, such as `certificate-authority-data`.
    audit_webhook_server_extra_args: Map(&Name(&WORD), &Any), "{}";
    /// Path of that kubeconfig. Its directory is mounted into the API server pod.
    audit_webhook_config_file: Path,
        "{{ kube_config_dir }}/audit-policy/apiserver-audit-webhook-config.yaml";
    /// With `blocking-strict`, requests fail while the webhook is down.
    audit_webhook_mode: Choice(&["batch", "blocking", "blocking-strict"]), "batch";
    /// The most events in a batch.
    audit_webhook_batch_max_size: Int(1, 1_000_000), "100";
    /// The longest wait for a batch to fill.
    audit_webhook_batch_max_wait: Duration, "1s";
}

topic! { CERTIFICATES, "Certificates", ControlPlane;
    /// Extra SANs for the API server certificate.
    supplementary_addresses_in_ssl_keys: Words(&CertificateName), "[]";
    /// Key algorithm.
    kube_asymmetric_encryption_algorithm: Choice(&["RSA-2048", "RSA-3072", "RSA-4096", "ECDSA-P256"]),
        "RSA-2048";
    /// Validity of leaf certificates.
    kube_cert_validity_period: Duration, "8760h";
    /// Validity of CA certificates.
    kube_ca_cert_validity_period: Duration, "87600h";
    /// Renews certificates with a systemd timer on control-plane and etcd nodes.
    auto_renew_certificates: Bool, "false";
    /// Schedule on the first node. The others follow at ten-minute intervals.
    auto_renew_certificates_systemd_calendar: Name(&CALENDAR), "Mon *-*-1,2,3,4,5,6,7 03:00:00";
}
