//! What the tests ask of a simulated cluster.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bootstrap::base::diagnostic::Diagnostics;
use bootstrap::plan::{Kind, Plan, Scope};
use petgraph::algo::has_path_connecting;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{Outcome, World};

/// Three stacked control-plane nodes that hold a virtual address, and two workers.
pub fn stacked() -> (World, Blueprint) {
    static INSTALLED: LazyLock<(World, Blueprint)> =
        LazyLock::new(|| installed(Blueprint::new(Topology::Stacked, 3, 2)));
    INSTALLED.clone()
}

/// Three etcd machines, two control-plane nodes and a worker.
pub fn external() -> (World, Blueprint) {
    static INSTALLED: LazyLock<(World, Blueprint)> =
        LazyLock::new(|| installed(Blueprint::new(Topology::Apart(3), 2, 1)));
    INSTALLED.clone()
}

pub fn installed(blueprint: Blueprint) -> (World, Blueprint) {
    let mut world = World::default();
    world.apply(&blueprint);
    (world, blueprint)
}

pub fn limit(nodes: &[&str]) -> Scope {
    Scope { nodes: Some(nodes.iter().map(ToString::to_string).collect()), tags: None }
}

pub fn tags(tags: &[&str]) -> Scope {
    Scope { nodes: None, tags: Some(tags.iter().map(ToString::to_string).collect()) }
}

/// The labels of the steps that change the cluster.
pub fn changes(plan: &Plan) -> Vec<String> {
    plan.steps().filter(|(_, step)| step.kind == Kind::Change).map(|(_, it)| it.label()).collect()
}

/// The nodes of the steps with this title, grouped by how many of the others each must wait for.
pub fn waves(plan: &Plan, title: &str) -> Vec<String> {
    let steps: Vec<_> = plan.steps().filter(|(_, step)| step.title == title).collect();
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for (id, step) in &steps {
        let earlier =
            steps.iter().filter(|(other, _)| has_path_connecting(&plan.graph, *other, *id, None));
        waves.entry(earlier.count()).or_default().extend(step.subject.clone());
    }
    waves.into_values().map(|nodes| nodes.join(" ")).collect()
}

pub fn assert_empty(plan: &Plan) {
    let left = plan.steps().map(|(_, step)| (step.label(), &step.reasons, &step.changes));
    let left: Vec<_> = left.collect();
    assert!(left.is_empty(), "the plan is not empty: {left:?}");
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

impl World {
    pub fn try_plan(&mut self, blueprint: &Blueprint, scope: &Scope) -> Result<Plan, Diagnostics> {
        self.survey(&blueprint.yaml())?.plan(scope)
    }

    pub fn plan(&mut self, blueprint: &Blueprint) -> Plan {
        self.try_plan(blueprint, &Scope::default()).unwrap_or_else(|errors| panic!("{errors}"))
    }

    pub fn refusal(&mut self, blueprint: &Blueprint, scope: &Scope) -> String {
        self.try_plan(blueprint, scope).map(|plan| changes(&plan)).unwrap_err().to_string()
    }

    pub fn try_apply(&mut self, blueprint: &Blueprint, scope: &Scope) -> (Plan, Outcome) {
        let survey = self.survey(&blueprint.yaml()).unwrap_or_else(|errors| panic!("{errors}"));
        let plan = survey.plan(scope).unwrap_or_else(|errors| panic!("{errors}"));
        let outcome = self.run(&survey.desired.cluster, &plan, &mut Random(1), None);
        (plan, outcome)
    }

    /// An apply that succeeds, and leaves nothing to do.
    pub fn apply(&mut self, blueprint: &Blueprint) -> (Plan, Outcome) {
        let (plan, outcome) = self.try_apply(blueprint, &Scope::default());
        assert_eq!(outcome.failures, [""; 0]);
        assert_empty(&self.plan(blueprint));
        (plan, outcome)
    }
}
