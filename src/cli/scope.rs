//! `--limit` and `--tags`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::inventory::Inventory;
use crate::model::Cluster;
use crate::plan::Scope;

#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Change only the hosts that match this Ansible pattern
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,

    /// Change only these topics, which a plan shows in brackets; repeatable
    #[arg(short, long, value_name = "LIST", value_delimiter = ',')]
    tags: Vec<String>,
}

/// The options, checked against the inventory. Which node a host is, only the cluster tells.
pub struct Selection {
    hosts: Option<BTreeSet<String>>,
    tags: Option<BTreeSet<String>>,
}

impl ScopeArgs {
    pub fn select(&self, inventory: &Inventory) -> Result<Selection> {
        let tags: BTreeSet<_> = self.tags.iter().map(|tag| tag.trim().to_owned()).collect();
        Ok(Selection {
            tags: Some(tags).filter(|tags| !tags.is_empty() && !tags.contains("all")),
            ..Selection::of_hosts(inventory, self.limit.as_deref())?
        })
    }
}

impl Selection {
    pub fn of_hosts(inventory: &Inventory, limit: Option<&str>) -> Result<Self> {
        let hosts = limit.map(|pattern| inventory.select(pattern)).transpose()?;
        ensure!(hosts.as_ref().is_none_or(|hosts| !hosts.is_empty()), "--limit leaves no host");
        Ok(Self {
            hosts: hosts.map(|hosts| hosts.into_iter().map(String::from).collect()),
            tags: None,
        })
    }
    pub fn scope(&self, cluster: &Cluster) -> Result<Scope> {
        let nodes = self.hosts.as_ref().map(|hosts| {
            let placed = cluster.nodes.values().filter(|node| hosts.contains(&node.host));
            let unplaced = hosts.iter().map(|host| host.to_lowercase());
            let unplaced = unplaced.filter(|name| cluster.unplaced.contains_key(name));
            placed.map(|node| node.name.clone()).chain(unplaced).collect::<BTreeSet<_>>()
        });
        let is_empty = nodes.as_ref().is_some_and(BTreeSet::is_empty);
        ensure!(!is_empty, "none of the hosts that --limit selects is in the cluster");
        // A limit that leaves nobody out is none, so that the apply counts as a full one.
        let all = cluster.nodes.len() + cluster.unplaced.len();
        Ok(Scope { nodes: nodes.filter(|nodes| nodes.len() < all), tags: self.tags.clone() })
    }
}
