//! `bootstrap validate` and `bootstrap schema`, as a user runs them.

use std::process::Command;

use insta::assert_snapshot;

/// The exit code, standard output and standard error.
fn bootstrap(arguments: &[&str]) -> (i32, String, String) {
    let home = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_bootstrap"))
        .args(arguments)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env_clear()
        .env("HOME", home.path())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn validate(variables: &str) -> (i32, String, String) {
    bootstrap(&["validate", "--list", "-i", "inventories/stacked.yaml", "-e", variables])
}

#[test]
fn a_valid_inventory_gets_an_account_and_its_warnings() {
    let (code, account, warnings) = validate("kube_pod_subnet=x nri_enabled=true ndots=2");
    assert_eq!(code, 0);
    assert!(warnings.contains("kube_pods_subnet"), "{warnings}");
    assert_snapshot!(account);
}

#[test]
fn an_invalid_one_gets_all_its_errors() {
    let (code, account, errors) = validate("kube_version=1.30 kube_apiserver_port=8443");
    assert_eq!((code, account.as_str()), (1, ""));
    assert_snapshot!(errors);
}

#[test]
fn an_error_does_not_repeat_a_secret() {
    let (code, _, errors) = validate("ansible_password=hunter2hunter2 ip={{ansible_password}}");
    assert_eq!(code, 1);
    assert!(errors.contains("`ip`") && !errors.contains("hunter2"), "{errors}");
}

#[test]
fn the_schema_is_json_and_the_reference_is_the_page() {
    let schema: serde_json::Value = serde_json::from_str(&bootstrap(&["schema"]).1).unwrap();
    assert_eq!(schema["$defs"]["variables"]["properties"]["kube_proxy_mode"]["default"], "ipvs");
    assert!(bootstrap(&["schema", "--markdown"]).1 == include_str!("../docs/variables.md"));
}
