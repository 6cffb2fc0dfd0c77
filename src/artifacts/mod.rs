//! Downloads and their cache on the operator's machine.

pub mod backup;
pub mod bundle;
mod compress;
mod download;
mod error;
mod http;
mod images;
mod manifests;
mod packed;
mod pinning;
mod published;
mod registry;
mod store;
#[cfg(test)]
mod tests;
mod unpack;

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use indicatif::{MultiProgress, ProgressDrawTarget};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::base::digest::Digest;
use crate::model::Artifact;
pub use error::Error;
use http::RetryPolicy;
pub use http::redact;
pub use packed::{Extent, Packed};
pub use published::look_up;
pub use registry::Registries;
use store::Store;
pub use store::hash;

/// A file in the cache. It is shared with other runs, so it must only be read.
#[derive(Clone, Debug)]
pub struct Cached {
    pub path: PathBuf,
    pub digest: Digest,
    pub size: u64,
}

/// A content-addressed download cache. Tasks that want the same digest share a lock, so the work is
/// done once. Processes do not lock each other out: at worst both store the same file.
#[derive(Debug)]
pub struct Cache {
    store: Store,
    retry: RetryPolicy,
    bars: MultiProgress,
    /// An offline bundle. If set, nothing is downloaded.
    packed: Option<Packed>,
    locks: Mutex<HashMap<Digest, Arc<Mutex<Option<LastFailure>>>>>,
}

/// Lets tasks that queued behind a failed download fail at once instead of repeating its timeouts.
#[derive(Debug)]
struct LastFailure {
    at: Instant,
    url: Digest,
    error: Error,
}

impl Cache {
    /// `$BOOTSTRAP_CACHE_DIR`, else `$XDG_CACHE_HOME/bootstrap`, else `~/.cache/bootstrap`.
    pub fn locate() -> Result<Self, Error> {
        directory(|name| env::var_os(name), env::home_dir()).map(Self::at).ok_or(Error::NoDirectory)
    }

    /// The directory is created when something is first stored.
    pub fn at(directory: PathBuf) -> Self {
        Self {
            store: Store::at(directory),
            retry: RetryPolicy::DEFAULT,
            bars: MultiProgress::with_draw_target(ProgressDrawTarget::hidden()),
            packed: None,
            locks: Mutex::default(),
        }
    }

    /// Shows a progress bar for each running download.
    #[must_use]
    pub fn showing(self, bars: &MultiProgress) -> Self {
        Self { bars: bars.clone(), ..self }
    }

    /// With `packed`, files come from there and from nowhere else.
    #[must_use]
    pub fn supplied_by(self, packed: Option<Packed>) -> Self {
        Self { packed, ..self }
    }

    pub(crate) fn is_packed(&self) -> bool {
        self.packed.is_some()
    }

    /// The artifact's file, which is downloaded unless the cache holds it intact.
    pub async fn fetch(&self, artifact: &Artifact) -> Result<Cached, Error> {
        self.fetch_as(artifact, None).await
    }

    async fn fetch_as(
        &self,
        artifact: &Artifact,
        access: Option<&registry::Access<'_>>,
    ) -> Result<Cached, Error> {
        let (asked, digest, url) = (Instant::now(), artifact.digest, Digest::of(&artifact.url));
        let mut last_failure = self.lock_digest(digest).await;
        let store = self.store.clone();
        if let Some(cached) = blocking(move || store.get(digest)).await {
            return Ok(cached);
        }
        if let Some(failure) = last_failure.as_ref().filter(|f| f.at > asked && f.url == url) {
            return Err(failure.error.clone());
        }
        if let Some(packed) = self.packed.clone() {
            let (artifact, store) = (artifact.clone(), self.store.clone());
            return blocking(move || packed.copy(&artifact, &store)).await;
        }
        self.download(artifact, access).await.inspect_err(|error| {
            *last_failure = Some(LastFailure { at: Instant::now(), url, error: error.clone() });
        })
    }

    /// The regular files of a `.tar.gz` by base name, unpacked once.
    ///
    /// Of files that share a name, the one nearest the top wins, and among those the last.
    pub async fn unpack(&self, archive: &Cached) -> Result<BTreeMap<String, Cached>, Error> {
        let _guard = self.lock_digest(archive.digest).await;
        let (store, archive) = (self.store.clone(), archive.clone());
        blocking(move || unpack::unpack(&archive, &store)).await
    }

    /// The file in gzip's format, compressed once.
    pub(crate) async fn gzip(&self, file: &Cached) -> Result<Cached, Error> {
        let _guard = self.lock_digest(Digest::of_data(&("gzip", file.digest))).await;
        let (store, file) = (self.store.clone(), file.clone());
        blocking(move || compress::gzip(&file, &store)).await
    }

    /// [`image_names`], cached between runs because a compressed archive has to be read in full.
    pub async fn image_names(&self, archive: &Cached) -> Result<Vec<String>, Error> {
        let _guard = self.lock_digest(archive.digest).await;
        let (store, archive) = (self.store.clone(), archive.clone());
        blocking(move || images::cached_names(&archive, &store)).await
    }

    async fn lock_digest(&self, digest: Digest) -> OwnedMutexGuard<Option<LastFailure>> {
        let queue = Arc::clone(self.locks.lock().await.entry(digest).or_default());
        queue.lock_owned().await
    }
}

/// The sorted names that containerd lists after `ctr images import` of a docker or OCI archive,
/// plain or gzipped. An archive that names no image is an error.
pub async fn image_names(archive: &Cached) -> Result<Vec<String>, Error> {
    let archive = archive.clone();
    blocking(move || images::names(&archive)).await
}

fn directory(
    variable: impl Fn(&str) -> Option<OsString>,
    home: Option<PathBuf>,
) -> Option<PathBuf> {
    let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    path("BOOTSTRAP_CACHE_DIR").or_else(|| {
        // The XDG specification says to ignore a relative path.
        let caches = path("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        Some(caches.or_else(|| Some(home?.join(".cache")))?.join("bootstrap"))
    })
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}
