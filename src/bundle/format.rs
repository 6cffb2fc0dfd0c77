//! A bundle on disk: a tar file whose index, which comes first, fixes every other byte.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Bundle, Contents, Index};
use crate::artifacts::{Extent, Packed, hash};
use crate::digest::Digest;

pub const VERSION: u32 = 1;

const BLOCK: usize = 512;
const END: [u8; 2 * BLOCK] = [0; 2 * BLOCK];
const MAX_INDEX_SIZE: u64 = 16 << 20;
const FOREIGN: &str = "it does not start like a bundle";

impl Contents {
    /// The file appears whole or not at all. Returns its size.
    pub fn write(&self, path: &Path) -> Result<u64> {
        self.try_write(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn try_write(&self, path: &Path) -> Result<u64> {
        ensure!(fs::metadata(path).map_or(true, |it| it.is_file()), "it is not a regular file");
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(path.parent().context("it is a folder")?)?;
        let mut out = BufWriter::new(file.as_file());
        let index = serde_json::to_vec_pretty(&self.index)?;
        append(&mut out, &index_name(&index), index.len() as u64, &index[..])?;
        for (digest, member) in &self.index.files {
            append(&mut out, &member_name(digest), member.size, File::open(&self.paths[digest])?)?;
        }
        out.write_all(&END)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        Ok(file.persist(path)?.metadata()?.len())
    }
}

impl Bundle {
    /// Reads the whole file, and refuses it if a byte is missing, added or changed.
    pub fn open(path: &Path) -> Result<Self> {
        let refusal = || format!("cannot use the bundle {}", path.display());
        let metadata = fs::metadata(path).with_context(refusal)?;
        ensure!(metadata.is_file(), "{}: it is not a regular file", refusal());
        let file = BufReader::new(File::open(path).with_context(refusal)?);
        let (index, extents) = read(file, metadata.len()).map_err(|cause| {
            anyhow::anyhow!("{}: {cause:#}; copy it again, or make a new one", refusal())
        })?;
        Ok(Self { index, packed: Packed { path: path.into(), extents } })
    }
}

fn read(mut file: BufReader<File>, length: u64) -> Result<(Index, BTreeMap<Digest, Extent>)> {
    let index = read_index(&mut file)?;
    let span = |size: u64| size.saturating_add((BLOCK + padding(size).len()) as u64);
    let start = file.stream_position()? + END.len() as u64;
    let whole = index.files.values().map(|it| span(it.size)).fold(start, u64::saturating_add);
    ensure!(length >= whole, "it is cut short, at {length} of {whole} bytes");
    ensure!(length == whole, "it is damaged: {} bytes follow its end", length - whole);

    let mut extents = BTreeMap::new();
    for (digest, member) in &index.files {
        let size = member.size;
        extents.insert(*digest, Extent { offset: file.stream_position()? + BLOCK as u64, size });
        let is_intact = follows(&mut file, &header(&member_name(digest), size))?
            && hash(file.by_ref().take(size))? == *digest
            && follows(&mut file, padding(size))?;
        ensure!(is_intact, "{} is damaged", member.label);
    }
    ensure!(follows(&mut file, &END)?, "its end is damaged");
    Ok((index, extents))
}

fn read_index(file: &mut impl Read) -> Result<Index> {
    let mut first = [0; BLOCK];
    file.read_exact(&mut first).ok().filter(|()| first.starts_with(b"index-")).context(FOREIGN)?;
    let size = tar::Header::from_byte_slice(&first).size().ok();
    let size = size.filter(|size| *size <= MAX_INDEX_SIZE).context(FOREIGN)?;
    let mut text = Vec::new();
    file.take(size).read_to_end(&mut text)?;
    ensure!(text.len() as u64 == size, "it is cut short, within its index");
    let is_intact = first == header(&index_name(&text), size) && follows(file, padding(size))?;
    ensure!(is_intact, "its index is damaged");

    let index: serde_json::Value = serde_json::from_slice(&text).context(FOREIGN)?;
    let version = &index["version"];
    ensure!(*version == VERSION, "it has version {version}, and this bootstrap reads {VERSION}");
    serde_json::from_value(index).context("its index is not valid")
}

fn index_name(index: &[u8]) -> String {
    format!("index-{}.json", Digest::of(index))
}

fn member_name(digest: &Digest) -> String {
    format!("sha256/{digest}")
}

fn header(name: &str, size: u64) -> [u8; BLOCK] {
    let mut header = tar::Header::new_gnu();
    header.set_path(name).expect("the names are short and relative");
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    *header.as_bytes()
}

fn padding(size: u64) -> &'static [u8] {
    &END[..(size.wrapping_neg() % BLOCK as u64) as usize]
}

fn append(out: &mut impl Write, name: &str, size: u64, mut data: impl Read) -> Result<()> {
    out.write_all(&header(name, size))?;
    ensure!(io::copy(&mut data, out)? == size, "{name} changed in the cache meanwhile");
    Ok(out.write_all(padding(size))?)
}

fn follows(file: &mut impl Read, expected: &[u8]) -> io::Result<bool> {
    let mut found = Vec::new();
    file.take(expected.len() as u64).read_to_end(&mut found)?;
    Ok(found == expected)
}
