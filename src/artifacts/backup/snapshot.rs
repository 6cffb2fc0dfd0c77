//! An etcd snapshot on the operator's machine, and its transfer to and from nodes.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::artifacts::hash;
use crate::base::archive::next;
use crate::model::backup::Extent;
use crate::remote::lock::Lock;
use crate::remote::ssh::Connection;
use crate::remote::{self, Script};

/// Transfers are chunked: a snapshot may be gigabytes, and a command's output is held in memory.
const CHUNK_MIB: u64 = 32;
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Backed by an unlinked file, so nothing is left on disk however the process ends.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) file: Arc<File>,
    pub extent: Extent,
}

/// Reads a shared file without moving its cursor.
struct Reader<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|read| self.offset += *read as u64)
    }
}

impl Snapshot {
    pub fn from_reader(mut source: impl Read) -> Result<Self> {
        let mut file = temporary()?;
        io::copy(&mut source, &mut file)?;
        Self::of(file)
    }

    fn of(mut file: File) -> Result<Self> {
        file.rewind()?;
        let extent = Extent { size: file.metadata()?.len(), digest: hash(&file)? };
        Ok(Self { file: Arc::new(file), extent })
    }

    pub fn reader(&self) -> impl Read + Send {
        Reader { file: &self.file, offset: 0 }
    }

    pub async fn fetch(node: &Connection, path: &str) -> Result<Self> {
        let run =
            async |script: &Script| remote::succeeded(node.run(script.as_str(), TIMEOUT).await?);
        let digest = run(Script::default().call("sha256sum <", [path])).await?.stdout;
        let mut file = temporary()?;
        for skip in (0..).step_by(CHUNK_MIB as usize) {
            let args = [format!("if={path}"), format!("skip={skip}"), format!("count={CHUNK_MIB}")];
            let chunk = run(Script::default().call("dd bs=1M iflag=fullblock", args)).await?;
            file.write_all(&chunk.stdout)?;
            if (chunk.stdout.len() as u64) < CHUNK_MIB << 20 {
                break;
            }
        }
        let snapshot = Self::of(file)?;
        let is_intact = digest.starts_with(snapshot.extent.digest.to_string().as_bytes());
        ensure!(is_intact, "{path} changed while it was read");
        Ok(snapshot)
    }

    pub async fn send(&self, node: &Connection, lock: &Lock, path: &str) -> Result<()> {
        let run = async |command: &str, input: &[u8]| {
            let mut script = Script::default();
            script.call("set -e && umask 077 && set --", [path]).code(command);
            let script = lock.guard(script.as_str());
            remote::succeeded(node.run_with_input(&script, input, TIMEOUT).await?)
        };
        run(r#"mkdir -p "${1%/*}" && : >"$1""#, &[]).await?;
        let mut reader = self.reader();
        for _ in 0..self.extent.size.div_ceil(CHUNK_MIB << 20) {
            run(r#"cat >>"$1""#, &next(&mut reader, CHUNK_MIB << 20)?).await?;
        }
        let digest = run(r#"sha256sum <"$1""#, &[]).await?.stdout;
        let is_intact = digest.starts_with(self.extent.digest.to_string().as_bytes());
        ensure!(is_intact, "the uploaded snapshot has the wrong checksum");
        Ok(())
    }
}

fn temporary() -> Result<File> {
    tempfile::tempfile()
        .context("cannot create a temporary file; set TMPDIR to a directory with free space")
}
