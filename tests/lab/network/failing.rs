//! A network whose pod cannot start.

use std::fs;

use serde_json::json;

use crate::harness::{Lab, State};

pub fn its_init_container_is_named(lab: &mut Lab) {
    lab.state = State::Spent;
    let container = |name, script| json!({ "name": name, "image": "lab.test/busybox:1", "command": ["busybox", "sh", "-c", script] });
    let labels = json!({ "app": "agent" });
    let agent = json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": "agent", "namespace": "kube-system" },
        "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": {
            "hostNetwork": true, "tolerations": [{ "operator": "Exists" }],
            "initContainers": [container("works", "exit 0"), container("install", "echo no room for $((6*7)) plugins; exit 3")],
            "containers": [container("main", "busybox sleep 86400")],
        } } },
    });
    let manifest = lab.dir.join("agent.json");
    fs::write(&manifest, agent.to_string()).unwrap();
    let network = json!({ "kube_network_plugin": "custom_cni", "custom_cni_manifests": [manifest], "health_timeout": "45s" });
    let failure = lab.fail_with(network).says("cp1 did not become Ready");
    let account = failure.stderr.rsplit("cp1 did not become Ready").next().unwrap();
    assert!(account.contains("init container install of the pod kube-system/agent-"), "{failure}");
    assert!(account.contains("no room for 42 plugins"), "{failure}");
}
