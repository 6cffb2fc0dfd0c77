//! The add-on file format; see `docs/addons.md`.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use crate::base::digest::Digest;
pub(super) use crate::desired::declaration::Entry;

pub const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AddonFile {
    pub version: Option<u32>,
    pub when: Option<String>,
    /// Add-ons that must be healthy first. Defaults to CoreDNS, which implies a working CNI.
    pub after: Option<Vec<String>>,
    pub notice: Option<String>,
    /// The inventory's variables that the add-on reads, with their defaults.
    #[serde(default)]
    pub vars: Map<String, Value>,
    /// The namespace for a chart, and for objects that do not set one.
    pub namespace: Option<String>,
    #[serde(default)]
    pub tolerates_gates: bool,

    #[serde(default)]
    pub sources: Vec<Spanned<Entry>>,
    /// Sources by release, of which `release_variable` chooses one.
    #[serde(default)]
    pub releases: BTreeMap<Version, Vec<Spanned<Entry>>>,
    pub release_variable: Option<String>,
    pub any_release: Option<AnyRelease>,
    /// A chart's release name, if it is not the add-on's.
    pub chart_name: Option<String>,
    /// A chart's values, later ones merged over earlier ones.
    #[serde(default)]
    pub values: Vec<Spanned<Value>>,
    #[serde(default)]
    pub objects: Vec<Spanned<Entry>>,

    #[serde(default)]
    pub patches: Vec<Spanned<Entry>>,
    /// Image overrides: maps a repository in the sources to a new repository or full reference.
    /// A leading `*/` stands for any registry.
    #[serde(default)]
    pub images: Map<String, Value>,
    /// Images that the add-on launches at run time, which offline bundles must include.
    #[serde(default)]
    pub extra_images: Vec<Value>,
    #[serde(default)]
    pub healthy: Vec<Health>,
    /// Workloads that other installers run in its place, as `Kind/namespace/name`, or as
    /// `Kind/name` in the add-on's namespace.
    #[serde(default)]
    pub replaces: Vec<String>,
}

/// Where the files of a release are that `releases` does not list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnyRelease {
    /// The oldest release that the patches fit.
    pub since: Version,
    pub sources: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    pub url: Option<String>,
    pub sha256: Option<Digest>,
    pub file: Option<String>,
}

/// A chart in a Helm repository.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    pub repository: String,
    #[serde(rename = "chart")]
    pub name: String,
    pub version: String,
    pub username: Option<String>,
    pub password: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Health {
    /// `Kind/name`
    pub target: String,
    pub condition: String,
}
