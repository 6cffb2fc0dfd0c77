//! Unpacking release archives.
//!
//! Members are stored under their digests, so no path from an archive reaches the file system.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Component, Path};

use flate2::read::MultiGzDecoder;

use super::store::Store;
use super::{Cached, Error};
use crate::base::digest::Digest;

const TOPIC: &str = "files";
const MAX_MEMBERS: usize = 10_000;
const MAX_GIBIBYTES: u64 = 8;

type Files = BTreeMap<String, Cached>;

pub fn unpack(archive: &Cached, store: &Store) -> Result<Files, Error> {
    if let Some(files) = from_cache(archive, store) {
        return Ok(files);
    }
    let files = extract(archive, store)?;
    let digests: BTreeMap<_, _> = files.iter().map(|(name, file)| (name, file.digest)).collect();
    store.write_note(TOPIC, archive.digest, &digests)?;
    Ok(files)
}

fn from_cache(archive: &Cached, store: &Store) -> Option<Files> {
    let digests: BTreeMap<String, Digest> = store.read_note(TOPIC, archive.digest)?;
    digests.into_iter().map(|(name, digest)| Some((name, store.get(digest)?))).collect()
}

fn extract(archive: &Cached, store: &Store) -> Result<Files, Error> {
    let refuse = |cause| Error::Archive { path: archive.path.clone(), kind: "a .tar.gz", cause };
    let unreadable = |cause: io::Error| refuse(cause.to_string());
    let file = File::open(&archive.path).map_err(unreadable)?;
    let mut tar = tar::Archive::new(MultiGzDecoder::new(file));

    let mut files = BTreeMap::new();
    let mut total_size = 0u64;
    for (index, member) in tar.entries().map_err(unreadable)?.enumerate() {
        let member = member.map_err(unreadable)?;
        total_size = total_size.saturating_add(member.size());
        if index >= MAX_MEMBERS || total_size > MAX_GIBIBYTES << 30 {
            let limits = format!("{MAX_MEMBERS} members or {MAX_GIBIBYTES} GiB");
            return Err(refuse(format!("it contains more than {limits}")));
        }
        let Some((name, depth)) = name_and_depth(&member.path().map_err(unreadable)?) else {
            continue;
        };
        let is_shadowed = files.get(&name).is_some_and(|(nearest, _)| *nearest < depth);
        if member.header().entry_type().is_file() && !is_shadowed {
            let mut draft = store.draft()?;
            draft.append_from(member, unreadable)?;
            files.insert(name, (depth, draft.commit(|_| Ok(()))?));
        }
    }
    Ok(files.into_iter().map(|(name, (_, file))| (name, file)).collect())
}

/// `None` for a path that escapes the archive, or whose file name is not printable UTF-8.
fn name_and_depth(path: &Path) -> Option<(String, usize)> {
    let depth = path.components().try_fold(0, |depth, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        _ => None,
    })?;
    let name = path.file_name()?.to_str().filter(|name| !name.contains(char::is_control))?;
    Some((name.to_owned(), depth))
}
