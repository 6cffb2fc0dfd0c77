//! Changes of version.

use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::model::record::{UPGRADE_PATH, Upgrade};
use bootstrap::plan::{self, Lifecycle, Operation, Plan, Scope, Step};
use petgraph::algo::has_path_connecting;
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{Cut, Interruption, World, manifest_path};
use crate::support::*;

fn at(blueprint: &Blueprint, version: &str) -> Blueprint {
    blueprint.with("kube_version", json!(version))
}

/// Every step of the first kind is over before any of the second starts.
#[track_caller]
fn assert_before(plan: &Plan, first: impl Fn(&Step) -> bool, second: impl Fn(&Step) -> bool) {
    let mut pairs = 0;
    for (earlier, one) in plan.steps().filter(|(_, step)| first(step)) {
        for (later, other) in plan.steps().filter(|(_, step)| second(step)) {
            let is_ordered = has_path_connecting(&plan.graph, earlier, later, None);
            assert!(is_ordered, "`{}` may follow `{}`", one.label(), other.label());
            pairs += 1;
        }
    }
    assert!(pairs > 0, "there are no such steps");
}

fn titled(start: &str) -> impl Fn(&Step) -> bool {
    move |step| step.title.starts_with(start)
}

#[test]
fn no_upgrade_starts_while_no_member_can_be_asked_for_a_snapshot() {
    let (mut world, old) = installed(Blueprint::new(Topology::Stacked, 1, 1));
    world.delete("cp1", "/etc/kubernetes/pki/etcd/healthcheck-client.crt");
    let new = at(&old, "1.35.0");
    assert_says(world.refusal(&new, &Scope::default()), "no etcd member passes its health check");
    world.apply(&old);
    world.apply(&new);
}

#[test]
fn an_upgrade_stages_saves_and_then_goes_from_etcd_to_the_workers() {
    for topology in [Topology::Stacked, Topology::Apart(3)] {
        let old = Blueprint::new(topology, 3, 5).with("etcd_version", json!("3.5.32"));
        let (mut world, old) = installed(old.with("drain_batch_size", json!("40%")));
        let new = at(&old, "1.35.0").with("etcd_version", json!("3.6.14"));
        let (plan, outcome) = world.apply(&new);
        let etcd = |step: &Step| step.topic == "etcd" && step.disruption.is_some();
        assert_before(&plan, titled("upload"), titled("save a snapshot"));
        assert_before(&plan, titled("pull"), titled("save a snapshot"));
        assert_before(&plan, titled("save a snapshot"), |step| step.disruption.is_some());
        assert_before(&plan, etcd, titled("restart kube-apiserver"));
        assert_before(&plan, titled("restart kube-"), titled("drain"));
        assert_before(&plan, titled("restart kube-"), |step| step.topic == "kube-proxy");
        for title in ["drain the node", "reconfigure kubelet", "uncordon the node"] {
            assert_eq!(waves(&plan, title), ["cp1", "cp2", "cp3", "w1", "w2 w3", "w4 w5"]);
        }
        assert!(plan.needs_consent() && outcome.fewest_api_servers == 2);
    }
}

#[test]
fn a_member_that_keeps_its_version_restarts_once_with_its_kubelet() {
    let (mut world, old) = stacked();
    let new = at(&old, "1.35.0").with("etcd_log_level", json!("warn"));
    let (plan, outcome) = world.apply(&new);
    let stops = |(_, step): &(_, &Step)| step.operations.contains(&Operation::StopPod(Etcd));
    let stops = Vec::from_iter(plan.steps().filter(stops).map(|(_, step)| &step.title));
    assert_eq!(stops, ["reconfigure kubelet"; 3]);
    assert_eq!(world.machines["cp2"].processes[&Etcd].flags["log-level"], "warn");
    assert_eq!(outcome.fewest_api_servers, 2);
}

#[test]
fn an_upgrade_that_is_cut_anywhere_is_finished_and_keeps_its_snapshot() {
    let (fresh, old) = stacked();
    let new = at(&old, "1.35.0");
    for after in (0..190).step_by(19) {
        let mut world = fresh.clone();
        let survey = world.survey(&new.yaml()).unwrap();
        let plan = survey.plan(&Scope::default()).unwrap();
        let cut = Some(Interruption { after, cut: Cut::Operator });
        let first = world.run(&survey.desired.cluster, &plan, &mut Random(after as u64), cut);
        let (plan, _) = world.apply(&new);
        let keeps = |(_, step): (_, &Step)| {
            step.operations.contains(&Operation::Lifecycle(Lifecycle::KeepSnapshot))
        };
        let had_begun = first.started.iter().any(|label| label.contains("restart kube-apiserver"));
        assert_eq!(plan.steps().any(keeps), !had_begun, "after {after}");
        assert!(world.api.nodes.values().all(|node| !node.drained), "after {after}");
        let kept = Upgrade::parse(world.machines["cp2"].text(UPGRADE_PATH).unwrap()).unwrap();
        assert_eq!(kept.from.kubernetes.to_string(), "1.34.3");
    }
}

#[test]
fn no_kubelet_overtakes_an_api_server_under_a_limit() {
    let (mut world, old) = stacked();
    let new = at(&old, "1.35.0");
    for nodes in [&["w1"][..], &["cp1"]] {
        let (plan, _) = world.try_apply(&new, &limit(nodes));
        let is_client = |step: &Step| ["kubelet", "kube-proxy"].contains(&&*step.topic);
        assert!(!plan.steps().any(|(_, step)| is_client(step)), "{:?}", changes(&plan));
    }
    world.try_apply(&new, &limit(&["cp1", "cp2", "cp3"]));
    assert_eq!(waves(&world.apply(&new).0, "drain the node"), ["w1", "w2"]);
}

#[test]
fn a_runtime_is_upgraded_under_a_drain_unless_drains_are_off() {
    let (mut world, new) = installed(
        Blueprint::new(Topology::Stacked, 1, 1).with("containerd_version", json!("2.2.0")),
    );
    let new = new.with("containerd_version", json!("2.3.4"));
    assert_eq!(
        waves(&world.plan(&new.with("drain_nodes", json!(false))), "drain the node"),
        [""; 0]
    );
    assert_eq!(waves(&world.apply(&new).0, "drain the node"), ["cp1", "w1"]);
}

#[test]
fn l7_leaps_and_steps_down_are_refused_with_the_way() {
    let (mut world, old) =
        installed(Blueprint::new(Topology::Stacked, 3, 1).with("etcd_version", json!("3.5.24")));
    let mut refusal =
        |name, version| world.refusal(&old.with(name, json!(version)), &Scope::default());
    // Not stacked, as 1.36 with a stacked etcd 3.5 is no valid inventory.
    let (mut apart, inventory) = external();
    let leap = apart.refusal(&at(&inventory, "1.36.4"), &Scope::default());
    assert_says(leap, "apply 1.35, then 1.36 in turn");
    assert_says(refusal("kube_version", "1.34.2"), "`bootstrap rollback`");
    assert_says(refusal("etcd_version", "3.5.23"), "set `etcd_version: 3.5.24`");
    let pinned =
        old.with("etcd_version", json!("3.6.14")).with("etcd_image_tag", json!("3.6.14-0"));
    assert_says(world.refusal(&pinned, &Scope::default()), "apply `etcd_version: 3.5.32` first");
    world.power_off("cp3");
    assert_says(world.refusal(&at(&old, "1.35.0"), &Scope::default()), "cp3 cannot be reached");
}

#[test]
fn etcd_takes_the_patch_release_that_its_next_minor_needs() {
    for topology in [Topology::Stacked, Topology::Apart(3)] {
        let (mut world, old) =
            installed(Blueprint::new(topology, 3, 1).with("etcd_version", json!("3.5.24")));
        let new = old.with("etcd_version", json!("3.6.14"));
        let (first, outcome) = world.try_apply(&new, &Scope::default());
        assert_eq!(outcome.failures, [""; 0]);
        assert_says(first.notices.join("\n"), "etcd is upgraded to 3.5.33 first");
        assert_says(changes(&first).join("\n"), "etcd");
        let (second, _) = world.apply(&new);
        assert_says(second.notices.join("\n"), "This resumes the upgrade");
        let kept = world.machines.values().find_map(|it| it.text(UPGRADE_PATH)).unwrap();
        let Upgrade { from, to, .. } = Upgrade::parse(kept).unwrap();
        assert_eq!([from.etcd, to.etcd].map(|it| it.to_string()), ["3.5.24", "3.6.14"]);
    }
}

#[test]
fn kubernetes_waits_until_its_stacked_etcd_can_follow() {
    let old = at(&Blueprint::new(Topology::Stacked, 1, 1), "1.35.0");
    let (mut world, _) = installed(old.with("etcd_version", json!("3.5.24")));
    let new = at(&old, "1.36.4");
    let etcd = |blueprint: &Blueprint| blueprint.with("etcd_version", json!("3.6.14"));
    let way = "keep the running `kube_version`, apply `etcd_version: 3.6.14`";
    for (inventory, cause) in
        [(&new, "etcd stays at 3.5.24"), (&etcd(&new), "first be upgraded to 3.5.33")]
    {
        let refusal = world.refusal(inventory, &Scope::default());
        assert_says(&refusal, cause);
        assert_says(&refusal, way);
    }
    world.try_apply(&etcd(&old), &Scope::default());
    world.apply(&etcd(&old));
    world.apply(&new);
}

#[test]
fn installs_and_upgrades_are_told_what_upstream_supports() {
    let old = at(&Blueprint::new(Topology::Stacked, 1, 1), "1.35.0");
    let old = old.with("kube_proxy_mode", json!("ipvs"));
    let mut world = World::default();
    let (install, _) = world.apply(&old.with("containerd_version", json!("1.7.34")));
    assert_says(install.notices.join("\n"), "kube-proxy uses ipvs");
    assert_eq!(world.plan(&old).notices, [""; 0]);

    let new = at(&old, "1.36.4").with("kube_proxy_mode", json!("nftables"));
    let notices = world.plan(&new).notices.join("\n");
    assert_says(&notices, "does not support containerd 1.7.34 with Kubernetes 1.36.4");
    assert_says(&notices, "untested with Kubernetes 1.36.");
    assert_says(&notices, "end of life of Kubernetes 1.36 is 2027-06-28");
    assert!(!notices.contains("ipvs"), "{notices}");
}

#[test]
fn a_rollback_returns_from_a_whole_or_a_half_upgrade() {
    for ((mut world, old), scope) in [(stacked(), limit(&["cp1"])), (external(), Scope::default())]
    {
        let new = at(&old, "1.35.0");
        let rollback = |world: &mut World, inventory: &Blueprint| {
            let survey = world.survey(&inventory.yaml()).unwrap();
            let plan =
                plan::rollback(&survey.desired, &survey.observed).map_err(|it| it.to_string())?;
            Ok::<_, String>(
                world.run(&survey.desired.cluster, &plan, &mut Random(1), None).failures,
            )
        };
        assert_says(
            rollback(&mut world, &old).unwrap_err(),
            "no reachable node has a pre-upgrade snapshot",
        );
        world.try_apply(&new, &scope);
        assert_says(rollback(&mut world, &new).unwrap_err(), "set `kube_version: 1.34.3`");
        assert_eq!(rollback(&mut world, &old).unwrap(), [""; 0]);
        world.apply(&old);
        assert_says(world.machines["cp1"].text(&manifest_path(ApiServer)).unwrap(), ":v1.34.3");
        assert_says(rollback(&mut world, &old).unwrap_err(), "would only lose data");
    }
}

#[test]
fn the_record_of_an_upgrade_reads_and_writes_back_unchanged() {
    let text = include_str!("fixtures/upgrade-v1.json");
    assert_eq!(Upgrade::parse(text).unwrap().to_text(), text);
    assert_says(Upgrade::parse(&text.replace(": 1,", ": 2,")).unwrap_err(), "a newer bootstrap");
}

#[test]
fn a_node_waits_for_its_pauses() {
    let (mut world, old) = stacked();
    let new = at(&old, "1.35.0").with("upgrade_node_confirm", json!(true));
    let plan = world.plan(&new.with("upgrade_node_post_upgrade_pause_seconds", json!(30)));
    let on = |node: &'static str, title: &'static str| {
        move |step: &Step| step.subject.as_deref() == Some(node) && step.title.starts_with(title)
    };
    assert_before(&plan, titled("restart kube-apiserver"), titled("ask whether"));
    assert_before(&plan, on("w1", "ask whether"), on("w1", "drain"));
    assert_before(&plan, on("w1", "wait for the upgraded"), on("w1", "wait 30 s"));
    assert_before(&plan, on("w1", "wait 30 s"), on("w1", "uncordon"));
    assert_before(&plan, on("w1", "uncordon"), on("w2", "ask whether"));

    let limited = world.try_plan(&new, &limit(&["cp1", "cp2", "cp3"])).unwrap();
    assert_eq!(waves(&limited, "ask whether to upgrade the node"), ["cp1", "cp2", "cp3"]);
}

#[test]
fn a_running_kubelet_keeps_its_root() {
    let (mut world, blueprint) = stacked();
    let moved = blueprint.with("kubelet_custom_flags", json!(["--root-dir=/data/kubelet"]));
    assert_says(world.refusal(&moved, &Scope::default()), "has its data in /var/lib/kubelet");
    let (mut world, _) = installed(moved);
    assert_says(world.refusal(&blueprint, &Scope::default()), "has its data in /data/kubelet");
}

#[test]
fn an_api_server_is_out_of_service_before_its_member_or_its_kubelet_changes() {
    let (mut world, old) = stacked();
    let plan = world.plan(&at(&old, "1.35.0").with("etcd_version", json!("3.6.14")));
    let of_control_plane =
        |step: &&Step| step.subject.as_ref().is_some_and(|it| it.starts_with("cp"));
    for (title, work) in [("restart etcd", "StopPod(Etcd)"), ("reconfigure kubelet", "Install")] {
        let steps = plan.steps().map(|(_, step)| step).filter(of_control_plane);
        let steps = Vec::from_iter(steps.filter(|step| step.title == title));
        assert_eq!(steps.len(), 3);
        for step in steps {
            let at = |start| {
                step.operations.iter().position(|it| format!("{it:?}").starts_with(start)).unwrap()
            };
            assert!(
                at("StopPod(ApiServer)") < at(work) && at(work) < at("AwaitHealthy(ApiServer)")
            );
            assert!(step.changes.iter().any(|it| it.target == "pod kube-apiserver"));
        }
    }
    let is_fixed_wait =
        |it: &Operation| matches!(it, Operation::Lifecycle(Lifecycle::AwaitSteadyPods(_)));
    assert!(!plan.steps().any(|(_, step)| step.operations.iter().any(is_fixed_wait)));
}
