//! A download, pinned by its digest.

use semver::Version;
use serde::Serialize;

use crate::base::digest::Digest;

/// Something to download.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Artifact {
    /// For people: `kubelet 1.34.3`. Holds no credentials.
    pub label: String,
    /// `https://`, `http://` or `file://`. May hold credentials, so it is in no plan.
    #[serde(skip)]
    pub url: String,
    pub digest: Digest,
}

impl Artifact {
    /// Labelled with the name of its file.
    pub fn named_after(url: String, digest: Digest) -> Self {
        let place = url.split(['?', '#']).next().unwrap_or_default();
        Self { label: place.rsplit(['/', '@']).next().unwrap_or_default().into(), url, digest }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Versioned {
    pub version: Version,
    pub artifact: Artifact,
}
