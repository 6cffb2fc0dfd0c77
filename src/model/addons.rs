//! The inventory's add-on settings, which the add-on definitions interpret.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Artifact;
use super::extension::{Extension, extension};
use crate::base::diagnostic::Origin;

#[derive(Clone, Debug, Default)]
pub struct Addons {
    /// Every add-on's enable flag, and the settings of the enabled ones; null where unset.
    pub variables: Map<String, Value>,
    pub origins: BTreeMap<&'static str, Origin>,
    /// By add-on: the release that the cluster runs.
    pub running: BTreeMap<String, Version>,
    /// By add-on: what replaces its built-in release.
    pub sources: BTreeMap<String, Vec<Artifact>>,
    pub patches: BTreeMap<String, Vec<Value>>,
    /// The base URL of a mirror that has one directory per upstream host name.
    pub mirror: Option<String>,
    /// The Helm binary for the operator's machine, if a release is installed from there.
    pub helm: Option<Artifact>,
    /// The inventory's directory, against which relative paths are resolved.
    pub folder: PathBuf,
}

impl Addons {
    pub(crate) fn get<T: Extension>(&self) -> T {
        T::load(&self.variables)
    }
}

/// By add-on: the patches that the variables for resources, placement and environment make.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WorkloadPatches(pub BTreeMap<String, Vec<Value>>);

extension!(WorkloadPatches of Cluster);

/// The prefix of an add-on's key among a record's versions.
pub const ADDON_PREFIX: &str = "addon/";
