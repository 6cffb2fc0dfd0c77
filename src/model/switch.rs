//! The progress of a CNI switch, stored in a ConfigMap. See `docs/formats.md`.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Cni;
use crate::k8s::object::{self, NAMESPACE, ObjectId};

/// The name of the ConfigMap.
pub const NOTE: &str = "bootstrap-network-switch";
const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(clippy::upper_case_acronyms, reason = "they are shown and stored under these names")]
pub enum Phase {
    Preparing,
    WaitingForAgents,
    EnablingTargetCNI,
    DisablingCurrentCNI,
    CleaningNodes,
    WaitingTargetCNI,
    RestartingPods,
    Verifying,
    Completed,
}

impl Phase {
    pub const ALL: [Self; 9] = [
        Self::Preparing,
        Self::WaitingForAgents,
        Self::EnablingTargetCNI,
        Self::DisablingCurrentCNI,
        Self::CleaningNodes,
        Self::WaitingTargetCNI,
        Self::RestartingPods,
        Self::Verifying,
        Self::Completed,
    ];
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub version: u32,
    pub from: Cni,
    pub to: Cni,
    /// The current phase. All earlier ones are finished.
    pub phase: Phase,
    /// The original settings of the webhooks that the switch may have suspended.
    pub webhooks: Vec<Webhook>,
    /// Why the last run failed, by node; the key `cluster` is for failures of no single node.
    pub failures: BTreeMap<String, String>,
}

/// An admission webhook that rejects new pods while its backend is unreachable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Webhook {
    pub configuration: ObjectId,
    pub name: String,
    pub timeout_seconds: u64,
    /// `None` if no controller would bring a ready pod back.
    pub pods: Option<Pods>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pods {
    pub namespace: String,
    pub selector: String,
}

impl Progress {
    pub fn new(from: Cni, to: Cni) -> Self {
        Self {
            version: VERSION,
            from,
            to,
            phase: Phase::Preparing,
            webhooks: Vec::new(),
            failures: BTreeMap::new(),
        }
    }

    pub fn of(note: &Value) -> Result<Self> {
        let damaged = || format!("the ConfigMap {}/{NOTE} is damaged", NAMESPACE);
        let document: Value =
            serde_json::from_str(note["data"]["progress"].as_str().unwrap_or_default())
                .with_context(damaged)?;
        ensure!(
            document["version"].as_u64().is_none_or(|version| version <= VERSION.into()),
            "a newer bootstrap switched this cluster's CNI; upgrade bootstrap"
        );
        serde_json::from_value(document).with_context(damaged)
    }

    pub fn note(&self) -> Value {
        object::config_map(
            NOTE,
            json!({ "progress": serde_json::to_string_pretty(self).expect("it serialises") }),
        )
    }

    pub fn finished(&self) -> impl Iterator<Item = Phase> {
        Phase::ALL.into_iter().filter(|phase| *phase < self.phase)
    }

    /// Whether pods may have lost their network.
    pub fn has_begun(&self) -> bool {
        self.phase >= Phase::EnablingTargetCNI
    }
}
