//! Files on the operator's machine that only the operator may read.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

const PRIVATE: u32 = 0o600;

/// Replaces the file atomically, unless it is up to date. Returns whether it wrote.
pub fn write_private(path: &Path, content: &str) -> Result<bool> {
    write_private_bytes(path, content.as_bytes())
}

pub fn write_private_bytes(path: &Path, content: &[u8]) -> Result<bool> {
    write(path, content, PRIVATE).with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_program(path: &Path, content: &[u8]) -> Result<()> {
    write(path, content, 0o700)
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn write(path: &Path, content: &[u8], mode: u32) -> io::Result<bool> {
    if let Ok(metadata) = fs::metadata(path) {
        if !metadata.is_file() {
            // A pipe or a device is written to, never replaced.
            return fs::write(path, content).map(|()| true);
        }
        let is_private = metadata.permissions().mode() & 0o777 == mode;
        if is_private && fs::read(path).is_ok_and(|old| old == content) {
            return Ok(false);
        }
    }
    // Replace a symlink's target, not the symlink.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    let permissions = fs::Permissions::from_mode(mode);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(directory)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(true)
}
