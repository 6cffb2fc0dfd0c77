//! `status` says what is wrong, why, and what mends it.

use serde_json::Value;

use crate::checks;
use crate::harness::{Lab, eventually, figure};

/// Waits until `status` has a problem whose summary holds the words.
#[track_caller]
fn problem(lab: &mut Lab, node: Option<&str>, summary: &str, cause: &str) -> Value {
    eventually(summary, 120, || {
        let status = lab.run(&["status", "--json", "--detailed-exitcode"]);
        let says = |problem: &Value, field: &str, part| {
            problem[field].as_str().is_some_and(|it| it.contains(part))
        };
        let is_it = |it: &&Value| {
            it["node"].as_str() == node && says(it, "summary", summary) && says(it, "cause", cause)
        };
        let found = status.json()["problems"].as_array().unwrap().iter().find(is_it).cloned();
        let found = found.ok_or_else(|| status.json()["problems"].to_string())?;
        status.exits(3);
        println!("{found}");
        Ok(found)
    })
}

fn is_well(lab: &mut Lab) {
    eventually("all is well", 120, || lab.run(&["status", "--detailed-exitcode"]).result());
}

pub fn corrupt_member(lab: &mut Lab) {
    is_well(lab);
    lab.on("cp2", "pid=$(pgrep -x etcd); kill -STOP $pid
        dd if=/dev/urandom of=/var/lib/etcd/member/snap/db bs=4K count=2 conv=notrunc; kill -KILL $pid");
    let found = problem(lab, Some("cp2"), "etcd's data is corrupt", "invalid database");
    assert_eq!(found["remedy"], "`bootstrap replace-member cp2`");
    lab.run(&["status"]).exits(0).prints("fix: `bootstrap replace-member cp2`");
    lab.run(&["plan", "--detailed-exitcode"]).exits(2).prints("replace-member cp2");
    figure(
        "an apply beside a corrupt member",
        lab.run(&["apply", "--yes"]).exits(1).prints("invalid database").took,
    );

    // This node's API server has no store.
    lab.run(&["logs", "cp2", "etcd"]).exits(0).prints("invalid database");
    lab.run(&["logs", "cp2", "no-such-thing"]).exits(1).says("no unit no-such-thing");
    let mut follow = lab.start(&["logs", "cp2", "ssh", "--follow", "--lines", "0"]);
    follow.until("a new login", |printed| {
        lab.try_on("cp2", "true").status.success() && printed.contains("Accepted")
    });
    follow.signal("INT");
    follow.wait().exits(0);
    lab.await_on("cp2", "! pgrep -x journalctl");

    lab.run(&["replace-member", "cp1", "--yes"]).exits(1).says("would have no quorum");
    let mut replacement = lab.start(&["replace-member", "cp2", "--yes"]);
    replacement.until_text("set its data aside");
    lab.run(&["backup", "--out", &lab.dir.join("backup").display().to_string()]).exits(0);
    figure("replacing a member", replacement.wait().exits(0).took);
    lab.on_all("! ls /var/lib/bootstrap/outgoing*");
    checks::etcd_is_healthy(lab);
    checks::control_plane_settles(lab);
    lab.plan_is_empty();
}

pub fn corruption_alarm(lab: &mut Lab) {
    let raise = r#"id=$(etcdctl.sh endpoint status -w fields | sed -n 's/^"MemberID" : //p'); cd /etc/kubernetes/pki/etcd
        curl -sSf --cacert ca.crt --cert peer.crt --key peer.key https://127.0.0.1:2379/v3/maintenance/alarm \
          -d "{\"action\": \"ACTIVATE\", \"alarm\": \"CORRUPT\", \"memberID\": \"$id\"}""#;
    lab.on("cp3", raise);
    problem(lab, Some("cp3"), "etcd's data is corrupt", "CORRUPT alarm");
    lab.run(&["replace-member", "cp3", "--yes"]).exits(0);
    lab.await_on("cp1", "kubectl create configmap after-the-alarm");
    checks::etcd_is_healthy(lab);
}

pub fn each_cause(lab: &mut Lab) {
    lab.on("cp3", "sed -i 's/- --leader-elect=true/- --no-such-flag/' /etc/kubernetes/manifests/kube-scheduler.yaml");
    lab.on("w1", "systemctl stop containerd");
    lab.on("w2", "fallocate -l $(($(df --output=avail -B1 / | tail -n 1) - 20000000)) /ballast");
    lab.shadow("cp2", "date", r#"exec /usr/bin/date --date '+100 seconds' "$@""#);
    lab.control_plane().iter().for_each(|node| drop(lab.on(node, "systemctl stop keepalived")));

    problem(lab, Some("cp3"), "kube-scheduler is not running", "unknown flag: --no-such-flag");
    problem(lab, Some("w1"), "containerd is not running", "Stopped");
    problem(lab, Some("w2"), "the filesystem of / is full", "are free");
    problem(lab, Some("cp2"), "the clock is out of sync", "ahead of");
    problem(lab, None, "no node holds the VIP", "down on every load balancer");

    lab.on("w2", "rm /ballast");
    lab.unshadow("cp2");
    lab.apply();
    is_well(lab);
}
