//! Offline bundles: everything an inventory downloads, in one file. See `docs/offline.md`.

mod collect;
mod format;
mod supply;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use collect::{Contents, collect};

use crate::artifacts::Packed;
use crate::base::digest::Digest;
use crate::model::{Architecture, Published};

const VERSION: u32 = 1;

/// A fully verified bundle.
#[derive(Debug)]
pub struct OfflineBundle {
    pub index: Index,
    packed: Packed,
}

impl OfflineBundle {
    pub fn packed(&self) -> Packed {
        self.packed.clone()
    }
}

/// Manifests and charts are ordinary `files`, found by digest. Readers ignore unknown fields.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub version: u32,
    pub files: BTreeMap<Digest, Member>,
    /// The archive of each image that was pulled.
    pub images: BTreeMap<Architecture, BTreeMap<String, Digest>>,
    pub published: Published,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    pub label: String,
    pub size: u64,
    /// If it is an image archive: the images in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
}

impl Index {
    /// The `images` that are in none of the node's own `archives`.
    fn uncovered<'a>(
        &self,
        images: impl IntoIterator<Item = &'a String>,
        archives: &[crate::model::Artifact],
    ) -> std::collections::BTreeSet<&'a String> {
        let members = || archives.iter().filter_map(|archive| self.files.get(&archive.digest));
        images
            .into_iter()
            .filter(|it| !members().any(|member| member.images.contains(it)))
            .collect()
    }
}
