//! The hardening switches, and the profile.

use bootstrap::desired::Desired;

use crate::support::*;

const CIS: &str = "hardening_profile: cis";

fn desired(base: &str, variables: &str) -> Desired {
    Desired::new(cluster(&with(base, variables))).unwrap()
}

fn kubelet_peers(variables: &str) -> Vec<String> {
    let variables = format!("kubelet_systemd_hardening: true\n{variables}");
    let unit = file(&desired(STACKED, &variables), "/kubelet.service");
    assert!(unit.contains("\nIPAddressDeny=any\n"), "{unit}");
    unit.lines().filter_map(|line| Some(line.strip_prefix("IPAddressAllow=")?.into())).collect()
}

#[test]
fn the_profile_changes_defaults_and_each_can_be_overridden() {
    assert_eq!(problems(&with(STACKED, CIS)), "");
    let hardened = cluster(&with(STACKED, CIS)).control_plane;
    for flag in ["audit-log-path", "kubelet-certificate-authority", "tls-cipher-suites"] {
        assert!(hardened.api_server.args.contains_key(flag), "{flag}");
    }
    assert_eq!(hardened.api_server.args["service-account-extend-token-expiration"], ["false"]);
    assert!(hardened.encryption.is_some());

    let overrides = "kubernetes_audit: false\napiserver_extra_env: {A: '{{ tls_min_version }}'}";
    let relaxed = cluster(&with(STACKED, &format!("{CIS}\n{overrides}"))).control_plane;
    assert!(!relaxed.api_server.args.contains_key("audit-log-path"));
    assert_eq!(relaxed.api_server.env["A"], "VersionTLS12");
    assert!(relaxed.encryption.is_some());
}

#[test]
fn kubelets_are_verified_only_if_all_have_signed_certificates() {
    let some = with_for(STACKED, "kube_node: ", "kubelet_rotate_server_certificates: true");
    assert!(problems(&some).contains("so the API server verifies no kubelet"));
    let args = cluster(&some).control_plane.api_server.args;
    assert!(!args.contains_key("kubelet-certificate-authority"));
}

#[test]
fn the_timer_approves_csrs_unless_the_user_has_an_approver() {
    let on = "kubelet_rotate_server_certificates: true";
    let has_timer = |variables: &str| {
        let setups = desired(STACKED, variables).setups;
        setups.values().filter(|it| it.role("serving-csr-timer").is_some()).count()
    };
    assert_eq!([has_timer(on), has_timer("kubelet_csr_approver_enabled: true")], [3, 0]);
    assert_eq!(has_timer(&format!("{on}\nkubelet_csr_approver_enabled: false")), 0);
    let named = with(STACKED, &format!("{on}\nkubelet_csr_approver_enabled: true"));
    assert!(problems(&named).contains("runs no approver in the cluster"));
}

#[test]
fn kubelet_can_always_reach_what_it_needs() {
    let needed = ["10.233.64.0/18", "192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.100"];
    let listed = kubelet_peers("kubelet_secure_addresses: 'link-local 198.51.100.7'");
    assert_eq!(listed[..3], ["localhost", "link-local", "198.51.100.7"]);
    assert_eq!(listed[3..], needed);

    let subnet = kubelet_peers("kubelet_secure_addresses: 192.0.2.0/24 {{ kube_pods_subnet }}");
    assert_eq!(subnet, ["localhost", "192.0.2.0/24", "10.233.64.0/18"]);

    let default = kubelet_peers("");
    assert!(needed.iter().chain(&["192.0.2.21"]).all(|it| default.contains(&it.to_string())));
}

#[test]
fn reserved_resources_get_their_cgroups() {
    let variables = "kube_reserved: true\nsystem_reserved: true\n\
                     kubelet_enforce_node_allocatable: pods,kube-reserved";
    let desired = desired(SINGLE, variables);
    let config = file(&desired, "kubelet/config.yaml");
    for line in ["kubeReservedCgroup: /kube.slice", "systemReservedCgroup: /system.slice"] {
        assert!(config.contains(line), "{config}");
    }
    let units = ["/kubelet.service", "/containerd.service"].map(|name| file(&desired, name));
    assert!(units.iter().all(|unit| unit.contains("\nSlice=kube.slice\n")), "{units:?}");
    assert_eq!(units[0].matches("ExecStartPre=").count(), 1, "only the enforced cgroup is created");
}

#[test]
fn what_would_stop_or_isolate_kubelet_is_refused() {
    let firewall = "kubelet_systemd_hardening: true";
    for (variables, words) in [
        (
            format!("{firewall}\nkubelet_secure_addresses: \"any\\nExecStart=/a\""),
            "is not an address",
        ),
        (
            format!(
                "{firewall}\napiserver_loadbalancer_domain_name: api.example\nloadbalancer_apiserver: {{port: 443}}"
            ),
            "whose address is unknown",
        ),
        (
            "kubelet_enforce_node_allocatable: [system-reserved]".into(),
            "set `system_reserved: true`",
        ),
        ("kube_reserved: true\nkube_reserved_cgroups: \"/a'; reboot\"".into(), "a cgroup's path"),
        ("hardening_profile: strict".into(), "cis"),
    ] {
        assert_refused(&with(SINGLE, &variables), words);
    }
}
