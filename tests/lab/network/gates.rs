//! Readiness gates that bootstrap enforces itself.

use serde_json::{Value, json};

use super::{create, pod, web_pod};
use crate::harness::{Lab, State};

pub fn rule(name: &str, mode: &str, node: &str, check: Value) -> Value {
    json!({
        "name": name,
        "enforcementMode": mode,
        "conditions": [{ "type": format!("lab.test/{name}"), "requiredStatus": "True", "check": check }],
        "taint": { "key": format!("readiness.k8s.io/{name}"), "effect": "NoSchedule" },
        "nodeSelector": { "matchLabels": { "kubernetes.io/hostname": node } },
    })
}

pub fn report(lab: &Lab, node: &str, name: &str, status: &str) {
    let patch = json!({ "status": { "conditions": [{ "type": format!("lab.test/{name}"), "status": status }] } });
    lab.on("cp1", &format!("kubectl patch node {node} --subresource status -p '{patch}'"));
}

pub fn taints(lab: &Lab, node: &str) -> String {
    lab.on("cp1", &format!("kubectl get node {node} -o jsonpath='{{.spec.taints[*].key}}'"))
}

pub fn hold_and_release(lab: &mut Lab) {
    lab.state = State::Spent;
    lab.machine("add", "w2");
    lab.inventory.add("w2", &["kube_node"]);
    let driver = rule("driver", "bootstrap-only", "w2", Value::Null);
    lab.inventory.replace("node_readiness_rules", json!([driver]));
    create(lab, &[pod("waiting", web_pod("w2"))]);
    let placement = "kubectl get pod waiting -o jsonpath='{.spec.nodeName}'";
    lab.apply().prints("The readiness rule driver taints w2");
    assert_eq!((&*taints(lab, "w2"), &*lab.on("cp1", placement)), ("readiness.k8s.io/driver", ""));
    lab.run(&["status"]).exits(0).prints("lab.test/driver is Unknown, not True");

    report(lab, "w2", "driver", "True");
    lab.apply().prints("remove taint readiness.k8s.io/driver:NoSchedule");
    lab.await_on("cp1", &format!("{placement} | grep w2"));
    report(lab, "w2", "driver", "False");
    lab.plan_is_empty();
    assert_eq!(taints(lab, "w2"), "");

    let mut trial = rule("trial", "continuous", "cp1", json!({ "command": "false" }));
    trial["dryRun"] = true.into();
    let rules = json!([
        driver,
        trial,
        rule("disk", "continuous", "w1", json!({ "command": "test -e '/run/the disk'" })),
        rule("kubelet", "continuous", "w2", json!({ "http": "http://localhost:10248/healthz" })),
        rule("proxy", "continuous", "cp1", json!({ "daemonSet": "kube-system/kube-proxy" })),
    ]);
    lab.inventory.replace("node_readiness_rules", rules);
    lab.apply().prints("trial is a dry run, and would taint cp1");
    assert_eq!(
        ["cp1", "w1", "w2"].map(|node| taints(lab, node)),
        ["", "readiness.k8s.io/disk", ""]
    );
    lab.on("cp1", "! kubectl get node cp1 -o yaml | grep trial");

    let mut watch = lab.start(&["watch", "--fix", "--interval", "2s"]);
    for (edit, wanted) in [("touch", ""), ("rm", "readiness.k8s.io/disk")] {
        lab.on("w1", &format!("{edit} '/run/the disk'"));
        crate::harness::eventually("the taint follows", 90, || {
            Some(taints(lab, "w1")).filter(|it| it == wanted).ok_or(edit.into())
        });
    }
    watch.signal("TERM");
    watch.wait();

    lab.inventory.replace("node_readiness_rules", json!([]));
    lab.apply().prints("its rule was removed");
    lab.on(
        "cp1",
        "! kubectl get nodes -o yaml | grep -E 'readiness.k8s.io|lab.test/(disk|kubelet|proxy)'",
    );
}
