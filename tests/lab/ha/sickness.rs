//! One sick worker holds up nothing.

use serde_json::json;

use crate::harness::{Lab, Outcome, figure};

pub const SET_UP_USER: &str = "id ops || useradd --create-home --shell /bin/bash ops
    install -d -m 700 -o ops /home/ops/.ssh
    install -m 600 -o ops /root/.ssh/authorized_keys /home/ops/.ssh/
    echo 'ops ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/ops";

/// What makes w2 sick, and what the cause must say.
const WAYS: [(&str, &str, &str); 4] = [
    (
        "sudo fails",
        "echo 'ops ALL=(ALL) ALL' > /etc/sudoers.d/ops",
        "sudo on w2 requires a password",
    ),
    (
        "systemctl hangs",
        "mkfifo /run/never
        printf '#!/bin/sh\\nread -r _ </run/never\\n' > /usr/local/sbin/systemctl
        chmod +x /usr/local/sbin/systemctl",
        "`systemctl` hangs",
    ),
    (
        "the login hangs",
        "printf '#!/bin/sh\\nexec sleep 60\\n' > /bin/stuck; chmod +x /bin/stuck; usermod --shell /bin/stuck ops",
        "no command ran within 15 s",
    ),
    (
        "the record is damaged",
        "echo '{' > /var/lib/bootstrap/record.json",
        "record.json is damaged",
    ),
];

pub fn systemctl_hangs(lab: &mut Lab) {
    let (way, sicken, cause) = WAYS[1];
    lab.on("w2", sicken);
    the_others_go_on(lab, way, cause).says("waiting for an answer from w2");
    lab.unshadow("w2");
    lab.on("w2", "rm /run/never");

    lab.apply();
}

pub fn every_way(lab: &mut Lab) {
    for (way, sicken, cause) in WAYS {
        lab.on("w2", SET_UP_USER);
        lab.inventory.set("w2", json!({ "ansible_user": "ops" }));
        lab.on("w2", sicken);
        the_others_go_on(lab, way, cause);
        let removal = lab.run(&["remove-node", "w2", "--yes"]).exits(0).says(cause);
        figure(&format!("remove-node while {way}"), removal.took);
        lab.try_on("cp1", "kubectl get node w2").exits(1).says("NotFound");

        lab.machine("add", "w2");
        lab.inventory.set("w2", json!({ "ansible_user": null }));
        lab.run(&["apply", "--yes"]).exits(0);
    }
    lab.plan_is_empty();
}

/// Returns the outcome of `status`.
fn the_others_go_on(lab: &mut Lab, way: &str, cause: &str) -> Outcome {
    let (backup, label) = (lab.dir.join("backup").display().to_string(), way.replace(' ', "-"));
    lab.inventory.set("w1", json!({ "node_labels": { "lab.test/way": label } }));
    let mut run = |arguments: &[&str], code| {
        let outcome = lab.run(arguments).exits(code);
        figure(&format!("{} while {way}", arguments[0]), outcome.took);
        outcome
    };
    let kubeconfig = run(&["kubeconfig", "--out", &format!("{backup}.conf")], 0);
    for outcome in [run(&["backup", "--out", &backup], 0), kubeconfig] {
        assert!(!outcome.stderr.contains("w2"), "{outcome}");
    }
    run(&["apply", "--yes"], 4).says(cause);
    let status = run(&["status", "--detailed-exitcode"], 4).says(cause).prints("Ready, set aside");
    lab.on("cp1", &format!("kubectl get node w1 -o yaml | grep 'lab.test/way: {label}'"));
    status
}
