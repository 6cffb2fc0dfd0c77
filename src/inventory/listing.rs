//! The JSON that `ansible-inventory` prints. Hosts are serialised one at a time.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::graph::{ALL, GroupId, HostId};
use super::layer::Layer;
use super::{Inventory, Raw};

/// Names that Ansible keeps for itself, and leaves out even where an inventory sets them.
const RESERVED: [&str; 18] = [
    "ansible_config_file",
    "ansible_diff_mode",
    "ansible_facts",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_playbook_python",
    "ansible_run_tags",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "group_names",
    "groups",
    "inventory_dir",
    "inventory_file",
    "inventory_hostname",
    "inventory_hostname_short",
    "playbook_dir",
];

#[derive(Serialize)]
#[serde(untagged)]
enum Section<'a> {
    Meta {
        hostvars: HostVars<'a>,
    },
    Group {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        children: Vec<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        hosts: Vec<&'a str>,
    },
}

struct HostVars<'a>(&'a Inventory);

impl Serialize for HostVars<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut hosts: Vec<_> = self.0.hosts().zip(0..).collect();
        hosts.sort_unstable();
        let hosts = hosts.into_iter().map(|(name, host)| (name, self.0.unrendered(host)));
        serializer.collect_map(hosts.filter(|(_, vars)| !vars.is_empty()))
    }
}

impl Inventory {
    /// What `ansible-inventory --list` prints.
    pub fn listing(&self) -> impl Serialize {
        let groups = (0..self.graph.groups.len())
            .filter_map(|group| Some((self.graph.group_name(group), self.section(group)?)));
        groups
            .chain([("_meta", Section::Meta { hostvars: HostVars(self) })])
            .collect::<BTreeMap<_, _>>()
    }

    /// What `ansible-inventory --host` prints.
    pub fn host_listing(&self, host: &str) -> Option<impl Serialize> {
        Some(self.unrendered(self.graph.hosts.get_index_of(host)?))
    }

    fn section(&self, id: GroupId) -> Option<Section<'_>> {
        let group = &self.graph.groups[id];
        let children: Vec<_> =
            group.children.iter().map(|&child| self.graph.group_name(child)).collect();
        let hosts: Vec<_> = group
            .hosts
            .iter()
            .filter(|_| id != ALL)
            .map(|&host| self.graph.host_name(host))
            .collect();
        (!children.is_empty() || !hosts.is_empty()).then_some(Section::Group { children, hosts })
    }

    fn unrendered(&self, host: HostId) -> BTreeMap<&str, &Raw> {
        let mut vars = BTreeMap::new();
        vars.extend(
            self.layers(host)
                .flat_map(Layer::history)
                .map(|definition| (definition.name, definition.raw)),
        );
        for name in RESERVED {
            vars.remove(name);
        }
        vars
    }
}
