//! What the inventory says about add-ons. Their declarations give it meaning.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;
use serde_json::{Map, Value};

use super::Artifact;
use crate::base::diagnostic::Origin;

#[derive(Clone, Debug, Default)]
pub struct Addons {
    /// Every switch, and the settings of what is switched on; null where one has no value.
    pub variables: Map<String, Value>,
    pub origins: BTreeMap<&'static str, Origin>,
    /// By add-on: the release that the cluster runs.
    pub running: BTreeMap<String, Version>,
    /// By add-on: what replaces its built-in release.
    pub sources: BTreeMap<String, Vec<Artifact>>,
    pub patches: BTreeMap<String, Vec<Value>>,
    /// Has a folder for each site, with its host's name.
    pub mirror: Option<String>,
    /// For the operator's machine, if a release runs there.
    pub helm: Option<Artifact>,
    /// The inventory's, where relative paths start.
    pub folder: PathBuf,
}

/// Starts the name under which a record keeps an add-on's release.
pub const ADDON_PREFIX: &str = "addon/";
