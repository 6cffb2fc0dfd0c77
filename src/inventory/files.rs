//! Reading files as people really save them, and walking folders within limits.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::limits;
use crate::base::diagnostic::{Diagnostic, Origin};

pub fn whole(path: &Path) -> Origin {
    Origin::File { path: path.into(), line: 0 }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}

pub fn read(path: &Path) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        let message =
            format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(Diagnostic::error(message).at(whole(path)));
    }
    decode(&bytes).map_err(|line| {
        Diagnostic::error("the file is not UTF-8 or UTF-16 text")
            .at(Origin::File { path: path.into(), line })
            .hint("save it as UTF-8")
    })
}

/// Text without a byte-order mark and with `\n` line ends, or the first line that is not text.
pub fn decode(bytes: &[u8]) -> Result<String, u32> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0, 1..0x80, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => utf8(bytes)?,
    };
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\0') {
        return Err(0);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Comments may be in any encoding, as in Ansible's INI files.
fn utf8(bytes: &[u8]) -> Result<String, u32> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok(text.to_owned());
    }
    let is_comment = |line: &[u8]| matches!(line.trim_ascii_start(), [b'#' | b';', ..]);
    let mut lines = (1..).zip(bytes.split(|&byte| byte == b'\n'));
    match lines.find(|(_, line)| !is_comment(line) && str::from_utf8(line).is_err()) {
        Some((number, _)) => Err(number),
        None => Ok(String::from_utf8_lossy(bytes).into_owned()),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, u32> {
    let (pairs, []) = bytes.as_chunks() else { return Err(0) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| 0)
}

/// The entries of a folder, in byte order.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|error| unreadable(folder, &error))?;
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// The files below a folder, depth first. `wanted` sees each name that is not hidden, and whether it is a folder.
pub fn walk(
    folder: &Path,
    wanted: impl Fn(&str, bool) -> bool,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    let mut pending = vec![(folder.to_owned(), 0)];
    let mut seen = 0;
    while let Some((path, depth)) = pending.pop() {
        seen += 1;
        if seen > limits::FOLDER_ENTRIES || depth > limits::NESTING {
            let (entries, levels) = (limits::FOLDER_ENTRIES, limits::NESTING);
            let message =
                format!("the folder is past the limit of {entries} entries or {levels} levels");
            return Err(Diagnostic::error(message)
                .at(whole(folder))
                .hint("look for a link that leads back into it"));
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

/// A file that the inventory names, read as its own are.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    read(path).map_err(|problem| anyhow::anyhow!(problem.message))
}
