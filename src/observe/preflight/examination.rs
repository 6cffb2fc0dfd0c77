//! What preflight's script found on a machine.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use crate::remote;

/// What is missing here could not be told, and is no finding.
#[derive(Clone, Debug, Default)]
pub struct Examination {
    pub memory_mb: Option<u64>,
    pub cpus: Option<u32>,
    /// By data folder.
    pub free_mb: BTreeMap<String, u64>,
    /// The version, and the controllers.
    pub cgroups: Option<(u8, BTreeSet<String>)>,
    /// Neither in the kernel nor loadable.
    pub missing_modules: BTreeSet<String>,
    /// The program on each TCP port that the node needs.
    pub listeners: BTreeMap<u16, String>,
    /// The programs of other container runtimes.
    pub runtimes: Vec<String>,
    /// Those that pods would get.
    pub name_servers: Vec<IpAddr>,
    /// Why each of these could not be reached from here.
    pub blocked: BTreeMap<SocketAddr, String>,
}

impl Examination {
    pub fn parse(answer: &str) -> Self {
        let mut examination = Self::default();
        for line in remote::lines(answer) {
            examination.take(&line);
        }
        examination
    }

    fn take(&mut self, line: &[&str]) -> Option<()> {
        match *line {
            ["memory", kib] => self.memory_mb = Some(kib.parse::<u64>().ok()? / 1024),
            ["cpus", count] => self.cpus = count.parse().ok(),
            ["free", folder, space] => {
                let (blocks, size) = space.split_once(' ')?;
                let bytes = blocks.parse::<u64>().ok()?.saturating_mul(size.parse().ok()?);
                self.free_mb.insert(folder.into(), bytes >> 20);
            }
            ["cgroups", version, controllers] => {
                let controllers = controllers.split([' ', ',']).map(String::from).collect();
                self.cgroups = Some((version.parse().ok()?, controllers));
            }
            ["no-module", name] => _ = self.missing_modules.insert(name.into()),
            ["listener", port, program] => {
                _ = self.listeners.insert(port.parse().ok()?, program.into())
            }
            ["runtime", program] => self.runtimes.push(program.into()),
            ["nameserver", address] => self.name_servers.push(address.parse().ok()?),
            // Nothing listens yet, so a refusal is the answer of a machine that is within reach.
            ["dial", _, _, "" | "Connection refused"] => {}
            ["dial", address, port, cause] => {
                let target = SocketAddr::new(address.parse().ok()?, port.parse().ok()?);
                self.blocked.insert(target, cause.to_lowercase());
            }
            _ => {}
        }
        Some(())
    }
}
