//! What can go wrong with an artifact.

use std::path::PathBuf;

use crate::base::digest::Digest;

/// Each message is complete, with its cause and remedy. No `url` holds credentials.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no home directory to keep downloads in; set BOOTSTRAP_CACHE_DIR")]
    NoDirectory,
    #[error(
        "cannot write to the cache in {directory}: {cause}; \
         check its permissions and free space, or set BOOTSTRAP_CACHE_DIR"
    )]
    Cache { directory: PathBuf, cause: String },
    #[error("cannot get {label} from {url}: {cause}; {remedy}")]
    Download { label: String, url: String, cause: String, remedy: &'static str },
    #[error(
        "{label} from {url} has the SHA-256 digest {actual}, not {expected}, and was discarded; \
         check that the URL and the checksum belong to the same version and architecture"
    )]
    Mismatch { label: String, url: String, expected: Digest, actual: Digest },
    #[error("cannot take {label} from the bundle {path}: {cause}; make or copy it again")]
    Bundle { label: String, path: PathBuf, cause: String },
    #[error(
        "the digest of {release} is not built in, and cannot be read from {url}: {cause}; \
         check the version, or set `{variable}`"
    )]
    Unpublished { release: String, url: String, cause: String, variable: &'static str },
    #[error("cannot pull {image}: {cause}")]
    Pull { image: String, cause: String },
    #[error("cannot read {path} as {kind}: {cause}; check that its URL names such a file")]
    Archive { path: PathBuf, kind: &'static str, cause: String },
    #[error("the image archive {path} names no image; save it again by name and tag, not by ID")]
    UnnamedImages { path: PathBuf },
}
