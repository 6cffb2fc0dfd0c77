//! etcd on machines of its own. Every run here reads an INI inventory with `group_vars`, and goes
//! through a bastion as a user whose sudo requires a password.

use std::collections::BTreeSet;

use serde_json::json;

use crate::checks;
use crate::harness::State::{Bare, Built};
use crate::harness::{Lab, Scenario, Shape, Snapshot, USER, address, figure};

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name: &str, needs, body: fn(&mut Lab)| {
        Scenario::new(format!("external::{name}"), Shape::External, needs, body)
    };
    vec![
        scenario("fresh_apply_through_a_bastion", Bare, fresh_apply_through_a_bastion),
        scenario("etcd_is_outside", Built, etcd_is_outside),
        scenario("certificates", Built, checks::certificates_are_right),
        scenario("pod_reaches_service", Built, |lab| checks::pod_reaches_service(lab, "w1", "cp2")),
        scenario("second_apply_changes_nothing", Built, second_apply_changes_nothing),
        Scenario::new("slow::etcd_setting_rolls", Shape::External, Built, etcd_setting_rolls),
    ]
}

fn fresh_apply_through_a_bastion(lab: &mut Lab) {
    for node in lab.nodes() {
        lab.try_on(&node, "sshd -T").prints("allowtcpforwarding no");
        let sudo = format!("runuser -u {USER} -- sudo -n true");
        lab.try_on(&node, &sudo).exits(1).says("password is required");
    }
    figure("fresh external apply", lab.finish().took);

    let (bastion, accepted) = (address("bastion"), format!("Accepted publickey for {USER} from "));
    for (node, journal) in lab.on_all("journalctl -t sshd -t sshd-session -o cat") {
        let logins = journal.lines().filter_map(|line| line.strip_prefix(&accepted));
        let sources: BTreeSet<_> = logins.filter_map(|rest| rest.split(' ').next()).collect();
        assert_eq!(sources, [bastion.as_str()].into(), "where {USER} came to {node} from");
    }
    lab.on("bastion", "test ! -e /var/lib/bootstrap; test ! -e /etc/kubernetes");
}

fn etcd_is_outside(lab: &mut Lab) {
    checks::nodes_are_ready(lab);
    checks::etcd_is_healthy(lab);
    let members = lab.inventory.members("etcd");
    for node in &members {
        lab.on(node, "systemctl is-active etcd; test ! -e /usr/local/bin/kubelet");
        assert_eq!(lab.on(node, "ps -o user= -C etcd"), "etcd");
        lab.try_on(node, "runuser -u etcd cat /etc/ssl/etcd/ssl/ca.key").exits(1);
    }
    for node in lab.control_plane() {
        lab.try_on(&node, "pgrep -x etcd").exits(1);
        let arguments = lab.process(&node, "kube-apiserver", "cmdline");
        let servers = arguments.iter().find(|flag| flag.starts_with("--etcd-servers=")).unwrap();
        assert!(members.iter().all(|member| servers.contains(&address(member))), "{servers}");
    }
}

fn second_apply_changes_nothing(lab: &mut Lab) {
    let before = Snapshot::full(lab);
    lab.apply().says("nothing changed");
    before.still_holds(lab);
}

fn etcd_setting_rolls(lab: &mut Lab) {
    let (before, members) = (Snapshot::processes(lab), lab.inventory.members("etcd"));
    lab.inventory.set("all", json!({ "etcd_quota_backend_bytes": 3_000_000_000_u64 }));
    let apply = lab.apply();
    let programs: Vec<_> = members.iter().map(|node| format!("{node}/etcd")).collect();
    assert_eq!(before.restarted_at_most(lab, &programs, &apply).len(), 3, "{apply}");
    checks::etcd_is_healthy(lab);

    // The nodes share a clock: each member must serve again before the next is told to stop.
    let mut outages = Vec::new();
    for node in &members {
        let environment = lab.process(node, "etcd", "environ");
        let setting = "ETCD_QUOTA_BACKEND_BYTES=3000000000".to_owned();
        assert!(environment.contains(&setting), "{node}: {environment:?}");
        let last = |text: &str| -> f64 {
            let line = format!("journalctl -u etcd -o short-unix | grep -F '{text}' | tail -n 1");
            let line = lab.on(node, &line);
            let time = line.split(' ').next().and_then(|time| time.parse().ok());
            time.unwrap_or_else(|| panic!("no {text:?} in the journal of etcd on {node}"))
        };
        outages.push((last("Stopping etcd"), last("ready to serve client requests"), node));
    }
    outages.sort_by(|one, other| one.0.total_cmp(&other.0));
    let in_turn = outages.windows(2).all(|pair| pair[0].1 < pair[1].0);
    assert!(in_turn, "two members were down at once: {outages:?}\n{apply}");
}
