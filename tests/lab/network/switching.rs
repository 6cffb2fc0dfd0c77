//! Switches between networks, under a workload.

use serde_json::json;

use super::{create, pod, web, web_pod};
use crate::harness::{Lab, Outcome, Snapshot};

const PHASES: [&str; 8] = [
    "Preparing",
    "WaitingForAgents",
    "EnablingTargetCNI",
    "DisablingCurrentCNI",
    "CleaningNodes",
    "WaitingTargetCNI",
    "RestartingPods",
    "Verifying",
];
const WEBHOOK: &str = "kubectl get validatingwebhookconfiguration guard -o jsonpath='{.webhooks[0].failurePolicy} {.webhooks[0].timeoutSeconds}'";
const PODS: &str =
    "kubectl get pods bare on-host -o jsonpath='{range .items[*]}{.metadata.uid} {end}'
    kubectl get pod on-host -o jsonpath='{.status.containerStatuses[0].containerID}'";

fn choose(lab: &mut Lab, plugin: &str, mode: &str) -> String {
    let variable = match plugin {
        "bridge" => "bridge_backend",
        "calico" => "calico_network_backend",
        _ => "flannel_backend_type",
    };
    lab.inventory.set("all", json!({ "kube_network_plugin": plugin, variable: mode }));
    format!("{plugin}-{mode}")
}

#[track_caller]
pub fn switch(lab: &mut Lab, plugin: &str, mode: &str) -> Outcome {
    let name = choose(lab, plugin, mode);
    let outcome = lab.run(&["cni", "switch", "--to", &name, "--yes"]).exits(0);
    lab.plan_is_empty();
    outcome
}

/// A server, a pod without a controller, one on its node's network, and a webhook that guards a
/// namespace in which nothing runs.
pub fn start_workload(lab: &Lab) {
    let mut on_host = web_pod("w1");
    on_host["hostNetwork"] = true.into();
    let webhook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": { "name": "guard" },
        "webhooks": [{
            "name": "guard.lab.test",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 7,
            "namespaceSelector": { "matchLabels": { "guarded": "yes" } },
            "clientConfig": { "service": { "namespace": "default", "name": "guard", "port": 80 } },
            "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"] }],
        }],
    });
    let others = [pod("on-host", on_host), webhook];
    create(lab, &[&web("server", "w1")[..], &web("guard", "cp1"), &others].concat());
    renew_client(lab);
    lab.await_on(
        "cp1",
        "kubectl wait --for condition=Ready pod/on-host; kubectl rollout status deploy/guard",
    );
}

/// kubelet would wait longer and longer before it restarts the same pod again.
fn renew_client(lab: &Lab) {
    lab.on("cp1", "kubectl delete pod bare --ignore-not-found");
    create(lab, &[pod("bare", web_pod("cp1"))]);
    traffic_flows(lab);
}

#[track_caller]
fn traffic_flows(lab: &Lab) {
    let ask = "kubectl exec bare -- busybox timeout 3 busybox wget -qO- http://server.default.svc.cluster.local";
    assert!(lab.await_on("cp1", ask).starts_with("server-"));
}

/// Switches, and reports how long a Service's pod on w1 did not answer cp1.
#[track_caller]
pub fn switch_under_load(lab: &mut Lab, plugin: &str, mode: &str, traces: &str) -> Outcome {
    renew_client(lab);
    let (pods, before) = (lab.on("cp1", PODS), Snapshot::processes(lab));
    lab.on(
        "cp1",
        "address=$(kubectl get service server -o jsonpath='{.spec.clusterIP}'); rm -f /run/answers
         systemd-run -q --unit asker sh -c \"while :; do curl -sm 0.5 $address | grep -q ^server- && date +%s.%N >>/run/answers; sleep 0.2; done\"",
    );
    let outcome = switch(lab, plugin, mode);
    traffic_flows(lab);
    let answers = lab.on("cp1", "sleep 1; systemctl stop asker; cat /run/answers");
    let times: Vec<f64> = answers.lines().map(|line| line.parse().unwrap()).collect();
    let gap = times.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
    println!("figure: without pod traffic, to {plugin}-{mode}: {gap:.1} s");

    assert_eq!(lab.on("cp1", PODS), pods, "a pod without a controller was replaced\n{outcome}");
    before.restarted_at_most(
        lab,
        &["cp1/busybox", "w1/busybox", "cp1/coredns", "w1/coredns"],
        &outcome,
    );
    assert_eq!(lab.on("cp1", WEBHOOK), "Fail 7");
    let state = "ip -o link; ip route; ip neighbour show nud permanent; iptables-save; ls -d /etc/cni/net.d/* /var/lib/cni/*/* /run/* /opt/cni/bin/* /etc/systemd/system/*";
    for (node, found) in lab.on_all(&format!("{{ {state}; }} | grep -iE '{traces}' || true")) {
        assert_eq!(found, "", "on {node}\n{outcome}");
    }
    outcome
}

pub const DIRECT_TRACES: &str = "via 10.77.0.[0-9]+ dev eth0 proto 112";
pub const TUNNEL_TRACES: &str = r"bootstrap\.vxlan|mtu 1450";

pub fn to_vxlan_and_back(lab: &mut Lab) {
    start_workload(lab);
    lab.run(&["cni", "switch", "--to", "bridge-vxlan", "--yes"])
        .exits(1)
        .says("set `bridge_backend: vxlan`");
    choose(lab, "bridge", "vxlan");
    lab.run(&["apply", "--yes"]).exits(1).says("bootstrap cni switch --to bridge-vxlan");
    let preview = lab.run(&["cni", "switch", "--to", "bridge"]).exits(1).says("pass --yes");
    preview.prints("restart Pod default/server-").prints("restartPolicy is Never: default/bare");

    let outcome = switch_under_load(lab, "bridge", "vxlan", DIRECT_TRACES);
    let steps = [
        "restart DNS",
        "restart the webhook app=guard",
        "restore the webhooks",
        "restart the other pods",
    ];
    let places = steps.map(|step| outcome.stderr.find(&format!("done    cluster: {step}")));
    assert!(places[0].is_some() && places.is_sorted(), "{outcome}");
    lab.run(&["cni", "watch"]).exits(0).prints("bridge-direct -> bridge-vxlan: Completed");

    switch_under_load(lab, "bridge", "direct", TUNNEL_TRACES);
    lab.run(&["cni", "cleanup", "--yes"]).exits(0);
    lab.on("cp1", "! kubectl -n kube-system get configmap bootstrap-network-switch");
}

/// One switch, which every run takes one phase further.
pub fn killed_in_each_phase(lab: &mut Lab) {
    start_workload(lab);
    let name = choose(lab, "bridge", "vxlan");
    let arguments = ["cni", "switch", "--to", &name, "--yes", "-v"];
    for phase in PHASES {
        let mut run = lab.start(&arguments);
        run.until_text(&format!("done    cluster: phase {phase}"));
        crate::checks::kill_midway(&mut run);
        let seen = lab.run(&["cni", "watch", "--once", "--json"]).exits(0).json();
        println!("killed after {phase} began; the cluster says {}", seen["phase"]);
        if phase == "CleaningNodes" {
            assert_eq!(lab.on("cp1", WEBHOOK), "Ignore 1");
            lab.run(&["apply", "--yes"]).exits(1).says("is unfinished, in phase");
        }
    }
    lab.run(&arguments).exits(0);
    lab.plan_is_empty();
    traffic_flows(lab);
    assert_eq!(lab.on("cp1", WEBHOOK), "Fail 7");

    let name = choose(lab, "bridge", "direct");
    lab.machine("kill", "w1");
    lab.run(&["cni", "switch", "--to", &name, "--yes"])
        .exits(1)
        .says("w1 cannot be reached, and a switch needs every node");
    lab.machine("start", "w1");
    traffic_flows(lab);
    crate::harness::eventually("w1 is Ready", 120, || {
        lab.try_on("cp1", "kubectl wait --for condition=Ready node/w1").result()
    });
    switch(lab, "bridge", "direct");
}

pub fn a_failed_one_goes_back(lab: &mut Lab) {
    start_workload(lab);
    let name = choose(lab, "bridge", "vxlan");
    let arguments = ["cni", "switch", "--to", &name, "--yes", "-e", "health_timeout=45s"];
    create(
        lab,
        &[
            json!({ "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": { "name": "closed" }, "spec": { "podSelector": {} } }),
        ],
    );
    lab.run(&arguments).exits(1).says("bridge would not enforce NetworkPolicy default/closed");
    lab.on("cp1", "kubectl delete networkpolicy closed");

    // Something else has the tunnel's identifier and port on w1.
    lab.on("w1", "ip link add squatter type vxlan id 112 dstport 4789");
    lab.run(&arguments).exits(1).says("The switch stopped at WaitingTargetCNI");
    assert_eq!(lab.on("cp1", WEBHOOK), "Fail 7");
    lab.run(&["cni", "watch"])
        .exits(1)
        .prints("w1 failed: start bridge-vxlan")
        .prints("CleaningNodes");
    lab.run(&["cni", "cleanup", "--yes"]).exits(1).prints("its ConfigMap is kept");

    switch(lab, "bridge", "direct");
    lab.on("w1", "ip link delete squatter");
    traffic_flows(lab);
    assert_eq!(lab.on("cp1", WEBHOOK), "Fail 7");
}
