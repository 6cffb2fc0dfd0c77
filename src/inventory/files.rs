//! Reads inventory files in any supported encoding, and walks directories within limits.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::limits;
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::encoding::{self, NotText};

/// The origin of a diagnostic about the file as a whole.
pub fn whole(path: &Path) -> Origin {
    Origin::File { path: path.into(), line: 0 }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}

pub fn read(path: &Path) -> Result<String, Diagnostic> {
    decode(&read_bytes(path)?).map_err(|error| error.in_file(path))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        let message =
            format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(Diagnostic::error(message).at(whole(path)));
    }
    Ok(bytes)
}

/// Text with `\n` line ends. A NUL is valid Unicode, but no inventory or manifest has one.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let text = encoding::decode(bytes)?;
    match text.find('\0') {
        Some(offset) => Err(NotText::at(&text, offset)),
        None => Ok(encoding::unix_line_ends(&text)),
    }
}

/// The entries of a directory, in byte order.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut paths = fs::read_dir(dir)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|error| unreadable(dir, &error))?;
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// The files under a directory, depth first. `wanted` gets each name that is not hidden, and
/// whether it is a directory.
pub fn walk(dir: &Path, wanted: impl Fn(&str, bool) -> bool) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    let mut pending = vec![(dir.to_owned(), 0)];
    let mut seen = 0;
    while let Some((path, depth)) = pending.pop() {
        seen += 1;
        if seen > limits::FOLDER_ENTRIES || depth > limits::NESTING {
            let (entries, levels) = (limits::FOLDER_ENTRIES, limits::NESTING);
            let message =
                format!("the directory exceeds the limit of {entries} entries or {levels} levels");
            return Err(Diagnostic::error(message).at(whole(dir)).hint("check for a symlink loop"));
        }
        if path.is_dir() {
            let entries = list(&path)?.into_iter().rev().filter(|entry| {
                let name = entry.file_name().unwrap_or_default().to_string_lossy();
                !name.starts_with('.') && !name.ends_with('~') && wanted(&name, entry.is_dir())
            });
            pending.extend(entries.map(|entry| (entry, depth + 1)));
        } else if path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}

/// Reads a file that the inventory refers to, with the same decoding and size limit.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    Ok(decode(&read_bytes(path).map_err(|problem| anyhow::anyhow!(problem.message))?)?)
}
