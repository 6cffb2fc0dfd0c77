//! Nothing that asks for something is passed over in silence.

use bootstrap::spec;
use insta::assert_snapshot;

use crate::support::*;

#[test]
fn kubesprays_defaults_stop_nothing() {
    let text =
        edit(&edit(SINGLE, "kube_network_plugin: bridge", ""), "enable_nodelocaldns: false", "");
    assert_snapshot!(spec::validate(&inventory(&text)).account(true));
}

#[test]
fn unsupported_settings_are_errors_or_warnings() {
    let variables =
        "dns_mode: manual\ndashboard_enabled: true\nkube_encrypt_token: '{{ nothing }}'";
    assert_snapshot!(problems(&with(SINGLE, variables)));
}

#[test]
fn the_reference_page_is_current() {
    let hint = "run: cargo run -- schema --markdown > docs/variables.md";
    assert!(include_str!("../../docs/variables.md") == spec::reference(), "{hint}");
}

#[test]
fn the_schema_describes_every_variable() {
    let schema = spec::variables_schema();
    assert_eq!(schema["properties"], spec::inventory_schema()["$defs"]["variables"]["properties"]);
    for (name, property) in schema["properties"].as_object().unwrap() {
        assert_ne!(property["description"], "", "{name} has no description");
    }
    assert_snapshot!(yaml(&schema["properties"]["loadbalancer_apiserver"]));
}
