//! Health problems on a node: which part is unhealthy, and the cause that it reports.

use super::NodeState;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::desired::Component;

pub(crate) const CORRUPT_ALARM: &str = "etcd has raised the CORRUPT alarm for this member";

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ailment {
    pub part: Part,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// It is down, or fails its check.
    Unit(String),
    /// It fails its health check.
    Component(Component),
    /// Its container keeps restarting.
    Restarts(Component),
    /// The member's data is corrupt.
    EtcdData,
    /// etcd reports corrupt data, of another member or of none in particular.
    EtcdAlarm,
    /// The API could not be read through this node.
    Api,
    /// The file system of this directory is full.
    Disk(String),
    Clock,
}

/// Ailments are stored as warnings in [`NodeState::unfit`], with the part encoded in the hint.
impl NodeState {
    pub fn note(&mut self, part: Part, cause: impl Into<String>) {
        self.unfit.push(Diagnostic::warning(cause).hint(part.label()));
    }

    pub fn ailments(&self) -> impl Iterator<Item = Ailment> {
        self.unfit.iter().filter(|it| it.severity == Severity::Warning).filter_map(|it| {
            Some(Ailment { part: Part::labelled(it.hint.as_ref()?)?, cause: it.message.clone() })
        })
    }

    pub fn cause_of(&self, part: &Part) -> Option<String> {
        self.ailments().find(|it| it.part == *part).map(|it| it.cause)
    }
}

impl Part {
    fn label(&self) -> String {
        match self {
            Self::Unit(name) => format!("unit {name}"),
            Self::Component(component) => format!("component {component}"),
            Self::Restarts(component) => format!("restarts {component}"),
            Self::EtcdData => "etcd data".into(),
            Self::EtcdAlarm => "etcd alarm".into(),
            Self::Api => "the API".into(),
            Self::Disk(path) => format!("disk {path}"),
            Self::Clock => "the clock".into(),
        }
    }

    fn labelled(label: &str) -> Option<Self> {
        match label.split_once(' ')? {
            ("unit", name) => Some(Self::Unit(name.into())),
            ("component", name) => Component::named(name).map(Self::Component),
            ("restarts", name) => Component::named(name).map(Self::Restarts),
            ("disk", path) => Some(Self::Disk(path.into())),
            _ => [Self::EtcdData, Self::EtcdAlarm, Self::Api, Self::Clock]
                .into_iter()
                .find(|part| part.label() == label),
        }
    }
}
