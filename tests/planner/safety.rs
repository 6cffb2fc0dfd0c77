//! What may stop, and in which order.

use std::time::Duration;

use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::plan::{self, Lifecycle, Operation, Plan, Reboot, Scope};
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{Survey, World, manifest_path};
use crate::support::*;

fn reboots(Survey { desired, observed }: &Survey) -> Plan {
    let reboot = Reboot { command: "true".into(), patience: Duration::from_secs(1) };
    plan::reboots(desired, observed, None, &reboot).unwrap()
}

fn finding(survey: &Survey, mut plan: Plan, is_dropped: fn(&Operation) -> bool) -> String {
    plan.graph.node_weights_mut().for_each(|step| step.operations.retain(|it| !is_dropped(it)));
    plan::lint(&plan, &survey.desired, &survey.observed).unwrap_err().to_string()
}

#[test]
fn control_plane_nodes_never_share_a_batch() {
    let (mut world, blueprint) = installed(Blueprint::new(Topology::Stacked, 3, 17));
    let (plan, _) = world.apply(&blueprint.with("containerd_debug_level", json!("warn")));
    let waves = waves(&plan, "reconfigure containerd");
    assert_eq!(waves[waves.len() - 3..], ["cp2", "cp3", "cp1"], "the holder of the VIP last");
    assert!(waves[1].contains(' '), "workers still go in batches: {waves:?}");
}

#[test]
fn stopping_one_of_two_members_is_announced_and_needs_consent() {
    let (mut world, blueprint) = external();
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let removal = plan::removal(&survey.desired, &survey.observed, &["etcd3".into()]).unwrap();
    world.run(&survey.desired.cluster, &removal, &mut Random(1), None);
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let limited =
        world.try_plan(&blueprint.with("etcd_log_level", json!("warn")), &limit(&["etcd1"]));
    let defrag = plan::defragmentation(&survey.desired, &survey.observed);
    for plan in [reboots(&survey), defrag.unwrap(), limited.unwrap()] {
        assert_says(plan.notices.join("\n"), "etcd has two members");
        assert!(plan.needs_consent());
    }
}

#[test]
fn the_control_plane_is_awaited_only_after_a_restart_that_costs_the_quorum() {
    for (members, awaited) in [(1, &["cp1 cp2"][..]), (3, &[])] {
        let (mut world, blueprint) = installed(Blueprint::new(Topology::Apart(members), 2, 1));
        let blueprint = blueprint.with("etcd_log_level", json!("warn"));
        assert_empty(&world.try_plan(&blueprint, &limit(&["cp1"])).unwrap());
        let plan = world.try_plan(&blueprint, &tags(&["etcd"])).unwrap();
        assert_eq!(waves(&plan, "wait for the control plane"), awaited);
        world.apply(&blueprint);
    }
}

#[test]
fn no_new_or_broken_kubelet_overtakes_an_api_server() {
    let (mut world, old) = stacked();
    let new = Blueprint { workers: 3, ..old.with("kube_version", json!("1.35.0")) };
    // The simulation asserts the skew whenever a kubelet is installed.
    world.try_apply(&new, &limit(&["w3"]));
    assert!(!world.machines["w3"].has_program("kubelet"));
    world.machine("w1").stop("kubelet");
    world.machine("cp2").stop("kubelet");
    world.apply(&new);
}

#[test]
fn a_load_balancer_leaves_only_if_another_one_works() {
    let (mut world, blueprint) = external();
    world.machine("cp2").stop("keepalived");
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let remove = |name: &str| plan::removal(&survey.desired, &survey.observed, &[name.into()]);
    assert_says(remove("cp1").unwrap_err(), "repair the one on cp2");
    remove("cp2").unwrap();
}

#[test]
fn the_linter_knows_reboots_withdrawals_skew_and_the_snapshot_before_an_upgrade() {
    let (mut world, blueprint) = stacked();
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let unguarded =
        finding(&survey, reboots(&survey), |it| matches!(it, Operation::RequireOthers { .. }));
    assert_says(unguarded, "`cp2: reboot` does not check that every other etcd");

    let removal = plan::removal(&survey.desired, &survey.observed, &["cp1".into()]).unwrap();
    let mut worse = survey.clone();
    ["cp2", "cp3"]
        .iter()
        .for_each(|it| _ = worse.observed.nodes.get_mut(*it).unwrap().healthy.remove(&ApiServer));
    assert_says(finding(&worse, removal, |_| false), "leaves no healthy API server");

    let survey = world.survey(&blueprint.with("kube_version", json!("1.35.0")).yaml()).unwrap();
    let upgrade = survey.plan(&Scope::default()).unwrap();
    let unsaved = finding(&survey, upgrade.clone(), |it| {
        *it == Operation::Lifecycle(Lifecycle::KeepSnapshot)
    });
    assert_says(unsaved, "upgrades without a snapshot");
    let is_manifest = |it: &Operation| matches!(it, Operation::WriteFile { path, .. } if *path == manifest_path(ApiServer));
    assert_says(finding(&survey, upgrade, is_manifest), "installs a kubelet that is newer");
}

#[test]
fn old_revisions_are_purged_when_encryption_is_turned_on_and_not_in_a_first_install() {
    let encrypted = |it: &Blueprint| it.with("kube_encrypt_secret_data", json!(true));
    for (mut world, blueprint) in [stacked(), external()] {
        let leader = world.leader().unwrap().to_owned();
        let (plan, _) = world.apply(&encrypted(&blueprint));
        let members = waves(&plan, "defragment etcd");
        assert_eq!((members.len(), members.last()), (world.healthy(Etcd).len(), Some(&leader)));
        assert_says(changes(&plan).join("\n"), "rewrite the stored objects\ncluster: compact etcd");
        assert_eq!(
            waves(&World::default().plan(&encrypted(&blueprint)), "defragment etcd"),
            [""; 0]
        );
    }
}
