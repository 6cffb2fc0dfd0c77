//! The values that one round contributes to the metrics.

use crate::actions::status::health::Drift;
use crate::actions::status::problems::Problem;
use crate::desired::Component;
use crate::plan::Plan;
use crate::remote::fleet::Fleet;
use crate::state::Survey;

/// A value that the round failed to measure is `None`, never left over from an earlier round.
#[derive(Default)]
pub(crate) struct Sample {
    pub inventory_is_valid: bool,
    pub unreachable: Option<usize>,
    pub is_last_applied: Option<bool>,
    pub first_expiry: Option<i64>,
    pub changes: Option<usize>,
    pub held_back: Option<bool>,
    /// The `kind` of each problem.
    pub problems: Option<Vec<&'static str>>,
    pub api_answers: Option<bool>,
    pub healthy_members: Option<usize>,
    pub etcd_size: Option<u64>,
}

impl Sample {
    pub(super) fn connected(&mut self, fleet: &Fleet) {
        self.unreachable = Some(fleet.unreachable.len());
    }

    pub(super) fn surveyed(&mut self, survey: &Survey, problems: &[Problem]) {
        let states = || survey.observed.nodes.values();
        self.problems = Some(problems.iter().map(|problem| problem.kind).collect());
        self.api_answers = Some(survey.observed.api.is_some());
        self.healthy_members =
            Some(states().filter(|it| it.healthy.contains(&Component::Etcd)).count());
        self.etcd_size = states().filter_map(|it| Some(it.etcd_status.as_ref()?.size)).max();
        self.unreachable = Some(survey.observed.unreachable.len());
        self.is_last_applied = Some(survey.is_last_applied());
        self.first_expiry = survey.certificates().iter().map(|(_, _, found)| found.not_after).min();
    }

    pub(super) fn planned(&mut self, plan: &Plan) {
        self.changes = Drift::of(plan).changes;
        self.held_back = Some(plan.held_back);
    }
}
