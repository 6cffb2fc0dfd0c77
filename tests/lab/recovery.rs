//! Backups, lost data and lost machines.

use std::fs;

use serde_json::{Value, json};

use crate::checks::{self, etcdctl};
use crate::harness::Shape::{External, Ha, Single};
use crate::harness::State::{Bare, Built, Spent};
use crate::harness::{Lab, Scenario, Witness, figure};

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name: &str, shape, needs, body: fn(&mut Lab)| {
        Scenario::new(format!("slow::recovery::{name}"), shape, needs, body)
    };
    vec![
        scenario("single_onto_a_bare_machine", Single, Bare, onto_bare_machines),
        scenario("single_loses_all_data", Single, Built, all_data_is_lost),
        scenario("single_takes_snapshots", Single, Built, takes_snapshots),
        scenario("three_stacked_members", Ha, Bare, three_stacked_members),
        scenario("three_external_members", External, Bare, three_external_members),
    ]
}

fn three_stacked_members(lab: &mut Lab) {
    lab.keep_only(&["cp1", "cp2", "cp3"]);
    lab.run(&["apply", "--yes"]).exits(0);
    let witness = Witness::start(lab);
    from_a_survivor(lab, &witness, &["cp1", "cp2"]);
    a_node_misses_a_restore(lab, &witness);

    lose_data(lab, "cp3");
    stays_without_data(lab, "cp3");
    lab.apply().prints("add the etcd member as a learner");
    is_whole(lab, &witness);
}

fn three_external_members(lab: &mut Lab) {
    lab.keep_only(&["cp1", "etcd1", "etcd2", "etcd3"]);
    onto_bare_machines(lab);
    lab.state = Spent;
    let witness = Witness::start(lab);
    one_stopped_member_cannot_start(lab, &witness);
    // Then its database is all there is to go by.
    lab.on("etcd3", "systemctl stop etcd");
    from_a_survivor(lab, &witness, &["etcd1", "etcd2"]);
    crate::certificates::renews_on_a_timer(lab);
    crate::certificates::comes_back_from_expiry(lab);
}

fn file(lab: &Lab, name: &str) -> String {
    lab.dir.join(name).display().to_string()
}

/// The member dies with its data, and whatever supervises it tries to start it again.
fn lose_data(lab: &Lab, node: &str) {
    lab.on(node, "pid=$(pgrep -x etcd); kill -STOP $pid; rm -r /var/lib/etcd/*; kill -KILL $pid");
}

fn stays_without_data(lab: &Lab, node: &str) {
    lab.await_on(node, "grep -q 'peer-ca.crt: no such file' /var/log/pods/*etcd*/etcd/*.log");
    lab.on(node, "test ! -e /var/lib/etcd/member/wal");
}

fn revision(lab: &Lab) -> u64 {
    let status = format!("{} endpoint status --write-out json", etcdctl(lab));
    let status: Value = lab.on(&lab.inventory.members("etcd")[0], &status).parse().unwrap();
    status[0]["Status"]["header"]["revision"].as_u64().unwrap()
}

fn is_whole(lab: &mut Lab, witness: &Witness) {
    checks::etcd_is_healthy(lab);
    witness.check(lab);
    lab.plan_is_empty();
}

fn all_data_is_lost(lab: &mut Lab) {
    let (witness, backup) = (Witness::start(lab), file(lab, "backup"));
    let containers = witness.containers(lab);
    figure("a backup", lab.run(&["backup", "--out", &backup]).exits(0).says("not encrypted").took);
    lab.on("cp1", "kubectl create configmap after-the-backup");

    let (before, members) = (revision(lab), lab.control_plane());
    members.iter().for_each(|node| lose_data(lab, node));
    members.iter().for_each(|node| stays_without_data(lab, node));
    lab.run(&["apply", "--yes"]).exits(1).says("bootstrap restore");
    lab.run(&["restore", &backup]).exits(1).says("--yes");
    figure("a restore in place", lab.run(&["restore", &backup, "--yes"]).exits(0).took);
    is_whole(lab, &witness);
    lab.try_on("cp1", "kubectl get configmap after-the-backup").exits(1).says("NotFound");
    assert!(revision(lab) > before);
    let watch = format!("timeout 10 {} watch --rev {before} /registry", etcdctl(lab));
    lab.try_on("cp1", &watch).says("compacted");
    assert_eq!(witness.containers(lab), containers, "the workload was restarted");
}

fn from_a_survivor(lab: &mut Lab, witness: &Witness, lost: &[&str]) {
    lost.iter().for_each(|node| lose_data(lab, node));
    lab.run(&["plan"]).prints("bootstrap restore --from");
    let survivor = lab.inventory.members("etcd").pop().unwrap();
    let restore = lab.run(&["restore", "--yes", "--from", &survivor]).exits(0);
    figure("a recovery from one member", restore.took);
    is_whole(lab, witness);
}

/// It is the first in turn. The others reach quorum if it crashes, and need a limit if its step fails.
fn one_stopped_member_cannot_start(lab: &mut Lab, witness: &Witness) {
    let dir = "/run/systemd/system/etcd.service.d";
    let stop_all_and_replace_first = |lab: &Lab, command: &str| {
        lab.inventory.members("etcd").iter().for_each(|it| _ = lab.on(it, "systemctl stop etcd"));
        let unit = format!(r"[Service]\nExecStart=\nExecStart={command}");
        lab.on(
            "etcd1",
            &format!("mkdir -p {dir}; printf '{unit}' >{dir}/a.conf; systemctl daemon-reload"),
        );
    };
    let health = format!("{} endpoint health", etcdctl(lab));

    // If it exited at once, systemd could report either a crash or a failed start.
    stop_all_and_replace_first(lab, r#"sh -c "sleep 1; false""#);
    lab.run(&["apply", "--yes"]).exits(1).says("etcd did not become healthy");
    lab.await_on("etcd2", &health);

    stop_all_and_replace_first(lab, "/nonexistent");
    lab.run(&["apply", "--yes"]).exits(1).says("etcd failed to start");
    lab.run(&["apply", "--yes", "--limit", "etcd2,etcd3"]).exits(0);
    lab.await_on("etcd2", &health);

    lab.on("etcd1", &format!("rm -r {dir}; systemctl daemon-reload"));
    lab.apply();
    is_whole(lab, witness);
}

fn a_node_misses_a_restore(lab: &mut Lab, witness: &Witness) {
    let backup = file(lab, "backup");
    lab.run(&["backup", "--out", &backup]).exits(0);
    lab.on("cp1", "kubectl create configmap lost");
    lab.machine("kill", "cp3");
    lab.run(&["restore", &backup, "--yes", "--timeout", "3"])
        .exits(4)
        .prints("cp3 is not part of this restore");
    lab.on("cp1", "ls /var/lib/bootstrap/replaced/*/etcd.db /var/lib/etcd/replaced-*/snap/db");

    lab.machine("start", "cp3");
    lab.await_on("cp3", "grep -qi 'cluster ID mismatch' /var/log/pods/*etcd*/etcd/*.log");
    lab.try_on("cp3", "kubectl --request-timeout 5s -s https://127.0.0.1:6443 get cm lost")
        .exits(1);
    for node in lab.control_plane() {
        lab.await_on(&node, "kubectl --request-timeout 5s get cm lost 2>&1 | grep NotFound");
    }
    lab.run(&["plan"]).exits(1).says("cp3 was offline during the restore");
    lab.on("cp3", "mv /var/lib/etcd/member /var/lib/etcd/before");
    lab.run(&["apply", "--yes"]).exits(0);
    is_whole(lab, witness);
}

fn onto_bare_machines(lab: &mut Lab) {
    lab.inventory.set("all", json!({ "kube_encrypt_secret_data": true }));
    lab.run(&["apply", "--yes"]).exits(0);
    lab.state = Spent;
    let witness = Witness::start(lab);
    let admin = lab.run(&["kubeconfig"]).exits(0).stdout;
    let (backup, password) = (file(lab, "backup"), file(lab, "password"));
    fs::write(&password, "correct horse\n").unwrap();
    lab.run(&["backup", "--out", &backup, "--password-file", &password]).exits(0);
    let mut bytes = fs::read(&backup).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("PRIVATE KEY"));
    lab.remember_secrets();

    lab.replace_machines();
    let (damaged, middle) = (file(lab, "damaged"), bytes.len() / 2);
    bytes[middle] ^= 1;
    fs::write(&damaged, bytes).unwrap();
    lab.run(&["restore", &damaged, "--yes", "--password-file", &password]).exits(1).says("damaged");
    lab.run(&["restore", &backup, "--check", "--password-file", &password]).exits(0);
    lab.on_all("test ! -e /var/lib/bootstrap");

    let restore = lab.run(&["restore", &backup, "--yes", "--password-file", &password]).exits(0);
    figure("a restore onto bare machines", restore.took);
    lab.on("cp1", &format!("echo {} > /root/old.conf", shell_words::quote(&admin)));
    lab.on("cp1", "kubectl --kubeconfig /root/old.conf get secret witness");
    witness.check(lab);
    lab.await_on("cp1", "kubectl -n kube-system rollout status deployment/coredns --timeout 5s");
    is_whole(lab, &witness);
    let stored = format!("{} get /registry/secrets/default/witness", etcdctl(lab));
    let stored = lab.on(&lab.inventory.members("etcd")[0], &stored);
    assert!(stored.contains("k8s:enc:secretbox") && !stored.contains(&witness.marker));
    let (_, leaks) = lab.search_for_secrets();
    assert!(leaks.iter().all(|leak| leak.contains("-kubeconfig/stdout")), "{leaks:?}");
    lab.state = Built;
}

fn takes_snapshots(lab: &mut Lab) {
    let witness = Witness::start(lab);
    let schedule = |calendar| json!({ "etcd_backup_systemd_calendar": calendar, "etcd_backup_retention_count": 2 });
    lab.inventory.set("all", schedule(json!("*:*:0/5")));
    lab.apply();
    let list = "ls /var/backups/etcd-snapshots/*.db";
    let first = lab.await_on("cp1", list).lines().next().unwrap().to_owned();
    lab.await_on("cp1", &format!("test ! -e {first}"));
    lab.inventory.set("all", schedule(json!(null)));
    lab.apply();
    lab.await_on("cp1", "! pgrep -f 'bootstrap-snapsho[t]$'");
    lab.try_on("cp1", "systemctl is-active bootstrap-snapshot.timer").prints("inactive");
    let kept = lab.on("cp1", list);
    assert_eq!(kept.lines().count(), 2, "{kept}");

    lab.on("cp1", "kubectl delete secret witness");
    let snapshot = kept.lines().next().unwrap();
    lab.on("cp1", &format!("head -c -4096 {snapshot} > /root/short.db"));
    lab.run(&["restore", "--yes", "--from", "cp1", "--snapshot", "/root/short.db"]).exits(1);
    checks::etcd_is_healthy(lab);
    lab.run(&["restore", "--yes", "--from", "cp1", "--snapshot", snapshot]).exits(0);
    witness.check(lab);
    lab.plan_is_empty();
}
