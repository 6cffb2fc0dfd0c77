//! Readiness gates: which nodes each rule blocks, and the taints that follow from that.

use std::collections::{BTreeMap, BTreeSet};

use super::api::Api;
use super::nodes::Registered;
use crate::desired::{Desired, gates};
use crate::model::record::GateMark;
use crate::model::{Condition, Enforcement, Probe, Rule, Status};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Edge, NodeUpdate, Operation, Step};
use crate::state::{NodeObject, Observed};

pub const TOPIC: &str = Topic::Readiness.name();

/// The result of evaluating a rule on one node that it selects.
pub struct Verdict<'a> {
    pub rule: &'a Rule,
    /// Empty once a bootstrap-only rule has let the node through.
    pub unmet: Vec<Unmet<'a>>,
    is_completed: bool,
    /// The results of the rule's own checks.
    checked: BTreeMap<&'a str, Status>,
}

pub struct Unmet<'a> {
    pub condition: &'a str,
    pub status: Status,
    pub required: Status,
}

impl Verdict<'_> {
    pub fn holds_node(&self) -> bool {
        !self.unmet.is_empty()
    }
}

/// Evaluates the rules for each node that is registered or about to register.
pub fn verdicts<'a>(
    desired: &'a Desired,
    observed: &'a Observed,
) -> BTreeMap<&'a str, Vec<Verdict<'a>>> {
    let registered = observed.api.iter().flat_map(|api| api.nodes.keys());
    let reachable =
        observed.nodes.keys().filter(|name| desired.cluster.nodes[*name].roles.kubernetes());
    let of_node = |name: &'a String| {
        let object = observed.api.as_ref().and_then(|api| api.nodes.get(name));
        let evaluator = Evaluator { desired, observed, name, object };
        let labels = evaluator.labels();
        let rules = desired
            .cluster
            .readiness
            .rules
            .iter()
            .filter(|rule| rule.node_selector.matches(&labels));
        (name.as_str(), rules.map(|rule| evaluator.verdict(rule)).collect())
    };
    registered.chain(reachable).map(of_node).collect()
}

struct Evaluator<'a> {
    desired: &'a Desired,
    observed: &'a Observed,
    name: &'a str,
    object: Option<&'a NodeObject>,
}

impl<'a> Evaluator<'a> {
    /// The node's labels once the plan has run.
    fn labels(&self) -> BTreeMap<String, String> {
        let mut labels = self.object.map(|object| object.labels.clone()).unwrap_or_default();
        if let Some(state) = self.observed.nodes.get(self.name) {
            let cluster = &self.desired.cluster;
            labels.retain(|key, _| {
                state.record.as_ref().is_none_or(|record| !record.owned.labels.contains(key))
            });
            labels.extend(gates::first_labels(cluster, &cluster.nodes[self.name]));
        }
        labels
    }

    fn verdict(&self, rule: &'a Rule) -> Verdict<'a> {
        let (key, value) = (gates::completion_key(rule), completion_value(rule));
        let marks_completion = |(own, text): (&String, &String)| {
            *own == key || own.starts_with(gates::COMPLETED) && *text == value
        };
        let is_completed = rule.enforcement_mode == Enforcement::BootstrapOnly
            && self.object.is_some_and(|object| object.annotations.iter().any(marks_completion));
        let result = |it: &'a Condition| Some((it.r#type.as_str(), self.check(rule, it)?.into()));
        let checked: BTreeMap<_, Status> = rule.conditions.iter().filter_map(result).collect();
        let unmet = |it: &'a Condition| {
            let status =
                checked.get(it.r#type.as_str()).copied().or(reported(self.object, &it.r#type));
            let (status, required) =
                (status.or(it.default_status).unwrap_or(Status::Unknown), it.required_status);
            (status != required && !is_completed).then_some(Unmet {
                condition: &it.r#type,
                status,
                required,
            })
        };
        Verdict {
            rule,
            unmet: rule.conditions.iter().filter_map(unmet).collect(),
            is_completed,
            checked,
        }
    }

    /// `None` if the condition has no check, or the node or API is unreachable.
    fn check(&self, rule: &Rule, condition: &Condition) -> Option<bool> {
        if let Probe::DaemonSet(id) = condition.check.as_ref()? {
            return Some(
                self.observed.api.as_ref()?.ready_daemons.contains(&(id.clone(), self.name.into())),
            );
        }
        Some(
            self.observed
                .nodes
                .get(self.name)?
                .satisfied
                .contains(&gates::check_name(rule, &condition.r#type)),
        )
    }
}

fn reported(object: Option<&NodeObject>, condition: &str) -> Option<Status> {
    Status::try_from(serde_json::Value::from(object?.conditions.get(condition)?.as_str())).ok()
}

fn completion_value(rule: &Rule) -> String {
    serde_json::json!({ "rule-name": rule.name }).to_string()
}

pub fn enforce(view: View<'_>, builder: &mut Builder, api: &Api<'_>, _: &Registered) {
    let (cluster, observed) = (view.cluster, view.observed);
    let current = gates::marks(cluster);
    let records = observed.nodes.values().filter_map(|state| state.record.as_ref());
    let stale: BTreeSet<_> =
        records.flat_map(|record| record.owned.gates.difference(&current)).collect();
    // Without the API, every node would look new, and be gated again.
    if cluster.readiness.rules.is_empty() && stale.is_empty()
        || observed.api.is_none() && !view.first_install
    {
        return;
    }
    let verdicts = verdicts(view.desired, observed);
    describe_gates(view, builder, &verdicts);
    for (name, verdicts) in &verdicts {
        let object = observed.api.as_ref().and_then(|api| api.nodes.get(*name));
        let step = gate_step(view, name, object, verdicts, &stale, api.host);
        if step.is_empty() {
            continue;
        }
        let registration = if object.is_none() { builder.changes_to(name) } else { Vec::new() };
        let id = builder.add(step, registration);
        builder.link(api.up, id, Edge::After);
    }
}

/// Whether a workload that tolerates nothing has a node to run on.
pub fn has_open_node(view: View<'_>) -> bool {
    if view.cluster.readiness.rules.is_empty() {
        return true;
    }
    let is_worker = |name: &str| view.cluster.nodes.get(name).is_none_or(|node| node.roles.worker);
    let blocks = |it: &Verdict| {
        it.holds_node() && !it.rule.dry_run && it.rule.taint.effect != "PreferNoSchedule"
    };
    verdicts(view.desired, view.observed)
        .iter()
        .any(|(name, all)| is_worker(name) && !all.iter().any(blocks))
}

fn describe_gates(view: View<'_>, builder: &mut Builder, verdicts: &BTreeMap<&str, Vec<Verdict>>) {
    for rule in &view.cluster.readiness.rules {
        let of_rule = |(name, all): (&'_ &str, &'_ Vec<Verdict>)| {
            all.iter()
                .find(|it| it.rule.name == rule.name)
                .map(|it| (name.to_string(), it.holds_node()))
        };
        let selected: Vec<_> = verdicts.iter().filter_map(of_rule).collect();
        let held: Vec<_> =
            selected.iter().filter(|(_, is_held)| *is_held).map(|(name, _)| &**name).collect();
        let verb = if rule.dry_run { "is a dry run, and would taint" } else { "taints" };
        if selected.is_empty() {
            builder.notice(format!("The readiness rule {} selects no node.", rule.name));
        } else if !held.is_empty() {
            builder.notice(format!("The readiness rule {} {verb} {}.", rule.name, held.join(", ")));
        }
    }
    if !has_open_node(view) {
        builder.notice(
            "The readiness rules leave no node for workloads until their conditions are met."
                .into(),
        );
    }
}

fn gate_step(
    view: View<'_>,
    name: &str,
    object: Option<&NodeObject>,
    verdicts: &[Verdict],
    stale: &BTreeSet<&GateMark>,
    host: &str,
) -> Step {
    let mut step = Step::through(host, TOPIC, "apply the readiness rules").about(name);
    let mut update = NodeUpdate { node: name.into(), ..NodeUpdate::default() };
    let enforced = || verdicts.iter().filter(|verdict| !verdict.rule.dry_run);
    for (condition, status) in enforced().flat_map(|verdict| &verdict.checked) {
        if reported(object, condition) != Some(*status)
            && update.conditions.insert(condition.to_string(), Some(*status)).is_none()
        {
            step.reason("a check has a new result");
            step.change(Action::Update, format!("condition {condition}={status:?}"), Detail::None);
        }
    }

    // The controller and bootstrap never both write a taint.
    let readiness = &view.cluster.readiness;
    let mut to_lift: BTreeSet<_> =
        readiness.enforced().filter(|_| !readiness.by_controller).map(|it| it.taint.id()).collect();
    for verdict @ Verdict { rule, .. } in enforced().filter(|_| !readiness.by_controller) {
        if let Some(Unmet { condition, status, .. }) = verdict.unmet.first() {
            to_lift.remove(&rule.taint.id());
            if object.is_none_or(|object| !object.taints.contains(&rule.taint)) {
                step.reason(format!("{condition} is {status:?}"));
                step.change(Action::Create, format!("taint {}", rule.taint), Detail::None);
                update.add_taints.push(rule.taint.clone());
            }
        } else if rule.enforcement_mode == Enforcement::BootstrapOnly && !verdict.is_completed {
            step.reason(format!("the conditions of {} are met", rule.name));
            step.change(
                Action::Create,
                format!("annotation {}", gates::completion_key(rule)),
                Detail::None,
            );
            update.annotations.insert(gates::completion_key(rule), Some(completion_value(rule)));
        }
    }
    let lifted = to_lift.into_iter().map(GateMark::Taint).collect::<Vec<_>>();
    for mark in lifted.iter().chain(stale.iter().copied()) {
        let registers_with =
            |id: &str| object.is_none() && enforced().any(|it| it.rule.taint.id() == id);
        let has = |test: &dyn Fn(&NodeObject) -> bool| object.is_some_and(test);
        let target = match mark {
            GateMark::Taint(id)
                if registers_with(id)
                    || has(&|it| it.taints.iter().any(|taint| taint.id() == *id)) =>
            {
                update.remove_taints.push(id.clone());
                format!("taint {id}")
            }
            GateMark::Annotation(key) if has(&|it| it.annotations.contains_key(key)) => {
                update.annotations.insert(key.clone(), None);
                format!("annotation {key}")
            }
            GateMark::Condition(name) if has(&|it| it.conditions.contains_key(name)) => {
                update.conditions.insert(name.clone(), None);
                format!("condition {name}")
            }
            _ => continue,
        };
        step.reason(if stale.contains(mark) {
            "its rule was removed"
        } else {
            "no rule blocks the node"
        });
        step.change(Action::Remove, target, Detail::None);
    }
    if step.changes.is_empty() { step } else { step.doing(Operation::UpdateNode(update)) }
}
