//! The binaries and images that a node needs, and where they come from.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use secrecy::SecretString;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::extension::extension;
use super::{Artifact, Versioned};
use crate::base::digest::Digest;

/// Upstream's checksums for releases missing from the built-in table, by [`Unpinned::release`].
pub type Published = BTreeMap<String, Digest>;

/// Spelled as in image indexes and the names of releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Amd64,
    Arm64,
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        })
    }
}

impl FromStr for Architecture {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "amd64" | "x86_64" => Ok(Self::Amd64),
            "arm64" | "aarch64" => Ok(Self::Arm64),
            _ => Err("the supported architectures are amd64 and arm64"),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Supply {
    pub architecture: Architecture,
    /// Whether the node downloads its binaries itself.
    pub on_node: bool,
    /// Images to pre-pull, named as containerd lists them.
    pub extra_images: Vec<String>,
    /// By artifact name: releases that wait for [`Supply::pin`].
    #[serde(skip)]
    pub unpinned: BTreeMap<String, Unpinned>,
    /// Goes into the node's record, so that later plans need no network.
    #[serde(skip)]
    pub published: Published,
}

/// Set where the inventory turns `download_on_nodes` off. Otherwise the node downloads what it gets
/// faster that way.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NeverDownloads(pub bool);

extension!(NeverDownloads of Machine);

impl Supply {
    /// Removes the releases whose digests are in `known` from `unpinned`, and returns their
    /// artifacts.
    pub fn pin(&mut self, known: &Published) -> BTreeMap<String, Versioned> {
        let pinned = self.unpinned.extract_if(.., |_, it| known.contains_key(&it.release));
        let pin = |(name, Unpinned { release, version, label, url, .. }): (String, Unpinned)| {
            let digest = known[&release];
            self.published.insert(release, digest);
            (name, Versioned { version, artifact: Artifact { label, url, digest } })
        };
        pinned.map(pin).collect()
    }
}

/// A release whose checksum must be fetched from upstream.
#[derive(Clone, Debug)]
pub struct Unpinned {
    /// Such as `kubelet 1.36.9 arm64`.
    pub release: String,
    pub version: Version,
    pub label: String,
    pub url: String,
    /// The URL of a single checksum, or of a checksum list that includes `file`.
    pub digest_url: String,
    pub file: String,
    /// The variable that pins the checksum, and so avoids the lookup.
    pub checksum_variable: &'static str,
}

/// Everything that one host would download, computed without connecting to it.
pub struct Needs {
    pub artifacts: BTreeMap<String, Versioned>,
    pub image_archives: Vec<Artifact>,
    pub supply: Supply,
    /// The images of the cluster's own pods.
    pub images: Vec<String>,
    pub logins: Vec<RegistryLogin>,
}

pub struct RegistryLogin {
    pub registry: String,
    /// `user:password` in base64.
    pub basic: SecretString,
}
