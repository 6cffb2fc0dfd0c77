//! The names of the images in an archive.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;

use super::store::Store;
use super::{Cached, Error};
use crate::k8s::image::normalise;

const TOPIC: &str = "images";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const MAX_LISTING_MEBIBYTES: u64 = 4;

pub fn cached_names(archive: &Cached, store: &Store) -> Result<Vec<String>, Error> {
    if let Some(names) = store.read_note(TOPIC, archive.digest) {
        return Ok(names);
    }
    let names = names(archive)?;
    store.write_note(TOPIC, archive.digest, &names)?;
    Ok(names)
}

pub fn names(archive: &Cached) -> Result<Vec<String>, Error> {
    let path = archive.path.clone();
    match Listings::read(&path).and_then(Listings::names) {
        Ok(names) if names.is_empty() => Err(Error::UnnamedImages { path }),
        Ok(names) => Ok(names.into_iter().collect()),
        Err(cause) => {
            let kind = "a docker or OCI image archive (.tar or .tar.gz)";
            Err(Error::Archive { path, kind, cause: cause.to_string() })
        }
    }
}

/// The top-level metadata files of an image archive.
#[derive(Default)]
struct Listings {
    is_oci: bool,
    oci_index: Option<Vec<u8>>,
    docker_manifest: Option<Vec<u8>>,
}

impl Listings {
    fn read(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut magic = [0; 2];
        file.read_exact_at(&mut magic, 0)?;
        if magic == GZIP_MAGIC {
            Self::find(tar::Archive::new(MultiGzDecoder::new(file)).entries()?)
        } else {
            Self::find(tar::Archive::new(file).entries_with_seek()?)
        }
    }

    fn find(members: tar::Entries<'_, impl Read>) -> io::Result<Self> {
        let mut listings = Self::default();
        for member in members {
            let mut member = member?;
            let path = member.path_bytes().into_owned();
            let listing = match path.strip_prefix(b"./").unwrap_or(&path) {
                b"index.json" => &mut listings.oci_index,
                b"manifest.json" => &mut listings.docker_manifest,
                other => {
                    listings.is_oci |= other == b"oci-layout";
                    continue;
                }
            };
            if member.size() > MAX_LISTING_MEBIBYTES << 20 {
                let cause = format!("its image index exceeds {MAX_LISTING_MEBIBYTES} MiB");
                return Err(io::Error::other(cause));
            }
            member.read_to_end(listing.insert(Vec::new()))?;
        }
        Ok(listings)
    }

    /// Docker writes both formats into one archive, and containerd then reads only OCI's.
    fn names(self) -> io::Result<BTreeSet<String>> {
        match self {
            Self { is_oci: true, oci_index: Some(json), .. } => {
                let index: OciIndex = serde_json::from_slice(&json)?;
                Ok(index.manifests.into_iter().flatten().filter_map(OciImage::name).collect())
            }
            Self { is_oci: false, docker_manifest: Some(json), .. } => {
                let images: Vec<DockerImage> = serde_json::from_slice(&json)?;
                let tags = images.into_iter().filter_map(|image| image.tags).flatten();
                Ok(tags.map(|tag| normalise(&tag)).collect())
            }
            _ => Err(io::Error::other("it has no index.json or manifest.json")),
        }
    }
}

#[derive(Deserialize)]
struct DockerImage {
    #[serde(rename = "RepoTags")]
    tags: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct OciIndex {
    manifests: Option<Vec<OciImage>>,
}

#[derive(Deserialize)]
struct OciImage {
    annotations: Option<BTreeMap<String, String>>,
}

impl OciImage {
    /// containerd uses these names verbatim. A bare tag is ignored, because containerd would name
    /// the image after the import date.
    fn name(self) -> Option<String> {
        let mut annotations = self.annotations?;
        let own = annotations.remove("io.containerd.image.name").filter(|name| !name.is_empty());
        let standard = annotations.remove("org.opencontainers.image.ref.name");
        own.or(standard.filter(|name| name.contains(['/', ':', '@'])))
    }
}
