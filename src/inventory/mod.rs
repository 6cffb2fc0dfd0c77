//! Ansible inventories as hosts, groups and variables. Knows nothing of Kubernetes.
//!
//! [`Inventory`] holds what was written, and [`Variables`] renders it on demand.
//! See `docs/inventory.md`.

mod files;
mod graph;
mod ini;
mod jinja;
mod layer;
pub mod limits;
mod listing;
mod loader;
mod pattern;
mod precedence;
mod raw;
mod resolved;
mod strays;
mod syntax;
mod tree;
mod variables;
mod vars_dir;
mod vault;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use secrecy::{ExposeSecret, SecretString};

pub use self::files::read_text;
use self::graph::{Graph, HostId};
pub use self::layer::Definition;
use self::layer::Layer;
use self::loader::Loader;
pub use self::loader::expand_home;
use self::precedence::Profile;
pub use self::raw::Raw;
pub use self::resolved::{EvalError, Resolved};
pub use self::variables::Variables;
use self::vars_dir::VarsDir;
pub use self::vault::VaultPasswords;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};

/// The inventory options of the command line.
#[derive(Clone, Default)]
pub struct Sources {
    /// Each `-i`: a file, a directory, or a comma-separated host list.
    pub paths: Vec<PathBuf>,
    /// Each `-e`: `KEY=VALUE`, JSON, YAML or `@FILE`.
    pub extra_vars: Vec<String>,
    pub vault: VaultPasswords,
}

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    graph: Graph,
    /// One for each source, in order.
    group_vars: Vec<VarsDir>,
    host_vars: Vec<VarsDir>,
    extra_vars: Layer,
    profiles: Vec<Profile>,
    profile_of: Vec<usize>,
    loader: Loader,
    /// The secrets that lookups have read so far.
    looked_up: Arc<Mutex<Vec<SecretString>>>,
}

impl Inventory {
    /// Reads the sources as `ansible-inventory` does, except that a broken one is an error.
    pub fn load(sources: &Sources) -> Result<Self, Diagnostics> {
        let mut inventory = Self::default();
        inventory.loader.vault = sources.vault.clone();
        for path in &sources.paths {
            if let Some(dir) = inventory.loader.source(path, &mut inventory.graph)? {
                inventory.group_vars.push(VarsDir::open(&dir.join("group_vars"))?);
                inventory.host_vars.push(VarsDir::open(&dir.join("host_vars"))?);
            }
        }
        for argument in &sources.extra_vars {
            inventory.loader.extra_vars(argument, &mut inventory.extra_vars)?;
        }
        inventory.finish()
    }

    /// An inventory from the text of a file named `inventory.yaml`, without any I/O.
    pub fn from_yaml(text: &str) -> Result<Self, Diagnostics> {
        let mut inventory = Self::default();
        inventory.loader.inventory_text(text, Path::new("inventory.yaml"), &mut inventory.graph)?;
        inventory.finish()
    }

    fn finish(mut self) -> Result<Self, Diagnostics> {
        crate::base::secret::learn(self.secrets());
        self.reindex()?;
        self.warn_of_groups_listed_as_hosts();
        if self.graph.hosts.is_empty() {
            self.loader.warnings.push(Diagnostic::warning("the inventory has no hosts"));
        }
        Ok(self)
    }

    pub fn warnings(&self) -> &Diagnostics {
        &self.loader.warnings
    }

    /// A warning for each entry of `group_vars` and `host_vars` that is named after no group or
    /// host. Call it once all groups are added.
    pub(crate) fn unread_files(&self) -> Vec<Diagnostic> {
        let groups = Vec::from_iter(self.graph.groups.keys().map(|name| &**name));
        let hosts = Vec::from_iter(self.hosts());
        let of_groups = self.group_vars.iter().flat_map(|dir| dir.unread("group", &groups));
        of_groups.chain(self.host_vars.iter().flat_map(|dir| dir.unread("host", &hosts))).collect()
    }

    /// In the order of their first mention.
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.graph.hosts.keys().map(|name| &**name)
    }

    pub fn host_origin(&self, host: &str) -> Option<Origin> {
        Some(self.graph.hosts.get(host)?.origin.clone())
    }

    /// A group's hosts, those of its children included; `None` if it is not declared.
    pub fn group(&self, name: &str) -> Option<Vec<&str>> {
        Some(self.names(self.graph.members(self.graph.groups.get_index_of(name)?)))
    }

    pub fn group_origin(&self, name: &str) -> Option<Origin> {
        self.graph.groups.get(name)?.origin.clone()
    }

    /// Like Ansible's `group_by`: adds hosts to a group, new or not, whose `group_vars` then apply.
    pub fn add_to_group(&mut self, group: &str, hosts: &[String]) -> Result<(), Diagnostics> {
        let hosts = hosts.iter().map(|host| self.host_id(host)).collect::<Result<Vec<_>, _>>()?;
        let group = self.graph.add_group(group, None)?;
        hosts.into_iter().for_each(|host| self.graph.join(group, host));
        self.reindex()
    }

    /// A copy in which these values, which are never rendered, outrank all others.
    pub(crate) fn overridden(
        &self,
        variables: &serde_json::Map<String, serde_json::Value>,
    ) -> Self {
        let mut copy = self.clone();
        for (name, value) in variables {
            let raw = Raw::from_json_with(value.clone(), Raw::Unsafe);
            copy.extra_vars.set(name.as_str().into(), Origin::CommandLine, raw);
        }
        copy
    }

    /// The hosts that a `--limit` pattern stands for. A term that matches nothing is an error.
    pub fn select(&self, pattern: &str) -> Result<Vec<&str>, Diagnostic> {
        Ok(self.names(&pattern::select(&self.graph, pattern)?))
    }

    /// `inventory_dir`: the absolute directory of the file that first lists the host.
    pub fn directory(&self, host: &str) -> Option<&Path> {
        self.graph.hosts.get(host)?.source.as_ref()?.parent()
    }

    /// All text that came out of a vault or a password file so far, so that output can be redacted.
    pub fn secrets(&self) -> Vec<SecretString> {
        let looked_up = self.looked_up.lock().unwrap_or_else(PoisonError::into_inner);
        let secrets = self
            .loader
            .secrets
            .iter()
            .chain(&*looked_up)
            .map(|secret| secret.expose_secret().trim());
        let unique: indexmap::IndexSet<_> = secrets.filter(|secret| !secret.is_empty()).collect();
        unique.into_iter().map(SecretString::from).collect()
    }

    fn host_id(&self, host: &str) -> Result<HostId, Diagnostic> {
        self.graph
            .hosts
            .get_index_of(host)
            .ok_or_else(|| Diagnostic::error(format!("the inventory has no host `{host}`")))
    }

    fn names(&self, hosts: &[HostId]) -> Vec<&str> {
        hosts.iter().map(|&host| self.graph.host_name(host)).collect()
    }
}
