//! Finds out whether bare machines are fit to become nodes, before anything changes on them.
//!
//! A machine that is set up already is never judged, so no finding can stand in a repair's way.

mod clocks;
mod examine;
mod identities;
mod machine;
mod ports;

use std::collections::BTreeMap;

pub use examine::{Examination, examine};
pub use ports::{Dial, dials};

use crate::desired::Desired;
use crate::diagnostic::Diagnostic;
use crate::observe::{Facts, NodeState, Observed};
use crate::spec::{Check, Machine, Node};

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
    /// Goes on from the node's name.
    problem: String,
    remedy: String,
}

impl Subject<'_> {
    fn finding(&self, check: Check, problem: String, remedy: impl Into<String>) -> Finding {
        Finding { node: self.node.name.clone(), check, problem, remedy: remedy.into() }
    }

    fn waives(&self, check: Check) -> bool {
        self.machine.system.preflight.waived.contains(&check)
    }
}

impl Finding {
    fn diagnostic(&self) -> Diagnostic {
        let Self { node, check, problem, remedy } = self;
        Diagnostic::error(format!("{node} {problem}"))
            .hint(format!("{remedy}, or waive this with `preflight_skip: [{}]`", check.name()))
    }
}

fn subjects<'a>(desired: &'a Desired, facts: &'a BTreeMap<String, Facts>) -> Vec<Subject<'a>> {
    let subject = |node: &'a Node| {
        Some(Subject { node, machine: node.machine.as_ref()?, facts: facts.get(&node.name)? })
    };
    desired.cluster.nodes.values().filter_map(subject).collect()
}

/// Before a first install, findings are left for the planner to refuse. Beside a running cluster,
/// an unfit machine is set aside like one that does not answer. In between, they are returned as
/// warnings.
pub fn judge(
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
    examinations: &BTreeMap<String, Examination>,
    observed: &mut Observed,
) -> Vec<Diagnostic> {
    let mut findings = findings(desired, facts, examinations);
    findings.retain(|finding| {
        observed
            .nodes
            .get(&finding.node)
            .is_some_and(|state| is_bare(desired, &finding.node, state))
    });
    let is_running = observed.has_served();
    let is_begun = observed.nodes.values().any(|state| state.record.is_some());
    let mut warnings = Vec::new();
    for finding in findings {
        let diagnostic = finding.diagnostic();
        if is_running {
            observed.nodes.remove(&finding.node);
            let cause = observed.unreachable.entry(finding.node);
            let cause = cause.or_insert_with(|| "it answers, but fails preflight".into());
            *cause +=
                &format!("\n  {} ({})", diagnostic.message, diagnostic.hint.unwrap_or_default());
        } else if is_begun {
            warnings.push(Diagnostic::warning(diagnostic.message).hint(finding.remedy));
        } else if let Some(state) = observed.nodes.get_mut(&finding.node) {
            state.unfit.push(diagnostic);
        }
    }
    warnings
}

fn findings(
    desired: &Desired,
    facts: &BTreeMap<String, Facts>,
    examinations: &BTreeMap<String, Examination>,
) -> Vec<Finding> {
    if examinations.is_empty() {
        return Vec::new();
    }
    let subjects = subjects(desired, facts);
    let mut findings = Vec::new();
    for &subject in subjects.iter().filter(|subject| subject.facts.record.is_none()) {
        let Some(examination) = examinations.get(&subject.node.name) else { continue };
        findings.extend(machine::check(&desired.cluster, subject, examination));
        findings.extend(ports::taken(&desired.cluster, subject, examination));
    }
    findings.extend(identities::check(&subjects));
    findings.extend(clocks::check(&subjects));
    findings.extend(ports::blocked(&desired.cluster, &subjects, examinations));
    findings.retain(|finding| {
        let machine = desired.cluster.nodes[&finding.node].machine.as_ref();
        machine.is_some_and(|machine| !machine.system.preflight.waived.contains(&finding.check))
    });
    findings.sort_by(|a, b| (&a.node, a.check).cmp(&(&b.node, b.check)));
    findings
}

/// A node may have lost its record, or have been joined by hand.
fn is_bare(desired: &Desired, name: &str, state: &NodeState) -> bool {
    let has_ca = desired.setups[name].roots.iter().any(|copy| state.text(&copy.public).is_some());
    state.record.is_none() && state.receipts.is_empty() && !state.etcd_data && !has_ca
}
