//! Runs one step. All that it does on its node is one script, which checks its preconditions
//! first and undoes itself on failure, even if the operator is gone by then.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, Result, bail};
use futures::future::try_join_all;
use tokio::task::spawn_blocking;

use super::transfer::Transfers;
use super::{Checker, Context, FileWrite, Outputs, commands};
use crate::backup::Snapshot;
use crate::desired::Component;
use crate::pki::Pair;
use crate::plan::{Lifecycle, Operation, Step};
use crate::remote::{self, Script};
use crate::ssh::Output;

/// On top of the waits, for packages and uploads over slow links.
pub(super) const WORK_ALLOWANCE: Duration = Duration::from_secs(30 * 60);

pub(super) struct Runner<'a> {
    pub context: &'a Context<'a>,
    pub outputs: Outputs,
    pub transfers: Transfers,
    pub snapshot: OnceLock<Snapshot>,
}

impl<'a> Runner<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            outputs: Outputs::new(context.cluster),
            transfers: Transfers::default(),
            snapshot: OnceLock::new(),
        }
    }

    /// Returns what the step printed.
    pub async fn run(&self, step: &Step) -> Result<String> {
        let host = step.host.as_deref().unwrap_or_default();
        let mut scripted = Vec::new();
        for operation in &step.operations {
            if !self.run_directly(host, operation).await? {
                scripted.push(operation);
            }
        }
        if scripted.is_empty() {
            return Ok(String::new());
        }
        let issued = try_join_all(scripted.iter().map(|operation| self.issue(operation))).await?;
        let script = commands::script(
            self,
            host,
            scripted.into_iter().zip(issued).collect(),
            step.undo.as_ref(),
        )?;
        let output = self.execute(host, &script).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned() + &output.stderr)
    }

    /// Runs the operations that the operator's side has a part in; says whether this is one.
    async fn run_directly(&self, host: &str, operation: &Operation) -> Result<bool> {
        match operation {
            Operation::Download(artifact) => self.download(host, artifact).await?,
            Operation::Upload { binaries, only } => {
                self.upload(host, binaries, only.as_ref()).await?
            }
            Operation::ImportImages(archive) => self.import_images(host, archive).await?,
            Operation::CreateRoot(root) => {
                let (outputs, root) = (self.outputs.clone(), *root);
                spawn_blocking(move || outputs.create_root(root, now())).await??;
            }
            Operation::LoadRoot { root, public, key } => {
                let pair = Pair {
                    certificate: self.read(host, public).await?,
                    key: self.read(host, key).await?.into(),
                };
                self.outputs.add_root(*root, pair)?;
            }
            Operation::CheckNetwork(check) => {
                let Context { cluster, fleet, .. } = self.context;
                Checker { cluster, fleet, host, name: "apply" }.run(check).await?;
            }
            Operation::ApproveServing { node, names } => {
                self.approve_serving(host, node, names).await?
            }
            Operation::Lifecycle(Lifecycle::Reboot(reboot)) => self.reboot(host, reboot).await?,
            Operation::CreateKey(key) => self.outputs.create_key(key),
            Operation::LoadKeys { path } => self.outputs.add_keys(&self.read(host, path).await?)?,
            Operation::RenderManifests(input) => {
                let mut script = self.script(host);
                script.render_input(input).call("keep_manifests", [input.digest().to_string()]);
                let answer = String::from_utf8(self.execute(host, &script).await?.stdout)?;
                let manifest = |line: Vec<&str>| match line[..] {
                    ["manifest", name, text] => {
                        Some((Component::named(name)?, remote::decode_text(text).ok()?))
                    }
                    _ => None,
                };
                self.outputs
                    .add_manifests(host, remote::lines(&answer).filter_map(manifest).collect());
            }
            Operation::Recovery(recovery) => return self.recover(host, recovery).await,
            _ => return Ok(false),
        }
        Ok(true)
    }

    async fn issue(&self, operation: &Operation) -> Result<Vec<FileWrite>> {
        let Operation::Issue(credential) = operation else { return Ok(Vec::new()) };
        let (outputs, credential) = (self.outputs.clone(), credential.clone());
        spawn_blocking(move || outputs.issue(&credential, now())).await?
    }

    async fn read(&self, host: &str, path: &str) -> Result<String> {
        let mut script = Script::default();
        script.call("cat", [path]);
        String::from_utf8(self.execute(host, &script).await?.stdout)
            .with_context(|| format!("reading {path}"))
    }

    /// The start of every script that changes `host`.
    pub fn script(&self, host: &str) -> Script {
        let cluster = self.context.cluster;
        Script::for_node(cluster, &cluster.nodes[host], commands::LIBRARY)
    }

    pub async fn execute(&self, host: &str, script: &Script) -> Result<Output> {
        // A step waits a few times at most, its undo included.
        let cluster = self.context.cluster;
        let drain = cluster.draining.eviction.as_ref().map_or(Duration::ZERO, |it| it.timeout);
        let deadline = WORK_ALLOWANCE + 6 * cluster.health_timeout + drain;
        let guarded = self.context.lock.guard(script.as_str());
        succeeded(self.context.fleet.connections[host].run(&guarded, deadline).await?)
    }
}

/// A script's standard output may hold keys, so only its standard error explains a failure.
pub(crate) fn succeeded(output: Output) -> Result<Output> {
    match output.stderr.trim() {
        _ if output.status == 0 => Ok(output),
        "" => bail!("the commands ended with status {}", output.status),
        cause => bail!("{cause}"),
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
