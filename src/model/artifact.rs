//! A download, pinned by its digest.

use semver::Version;
use serde::Serialize;

use crate::base::digest::Digest;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Artifact {
    /// The display name, such as `kubelet 1.34.3`. Contains no credentials.
    pub label: String,
    /// `https://`, `http://` or `file://`. May contain credentials, so plans omit it.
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
