//! Restores from what the nodes have, whole and cut short.

use bootstrap::artifacts::backup::Backup;
use bootstrap::base::diagnostic::Diagnostics;
use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::plan::{self, Operation, Origin, Plan, Recovery, Scope};
use bootstrap::state::SnapshotSummary;
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{Cut, Interruption, Survey, World};
use crate::support::*;

const SNAPSHOT: Origin = Origin::Snapshot { node: "cp1", path: "/var/backups/etcd.db" };

impl World {
    fn plan_restore(
        &mut self,
        inventory: &Blueprint,
        origin: Origin,
    ) -> Result<(Survey, Plan), Diagnostics> {
        let survey = self.survey(&inventory.yaml())?;
        let plan = plan::restore(&survey.desired, &survey.observed, origin)?;
        Ok((survey, plan))
    }

    fn restore(&mut self, inventory: &Blueprint, origin: Origin) {
        let (survey, plan) =
            self.plan_restore(inventory, origin).unwrap_or_else(|it| panic!("{it}"));
        assert!(plan.needs_consent());
        let outcome = self.run(&survey.desired.cluster, &plan, &mut Random(1), None);
        assert_eq!(outcome.failures, [""; 0]);
        let survey = self.survey(&inventory.yaml()).unwrap();
        let plan = plan::plan_after_restore(&survey.desired, &survey.observed).unwrap();
        assert_eq!(
            self.run(&survey.desired.cluster, &plan, &mut Random(1), None).failures,
            [""; 0]
        );
        assert_empty(&self.plan(inventory));
    }

    fn refuse_restore(&mut self, inventory: &Blueprint, origin: Origin) -> String {
        self.plan_restore(inventory, origin)
            .map(|(_, plan)| changes(&plan))
            .unwrap_err()
            .to_string()
    }

    fn lose_data_and_reboot(&mut self, name: &str) {
        self.lose_etcd_data(name);
        self.power_off(name);
        self.power_on(name);
    }
}

#[test]
fn a_survivor_gives_its_data_to_all_members() {
    for ((mut world, blueprint), [survivor, lost @ ..]) in
        [(stacked(), ["cp2", "cp1", "cp3"]), (external(), ["etcd3", "etcd1", "etcd2"])]
    {
        let origin = Origin::Survivor(survivor);
        assert_says(world.refuse_restore(&blueprint, origin), "etcd has quorum");
        lost.iter().for_each(|name| world.lose_data_and_reboot(name));
        assert_says(world.plan(&blueprint).notices.join("\n"), "bootstrap restore --from");
        let refusal = world.refuse_restore(&blueprint, Origin::Survivor(lost[0]));
        assert_says(refusal, &format!("etcd's data is on {survivor}"));
        world.restore(&blueprint, origin);
        assert_eq!(world.healthy(Etcd).len(), 3);
    }
}

#[test]
fn stacked_founders_without_data_start_no_empty_cluster() {
    let (mut world, blueprint) = stacked();
    ["cp1", "cp2", "cp3"].into_iter().for_each(|name| world.lose_data_and_reboot(name));
    assert_eq!(world.healthy(Etcd), [""; 0]);
    assert_says(world.refusal(&blueprint, &Scope::default()), "bootstrap restore");
    world.restore(&blueprint, SNAPSHOT);
    assert_eq!(world.healthy(ApiServer).len(), 3);
}

#[test]
fn members_that_are_out_of_sight_may_not_have_quorum() {
    let (mut world, blueprint) = stacked();
    ["cp2", "cp3"].into_iter().for_each(|name| world.power_off(name));
    let origin = Origin::Survivor("cp1");
    assert_says(world.refuse_restore(&blueprint, origin), "cp2, cp3 cannot be reached");
    world.restore(&Blueprint { control_plane: 1, ..blueprint }, origin);
    assert_eq!(world.healthy(ApiServer), ["cp1"]);
}

#[test]
fn a_node_that_missed_a_restore_is_named_and_joins_without_its_data() {
    let encrypted = json!(true);
    let blueprint =
        Blueprint::new(Topology::Stacked, 3, 1).with("kube_encrypt_secret_data", encrypted);
    let (mut world, blueprint) = installed(blueprint);
    world.power_off("cp3");
    world.restore(&blueprint, SNAPSHOT);
    world.power_on("cp3");
    assert_says(world.refusal(&blueprint, &Scope::default()), "cp3 was offline during the restore");
    world.lose_etcd_data("cp3");
    world.apply(&blueprint);
    assert_eq!(world.healthy(Etcd).len(), 3);
}

#[test]
fn a_member_that_returns_in_the_middle_of_a_restore_keeps_nobody_from_quorum() {
    let (mut world, blueprint) = installed(Blueprint::new(Topology::Apart(3), 1, 1));
    world.power_off("etcd1");
    let (survey, plan) = world.plan_restore(&blueprint, SNAPSHOT).unwrap();
    assert_eq!(world.run(&survey.desired.cluster, &plan, &mut Random(1), None).failures, [""; 0]);
    world.power_on("etcd1");
    let (_, outcome) = world.try_apply(&blueprint, &Scope::default());
    assert_says(outcome.failures.join("\n"), "etcd1: wait for etcd");
    assert_eq!(world.healthy(Etcd), ["etcd2", "etcd3"]);
    let refusal = world.refusal(&blueprint, &Scope::default());
    assert_says(refusal, "etcd1 was offline during the restore");
}

#[test]
fn wherever_a_restore_is_cut_no_apply_starts_mixed_data() {
    for (mut world, blueprint) in [stacked(), external()] {
        let (survey, plan) = world.plan_restore(&blueprint, SNAPSHOT).unwrap();
        let operations = plan.steps().map(|(_, step)| step.operations.len()).sum();
        let mut refusals = 0;
        for after in (0..operations).step_by(3) {
            let (mut world, cut) = (world.clone(), Some(Interruption { after, cut: Cut::Scripts }));
            world.run(&survey.desired.cluster, &plan, &mut Random(after as u64), cut);
            match world.try_plan(&blueprint, &Scope::default()) {
                Ok(_) => _ = world.apply(&blueprint),
                Err(refusal) => {
                    assert_says(refusal, "a restore stopped halfway");
                    world.restore(&blueprint, SNAPSHOT);
                    refusals += 1;
                }
            }
            assert_eq!(world.healthy(Etcd).len(), 3);
        }
        assert!(refusals > 0);
    }
}

#[test]
fn the_linter_refuses_a_restore_that_skips_a_precaution() {
    type IsDropped = fn(&Recovery) -> bool;
    let cases: [(IsDropped, _); 3] = [
        (|it| matches!(it, Recovery::SaveSnapshot { .. }), "without a snapshot"),
        (|it| matches!(it, Recovery::Unpack(_)), "before cp1 has the new data"),
        (|it| matches!(it, Recovery::Halt), "that cp1 may be using"),
    ];
    let (mut world, blueprint) = stacked();
    let (survey, plan) = world.plan_restore(&blueprint, SNAPSHOT).unwrap();
    for (is_dropped, finding) in cases {
        let mut plan = plan.clone();
        for step in plan.graph.node_weights_mut() {
            step.operations.retain(|it| !matches!(it, Operation::Recovery(it) if is_dropped(it)));
        }
        assert_says(plan::lint(&plan, &survey.desired, &survey.observed).unwrap_err(), finding);
    }
}

#[test]
fn a_backup_fits_bare_machines_at_its_versions_and_no_other_cluster() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/artifacts/backup/fixtures/1.tar");
    let backup = Backup::open(path.as_ref(), None).unwrap();
    let (origin, (mut other, blueprint)) = (Origin::Backup(&backup.index), stacked());
    let blueprint = blueprint.with("kube_version", json!("1.34.3"));
    assert_says(other.refuse_restore(&blueprint, origin), "is not the one in the backup");
    let older = blueprint.clone().with("kube_version", json!("1.33.4"));
    assert_says(World::default().refuse_restore(&older, origin), "`kube_version: 1.34.3`");
    let (_, plan) = World::default().plan_restore(&blueprint, origin).unwrap();
    assert_says(changes(&plan).join("\n"), "cp3: put the data and its keys in place");
}

#[test]
fn a_survivor_or_a_snapshot_is_restored_only_at_its_version_and_with_its_keys() {
    let encrypted = |it: &Blueprint| it.with("kube_encrypt_secret_data", json!(true));
    let (mut world, plain) = stacked();
    world.apply(&encrypted(&plain));
    world.save_snapshot("cp1", "/snapshot").unwrap();
    let check = |world: &mut World, inventory: &Blueprint| {
        let survey = world.survey(&inventory.yaml()).unwrap();
        plan::check_snapshot(
            &survey.desired,
            &survey.observed,
            &world.summary("cp1", "/snapshot").unwrap(),
        )
    };
    check(&mut world, &encrypted(&plain)).unwrap();
    let newer = plain.with("kube_version", json!("1.35.0"));
    assert_says(check(&mut world, &newer).unwrap_err(), "restore with `kube_version: 1.34.3`");
    // The new key has the name of the old one.
    world.apply(&plain);
    world.apply(&encrypted(&plain));
    assert_says(
        check(&mut world, &encrypted(&plain)).unwrap_err(),
        "secretbox key key1, which no node has",
    );

    ["cp1", "cp2"].into_iter().for_each(|name| world.lose_etcd_data(name));
    for version in ["1.33.4", "1.35.0"] {
        let other = encrypted(&plain).with("kube_version", json!(version));
        assert_says(world.refuse_restore(&other, Origin::Survivor("cp3")), "written by 1.34.3");
    }
}

#[test]
fn a_snapshot_from_before_a_switch_of_networks_is_refused() {
    let (mut world, blueprint) = stacked();
    let (survey, mut summary) =
        (world.survey(&blueprint.yaml()).unwrap(), SnapshotSummary::default());
    summary.networks.push(bootstrap::model::NetworkPlugin::Flannel);
    let refusal = plan::check_snapshot(&survey.desired, &survey.observed, &summary).unwrap_err();
    assert_says(refusal, "CNI is bridge, but the snapshot was taken with flannel");
}

#[test]
fn a_node_that_was_removed_since_stays_out() {
    let (mut world, blueprint) = stacked();
    world.save_snapshot("cp1", "/var/backups/etcd.db").unwrap();
    world.power_off("w2");
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let removal = plan::removal(&survey.desired, &survey.observed, &["w2".into()]).unwrap();
    world.run(&survey.desired.cluster, &removal, &mut Random(1), None);
    world.restore(&Blueprint { workers: 1, ..blueprint }, SNAPSHOT);
    world.power_on("w2");
    assert!(!world.api.nodes.contains_key("w2"));
}

#[test]
fn an_unfinished_upgrade_has_the_newest_version_and_starts_anew_after_a_restore() {
    let (mut world, old) = stacked();
    let new = old.with("kube_version", json!("1.35.0"));
    world.try_apply(&new, &limit(&["cp1"]));
    let survey = world.survey(&new.yaml()).unwrap();
    let release = plan::newest_release(&survey.desired, &survey.observed).unwrap();
    assert_eq!(release.kubernetes.to_string(), "1.35.0");

    // Another patch release than the one from which the upgrade began.
    let path = bootstrap::model::record::UPGRADE_SNAPSHOT_PATH;
    world.restore(
        &old.with("kube_version", json!("1.34.2")),
        Origin::Snapshot { node: "cp1", path },
    );
    assert_says(world.plan(&new).notices.join("\n"), "This upgrades Kubernetes 1.34.2");
}

#[test]
fn no_binary_is_installed_before_the_cluster_has_stopped() {
    let (mut world, blueprint) = external();
    let (_, plan) =
        world.plan_restore(&blueprint.with("etcd_version", json!("3.6.6")), SNAPSHOT).unwrap();
    let installs = plan.steps().filter(|(_, step)| {
        step.operations.iter().any(|it| matches!(it, Operation::Install { .. }))
    });
    assert_eq!(
        Vec::from_iter(installs.map(|(_, step)| &*step.title)),
        ["put the data and its keys in place"; 3]
    );
}
