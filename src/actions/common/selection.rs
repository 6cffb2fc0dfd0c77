//! `--limit` and `--tags`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::project::Project;
use crate::inventory::Inventory;
use crate::model::Cluster;
use crate::plan::Scope;

/// The hosts and topics that an action may change: `--limit` and `--tags`.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    hosts: Option<BTreeSet<String>>,
    tags: Option<BTreeSet<String>>,
}

impl Selection {
    /// Every host and topic.
    pub fn all() -> Self {
        Self::default()
    }

    /// The hosts that match the Ansible pattern `limit`, and the topics in `tags`. No limit and no
    /// tags each mean all. A limit that matches no host is an error.
    pub fn new(project: &Project, limit: Option<&str>, tags: &[String]) -> Result<Self> {
        Self::within(&project.inventory, limit, tags)
    }

    pub(crate) fn within(
        inventory: &Inventory,
        limit: Option<&str>,
        tags: &[String],
    ) -> Result<Self> {
        let hosts = limit.map(|pattern| inventory.select(pattern)).transpose()?;
        ensure!(hosts.as_ref().is_none_or(|hosts| !hosts.is_empty()), "--limit matches no host");
        let tags: BTreeSet<_> = tags.iter().map(|tag| tag.trim().to_owned()).collect();
        Ok(Self {
            hosts: hosts.map(|hosts| hosts.into_iter().map(String::from).collect()),
            tags: Some(tags).filter(|tags| !tags.is_empty() && !tags.contains("all")),
        })
    }

    /// Turns host names into node names, which are known only once the nodes have answered.
    pub(crate) fn scope(&self, cluster: &Cluster) -> Result<Scope> {
        let nodes = self.hosts.as_ref().map(|hosts| {
            let placed = cluster.nodes.values().filter(|node| hosts.contains(&node.host));
            let unplaced = hosts.iter().map(|host| host.to_lowercase());
            let unplaced = unplaced.filter(|name| cluster.unplaced.contains_key(name));
            placed.map(|node| node.name.clone()).chain(unplaced).collect::<BTreeSet<_>>()
        });
        let is_empty = nodes.as_ref().is_some_and(BTreeSet::is_empty);
        ensure!(!is_empty, "none of the hosts that --limit selects is in the cluster");
        // A limit that excludes no node is dropped, so that the apply counts as a full one.
        let all = cluster.nodes.len() + cluster.unplaced.len();
        Ok(Scope { nodes: nodes.filter(|nodes| nodes.len() < all), tags: self.tags.clone() })
    }
}
