//! What goes wrong in a round. Each fault is over when `strike` returns, and so is the run.

use std::thread::sleep;
use std::time::Duration;

use crate::checks;
use crate::harness::{Lab, Outcome, Running, address, eventually, lab_command};

/// How long a run may keep waiting for what a fault has taken away, before its operator ends it.
const PATIENCE: Duration = Duration::from_secs(20);
const PARTITION: Duration = Duration::from_secs(10);

/// Comes before the real `sync` on the path, which every write of a file runs.
const HANGING_SYNC: &str = r#"printf '%s\n' '#!/bin/sh' 'touch /run/hanging' \
    'while [ -e "$0" ]; do sleep 0.2; done' 'exec /usr/bin/sync "$@"' > /run/sync
    install /run/sync /usr/local/sbin/sync"#;

/// What makes a node sick, and what heals it.
const SUDO_FAILS: [&str; 2] = [
    "echo 'ops ALL=(ALL) ALL' > /etc/sudoers.d/ops",
    "echo 'ops ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/ops",
];
const SYSTEMCTL_HANGS: [&str; 2] = [
    r#"printf '%s\n' '#!/bin/sh' 'while [ -e "$0" ]; do sleep 0.2; done' \
        'exec /usr/bin/systemctl "$@"' > /run/systemctl
    install /run/systemctl /usr/local/sbin/systemctl"#,
    "rm /usr/local/sbin/systemctl",
];
const LOGIN_HANGS: [&str; 2] = ["echo 'sleep 40' > /home/ops/.bashrc", "rm /home/ops/.bashrc"];
const RECORD_IS_DAMAGED: [&str; 2] = [
    "mkdir -p /var/lib/bootstrap; cd /var/lib/bootstrap
    [ ! -e record.json ] || cp -p record.json /run/record.json
    printf '?' > record.json",
    "cd /var/lib/bootstrap 2> /dev/null && grep -qsx '?' record.json || exit 0
    if [ -e /run/record.json ]; then mv /run/record.json .; else rm record.json; fi",
];

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Killed,
    ConnectionCut,
    Partitioned,
    Restarted,
    DiskFull,
    CommandHangs,
    SudoFails,
    SystemctlHangs,
    LoginHangs,
    RecordIsDamaged,
}

impl Fault {
    pub const ALL: [Self; 10] = [
        Self::Killed,
        Self::ConnectionCut,
        Self::Partitioned,
        Self::Restarted,
        Self::DiskFull,
        Self::CommandHangs,
        Self::SudoFails,
        Self::SystemctlHangs,
        Self::LoginHangs,
        Self::RecordIsDamaged,
    ];

    pub fn strike(self, lab: &Lab, run: &mut Running, node: &str) {
        let link = format!("v-{node}");
        let mut sicken = |[cause, cure]: [&str; 2]| {
            paused(run, || lab.on(node, cause));
            let_end(run);
            lab.on(node, cure);
        };
        match self {
            Self::SudoFails => sicken(SUDO_FAILS),
            Self::SystemctlHangs => sicken(SYSTEMCTL_HANGS),
            Self::LoginHangs => sicken(LOGIN_HANGS),
            Self::RecordIsDamaged => sicken(RECORD_IS_DAMAGED),
            Self::Killed => checks::kill_midway(run),
            Self::ConnectionCut => {
                let cut = [
                    "ss",
                    "--kill",
                    "--no-header",
                    "--tcp",
                    "dst",
                    &format!("{}:22", address(node)),
                ];
                assert_ne!(paused(run, || on_the_bridge(&cut)), "", "there was no connection");
                let_end(run);
            }
            Self::Partitioned => {
                paused(run, || on_the_bridge(&["ip", "link", "set", &link, "nomaster"]));
                sleep(PARTITION);
                on_the_bridge(&["ip", "link", "set", &link, "master", "br0"]);
                let_end(run);
            }
            Self::Restarted => {
                paused(run, || lab.machine("kill", node));
                lab.machine("start", node);
                let_end(run);
            }
            Self::DiskFull => {
                let fill = "fallocate -l 7G /filler || true; ! cat /dev/zero > /filler-rest";
                paused(run, || lab.on(node, fill));
                let_end(run);
                lab.on(node, "rm -f /filler /filler-rest");
            }
            Self::CommandHangs => {
                paused(run, || lab.on_all(HANGING_SYNC));
                let hangs = |answer: &String| answer == "yes";
                eventually("a command hangs, or the run ends", 300, || {
                    let answers = lab.on_all("! test -e /run/hanging || echo yes");
                    (answers.values().any(hangs) || run.has_ended())
                        .then_some(())
                        .ok_or_else(|| run.read("stderr"))
                });
                run.kill();
                // It goes on only once the next run has begun, which must wait for it.
                lab.on_all("rm -f /run/hanging; systemd-run --on-active 4 --timer-property AccuracySec=1s rm /usr/local/sbin/sync");
            }
        }
    }
}

/// The run stands still meanwhile, so that it cannot be over before the fault is there.
fn paused<T>(run: &mut Running, fault: impl FnOnce() -> T) -> T {
    run.signal("STOP");
    let result = fault();
    run.signal("CONT");
    result
}

fn let_end(run: &mut Running) {
    let outcome = run.wait_at_most(PATIENCE);
    assert!(matches!(outcome.status.code(), None | Some(0 | 1 | 4)), "{outcome}");
}

fn on_the_bridge(command: &[&str]) -> String {
    Outcome::of(lab_command().arg("exec").args(command)).exits(0).stdout
}
