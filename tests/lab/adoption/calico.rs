//! A cluster in kubespray's layout whose calico and CoreDNS are kubespray's own rendered objects.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{is_adopted, is_upgraded, lay_out_as_kubespray};
use crate::harness::{Lab, Outcome, supplied};
use crate::network::{calico, create};

pub fn kubespray() -> Option<PathBuf> {
    std::env::var_os("KUBESPRAY_DIR").map(PathBuf::from)
}

pub fn as_kubespray_installs_it(lab: &mut Lab) {
    lay_out_as_kubespray(lab, "prepare_for_calico");
    install(lab);
    start_talking(lab);
    lab.use_mirror();
    lab.run(&["adopt", "--check"]).exits(1).says("set `kube_network_plugin: calico`");
    let settings = json!({ "kube_network_plugin": "calico", "calico_node_extra_envs": calico::without_bpf(), "calico_pool_blocksize": 27 });
    lab.inventory.set("all", settings);
    lab.run(&["adopt", "--check"]).exits(1).says("set `calico_pool_blocksize: 26`");
    lab.inventory.set("all", json!({ "calico_pool_blocksize": null }));
    let check = lab.run(&["adopt", "--check"]).exits(0).prints("calico_cni_bandwidth: true");
    println!("{}", check.stdout.rsplit_once("To keep what").unwrap().1);

    let witness = is_adopted(lab);
    let agent = lab.on("cp1", "kubectl -n kube-system get daemonset calico-node -o yaml");
    let is_upstreams =
        agent.contains("SKIP_CNI_BINARIES") && !agent.contains("name: FELIX_CHAININSERTMODE");
    assert!(is_upstreams && agent.contains(&format!("node:v{}", calico::version())), "{agent}");
    they_kept_talking(lab, "the adoption");
    is_upgraded(lab, &witness, json!({ "kube_network_plugin": "calico" }));
    they_kept_talking(lab, "the adoption and the upgrade");
}

fn install(lab: &Lab) {
    for node in lab.nodes() {
        for image in ["calico/node", "calico/cni", "calico/kube-controllers"] {
            lab.feed(&node, supplied::archive(image), "ctr -n k8s.io images import --local -");
        }
    }
    let out = lab.dir.join("rendered");
    fs::create_dir_all(&out).unwrap();
    let variables = json!({
        "kubespray": kubespray(), "out": out, "calico_version": calico::version(), "calico_node_extra_envs": calico::without_bpf(),
        "kube_version": lab.inventory.variable("kube_version"), "kube_proxy_mode": "iptables", "etcd_access_addresses": "",
        "coredns_version": lab.inventory.variable("coredns_version"), "kube_apiserver_global_endpoint": "https://localhost:6443",
    });
    let hosts = lab.dir.join("hosts.ini");
    fs::write(&hosts, "[k8s_cluster]\ncp1\n[kube_control_plane]\ncp1\n[etcd]\n").unwrap();
    let playbook = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/adoption/render.yml");
    Outcome::of(
        Command::new(kubespray().unwrap().join(".venv/bin/ansible-playbook"))
            .args([playbook, "-e", &variables.to_string(), "-i"])
            .arg(hosts),
    )
    .exits(0);

    lab.feed("cp1", &calico::upstream_file("crds.yaml"), "kubectl apply -f -");
    lab.on("cp1", "kubectl wait --for condition=Established crds --all; kubectl -n kube-system delete deployment,configmap coredns");
    // kubespray makes these three with calicoctl.
    let resource = |kind: &str, name: &str, spec: Value| json!({ "apiVersion": "crd.projectcalico.org/v1", "kind": kind, "metadata": { "name": name }, "spec": spec });
    let pool = json!({ "cidr": "10.233.64.0/18", "blockSize": 26, "ipipMode": "Never", "vxlanMode": "Always",
        "natOutgoing": true, "nodeSelector": "all()", "allowedUses": ["Workload", "Tunnel"] });
    create(
        lab,
        &[
            resource("IPPool", "default-pool", pool),
            resource(
                "FelixConfiguration",
                "default",
                json!({ "ipipEnabled": false, "vxlanEnabled": true, "bpfEnabled": false }),
            ),
            resource(
                "BGPConfiguration",
                "default",
                json!({ "asNumber": 64512, "listenPort": 179, "nodeToNodeMeshEnabled": true }),
            ),
        ],
    );
    for file in fs::read_dir(out).unwrap() {
        lab.feed("cp1", &file.unwrap().path(), "kubectl apply -f -");
    }
    for workload in ["daemonset/calico-node", "deployment/coredns"] {
        lab.await_on(
            "cp1",
            &format!("kubectl -n kube-system rollout status --timeout 20s {workload}"),
        );
    }
}

/// Pods of DaemonSets, which no drain evicts. Each request is a new connection.
fn start_talking(lab: &Lab) {
    let start = |name: &str, node: &str, script: &str| {
        let labels = json!({ "app": name });
        let pod = json!({
            "nodeSelector": { "kubernetes.io/hostname": node }, "tolerations": [{ "operator": "Exists" }],
            "containers": [{ "name": "main", "image": "lab.test/busybox:1", "command": ["busybox", "sh", "-c", script] }],
        });
        create(
            lab,
            &[json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": name },
            "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": pod } } })],
        );
        lab.await_on(
            "cp1",
            &format!("kubectl get pods -l app={name} -o jsonpath={{..podIP}} | grep ."),
        )
    };
    let server = start(
        "listener",
        "cp1",
        "echo heard >/tmp/index.html; exec busybox httpd -f -p 8080 -h /tmp",
    );
    let ask = format!("busybox timeout 3 busybox wget -qO- http://{server}:8080");
    let script = format!(
        "until {ask} 2>&-; do :; done; while busybox sleep 0.2; do {ask} || busybox date; done"
    );
    start("talker", "w1", &script);
    lab.await_on("cp1", "kubectl logs daemonset/talker | grep heard");
}

fn they_kept_talking(lab: &Lab, during: &str) {
    let log = lab.await_on("cp1", "kubectl logs daemonset/talker");
    let (heard, lost): (Vec<_>, Vec<_>) = log.lines().partition(|line| *line == "heard");
    println!(
        "figure: failed requests between two pods during {during}: {} of {}",
        lost.len(),
        heard.len() + lost.len()
    );
    assert_eq!(lost, [""; 0]);
    let restarts = "kubectl get pods -l 'app in (talker, listener)' -o jsonpath={..restartCount}";
    assert_eq!(lab.on("cp1", restarts), "0 0");
}
