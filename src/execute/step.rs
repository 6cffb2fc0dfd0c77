//! Runs one step. All that it does on its node is one script, which checks its preconditions
//! first and undoes itself on failure, even if the operator is gone by then.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context as _, Result, bail};
use futures::future::try_join_all;
use tokio::task::spawn_blocking;

use super::commands::{self, Prepared};
use super::etcd::{Etcdctl, Local};
use super::transfer::Transfers;
use super::{Checker, Context, Outputs};
use crate::artifacts::backup::Snapshot;
use crate::base::shell::quote;
use crate::desired::Component;
use crate::k8s::pki::Pair;
use crate::plan::{Lifecycle, Operation, Step, Undo};
use crate::remote::scripts::OPERATIONS;
use crate::remote::ssh::Output;
use crate::remote::succeeded;
use crate::remote::{self, Script};

/// On top of the waits, for packages and uploads over slow links.
pub(super) const WORK_ALLOWANCE: Duration = Duration::from_secs(30 * 60);

pub(super) struct Runner<'a> {
    pub context: &'a Context<'a>,
    pub outputs: Outputs,
    pub transfers: Transfers,
    pub snapshot: OnceLock<Snapshot>,
    /// When the run began, as a part of a file name.
    pub stamp: String,
}

impl<'a> Runner<'a> {
    pub fn new(context: &'a Context<'a>, snapshot: Option<Snapshot>) -> Self {
        Self {
            context,
            outputs: Outputs::new(context.cluster),
            transfers: Transfers::default(),
            snapshot: snapshot.map(OnceLock::from).unwrap_or_default(),
            stamp: humantime::format_rfc3339_millis(SystemTime::now())
                .to_string()
                .replace(['-', ':'], ""),
        }
    }

    /// Returns what the step printed.
    pub async fn run(&self, step: &Step) -> Result<String> {
        let host = step.host.as_deref().unwrap_or_default();
        let (mut scripted, mut printed) = (Vec::new(), String::new());
        for operation in &step.operations {
            if commands::is_scripted(operation) {
                scripted.push(operation);
                continue;
            }
            // What can be undone is one script, so the operator's part of it comes first.
            if step.undo.is_none() {
                printed += &self.run_script(host, std::mem::take(&mut scripted), None).await?;
            }
            self.run_directly(step, host, operation).await?;
        }
        Ok(printed + &self.run_script(host, scripted, step.undo.as_ref()).await?)
    }

    async fn run_script(
        &self,
        host: &str,
        operations: Vec<&Operation>,
        undo: Option<&Undo>,
    ) -> Result<String> {
        if operations.is_empty() {
            return Ok(String::new());
        }
        let prepared = try_join_all(operations.iter().map(|it| self.prepare(host, it))).await?;
        let script =
            commands::script(self, host, operations.into_iter().zip(prepared).collect(), undo)?;
        let output = self.execute(host, &script).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned() + &output.stderr)
    }

    /// For the operations in which the operator's side has a part.
    async fn run_directly(&self, step: &Step, host: &str, operation: &Operation) -> Result<()> {
        let etcd = Local { runner: self, host };
        let is_repair = step.disruption.as_ref().is_none_or(|disruption| disruption.repair);
        match operation {
            Operation::RequireOthers { component, urls } => {
                self.guard(host, *component, urls, is_repair).await?
            }
            // The guard has let it stop, and a member that does not answer leads nobody for long.
            Operation::HandOverLeadership if is_repair && etcd.status().await.is_err() => {}
            Operation::HandOverLeadership => etcd.hand_over_leadership().await?,
            Operation::RemoveMember { id } => etcd.remove_member(*id).await?,
            Operation::AddLearner { name, peer_url } => etcd.add_learner(name, peer_url).await?,
            Operation::PromoteLearner { peer_url } => {
                if let Err(error) = etcd.promote_learner(peer_url).await {
                    let peers = self.ask(host, self.script(host).code("explain_peers")).await;
                    bail!("{error:#}\n{}", peers.unwrap_or_default().trim_end());
                }
            }
            Operation::Lifecycle(Lifecycle::Compact) => etcd.compact().await?,
            Operation::Lifecycle(Lifecycle::ClearSpaceAlarm) => etcd.clear_space_alarm().await?,
            Operation::RewriteObjects(resources) => {
                for resource in resources {
                    self.rewrite_objects(host, resource).await?;
                }
            }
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
            Operation::Recovery(recovery) => self.recover(host, recovery).await?,
            _ => bail!("this operation is a part of a script"),
        }
        Ok(())
    }

    async fn prepare(&self, host: &str, operation: &Operation) -> Result<Prepared> {
        Ok(match operation {
            Operation::Issue(credential) => {
                let (outputs, credential) = (self.outputs.clone(), credential.clone());
                Prepared::Files(spawn_blocking(move || outputs.issue(&credential, now())).await??)
            }
            Operation::DeleteObjects(ids) => Prepared::Objects(self.deletable(host, ids).await?),
            _ => Prepared::Nothing,
        })
    }

    /// What a script prints.
    pub async fn ask(&self, host: &str, script: &Script) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.execute(host, script).await?.stdout).into_owned())
    }

    /// Makes the script use the `etcdctl` or `etcdutl` that this run is about to install, as the one in
    /// place may be damaged or missing.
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

    async fn read(&self, host: &str, path: &str) -> Result<String> {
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
        // A step waits a few times at most, its undo included.
        let cluster = self.context.cluster;
        let drain = cluster.draining.eviction.as_ref().map_or(Duration::ZERO, |it| it.timeout);
        let deadline = WORK_ALLOWANCE + 6 * cluster.health_timeout + drain;
        let guarded = self.context.lock.guard(script.as_str());
        succeeded(self.context.fleet.connections[host].run(&guarded, deadline).await?)
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
