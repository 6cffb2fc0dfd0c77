//! Two Debian releases and both containerds in one cluster, behind the local balancer.

use std::thread;
use std::time::Duration;

use crate::checks::{self, READINESS};
use crate::harness::{Lab, Scenario, Shape, State, address};

const MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name: &str, body: fn(&mut Lab)| {
        Scenario::new(format!("slow::mixed::{name}"), Shape::Mixed, State::Built, body)
    };
    vec![
        scenario("releases_and_runtimes", releases_and_runtimes),
        scenario("workers_outlive_an_api_server", workers_outlive_an_api_server),
    ]
}

fn releases_and_runtimes(lab: &mut Lab) {
    for (node, release, runtime) in [
        ("cp1", "bookworm", "2."),
        ("cp2", "trixie", "1.7."),
        ("w1", "bookworm", "1.7."),
        ("w2", "trixie", "2."),
    ] {
        let query = format!("kubectl get node {node} -o jsonpath='{{.status.nodeInfo}}'");
        let info = lab.on("cp1", &query);
        let runtime = format!("containerd://{runtime}");
        assert!(info.contains(release) && info.contains(&runtime), "{node}: {info}");
    }
    checks::etcd_is_healthy(lab);
    checks::pod_reaches_service(lab, "w1", "w2");
    checks::pod_reaches_service(lab, "w2", "cp2");
    // containerd only warns of a key in the wrong table.
    for (node, log) in lab.on_all("journalctl -u containerd -o cat") {
        assert!(log.contains("successfully booted"), "{node}:\n{log}");
        assert!(!log.contains("unknown key"), "{node}:\n{log}");
    }
    lab.plan_is_empty();
}

fn workers_outlive_an_api_server(lab: &mut Lab) {
    let workers = |lab: &Lab| lab.on("cp2", &format!("{READINESS} | grep ^w"));
    checks::nodes_are_ready(lab);
    let before = workers(lab);

    // Otherwise the workers might never have used the server that stops.
    stop_api_servers(lab, &["cp2", "cp3"]);
    for worker in ["w1", "w2"] {
        let sockets = "ss -Htnp state established";
        lab.await_on(worker, &format!("{sockets} dst 127.0.0.1 | grep kubelet"));
        lab.await_on(worker, &format!("{sockets} dst {}:6443 | grep haproxy", address("cp1")));
    }
    start_api_servers(lab, &["cp2", "cp3"]);

    stop_api_servers(lab, &["cp1"]);
    // cp1's kubelet knows only its own server, so this shows that the grace period has passed.
    lab.on("cp2", "kubectl wait --for condition=Ready=Unknown --timeout 300s node/cp1");
    // A worker's last heartbeat may have been up to ten seconds later.
    thread::sleep(Duration::from_secs(20));
    assert_eq!(workers(lab), before);
    assert_eq!(before.matches(" True ").count(), 2, "{before}");

    start_api_servers(lab, &["cp1"]);
    lab.await_on("cp2", "kubectl wait --for condition=Ready --timeout 5s node/cp1");
    lab.plan_is_empty();
}

fn stop_api_servers(lab: &Lab, nodes: &[&str]) {
    for node in nodes {
        lab.on(node, &format!("mv {MANIFEST} /root/"));
    }
    for node in nodes {
        lab.await_on(node, "! pgrep -x kube-apiserver");
    }
}

fn start_api_servers(lab: &Lab, nodes: &[&str]) {
    for node in nodes {
        lab.on(node, &format!("mv /root/kube-apiserver.yaml {MANIFEST}"));
    }
    for node in nodes {
        lab.await_on(node, "curl -fsSk --max-time 5 https://127.0.0.1:6443/readyz");
    }
}
