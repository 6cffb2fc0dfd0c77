//! Plans as a change request needs them. Nothing here is applied.

use serde_json::json;

use crate::harness::{Lab, Outcome, Snapshot, address};

/// A feature gate that no other scenario sets.
const GATE: &str = "ComponentStatusz=true";

pub fn settings_are_shown_once(lab: &mut Lab) {
    let inventory = lab.inventory.clone();
    let settings = json!({
        "kubernetes_audit": true,
        "kube_encrypt_secret_data": true,
        "kube_feature_gates": [GATE],
    });
    lab.inventory.set("all", settings);
    let plan = lab.run(&["plan", "--detailed-exitcode"]).exits(2);
    print_size("the plan for audit logging, encryption and a feature gate", &plan);
    let summary = lab.run(&["plan", "--summary", "--detailed-exitcode"]).exits(2);
    print_size("its summary", &summary);
    let markdown = lab.run(&["plan", "--markdown"]).exits(0);
    lab.inventory = inventory;

    let version = lab.inventory.variable("kube_version").as_str().unwrap();
    let plan = plan
        .prints("Cluster: cluster.local at https://")
        .prints(&format!("Running: Kubernetes {version}, etcd 3."))
        .prints(&format!("Wanted:  Kubernetes {version}, etcd 3."))
        .prints("Planned: 20")
        .prints("nonResourceURLs")
        .prints("level: Request");
    // The API server, the controller manager and the scheduler each get the gate.
    for (setting, times) in [
        ("audit-policy-file", 1),
        ("audit-log-maxage", 1),
        ("encryption-provider-config", 1),
        (GATE, 3),
        ("ComponentStatusz: true", 2),
    ] {
        assert_eq!(plan.stdout.matches(setting).count(), times, "{setting}\n{plan}");
    }
    assert!(!plan.stdout.contains("EncryptionConfiguration"), "{plan}");

    let summary = summary.prints("restart kube-apiserver").prints("--feature-gates");
    let widths = Vec::from_iter(summary.stdout.lines().map(|line| line.chars().count()));
    assert!(widths.len() <= 24 && widths.iter().all(|width| *width <= 100), "{summary}");
    markdown.prints("| cp1, cp2, cp3 | restart kube-apiserver |").prints("```text");
}

pub fn a_moved_endpoint_is_announced(lab: &mut Lab) {
    let moved = json!({ "loadbalancer_apiserver": { "address": address("vip"), "port": 8444 } });
    let plan = lab.run(&["plan", "-e", &moved.to_string()]).exits(0);
    plan.prints("Outside kubeconfigs will stop working if they use https://");
}

pub fn a_drain_names_its_pods(lab: &mut Lab) {
    let labels = json!({ "app": "guarded" });
    let container = json!({ "name": "sleep", "image": "lab.test/busybox:1", "command": ["busybox", "sleep", "86400"] });
    let pod =
        json!({ "nodeName": "w2", "terminationGracePeriodSeconds": 1, "containers": [container] });
    let expression = json!({ "key": "app", "operator": "In", "values": ["guarded"] });
    let objects = json!({ "apiVersion": "v1", "kind": "List", "items": [
        { "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "guarded" }, "spec": {
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": pod },
        }},
        { "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": "keep-one" },
          "spec": { "minAvailable": 1, "selector": { "matchExpressions": [expression] } } },
    ]});
    lab.on("cp1", &format!("echo '{objects}' | kubectl apply -f -"));
    lab.await_on(
        "cp1",
        "kubectl get pdb keep-one -o jsonpath={.status.currentHealthy} | grep -x 1",
    );
    let state = "kubectl get node w2 -o jsonpath='{.metadata.uid} {.spec}'
                 kubectl get pods -l app=guarded -o jsonpath='{.items[*].metadata.uid}'";
    let name =
        lab.on("cp1", "kubectl get pods -l app=guarded -o jsonpath={.items[0].metadata.name}");
    let (before, processes) = (lab.on("cp1", state), Snapshot::processes(lab));

    let preview = lab.run(&["remove-node", "--check", "w2"]);
    let selected =
        lab.run(&["remove-node", "--check", "w2", "-e", "drain_pod_selector=app!=guarded"]);
    let after = lab.on("cp1", state);
    processes.restarted_at_most(lab, &[""; 0], &preview);
    lab.on("cp1", "kubectl delete --cascade=foreground deployment/guarded pdb/keep-one");

    assert_eq!(after, before, "{preview}");
    let preview = preview
        .exits(0)
        .prints(&format!("default/{name}"))
        .prints("PodDisruptionBudget default/keep-one will block the drain of w2");
    assert!(!preview.stdout.contains("kube-system/kube-proxy-"), "{preview}");
    let selected = selected.exits(0).prints("Evictions\n  w2: ");
    assert!(
        !selected.stdout.contains("guarded") && !selected.stdout.contains("keep-one"),
        "{selected}"
    );
}

fn print_size(what: &str, Outcome { stdout, .. }: &Outcome) {
    println!("figure: {what}: {} lines, {} bytes", stdout.lines().count(), stdout.len());
}
