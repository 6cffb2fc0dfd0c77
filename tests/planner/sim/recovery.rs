//! What a restore does to the members and their data. The objects stay as they are.

use anyhow::{Context, Result, ensure};
use bootstrap::desired::Component::{self, Etcd};
use bootstrap::plan::Recovery;

use super::{World, manifest_path};

const UNPACKED: &str = "/var/lib/etcd/unpacked";

impl World {
    pub(super) fn recover(&mut self, host: &str, operation: &Recovery) -> Result<()> {
        let now = self.now();
        match operation {
            Recovery::PermitStart { path } => self.machine(host).write(path, 0o644, "a link", now),
            Recovery::SaveSnapshot { .. } => ensure!(self.is_healthy(host, Etcd), "etcd is down"),
            Recovery::SalvageData { .. } => _ = self.machines[host].etcd_data.context("no data")?,
            Recovery::Unpack(unpack) => {
                ensure!(self.machines[host].has_program("etcdutl"), "etcdutl is missing");
                let id = unpack.token.trim_start_matches("restored-");
                self.machine(host).write(UNPACKED, 0o600, &format!("{id} {}", unpack.members), now);
            }
            Recovery::Halt => {
                let machine = self.machine(host);
                machine.stop("kubelet");
                if !machine.stacked {
                    machine.stop("etcd");
                }
                machine.processes.clear();
                Component::ALL.iter().for_each(|it| _ = machine.files.remove(&manifest_path(*it)));
            }
            Recovery::SwapData { .. } => {
                let runs = self.machines.values().any(|it| !it.processes.is_empty());
                assert!(!runs, "the data on {host} is replaced under a running control plane");
                let unpacked = self.machines[host].text(UNPACKED).context("no data")?.to_owned();
                let (id, peers) = unpacked.split_once(' ').unwrap();
                self.machine(host).files.retain(|path, _| !path.starts_with("/var/lib/etcd/"));
                self.restore_member(host, id.parse()?, peers);
            }
            Recovery::OpenBackup { .. }
            | Recovery::FetchSnapshot { .. }
            | Recovery::SendSnapshot { .. }
            | Recovery::CopyFile { .. } => {}
        }
        Ok(())
    }
}
