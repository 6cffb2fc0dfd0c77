//! The state of one run, and how it executes a script on a node.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use futures::future::try_join_all;

use super::candidates::Candidates;
use super::spread::Relay;
use super::staging::Transfers;
use super::{Context, Outputs};
use crate::artifacts::Cached;
use crate::artifacts::backup::Snapshot;
use crate::base::shell::quote;
use crate::model::DrainPolicy;
use crate::plan::Plan;
use crate::remote::Script;
use crate::remote::scripts::OPERATIONS;
use crate::remote::ssh::Output;
use crate::remote::succeeded;

/// Time allowed beyond the health timeouts, for package installs and uploads over slow links.
pub(super) const WORK_ALLOWANCE: Duration = Duration::from_secs(30 * 60);

pub(super) struct Runner<'a> {
    pub context: &'a Context<'a>,
    pub outputs: Outputs,
    pub transfers: Transfers,
    pub relay: Relay,
    pub candidates: Candidates,
    pub snapshot: OnceLock<Snapshot>,
    /// The start time of the run, formatted for file names.
    pub stamp: String,
}

impl<'a> Runner<'a> {
    pub fn new(context: &'a Context<'a>, plan: &Plan, snapshot: Option<Snapshot>) -> Self {
        Self {
            context,
            outputs: Outputs::new(context.cluster),
            transfers: Transfers::default(),
            relay: Relay::of(plan),
            candidates: Candidates::of(plan, context.cluster),
            snapshot: snapshot.map(OnceLock::from).unwrap_or_default(),
            stamp: humantime::format_rfc3339_millis(SystemTime::now())
                .to_string()
                .replace(['-', ':'], ""),
        }
    }

    /// Runs a script and returns its stdout.
    pub async fn ask(&self, host: &str, script: &Script) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.execute(host, script).await?.stdout).into_owned())
    }

    /// Makes the script use the `etcdctl` or `etcdutl` that this run has staged, since the
    /// installed one may be damaged or missing.
    pub fn prefer_staged<'s>(
        &self,
        script: &'s mut Script,
        host: &str,
        tool: &str,
    ) -> &'s mut Script {
        let path = format!("{}/{tool}", self.context.cluster.paths.bin_dir);
        match self.transfers.staged(host, &path) {
            Some(digest) => {
                script.code(&format!("{tool}=$(prefer_staged {} {digest})", quote(&path)))
            }
            None => script,
        }
    }

    pub async fn read(&self, host: &str, path: &str) -> Result<String> {
        let mut script = Script::default();
        script.call("cat", [path]);
        String::from_utf8(self.execute(host, &script).await?.stdout)
            .with_context(|| format!("reading {path}"))
    }

    /// The start of every script that changes `host`.
    pub fn script(&self, host: &str) -> Script {
        let cluster = self.context.cluster;
        Script::for_node(cluster, &cluster.nodes[host], OPERATIONS)
    }

    pub async fn execute(&self, host: &str, script: &Script) -> Result<Output> {
        succeeded(self.attempt(host, script).await?)
    }

    /// Sends the files compressed. `script` goes on with `receiver`, which reads them in a row.
    pub async fn stream(
        &self,
        host: &str,
        script: &mut Script,
        receiver: &Script,
        files: &[Cached],
    ) -> Result<()> {
        let copies = try_join_all(files.iter().map(|file| self.context.cache.gzip(file))).await?;
        script.code("gzip -dc | {").code(receiver.as_str()).code("}");
        let (node, guarded) =
            (&self.context.fleet.connections[host], self.context.lock.guard(script.as_str()));
        let paths = copies.into_iter().map(|copy| copy.path).collect();
        succeeded(node.run_with_files(&guarded, paths, WORK_ALLOWANCE).await?).map(drop)
    }

    /// Any exit status is `Ok`.
    pub async fn attempt(&self, host: &str, script: &Script) -> Result<Output> {
        // A step waits a few times at most, its undo included.
        let cluster = self.context.cluster;
        let drain = cluster.draining.eviction.as_ref().map_or(Duration::ZERO, |it| it.timeout);
        let deadline = WORK_ALLOWANCE
            + 6 * cluster.health_timeout
            + cluster.get::<DrainPolicy>().longest_wait(drain);
        let guarded = self.context.lock.guard(script.as_str());
        Ok(self.context.fleet.connections[host].run(&guarded, deadline).await?)
    }
}
