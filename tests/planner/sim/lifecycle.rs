//! Drains, wipes, reboots and upkeep. Pods are not simulated: a drain is its cordon.

use anyhow::{Context, Result, ensure};

use super::{World, manifest_path};
use bootstrap::desired::Component::{ApiServer, ControllerManager, Etcd, Scheduler};
use bootstrap::model::record::UPGRADE_SNAPSHOT_PATH;
use bootstrap::plan::Lifecycle;

impl World {
    pub(super) fn live_through(&mut self, host: &str, operation: &Lifecycle) -> Result<()> {
        match operation {
            Lifecycle::Drain { node, .. } | Lifecycle::Uncordon { node } => {
                self.kubectl(host)?;
                let object = self.api.nodes.get_mut(node).context("no such node")?;
                object.drained = matches!(operation, Lifecycle::Drain { .. });
            }
            Lifecycle::DeleteNode { node } => {
                self.kubectl(host)?;
                self.api.nodes.remove(node);
            }
            Lifecycle::Withdraw => {
                let machine = self.machine(host);
                machine.stop("keepalived");
                for component in [ApiServer, ControllerManager, Scheduler] {
                    machine.files.remove(&manifest_path(component));
                }
            }
            Lifecycle::Wipe(belongings) => self.wipe(host, belongings),
            Lifecycle::Reboot(_) => {
                let now = self.tick();
                self.machine(host).halt();
                self.machine(host).boot(now);
            }
            Lifecycle::AwaitNewBoot { node, .. } => {
                self.kubectl(host)?;
                ensure!(self.api.nodes.get(node).is_some_and(|it| it.ready), "{node} is not Ready");
            }
            Lifecycle::Defragment | Lifecycle::Compact | Lifecycle::ClearSpaceAlarm => {
                ensure!(self.passes(host, Etcd), "etcd on {host} does not answer");
                let member = self.machine(host).processes.get_mut(&Etcd).unwrap();
                member.ready = *operation != Lifecycle::Defragment;
            }
            Lifecycle::KeepSnapshot => self.save_snapshot(host, UPGRADE_SNAPSHOT_PATH)?,
            Lifecycle::PullImages(_)
            | Lifecycle::AwaitSteadyPods(_)
            | Lifecycle::AwaitKubelet { .. } => {}
        }
        Ok(())
    }
}
