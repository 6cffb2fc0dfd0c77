//! What preflight's script found on a machine.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use crate::remote;

/// A value that could not be determined is absent, and causes no finding.
#[derive(Clone, Debug, Default)]
pub struct Examination {
    pub memory_mb: Option<u64>,
    pub cpus: Option<u32>,
    /// By data directory.
    pub free_mb: BTreeMap<String, u64>,
    /// The version, and the controllers.
    pub cgroups: Option<(u8, BTreeSet<String>)>,
    /// Neither in the kernel nor loadable.
    pub missing_modules: BTreeSet<String>,
    /// The process listening on each TCP port that the node needs.
    pub listeners: BTreeMap<u16, String>,
    /// The binaries of other container runtimes.
    pub runtimes: Vec<String>,
    /// The name servers that pods would inherit.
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
            ["free", dir, space] => {
                let (blocks, size) = space.split_once(' ')?;
                let bytes = blocks.parse::<u64>().ok()?.saturating_mul(size.parse().ok()?);
                self.free_mb.insert(dir.into(), bytes >> 20);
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
            // Nothing listens yet, so a refused connection proves that the machine is reachable.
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
