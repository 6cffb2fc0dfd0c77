//! `reset`, and the last step of `remove-node`: removes all that bootstrap put on a machine.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::{Desired, Resource, kubeadm};
use crate::model::BuiltInUnit;
use crate::model::record::{Record, STATE_DIR};
use crate::plan::apply::etcd::member::INITIAL_ENV;
use crate::plan::apply::{ownership, signing_keys};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Lifecycle, Operation, Plan, Step, WipeSpec, lint,
};
use crate::state::Observed;

/// Wipes every machine that bootstrap has set up.
pub fn reset(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    let view = View::of_existing(desired, observed);
    let mut builder = Builder::new(view);
    check_wipes(view, view.all_nodes())?;
    for node in view.all_nodes() {
        if let Some(step) = wipe_step(view, &mut builder, node, "the cluster is being reset")? {
            builder.add(step.with_hazard("destroys the cluster and its data"), []);
        }
    }
    for name in desired.cluster.departed.keys() {
        builder.notice(format!("{name} is no longer in the inventory, so it is not wiped."));
    }
    for name in observed.unreachable.keys() {
        builder.notice(format!("{name} is not wiped. Reset again once it is reachable."));
    }
    let plan = builder.finish();
    lint(&plan, desired, observed)?;
    Ok(plan)
}

impl NodeView<'_> {
    fn has_cluster_files(&self) -> bool {
        let mut roots = self.setup.roots.iter();
        self.state.etcd_data || roots.any(|copy| self.state.text(&copy.public).is_some())
    }
}

/// Refuses to wipe if the nodes may belong to different clusters, or if a node was adopted but
/// never applied, since its record does not list its files yet.
pub fn check_wipes<'s>(
    view: View<'_>,
    nodes: impl IntoIterator<Item = NodeView<'s>>,
) -> Result<(), Diagnostic> {
    signing_keys::check_one_cluster(view)?;
    let is_only_adopted = |node: &NodeView<'_>| {
        node.state.record.as_ref().is_some_and(|record| !record.is_applied())
            && node.has_cluster_files()
    };
    nodes.into_iter().find(is_only_adopted).map_or(Ok(()), |NodeView { name, .. }| {
        Err(Diagnostic::error(format!(
            "{name} is adopted but was never applied, so only a part of it would be wiped"
        ))
        .hint(format!(
            "run `bootstrap apply` first, or remove {name} from the inventory and wipe it by hand"
        )))
    })
}

/// `None` for a machine without a record: nothing there is known to be bootstrap's.
pub fn wipe_step(
    view: View<'_>,
    builder: &mut Builder,
    node: NodeView<'_>,
    reason: &str,
) -> Result<Option<Step>, Diagnostic> {
    let Some(record) = &node.state.record else {
        if node.has_cluster_files() {
            builder.notice(format!(
                "{} has cluster files, but no record that bootstrap created them. \
                     It is not wiped.",
                node.name
            ));
        }
        return Ok(None);
    };
    let found = node.found()?;
    let (mut wipe, paths) = (wipe_spec(view, node, record), &view.cluster.paths);
    let (first, afterwards) = ownership::spare_what_was_found(view, node, &found, &mut wipe);
    let mut step = Step::on(node.name, Topic::Reset.name(), "wipe the machine").because(reason);
    for name in &wipe.services {
        step.change(Action::Stop, format!("service {name}"), Detail::None);
    }
    let mut remove = |target: &str| step.change(Action::Remove, target, Detail::None);
    if wipe.network.is_some() {
        remove("all containers, images and pod networking");
        remove(&paths.kubelet_dir);
        let root = node.spec.kubelet_root(paths);
        if root != paths.kubelet_dir {
            remove(&format!("kubelet's data in {root}"));
        }
    }
    if node.state.etcd_data {
        remove(&format!("etcd's data in {}", paths.etcd_data_dir));
    }
    remove("bootstrap's binaries, configuration, certificates and keys");
    remove(&format!("{STATE_DIR}, with its snapshots"));
    step.disruption = Some(Disruption { class: Class::Service, repair: false });
    step.operations.extend(first);
    step.operations.push(Operation::Lifecycle(Lifecycle::Wipe(wipe)));
    step.operations.extend(afterwards);
    Ok(Some(step))
}

fn wipe_spec(view: View<'_>, node: NodeView<'_>, record: &Record) -> WipeSpec {
    let (cluster, setup, paths) = (view.cluster, node.setup, &view.cluster.paths);
    let is_kubernetes = record.owned.services.contains(BuiltInUnit::Kubelet.name());
    let mut files = record.owned.files.clone();
    // The inventory may have dropped one of the node's roles, whose keys are still on it.
    let had = record.peers.get(node.name).cloned().unwrap_or_default();
    let alike = view.nodes(|other| {
        let roles = other.roles;
        other.name == node.name
            || (had.control_plane, had.etcd) == (roles.control_plane, roles.etcd)
                && roles.kubernetes() == is_kubernetes
    });
    let everyone = || alike.iter().map(|node| node.setup);
    let roots = everyone().flat_map(|setup| &setup.roots);
    files.extend(roots.flat_map(|copy| copy.key.iter().chain([&copy.public])).cloned());
    let pods = everyone().flat_map(|setup| setup.pods.keys());
    files.extend(pods.map(|component| component.manifest_path(cluster)));
    files.insert(kubeadm::encryption_path(cluster));
    files.extend(
        record.owned.services.contains(BuiltInUnit::Etcd.name()).then(|| INITIAL_ENV.into()),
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
        node.state.addresses.contains(address) && !node.spec.addresses.contains(address)
    };
    let has_kube_vip = node.spec.machine.as_ref().is_some_and(|it| it.kube_vip.is_some());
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
