//! Image manifests and indexes. The OCI and Docker formats share the fields used here.

use std::fmt;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::base::digest::Digest;
use crate::model::Architecture;

pub const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Document {
    Index { manifests: Vec<Descriptor> },
    Manifest { config: Descriptor, layers: Vec<Descriptor> },
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let document = serde_json::from_slice(bytes).ok();
        document.context("its manifest is not OCI or Docker schema 2 with SHA-256 digests")
    }
}

#[derive(Deserialize)]
pub struct Descriptor {
    pub digest: Digest,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
pub struct Platform {
    os: String,
    architecture: String,
    #[serde(default)]
    variant: String,
}

impl Platform {
    pub fn suits(&self, architecture: Architecture) -> bool {
        self.os == "linux" && self.architecture.parse() == Ok(architecture)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)
    }
}

/// Picks the lowest variant, which runs on every CPU, or else an entry without a platform.
pub fn choose(entries: &[Descriptor], architecture: Architecture) -> Result<Digest> {
    let platforms = entries.iter().filter_map(|it| Some((it.platform.as_ref()?, it.digest)));
    let suitable = platforms.clone().filter(|(platform, _)| platform.suits(architecture));
    let best = suitable.min_by_key(|(platform, _)| &platform.variant).map(|(_, digest)| digest);
    let unlabelled = || entries.iter().find(|it| it.platform.is_none()).map(|it| it.digest);
    best.or_else(unlabelled).with_context(|| {
        let offered: Vec<_> = platforms.map(|(platform, _)| platform.to_string()).collect();
        format!("it is built for {}, not linux/{architecture}", offered.join(", "))
    })
}

/// The media type of a manifest served with this `Content-Type`.
pub fn media_type(content_type: Option<&str>) -> &'static str {
    const DOCKER: &str = "application/vnd.docker.distribution.manifest.v2+json";
    match content_type {
        Some(text) if text.starts_with(DOCKER) => DOCKER,
        _ => "application/vnd.oci.image.manifest.v1+json",
    }
}
