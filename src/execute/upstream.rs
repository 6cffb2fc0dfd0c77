//! Has the nodes download a binary themselves, where that is faster than the operator's link.
//!
//! One node downloads it, and the others get it from there. Whatever fails, the operator's machine
//! takes over.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::try_join_all;
use tokio::io::AsyncReadExt;

use super::candidates::public_site;
use super::curl::{fetch, with_url};
use super::relay;
use super::runner::Runner;
use super::spread::Source;

use crate::model::Artifact;
use crate::remote::{scripts, succeeded};

/// The operator sends binaries compressed, at about a third of their size.
const GZIP_GAIN: f64 = 3.0;
const LINK_SAMPLE_BYTES: u64 = 2 << 20;
/// In bytes a second. Installing takes longer than receiving at this rate, so no node is asked.
const FAST_LINK: f64 = 25e6;

impl Runner<'_> {
    /// Returns whether every node that needs the artifact now has it.
    pub(super) async fn download_on_nodes_if_faster(&self, artifact: &Artifact) -> bool {
        let receivers = self.candidates.receivers.get(&artifact.digest);
        let receivers = receivers.filter(|_| !self.context.cache.is_packed());
        let Some((receivers, site)) = receivers.zip(public_site(&artifact.url)) else {
            return false;
        };
        let first = receivers.first().expect("an upload has a receiver");
        let compare = || self.is_faster(first, artifact, &site);
        if !*self.candidates.verdicts[&site].get_or_init(compare).await {
            return false;
        }
        let size = OnceLock::new();
        let downloads = receivers.iter().map(async |host| match receivers.len() {
            1 => self.download_on(host, artifact).await,
            _ => self.download_once(host, artifact, &size).await,
        });
        let result = try_join_all(downloads).await;
        result.inspect_err(|error| tracing::warn!("{error:#}; this machine takes over")).is_ok()
    }

    async fn is_faster(&self, host: &str, artifact: &Artifact, site: &str) -> bool {
        let measure = async || self.measure_link(host).await.ok();
        let link = *self.candidates.link_rate.get_or_init(measure).await;
        let Some(link) = link.filter(|rate| *rate < FAST_LINK) else { return false };
        let mut script = self.script(host);
        with_url(script.code(scripts::FETCH), artifact).code("download_rate");
        let rate = self.ask(host, &script).await.ok().and_then(|it| it.trim().parse().ok());
        let rate: f64 = rate.unwrap_or_default();
        tracing::debug!("{host} gets {rate:.0} B/s from {site}, and {link:.0} B/s from here");
        rate > GZIP_GAIN * link
    }

    async fn measure_link(&self, host: &str) -> Result<f64> {
        let node = &self.context.fleet.connections[host];
        let time = async |bytes| {
            let (start, zeros) = (Instant::now(), tokio::io::repeat(0).take(bytes));
            succeeded(
                node.run_with_input("cat >/dev/null", zeros, Duration::from_secs(60)).await?,
            )?;
            anyhow::Ok(start.elapsed())
        };
        let overhead = time(0).await?;
        let transfer = time(LINK_SAMPLE_BYTES).await?.saturating_sub(overhead);
        Ok(LINK_SAMPLE_BYTES as f64 / transfer.as_secs_f64())
    }

    /// `size` is set by the first node that has the artifact.
    async fn download_once(
        &self,
        host: &str,
        artifact: &Artifact,
        size: &OnceLock<u64>,
    ) -> Result<()> {
        let digest = artifact.digest.to_string();
        let get = async |source: &Source| {
            let mut script = self.script(host);
            script.code(scripts::FETCH).code(relay::library().as_str());
            match source.node().zip(size.get()) {
                Some((peer, size)) => {
                    self.spool_from(&mut script, peer, [(artifact.digest, *size)]);
                    script.call("link_download", [&digest]);
                }
                None => fetch(&mut script, artifact),
            }
            let printed = self.ask(host, script.call("spool_download", [&digest])).await?;
            _ = size.set(printed.trim().parse()?);
            self.transfers.done().fetched.insert((host.into(), artifact.digest));
            Ok(())
        };
        match self.open_spool(host).await {
            true => self.spread(host, artifact.digest, get).await,
            false => self.download_on(host, artifact).await,
        }
    }
}
