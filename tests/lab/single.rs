//! One node: first installs that go wrong.

use serde_json::json;

use crate::checks;
use crate::harness::State::{Bare, Built, Unfinished};
use crate::harness::{Lab, Scenario, Shape};

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name: &str, needs, body: fn(&mut Lab)| {
        Scenario::new(format!("single::{name}"), Shape::Single, needs, body)
    };
    vec![
        scenario("f7_errors_carry_the_log", Bare, errors_carry_the_log),
        scenario("ctrl_c_lets_steps_end", Bare, ctrl_c_lets_steps_end),
        scenario("f5_a_killed_apply_is_finished", Unfinished, a_killed_apply_is_finished),
        scenario("takes_workloads", Built, |lab| checks::pod_reaches_service(lab, "cp1", "cp1")),
        scenario("an_upgrade_is_previewed", Built, crate::upgrade::route::is_previewed),
        scenario("a_users_role", Built, crate::roles::a_users_role),
        scenario("what_was_there_stays", Built, crate::roles::what_was_there_stays),
        scenario("a_stuck_command", Built, crate::roles::a_stuck_command_is_named_and_ended),
        scenario("a_namesake_pod", Built, crate::roles::a_namesake_of_a_static_pod_is_left_alone),
        scenario("runtime_and_accounts", Built, crate::roles::runtime_and_accounts),
    ]
}

fn errors_carry_the_log(lab: &mut Lab) {
    lab.fail_with(json!({ "kubelet_custom_flags": ["--no-such-flag"] }))
        .says("unknown flag: --no-such-flag");
    lab.fail_with(json!({ "etcd_extra_vars": { "no-such-flag": "1" } }))
        .says("flag provided but not defined: -no-such-flag");
    lab.finish();
    checks::etcd_is_healthy(lab);
}

fn ctrl_c_lets_steps_end(lab: &mut Lab) {
    let mut apply = lab.start(&["apply", "--yes", "-v"]);
    apply.until_text("started cp1: install packages");
    apply.signal("INT");
    let outcome = apply.wait().exits(1).says("Waiting for running steps");
    let outcome = outcome.says("Interrupted after").says("Not started").says(" 0 failed");

    let started = outcome.stderr.lines().filter_map(|line| Some(line.split_once("started ")?.1));
    for step in started.filter(|step| step.contains(": ")) {
        let has_ended = outcome.stderr.contains(&format!("done    {step}"));
        assert!(has_ended, "{step:?} was cut short\n{outcome}");
    }
    assert_eq!(lab.on("cp1", "dpkg-query -Wf '${db:Status-Status}' conntrack"), "installed");
    lab.on("cp1", "test ! -e /etc/kubernetes/manifests/kube-apiserver.yaml");
}

fn a_killed_apply_is_finished(lab: &mut Lab) {
    let mut apply = lab.start(&["apply", "--yes"]);
    lab.await_on("cp1", "test -e /etc/kubernetes/manifests/etcd.yaml");
    checks::kill_midway(&mut apply);
    let authority = "cat /etc/kubernetes/pki/etcd/ca.crt";
    let before = lab.on("cp1", authority);
    lab.finish();
    assert_eq!(lab.on("cp1", authority), before, "the second apply started over");
    checks::etcd_is_healthy(lab);
}
