//! The tar format of offline bundles and backups. The first member is an index, named after its own
//! digest, from which every other byte of the file can be verified.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::digest::Digest;

pub const BLOCK: usize = 512;
pub const END: [u8; 2 * BLOCK] = [0; 2 * BLOCK];
const MAX_INDEX_SIZE: u64 = 16 << 20;

/// The parameters of one kind of archive: a bundle or a backup.
pub struct Layout {
    pub noun: &'static str,
    /// The prefix of the index's file name.
    pub index: &'static str,
    pub version: u32,
    /// The file mode of members, for when the archive is unpacked by hand.
    pub mode: u32,
}

impl Layout {
    pub fn append_index(&self, out: &mut impl Write, index: &[u8]) -> Result<()> {
        self.append(out, &self.index_name(index), index.len() as u64, index)
    }

    pub fn append(
        &self,
        out: &mut impl Write,
        name: &str,
        size: u64,
        mut data: impl Read,
    ) -> Result<()> {
        out.write_all(&self.header(name, size))?;
        ensure!(io::copy(&mut data, out)? == size, "{name} changed while being read");
        Ok(out.write_all(padding(size))?)
    }

    pub fn read_index<T: DeserializeOwned>(&self, file: &mut impl Read) -> Result<T> {
        let wrong_format = || format!("it is not a {}", self.noun);
        let first = next(file, BLOCK as u64)?;
        ensure!(first.len() == BLOCK && first.starts_with(self.index.as_bytes()), wrong_format());
        let size = tar::Header::from_byte_slice(&first).size().ok();
        let size = size.filter(|size| *size <= MAX_INDEX_SIZE).with_context(wrong_format)?;
        let text = next(file, size)?;
        ensure!(text.len() as u64 == size, "it is truncated inside its index");
        let is_intact =
            first == self.header(&self.index_name(&text), size) && follows(file, padding(size))?;
        ensure!(is_intact, "its index is damaged");

        let index: serde_json::Value = serde_json::from_slice(&text).with_context(wrong_format)?;
        let (found, known) = (&index["version"], self.version);
        ensure!(*found == known, "it has version {found}, but this bootstrap reads {known}");
        serde_json::from_value(index).context("its index is not valid")
    }

    pub fn header(&self, name: &str, size: u64) -> [u8; BLOCK] {
        let mut header = tar::Header::new_gnu();
        header.set_path(name).expect("the names are short and relative");
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(size);
        header.set_mode(self.mode);
        header.set_cksum();
        *header.as_bytes()
    }

    fn index_name(&self, index: &[u8]) -> String {
        format!("{}{}.json", self.index, Digest::of(index))
    }
}

pub fn padding(size: u64) -> &'static [u8] {
    &END[..(size.wrapping_neg() % BLOCK as u64) as usize]
}

/// Whether the next bytes of the file are `expected`.
pub fn follows(file: &mut impl Read, expected: &[u8]) -> io::Result<bool> {
    Ok(next(file, expected.len() as u64)? == expected)
}

/// Reads `size` bytes, or fewer at the end of the file.
pub fn next(file: &mut impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut found = Vec::new();
    file.take(size).read_to_end(&mut found)?;
    Ok(found)
}
