//! A preview of a drain: the pods that would be evicted, and what blocks their eviction.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::k8s::selector::LabelSelector;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Evictions {
    /// By drained node.
    pub pods: BTreeMap<String, Vec<EvictedPod>>,
    pub blockers: Vec<Blocker>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct EvictedPod {
    /// As `namespace/name`.
    pub name: String,
    /// Without one, nothing recreates the pod.
    pub has_controller: bool,
}

/// A PodDisruptionBudget that blocks evictions.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Blocker {
    /// As `namespace/name`.
    pub name: String,
    pub cause: Refusal,
    pub nodes: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub(crate) enum Refusal {
    NoDisruptionsAllowed {
        healthy: i64,
        required: i64,
    },
    /// The API evicts no pod that two PodDisruptionBudgets select.
    Overlap,
}

/// A pod that matches the drain's selector.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScheduledPod {
    pub node: String,
    pub namespace: String,
    pub name: String,
    pub phase: String,
    /// The controller's kind.
    pub controller: Option<String>,
    pub is_mirror: bool,
    pub is_terminating: bool,
    pub is_ready: bool,
    pub labels: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct PodDisruptionBudget {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Debug, Deserialize)]
struct Metadata {
    namespace: String,
    name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    /// `None` selects no pod, and an empty one all in the namespace.
    selector: Option<LabelSelector>,
    unhealthy_pod_eviction_policy: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Status {
    disruptions_allowed: i64,
    current_healthy: i64,
    desired_healthy: i64,
}

impl Evictions {
    pub fn of(nodes: &BTreeSet<&str>, pods: &[ScheduledPod], pdbs: &[PodDisruptionBudget]) -> Self {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for pdb in pdbs {
            by_namespace.entry(&pdb.metadata.namespace).or_default().push(pdb);
        }
        let mut evicted = BTreeMap::from_iter(nodes.iter().map(|it| (it.to_string(), Vec::new())));
        let mut blocked = BTreeMap::<_, BTreeSet<_>>::new();
        for pod in pods.iter().filter(|pod| pod.is_evicted()) {
            let Some(list) = evicted.get_mut(&pod.node) else { continue };
            let name = format!("{}/{}", pod.namespace, pod.name);
            list.push(EvictedPod { name, has_controller: pod.controller.is_some() });

            let neighbors = by_namespace.get(&pod.namespace).into_iter().flatten();
            let selecting = Vec::from_iter(neighbors.copied().filter(|pdb| pdb.selects(pod)));
            if let Some(cause) = refusal(pod, &selecting) {
                for pdb in selecting {
                    let name = format!("{}/{}", pod.namespace, pdb.metadata.name);
                    blocked.entry((name, cause)).or_default().insert(pod.node.clone());
                }
            }
        }
        let blocker = |((name, cause), nodes)| Blocker { name, cause, nodes };
        Self { pods: evicted, blockers: blocked.into_iter().map(blocker).collect() }
    }
}

/// The eviction API's cases, in its order:
///
/// 1. A pending or terminating pod can always be evicted.
/// 2. A pod that several PodDisruptionBudgets select can never be evicted.
/// 3. An unready pod can be evicted under `AlwaysAllow`, or while enough others are healthy.
/// 4. Any other pod needs an allowed disruption. One is enough for many pods, because the drain
///    retries while their replacements start.
fn refusal(pod: &ScheduledPod, selecting: &[&PodDisruptionBudget]) -> Option<Refusal> {
    let PodDisruptionBudget { spec, status, .. } = match selecting {
        _ if pod.phase == "Pending" || pod.is_terminating => return None,
        [] => return None,
        [only] => only,
        _ => return Some(Refusal::Overlap),
    };
    let (healthy, required) = (status.current_healthy, status.desired_healthy);
    let lets_unready_go = spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow")
        || (healthy >= required && required > 0);
    let may_go = status.disruptions_allowed > 0 || (!pod.is_ready && lets_unready_go);
    (!may_go).then_some(Refusal::NoDisruptionsAllowed { healthy, required })
}

impl ScheduledPod {
    /// A drain skips mirror and DaemonSet pods. It deletes finished pods, which disrupts nothing.
    fn is_evicted(&self) -> bool {
        !self.is_mirror
            && self.controller.as_deref() != Some("DaemonSet")
            && !matches!(&*self.phase, "Succeeded" | "Failed")
    }
}

impl PodDisruptionBudget {
    fn selects(&self, pod: &ScheduledPod) -> bool {
        self.spec.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }
}
