//! A plan as reviewers and their tools see it: redacted, and without the operations.
//!
//! These types are the JSON format of `docs/plans.md`. They are kept apart from the planner's, so
//! that it can change without breaking anybody's scripts.

mod change;
pub mod diagram;
mod evictions;
mod fold;
mod header;
mod kubeconfigs;
mod markdown;
mod order;
mod overview;
mod repeats;
mod settings;
mod summary;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use serde::Serialize;

use super::output::redact::redact;
use crate::actions::common::saved_plan::VERSION;
use crate::plan::{self, Class, Plan, StepId};
use crate::state::{Evictions, Survey};
use change::Change;
use evictions::Preview;
use header::Header;
pub use text::Depth;

#[derive(Serialize)]
pub struct Review {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<Header>,
    pub summary: Summary,
    notices: Vec<String>,
    unreachable: BTreeMap<String, String>,
    steps: Vec<Step>,
    barriers: Vec<Barrier>,
    /// Only if the plan drains a node.
    #[serde(skip_serializing_if = "Option::is_none")]
    evictions: Option<Preview>,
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
    #[serde(skip)]
    brief_reasons: Vec<String>,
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
    /// `None` where the step's changes name what is interrupted.
    #[serde(skip)]
    words: Option<&'static str>,
}

impl Review {
    pub fn of(plan: &Plan, Survey { desired, observed }: &Survey) -> Self {
        let mut review = Self::new(plan, &observed.unreachable);
        review.cluster = Some(Header::new(plan, &desired.cluster, observed));
        let notices = kubeconfigs::notices(plan, &desired.cluster, observed);
        review.notices.splice(..0, notices.iter().map(|notice| redact(notice)));
        review
    }

    #[must_use]
    pub fn with_evictions(self, evictions: Option<&anyhow::Result<Evictions>>) -> Self {
        Self { evictions: evictions.map(Preview::new), ..self }
    }

    /// Reviews the plan alone, without the parts that need the cluster's state.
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
                brief_reasons: brief_reasons(step),
                changes: changes.collect(),
                disruption: step.disruption.as_ref().map(Disruption::new),
                undo: step.undo.is_some(),
                waits_for,
            });
        }
        repeats::fold(&mut steps);
        let unreachable = unreachable.iter().map(|(node, cause)| (node.clone(), redact(cause)));
        Self {
            version: VERSION,
            cluster: None,
            summary: Summary::new(plan, &steps),
            notices: plan.notices.iter().map(|notice| redact(notice)).collect(),
            unreachable: unreachable.collect(),
            steps,
            barriers,
            evictions: None,
        }
    }

    /// What stands in a drain's way, and then the notices.
    fn warnings(&self) -> Vec<String> {
        self.evictions.iter().flat_map(Preview::warnings).chain(self.notices.clone()).collect()
    }

    /// Whether the cluster differs from the inventory.
    pub fn is_pending(&self) -> bool {
        self.summary.changes > 0 || self.summary.held_back
    }
}

/// Leaves out a further reason that only points to a file which the step is shown to change.
fn brief_reasons(step: &plan::Step) -> Vec<String> {
    let files = step.changes.iter().map(|change| &change.target).filter(|it| it.starts_with('/'));
    let is_implied =
        |reason: &&String| files.clone().any(|path| reason.ends_with(&format!(" {path}")));
    let further = step.reasons.iter().skip(1).filter(|reason| !is_implied(reason));
    step.reasons.first().into_iter().chain(further).map(|reason| redact(reason)).collect()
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
            Class::EtcdMember => ("etcd_member", Some("interrupts an etcd member")),
            Class::EtcdMembership => ("etcd_membership", Some("changes etcd's membership")),
            Class::ApiServer => ("api_server", Some("interrupts an API server")),
            Class::LoadBalancer => ("load_balancer", Some("interrupts a load balancer")),
            Class::Service => ("service", None),
        };
        Self { class, repair: disruption.repair, words }
    }
}
