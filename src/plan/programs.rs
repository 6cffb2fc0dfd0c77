//! What comes from outside: packages, programs and images.

use std::collections::BTreeSet;

use petgraph::algo::toposort;

use super::planner::{NodeView, Planner};
use super::{Action, Detail, Edge, Kind, Operation, Plan, Step, StepId};
use crate::desired::{Binaries, Mode, Placement, Resource};
use crate::model::Artifact;
use crate::model::record::STATE_DIR;

/// The roles that the package manager, or what it starts, depends on.
pub(super) const BEFORE_PACKAGES: [&str; 2] = ["egress", "security"];

/// Programs that a step replaces.
pub(super) struct Replacement {
    pub upload: StepId,
    /// Those of the paths that are known before the download is opened, and the receipt's.
    pub paths: BTreeSet<String>,
}

impl Planner<'_> {
    /// All of a node's packages go in together: the package manager takes one caller at a time.
    pub(super) fn packages(&mut self, site: NodeView<'_>) {
        let missing: BTreeSet<_> = site
            .setup
            .resources()
            .filter_map(|resource| missing_package(site, resource))
            .cloned()
            .collect();
        if missing.is_empty() {
            return;
        }
        let mut step =
            Step::on(site.name, "preinstall", "install packages").because("a package is missing");
        for package in &missing {
            step.change(Action::Create, format!("package {package}"), Detail::None);
        }
        let earlier = self.after_roles(site, &BEFORE_PACKAGES);
        self.progress(site).packages =
            Some(self.add(step.doing(Operation::InstallPackages(missing)), earlier));
    }

    /// The upload is a step of its own that waits for nothing, so that the step which replaces the
    /// programs is quick and can be undone.
    pub(super) fn ensure_programs(
        &mut self,
        step: &mut Step,
        site: NodeView<'_>,
        binaries: &Binaries,
    ) -> Option<Replacement> {
        let receipt = site.state.receipts.get(&binaries.name);
        let label = &binaries.artifact.label;
        // A network of the user's own may bring its builds of the CNI plugins, at each start.
        let is_shared = binaries.name == "cni" && !self.cluster.network.fabric.plugin.is_built_in();
        let mut paths = BTreeSet::new();
        let only = match receipt.filter(|receipt| receipt.source == binaries.source()) {
            Some(receipt) => {
                for (path, program) in &receipt.programs {
                    match &program.metadata {
                        Some(metadata) if program.intact => {
                            step.ensure_metadata(metadata, path, Mode::EXECUTABLE)
                        }
                        Some(_) if is_shared => {}
                        found => {
                            let action =
                                if found.is_some() { Action::Update } else { Action::Create };
                            step.reason(
                                "a program is missing, or is not the one that was installed",
                            );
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
                    "the inventory asks for another download"
                } else {
                    "a program is missing"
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

        let upload =
            Step::on(site.name, &step.topic, format!("upload {label}")).kind(Kind::Support);
        let upload = upload
            .because("it is about to be installed")
            .doing(Operation::Upload { binaries: binaries.clone(), only });
        let on_node = site.node.machine.as_ref().is_some_and(|machine| machine.supply.on_node)
            && !binaries.artifact.url.starts_with("file:");
        let download = self.download(&binaries.artifact, on_node.then_some(site.name));
        Some(Replacement { upload: self.add(upload, [download]), paths })
    }

    pub(super) fn import_images(
        &mut self,
        site: NodeView<'_>,
        topic: &str,
        archive: &Artifact,
        runtime: &[StepId],
    ) -> Option<StepId> {
        if site.state.images.contains(&archive.digest) {
            return None;
        }
        let mut step = Step::on(site.name, topic, format!("import {}", archive.label))
            .because("an image is missing");
        step.change(Action::Create, &archive.label, Detail::None);
        let download = self.download(archive, None);
        Some(self.add(
            step.doing(Operation::ImportImages(archive.clone())),
            runtime.iter().copied().chain([download]),
        ))
    }

    /// By a node for itself, or else by the operator for all.
    pub(super) fn download(&mut self, artifact: &Artifact, node: Option<&str>) -> StepId {
        let key = (artifact.digest, node.map(String::from));
        if let Some(step) = self.downloads.get(&key) {
            return *step;
        }
        let title = format!("fetch {}", artifact.label);
        let step = match node {
            Some(node) => Step::on(node, "download", title),
            None => Step::local("download", title),
        };
        let step = step.kind(Kind::Support).because("a node needs it");
        let id = self.add(step.doing(Operation::Download(artifact.clone())), []);
        self.downloads.insert(key, id);
        id
    }
}

/// Makes every step that changes anything wait until all downloads have proved to be right.
pub(super) fn downloads_first(mut plan: Plan) -> Plan {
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

pub(super) fn missing_package<'r>(
    site: NodeView<'_>,
    resource: &'r Resource,
) -> Option<&'r String> {
    let Resource::Package(name) = resource else { return None };
    (!site.state.packages.contains(name)).then_some(name)
}
