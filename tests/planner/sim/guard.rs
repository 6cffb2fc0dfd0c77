//! The look that a step takes before it stops something. The verdict is the product's own.

use anyhow::{Result, ensure};

use super::World;
use bootstrap::desired::Component::{self, Etcd};
use bootstrap::model::Cluster;
use bootstrap::plan::safety::{Absence, Census, Service, Standing, Verdict};

/// What the step knows beside the look.
#[derive(Clone, Copy, Default)]
pub struct Doubt {
    pub is_repair: bool,
    /// Whether it has looked before, and time has passed since.
    pub has_waited: bool,
}

impl World {
    pub(super) fn guard(
        &self,
        cluster: &Cluster,
        host: &str,
        component: Component,
        doubt: Doubt,
    ) -> Result<()> {
        let has_tool = self.can_ask(host, component);
        let entry = |name: &str| {
            let answers =
                has_tool && self.machines.contains_key(name) && self.is_healthy(name, component);
            (name.to_owned(), if answers { Standing::Up } else { Standing::Unknown })
        };
        let names = match component {
            Etcd if self.has_quorum() && has_tool => {
                Vec::from_iter(self.voters().map(|it| Census::name_of(cluster, it)))
            }
            Etcd => cluster.etcd_nodes().map(|node| &*node.name).collect(),
            _ => cluster.control_plane_nodes().map(|node| &*node.name).collect(),
        };
        let mut census = Census::new(Service::of(component).unwrap(), names.into_iter().map(entry));
        let own = match census.standing(host) {
            Standing::Unknown
                if doubt.is_repair && !self.machines[host].processes.contains_key(&component) =>
            {
                Standing::Down
            }
            Standing::Unknown if doubt.is_repair && doubt.has_waited && has_tool => {
                Standing::Failing
            }
            seen => seen,
        };
        census.instances.insert(host.into(), own);
        let verdict = census.may_stop(host, Absence::Brief);
        ensure!(!matches!(verdict, Verdict::Unsafe(_)), "{component} may not stop: {verdict:?}");
        Ok(())
    }
}
