//! Runs one step. Its work on the node is a single script, which checks preconditions first and
//! undoes its changes on failure, even if the SSH connection is lost.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};
use futures::future::try_join_all;
use tokio::task::spawn_blocking;

use super::commands::{self, Prepared};
use super::etcd::{Etcdctl, Local};
use super::runner::Runner;
use super::{Checker, Context};
use crate::desired::Component;
use crate::k8s::pki::Pair;
use crate::plan::{Lifecycle, Operation, Step, Undo};
use crate::remote;

impl Runner<'_> {
    /// Returns what the step printed.
    pub async fn run(&self, step: &Step) -> Result<String> {
        let host = step.host.as_deref().unwrap_or_default();
        let (mut scripted, mut printed) = (Vec::new(), String::new());
        for operation in &step.operations {
            if commands::is_scripted(operation) {
                scripted.push(operation);
                continue;
            }
            // A step with an undo must stay one script, so its unscripted operations run first.
            // Otherwise, flush the script so far to keep the order.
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

    /// Runs an operation that cannot be scripted on the node.
    async fn run_directly(&self, step: &Step, host: &str, operation: &Operation) -> Result<()> {
        let etcd = Local { runner: self, host };
        let is_repair = step.disruption.as_ref().is_none_or(|disruption| disruption.repair);
        match operation {
            Operation::RequireOthers { component, urls } => {
                self.guard(host, *component, urls, is_repair).await?
            }
            // The guard allowed the stop, and an unresponsive leader soon loses an election anyway.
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
            _ => bail!("this operation must run in a node script"),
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
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
