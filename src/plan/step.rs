//! A step: operations that run in order on one node, and what a reviewer is told about them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Lifecycle, Operation};
use crate::base::text::Text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// The node whose state the step is about; `None` for the cluster as a whole.
    pub subject: Option<String>,
    /// The node that runs it; `None` for the operator's machine.
    pub host: Option<String>,
    /// The role or part of the cluster, which `--tags` selects.
    pub topic: String,
    /// Imperative, and without the node's name, so that equal steps on many nodes fold into one.
    pub title: String,
    pub kind: Kind,
    pub reasons: Vec<String>,
    pub changes: Vec<Change>,
    pub operations: Vec<Operation>,
    pub disruption: Option<Disruption>,
    pub undo: Option<Undo>,
    /// Why the step needs confirmation, as in "drains nodes".
    pub hazard: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Changes the cluster. Only these make a plan "pending".
    Change,
    /// Waits for health.
    Wait,
    /// Prepares for other steps, and is dropped with the last one that needs it.
    Support,
    /// Updates bootstrap's own records.
    Record,
    /// Does nothing; it only keeps others in order.
    Barrier,
}

/// One thing that a step changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Change {
    pub action: Action,
    /// A path, an object, `package haproxy`, `service kubelet`.
    pub target: String,
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Remove,
    Start,
    Restart,
    Reload,
    Stop,
    Run,
}

/// Never holds a key or token that bootstrap made.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Detail {
    None,
    /// Shown as a unified diff.
    Text {
        before: Text,
        after: Text,
    },
    /// Short lines, such as a certificate's names and dates.
    Notes(Vec<String>),
    /// It depends on the output of an earlier step.
    KnownAfterApply,
}

/// What is out of service while a step runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Disruption {
    pub class: Class,
    /// It is down already, so the step cannot make things worse.
    pub repair: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    EtcdMember,
    EtcdMembership,
    ApiServer,
    LoadBalancer,
    /// Any other service or pod.
    Service,
}

/// If the step fails, the files are put back as they were and the operations run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Undo {
    /// Runs before the files are put back.
    pub before: Vec<Operation>,
    pub paths: BTreeSet<String>,
    pub after: Vec<Operation>,
}

impl Step {
    /// A step that runs on the node that it is about.
    pub fn on(node: &str, topic: &str, title: impl Into<String>) -> Self {
        Self { subject: Some(node.into()), host: Some(node.into()), ..Self::local(topic, title) }
    }

    /// A step about the whole cluster, which a node runs for it.
    pub fn through(host: &str, topic: &str, title: impl Into<String>) -> Self {
        Self { host: Some(host.into()), ..Self::local(topic, title) }
    }

    pub fn local(topic: &str, title: impl Into<String>) -> Self {
        Self {
            subject: None,
            host: None,
            topic: topic.into(),
            title: title.into(),
            kind: Kind::Change,
            reasons: Vec::new(),
            changes: Vec::new(),
            operations: Vec::new(),
            disruption: None,
            undo: None,
            hazard: None,
        }
    }

    /// A step that passes once the operator says yes.
    pub(crate) fn asking(topic: &str, title: String, question: String) -> Self {
        Self::local(topic, title).doing(Operation::Run(question))
    }

    /// On the operator's machine, there is no shell to run a text in, so it is a question.
    pub(crate) fn question(&self) -> Option<&str> {
        match &self.operations[..] {
            [Operation::Run(question)] if self.host.is_none() => Some(question),
            _ => None,
        }
    }

    pub fn barrier() -> Self {
        Self::local("", "").kind(Kind::Barrier)
    }

    #[must_use]
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    #[must_use]
    pub fn about(self, node: &str) -> Self {
        Self { subject: Some(node.into()), ..self }
    }

    #[must_use]
    pub fn because(mut self, reason: impl Into<String>) -> Self {
        self.reason(reason);
        self
    }

    #[must_use]
    pub fn doing(mut self, operation: Operation) -> Self {
        self.operations.push(operation);
        self
    }

    #[must_use]
    pub(super) fn performing(self, operation: Lifecycle) -> Self {
        self.doing(Operation::Lifecycle(operation))
    }

    #[must_use]
    pub(super) fn with_hazard(self, hazard: &'static str) -> Self {
        Self { hazard: Some(hazard), ..self }
    }

    pub fn reason(&mut self, reason: impl Into<String>) {
        let reason = reason.into();
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    pub fn change(&mut self, action: Action, target: impl Into<String>, detail: Detail) {
        self.changes.push(Change { action, target: target.into(), detail });
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// `cp1: restart etcd`
    pub fn label(&self) -> String {
        format!("{}: {}", self.subject.as_deref().unwrap_or("cluster"), self.title)
    }
}
