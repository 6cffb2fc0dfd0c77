//! Carries out the operations of a restore.

use anyhow::{Context, Result, bail};
use secrecy::ExposeSecret;

use super::runner::Runner;
use crate::artifacts::backup::Snapshot;
use crate::plan::{Recovery, Unpack};
use crate::remote::Script;

impl Runner<'_> {
    /// Runs the restore operations that cannot be scripted on the node.
    pub(super) async fn recover(&self, host: &str, operation: &Recovery) -> Result<()> {
        let node = || &self.context.fleet.connections[host];
        match operation {
            Recovery::OpenBackup { .. } => {
                let backup = self.context.backup.context("there is no backup")?;
                for (root, pair) in &backup.index.roots {
                    self.outputs.add_root(*root, pair.pair())?;
                }
                if let Some(configuration) = &backup.index.encryption {
                    self.outputs.add_keys(configuration.0.expose_secret())?;
                }
                self.snapshot.get_or_init(|| backup.snapshot.clone());
            }
            // Keep the snapshot that was verified before planning.
            Recovery::FetchSnapshot { .. } if self.snapshot.get().is_some() => {}
            Recovery::FetchSnapshot { path } => {
                let snapshot = Snapshot::fetch(node(), path).await?;
                self.snapshot.get_or_init(|| snapshot);
            }
            Recovery::SendSnapshot { path } => {
                let snapshot =
                    self.snapshot.get().context("no earlier step provided a snapshot")?;
                snapshot.send(node(), self.context.lock, path).await?;
            }
            _ => bail!("this operation must run in a node script"),
        }
        Ok(())
    }
}

pub(super) fn call<'s>(script: &'s mut Script, operation: &Recovery) -> Result<&'s mut Script> {
    Ok(match operation {
        Recovery::SaveSnapshot { path } => script.call("save_snapshot", [path]),
        Recovery::SalvageData { path } => script.call("salvage_data", [path]),
        Recovery::Unpack(unpack) => {
            let Unpack { snapshot, has_checksum, name, members, token, revision, owner } = unpack;
            let options = [
                format!("--name={name}"),
                format!("--initial-cluster={members}"),
                format!("--initial-cluster-token={token}"),
                format!("--skip-hash-check={}", !has_checksum),
            ];
            script.call(
                "unpack_data",
                [snapshot, &revision.to_string(), owner].into_iter().chain(&options),
            )
        }
        Recovery::Halt => script.code("halt_cluster"),
        Recovery::SwapData { stamp } => script.call("swap_data", [stamp]),
        Recovery::CopyFile { path, to } => script.call("copy_file", [path, to]),
        Recovery::PermitStart { path } => script.call("permit_start", [path]),
        Recovery::OpenBackup { .. }
        | Recovery::FetchSnapshot { .. }
        | Recovery::SendSnapshot { .. } => {
            bail!("an undo can only run scripted operations")
        }
    })
}
