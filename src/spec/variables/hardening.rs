//! Hardening switches, and the defaults that `hardening_profile` changes.

use super::Kind::*;
use super::common::*;

topic! { HARDENING, "Hardening", Kubernetes;
    /// `cis` changes defaults to what the CIS Kubernetes Benchmark asks for; see
    /// [hardening](hardening.md#the-cis-profile).
    hardening_profile: Choice(&["none", "cis"]), "none";
}

topic! { CONTROL_PLANE_HARDENING, "Hardening of the control plane", ControlPlane;
    /// Closes the ConfigMap `cluster-info` to anonymous requests.
    remove_anonymous_access: Bool, "false";
    /// Has a timer on the control-plane nodes approve the kubelets' serving CSRs. Defaults to
    /// whether any node has `kubelet_rotate_server_certificates`.
    kubelet_csr_approver_enabled: Bool;
}

topic! { NODE_HARDENING, "Hardening of a node", Host;
    /// Has systemd drop kubelet's traffic with any address but `kubelet_secure_addresses`.
    kubelet_systemd_hardening: Bool, "false";
    /// Addresses and CIDRs, with spaces between them. Defaults to link-local addresses and all
    /// nodes. The node itself, the control plane, the API endpoint and the pods are always allowed.
    kubelet_secure_addresses: List(&Text);
    /// Runs kubelet and containerd in a slice of their own, as the kubelet's `kubeReservedCgroup`.
    kube_reserved: Bool, "false";
    /// That slice.
    kube_reserved_cgroups_for_service_slice: Name(&SLICE), "kube.slice";
    /// Overrides the `kubeReservedCgroup`.
    kube_reserved_cgroups: Name(&CGROUP);
    /// Makes the system's slice the kubelet's `systemReservedCgroup`.
    system_reserved: Bool, "false";
    /// That slice.
    system_reserved_cgroups_for_service_slice: Name(&SLICE), "system.slice";
    /// Overrides the `systemReservedCgroup`.
    system_reserved_cgroups: Name(&CGROUP);
}

/// By variable: its default under `hardening_profile: cis`. `docs/hardening.md` explains each.
pub static CIS_DEFAULTS: &[(&str, &str)] = &[
    ("kubernetes_audit", "true"),
    ("kube_encrypt_secret_data", "true"),
    ("remove_anonymous_access", "true"),
    ("kube_apiserver_service_account_extend_token_expiration", "false"),
    (
        "kube_apiserver_enable_admission_plugins",
        r#"["NodeRestriction", "PodSecurity", "EventRateLimit", "DenyServiceExternalIPs"]"#,
    ),
    ("kube_apiserver_admission_control_config_file", "true"),
    (
        "kube_apiserver_admission_event_rate_limits",
        r#"{"namespace": {"type": "Namespace", "qps": 50, "burst": 100}}"#,
    ),
    ("kube_pod_security_use_default", "true"),
    (
        "kube_pod_security_exemptions_namespaces",
        r#"["kube-system", "kube-flannel", "ingress-nginx", "local-path-storage", "metallb-system"]"#,
    ),
    ("kube_controller_terminated_pod_gc_threshold", "1000"),
    ("tls_min_version", "VersionTLS12"),
    (
        "tls_cipher_suites",
        r#"["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
            "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"]"#,
    ),
    ("kubelet_rotate_server_certificates", "true"),
    ("kubelet_seccomp_default", "true"),
    ("kubelet_pod_pids_limit", "16384"),
];

#[cfg(test)]
mod tests {
    use super::CIS_DEFAULTS;
    use crate::spec::variables::{find, literal};

    #[test]
    fn each_default_of_the_profile_is_valid_and_documented() {
        for (name, text) in CIS_DEFAULTS {
            let variable = find(name).unwrap_or_else(|| panic!("{name} is not a variable"));
            assert!(variable.kind.normalise(&literal(text)).is_ok(), "{name}");
            let page = include_str!("../../../docs/hardening.md");
            assert!(page.contains(&format!("`{name}")), "{name}");
        }
    }
}
