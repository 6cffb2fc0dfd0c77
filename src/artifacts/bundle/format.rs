//! The bundle file: a tar archive whose first member, the index, determines every other byte.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Contents, Index, OfflineBundle, VERSION};
use crate::artifacts::{Extent, Packed, hash};
use crate::base::archive::{BLOCK, END, Layout, follows, padding};
use crate::base::digest::Digest;

const LAYOUT: Layout = Layout { noun: "bundle", index: "index-", version: VERSION, mode: 0o644 };

impl Contents {
    /// Writes the bundle atomically, and returns its size.
    pub fn write(&self, path: &Path) -> Result<u64> {
        self.try_write(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn try_write(&self, path: &Path) -> Result<u64> {
        ensure!(fs::metadata(path).map_or(true, |it| it.is_file()), "it is not a regular file");
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(path.parent().context("it is a directory")?)?;
        let mut out = BufWriter::new(file.as_file());
        let index = serde_json::to_vec_pretty(&self.index)?;
        LAYOUT.append_index(&mut out, &index)?;
        for (digest, member) in &self.index.files {
            LAYOUT.append(
                &mut out,
                &member_name(digest),
                member.size,
                File::open(&self.paths[digest])?,
            )?;
        }
        out.write_all(&END)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        Ok(file.persist(path)?.metadata()?.len())
    }
}

impl OfflineBundle {
    /// Reads the whole file, and refuses it if a byte is missing, added or changed.
    pub fn open(path: &Path) -> Result<Self> {
        let refusal = || format!("cannot use the bundle {}", path.display());
        let metadata = fs::metadata(path).with_context(refusal)?;
        ensure!(metadata.is_file(), "{}: it is not a regular file", refusal());
        let file = BufReader::new(File::open(path).with_context(refusal)?);
        let (index, extents) = read(file, metadata.len()).map_err(|cause| {
            anyhow::anyhow!("{}: {cause:#}; copy it again, or create a new one", refusal())
        })?;
        Ok(Self { index, packed: Packed { path: path.into(), extents } })
    }
}

fn read(mut file: BufReader<File>, length: u64) -> Result<(Index, BTreeMap<Digest, Extent>)> {
    let index: Index = LAYOUT.read_index(&mut file)?;
    let span = |size: u64| size.saturating_add((BLOCK + padding(size).len()) as u64);
    let start = file.stream_position()? + END.len() as u64;
    let whole = index.files.values().map(|it| span(it.size)).fold(start, u64::saturating_add);
    ensure!(length >= whole, "it is truncated, at {length} of {whole} bytes");
    ensure!(length == whole, "it is damaged: {} trailing bytes", length - whole);

    let mut extents = BTreeMap::new();
    for (digest, member) in &index.files {
        let size = member.size;
        extents.insert(*digest, Extent { offset: file.stream_position()? + BLOCK as u64, size });
        let is_intact = follows(&mut file, &LAYOUT.header(&member_name(digest), size))?
            && hash(file.by_ref().take(size))? == *digest
            && follows(&mut file, padding(size))?;
        ensure!(is_intact, "{} is damaged", member.label);
    }
    ensure!(follows(&mut file, &END)?, "its end is damaged");
    Ok((index, extents))
}

fn member_name(digest: &Digest) -> String {
    format!("sha256/{digest}")
}
