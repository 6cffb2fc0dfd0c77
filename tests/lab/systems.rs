//! Workers with their own kernel, as operators get them: a cloud image, and a firewall that is on.

use std::env;
use std::path::PathBuf;

use serde_json::json;

use crate::checks::{self, from_outside};
use crate::harness::State::{Bare, Built, Spent};
use crate::harness::{Lab, Outcome, Scenario, Shape, address, eventually, lab_command};

pub fn scenarios() -> Vec<Scenario> {
    let on = |needs, name: &str, body: fn(&mut Lab)| {
        Scenario::new(format!("slow::systems::{name}"), Shape::Single, needs, body)
    };
    vec![
        on(Built, "a_cloud_worker_reboots", a_cloud_worker_reboots),
        on(Built, "node_ports_pass_the_firewall", node_ports_pass_the_firewall),
        on(Bare, "a_released_cloud_worker_reboots", a_released_cloud_worker_reboots)
            .given(released(), "the last release's binary in LAB_RELEASED_BINARY"),
    ]
}

fn released() -> Option<PathBuf> {
    env::var_os("LAB_RELEASED_BINARY").map(PathBuf::from)
}

fn add_worker(lab: &mut Lab, node: &str, system: &str) {
    Outcome::of(lab_command().args(["add", node, system])).exits(0);
    lab.inventory.add(node, &["kube_node"]);
    if system == "cloud" {
        lab.on(node, "cloud-init status --wait");
        lab.inventory.set(node, json!({ "ansible_user": "ops", "ansible_become": true }));
    }
}

fn remove_worker(lab: &mut Lab, node: &str) {
    lab.run(&["remove-node", "--yes", node]).exits(0);
    lab.inventory.remove(node);
    lab.machine("kill", node);
    lab.apply();
}

fn reboot_needs_no_apply(lab: &mut Lab, node: &str) {
    lab.machine("reboot", node);
    // cloud-init has been at work.
    lab.on(node, "test /etc/hosts -nt /proc/1; grep -q manage_etc_hosts /etc/hosts");
    checks::comes_back(lab, node);
    assert_eq!(lab.on(node, "hostname"), node);
    checks::plan_becomes_empty(lab);
}

fn a_cloud_worker_reboots(lab: &mut Lab) {
    add_worker(lab, "w1", "cloud");
    lab.apply();
    // As when Proxmox has changed the machine's settings: cloud-init then sets the host name again.
    lab.on("w1", "echo 'instance-id: another' > /var/lib/cloud/seed/nocloud/meta-data");
    reboot_needs_no_apply(lab, "w1");
    remove_worker(lab, "w1");
}

fn a_released_cloud_worker_reboots(lab: &mut Lab) {
    lab.state = Spent;
    add_worker(lab, "w1", "cloud");
    let current = std::mem::replace(&mut lab.binary, released().unwrap());
    lab.apply();
    lab.binary = current;
    println!("{}", lab.apply().stdout);
    reboot_needs_no_apply(lab, "w1");
}

fn node_ports_pass_the_firewall(lab: &mut Lab) {
    add_worker(lab, "w2", "firewalld");
    lab.await_on("w2", "firewall-cmd --state; nmcli -t device | grep vec0:ethernet:connected");
    lab.inventory.set("w2", json!({ "kube_proxy_mode": "ipvs" }));
    lab.apply();
    checks::pod_reaches_service(lab, "w2", "cp1");
    let port = lab.on(
        "cp1",
        "kubectl expose pod web-cp1 --name outside --type NodePort --port 8080 -o jsonpath={..nodePort}",
    );
    let answers = |lab: &Lab| {
        let worker = address("w2");
        let answer = eventually("the NodePort answers", 90, || {
            from_outside(&format!("{worker}:{port}")).result()
        });
        assert_eq!(answer, "from cp1");
        // The firewall does filter: kube-proxy's health port is open to the cluster alone.
        let health = format!("{worker}:10256/livez");
        lab.await_on("cp1", &format!("curl -fsS {health}"));
        assert!(!from_outside(&health).status.success(), "the firewall lets everybody in");
    };
    answers(lab);
    lab.machine("reboot", "w2");
    checks::comes_back(lab, "w2");
    answers(lab);

    lab.on("w2", "systemctl disable --now firewalld; ufw allow 22/tcp; ufw --force enable");
    lab.apply();
    answers(lab);
    // What `init` writes.
    lab.inventory.set("w2", json!({ "kube_proxy_mode": "nftables" }));
    lab.apply();
    lab.await_on("w2", "nft list table ip kube-proxy; ! ipvsadm -Ln | grep TCP");
    answers(lab);
    lab.on("w2", "ufw disable; systemctl enable --now firewalld");
    lab.apply();
    answers(lab);
    lab.state = Spent;
}
