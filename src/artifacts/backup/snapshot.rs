//! A snapshot of etcd on the operator's machine, and its way from and to the nodes.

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

/// A snapshot may have gigabytes, and a command's output is held in memory.
const PIECE_MIB: u64 = 32;
const DEADLINE: Duration = Duration::from_secs(30 * 60);

/// Its file has no name, so nothing is left of it however the process ends.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) file: Arc<File>,
    pub extent: Extent,
}

/// A position of its own in a file that others read too.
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
            async |script: &Script| remote::succeeded(node.run(script.as_str(), DEADLINE).await?);
        let digest = run(Script::default().call("sha256sum <", [path])).await?.stdout;
        let mut file = temporary()?;
        for skip in (0..).step_by(PIECE_MIB as usize) {
            let words =
                [format!("if={path}"), format!("skip={skip}"), format!("count={PIECE_MIB}")];
            let piece = run(Script::default().call("dd bs=1M iflag=fullblock", words)).await?;
            file.write_all(&piece.stdout)?;
            if (piece.stdout.len() as u64) < PIECE_MIB << 20 {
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
            remote::succeeded(node.run_with_input(&script, input, DEADLINE).await?)
        };
        run(r#"mkdir -p "${1%/*}" && : >"$1""#, &[]).await?;
        let mut reader = self.reader();
        for _ in 0..self.extent.size.div_ceil(PIECE_MIB << 20) {
            run(r#"cat >>"$1""#, &next(&mut reader, PIECE_MIB << 20)?).await?;
        }
        let digest = run(r#"sha256sum <"$1""#, &[]).await?.stdout;
        let is_intact = digest.starts_with(self.extent.digest.to_string().as_bytes());
        ensure!(is_intact, "the snapshot did not arrive whole");
        Ok(())
    }
}

fn temporary() -> Result<File> {
    tempfile::tempfile().context("cannot make a temporary file; set TMPDIR to a folder with room")
}
