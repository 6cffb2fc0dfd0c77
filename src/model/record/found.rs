//! The state of each file and unit before bootstrap took it over, so that it can be restored. A
//! node that was set up before this record existed has no entries for what bootstrap owned then.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::{NewerFormat, STATE_DIR};
use crate::model::Cluster;

pub const FOUND_PATH: &str = "/var/lib/bootstrap/found.json";
/// Identifies bootstrap's files even if the node's record is lost.
pub(crate) const MANAGED_MARKER: &str = "Managed by bootstrap";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    version: u32,
    /// `None` for a file that did not exist. The others' content is saved at [`original_of`].
    pub files: BTreeMap<String, Option<FoundFile>>,
    pub units: BTreeMap<String, FoundUnit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoundFile {
    pub mode: u32,
    /// User and group.
    pub owner: (u32, u32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoundUnit {
    pub enabled: bool,
    pub active: bool,
    /// `inputs` and `reload` are copied from the role, which is gone by the time they are needed.
    pub inputs: Vec<String>,
    pub reload: bool,
}

impl Default for Found {
    fn default() -> Self {
        Self { version: VERSION, files: BTreeMap::new(), units: BTreeMap::new() }
    }
}

impl Found {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let damaged = || format!("{FOUND_PATH} is damaged; delete it");
        let document: serde_json::Value = serde_json::from_str(text).with_context(damaged)?;
        if let Some(version) = document["version"].as_u64().filter(|it| *it > VERSION.into()) {
            bail!(NewerFormat { path: FOUND_PATH, version });
        }
        serde_json::from_value(document).with_context(damaged)
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record serialises") + "\n"
    }
}

pub fn original_of(path: &str) -> String {
    format!("{STATE_DIR}/originals{path}")
}

/// Whether the unit exists only to run the cluster.
pub(crate) fn is_clusters_own(unit: &str) -> bool {
    ["containerd", "etcd", "kubelet"].contains(&unit) || unit.starts_with("bootstrap-")
}

/// The file that decides who owns a unit: bootstrap does, if it created this file.
pub(crate) fn deciding_file(cluster: &Cluster, unit: &str) -> String {
    match unit {
        "haproxy" => "/etc/haproxy/haproxy.cfg".into(),
        "keepalived" => "/etc/keepalived/keepalived.conf".into(),
        _ => format!("{}/{}", cluster.paths.unit_dir, file_name(unit)),
    }
}

/// For a unit without an entry: files, any one of which shows that it predates bootstrap.
pub(crate) fn evidence_of(cluster: &Cluster, unit: &str) -> Vec<String> {
    if is_clusters_own(unit) {
        return Vec::new();
    }
    let file = deciding_file(cluster, unit);
    let vendors = ["/usr/lib", "/lib"].map(|it| format!("{it}/systemd/system/{}", file_name(unit)));
    let vendors = vendors.into_iter().filter(|_| file.starts_with(&cluster.paths.unit_dir));
    vendors.chain([original_of(&file)]).collect()
}

fn file_name(unit: &str) -> String {
    let kinds = [".service", ".timer", ".socket", ".mount", ".automount", ".path", ".target"];
    if kinds.iter().any(|kind| unit.ends_with(kind)) {
        unit.into()
    } else {
        format!("{unit}.service")
    }
}
