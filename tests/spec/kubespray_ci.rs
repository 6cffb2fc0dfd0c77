//! The inventories of kubespray's own CI, from a checkout that `KUBESPRAY_DIR` names.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// The groups of each host, as kubespray's CI lays a case out.
fn layout(case: &Value) -> Value {
    let (plane, etcd, node) = ("kube_control_plane", "etcd", "kube_node");
    match (case["cluster_layout"].as_array(), case["mode"].as_str().unwrap_or("default")) {
        (Some(hosts), _) => hosts.iter().map(|host| host["node_groups"].clone()).collect(),
        (_, "default") => json!([[plane, etcd], [node]]),
        (_, "separate") => json!([[plane], [node], [etcd]]),
        (_, "all-in-one") => json!([[plane, etcd, node]]),
        (_, "node-etcd-client") => json!([[plane, etcd, node], [etcd, node], [etcd, node], [node]]),
        _ => json!([[plane, etcd], [plane, etcd], [etcd, node]]),
    }
}

#[test]
#[ignore = "needs a checkout of kubespray in KUBESPRAY_DIR"]
fn most_of_them_are_valid() {
    let root = std::env::var("KUBESPRAY_DIR").unwrap();
    let (scratch, mut valid) = (tempfile::tempdir().unwrap(), 0);
    for path in glob::glob(&format!("{root}/tests/files/*.yml")).unwrap().map(Result::unwrap) {
        let case: Value = serde_saphyr::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let mut inventory = json!({});
        for (index, groups) in layout(&case).as_array().unwrap().iter().enumerate() {
            for group in groups.as_array().unwrap() {
                inventory[group.as_str().unwrap()]["hosts"][format!("node{index}")] = json!({});
            }
        }
        let hosts = scratch.path().join("hosts.json");
        fs::write(&hosts, inventory.to_string()).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_bootstrap"))
            .current_dir(Path::new(&root).join("playbooks"))
            .args(["validate", "-e", "@../tests/common_vars.yml", "-e"])
            .arg(format!("@{}", path.display()))
            .arg("-i")
            .arg(hosts)
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        let error = said.lines().find_map(|line| line.strip_prefix("error: "));
        println!("| {} | {} |", path.file_stem().unwrap().display(), error.unwrap_or("valid"));
        valid += usize::from(output.status.success());
    }
    assert!(valid >= 40, "only {valid} are valid");
}
