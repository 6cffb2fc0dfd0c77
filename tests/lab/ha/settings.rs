//! Settings of nodes and groups, read back from the running binaries.

use serde_json::json;

use crate::harness::{Lab, Snapshot};

pub fn labels_and_taints_leave(lab: &mut Lab) {
    let marks = "kubectl get node w2 -o jsonpath='{.metadata.labels} {.spec.taints}'";
    let (ours, theirs) = (["our-label", "our-taint"], ["their-label", "their-taint"]);
    lab.on(
        "cp1",
        "kubectl label node w2 --overwrite lab.test/their-label=yes
         kubectl taint node w2 --overwrite lab.test/their-taint=yes:PreferNoSchedule",
    );
    let variables = json!({
        "node_labels": { "lab.test/our-label": "yes" },
        "node_taints": ["lab.test/our-taint=yes:NoSchedule"],
    });
    lab.inventory.set("w2", variables);
    lab.apply();
    let found = lab.on("cp1", marks);
    assert!(ours.iter().chain(&theirs).all(|mark| found.contains(mark)), "{found}");

    lab.inventory.set("w2", json!({ "node_labels": null, "node_taints": null }));
    lab.apply();
    let found = lab.on("cp1", marks);
    assert!(!ours.iter().any(|mark| found.contains(mark)), "ours stayed: {found}");
    assert!(theirs.iter().all(|mark| found.contains(mark)), "theirs left: {found}");
}

pub fn group_settings(lab: &mut Lab) {
    let before = Snapshot::processes(lab);
    let variables =
        json!({ "kubelet_max_pods": 77, "kube_proxy_metrics_bind_address": "127.0.0.1:10349" });
    lab.inventory.set("kube_node", variables);
    let apply = lab.apply();
    for (node, pods, port) in [("cp1", 110, 10249), ("w1", 77, 10349), ("w2", 77, 10349)] {
        let ask = format!("kubectl get --raw /api/v1/nodes/{node}/proxy/configz");
        let running = lab.try_on("cp1", &ask).exits(0).json();
        assert_eq!(running["kubeletconfig"]["maxPods"], pods, "on {node}");
        let mode = lab.await_on(node, &format!("curl -fsS 127.0.0.1:{port}/proxyMode"));
        assert_eq!(mode, "iptables");
        lab.await_on(node, "pgrep -cx kube-proxy | grep -x 1");
    }
    let allowed = ["w1/kubelet", "w1/kube-proxy", "w2/kubelet", "w2/kube-proxy"];
    before.restarted_at_most(lab, &allowed, &apply);
}

pub fn text_stays_text(lab: &mut Lab) {
    let line = r#"it's "text" $(touch /tmp/ran) `touch /tmp/ran` $HOME %n \n; {{ 6 * 7 }}"#;
    let written = format!("{{% raw %}}{line}{{% endraw %}}");

    let before = Snapshot::full(lab);
    lab.fail_with(json!({ "node_labels": { "lab.test/text": written } })).says("node_labels");
    lab.fail_with(json!({ "kubelet_custom_flags": ["--v=1\nExecStartPre=/bin/touch /tmp/ran"] }))
        .says("kubelet_custom_flags");
    before.still_holds(lab);

    // A kubelet uses this only when it registers its node.
    let flags = ["--provider-id={{ own_text }}"];
    lab.inventory.set("w1", json!({ "own_text": written, "kubelet_custom_flags": flags }));
    let environment = json!({ "LAB_TEXT": format!("{written}.\nsecond: line") });
    lab.inventory.set("all", json!({ "scheduler_extra_env": environment }));
    lab.apply();
    let arguments = lab.process("w1", "kubelet", "cmdline");
    assert!(arguments.contains(&format!("--provider-id={line}")), "{arguments:#?}");
    for node in lab.control_plane() {
        let environment = lab.process(&node, "kube-scheduler", "environ");
        assert!(
            environment.contains(&format!("LAB_TEXT={line}.\nsecond: line")),
            "{environment:#?}"
        );
    }
    lab.on_all("test ! -e /tmp/ran");
}
