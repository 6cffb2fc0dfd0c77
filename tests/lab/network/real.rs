//! Upstream's own binaries, from images that are supplied by hand.

use serde_json::{Value, json};

use super::gates::{report, rule, taints};
use super::switching::{DIRECT_TRACES, TUNNEL_TRACES, start_workload, switch_under_load};
use super::{create, pod, web, web_pod};
use crate::checks::from_outside;
use crate::harness::{Lab, State, eventually, supplied};

const BRIDGE_TRACES: &str =
    "proto 112|comment bootstrap|10-bridge|(networks|results)/bridge|bootstrap-routes";
const FLANNEL_TRACES: &str = "flannel|cbr0|^10.233.* dev eth0 *$";

pub fn flannel(lab: &mut Lab) {
    lab.use_mirror();
    start_workload(lab);
    switch_under_load(lab, "flannel", "vxlan", &format!("{BRIDGE_TRACES}|{DIRECT_TRACES}"));
    lab.on("w1", "ip route get 10.233.64.2 | grep flannel.1; ip -d link show flannel.1 | grep 'local 10.77.0.21'");
    switch_under_load(lab, "bridge", "vxlan", FLANNEL_TRACES);
    switch_under_load(lab, "flannel", "host-gw", &format!("{BRIDGE_TRACES}|{TUNNEL_TRACES}"));
    lab.on("w1", "ip route get 10.233.64.2 | grep 'via 10.77.0.11 dev eth0'");
    switch_under_load(lab, "flannel", "vxlan", "^10.233.* dev eth0");
    switch_under_load(lab, "flannel", "host-gw", r"flannel\.1|mtu 1450");
    switch_under_load(lab, "bridge", "direct", FLANNEL_TRACES);
    lab.on("cp1", "! kubectl get nodes -o yaml | grep -E 'flannel.alpha|FlannelIsUp|hold-network'");
}

pub fn flannel_from_the_start(lab: &mut Lab) {
    lab.use_mirror();
    lab.inventory.set("all", json!({ "kube_network_plugin": "flannel" }));
    lab.finish().says("done    cluster: check the pod network");
    crate::checks::pod_reaches_service(lab, "w1", "cp1");
    lab.state = State::Spent;
}

pub fn addons(lab: &mut Lab) {
    let before = lab.inventory.clone();
    lab.use_mirror();
    let variables = json!({
        "metrics_server_enabled": true,
        "local_path_provisioner_enabled": true,
        "enable_dns_autoscaler": true,
        "dns_min_replicas": 3,
    });
    lab.inventory.set("all", variables);
    lab.apply();
    let top = lab.await_on(
        "cp1",
        "top=$(kubectl top nodes --no-headers); ! echo $top | grep -q unknown && echo \"$top\"",
    );
    println!("{top}");
    assert_eq!(top.lines().count(), 2);
    lab.await_on("cp1", "kubectl -n kube-system get deployment coredns | grep 3/3");
    lab.plan_is_empty();

    let claim = json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": "data" },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Mi" } } } });
    let mut spec = web_pod("w1");
    spec["volumes"] = json!([{ "name": "data", "persistentVolumeClaim": { "claimName": "data" } }]);
    spec["containers"][0]["volumeMounts"] = json!([{ "name": "data", "mountPath": "/tmp" }]);
    create(lab, &[claim, pod("keeper", spec)]);
    let kept = "grep keeper /opt/local-path-provisioner/*/index.html";
    lab.await_on("w1", kept);
    lab.inventory = before;
    lab.apply();
    lab.on("w1", kept);
    lab.on("cp1", "kubectl delete pod keeper; ! kubectl get apiservice v1beta1.metrics.k8s.io");
}

pub fn readiness_controller(lab: &mut Lab) {
    let before = lab.inventory.clone();
    lab.use_mirror();
    let rules = |effect: &str| {
        let mut storage = rule("storage", "continuous", "w1", Value::Null);
        storage["taint"]["effect"] = effect.into();
        json!([
            storage,
            rule(
                "proxy",
                "bootstrap-only",
                "cp1",
                json!({ "daemonSet": "kube-system/kube-proxy" })
            )
        ])
    };
    let follows = |lab: &Lab, wanted: &str| {
        eventually("the controller acts", 90, || {
            Some(taints(lab, "w1")).filter(|it| it == wanted).ok_or(wanted.into())
        });
    };
    lab.inventory.set("all", json!({ "node_readiness_controller_enabled": true, "node_readiness_rules": rules("NoSchedule") }));
    let apply = lab.apply().prints("create NodeReadinessRule storage");
    assert!(!apply.stdout.contains("create taint"), "{apply}");
    follows(lab, "readiness.k8s.io/storage");
    report(lab, "w1", "storage", "True");
    follows(lab, "");
    report(lab, "w1", "storage", "False");
    follows(lab, "readiness.k8s.io/storage");
    lab.plan_is_empty();

    lab.inventory.replace("node_readiness_rules", rules("PreferNoSchedule"));
    lab.apply().prints("an immutable field differs, so the object is replaced");
    lab.await_on(
        "cp1",
        "kubectl get node w1 -o jsonpath='{.spec.taints[*].effect}' | grep -x PreferNoSchedule",
    );
    lab.inventory = before;
    lab.apply();
    assert_eq!(
        [
            taints(lab, "w1"),
            taints(lab, "cp1"),
            lab.on("cp1", "kubectl get nodereadinessrules -o name")
        ],
        [""; 3]
    );
}

pub fn metallb(lab: &mut Lab) {
    let before = lab.inventory.clone();
    lab.use_mirror();
    let pools = json!({ "near": { "ip_range": ["10.77.0.200-10.77.0.210"] } });
    let config = json!({ "address_pools": pools, "layer2": ["near"] });
    lab.inventory.set("all", json!({ "metallb_enabled": true, "metallb_config": config }));
    lab.apply();
    let [deployment, mut service] = web("balanced", "w1");
    service["spec"]["type"] = "LoadBalancer".into();
    create(lab, &[deployment, service]);
    let ask = "kubectl get service balanced -o jsonpath={..ingress[0].ip} | grep .";
    assert_eq!(lab.await_on("cp1", ask), "10.77.0.200");
    let answer = eventually("the address answers", 60, || from_outside("10.77.0.200").result());
    assert!(answer.starts_with("balanced-"), "{answer}");
    lab.plan_is_empty();
    lab.on("cp1", "kubectl delete service,deployment balanced");
    lab.inventory = before;
    lab.apply();
}

/// Upstream's manifest is a file of its release page, so the mirror has one rendered from its chart.
pub fn cert_manager(lab: &mut Lab) {
    lab.state = State::Spent;
    let source = super::upstream::source(&supplied::mirror().unwrap().join("cert-manager.yaml"));
    lab.inventory.set(
        "all",
        json!({ "cert_manager_enabled": true, "addon_sources": { "cert-manager": source } }),
    );
    lab.apply();
    let object = |kind, spec| json!({ "apiVersion": "cert-manager.io/v1", "kind": kind, "metadata": { "name": "own" }, "spec": spec });
    let wanted = json!({ "secretName": "own", "dnsNames": ["own.lab.test"], "issuerRef": { "name": "own" } });
    create(lab, &[object("Issuer", json!({ "selfSigned": {} })), object("Certificate", wanted)]);
    lab.await_on("cp1", "kubectl wait --for condition=Ready certificate/own");
    let certificate = r"kubectl get secret own -o jsonpath='{.data.tls\.crt}' | base64 -d";
    assert!(crate::checks::certificate_names(lab, "cp1", certificate).contains("own.lab.test"));
    lab.plan_is_empty();
}
