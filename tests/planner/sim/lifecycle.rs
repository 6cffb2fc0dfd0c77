//! Drains and wipes. Pods are not simulated: a drain is its cordon.

use anyhow::{Context, Result};
use bootstrap::desired::Component::{ApiServer, ControllerManager, Scheduler};
use bootstrap::plan::Lifecycle;

use super::{Machine, World, manifest_path};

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
            Lifecycle::Wipe(_) => {
                let stacked = self.machines[host].stacked;
                *self.machine(host) = Machine { stacked, ..Machine::default() };
            }
            Lifecycle::PullImages(_)
            | Lifecycle::AwaitSteadyPods(_)
            | Lifecycle::KeepSnapshot
            | Lifecycle::AwaitKubelet { .. } => {}
            other => unimplemented!("the simulation does not know {other:?}"),
        }
        Ok(())
    }
}
