//! The cache's directory.
//!
//! `sha256/` holds files under their digests, `notes/` what was learnt about archives, and
//! `partial/` whatever is being written. A file gets its name by a rename once it is complete, so
//! neither a kill nor another run can expose half of one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::{Cached, Error};
use crate::digest::{Digest, Hasher};

const BUFFER_SIZE: usize = 128 * 1024;
const PARTIAL_PREFIX: &str = "bootstrap-";

/// A partial file that nobody has written to for this long was left by a killed run.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// The modification time of a file whose digest has been checked. Any write replaces it, so only
/// files that show another time need hashing again.
fn seal() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

#[derive(Clone, Debug)]
pub struct Store {
    directory: Arc<Path>,
}

impl Store {
    pub fn at(directory: PathBuf) -> Self {
        Self { directory: directory.into() }
    }

    /// The file with this digest, unless it is missing or damaged.
    pub fn get(&self, digest: Digest) -> Option<Cached> {
        let path = self.file_path(digest);
        let file = File::open(&path).ok()?;
        let metadata = file.metadata().ok()?;
        if metadata.modified().ok() != Some(seal()) {
            if hash(&file).ok()? != digest {
                tracing::warn!("{} is damaged and will be replaced", path.display());
                return None;
            }
            apply_seal(&file);
        }
        Some(Cached { path, digest, size: metadata.len() })
    }

    pub fn draft(&self) -> Result<Draft, Error> {
        Ok(Draft { store: self.clone(), file: self.partial()?, hasher: Hasher::default(), size: 0 })
    }

    /// What was noted about a file, unless the note is missing or damaged.
    pub fn recall<T: Serialize + DeserializeOwned>(&self, topic: &str, about: Digest) -> Option<T> {
        let text = fs::read(self.note_path(topic, about)).ok()?;
        let (digest, note): (Digest, T) = serde_json::from_slice(&text).ok()?;
        (Digest::of_data(&note) == digest).then_some(note)
    }

    pub fn note(&self, topic: &str, about: Digest, note: &impl Serialize) -> Result<(), Error> {
        let text = serde_json::json!([Digest::of_data(note), note]).to_string();
        let mut file = self.partial()?;
        file.write_all(text.as_bytes()).map_err(|cause| self.error(cause))?;
        self.publish(file, &self.note_path(topic, about)).map(drop)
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
            // Or a power cut could leave the name without the contents.
            file.as_file().sync_data()?;
            fs::create_dir_all(path.parent().expect("it is inside the cache"))?;
            Ok(file.persist(path)?)
        };
        steps().map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Cache { directory: self.directory.to_path_buf(), cause: cause.to_string() }
    }
}

/// A file on its way into the store. Dropping it leaves nothing behind.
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

    /// Appends all of `source`, whose errors `unreadable` explains.
    pub fn append_from(
        &mut self,
        source: impl Read,
        unreadable: impl Fn(io::Error) -> Error,
    ) -> Result<(), Error> {
        for_each_piece(source, unreadable, |piece| self.append(piece))
    }

    /// Stores the file if `check` accepts its digest.
    pub fn commit(self, check: impl FnOnce(Digest) -> Result<(), Error>) -> Result<Cached, Error> {
        let digest = self.hasher.finish();
        check(digest)?;
        let path = self.store.file_path(digest);
        apply_seal(&self.store.publish(self.file, &path)?);
        Ok(Cached { path, digest, size: self.size })
    }
}

/// Failing, as in a read-only cache, only costs the next run some hashing.
fn apply_seal(file: &File) {
    let _ = file.set_modified(seal());
}

/// Failing only costs disk space.
fn remove_abandoned(directory: &Path) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX);
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if is_ours && written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn hash(file: &File) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    for_each_piece(file, std::convert::identity, |piece| {
        hasher.update(piece);
        Ok(())
    })?;
    Ok(hasher.finish())
}

fn for_each_piece<E>(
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
