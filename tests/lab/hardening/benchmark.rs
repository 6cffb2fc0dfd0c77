//! The CIS Kubernetes Benchmark, as kube-bench checks it.

use std::env;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{CLUSTER_INFO, status};
use crate::checks;
use crate::harness::{Lab, Outcome, Running, lab_command};

const BENCHMARK: &str = "cis-1.12";

/// A directory with the binary `kube-bench` and its `cfg`.
pub fn kube_bench() -> Option<PathBuf> {
    env::var_os("LAB_KUBE_BENCH").map(PathBuf::from)
}

pub fn finds_no_failure(lab: &mut Lab) {
    install(lab);
    lab.inventory.set(
        "all",
        json!({ "hardening_profile": null, "kubelet_rotate_server_certificates": null }),
    );
    lab.apply();
    assert_eq!(status(lab, CLUSTER_INFO, ""), "200");
    assert!(!failures(lab, "cp1", "on the defaults").is_empty(), "the benchmark cannot fail");
    assert_eq!(failures(lab, "w1", "on the defaults"), [""; 0]);

    lab.inventory.set("all", json!({ "hardening_profile": "cis" }));
    lab.apply();
    checks::pod_reaches_service(lab, "w1", "cp1");
    for node in ["cp1", "w1"] {
        assert_eq!(failures(lab, node, "with the profile"), [""; 0]);
    }
}

fn install(lab: &Lab) {
    let archive = lab.dir.join("kube-bench.tar");
    let mut tar = Command::new("tar");
    Outcome::of(
        tar.arg("-cf")
            .arg(&archive)
            .arg("-C")
            .arg(kube_bench().unwrap())
            .args(["kube-bench", "cfg"]),
    )
    .exits(0);
    for node in lab.nodes() {
        let mut unpack = lab_command();
        unpack.args(["ssh", &node, "mkdir -p /opt/kube-bench && tar -xC /opt/kube-bench"]);
        Running::start_reading(&mut unpack, File::open(&archive).unwrap(), &lab.dir.join("unpack"))
            .wait()
            .exits(0);
    }
}

/// The numbers of the checks that fail.
fn failures(lab: &Lab, node: &str, when: &str) -> Vec<String> {
    let targets = if node == "cp1" { "master,etcd,controlplane,node,policies" } else { "node" };
    let run = format!(
        "cd /opt/kube-bench; ./kube-bench run -D cfg --benchmark {BENCHMARK} --targets {targets} --json"
    );
    let report = lab.try_on(node, &run).exits(0).json();
    println!("figure: kube-bench on {node} {when}: {}", report["Totals"]);
    assert!(report["Totals"]["total_pass"].as_u64() > Some(10), "{report}");

    let each = |value: &Value, field: &str| value[field].as_array().cloned().unwrap_or_default();
    let sections = each(&report, "Controls").into_iter().flat_map(|it| each(&it, "tests"));
    let results = sections.flat_map(|it| each(&it, "results")).filter(|it| it["status"] == "FAIL");
    results.map(|it| format!("{} {}", it["test_number"], it["actual_value"])).collect()
}
