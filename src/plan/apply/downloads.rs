//! Steps that fetch and install packages, binaries and images.

use std::collections::BTreeSet;

use petgraph::algo::toposort;

use super::role_steps::RoleSteps;
use crate::desired::{Binaries, BuiltInRole, Mode, Placement, Resource};
use crate::model::Artifact;
use crate::model::record::STATE_DIR;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Detail, Edge, Kind, Operation, Plan, Step, StepId};

/// The roles that the package manager, or what it starts, depends on.
pub const BEFORE_PACKAGES: [BuiltInRole; 2] = [BuiltInRole::Egress, BuiltInRole::Security];

/// The binaries that a step replaces.
pub struct Replacement {
    pub upload: StepId,
    /// The paths that are known without unpacking the artifact, plus the install receipt.
    pub paths: BTreeSet<String>,
}

/// One step installs all of a node's packages, because the package manager holds a global lock.
pub fn install_packages(builder: &mut Builder, role_steps: &mut RoleSteps, node: NodeView<'_>) {
    let missing: BTreeSet<_> = node
        .setup
        .resources()
        .filter_map(|resource| missing_package(node, resource))
        .cloned()
        .collect();
    if missing.is_empty() {
        return;
    }
    let mut step = Step::on(node.name, Topic::Preinstall.name(), "install packages")
        .because("a package is missing");
    for package in &missing {
        step.change(Action::Create, format!("package {package}"), Detail::None);
    }
    let earlier = role_steps.after(node, &BEFORE_PACKAGES);
    role_steps.of_mut(node).packages =
        Some(builder.add(step.doing(Operation::InstallPackages(missing)), earlier));
}

/// The upload is a separate step that waits only for the download, so that the step which replaces
/// the binaries is quick and can be undone.
pub fn ensure_binaries(
    view: View<'_>,
    builder: &mut Builder,
    step: &mut Step,
    node: NodeView<'_>,
    binaries: &Binaries,
) -> Option<Replacement> {
    let receipt = node.state.receipts.get(&binaries.name);
    let label = &binaries.artifact.label;
    // A user-managed CNI may overwrite the CNI plugins with its own builds whenever it starts.
    let is_shared = binaries.name == "cni" && !view.cluster.network.fabric.plugin.is_built_in();
    let mut paths = BTreeSet::new();
    let only = match receipt.filter(|receipt| receipt.source == binaries.source()) {
        Some(receipt) => {
            for (path, binary) in &receipt.programs {
                match &binary.metadata {
                    Some(metadata) if binary.intact => {
                        step.ensure_metadata(metadata, path, Mode::EXECUTABLE)
                    }
                    Some(_) if is_shared => {}
                    found => {
                        let action = if found.is_some() { Action::Update } else { Action::Create };
                        step.reason("a binary is missing or was modified");
                        step.change(action, path, Detail::Notes(vec![format!("from {label}")]));
                        paths.insert(path.clone());
                    }
                }
            }
            if paths.is_empty() {
                return None;
            }
            Some(paths.clone())
        }
        None => {
            let action = if receipt.is_some() { Action::Update } else { Action::Create };
            step.reason(if receipt.is_some() {
                "the inventory specifies a different artifact"
            } else {
                "a binary is missing"
            });
            step.change(
                action,
                label,
                Detail::Notes(vec![format!("sha256:{}", binaries.artifact.digest.short())]),
            );
            paths.extend(receipt.iter().flat_map(|receipt| receipt.programs.keys().cloned()));
            match &binaries.placement {
                Placement::File(path) => _ = paths.insert(path.clone()),
                Placement::Unpack { folder, only } => {
                    paths.extend(only.iter().map(|name| format!("{folder}/{name}")))
                }
            }
            None
        }
    };
    paths.insert(format!("{STATE_DIR}/artifacts/{}", binaries.name));
    step.operations.push(Operation::Install { binaries: binaries.clone(), only: only.clone() });

    let upload = Step::on(node.name, &step.topic, format!("upload {label}")).kind(Kind::Support);
    let upload = upload
        .because("it is about to be installed")
        .doing(Operation::Upload { binaries: binaries.clone(), only });
    let on_node = node.spec.machine.as_ref().is_some_and(|machine| machine.supply.on_node)
        && !binaries.artifact.url.starts_with("file:");
    let download = builder.download(&binaries.artifact, on_node.then_some(node.name));
    Some(Replacement { upload: builder.add(upload, [download]), paths })
}

pub fn import_images(
    builder: &mut Builder,
    node: NodeView<'_>,
    topic: &str,
    archive: &Artifact,
    runtime: &[StepId],
) -> Option<StepId> {
    if node.state.images.contains(&archive.digest) {
        return None;
    }
    let mut step = Step::on(node.name, topic, format!("import {}", archive.label))
        .because("an image is missing");
    step.change(Action::Create, &archive.label, Detail::None);
    let download = builder.download(archive, None);
    Some(builder.add(
        step.doing(Operation::ImportImages(archive.clone())),
        runtime.iter().copied().chain([download]),
    ))
}

/// Makes every step that changes anything wait until all downloads are verified.
pub fn put_first(mut plan: Plan) -> Plan {
    let is_download = |step: &Step| matches!(step.operations[..], [Operation::Download(_)]);
    let downloads: Vec<_> =
        plan.steps().filter(|(_, step)| is_download(step)).map(|(id, _)| id).collect();
    if downloads.is_empty() {
        return plan;
    }
    let order = toposort(&plan.graph, None).expect("no step waits for itself");
    let gate = plan.graph.add_node(Step::barrier());
    for download in downloads {
        plan.graph.add_edge(download, gate, Edge::After);
    }
    let mut waits = vec![false; plan.graph.node_count()];
    for id in order {
        waits[id.index()] = plan.predecessors(id).any(|earlier| waits[earlier.index()]);
        if !waits[id.index()] && !plan.graph[id].operations.iter().all(Operation::is_read_only) {
            plan.graph.add_edge(gate, id, Edge::After);
            waits[id.index()] = true;
        }
    }
    plan
}

pub fn missing_package<'r>(node: NodeView<'_>, resource: &'r Resource) -> Option<&'r String> {
    let Resource::Package(name) = resource else { return None };
    (!node.state.packages.contains(name)).then_some(name)
}
