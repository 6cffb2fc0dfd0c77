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

/// Validates a directory of these files, beside a plain `hosts.ini`.
fn validate_files(files: &[(&str, &str)]) -> (i32, String) {
    let dir = tempfile::tempdir().unwrap();
    let hosts = "[kube_control_plane]\ncp1\n[etcd]\ncp1\n[kube_node]\nw1\n";
    for (path, text) in [("hosts.ini", hosts)].iter().chain(files) {
        let path = dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let (code, account, problems) = bootstrap(&["validate", "-i", dir.path().to_str().unwrap()]);
    (code, problems + &account)
}

#[test]
fn files_as_people_leave_them_are_read_or_named() {
    let all = "group_vars/all.yml";
    for (path, text, code, words) in [
        ("hosts.ini.save", "[kube_node]\nold\n", 0, "as a copy of"),
        ("hosts.ini.save", "[kube_node]\nold\n", 0, "Hosts: 2 "),
        ("roles/note.yaml", "resources: [{directory: /opt/notes}]\n", 0, "is valid"),
        (
            "group_vars/k8s-cluster.yml",
            "kube_version: 1.33.4\n",
            0,
            "did you mean `k8s_cluster.yml`",
        ),
        (all, "node_labels:\n\u{a0}\u{a0}disk: ssd\n", 0, "U+00A0"),
        (all, "node_labels: {slot: 010}\n", 1, "`node_labels.slot` must be quoted"),
        (
            all,
            "additional_sysctl: [{name: net.ipv4.tcp_rmem, value: \"1\t2\t3\"}]\n",
            0,
            "is valid",
        ),
        (all, "<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs\n", 1, "conflict"),
    ] {
        let (found, said) = validate_files(&[(path, text)]);
        assert!(found == code && said.contains(words), "{path}: {text}\n{said}");
    }
}

#[test]
fn what_cannot_work_is_refused_in_one_round() {
    let cases = [
        ("container_manager: crio", "move to containerd"),
        ("calico_version: 3.20.0", "calico 3.20.0 is too old"),
        ("calico_datastore: etcd", "calicoctl datastore migrate"),
        ("tls_cipher_suites: [TLS_NO_SUCH]", "TLS_NO_SUCH"),
        ("kube_apiserver_enable_admission_plugins: [NoSuch]", "NoSuch"),
    ];
    let (code, said) = validate_files(&[("group_vars/all.yml", &cases.map(|it| it.0).join("\n"))]);
    assert!(code == 1 && cases.iter().all(|(_, words)| said.contains(words)), "{said}");

    let custom = "kube_network_plugin: custom_cni\ncustom_cni_manifests: [gone.yaml]";
    let (code, said) = validate_files(&[("group_vars/all.yml", custom)]);
    assert!(code == 1 && said.contains("gone.yaml") && said.contains("all.yml:2"), "{said}");
}

#[test]
fn what_kubespray_builds_is_accepted() {
    for (path, text) in [
        ("more.ini", "[kube_node]\nnode[1:70]\n"),
        (
            "more.ini",
            "[kube_control_plane]\ncp2\n[etcd]\ncp2\nw1\n[all:vars]\netcd_deployment_type=kubeadm\n",
        ),
        ("group_vars/all.yml", "ntp_enabled: true\nntp_package: ntp\n"),
        ("group_vars/all.yml", "kubelet_custom_flags: [--root-dir=/data/kubelet]\n"),
        ("group_vars/all.yml", "cloud_provider: external\nexternal_cloud_provider: openstack\n"),
    ] {
        let (code, said) = validate_files(&[(path, text)]);
        assert_eq!(code, 0, "{text}\n{said}");
    }
}

#[test]
fn the_examples_are_valid_as_directories() {
    for dir in ["inventories/with-addons", "inventories/with-role"] {
        assert_eq!(bootstrap(&["validate", "-i", dir]).0, 0, "{dir}");
    }
}
