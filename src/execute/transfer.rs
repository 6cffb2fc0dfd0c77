//! Moves programs and images from the operator's cache to the nodes, as streams.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::step::{Runner, WORK_ALLOWANCE, succeeded};
use crate::artifacts::Cached;
use crate::desired::{Binaries, Placement};
use crate::digest::Digest;
use crate::remote::Script;
use crate::spec::Artifact;

/// The programs of each artifact by their path on a node, once an upload has opened it.
#[derive(Default)]
pub(super) struct Transfers(Mutex<BTreeMap<Digest, BTreeMap<String, Cached>>>);

impl Transfers {
    pub fn programs(&self, binaries: &Binaries) -> Result<BTreeMap<String, Cached>> {
        let opened = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        opened
            .get(&binaries.source())
            .cloned()
            .with_context(|| format!("no earlier step uploaded {}", binaries.name))
    }
}

impl Runner<'_> {
    pub(super) async fn download(&self, artifact: &Artifact) -> Result<()> {
        self.context.cache.fetch(artifact).await?;
        Ok(())
    }

    pub(super) async fn upload(
        &self,
        host: &str,
        binaries: &Binaries,
        only: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let programs = self.open(binaries).await?;
        for (path, program) in
            programs.iter().filter(|(path, _)| only.is_none_or(|only| only.contains(*path)))
        {
            let mut script = Script::default();
            script
                .code(include_str!("stage.sh"))
                .call("stage_program", [path, &program.size.to_string()]);
            self.stream(host, &script, program).await?;
        }
        self.transfers
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(binaries.source(), programs);
        Ok(())
    }

    pub(super) async fn import_images(&self, host: &str, archive: &Artifact) -> Result<()> {
        let (cache, paths) = (self.context.cache, &self.context.cluster.paths);
        let cached = cache.fetch(archive).await?;
        let receipt = format!("{}/images/{}", crate::record::STATE_DIR, archive.digest);
        let words = [format!("{}/ctr", paths.bin_dir), paths.containerd_socket.clone(), receipt];
        let mut script = Script::default();
        script
            .code(include_str!("stage.sh"))
            .call("import_images", words.into_iter().chain(cache.image_names(&cached).await?));
        self.stream(host, &script, &cached).await
    }

    async fn open(&self, binaries: &Binaries) -> Result<BTreeMap<String, Cached>> {
        let cache = self.context.cache;
        let download = cache.fetch(&binaries.artifact).await?;
        let (folder, only) = match &binaries.placement {
            Placement::File(path) => return Ok([(path.clone(), download)].into()),
            Placement::Unpack { folder, only } => (folder, only),
        };
        let mut members = cache.unpack(&download).await?;
        if let Some(missing) = only.iter().find(|name| !members.contains_key(*name)) {
            anyhow::bail!("the archive of {} has no file {missing}", binaries.artifact.label);
        }
        members.retain(|name, _| only.is_empty() || only.contains(name));
        Ok(members.into_iter().map(|(name, member)| (format!("{folder}/{name}"), member)).collect())
    }

    async fn stream(&self, host: &str, script: &Script, source: &Cached) -> Result<()> {
        let file = tokio::fs::File::open(&source.path)
            .await
            .with_context(|| format!("opening {}", source.path.display()))?;
        let input = tokio::io::BufReader::with_capacity(1 << 19, file);
        let guarded = self.context.lock.guard(script.as_str());
        succeeded(
            self.context.fleet.connections[host]
                .run_with_input(&guarded, input, WORK_ALLOWANCE)
                .await?,
        )?;
        Ok(())
    }
}
