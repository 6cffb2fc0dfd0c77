//! Download, cache and archive errors.

use std::path::PathBuf;

use crate::base::digest::Digest;

/// Each message is complete, with its cause and remedy. No `url` holds credentials.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("no home directory for the download cache; set BOOTSTRAP_CACHE_DIR")]
    NoDirectory,
    #[error(
        "cannot write to the cache in {directory}: {cause}; \
         check its permissions and free space, or set BOOTSTRAP_CACHE_DIR"
    )]
    Cache { directory: PathBuf, cause: String },
    #[error("cannot download {label} from {url}: {cause}; {remedy}")]
    Download { label: String, url: String, cause: String, remedy: &'static str },
    #[error(
        "{label} from {url} has the SHA-256 digest {actual}, not {expected}, and was discarded; \
         check that the URL and the checksum belong to the same version and architecture"
    )]
    Mismatch { label: String, url: String, expected: Digest, actual: Digest },
    #[error("cannot read {label} from the bundle {path}: {cause}; recreate or copy it again")]
    Bundle { label: String, path: PathBuf, cause: String },
    #[error(
        "{release} has no built-in checksum, and none could be read from {url}: {cause}; \
         check the version, or set `{variable}`"
    )]
    Unpublished { release: String, url: String, cause: String, variable: &'static str },
    #[error("cannot pull {image}: {cause}")]
    Pull { image: String, cause: String },
    #[error("cannot read {path} as {kind}: {cause}; check that its URL points to such a file")]
    Archive { path: PathBuf, kind: &'static str, cause: String },
    #[error("the image archive {path} has no tagged image; save it by name and tag, not by ID")]
    UnnamedImages { path: PathBuf },
}
