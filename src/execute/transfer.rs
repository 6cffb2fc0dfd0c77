//! Gets binaries and images onto nodes: streamed from the local cache, passed on by another node,
//! or downloaded by the node.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};

use super::curl::fetch;
use super::runner::Runner;
use super::staging::BinaryDigests;
use super::{relay, spread};
use crate::artifacts::{Cached, redact};
use crate::base::digest::Digest;
use crate::desired::{Binaries, Placement};
use crate::model::Artifact;
use crate::remote::scripts;
use crate::remote::{self, Script, succeeded};

/// An exit status (`EX_NOINPUT`).
const SPOOL_IS_EMPTY: u32 = 66;

impl Runner<'_> {
    /// `host` is empty for the operator's machine.
    pub(super) async fn download(&self, host: &str, artifact: &Artifact) -> Result<()> {
        if !host.is_empty() {
            return self.download_on(host, artifact).await;
        }
        if !self.download_on_nodes_if_faster(artifact).await {
            self.context.cache.fetch(artifact).await?;
        }
        Ok(())
    }

    pub(super) async fn download_on(&self, host: &str, artifact: &Artifact) -> Result<()> {
        let mut script = self.script(host);
        fetch(script.code(scripts::FETCH), artifact);
        let place = || format!("cannot download {} from {}", artifact.label, redact(&artifact.url));
        self.execute(host, &script).await.with_context(place)?;
        self.transfers.done().fetched.insert((host.into(), artifact.digest));
        Ok(())
    }

    pub(super) async fn upload(
        &self,
        host: &str,
        binaries: &Binaries,
        only: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let is_there =
            self.transfers.done().fetched.contains(&(host.into(), binaries.artifact.digest));
        let programs = match is_there {
            true => self.stage_on_node(host, binaries, only).await?,
            false => self.stage_from_cache(host, binaries, only).await?,
        };
        self.transfers.done().staged.insert((host.into(), binaries.source()), programs);
        Ok(())
    }

    async fn stage_from_cache(
        &self,
        host: &str,
        binaries: &Binaries,
        only: Option<&BTreeSet<String>>,
    ) -> Result<BinaryDigests> {
        let programs = self.open(binaries).await?;
        // Use one stream: each extra one costs round trips and new buffers in sshd.
        let (mut script, mut files) = (Script::default(), Vec::new());
        for (path, program) in
            programs.iter().filter(|(path, _)| only.is_none_or(|only| only.contains(*path)))
        {
            script.call("stage_program", [path, &program.size.to_string()]);
            files.push(program.clone());
        }
        self.deliver(host, spread::parcel(binaries, only), &script, &files).await?;
        Ok(programs.into_iter().map(|(path, program)| (path, program.digest)).collect())
    }

    async fn stage_on_node(
        &self,
        host: &str,
        binaries: &Binaries,
        only: Option<&BTreeSet<String>>,
    ) -> Result<BinaryDigests> {
        let Binaries { artifact, placement, .. } = binaries;
        let digest = artifact.digest.to_string();
        let mut script = self.script(host);
        script.code(scripts::FETCH).code("take_turn");
        script.call("stage_only", only.into_iter().flatten());
        // Staging for another role may have consumed the download.
        fetch(&mut script, artifact);
        match placement {
            Placement::File(path) => script.call("stage_download", [&digest, path]),
            Placement::Unpack { folder, only } => {
                script.call("stage_members", [&digest, folder].into_iter().chain(only))
            }
        };
        let answer = String::from_utf8(self.execute(host, &script).await?.stdout)?;
        let program = |line: Vec<&str>| match line[..] {
            [digest, path] => Ok((path.into(), digest.parse()?)),
            _ => Err(anyhow!("malformed output from the node")),
        };
        let programs = remote::lines(&answer).map(program).collect::<Result<BinaryDigests>>()?;
        ensure!(!programs.is_empty(), "the archive of {} is empty", artifact.label);
        Ok(programs)
    }

    pub(super) async fn import_images(&self, host: &str, archive: &Artifact) -> Result<()> {
        let (cache, paths) = (self.context.cache, &self.context.cluster.paths);
        let cached = cache.fetch(archive).await?;
        let receipt = format!("{}/images/{}", crate::model::record::STATE_DIR, archive.digest);
        let machine = self.context.cluster.nodes[host].machine.as_ref();
        let snapshotter = machine.map(|it| it.containerd.snapshotter.clone()).unwrap_or_default();
        let ctr = format!("{}/ctr", paths.bin_dir);
        let words = [ctr, paths.containerd_socket.clone(), snapshotter, receipt];
        let mut script = Script::default();
        script.call("import_images", words.into_iter().chain(cache.image_names(&cached).await?));
        self.deliver(host, archive.digest, &script, &[cached]).await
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

    /// Runs `receiver` on the node, with the files in a row as its input.
    async fn deliver(
        &self,
        host: &str,
        parcel: Digest,
        receiver: &Script,
        files: &[Cached],
    ) -> Result<()> {
        let mut script = relay::library();
        script.code(scripts::STAGE);
        if self.relay(host, parcel, files).await {
            let (mut script, names) =
                (script.clone(), || files.iter().map(|it| it.digest.to_string()));
            script.call("require_spooled", [SPOOL_IS_EMPTY.to_string()].into_iter().chain(names()));
            script
                .code("receive() {")
                .code(receiver.as_str())
                .code("}")
                .call("from_spool", names());
            let output = self.attempt(host, &script).await?;
            if output.status != SPOOL_IS_EMPTY {
                return succeeded(output).map(drop);
            }
        }
        self.stream(host, &mut script, receiver, files).await
    }
}
