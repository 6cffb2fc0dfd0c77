//! Clusters that kubeadm built, or that are laid out as kubespray does it.

mod calico;

use std::thread;

use serde_json::json;

use crate::harness::Shape::{Ha, Single};
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Release, Scenario, Witness, Writer, address, figure, supplied};
use crate::{checks, ha};

const JOIN: &str = "kubeadm token create --print-join-command";
const UNCHECKED: &str = "--ignore-preflight-errors all";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::adoption::of_kubeadms_cluster", Ha, Bare, of_kubeadms_cluster),
        Scenario::new("slow::adoption::of_kubesprays_layout", Single, Bare, of_kubesprays_layout),
        Scenario::new(
            "slow::adoption::of_kubesprays_calico",
            Single,
            Bare,
            calico::as_kubespray_installs_it,
        )
        .given_images(&["calico"])
        .given(supplied::mirror(), supplied::MIRROR)
        .given(calico::kubespray(), "a checkout of kubespray in KUBESPRAY_DIR"),
    ]
}

/// Calls a function of `site.sh` on a node.
#[track_caller]
fn call(lab: &Lab, node: &str, function: &str) {
    let nodes = lab.nodes();
    let number = |node: &str| 70 + nodes.iter().position(|other| other == node).unwrap();
    let route = |other: &String| {
        format!("route add 10.233.{}.0/24 via {}\n", number(other), address(other))
    };
    let routes: String = nodes.iter().filter(|other| *other != node).map(route).collect();
    let (own, first, number) = (address(node), address("cp1"), number(node));
    let endpoint =
        if lab.shape == Ha { format!("{}:8443", address("vip")) } else { format!("{first}:6443") };
    let given = format!(
        "name={node} address={own} first={first} endpoint={endpoint} number={number} routes='{routes}'"
    );
    let library = concat!(include_str!("../../../lab/node/by-hand.sh"), include_str!("site.sh"));
    lab.on(node, &format!("{given}\n{library}\n{function}"));
}

fn prepare(lab: &mut Lab, function: &str) {
    lab.state = Spent;
    let older = Release::older(lab.shape);
    older.write_to(&mut lab.inventory);
    let (lab, archive) = (&*lab, &lab.dir.join("artifacts.tar"));
    older.pack(archive);
    thread::scope(|scope| {
        for node in lab.nodes() {
            scope.spawn(move || {
                lab.feed(&node, archive, "mkdir /root/artifacts && tar -C /root/artifacts -x");
                call(lab, &node, function);
            });
        }
    });
    std::fs::remove_file(archive).unwrap();
}

fn of_kubeadms_cluster(lab: &mut Lab) {
    lab.machine("kill", "w2");
    lab.inventory.remove("w2");
    prepare(lab, "prepare_for_kubeadm");
    let addresses = ["vip", "cp1", "cp2", "cp3"].map(address).join(" ");
    for node in lab.control_plane() {
        call(lab, &node, &format!("balance {addresses}"));
    }
    call(lab, "cp1", "init_as_kubeadm");
    let join = lab.on("cp1", JOIN);
    let upload = "kubeadm init phase upload-certs --upload-certs --config /etc/kubernetes/kubeadm-config.yaml";
    let key = lab.on("cp1", &format!("{upload} | tail -n 1"));
    lab.on("w1", &format!("{join} {UNCHECKED}"));
    for node in ["cp2", "cp3"] {
        let own = format!("--apiserver-advertise-address {}", address(node));
        lab.on(node, &format!("{join} {UNCHECKED} --control-plane --certificate-key {key} {own}"));
    }
    its_inventory_can_be_written(lab);
    lab.run(&["adopt", "--yes"]).exits(1).says("set `skydns_server: 10.233.0.10`");
    lab.inventory.set("all", json!({ "skydns_server": "10.233.0.10" }));
    let witness = is_adopted(lab);
    checks::etcd_is_healthy(lab);
    assert_eq!(lab.process("w1", "kubelet", "cmdline")[0], "/usr/local/bin/kubelet");
    let writer = Writer::of_config_maps(lab);
    is_upgraded(lab, &witness, json!({}));
    writer.finish(lab, "cp1", "the upgrade of an adopted cluster");
}

fn its_inventory_can_be_written(lab: &mut Lab) {
    let (path, key) = (lab.dir.join("written.yaml"), Lab::files().join("id_ed25519"));
    let (path, key) = (path.to_str().unwrap(), key.to_str().unwrap());
    let login = ["--user", "root", "--private-key", key];
    let host = address("cp2");
    let write = [&["adopt", "--write-inventory", path, "--from", &host][..], &login];
    lab.start_bare(&write.concat()).wait().exits(0);
    let text = std::fs::read_to_string(path).unwrap();
    let all = &serde_saphyr::from_str::<serde_json::Value>(&text).unwrap()["all"];
    assert_eq!(
        all["vars"]["loadbalancer_apiserver"],
        json!({ "address": address("vip"), "port": 8443 })
    );
    assert_eq!(all["children"]["kube_node"]["hosts"], json!({ "w1": {} }), "{text}");

    // The lab's binaries are not upstream's.
    let sources = lab.dir.join("sources.json");
    let is_source = |name: &str| name.ends_with("_url") || name.ends_with("_checksum");
    std::fs::write(&sources, lab.inventory.variables_where(is_source).to_string()).unwrap();
    let sources = format!("@{}", sources.display());
    let check = [&["adopt", "--check", "-i", path, "-e", &sources][..], &login];
    lab.start_bare(&check.concat()).wait().exits(0).prints("adopt the node");
}

fn lay_out_as_kubespray(lab: &mut Lab, preparation: &str) {
    lab.machine("add", "w1");
    lab.inventory.empty("kube_node");
    lab.inventory.add("w1", &["kube_node"]);
    prepare(lab, preparation);
    call(lab, "cp1", "init_as_kubespray");
    lab.on("w1", &format!("{} {UNCHECKED}", lab.on("cp1", JOIN)));
    call(lab, "w1", "balance_locally");
    lab.run(&["adopt", "--yes"]).exits(1).says("etcd_deployment_type: host").says("kube_cert_dir");
    let settings = json!({
        "etcd_deployment_type": "host",
        "kube_cert_dir": "/etc/kubernetes/ssl",
        "kube_encrypt_secret_data": true,
    });
    lab.inventory.set("all", settings);
}

fn of_kubesprays_layout(lab: &mut Lab) {
    lay_out_as_kubespray(lab, "prepare_for_kubespray");
    let key = "grep -oE '[A-Za-z0-9+/]{43}=' /etc/kubernetes/ssl/secrets_encryption.yaml";
    let before = lab.on("cp1", key);
    let witness = is_adopted(lab);
    assert_eq!(lab.on("cp1", key), before);
    assert_eq!(lab.on("cp1", "ps -o user= -C etcd"), "etcd");
    lab.try_on("cp1", "systemctl is-enabled k8s-certs-renew.timer").prints("disabled");
    lab.try_on("w1", "ss -Hltnp 'sport = :6443'").prints("haproxy");
    is_upgraded(lab, &witness, json!({}));
}

fn is_adopted(lab: &mut Lab) -> Witness {
    lab.on("cp1", "cp /etc/kubernetes/admin.conf /root/old.conf");
    lab.await_on("cp1", "kubectl wait --for condition=Ready --timeout 5s nodes --all");
    let witness = Witness::start(lab);
    let containers = witness.containers(lab);
    let daemons = "pgrep -x 'kubelet|containerd|etcd|kube-apiserver'";
    let processes = lab.on_all(daemons);

    lab.run(&["apply", "--yes"]).exits(1).says("bootstrap adopt");
    lab.run(&["adopt", "--check"])
        .exits(0)
        .prints("--max-requests-inflight=401")
        .prints("max-requests-inflight: \"401\"");
    lab.run(&["adopt"]).exits(1).says("--yes");
    lab.on_all("test ! -e /var/lib/bootstrap");
    figure("adopting", lab.run(&["adopt", "--yes"]).exits(0).took);
    assert_eq!(lab.on_all(daemons), processes);
    lab.run(&["adopt"]).exits(0).says("already");

    let writer = (lab.shape == Ha).then(|| (ha::holder(lab), Writer::of_config_maps(lab)));
    figure("the first apply after it", lab.apply().took);
    if let Some((holder, writer)) = writer {
        assert_eq!(ha::holder(lab), holder);
        assert_eq!(writer.failures(), [""; 0]);
        writer.finish(lab, "cp1", "the first apply after adopt");
        api_servers_were_drained(lab);
    }
    checks::nodes_are_ready(lab);
    witness.check(lab);
    assert_eq!(witness.containers(lab), containers, "the workload was restarted");
    lab.on("cp1", "kubectl --kubeconfig /root/old.conf get secret witness");
    checks::pod_reaches_service(lab, "w1", "cp1");
    let addresses = "kubectl get pods -A --field-selector spec.hostNetwork=false,status.phase=Running \
                     -o jsonpath='{range .items[*]}{.status.podIP}{\"\\n\"}{end}' | sort | uniq -d";
    assert_eq!(lab.on("cp1", addresses), "", "two pods have one address");
    witness
}

/// An API server that stops abruptly fails too few of the writer's requests to show in every run.
fn api_servers_were_drained(lab: &Lab) {
    for node in lab.control_plane() {
        lab.try_on(&node, "journalctl --unit bootstrap-api-drain").prints("Started");
        let rules = lab.on(&node, "iptables --list-rules INPUT");
        assert!(!rules.contains("tcp-reset"), "{node} still refuses connections:\n{rules}");
    }
}

/// `kept` are variables that a release's own would replace.
fn is_upgraded(lab: &mut Lab, witness: &Witness, kept: serde_json::Value) {
    let current = Release::current(lab.shape);
    let etcd = lab.inventory.variable("etcd_deployment_type").clone();
    current.write_to(&mut lab.inventory);
    lab.inventory.replace("etcd_deployment_type", etcd);
    lab.inventory.set("all", kept);
    figure("upgrading it", lab.apply().took);
    crate::upgrade::runs(lab, &current);
    witness.check(lab);
}
