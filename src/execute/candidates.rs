//! The binaries of a plan that the nodes may download themselves, and what is known of their speed.

use std::collections::{BTreeMap, BTreeSet};

use tokio::sync::OnceCell;
use url::Url;

use crate::base::digest::Digest;
use crate::model::{Cluster, NeverDownloads};
use crate::plan::{Operation, Plan};

#[derive(Default)]
pub(super) struct Candidates {
    /// By artifact that the nodes may download: those that need it.
    pub receivers: BTreeMap<Digest, BTreeSet<String>>,
    /// By site: whether the nodes are faster.
    pub verdicts: BTreeMap<String, OnceCell<bool>>,
    /// From the operator to the nodes, in bytes a second.
    pub link_rate: OnceCell<Option<f64>>,
}

impl Candidates {
    pub fn of(plan: &Plan, cluster: &Cluster) -> Self {
        let mut candidates = Self::default();
        for (_, step) in plan.steps() {
            let node = step.host.as_ref().and_then(|host| cluster.nodes.get(host));
            for operation in &step.operations {
                if let Operation::Upload { binaries, .. } = operation
                    && let Some(site) = public_site(&binaries.artifact.url)
                    && let Some(node) = node
                    && node.machine.as_ref().is_some_and(|it| !it.supply.on_node)
                {
                    candidates.verdicts.entry(site).or_default();
                    let receivers =
                        candidates.receivers.entry(binaries.artifact.digest).or_default();
                    receivers.insert(node.name.clone());
                }
            }
        }
        let refuses = |name: &String| {
            cluster.nodes[name].machine.as_ref().is_some_and(|it| it.get::<NeverDownloads>().0)
        };
        candidates.receivers.retain(|_, nodes| !nodes.iter().any(refuses));
        candidates
    }
}

/// `None` for a URL that may hold credentials, which a node gets only if the inventory says so.
pub(super) fn public_site(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|it| matches!(it.scheme(), "http" | "https"))?;
    let is_public = url.username().is_empty() && url.password().is_none() && url.query().is_none();
    is_public.then(|| url.origin().ascii_serialization())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_url_without_credentials_goes_to_a_node_unasked() {
        assert_eq!(public_site("https://dl.k8s.io/a/b").as_deref(), Some("https://dl.k8s.io"));
        for url in ["https://me:pw@a/b", "https://token@a/b", "https://a/b?sig=1", "file:///a"] {
            assert_eq!(public_site(url), None, "{url}");
        }
    }
}
