//! How each file and unit was before bootstrap took it over, so that it can go back to that. Nodes
//! that were set up without this record have no entries for what they owned then.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::{NewerFormat, STATE_DIR};
use crate::model::Cluster;

pub const FOUND_PATH: &str = "/var/lib/bootstrap/found.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    version: u32,
    /// `None` for a file that was not there. The content of the others is [kept aside](original_of).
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
    /// These two are the role's, which is gone by the time that they are needed.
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

/// The units that are the cluster, and that nothing else has a use for.
pub(crate) fn is_clusters_own(unit: &str) -> bool {
    ["containerd", "etcd", "kubelet"].contains(&unit) || unit.starts_with("bootstrap-")
}

/// The file that makes a unit bootstrap's, if bootstrap wrote it and there was none before.
pub(crate) fn deciding_file(cluster: &Cluster, unit: &str) -> String {
    match unit {
        "haproxy" => "/etc/haproxy/haproxy.cfg".into(),
        "keepalived" => "/etc/keepalived/keepalived.conf".into(),
        _ => format!("{}/{}", cluster.paths.unit_dir, file_name(unit)),
    }
}

/// The files of which any shows that a unit without an entry was there before bootstrap.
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
