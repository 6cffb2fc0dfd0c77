//! Preflight checks of fresh machines, before anything changes on them.
//!
//! On a node that is already set up, only requested changes are checked, so that no finding can
//! block a repair.

mod changes;
mod clocks;
mod examination;
mod examine;
mod identities;
mod machine;
mod ports;
mod pulls;
mod registries;

use std::collections::BTreeMap;

use indexmap::IndexMap;

pub use examination::Examination;
pub use examine::examine;
pub(crate) use examine::examine_each;
pub use ports::{Dial, dials};
pub use registries::RegistryProbe;
pub(crate) use registries::probe_registries;

use crate::base::diagnostic::Diagnostic;
use crate::desired::Desired;
use crate::model::{Check, Facts, Machine, Node};
use crate::state::{NodeState, Observed};

/// How many of the nodes that share a finding are named.
const NAMED_NODES: usize = 10;

/// A node that answered.
#[derive(Clone, Copy)]
struct Subject<'a> {
    node: &'a Node,
    machine: &'a Machine,
    facts: &'a Facts,
}

struct Finding {
    node: String,
    check: Check,
    /// A predicate that follows the node's name, such as "has 1 CPU".
    problem: String,
    remedy: String,
}

impl Subject<'_> {
    fn finding(&self, check: Check, problem: String, remedy: impl Into<String>) -> Finding {
        Finding { node: self.node.name.clone(), check, problem, remedy: remedy.into() }
    }

    fn proxy_mode(&self) -> Option<&str> {
        self.node.kube_proxy.as_ref()?.get("mode")?.as_str()
    }

    fn waives(&self, check: Check) -> bool {
        self.machine.system.preflight.waived.contains(&check)
    }
}

impl Finding {
    fn hint(&self) -> String {
        let check = self.check.name();
        format!("{}, or skip this check with `preflight_skip: [{check}]`", self.remedy)
    }
}

/// Groups equal findings, each with its message and the nodes that share it.
fn fold(findings: &[Finding]) -> Vec<(&Finding, String, Vec<&str>)> {
    let mut groups = IndexMap::new();
    for finding in findings {
        let group = groups.entry((finding.check.name(), &finding.problem, &finding.remedy));
        group.or_insert((finding, Vec::new())).1.push(finding.node.as_str());
    }
    let mut folded = Vec::new();
    for (finding, nodes) in groups.into_values() {
        let who = match &nodes[..] {
            [first @ .., last] if (1..NAMED_NODES).contains(&first.len()) => {
                format!("each of {} and {last}", first.join(", "))
            }
            all if all.len() > NAMED_NODES => {
                let (named, others) = all.split_at(NAMED_NODES);
                format!("each of {} and {} more", named.join(", "), others.len())
            }
            _ => finding.node.clone(),
        };
        folded.push((finding, format!("{who} {}", finding.problem), nodes));
    }
    folded
}

fn subjects<'a>(desired: &'a Desired, facts: &'a BTreeMap<String, Facts>) -> Vec<Subject<'a>> {
    let subject = |node: &'a Node| {
        Some(Subject { node, machine: node.machine.as_ref()?, facts: facts.get(&node.name)? })
    };
    desired.cluster.nodes.values().filter_map(subject).collect()
}

/// [`judge_with_registries`] without registry probes.
pub fn judge(
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
    examinations: &BTreeMap<String, Examination>,
    observed: &mut Observed,
) -> Vec<Diagnostic> {
    judge_with_registries(desired, facts, examinations, &BTreeMap::new(), observed)
}

/// Runs the checks. What a finding on a fresh machine does depends on the cluster:
///
/// - No node is set up: it is stored in the node's state, and the planner refuses.
/// - Some nodes are set up, but the cluster has never run: it is returned as a warning.
/// - The cluster has run: the machine is skipped, like an unreachable one.
///
/// A change that an existing node cannot take is always stored for the planner to refuse.
pub fn judge_with_registries(
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
    examinations: &BTreeMap<String, Examination>,
    probes: &BTreeMap<String, RegistryProbe>,
    observed: &mut Observed,
) -> Vec<Diagnostic> {
    let subjects = subjects(desired, facts);
    clocks::note_skew(&subjects, observed);
    let set_up = subjects.iter().filter(|subject| subject.facts.record.is_some());
    let of_changes = set_up.flat_map(|&it| changes::check(&desired.cluster, it, observed));
    refuse(&unwaived(desired, of_changes.collect()), observed);

    let mut findings = unwaived(desired, findings(desired, &subjects, examinations, probes));
    findings.retain(|finding| {
        observed
            .nodes
            .get(&finding.node)
            .is_some_and(|state| is_bare(desired, &finding.node, state))
    });
    if observed.has_served() {
        set_aside(&findings, observed);
    } else if observed.nodes.values().any(|state| state.record.is_some()) {
        let folded = fold(&findings).into_iter();
        return folded.map(|(it, text, _)| Diagnostic::warning(text).hint(&it.remedy)).collect();
    } else {
        refuse(&findings, observed);
    }
    Vec::new()
}

/// The planner reports equal diagnostics once.
fn refuse(findings: &[Finding], observed: &mut Observed) {
    for (finding, message, nodes) in fold(findings) {
        let diagnostic = Diagnostic::error(message).hint(finding.hint());
        for node in nodes {
            if let Some(state) = observed.nodes.get_mut(node) {
                state.unfit.push(diagnostic.clone());
            }
        }
    }
}

fn set_aside(findings: &[Finding], observed: &mut Observed) {
    for finding @ Finding { node, problem, .. } in findings {
        observed.nodes.remove(node);
        let cause = observed.unreachable.entry(node.clone());
        let cause = cause.or_insert_with(|| "it is reachable, but fails preflight".into());
        *cause += &format!("\n  {node} {problem} ({})", finding.hint());
    }
}

fn findings(
    desired: &Desired,
    subjects: &[Subject<'_>],
    examinations: &BTreeMap<String, Examination>,
    probes: &BTreeMap<String, RegistryProbe>,
) -> Vec<Finding> {
    if examinations.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for &subject in subjects.iter().filter(|subject| subject.facts.record.is_none()) {
        let Some(examination) = examinations.get(&subject.node.name) else { continue };
        findings.extend(machine::check(&desired.cluster, subject, examination));
        findings.extend(ports::taken(&desired.cluster, subject, examination));
        if let Some(probe) = probes.get(&subject.node.name) {
            findings.extend(registries::check(desired, subject, probe));
        }
    }
    findings.extend(identities::check(subjects));
    findings.extend(clocks::check(subjects));
    findings.extend(ports::blocked(&desired.cluster, subjects, examinations));
    findings
}

fn unwaived(desired: &Desired, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| {
        let machine = desired.cluster.nodes[&finding.node].machine.as_ref();
        machine.is_some_and(|machine| !machine.system.preflight.waived.contains(&finding.check))
    });
    findings.sort_by(|a, b| (&a.node, a.check).cmp(&(&b.node, b.check)));
    findings
}

/// A missing record is not enough: a node may have lost it, or have been joined by hand.
fn is_bare(desired: &Desired, name: &str, state: &NodeState) -> bool {
    let has_ca = desired.setups[name].roots.iter().any(|copy| state.text(&copy.public).is_some());
    state.record.is_none() && state.receipts.is_empty() && !state.etcd_data && !has_ca
}
