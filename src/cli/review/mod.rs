//! A plan as reviewers and their tools see it: redacted, and without the operations.
//!
//! These types are the JSON format of `docs/plans.md`. They are kept apart from the planner's, so
//! that it can change without breaking anybody's scripts.

mod change;
pub mod diagram;
mod fold;
mod order;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde::Serialize;

use super::output::redact::redact;
use crate::actions::common::saved_plan::VERSION;
use crate::plan::{self, Class, Plan, StepId};
use change::Change;
pub use text::Depth;

#[derive(Serialize)]
pub struct Review {
    version: u32,
    pub summary: Summary,
    notices: Vec<String>,
    unreachable: BTreeMap<String, String>,
    steps: Vec<Step>,
    barriers: Vec<Barrier>,
}

/// The counts are of steps of the kind `change`.
#[derive(Serialize)]
pub struct Summary {
    pub changes: usize,
    pub nodes: BTreeSet<String>,
    disruptions: usize,
    first_install: bool,
    needs_consent: bool,
    pub held_back: bool,
}

#[derive(Serialize)]
struct Step {
    id: usize,
    node: Option<String>,
    runs_on: Option<String>,
    topic: String,
    title: String,
    kind: Kind,
    reasons: Vec<String>,
    changes: Vec<Rc<Change>>,
    disruption: Option<Disruption>,
    undo: bool,
    waits_for: BTreeSet<usize>,
}

#[derive(Serialize)]
struct Barrier {
    id: usize,
    waits_for: BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Change,
    Wait,
    Support,
    Record,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Disruption {
    class: &'static str,
    repair: bool,
    #[serde(skip)]
    words: &'static str,
}

impl Review {
    pub fn new(plan: &Plan, unreachable: &BTreeMap<String, String>) -> Self {
        // Most changes are the same on many nodes, and are compared only once.
        let mut diffs = HashMap::new();
        let (mut steps, mut barriers) = (Vec::new(), Vec::new());
        for (id, waits_for) in order::predecessors(plan) {
            let step = &plan.graph[StepId::new(id)];
            let kind = match step.kind {
                plan::Kind::Change => Kind::Change,
                plan::Kind::Wait => Kind::Wait,
                plan::Kind::Support => Kind::Support,
                plan::Kind::Record => Kind::Record,
                plan::Kind::Barrier => {
                    barriers.push(Barrier { id, waits_for });
                    continue;
                }
            };
            let changes = step.changes.iter().map(|change| {
                Rc::clone(diffs.entry(change).or_insert_with(|| Rc::new(Change::new(change))))
            });
            steps.push(Step {
                id,
                node: step.subject.clone(),
                runs_on: step.host.clone(),
                topic: step.topic.clone(),
                title: redact(&step.title),
                kind,
                reasons: step.reasons.iter().map(|reason| redact(reason)).collect(),
                changes: changes.collect(),
                disruption: step.disruption.as_ref().map(Disruption::new),
                undo: step.undo.is_some(),
                waits_for,
            });
        }
        let unreachable = unreachable.iter().map(|(node, cause)| (node.clone(), redact(cause)));
        Self {
            version: VERSION,
            summary: Summary::new(plan, &steps),
            notices: plan.notices.iter().map(|notice| redact(notice)).collect(),
            unreachable: unreachable.collect(),
            steps,
            barriers,
        }
    }

    /// Whether the cluster differs from the inventory.
    pub fn is_pending(&self) -> bool {
        self.summary.changes > 0 || self.summary.held_back
    }
}

impl Summary {
    fn new(plan: &Plan, steps: &[Step]) -> Self {
        let changes = || steps.iter().filter(|step| step.kind == Kind::Change);
        Self {
            changes: changes().count(),
            nodes: changes().filter_map(|step| step.node.clone()).collect(),
            disruptions: changes().filter(|step| step.disruption.is_some()).count(),
            first_install: plan.first_install,
            needs_consent: plan.needs_consent(),
            held_back: plan.held_back,
        }
    }
}

impl Disruption {
    fn new(disruption: &plan::Disruption) -> Self {
        let (class, words) = match disruption.class {
            Class::EtcdMember => ("etcd_member", "interrupts an etcd member"),
            Class::EtcdMembership => ("etcd_membership", "changes etcd's membership"),
            Class::ApiServer => ("api_server", "interrupts an API server"),
            Class::LoadBalancer => ("load_balancer", "interrupts a load balancer"),
            Class::Service => ("service", "interrupts a service"),
        };
        Self { class, repair: disruption.repair, words }
    }
}
