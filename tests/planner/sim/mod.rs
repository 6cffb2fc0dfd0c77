//! A cluster in memory. It knows what the binaries on a node do, and nothing of how plans are made.

mod api;
mod drift;
mod etcd;
mod guard;
mod kubeadm;
mod lifecycle;
mod look;
mod machine;
mod operations;
mod ownership;
mod recovery;
mod run;
mod trust;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bootstrap::desired::Component::{self, ApiServer, Etcd};
use bootstrap::model::backup::Index;

pub use look::{Blur, Survey};
pub use machine::{BROKEN, ENCRYPTION, Machine, PKI, manifest_path};
pub use ownership::{MOTD, SITE_ROLE};
pub use run::{Cut, Interruption, Outcome};

const EPOCH: u64 = 1_800_000_000;

#[derive(Clone, Default)]
pub struct World {
    ticks: u64,
    /// A machine appears, bare, when an inventory first names it.
    pub machines: BTreeMap<String, Machine>,
    /// From the moment its first member starts.
    pub etcd: Option<etcd::Raft>,
    pub api: api::Store,
    /// What is wrong with the next look, and with no later one.
    pub blurs: Vec<Blur>,
    /// The operator's file.
    pub backup: Option<(Arc<Index>, api::Store)>,
    /// The data that a restore is spreading.
    restoring: Option<api::Store>,
    /// That of the last look. Most looks find the same, and it is most of their cost.
    desired: Option<Arc<look::Resolution>>,
    /// Whether machines come with a file and a unit that are not bootstrap's.
    pub is_furnished: bool,
}

impl World {
    pub fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(EPOCH) + Duration::from_millis(self.ticks)
    }

    /// No two events share a time.
    fn tick(&mut self) -> SystemTime {
        self.ticks += 1;
        self.now()
    }

    fn seconds(&self) -> i64 {
        (EPOCH + self.ticks / 1000) as i64
    }

    pub fn machine(&mut self, name: &str) -> &mut Machine {
        self.machines.get_mut(name).expect("a machine of the inventory")
    }

    /// Somebody's edit by hand.
    pub fn write(&mut self, name: &str, path: &str, text: &str) {
        let now = self.tick();
        let machine = self.machine(name);
        let mode = machine.files.get(path).map_or(0o600, |file| file.metadata.mode.0);
        machine.write(path, mode, text, now);
        self.wait();
    }

    pub fn delete(&mut self, name: &str, path: &str) {
        self.machine(name).files.remove(path).expect("a file to delete");
        self.wait();
    }

    pub fn power_off(&mut self, name: &str) {
        self.machine(name).halt();
        self.react(name);
    }

    pub fn power_on(&mut self, name: &str) {
        let now = self.tick();
        self.machine(name).boot(now);
        self.wait();
    }

    /// Lets everything that can become ready do so.
    pub fn wait(&mut self) {
        for name in Vec::from_iter(self.machines.keys().cloned()) {
            self.react(&name);
            self.machine(&name).processes.values_mut().for_each(|process| process.ready = true);
        }
        self.elect();
        self.serve();
    }

    /// What systemd and kubelet do on a machine by themselves.
    fn react(&mut self, name: &str) {
        let now = self.tick();
        self.machine(name).restart_failed_units(now);
        for component in Component::ALL {
            let Some(process) = self.machine(name).supervise(component, now) else { continue };
            if component != Etcd || self.admit_member(name, &process) {
                self.machine(name).processes.insert(component, process);
            }
        }
    }

    pub fn is_healthy(&self, name: &str, component: Component) -> bool {
        let machine = &self.machines[name];
        machine.processes.get(&component).is_some_and(|process| process.ready)
            && match component {
                Etcd => self.has_quorum() && self.member_on(name).is_some_and(|it| !it.learner),
                ApiServer if machine.stacked => self.is_healthy(name, Etcd),
                ApiServer => self.has_quorum(),
                Component::ControllerManager | Component::Scheduler => true,
            }
    }

    pub fn healthy(&self, component: Component) -> Vec<&str> {
        self.machines
            .keys()
            .map(String::as_str)
            .filter(|it| self.is_healthy(it, component))
            .collect()
    }
}
