//! The graph of hosts and groups. Both are identified by index.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};

use super::layer::Layer;
use super::syntax::host_range;
use super::{Raw, limits};
use crate::base::diagnostic::{Diagnostic, Origin};

pub type HostId = usize;
pub type GroupId = usize;
pub const ALL: GroupId = 0;
pub const UNGROUPED: GroupId = 1;

#[derive(Clone, Debug)]
pub struct Graph {
    pub hosts: IndexMap<Arc<str>, Host>,
    pub groups: IndexMap<Arc<str>, Group>,
    /// The absolute path of the file that is being read.
    pub source: Option<Arc<Path>>,
    /// Mentions of hosts and of their variables so far.
    pub entries: usize,
}

#[derive(Clone, Debug)]
pub struct Host {
    pub origin: Origin,
    pub source: Option<Arc<Path>>,
    /// The groups that list it directly.
    pub groups: Vec<GroupId>,
    pub vars: Layer,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub origin: Option<Origin>,
    pub hosts: IndexSet<HostId>,
    pub children: IndexSet<GroupId>,
    pub vars: Layer,
    parents: Vec<GroupId>,
    priority: Option<i64>,
    /// The longest path from `all`.
    depth: usize,
    members: OnceLock<Vec<HostId>>,
}

impl Default for Graph {
    fn default() -> Self {
        let groups = ["all", "ungrouped"].map(|name| (name.into(), Group::default())).into();
        let mut graph = Self { hosts: IndexMap::new(), groups, source: None, entries: 0 };
        graph.add_child(ALL, UNGROUPED);
        graph
    }
}

fn limit_exceeded(limit: usize, of: &str, origin: impl Into<Option<Origin>>) -> Diagnostic {
    Diagnostic::error(format!("the inventory exceeds the limit of {limit} {of}")).at(origin)
}

impl Graph {
    pub fn host_name(&self, host: HostId) -> &str {
        self.hosts.get_index(host).expect("hosts are never removed").0
    }

    pub fn group_name(&self, group: GroupId) -> &str {
        self.groups.get_index(group).expect("groups are never removed").0
    }

    pub fn add_group(&mut self, name: &str, origin: Option<Origin>) -> Result<GroupId, Diagnostic> {
        if self.groups.len() >= limits::GROUPS && !self.groups.contains_key(name) {
            return Err(limit_exceeded(limits::GROUPS, "groups", origin));
        }
        let entry = self.groups.entry(name.into());
        let id = entry.index();
        let group = entry.or_default();
        group.origin = group.origin.take().or(origin);
        Ok(id)
    }

    pub fn add_child(&mut self, parent: GroupId, child: GroupId) {
        if self.groups[parent].children.insert(child) {
            self.groups[child].parents.push(parent);
        }
    }

    pub fn join(&mut self, group: GroupId, host: HostId) {
        if self.groups[group].hosts.insert(host) {
            self.hosts[host].groups.push(group);
        }
    }

    /// Adds every host that a name with ranges stands for.
    pub fn add_hosts(
        &mut self,
        group: GroupId,
        pattern: &str,
        origin: &Origin,
        vars: &[(Arc<str>, Origin, Raw)],
    ) -> Result<(), Diagnostic> {
        let (names, port) =
            host_range::expand(pattern).map_err(|error| error.at(origin.clone()))?;
        self.entries += names.len() * (1 + vars.len());
        if self.entries > limits::ENTRIES {
            return Err(limit_exceeded(
                limits::ENTRIES,
                "host entries and host variables",
                origin.clone(),
            ));
        }
        for name in &names {
            let host = self.add_host(name, port, origin)?;
            self.join(group, host);
            // Ansible gives a host's variables to the group of the same name, if there is one.
            let namesake = self.groups.get_index_of(name.as_str());
            for (name, origin, raw) in vars.iter().cloned() {
                match namesake {
                    Some(group) => self.set_group_var(group, name, origin, raw)?,
                    None => self.hosts[host].vars.set(name, origin, raw),
                }
            }
        }
        Ok(())
    }

    fn add_host(
        &mut self,
        name: &str,
        port: Option<u64>,
        origin: &Origin,
    ) -> Result<HostId, Diagnostic> {
        if let Some(host) = self.hosts.get_index_of(name) {
            return Ok(host);
        }
        if self.hosts.len() >= limits::HOSTS {
            return Err(limit_exceeded(limits::HOSTS, "hosts", origin.clone()));
        }
        let mut vars = Layer::default();
        if let Some(port) = port.filter(|&port| port != 0) {
            vars.set("ansible_port".into(), origin.clone(), Raw::from_json(port.into()));
        }
        let host =
            Host { origin: origin.clone(), source: self.source.clone(), groups: Vec::new(), vars };
        Ok(self.hosts.insert_full(name.into(), host).0)
    }

    pub fn set_group_var(
        &mut self,
        group: GroupId,
        name: Arc<str>,
        origin: Origin,
        raw: Raw,
    ) -> Result<(), Diagnostic> {
        if &*name == "ansible_group_priority" {
            let priority = match &raw {
                Raw::Number { value, .. } => value.as_f64().map(|priority| priority as i64),
                Raw::Text(text) => text.trim().parse().ok(),
                _ => None,
            };
            let invalid =
                || Diagnostic::error("`ansible_group_priority` must be a whole number").at(origin);
            self.groups[group].priority = Some(priority.ok_or_else(invalid)?);
        } else {
            self.groups[group].vars.set(name, origin, raw);
        }
        Ok(())
    }

    /// Puts every group under `all`, and every host without a group in `ungrouped`. Call after any
    /// change.
    pub fn reindex(&mut self) -> Result<(), Diagnostic> {
        for group in 0..self.groups.len() {
            self.groups[group].members.take();
            if group != ALL && self.groups[group].parents.is_empty() {
                self.add_child(ALL, group);
            }
        }
        for host in 0..self.hosts.len() {
            if self.hosts[host].groups.iter().any(|&group| group > UNGROUPED) {
                self.hosts[host].groups.retain(|&group| group != UNGROUPED);
            } else if !self.hosts[host].groups.contains(&UNGROUPED)
                && let Some(namesake) = self.groups.get_index_of(self.host_name(host))
            {
                // Here too Ansible takes the group for the host of the same name.
                self.add_child(UNGROUPED, namesake);
            } else {
                self.join(UNGROUPED, host);
            }
        }
        self.groups[UNGROUPED].hosts.retain(|&host| self.hosts[host].groups.contains(&UNGROUPED));
        self.measure_depths()
    }

    fn measure_depths(&mut self) -> Result<(), Diagnostic> {
        let mut waiting: Vec<_> = self.groups.values().map(|group| group.parents.len()).collect();
        let mut ready = if waiting[ALL] == 0 { vec![ALL] } else { Vec::new() };
        while let Some(parent) = ready.pop() {
            let depth = self.groups[parent].depth;
            if depth > limits::NESTING {
                return Err(limit_exceeded(
                    limits::NESTING,
                    "levels of groups",
                    self.groups[parent].origin.clone(),
                ));
            }
            for child in self.groups[parent].children.clone() {
                self.groups[child].depth = self.groups[child].depth.max(depth + 1);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(child);
                }
            }
        }
        waiting
            .iter()
            .position(|&parents| parents > 0)
            .map_or(Ok(()), |stuck| Err(self.cycle_above(stuck, &waiting)))
    }

    fn cycle_above(&self, mut group: GroupId, waiting: &[usize]) -> Diagnostic {
        let mut path = IndexSet::new();
        while path.insert(group) {
            group = self.groups[group]
                .parents
                .iter()
                .copied()
                .find(|&parent| waiting[parent] > 0)
                .unwrap_or(group);
        }
        let cycle = path.iter().skip_while(|&&step| step != group).chain([&group]);
        let origin = cycle.clone().find_map(|&step| self.groups[step].origin.clone());
        let names: Vec<_> = cycle.map(|&step| self.group_name(step)).collect();
        Diagnostic::error(format!("a group contains itself: {}", names.join(" is in "))).at(origin)
    }

    /// A group's own hosts and then those of its descendants, level by level.
    pub fn members(&self, group: GroupId) -> &[HostId] {
        self.groups[group].members.get_or_init(|| {
            let family = self.reach([group], |group| group.children.iter().copied());
            let hosts: IndexSet<_> =
                family.iter().flat_map(|&group| &self.groups[group].hosts).copied().collect();
            hosts.into_iter().collect()
        })
    }

    /// These groups and their ancestors, without `all`, lowest precedence first.
    pub fn lineage(&self, groups: &[GroupId]) -> Vec<GroupId> {
        let ancestors = self.reach(groups.iter().copied(), |group| group.parents.iter().copied());
        let mut lineage: Vec<_> = ancestors.into_iter().filter(|&group| group != ALL).collect();
        lineage.sort_by_key(|&id| {
            (self.groups[id].depth, self.groups[id].priority.unwrap_or(1), self.group_name(id))
        });
        lineage
    }

    fn reach<'a, Next: Iterator<Item = GroupId>>(
        &'a self,
        start: impl IntoIterator<Item = GroupId>,
        next: impl Fn(&'a Group) -> Next,
    ) -> IndexSet<GroupId> {
        let mut reached = IndexSet::from_iter(start);
        let mut visited = 0;
        while let Some(&group) = reached.get_index(visited) {
            reached.extend(next(&self.groups[group]));
            visited += 1;
        }
        reached
    }
}
