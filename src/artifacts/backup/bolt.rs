//! A minimal reader for bbolt, the format of etcd snapshots. Searching the raw bytes would also
//! find deleted data.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, bail, ensure};

const MAGIC: u64 = 0xED0C_DAED;
/// The size of a page header, a page element and a bucket header.
const HEADER: usize = 16;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;

type Visit<'v> = &'v mut dyn FnMut(&[u8], &[u8]) -> Result<()>;

pub(super) struct Bolt<'a> {
    file: &'a File,
    length: u64,
    page_size: u64,
    root: u64,
}

impl<'a> Bolt<'a> {
    /// Uses the meta page with the later transaction ID.
    pub fn open(file: &'a File) -> Result<Self> {
        let meta = |offset| {
            let mut page = [0; 80];
            file.read_exact_at(&mut page, offset)?;
            ensure!(number(&page, 16, 4)? == MAGIC, "it is not an etcd database");
            Ok((number(&page, 64, 8)?, number(&page, 24, 4)?, number(&page, 32, 8)?))
        };
        let first = meta(0)?;
        let (_, page_size, root) = first.max(meta(first.1)?);
        ensure!(page_size >= 512, "its pages are too small");
        Ok(Self { file, length: file.metadata()?.len(), page_size, root })
    }

    /// Each key and value of a bucket, in the order of the keys.
    pub fn each(&self, bucket: &str, visit: Visit<'_>) -> Result<()> {
        let (mut header, mut budget) = (None, self.length / self.page_size);
        self.walk(self.page(self.root)?, &mut budget, &mut |name, value| {
            header = header.take().or((name == bucket.as_bytes()).then(|| value.to_vec()));
            Ok(())
        })?;
        let Some(header) = header else { return Ok(()) };
        // A small bucket has its one page inline.
        let top = match number(&header, 0, 8)? {
            0 => header.get(HEADER..).context("a bucket is truncated")?.to_vec(),
            page => self.page(page)?,
        };
        self.walk(top, &mut budget, visit)
    }

    /// `budget` limits the pages visited, in case corrupt pages form a cycle.
    fn walk(&self, top: Vec<u8>, budget: &mut u64, visit: Visit<'_>) -> Result<()> {
        let (mut page, mut later) = (top, Vec::new());
        loop {
            let elements = (0..number(&page, 10, 2)? as usize).map(|index| HEADER * (1 + index));
            match number(&page, 8, 2)? {
                BRANCH => {
                    for element in elements.rev() {
                        later.push(number(&page, element + 8, 8)?);
                    }
                }
                LEAF => {
                    for element in elements {
                        let field =
                            |offset| number(&page, element + offset, 4).map(|it| it as usize);
                        let (key, value) = (element + field(4)?, element + field(4)? + field(8)?);
                        let parts = page.get(key..value).zip(page.get(value..value + field(12)?));
                        let (key, value) = parts.context("an entry is truncated")?;
                        visit(key, value)?;
                    }
                }
                _ => bail!("a page has an unknown type"),
            }
            let Some(next) = later.pop() else { return Ok(()) };
            *budget = budget.checked_sub(1).context("its pages form a cycle")?;
            page = self.page(next)?;
        }
    }

    /// Reads a page with its overflow pages.
    fn page(&self, id: u64) -> Result<Vec<u8>> {
        let (offset, mut header) = (id.saturating_mul(self.page_size), [0; HEADER]);
        ensure!(offset < self.length, "it is truncated");
        self.file.read_exact_at(&mut header, offset)?;
        let size = (1 + number(&header, 12, 4)?).saturating_mul(self.page_size);
        ensure!(size <= self.length - offset, "it is truncated");
        let mut page = vec![0; size as usize];
        self.file.read_exact_at(&mut page, offset)?;
        Ok(page)
    }
}

/// Little-endian, as on both architectures of the nodes.
fn number(bytes: &[u8], offset: usize, size: usize) -> Result<u64> {
    let field = bytes.get(offset..offset + size).context("a page is truncated")?;
    Ok(field.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)))
}
