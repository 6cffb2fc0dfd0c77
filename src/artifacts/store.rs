//! The cache's directory.
//!
//! `sha256/` holds files by digest, `notes/` metadata about archives, and `partial/` files being
//! written. Complete files are renamed into place, so neither a crash nor a concurrent run can
//! expose a partial one.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempPath};

use super::{Cached, Error};
use crate::base::digest::{Digest, Hasher};

const BUFFER_SIZE: usize = 128 * 1024;
const PARTIAL_PREFIX: &str = "bootstrap-";
const RESUMABLE_PREFIX: &str = "resumable-";
const RESUMABLE_FOR: Duration = Duration::from_hours(7 * 24);

/// A partial file that nobody has written to for this long was left by a killed run.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// The sentinel mtime of a verified file. Any write replaces it, which tells a run that it must
/// hash the file again.
fn seal() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

#[derive(Clone, Debug)]
pub struct Store {
    directory: Arc<Path>,
    /// The files that this run has hashed. The mtime alone would miss disk corruption.
    checked: Arc<Mutex<HashSet<Digest>>>,
}

impl Store {
    pub fn at(directory: PathBuf) -> Self {
        Self { directory: directory.into(), checked: Arc::default() }
    }

    /// The file with this digest, unless it is missing or damaged.
    pub fn get(&self, digest: Digest) -> Option<Cached> {
        let path = self.file_path(digest);
        let file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        if !self.checked().contains(&digest) || metadata.modified().ok() != Some(seal()) {
            if hash(&file).ok()? != digest {
                tracing::warn!("{} is damaged and will be replaced", path.display());
                return None;
            }
            self.seal(&file, digest);
        }
        Some(Cached { path, digest, size: metadata.len() })
    }

    pub fn draft(&self) -> Result<Draft, Error> {
        Ok(Draft { store: self.clone(), file: self.partial()?, hasher: Hasher::default(), size: 0 })
    }

    /// Opens the partial download of this digest, which an earlier run may have started.
    pub fn resume(&self, digest: Digest) -> Result<Partial, Error> {
        let fresh = self.partial()?;
        let path = self.directory.join(format!("partial/{RESUMABLE_PREFIX}{digest}"));
        let take_over = || {
            let file = File::options().read(true).append(true).create(true).open(&path).ok()?;
            file.try_lock().ok()?;
            // The lock's last holder may have moved the file into the store.
            (file.metadata().ok()?.ino() == fs::metadata(&path).ok()?.ino()).then_some(file)
        };
        let mut file = match take_over() {
            Some(file) => {
                let path = TempPath::try_from_path(&path).map_err(|cause| self.error(cause))?;
                NamedTempFile::from_parts(file, path)
            }
            // Another run is downloading it, so use a private file.
            None => return Ok(Partial { store: self.clone(), file: fresh }),
        };
        file.disable_cleanup(true);
        Ok(Partial { store: self.clone(), file })
    }

    /// Cached metadata about a file, unless it is missing or corrupt.
    pub fn read_note<T: Serialize + DeserializeOwned>(
        &self,
        topic: &str,
        about: Digest,
    ) -> Option<T> {
        let text = fs::read(self.note_path(topic, about)).ok()?;
        let (digest, note): (Digest, T) = serde_json::from_slice(&text).ok()?;
        (Digest::of_data(&note) == digest).then_some(note)
    }

    pub fn write_note(
        &self,
        topic: &str,
        about: Digest,
        note: &impl Serialize,
    ) -> Result<(), Error> {
        let text = serde_json::json!([Digest::of_data(note), note]).to_string();
        let mut file = self.partial()?;
        file.write_all(text.as_bytes()).map_err(|cause| self.error(cause))?;
        self.publish(file, &self.note_path(topic, about)).map(drop)
    }

    fn checked(&self) -> MutexGuard<'_, HashSet<Digest>> {
        self.checked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn seal(&self, file: &File, digest: Digest) {
        // Failing, as in a read-only cache, only costs some hashing.
        let _ = file.set_modified(seal());
        self.checked().insert(digest);
    }

    fn file_path(&self, digest: Digest) -> PathBuf {
        self.directory.join(format!("sha256/{digest}"))
    }

    fn note_path(&self, topic: &str, about: Digest) -> PathBuf {
        self.directory.join(format!("notes/{about}.{topic}.json"))
    }

    fn partial(&self) -> Result<NamedTempFile, Error> {
        let directory = self.directory.join("partial");
        fs::create_dir_all(&directory).map_err(|cause| self.error(cause))?;
        remove_abandoned(&directory);
        NamedTempFile::with_prefix_in(PARTIAL_PREFIX, &directory).map_err(|cause| self.error(cause))
    }

    fn publish(&self, file: NamedTempFile, path: &Path) -> Result<File, Error> {
        let steps = || {
            // Sync before the rename, or a power loss could leave an empty file in place.
            file.as_file().sync_data()?;
            fs::create_dir_all(path.parent().expect("it is inside the cache"))?;
            Ok(file.persist(path)?)
        };
        steps().map_err(|cause| self.error(cause))
    }

    pub fn error(&self, cause: io::Error) -> Error {
        Error::Cache { directory: self.directory.to_path_buf(), cause: cause.to_string() }
    }
}

/// A download under way. Dropping it keeps what has arrived for the next run.
pub struct Partial {
    store: Store,
    file: NamedTempFile,
}

impl Partial {
    /// A handle that writes at the end.
    pub fn writer(&self) -> io::Result<tokio::fs::File> {
        File::options().append(true).open(self.file.path()).map(tokio::fs::File::from_std)
    }

    /// Stores the file if `check` accepts its digest, and otherwise discards it.
    pub fn commit(
        mut self,
        check: impl FnOnce(Digest) -> Result<(), Error>,
    ) -> Result<Cached, Error> {
        self.file.disable_cleanup(false);
        let read = || Ok((hash(self.file.reopen()?)?, self.file.as_file().metadata()?.len()));
        let (digest, size) = read().map_err(|cause| self.store.error(cause))?;
        check(digest)?;
        let path = self.store.file_path(digest);
        self.store.seal(&self.store.publish(self.file, &path)?, digest);
        Ok(Cached { path, digest, size })
    }

    /// Keeps the file only if there is something to resume.
    pub fn set_aside(mut self) {
        if self.file.as_file().metadata().is_ok_and(|metadata| metadata.len() == 0) {
            self.file.disable_cleanup(false);
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file being written to the store. Dropping it deletes it.
pub struct Draft {
    store: Store,
    file: NamedTempFile,
    hasher: Hasher,
    size: u64,
}

impl Draft {
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
        self.file.write_all(bytes).map_err(|cause| self.store.error(cause))
    }

    /// Appends all of `source`. `unreadable` converts its read errors.
    pub fn append_from(
        &mut self,
        source: impl Read,
        unreadable: impl Fn(io::Error) -> Error,
    ) -> Result<(), Error> {
        for_each_chunk(source, unreadable, |chunk| self.append(chunk))
    }

    /// Stores the file if `check` accepts its digest.
    pub fn commit(self, check: impl FnOnce(Digest) -> Result<(), Error>) -> Result<Cached, Error> {
        let digest = self.hasher.finish();
        check(digest)?;
        let path = self.store.file_path(digest);
        self.store.seal(&self.store.publish(self.file, &path)?, digest);
        Ok(Cached { path, digest, size: self.size })
    }
}

/// Best effort: a failure only costs disk space.
fn remove_abandoned(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let limit = match entry.file_name().to_string_lossy() {
            name if name.starts_with(PARTIAL_PREFIX) => ABANDONED_AFTER,
            name if name.starts_with(RESUMABLE_PREFIX) => RESUMABLE_FOR,
            _ => continue,
        };
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > limit)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub fn hash(file: impl Read) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    for_each_chunk(file, std::convert::identity, |chunk| {
        hasher.update(chunk);
        Ok(())
    })?;
    Ok(hasher.finish())
}

fn for_each_chunk<E>(
    mut source: impl Read,
    unreadable: impl Fn(io::Error) -> E,
    mut take: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut buffer = vec![0; BUFFER_SIZE];
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => take(&buffer[..length])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(error)),
        }
    }
}
