//! The pods that a plan's drains will evict, and the PodDisruptionBudgets in their way.

use serde::Serialize;

use crate::cli::output::redact::redact;
use crate::cli::output::words::{self, count};
use crate::cli::output::{Page, Tone};
use crate::state::{Blocker, EvictedPod, Evictions, Refusal};

/// How many nodes, and pods of each, are named without `--diff`.
const NODES: usize = 10;
const PODS: usize = 10;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Preview {
    Known(Evictions),
    Unknown { unknown: String },
}

impl Preview {
    pub fn new(evictions: &anyhow::Result<Evictions>) -> Self {
        match evictions {
            Ok(evictions) => Self::Known(evictions.clone()),
            Err(error) => Self::Unknown { unknown: redact(&format!("{error:#}")) },
        }
    }

    pub fn page(&self, in_full: bool) -> Page {
        let (most_nodes, most_pods) =
            if in_full { (usize::MAX, usize::MAX) } else { (NODES, PODS) };
        let mut page = Page::of(Tone::Strong, "Evictions");
        if let Self::Known(Evictions { pods, .. }) = self {
            for (node, pods) in pods.iter().take(most_nodes) {
                page.add(2, Tone::Plain, format!("{node}: {}", count(pods.len(), "pod")));
                page.append(list(pods, most_pods));
            }
            let rest = Vec::from_iter(pods.values().skip(most_nodes));
            if !rest.is_empty() {
                let (pods, nodes) = (total(rest.iter().copied()), count(rest.len(), "more node"));
                page.add(2, Tone::Faint, format!("and {pods} on {nodes}; --diff lists them"));
            }
        }
        self.warnings().iter().for_each(|warning| page.add(2, Tone::Bad, warning));
        page
    }

    /// One sentence for all nodes.
    pub fn total(&self) -> Option<String> {
        let Self::Known(Evictions { pods, .. }) = self else { return None };
        let (nodes, all) = (count(pods.len(), "node"), total(pods.values()));
        Some(match pods.values().flatten().filter(|pod| !pod.has_controller).count() {
            0 => format!("Draining {nodes} evicts {all}."),
            lost => {
                format!("Draining {nodes} evicts {all}, {lost} without a controller.")
            }
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        match self {
            Self::Known(evictions) => evictions.blockers.iter().map(warning).collect(),
            Self::Unknown { unknown } => {
                vec![format!("Evicted pods and PodDisruptionBudgets are unknown: {unknown}")]
            }
        }
    }
}

fn total<'a>(lists: impl Iterator<Item = &'a Vec<EvictedPod>>) -> String {
    count(lists.map(Vec::len).sum(), "pod")
}

/// Pods that are lost for good come first, so that folding hides them last.
fn list(pods: &[EvictedPod], most: usize) -> Page {
    let (mut page, mut sorted) = (Page::default(), Vec::from_iter(pods));
    sorted.sort_by_key(|pod| (pod.has_controller, &pod.name));
    for EvictedPod { name, has_controller } in sorted.into_iter().take(most) {
        match has_controller {
            true => page.add(4, Tone::Plain, name),
            false => page.add(4, Tone::Caution, format!("{name} (no controller recreates it)")),
        }
    }
    if pods.len() > most {
        page.add(4, Tone::Faint, format!("and {} more", pods.len() - most));
    }
    page
}

fn warning(Blocker { name, cause, nodes }: &Blocker) -> String {
    let cause = match cause {
        Refusal::NoDisruptionsAllowed { healthy, required } => {
            format!("it allows no disruptions ({healthy} healthy, {required} required)")
        }
        Refusal::Overlap => "another one selects the same pods, so none can be evicted".into(),
    };
    let nodes = words::some_nodes(nodes.iter().map(String::as_str));
    format!("PodDisruptionBudget {name} will block the drain of {nodes}: {cause}")
}
