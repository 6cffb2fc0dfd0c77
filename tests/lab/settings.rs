//! kubespray's settings for the runtime, kubelet's data, etcd's metrics, DNS and upgrades.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::checks::{self, CORDONED};
use crate::harness::Shape::{Pair, Single};
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Outcome, Release, Scenario, Witness, address};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::settings::of_nodes_and_upgrades", Pair, Bare, of_nodes_and_upgrades),
        Scenario::new("slow::settings::a_local_connection", Single, Bare, a_local_connection),
    ]
}

fn of_nodes_and_upgrades(lab: &mut Lab) {
    lab.state = Spent;
    Release::older(lab.shape).write_to(&mut lab.inventory);
    lab.on("w1", "mkdir -p /data/kubelet; touch /data/kubelet/not-kubelets");
    lab.inventory.set("w1", json!({ "kubelet_custom_flags": ["--root-dir=/data/kubelet"] }));
    let settings = json!({
        "containerd_base_runtime_spec_rlimit_nofile": 4321, "nri_enabled": true,
        "etcd_metrics_port": 2381, "etcd_metrics_service_labels": { "k8s-app": "etcd" },
        "dns_mode": "coredns_dual", "dns_min_replicas": 1, "dns_memory_limit": "211Mi", "kubectl_localhost": true,
    });
    lab.inventory.set("all", settings);
    lab.apply();
    checks::pod_reaches_service(lab, "w1", "cp1");
    let in_pod = |lab: &Lab, script: &str| {
        lab.await_on("cp1", &format!("kubectl exec client-w1 -- busybox {script}"))
    };
    assert!(in_pod(lab, "grep 'open files' /proc/1/limits").contains(" 4321 "));
    in_pod(lab, "nslookup -type=a kubernetes.default.svc.cluster.local 10.233.0.4");
    assert_eq!(in_pod(lab, "grep -c nameserver /etc/resolv.conf"), "2");
    in_pod(
        lab,
        "wget -qO- http://etcd-metrics.kube-system:2381/metrics | grep '^etcd_server_has_leader 1'",
    );
    lab.on("cp1", "kubectl -n kube-system get deployment coredns-secondary -o yaml | grep 211Mi");
    lab.on("w1", "test -S /run/nri/nri.sock; ls /data/kubelet/pods/*/containers/main; test ! -e /var/lib/kubelet/pods");
    Outcome::of(
        std::process::Command::new(lab.dir.join("artifacts/kubectl")).args(["version", "--client"]),
    )
    .exits(0);

    an_upgrade_asks_and_falls_back(lab);
    lab.run(&["reset", "--yes"]).exits(0);
    assert_eq!(lab.on("w1", "ls -A /data/kubelet"), "not-kubelets");
}

fn an_upgrade_asks_and_falls_back(lab: &mut Lab) {
    let witness = Witness::start(lab);
    lab.on(
        "cp1",
        "kubectl create poddisruptionbudget witness --selector app=witness --min-available 100%",
    );
    Release::current(lab.shape).write_to(&mut lab.inventory);
    let settings = json!({
        "upgrade_node_confirm": true, "upgrade_node_post_upgrade_pause_seconds": 2, "drain_timeout": "3s",
        "drain_retries": 1, "drain_retry_delay_seconds": 1, "drain_fallback_enabled": true,
    });
    lab.inventory.set("all", settings);
    lab.run(&["apply", "--yes"]).exits(1).says("no terminal to confirm on");

    answering(lab, "y\\nn\\n").exits(1).prints("w1: upgrade the node now?").prints("not confirmed");
    let kubelets = lab.on("cp1", "kubectl get nodes -o jsonpath={..kubeletVersion}");
    assert!(kubelets.starts_with("v1.34") && kubelets.contains(" v1.33"), "{kubelets}");
    answering(lab, "y\\n").exits(0).prints("done    w1: wait 2 s");
    assert_eq!(lab.on("cp1", CORDONED), "");
    witness.check(lab);
}

/// An apply on a terminal, at which these lines are typed.
fn answering(lab: &mut Lab, lines: &str) -> Outcome {
    let wrapper = lab.dir.join("on-a-terminal");
    let script = format!(
        "#!/bin/sh\nprintf '{lines}' | script -qec \"{} $*\" /dev/null\n",
        lab.binary.display()
    );
    fs::write(&wrapper, script).unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let binary = std::mem::replace(&mut lab.binary, wrapper);
    let outcome = lab.run(&["apply", "--yes"]);
    lab.binary = binary;
    outcome
}

/// bootstrap runs on the node, and its inventory has no way in over SSH.
fn a_local_connection(lab: &mut Lab) {
    lab.state = Spent;
    let archive = lab.dir.join("artifacts.tar");
    Release::current(lab.shape).pack(&archive);
    let url = lab.inventory.variable("kubeadm_download_url").as_str().unwrap().to_owned();
    let dir = url.strip_prefix("file://").unwrap().trim_end_matches("/kubeadm");
    lab.feed("cp1", &archive, &format!("mkdir -p {dir} && tar -C {dir} -x"));
    lab.feed("cp1", &lab.binary, "cat >/root/bootstrap && chmod +x /root/bootstrap");
    lab.keep_images(&[]);
    lab.inventory.set("cp1", json!({ "ansible_connection": "local", "ansible_host": "nowhere.invalid", "ip": address("cp1") }));
    lab.feed("cp1", &lab.write_inventory(), "cat >/root/inventory.json");
    lab.on("cp1", "/root/bootstrap apply --yes -i /root/inventory.json; /root/bootstrap plan --detailed-exitcode -i /root/inventory.json");
    checks::nodes_are_ready(lab);
}
