//! What must be true of a cluster of any shape, asked of the nodes and not of `bootstrap`.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use crate::harness::{Lab, Outcome, Running, address, eventually, lab_command};

pub const READINESS: &str = r#"kubectl --request-timeout 5s get nodes -o jsonpath='{range .items[*]}{.metadata.name} {range .status.conditions[?(@.type=="Ready")]}{.status} {.lastTransitionTime}{end}{"\n"}{end}'"#;

pub const CORDONED: &str = "kubectl get nodes --field-selector spec.unschedulable=true -o name";

/// With no wait: a successful apply promises this.
#[track_caller]
pub fn nodes_are_ready(lab: &Lab) {
    let found = lab.on(&lab.control_plane()[0], READINESS);
    let ready = found.lines().filter_map(|line| Some(line.split_once(" True ")?.0));
    let wanted = lab.inventory.members_of_any(&["kube_control_plane", "kube_node"]);
    assert!(ready.eq(&wanted), "expected {wanted:?} to be Ready:\n{found}");
}

/// The scheduler places both pods. They stay, so that later scenarios have a workload to spare.
pub fn pod_reaches_service(lab: &Lab, client: &str, server: &str) {
    let workers = lab.inventory.members("kube_node");
    let pod = |name: &str, node: &str, command: &str| {
        let is_worker = workers.iter().any(|worker| worker == node);
        let control_plane =
            json!({ "key": "node-role.kubernetes.io/control-plane", "operator": "Exists" });
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": { "name": name, "labels": { "app": name } },
            "spec": {
                "nodeSelector": { "kubernetes.io/hostname": node },
                "terminationGracePeriodSeconds": 1,
                "tolerations": Vec::from_iter((!is_worker).then_some(control_plane)),
                "containers": [{
                    "name": "main",
                    "image": "lab.test/busybox:1",
                    "command": ["busybox", "sh", "-c", command],
                }],
            },
        })
    };
    let (web, asker) = (format!("web-{server}"), format!("client-{client}"));
    let serve =
        format!("echo from {server} > /tmp/index.html; exec busybox httpd -f -p 8080 -h /tmp");
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": { "name": web },
        "spec": { "selector": { "app": web }, "ports": [{ "port": 80, "targetPort": 8080 }] },
    });
    let items =
        [pod(&web, server, &serve), pod(&asker, client, "exec busybox sleep 86400"), service];
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string();
    let create = format!("echo {} | kubectl apply --server-side -f -", shell_words::quote(&list));
    lab.await_on("cp1", &create);
    let answer = lab.await_on(
        "cp1",
        &format!(
            "kubectl exec {asker} -- busybox timeout 5 busybox wget -qO- http://{web}.default.svc.cluster.local ||
               {{ kubectl get pods -A -o wide; exit 1; }}"
        ),
    );
    assert_eq!(answer, format!("from {server}"));
}

fn etcd_folder(lab: &Lab) -> &'static str {
    let is_stacked = lab.inventory.variable("etcd_deployment_type") == "kubeadm";
    if is_stacked { "/etc/kubernetes/pki/etcd" } else { "/etc/ssl/etcd/ssl" }
}

/// The start of a command for a node with an etcd member.
pub fn etcdctl(lab: &Lab) -> String {
    let dir = etcd_folder(lab);
    let client = format!("{dir}/healthcheck-client");
    format!(
        "etcdctl --cacert {dir}/ca.crt --cert {client}.crt --key {client}.key --endpoints https://127.0.0.1:2379"
    )
}

/// Every host of `etcd` is a healthy voter that listens on its own address.
pub fn etcd_is_healthy(lab: &Lab) {
    let (members, etcdctl) = (lab.inventory.members("etcd"), etcdctl(lab));
    let list = lab.on(&members[0], &format!("{etcdctl} member list"));
    assert_eq!(list.lines().count(), members.len(), "{list}");
    lab.on(&members[0], &format!("{etcdctl} endpoint health --cluster"));
    for node in &members {
        let own = address(node);
        let line = format!("started, {node}, https://{own}:2380, https://{own}:2379, false");
        assert!(list.contains(&line), "expected {line:?} in\n{list}");
        let sockets = lab.on(node, "ss -Hltn");
        for port in [2379, 2380] {
            assert!(sockets.contains(&format!("{own}:{port} ")), "{node}, port {port}:\n{sockets}");
        }
    }
}

/// The names and addresses in the certificate that `source` prints.
#[track_caller]
pub fn certificate_names(lab: &Lab, node: &str, source: &str) -> BTreeSet<String> {
    let text = lab.on(node, &format!("{source} | openssl x509 -noout -ext subjectAltName"));
    let entries = text.lines().skip(1).flat_map(|line| line.split(','));
    entries.filter_map(|entry| Some(entry.split_once(':')?.1.to_owned())).collect()
}

pub fn certificates_are_right(lab: &mut Lab) {
    let dir = etcd_folder(lab);
    for node in lab.inventory.members("etcd") {
        for file in ["server", "peer"].map(|name| format!("{dir}/{name}.crt")) {
            lab.on(&node, &format!("openssl verify -CAfile {dir}/ca.crt {file}"));
            let names = certificate_names(lab, &node, &format!("cat {file}"));
            for other in lab.nodes() {
                for name in [address(&other), other.clone()] {
                    let is_right = names.contains(&name) == (other == node);
                    assert!(is_right, "{file} on {node} is wrong about {name}: {names:?}");
                }
            }
        }
    }
    for node in lab.control_plane() {
        let report = lab.try_on(&node, "kubeadm certs check-expiration").exits(0);
        assert!(!report.stdout.contains("MISSING"), "{report}");
        report.prints("apiserver-kubelet-client").prints("admin.conf").prints("front-proxy-ca");
    }
}

/// Waits until no static pod is missing or failing its health check.
pub fn control_plane_settles(lab: &Lab) {
    let script = "for url in 6443/readyz 10257/healthz 10259/healthz; do
          curl -fsSk --max-time 5 https://127.0.0.1:$url
        done";
    eventually("the control plane is healthy", 120, || {
        lab.control_plane().iter().try_for_each(|node| lab.try_on(node, script).result().map(drop))
    });
}

#[track_caller]
pub fn kill_midway(apply: &mut Running) {
    let outcome = apply.kill();
    assert!(outcome.status.signal() == Some(9), "it ended before it could be killed\n{outcome}");
}

/// Waits until the API has a node as Ready in the boot that it is in now.
#[track_caller]
pub fn comes_back(lab: &Lab, node: &str) {
    let boot = lab.on(node, "cat /proc/sys/kernel/random/boot_id");
    let ask = format!(
        r#"kubectl --request-timeout 10s get node {node} -o jsonpath='{{.status.nodeInfo.bootID}} {{.status.conditions[?(@.type=="Ready")].status}}' | grep -x '{boot} True' ||
          {{ sleep 2; false; }}"#
    );
    eventually(&format!("{node} is Ready again"), 400, || lab.try_on("cp1", &ask).result());
}

/// With no apply. Pods that are still starting count as drift, so this waits for them.
#[track_caller]
pub fn plan_becomes_empty(lab: &mut Lab) {
    eventually("the plan is empty", 180, || lab.run(&["plan", "--detailed-exitcode"]).result());
}

/// Asks from the operator's address, which is no node's.
pub fn from_outside(url: &str) -> Outcome {
    Outcome::of(lab_command().args([
        "exec",
        "curl",
        "-fsS",
        "--noproxy",
        "*",
        "--max-time",
        "3",
        url,
    ]))
}
