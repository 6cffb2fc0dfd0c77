//! Keys are replaced on a running cluster, wherever the run is cut.

use std::collections::BTreeSet;

use bootstrap::k8s::pki::Certificate;
use bootstrap::model::SigningKey::{self, Etcd, Kubernetes};
use bootstrap::plan::{self, Content, Operation, Origin, Plan, RotationStage, Scope};
use serde_json::json;

use crate::blueprint::Blueprint;
use crate::random::Random;
use crate::sim::{Cut, Interruption, PKI, Survey, World};
use crate::support::*;

fn encrypted() -> (World, Blueprint) {
    let (mut world, plain) = stacked();
    let blueprint = plain.with("kube_encrypt_secret_data", json!(true));
    world.apply(&blueprint);
    (world, blueprint)
}

fn rotate_encryption_key(
    world: &mut World,
    blueprint: &Blueprint,
    cut: Option<Interruption>,
) -> Plan {
    let survey = world.survey(&blueprint.yaml()).unwrap();
    let plan = plan::encryption_key_rotation(&survey.desired, &survey.observed).unwrap();
    let outcome = world.run(&survey.desired.cluster, &plan, &mut Random(1), cut);
    assert!(cut.is_some() || outcome.failures.is_empty(), "{:?}", outcome.failures);
    plan
}

/// The names of the keys under which Secrets are stored.
fn keys_in_use(world: &World) -> Vec<String> {
    world.api.stored["secrets"].iter().map(|key| key.as_ref().unwrap().name.clone()).collect()
}

#[test]
fn each_rotation_ends_on_a_key_of_its_own() {
    let (mut world, blueprint) = encrypted();
    for name in ["rotation1", "rotation2"] {
        let plan = rotate_encryption_key(&mut world, &blueprint, None);
        assert_says(plan.notices.join("\n"), "rules out a rollback");
        assert_eq!(keys_in_use(&world), [name]);
        assert_empty(&world.plan(&blueprint));
    }
}

#[test]
fn an_interrupted_rotation_is_finished_and_not_begun_again() {
    let (world, blueprint) = encrypted();
    let whole = rotate_encryption_key(&mut world.clone(), &blueprint, None);
    let operations: usize = whole.steps().map(|(_, step)| step.operations.len()).sum();
    let mut finished = 0;
    for after in (0..operations).step_by(3) {
        let mut world = world.clone();
        let cut = [Cut::Operator, Cut::Scripts][after % 2];
        rotate_encryption_key(&mut world, &blueprint, Some(Interruption { after, cut }));
        let next = rotate_encryption_key(&mut world, &blueprint, None);
        if next.notices.iter().any(|it| it.contains("finishes the rotation")) {
            assert_eq!(keys_in_use(&world), ["rotation1"], "cut after {after}");
            finished += 1;
        }
        assert!(!keys_in_use(&world).contains(&"key1".into()), "cut after {after}");
        assert_empty(&world.plan(&blueprint));
    }
    assert!(finished > operations / 6, "{finished} were finished, of {operations} operations");
}

#[test]
fn a_rotation_needs_a_key_and_every_api_server() {
    let refusal = |world: &mut World, blueprint: &Blueprint| {
        let survey = world.survey(&blueprint.yaml()).unwrap();
        plan::encryption_key_rotation(&survey.desired, &survey.observed).map(drop).unwrap_err()
    };
    let (mut world, plain) = stacked();
    assert_says(refusal(&mut world, &plain), "no key to rotate");
    let (mut world, blueprint) = encrypted();
    world.power_off("cp3");
    assert_says(refusal(&mut world, &blueprint), "while cp3 is unreachable");
}

#[test]
fn an_older_backup_says_that_it_brings_the_old_key_back() {
    let (mut world, blueprint) = encrypted();
    let warns = |world: &mut World| {
        let survey = world.survey(&blueprint.yaml()).unwrap();
        let origin = Origin::Backup(&world.backup.as_ref().unwrap().0);
        let plan = plan::restore(&survey.desired, &survey.observed, origin).unwrap();
        plan.notices.iter().any(|it| it.contains("brings the old key back"))
    };
    let back_up = |world: &mut World| {
        let survey = world.survey(&blueprint.yaml()).unwrap();
        world.take_backup(&survey).unwrap();
    };
    back_up(&mut world);
    assert!(!warns(&mut world));
    rotate_encryption_key(&mut world, &blueprint, None);
    assert!(warns(&mut world));
    back_up(&mut world);
    assert!(!warns(&mut world));
}

impl World {
    /// The next plan of `bootstrap rotate`, and whether it is the run's last.
    fn rotation_plan(
        &mut self,
        blueprint: &Blueprint,
        roots: &[SigningKey],
        is_first: bool,
    ) -> (Survey, Plan, bool) {
        let survey = self.survey(&blueprint.yaml()).unwrap();
        let (desired, observed) = (&survey.desired, &survey.observed);
        let beginning = is_first.then(|| plan::begin_rotation(desired, observed, roots).unwrap());
        let (plan, is_last) = beginning.flatten().map(|plan| (plan, false)).unwrap_or_else(|| {
            let (plan, stage) = plan::continue_rotation(desired, observed, roots).unwrap();
            (plan, matches!(stage, RotationStage::Finish | RotationStage::HeldBack))
        });
        (survey, plan, is_last)
    }

    /// Runs it to its end, or until it is cut in the plan with this number. Returns its plans.
    fn rotate(
        &mut self,
        blueprint: &Blueprint,
        roots: &[SigningKey],
        cut: Option<(usize, Interruption)>,
    ) -> Vec<Plan> {
        let mut plans = Vec::new();
        loop {
            assert!(plans.len() < 16, "it does not end");
            let (survey, plan, is_last) = self.rotation_plan(blueprint, roots, plans.is_empty());
            let cut = cut.filter(|(number, _)| *number == plans.len()).map(|(_, it)| it);
            let outcome =
                self.run(&survey.desired.cluster, &plan, &mut Random(plans.len() as u64), cut);
            plans.push(plan);
            if cut.is_some() || is_last {
                return plans;
            }
            assert_eq!(outcome.failures, [""; 0]);
        }
    }

    /// The content of every copy of every signing key's public half, by its path.
    fn public_keys(&self) -> BTreeSet<(String, String)> {
        let files =
            self.machines.values().flat_map(|it| it.files.keys().map(move |path| (it, path)));
        let copies = files.filter(|(_, path)| path.ends_with("ca.crt") || path.ends_with("sa.pub"));
        let copies = copies.filter(|(_, path)| !path.contains("/member/"));
        copies.map(|(it, path)| (path.clone(), it.text(path).unwrap().into())).collect()
    }
}

#[track_caller]
fn assert_all_replaced(world: &mut World, blueprint: &Blueprint, before: &World) {
    let (old, new) = (before.public_keys(), world.public_keys());
    assert_eq!(new.len(), 4, "the nodes disagree");
    for (path, text) in &new {
        assert_eq!(text.matches("BEGIN").count(), 1, "{path}");
        assert!(old.iter().all(|(_, old)| old != text), "{path} is the old one");
    }
    assert!(!world.is_rotating());
    assert_empty(&world.plan(blueprint));
}

#[test]
fn every_signing_key_is_replaced_with_no_outage() {
    for (before, blueprint) in [stacked(), external()] {
        let mut world = before.clone();
        let plans = world.rotate(&blueprint, &SigningKey::ALL, None);
        assert_eq!(plans.len(), 9, "it begins, and then converges and moves on four times");
        assert_all_replaced(&mut world, &blueprint, &before);
    }
}

#[test]
fn a_rotation_that_is_cut_anywhere_is_finished_by_the_next_run() {
    for (seed, (before, blueprint)) in [stacked(), external()].into_iter().enumerate() {
        let mut random = Random(seed as u64);
        let whole = before.clone().rotate(&blueprint, &SigningKey::ALL, None);
        for (number, plan) in whole.iter().enumerate() {
            let operations: usize = plan.steps().map(|(_, step)| step.operations.len()).sum();
            let cut = random.pick(&[Cut::Operator, Cut::Scripts, Cut::Power]);
            let cut = Interruption { after: random.below(operations), cut };
            let mut world = before.clone();
            world.rotate(&blueprint, &SigningKey::ALL, Some((number, cut)));
            if number % 2 == 0 {
                world.apply(&blueprint);
            }
            world.rotate(&blueprint, &SigningKey::ALL, None);
            assert_all_replaced(&mut world, &blueprint, &before);
        }
    }
}

#[test]
fn one_ca_is_replaced_alone_and_restarts_only_what_reads_it() {
    let (mut world, blueprint) = stacked();
    let before = world.public_keys();
    let plans = world.rotate(&blueprint, &[Etcd], None);
    let changed =
        Vec::from_iter(world.public_keys().difference(&before).map(|(path, _)| path.clone()));
    assert_eq!(changed, [format!("{PKI}/etcd/ca.crt")]);
    let restarts =
        |what: &str| plans.iter().flat_map(changes).filter(|it| it.ends_with(what)).count();
    assert_eq!(
        ["restart etcd", "kube-apiserver", "kubelet", "scheduler"].map(restarts),
        [6, 9, 0, 0]
    );
}

#[test]
fn clients_of_every_earlier_ca_can_verify_the_api_server_even_after_a_renewal() {
    let (mut world, blueprint) = stacked();
    let file = |world: &World, name: &str| {
        world.machines["cp2"].text(&format!("{PKI}/{name}")).unwrap().to_owned()
    };
    let first = Certificate::parse(&file(&world, "ca.crt")).unwrap();
    world.rotate(&blueprint, &[Kubernetes], None);
    world.rotate(&blueprint, &[Kubernetes], None);
    world.apply(&blueprint.with("supplementary_addresses_in_ssl_keys", json!(["api.example"])));
    let served = pem::parse_many(file(&world, "apiserver.crt")).unwrap();
    let mut chain =
        Vec::from_iter(served.iter().map(|it| Certificate::parse(&pem::encode(it)).unwrap()));
    chain.push(first);
    assert!(chain.len() == 4 && chain.windows(2).all(|pair| pair[0].is_signed_by(&pair[1])));
}

#[test]
fn an_unreachable_worker_holds_the_last_pass_back() {
    let (before, blueprint) = stacked();
    let mut world = before.clone();
    world.power_off("w2");
    let plans = world.rotate(&blueprint, &SigningKey::ALL, None);
    let last = plans.last().unwrap();
    assert!(last.held_back && world.is_rotating());
    assert_says(last.notices.join("\n"), "The rotation waits for w2");
    world.power_on("w2");
    world.rotate(&blueprint, &SigningKey::ALL, None);
    assert_all_replaced(&mut world, &blueprint, &before);
}

#[test]
fn a_rotation_begins_only_on_a_whole_cluster_that_matches_its_inventory() {
    let (mut world, blueprint) = stacked();
    let refusal = |world: &mut World, blueprint: &Blueprint| {
        let survey = world.survey(&blueprint.yaml()).unwrap();
        plan::begin_rotation(&survey.desired, &survey.observed, &[Etcd]).map(drop).unwrap_err()
    };
    assert_says(
        refusal(&mut world, &blueprint.with("kube_profiling", json!(true))),
        "`bootstrap apply` first",
    );
    world.power_off("cp3");
    assert_says(refusal(&mut world, &blueprint), "`bootstrap remove-node cp3`");
}

#[test]
fn the_linter_refuses_a_pass_that_comes_early() {
    let (before, blueprint) = stacked();
    // Plans 4 and 6 move on to signing and to dropping. Each gets the state from before its apply.
    for (number, fault) in [(4, "sign before cp1 trusts it"), (6, "while cp1 still uses")] {
        let mut world = before.clone();
        let stop = |number| Some((number, Interruption { after: 0, cut: Cut::Scripts }));
        world.rotate(&blueprint, &[Kubernetes], stop(number - 1));
        let early = world.survey(&blueprint.yaml()).unwrap();
        world.apply(&blueprint);
        let (_, plan, _) = world.rotation_plan(&blueprint, &[Kubernetes], false);
        assert_says(plan::lint(&plan, &early.desired, &early.observed).unwrap_err(), fault);
    }

    let (survey, mut plan, _) = before.clone().rotation_plan(&blueprint, &[Kubernetes], true);
    for operation in plan.graph.node_weights_mut().flat_map(|step| &mut step.operations) {
        if let Operation::WriteFile { path, content: Content::RootKey(_), .. } = operation {
            *path = format!("{PKI}/ca.key");
        }
    }
    assert_says(
        plan::lint(&plan, &survey.desired, &survey.observed).unwrap_err(),
        "before anything trusts it",
    );
}

#[test]
fn a_backup_from_before_restores_during_and_after_a_rotation() {
    let (mut before, blueprint) = stacked();
    let survey = before.survey(&blueprint.yaml()).unwrap();
    before.take_backup(&survey).unwrap();
    for last in [4, 6, 99] {
        let mut world = before.clone();
        world.rotate(
            &blueprint,
            &SigningKey::ALL,
            Some((last, Interruption { after: 0, cut: Cut::Scripts })),
        );
        let survey = world.survey(&blueprint.yaml()).unwrap();
        let origin = Origin::Backup(&before.backup.as_ref().unwrap().0);
        let plan = plan::restore(&survey.desired, &survey.observed, origin).unwrap();
        assert_says(plan.notices.join("\n"), "The backup brings back the cluster CA");
        assert_eq!(
            world.run(&survey.desired.cluster, &plan, &mut Random(1), None).failures,
            [""; 0]
        );
        assert_eq!(world.try_apply(&blueprint, &Scope::default()).1.failures, [""; 0]);
        assert_eq!(world.public_keys(), before.public_keys());
        assert_empty(&world.plan(&blueprint));
    }
}
