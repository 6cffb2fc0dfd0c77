//! What holds for any inventory, change, drift, order of steps and interruption.
//!
//! Every plan here passes the linter, and the simulation itself asserts after each operation that
//! quorum stands and that all stored objects can be read. `PLANNER_SEEDS=100..200` picks other
//! seeds; a failure prints its seed's story.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{iter, thread};

use bootstrap::desired::Component;
use bootstrap::plan::{Plan, Scope};

use crate::blueprint::Blueprint;
use crate::random::Random;
use crate::sim::{Cut, Interruption, Outcome, Survey, World};
use crate::support::{assert_empty, limit, tags};

pub struct Story {
    pub world: World,
    pub random: Random,
    pub told: Vec<String>,
}

pub fn for_seeds(usual: Range<u64>, tell: impl Fn(&mut Story) + Sync) {
    let seeds = std::env::var("PLANNER_SEEDS").map_or(usual, |range| {
        let (first, end) = range.split_once("..").expect("PLANNER_SEEDS is a range such as 0..100");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let fails = |seed: &u64| {
        let mut story = Story { world: World::default(), random: Random(*seed), told: Vec::new() };
        let failed = catch_unwind(AssertUnwindSafe(|| tell(&mut story))).is_err();
        if failed {
            eprintln!("seed {seed}:\n  {}", story.told.join("\n  "));
        }
        failed
    };
    let (seeds, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                iter::from_fn(next).filter(&fails).for_each(|it| failed.lock().unwrap().push(it))
            });
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [0; 0], "these seeds fail");
}

impl Story {
    pub fn inventory(&mut self, before: Option<&Blueprint>) -> Blueprint {
        let blueprint = match before {
            Some(before) => before.changed(&mut self.random),
            None => Blueprint::random(&mut self.random),
        };
        let Blueprint { topology, endpoint, control_plane, workers, variables, .. } = &blueprint;
        let variables = serde_json::to_string(variables).unwrap();
        self.told
            .push(format!("{topology:?}, {endpoint:?}, {control_plane}+{workers}, {variables}"));
        blueprint
    }

    fn plan(&mut self, blueprint: &Blueprint) -> (Survey, Plan) {
        let survey = self.world.survey(&blueprint.yaml()).unwrap_or_else(|it| panic!("{it}"));
        let plan = survey.plan(&Scope::default()).unwrap_or_else(|it| panic!("{it}"));
        (survey, plan)
    }

    pub fn run(
        &mut self,
        survey: &Survey,
        plan: &Plan,
        interruption: Option<Interruption>,
    ) -> Outcome {
        self.told.push(format!("apply, {interruption:?}"));
        let outcome = self.world.run(&survey.desired.cluster, plan, &mut self.random, interruption);
        let last = &outcome.started[outcome.started.len().saturating_sub(4)..];
        self.told.push(format!("  began last: {last:?}; failed: {:?}", outcome.failures));
        outcome
    }

    fn interrupt(&mut self, blueprint: &Blueprint) {
        let (survey, plan) = self.plan(blueprint);
        let operations: usize = plan.steps().map(|(_, step)| step.operations.len()).sum();
        let cut = self.random.pick(&[Cut::Operator, Cut::Scripts, Cut::Power]);
        let after = self.random.below(operations + 1);
        self.run(&survey, &plan, Some(Interruption { after, cut }));
    }

    /// One apply that succeeds. Only what it says that it holds back may need another.
    fn apply(&mut self, blueprint: &Blueprint) -> Outcome {
        let (mut survey, mut plan) = self.plan(blueprint);
        if plan.held_back {
            self.told.extend(plan.notices.clone());
            self.run(&survey, &plan, None);
            (survey, plan) = self.plan(blueprint);
        }
        let outcome = self.run(&survey, &plan, None);
        assert_eq!(outcome.failures, [""; 0]);
        outcome
    }

    fn converge(&mut self, blueprint: &Blueprint) -> Outcome {
        let outcome = self.apply(blueprint);
        let (survey, plan) = self.plan(blueprint);
        assert_empty(&plan);

        // An empty plan alone would not show a planner that overlooks something.
        let (cluster, world) = (&survey.desired.cluster, &self.world);
        assert_eq!(world.healthy(Component::Etcd).len(), cluster.etcd_nodes().count());
        assert_eq!(world.members().len(), cluster.etcd_nodes().count());
        for component in &Component::ALL[1..] {
            assert_eq!(world.healthy(*component).len(), blueprint.control_plane, "{component}");
        }
        for node in cluster.kubernetes_nodes() {
            let object = &world.api.nodes[&node.name];
            assert!(object.ready);
            assert_eq!(object.labels, survey.desired.setups[&node.name].labels);
            assert_eq!((&object.taints, &object.pod_ranges), (&node.taints, &node.pod_ranges));
        }
        for (resource, keys) in &world.api.stored {
            let wanted = cluster.control_plane.encryption.as_ref();
            let wanted = wanted.filter(|it| it.resources.contains(resource)).map(|it| &it.provider);
            let found: Vec<_> =
                keys.iter().map(|key| key.as_ref().map(|it| &it.provider)).collect();
            assert_eq!(found, [wanted], "how {resource} are stored");
        }
        outcome
    }
}

#[test]
fn an_interrupted_install_is_finished() {
    for_seeds(0..8, |story| {
        let blueprint = story.inventory(None);
        story.interrupt(&blueprint);
        story.interrupt(&blueprint);
        story.converge(&blueprint);
    });
}

#[test]
fn a_change_converges_and_the_api_keeps_answering() {
    for_seeds(100..106, |story| {
        let before = story.inventory(None);
        story.apply(&before);
        let after = story.inventory(Some(&before));
        let is_redundant = before.control_plane >= 2 && story.world.members().len() >= 3;
        let outcome = story.converge(&after);
        assert!(!is_redundant || outcome.fewest_api_servers >= before.control_plane - 1);
    });
}

#[test]
fn an_interrupted_change_is_finished_or_gives_way_to_another() {
    for_seeds(200..208, |story| {
        let mut blueprint = story.inventory(None);
        story.apply(&blueprint);
        blueprint = story.inventory(Some(&blueprint));
        story.interrupt(&blueprint);
        if story.random.one_in(2) {
            blueprint = story.inventory(Some(&blueprint));
        }
        story.interrupt(&blueprint);
        story.converge(&blueprint);
    });
}

#[test]
fn drift_is_repaired() {
    for_seeds(300..308, |story| {
        let mut blueprint = story.inventory(None);
        story.apply(&blueprint);
        for _ in 0..1 + story.random.below(5) {
            let damage = story.world.drift(&mut story.random);
            story.told.push(damage);
        }
        if story.random.one_in(2) {
            blueprint = story.inventory(Some(&blueprint));
        }
        if story.random.one_in(2) {
            story.interrupt(&blueprint);
        }
        story.converge(&blueprint);
    });
}

#[test]
fn a_narrowed_plan_is_safe_and_the_whole_one_finishes_it() {
    for_seeds(400..405, |story| {
        let before = story.inventory(None);
        story.apply(&before);
        let after = story.inventory(Some(&before));
        let survey = story.world.survey(&after.yaml()).unwrap();
        let names = survey.observed.nodes.keys().filter(|_| story.random.one_in(2));
        let names: Vec<_> = names.map(String::as_str).collect();
        let tag =
            story.random.pick(&["etcd", "control-plane", "node", "containerd", "pki", "apps"]);
        let scope = story.random.pick(&[limit(&names), tags(&[tag])]);
        story.told.push(format!("{scope:?}"));
        match survey.plan(&scope) {
            Ok(plan) => _ = story.run(&survey, &plan, None),
            Err(refusal) => assert!(!refusal.to_string().contains("a bug"), "{refusal}"),
        }
        story.converge(&after);
    });
}

#[test]
fn neither_host_order_nor_repetition_changes_a_plan() {
    for_seeds(500..503, |story| {
        let mut blueprint = Blueprint { workers: 4, ..story.inventory(None) };
        for _ in 0..2 {
            let (survey, plan) = story.plan(&blueprint);
            assert_eq!(plan.digest(), survey.plan(&Scope::default()).unwrap().digest());
            let shuffled =
                Blueprint { host_order: 1 + story.random.below(1000) as u64, ..blueprint.clone() };
            assert_ne!(shuffled.yaml(), blueprint.yaml());
            assert_eq!(plan.digest(), story.plan(&shuffled).1.digest());
            story.run(&survey, &plan, None);
            blueprint = story.inventory(Some(&blueprint));
        }
    });
}
