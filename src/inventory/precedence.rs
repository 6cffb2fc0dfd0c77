//! Which definitions apply to a host, and which of them wins.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Inventory;
use super::graph::{ALL, GroupId, HostId};
use super::layer::{Definition, Layer};
use crate::base::diagnostic::{Diagnostic, Diagnostics};

/// The variable layers shared by all hosts with the same groups.
#[derive(Clone, Debug)]
pub struct Profile {
    pub groups: Vec<GroupId>,
    /// The non-empty layers, lowest precedence first.
    layers: Vec<GroupLayer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum GroupLayer {
    Inline(GroupId),
    Dir(usize, GroupId),
}

impl Inventory {
    /// Assigns hosts to profiles and loads their variable files. Call after any change to groups.
    pub(super) fn reindex(&mut self) -> Result<(), Diagnostics> {
        self.graph.reindex()?;
        let mut errors = Diagnostics::default();
        let mut known = HashMap::new();
        self.profiles.clear();
        self.profile_of.clear();
        for host in 0..self.graph.hosts.len() {
            let mut groups = self.graph.hosts[host].groups.clone();
            groups.sort_unstable();
            let profile = *known.entry(groups).or_insert_with_key(|groups| {
                let profile = self.new_profile(groups, &mut errors);
                self.profiles.push(profile);
                self.profiles.len() - 1
            });
            self.profile_of.push(profile);
            for dir in &mut self.host_vars {
                dir.load(host, self.graph.host_name(host), &mut self.loader, &mut errors);
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn new_profile(&mut self, own_groups: &[GroupId], errors: &mut Diagnostics) -> Profile {
        let groups = self.graph.lineage(own_groups);
        for dir in &mut self.group_vars {
            for &group in [ALL].iter().chain(&groups) {
                dir.load(group, self.graph.group_name(group), &mut self.loader, errors);
            }
        }
        let dirs = 0..self.group_vars.len();
        let layers = ([ALL].iter().chain(&groups).map(|&group| GroupLayer::Inline(group)))
            .chain(dirs.clone().map(|dir| GroupLayer::Dir(dir, ALL)))
            .chain(
                dirs.flat_map(|dir| groups.iter().map(move |&group| GroupLayer::Dir(dir, group))),
            )
            .filter(|&layer| self.group_layer(layer).is_some_and(|layer| !layer.is_empty()))
            .collect();
        Profile { groups, layers }
    }

    /// A group's name under a plain `[section]` is a common mistake for `[section:children]`.
    pub(super) fn warn_of_groups_listed_as_hosts(&mut self) {
        for (name, host) in &self.graph.hosts {
            if self.graph.groups.get_index_of(name).is_some_and(|group| {
                !self.graph.lineage(&host.groups).contains(&group)
                    && !self.graph.members(group).is_empty()
            }) {
                let warning =
                    Diagnostic::warning(format!("`{name}` is a group, but is listed as a host"));
                self.loader.warnings.push(
                    warning
                        .at(host.origin.clone())
                        .hint("groups inside a group go under `children`"),
                );
            }
        }
    }

    fn group_layer(&self, layer: GroupLayer) -> Option<&Layer> {
        match layer {
            GroupLayer::Inline(group) => Some(&self.graph.groups[group].vars),
            GroupLayer::Dir(dir, group) => self.group_vars[dir].layer(group),
        }
    }

    pub(super) fn shared_layers(&self, profile: usize) -> impl DoubleEndedIterator<Item = &Layer> {
        self.profiles[profile].layers.iter().filter_map(|&layer| self.group_layer(layer))
    }

    pub(super) fn own_layers(&self, host: HostId) -> impl DoubleEndedIterator<Item = &Layer> {
        [&self.graph.hosts[host].vars]
            .into_iter()
            .chain(self.host_vars.iter().filter_map(move |dir| dir.layer(host)))
    }

    /// Lowest precedence first.
    pub(super) fn layers(&self, host: HostId) -> impl DoubleEndedIterator<Item = &Layer> {
        self.shared_layers(self.profile_of[host])
            .chain(self.own_layers(host))
            .chain([&self.extra_vars])
    }

    pub(super) fn winner(&self, host: HostId, name: &str) -> Option<Definition<'_>> {
        self.layers(host).rev().find_map(|layer| layer.get(name))
    }

    /// Every definition of one variable for a host: the winner, and then those that it overrides.
    pub fn explain(&self, host: &str, name: &str) -> Option<Vec<Definition<'_>>> {
        let history = self.layers(self.graph.hosts.get_index_of(host)?).flat_map(Layer::history);
        let mut definitions: Vec<_> =
            history.filter(|definition| definition.name == name).rev().collect();
        let mut seen = HashSet::new();
        definitions.retain(|definition| {
            seen.insert((definition.origin, definition.raw.to_json().to_string()))
        });
        Some(definitions)
    }

    /// Every definition that applies to some host, overridden or not, once each and unrendered.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        let shared: BTreeSet<_> =
            self.profiles.iter().flat_map(|profile| &profile.layers).collect();
        let mut seen = HashSet::new();
        (shared.into_iter().filter_map(|&layer| self.group_layer(layer)))
            .chain((0..self.graph.hosts.len()).flat_map(|host| self.own_layers(host)))
            .chain([&self.extra_vars])
            .flat_map(Layer::history)
            // One line can reach many hosts, through a range or an alias.
            .filter(move |definition| {
                seen.insert((
                    definition.name,
                    definition.origin,
                    definition.raw.to_json().to_string(),
                ))
            })
    }
}
