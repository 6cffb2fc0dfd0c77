//! What holds for any inventory.

use bootstrap::spec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn listing(order: &[u8]) -> String {
    let hosts = |last| -> Value {
        let members = order.iter().filter(|number| **number <= last);
        members
            .map(|n| (format!("n{n}"), json!({"ansible_host": format!("192.0.2.{n}")})))
            .collect()
    };
    let settings = json!({"kube_network_plugin": "bridge", "enable_nodelocaldns": false});
    let groups = json!({"etcd": {"hosts": hosts(5)}, "kube_control_plane": {"hosts": hosts(2)}, "kube_node": {"hosts": hosts(9)}});
    json!({"all": {"vars": settings, "children": groups}}).to_string()
}

fn variable_names() -> Vec<String> {
    spec::variables_schema()["properties"].as_object().unwrap().keys().cloned().collect()
}

/// Values of every kind, good and bad.
const VALUES: &[&str] = &[
    "true",
    "0",
    "-1",
    "24",
    "1.5",
    "99999999999999999999",
    "''",
    "word",
    "'a b'",
    "é",
    "1.34.3",
    "9.9.9",
    "5m",
    "/a/b",
    "/",
    "https://a.example",
    "192.0.2.11",
    "'::1'",
    "0.0.0.0/0",
    "10.0.0.0/8",
    "10.0.0.1/32",
    "'::/0'",
    "[]",
    "[a]",
    "[[a], ~]",
    "['A=true']",
    "{}",
    "{a: b}",
    "{a: {b: ~}}",
    "[{a: b}]",
    "'{{ nothing }}'",
    "'{{ ansible_hostname }}'",
];
const SWITCHES: &str = "kubernetes_audit: true\nkube_encrypt_secret_data: true\nkube_oidc_auth: true\n\
    kube_oidc_url: https://id.example\nkube_oidc_client_id: a\nkube_pod_security_use_default: true\n\
    kube_apiserver_admission_control_config_file: true\n\
    kube_apiserver_enable_admission_plugins: [EventRateLimit, PodSecurity, PodNodeSelector, ResourceQuota]";

fn survives(variables: &str) {
    let text = with(&with(SINGLE, SWITCHES), variables);
    let inventory = inventory(&text);
    let refused = spec::validate(&inventory).refusal().is_err();
    spec::secrets(&inventory);
    let node = ("node1".into(), machine("192.0.2.11".parse().unwrap()));
    for machines in [[node].into(), Machines::new()] {
        assert!(spec::cluster(&inventory, &machines).is_err() || !refused);
    }
}

#[test]
fn no_value_of_any_variable_causes_a_panic() {
    for value in VALUES {
        survives(
            &variable_names().iter().map(|name| format!("{name}: {value}\n")).collect::<String>(),
        );
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_order_of_hosts_changes_nothing(order in Just(Vec::from_iter(1..=9)).prop_shuffle()) {
        let sorted = Vec::from_iter(1..=9);
        prop_assert_eq!(yaml(&cluster(&listing(&order))), yaml(&cluster(&listing(&sorted))));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_mix_of_values_causes_a_panic(mix in prop::collection::btree_map(select(variable_names()), select(VALUES), 1..4)) {
        survives(&mix.iter().map(|(name, value)| format!("{name}: {value}\n")).collect::<String>());
    }
}

#[test]
fn the_digest_is_of_the_cluster_and_not_of_the_operator() {
    let base = with(STACKED, "node_labels: {a: b, c: d}");
    let digest = cluster(&base).digest;
    let local = "ansible_user: me\nhealth_timeout: 600\nkubeconfig_localhost: true\n\
        runc_download_url: file:///home/me/runc\nmy_own: 1\nnode_labels: {c: d, a: b}";
    assert_eq!(cluster(&with(STACKED, local)).digest, digest);
    assert_eq!(cluster_on(&base, &Machines::new()).digest, digest);

    let changes = [
        "kubelet_max_pods: 9",
        "enable_dual_stack_networks: false",
        "coredns_version: 1.8.4",
        "runc_version: 1.4.0",
    ];
    for change in changes {
        assert_ne!(cluster(&with(&base, change)).digest, digest, "{change}");
    }
    assert_ne!(cluster(&edit(&base, "w1: , w2: ", "w1: ")).digest, digest);
    let from_facts =
        |fact| cluster(&with(STACKED, &format!("node_labels: {{a: '{{{{ {fact} }}}}'}}"))).digest;
    assert_ne!(from_facts("ansible_hostname"), from_facts("ansible_system"));
}
