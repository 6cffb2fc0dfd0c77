//! `reset`, and the last step of a removal: a machine loses all that bootstrap put there.

use std::collections::BTreeSet;
use std::path::Path;

use super::planner::{NodeView, Planner};
use super::{
    Action, Class, Detail, Disruption, Lifecycle, Operation, Plan, Step, WipeSpec, lint, roots,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::{Desired, Resource, kubeadm};
use crate::model::record::{Record, STATE_DIR};
use crate::state::Observed;

/// Wipes every machine that bootstrap has set up.
pub fn reset(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    planner.check_wipes(planner.sites(|_| true))?;
    for site in planner.sites(|_| true) {
        if let Some(step) = planner.wipe_step(site, "the cluster is reset")? {
            planner.add(step.with_hazard("destroys the cluster and its data"), []);
        }
    }
    for name in desired.cluster.departed.keys() {
        planner.notice(format!("{name} is no longer in the inventory, so it is not wiped."));
    }
    for name in observed.unreachable.keys() {
        planner.notice(format!("{name} is not wiped. Reset again once it answers."));
    }
    let plan = Plan { first_install: false, ..planner.plan };
    lint(&plan, desired, observed)?;
    Ok(plan)
}

impl NodeView<'_> {
    fn has_cluster_files(&self) -> bool {
        let mut roots = self.setup.roots.iter();
        self.state.etcd_data || roots.any(|copy| self.state.text(&copy.public).is_some())
    }
}

impl Planner<'_> {
    /// A record under the right name does not prove that a machine is this cluster's, and that of an
    /// adoption does not list yet what is there.
    pub(super) fn check_wipes<'s>(
        &self,
        sites: impl IntoIterator<Item = NodeView<'s>>,
    ) -> Result<(), Diagnostic> {
        roots::check_one_cluster(self.desired, self.observed)?;
        let is_only_adopted = |site: &NodeView<'_>| {
            site.state.record.as_ref().is_some_and(|record| !record.is_applied())
                && site.has_cluster_files()
        };
        sites.into_iter().find(is_only_adopted).map_or(Ok(()), |NodeView { name, .. }| {
            Err(Diagnostic::error(format!("{name} is adopted but was never applied, so only a part of it would be wiped"))
                .hint(format!("run `bootstrap apply` first, or take {name} out of the inventory and wipe it by hand")))
        })
    }

    /// `None` for a machine without a record: nothing there is known to be bootstrap's.
    pub(super) fn wipe_step(
        &mut self,
        site: NodeView<'_>,
        reason: &str,
    ) -> Result<Option<Step>, Diagnostic> {
        let Some(record) = &site.state.record else {
            if site.has_cluster_files() {
                self.notice(format!(
                    "{} has a cluster's files, but no record that they are bootstrap's. \
                     It is not wiped.",
                    site.name
                ));
            }
            return Ok(None);
        };
        let found = site.found()?;
        let (mut belongings, paths) = (self.belongings(site, record), &self.cluster.paths);
        let (first, afterwards) = self.spare_what_was_found(site, &found, &mut belongings);
        let mut step = Step::on(site.name, "reset", "wipe the machine").because(reason);
        for name in &belongings.services {
            step.change(Action::Stop, format!("service {name}"), Detail::None);
        }
        let mut remove = |target: &str| step.change(Action::Remove, target, Detail::None);
        if belongings.network.is_some() {
            remove("all containers, images and pod networking");
            remove(&paths.kubelet_dir);
        }
        if site.state.etcd_data {
            remove(&format!("etcd's data in {}", paths.etcd_data_dir));
        }
        remove("bootstrap's programs, configuration, certificates and keys");
        remove(&format!("{STATE_DIR}, with its snapshots"));
        step.disruption = Some(Disruption { class: Class::Service, repair: false });
        step.operations.extend(first);
        step.operations.push(Operation::Lifecycle(Lifecycle::Wipe(belongings)));
        step.operations.extend(afterwards);
        Ok(Some(step))
    }

    fn belongings(&self, site: NodeView<'_>, record: &Record) -> WipeSpec {
        let (cluster, setup, paths) = (self.cluster, site.setup, &self.cluster.paths);
        let is_kubernetes = record.owned.services.contains("kubelet");
        let mut files = record.owned.files.clone();
        // The inventory may have taken a role from it, whose keys are still there.
        let had = record.peers.get(site.name).cloned().unwrap_or_default();
        let alike = self.sites(|node| {
            let roles = node.roles;
            node.name == site.name
                || (had.control_plane, had.etcd) == (roles.control_plane, roles.etcd)
                    && roles.kubernetes() == is_kubernetes
        });
        let everyone = || alike.iter().map(|site| site.setup);
        let roots = everyone().flat_map(|setup| &setup.roots);
        files.extend(roots.flat_map(|copy| copy.key.iter().chain([&copy.public])).cloned());
        let pods = everyone().flat_map(|setup| setup.pods.keys());
        files.extend(pods.map(|component| component.manifest_path(cluster)));
        files.insert(kubeadm::encryption_path(cluster));
        files.extend(
            record.owned.services.contains("etcd").then(|| super::etcd::INITIAL_ENV.into()),
        );

        let of_cluster = [
            &paths.config_dir,
            &paths.cert_dir,
            &paths.manifest_dir,
            &paths.etcd_cert_dir,
            &paths.kubelet_dir,
        ];
        let is_within =
            |path: &Path, folders: &[&String]| folders.iter().any(|it| path.starts_with(it));
        let (files, borrowed): (BTreeSet<_>, _) =
            files.into_iter().partition(|path| is_within(path.as_ref(), &of_cluster));

        let homes = [&of_cluster[..], &[&paths.containerd_config_dir]].concat();
        let parents =
            files.iter().chain(&borrowed).flat_map(|path| Path::new(path).ancestors().skip(1));
        let mut folders: BTreeSet<_> = parents
            .filter(|path| is_within(path, &homes))
            .map(|path| path.display().to_string())
            .collect();
        let mut blocks = BTreeSet::new();
        for resource in setup.resources() {
            match resource {
                Resource::Directory { path, .. } => folders.insert(path.clone()),
                Resource::Block { path, .. } => blocks.insert(path.clone()),
                _ => continue,
            };
        }

        folders.extend(is_kubernetes.then(|| paths.cni_bin_dir.clone()));
        let is_borrowed_address = |address: &_| {
            site.state.addresses.contains(address) && !site.node.addresses.contains(address)
        };
        let has_kube_vip = site.node.machine.as_ref().is_some_and(|it| it.kube_vip.is_some());
        WipeSpec {
            services: record.owned.services.clone(),
            files,
            borrowed,
            blocks,
            folders,
            network: is_kubernetes.then(|| record.cluster.network.plugin.name().into()),
            virtual_address: cluster
                .endpoint
                .address()
                .filter(|it| has_kube_vip && is_borrowed_address(it)),
        }
    }
}
