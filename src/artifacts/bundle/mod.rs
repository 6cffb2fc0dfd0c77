//! One file with all that an inventory needs from outside. `docs/offline.md` has the format.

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

/// A bundle of which every byte has been checked.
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

/// Whatever has a digest is a file, so manifests and charts need no more than that. A reader skips
/// the fields that it does not know.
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
    /// Those of a node's images that its own archives do not hold.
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
