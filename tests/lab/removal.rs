//! Nodes that come and go, and `reset`.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::json;

use crate::checks;
use crate::harness::Shape::{External, Ha, Single};
use crate::harness::State::{Bare, Built, Spent};
use crate::harness::{Lab, Outcome, Scenario, Witness, Writer, address, figure};

const CONTROL_PLANE: [&str; 3] = ["kube_control_plane", "etcd", "kube_load_balancer"];

/// What a wipe must put back as it was.
pub const TRACES: &str = "
    find /etc/kubernetes /etc/containerd /etc/ssl/etcd /etc/etcd* /etc/systemd/system/*.service /opt /usr/local/bin \
      /root/.kube/config /etc/cni/net.d /etc/sysctl.d /var/lib/kubelet /var/lib/etcd /var/lib/bootstrap \
      /var/lib/containerd /var/lib/cni /var/log/pods ! -type d 2>/dev/null | sort
    cat /etc/hosts
    ip -o link | cut -d: -f2 | cut -d@ -f1
    ip -4 route; ip -4 -o address | awk '{ print $4 }'
    nft list ruleset | grep -E 'KUBE|CNI|bootstrap' || true
    grep -E 'kubelet|containerd|netns/' /proc/mounts || true
    ps -eo comm= | grep -E '^(kube|etcd|containerd|coredns|pause|busybox|haproxy|keepalived)' || true";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::removal::workers", Single, Bare, workers),
        Scenario::new("slow::removal::grow_and_replace_cp1", Single, Bare, grow_and_replace_cp1),
        Scenario::new(
            "slow::removal::l9_and_a_live_control_plane_node",
            Ha,
            Built,
            l9_and_a_live_node,
        ),
        Scenario::new("slow::removal::external_member", External, Built, external_member),
        Scenario::new("slow::removal::reset", Single, Bare, reset),
    ]
}

fn join(lab: &mut Lab, node: &str, groups: &[&str]) {
    lab.machine("add", node);
    lab.inventory.add(node, groups);
}

/// Returns what the bare machines look like with them.
fn leave_own_files(lab: &Lab) -> BTreeMap<String, String> {
    lab.on_all("echo mine > /usr/local/bin/mine; mkdir -p /etc/kubernetes; echo mine > /etc/kubernetes/mine");
    lab.on("cp1", "mkdir -p /root/.kube; echo mine > /root/.kube/config");
    lab.on_all(TRACES)
}

fn workers(lab: &mut Lab) {
    join(lab, "w1", &["kube_node"]);
    join(lab, "w2", &["kube_node"]);
    let bare = leave_own_files(lab);
    lab.finish();
    lab.state = Spent;
    let witness = Witness::start(lab);

    lab.run(&["remove-node", "--yes", "w9"]).exits(1).says("has a node \"w9\"");
    lab.run(&["remove-node", "--yes", "cp1"]).exits(1).says("no control-plane node would be left");
    lab.run(&["remove-node", "w1"]).exits(1).says("--yes");
    l4_a_budget_blocks_the_drain(lab);

    // What a volume holds is not bootstrap's.
    let volume = "/var/lib/kubelet/plugins/a volume";
    lab.on(
        "w1",
        &format!(
            "mkdir -p /srv/data '{volume}'; touch /srv/data/kept; mount --bind /srv/data '{volume}'"
        ),
    );
    figure("removing a live worker", lab.run(&["remove-node", "--yes", "w1"]).exits(0).took);
    lab.on("w1", "test -e /srv/data/kept");
    assert_eq!(lab.on("w1", TRACES), bare["w1"]);
    lab.inventory.remove("w1");
    l2_a_worker_joins_beside_a_dead_one(lab);
    l11_a_removed_worker_starts_again(lab);
    checks::nodes_are_ready(lab);
    witness.check(lab);
}

fn reset(lab: &mut Lab) {
    let bare = leave_own_files(lab);
    lab.finish();
    lab.state = Spent;
    Witness::start(lab);
    lab.run(&["reset"]).exits(1).says("--yes");
    figure("a reset", lab.run(&["reset", "--yes"]).exits(0).took);
    assert_eq!(lab.on_all(TRACES), bare);
    assert_eq!(lab.on("cp1", "cat /root/.kube/config"), "mine");
    lab.run(&["reset", "--yes"]).exits(0).says("nothing changed");
    figure("a fresh apply after a reset", lab.apply().took);
    lab.on("cp1", "kubectl get secrets -o name | { ! grep witness; }");
    checks::pod_reaches_service(lab, "cp1", "cp1");
    lab.state = Built;
}

fn l4_a_budget_blocks_the_drain(lab: &mut Lab) {
    let spec = json!({ "spec": { "nodeName": "w1", "terminationGracePeriodSeconds": 1 } });
    lab.on(
        "cp1",
        &format!(
            "kubectl run guarded --image lab.test/busybox:1 --overrides '{spec}' -- sleep 86400
         kubectl create poddisruptionbudget keep-one --selector run=guarded --min-available 1
         kubectl wait --for condition=Ready --timeout 60s pod/guarded"
        ),
    );
    for (before, cordoned) in [("uncordon", ""), ("cordon", "true")] {
        lab.on("cp1", &format!("kubectl {before} w1"));
        let refusal = lab.run(&["remove-node", "--yes", "w1", "-e", "drain_timeout=3s"]).exits(1);
        refusal.says("default/guarded").says("disruption budget keep-one");
        assert_eq!(
            lab.on("cp1", "kubectl get node w1 -o jsonpath={.spec.unschedulable}"),
            cordoned
        );
        lab.on("w1", "systemctl is-active kubelet && pgrep -f 'sleep 8640[0]'");
    }
    lab.on("cp1", "kubectl delete poddisruptionbudget keep-one");
}

fn l2_a_worker_joins_beside_a_dead_one(lab: &mut Lab) {
    lab.machine("kill", "w2");
    join(lab, "w3", &["kube_node"]);
    lab.run(&["apply", "--yes"]).exits(4).says("w2 is set aside");
    lab.on(
        "cp1",
        "kubectl wait --for condition=Ready --timeout 5s node/w3; ! grep -w w1 /etc/hosts",
    );
}

fn l11_a_removed_worker_starts_again(lab: &mut Lab) {
    lab.inventory.remove("w2");
    lab.run(&["plan"]).exits(0).prints("w2 is no longer in the inventory");
    lab.run(&["remove-node", "--yes", "w2"]).exits(0).prints("not wiped");
    lab.machine("start", "w2");
    lab.await_on("w2", "journalctl -b -u kubelet | grep -m1 'rejoins only when bare'");
    lab.on("cp1", "kubectl get nodes -o name | { ! grep w2; }");

    lab.inventory.add("w2", &["kube_node"]);
    lab.run(&["plan"]).exits(1).says("w2 was removed from the cluster");
    lab.run(&["remove-node", "--yes", "w2"]).exits(0);
    lab.apply();
}

fn grow_and_replace_cp1(lab: &mut Lab) {
    let endpoint = json!({ "address": address("vip"), "port": 8443 });
    lab.inventory.set("all", json!({ "loadbalancer_apiserver": endpoint }));
    lab.inventory.add("cp1", &CONTROL_PLANE);
    lab.finish();
    lab.state = Spent;
    let witness = Witness::start(lab);

    let writer = Writer::of_config_maps(lab);
    join(lab, "cp2", &CONTROL_PLANE);
    join(lab, "cp3", &CONTROL_PLANE);
    join(lab, "w1", &["kube_node"]);
    figure("growing from one node to four", lab.apply().took);
    checks::etcd_is_healthy(lab);

    // L1
    lab.machine("kill", "cp1");
    writer.await_write();
    figure(
        "removing a dead control-plane node",
        lab.run(&["remove-node", "--yes", "cp1"]).exits(0).took,
    );
    lab.inventory.remove("cp1");
    join(lab, "cp4", &CONTROL_PLANE);
    figure("adding its replacement", lab.apply().took);
    writer.finish(lab, "cp4", "growth, and the death and replacement of cp1");
    checks::etcd_is_healthy(lab);
    checks::nodes_are_ready(lab);
    witness.check(lab);

    l11_a_removed_control_plane_node_starts_again(lab);
    l3_no_second_cluster(lab);
}

fn l11_a_removed_control_plane_node_starts_again(lab: &mut Lab) {
    lab.machine("start", "cp1");
    lab.await_on("cp1", "grep -rq 'permanently removed' /var/log/pods/kube-system_etcd-*; systemctl is-active keepalived");
    lab.await_on("cp1", "journalctl -b -u keepalived | grep 'Entering BACKUP'");
    // Four times as long as VRRP waits for a holder.
    lab.on("cp1", &format!("sleep 7; ! ip address | grep -F {}/", address("vip")));
    lab.on("cp1", "! curl -fsk --max-time 5 https://127.0.0.1:6443/readyz");
    lab.plan_is_empty();

    let inventory = lab.inventory.clone();
    lab.inventory.add("cp1", &["kube_node"]);
    lab.run(&["plan"]).exits(1).says("cp1 was removed from the cluster");
    lab.run(&["remove-node", "--yes", "cp1"]).exits(0);
    lab.on("cp1", "test ! -e /etc/kubernetes -a ! -e /var/lib/etcd");
    lab.inventory = inventory;
}

fn l3_no_second_cluster(lab: &mut Lab) {
    for node in lab.control_plane() {
        lab.machine("kill", &node);
    }
    lab.inventory.add("cp1", &CONTROL_PLANE);
    join(lab, "cp5", &CONTROL_PLANE);
    lab.run(&["apply", "--yes"]).exits(1).says("will not create a second cluster");
    lab.on("cp5", "test ! -e /var/lib/bootstrap");
}

fn l9_and_a_live_node(lab: &mut Lab) {
    lab.state = Spent;
    let witness = Witness::start(lab);
    let writer = Writer::of_config_maps(lab);

    // The lab's own file of host keys follows the machines, which an operator's does not.
    let known = lab.dir.join("known_hosts");
    let ssh = format!(
        "--ssh-common-args=-o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile={}",
        known.display()
    );
    lab.run(&["plan", &ssh, "--accept-new-host-keys"]).exits(0);
    lab.machine("add", "cp3");
    lab.machine("add", "w2");
    let apply = ["apply", "--yes", &ssh, "--accept-new-host-keys"];
    lab.run(&apply)
        .exits(4)
        .says("cp3 is set aside: the host key of cp3 has changed")
        .says("w2 is set aside: the host key of w2 has changed");
    for node in ["cp3", "w2"] {
        lab.on(node, "test ! -e /var/lib/bootstrap");
        Outcome::of(Command::new("ssh-keygen").args(["-R", &address(node), "-f"]).arg(&known))
            .exits(0);
    }
    figure("two wiped nodes rejoin", lab.run(&apply).exits(0).took);
    lab.plan_is_empty();
    checks::etcd_is_healthy(lab);
    lab.await_on("cp1", "kubectl wait --for condition=Ready --timeout 5s node --all");
    checks::pod_reaches_service(lab, "w2", "cp3");

    let removal = lab.run(&["remove-node", "--yes", "cp2", "cp3"]).exits(0);
    figure("removing two live control-plane nodes", removal.took);
    for node in ["cp2", "cp3"] {
        lab.on(node, "test ! -e /etc/kubernetes -a ! -e /var/lib/etcd");
        lab.inventory.remove(node);
    }
    lab.apply();
    checks::etcd_is_healthy(lab);
    checks::nodes_are_ready(lab);
    witness.check(lab);
    writer.finish(lab, "cp1", "two rejoins and two removals");
}

fn external_member(lab: &mut Lab) {
    lab.state = Spent;
    let witness = Witness::start(lab);
    let writer = Writer::of_config_maps(lab);
    figure(
        "removing a live etcd member",
        lab.run(&["remove-node", "--yes", "etcd1"]).exits(0).took,
    );
    lab.on("etcd1", "test ! -e /var/lib/etcd -a ! -e /etc/ssl/etcd/ssl; ! pgrep -x etcd");
    lab.inventory.remove("etcd1");
    join(lab, "etcd4", &["etcd"]);
    lab.inventory.set("etcd4", json!({ "ansible_user": "root" }));
    figure("adding its replacement", lab.apply().took);
    checks::etcd_is_healthy(lab);
    for node in lab.control_plane() {
        let flags = lab.process(&node, "kube-apiserver", "cmdline").join(" ");
        assert!(flags.contains(&address("etcd4")) && !flags.contains(&address("etcd1")), "{flags}");
    }
    witness.check(lab);
    writer.finish(lab, "cp1", "the replacement of an external member");
}
