//! What no package has, and so is supplied by hand: upstream's images, manifests and binaries.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use super::{Lab, Outcome};

pub const MIRROR: &str = "upstream's files in LAB_FILES_REPO";

pub fn mirror() -> Option<PathBuf> {
    env::var_os("LAB_FILES_REPO").map(PathBuf::from)
}

/// Each archive in `LAB_IMAGES`, with its image's name.
static IMAGES: LazyLock<Vec<(PathBuf, String)>> = LazyLock::new(|| {
    let Ok(dir) = env::var("LAB_IMAGES") else { return Vec::new() };
    let named = |archive: PathBuf| {
        let manifest =
            Outcome::of(Command::new("tar").arg("-xOf").arg(&archive).arg("manifest.json"));
        (archive, manifest.exits(0).json()[0]["RepoTags"][0].as_str().unwrap().into())
    };
    glob::glob(&format!("{dir}/*.tar")).unwrap().map(Result::unwrap).map(named).collect()
});

fn matching(part: &str) -> impl Iterator<Item = &'static (PathBuf, String)> {
    IMAGES.iter().filter(move |(_, name)| name.contains(part))
}

pub fn has_image(part: &str) -> bool {
    matching(part).next().is_some()
}

pub fn tag(part: &str) -> &'static str {
    let (_, name) = matching(part).next().unwrap_or_else(|| panic!("LAB_IMAGES has no {part}"));
    name.rsplit_once(':').unwrap().1
}

pub fn archive(part: &str) -> &'static Path {
    &matching(part).next().unwrap_or_else(|| panic!("LAB_IMAGES has no {part}")).0
}

impl Lab {
    pub fn use_mirror(&mut self) {
        let url = format!("file://{}", mirror().unwrap().display());
        self.inventory.set("all", json!({ "files_repo": url }));
    }

    /// The lab lists all of `LAB_IMAGES` for every node, and importing them takes time.
    pub fn keep_images(&mut self, parts: &[&str]) {
        let unused =
            IMAGES.iter().filter(|(_, name)| !parts.iter().any(|part| name.contains(part)));
        for (archive, _) in unused {
            self.inventory
                .drop_archive(&format!("file://{}", archive.canonicalize().unwrap().display()));
        }
    }
}
