//! The probes for one node, and the output that each must produce.

use std::collections::BTreeSet;
use std::fmt;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};

use super::Question;
use super::probing::{Report, Section};
use super::reading::Reading;
use crate::base::digest::Digest;
use crate::desired::kubeadm::RenderInput;
use crate::desired::{Component, Desired, Resource, Service, Setup};
use crate::model::record::found::{self, FOUND_PATH};
use crate::model::record::{
    RESTORED_PATH, RESTORING_PATH, REWRITTEN_PATH, Record, SERVED_PATH, UPGRADE_PATH,
};
use crate::model::rotation;
use crate::model::{Cluster, Facts, Node};
use crate::remote::scripts;
use crate::remote::{self, Script};
use crate::state::NodeState;

/// Timeout multiplier for control-plane and etcd nodes: they have more probes, and skipping one
/// holds more changes back.
const CONTROL_PLANE_SLOWNESS: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Everything,
    /// Only files and etcd: enough for a backup or a kubeconfig, but not for a plan.
    Data,
}

pub(super) struct NodeProbes<'a> {
    cluster: &'a Cluster,
    node: &'a Node,
    facts: &'a Facts,
    probes: Vec<Probe<'a>>,
}

enum Probe<'a> {
    Tools,
    Files(BTreeSet<String>),
    Table { path: &'a str, digest: Digest, is_block: bool },
    Receipt(&'a str),
    Sysctl(&'a str),
    Guard { name: &'a str, command: &'a str },
    Unit(&'a Service),
    Account { path: &'a str, user: &'a str },
    Packages(Vec<&'a str>),
    Images(Vec<String>),
    EtcdData,
    Etcd,
    Pod(Component),
    Health(Component),
    Manifests { input: &'a RenderInput, kubeadm: Digest, components: Vec<Component> },
    Disks { kubelet_root: &'a str },
    Clock,
}

/// The files whose state the planner needs.
pub fn paths(cluster: &Cluster, setup: &Setup, facts: &Facts) -> BTreeSet<String> {
    let mut paths = setup.paths(cluster);
    paths.extend(
        setup
            .services()
            .flat_map(|service| &service.inputs)
            .filter(|input| !input.starts_with(&cluster.paths.bin_dir))
            .cloned(),
    );
    paths.extend(
        [SERVED_PATH, UPGRADE_PATH, REWRITTEN_PATH, RESTORING_PATH, RESTORED_PATH, FOUND_PATH]
            .map(String::from),
    );
    if setup.roots.iter().any(|copy| copy.key.is_some()) {
        paths.extend(setup.roots.iter().flat_map(|copy| rotation::Files::of(copy.root).all()));
        paths.extend([
            rotation::history_path(),
            rotation::chain_path(),
            rotation::signer_path(&cluster.paths),
        ]);
    }
    if let Some(Record { owned, .. }) = &facts.record {
        let originals = owned.files.iter().map(|path| found::original_of(path));
        let units = owned.services.iter().flat_map(|unit| found::evidence_of(cluster, unit));
        paths.extend(originals.chain(units).chain(owned.files.iter().cloned()));
    }
    paths
}

impl<'a> NodeProbes<'a> {
    pub fn new(desired: &'a Desired, name: &str, facts: &'a Facts, depth: Depth) -> Self {
        let (cluster, setup) = (&desired.cluster, &desired.setups[name]);
        let node = &cluster.nodes[name];
        let mut probes = Vec::new();
        if depth == Depth::Everything {
            probes.push(Probe::Tools);
            probes.extend(Probe::of_setup(setup));
            probes.push(Probe::Disks { kubelet_root: node.kubelet_root(&cluster.paths) });
        }
        probes.extend([Probe::EtcdData, Probe::Etcd].into_iter().filter(|_| node.roles.etcd));
        let mut files = paths(cluster, setup, facts);
        for resource in setup.resources() {
            if let Some((path, text)) = resource.table().filter(|(path, _)| files.remove(*path)) {
                let is_block = matches!(resource, Resource::Block { .. });
                probes.push(Probe::Table { path, digest: text.digest(), is_block });
            }
        }
        probes.push(Probe::Files(files));
        Self { cluster, node, facts, probes }
    }

    pub fn question(&self) -> Question {
        let mut script = Script::for_node(self.cluster, self.node, scripts::PROBE_FRAMING);
        script.code(scripts::NODE_PROBES);
        for probe in self.all() {
            probe.start(&mut script, self.cluster);
        }
        script.code("finish");
        let is_vital = self.node.roles.control_plane || self.node.roles.etcd;
        Question { script, slowness: if is_vital { CONTROL_PLANE_SLOWNESS } else { 1 } }
    }

    /// The error says what is unknown, and why.
    pub fn read(&self, answer: &str) -> Result<NodeState> {
        let (report, mut state) = (Report::parse(answer)?, NodeState::bare(UNIX_EPOCH));
        state.record = self.facts.record.clone();
        state.addresses = self.facts.addresses.iter().map(|(_, address)| address.ip()).collect();
        let mut reading = Reading::new(state);
        for (index, probe) in self.all().enumerate() {
            let mut read = || {
                let section = report.section(index)?;
                probe.check_answer(section)?;
                section.lines().try_for_each(|line| reading.take(&line))
            };
            read().with_context(|| format!("cannot check {probe}"))?;
        }
        let state = reading.conclude();
        state.text(FOUND_PATH).map(found::Found::parse).transpose()?;
        Ok(state)
    }

    /// The clock is read last, so that no file's mtime is ahead of it.
    fn all(&self) -> impl Iterator<Item = &Probe<'a>> {
        self.probes.iter().chain([&Probe::Clock])
    }
}

impl<'a> Probe<'a> {
    fn of_setup(setup: &'a Setup) -> Vec<Self> {
        let (mut packages, mut archives, mut kubeadm) = (Vec::new(), Vec::new(), None);
        let mut probes = Vec::new();
        for resource in setup.resources() {
            match resource {
                Resource::Package(name) => packages.push(name.as_str()),
                Resource::Images(archive) => archives.push(archive.digest.to_string()),
                Resource::Binaries(binaries) => {
                    kubeadm = kubeadm.or((binaries.name == "kubeadm").then(|| binaries.source()));
                    probes.push(Self::Receipt(&binaries.name));
                }
                Resource::Sysctl { key, .. } => probes.push(Self::Sysctl(key)),
                Resource::Command(it) => {
                    probes.push(Self::Guard { name: &it.name, command: &it.unless })
                }
                Resource::Service(service) => probes.push(Self::Unit(service)),
                Resource::Owner { path, user } => probes.push(Self::Account { path, user }),
                Resource::Directory { .. }
                | Resource::File(_)
                | Resource::Block { .. }
                | Resource::Pod(_) => {}
            }
        }
        probes.extend(setup.checks.iter().map(|(name, command)| Self::Guard { name, command }));
        probes.extend((!packages.is_empty()).then_some(Self::Packages(packages)));
        probes.extend((!archives.is_empty()).then_some(Self::Images(archives)));
        let components = Vec::from_iter(setup.pods.keys().copied());
        probes.extend(components.iter().copied().map(Self::Pod));
        let others = components.iter().copied().filter(|it| *it != Component::Etcd);
        probes.extend(others.map(Self::Health));
        let rendered = setup.render.as_ref().zip(kubeadm);
        probes.extend(rendered.map(|(input, kubeadm)| Self::Manifests {
            input,
            kubeadm,
            components,
        }));
        probes
    }

    fn start<'s>(&self, script: &'s mut Script, cluster: &Cluster) -> &'s mut Script {
        let paths = &cluster.paths;
        match self {
            Self::Tools => script.code("probe probe_tools"),
            Self::Files(paths) => script.call("probe probe_files", paths),
            Self::Table { path, digest, is_block } => script.call(
                if *is_block { "probe probe_block" } else { "probe probe_table" },
                [*path, &digest.to_string()],
            ),
            Self::Receipt(name) => script.call("probe probe_receipt", [name]),
            Self::Sysctl(key) => {
                script.call("probe probe_sysctl", [*key, &remote::sysctl_path(key)])
            }
            Self::Guard { name, command } => script.call("probe probe_guard", [name, command]),
            Self::Unit(it) => {
                script.call("probe probe_unit", [&it.name].into_iter().chain(&it.check))
            }
            Self::Account { path, user } => script.call("probe probe_account", [path, user]),
            Self::Packages(names) => script.call("probe probe_packages", names),
            Self::Images(archives) => script.call("probe probe_images", archives),
            Self::EtcdData => script.code("probe probe_etcd_data"),
            Self::Etcd => script.code("probe probe_etcd"),
            Self::Pod(component) => script.call("probe probe_pod", [component.name()]),
            Self::Health(component) => script.call("probe probe_health", [component.name()]),
            Self::Manifests { input, kubeadm, components } => {
                let digests = [input.digest().to_string(), kubeadm.to_string()];
                let words = digests.into_iter().chain(components.iter().map(ToString::to_string));
                script.render_input(input).call("probe probe_manifests", words)
            }
            Self::Disks { kubelet_root } => script.call(
                "probe probe_disks /",
                [&paths.etcd_data_dir, &paths.containerd_storage_dir, *kubelet_root],
            ),
            Self::Clock => script.code("probe probe_clock"),
        }
    }

    /// A command that succeeds without output must not be read as "nothing found".
    fn check_answer(&self, section: Section<'_>) -> Result<()> {
        let lines = Vec::from_iter(section.lines());
        let has = |start: &[&str]| lines.iter().any(|line| line.starts_with(start));
        let is_complete = match self {
            Self::Files(paths) => {
                let answered = BTreeSet::from_iter(lines.iter().map(|line| line[1]));
                paths.iter().all(|path| answered.contains(path.as_str()))
            }
            // A `block` line says nothing of the file around the block.
            Self::Table { path, .. } => {
                lines.iter().any(|line| line[0] != "block" && line[1] == *path)
            }
            Self::Unit(service) => has(&["unit", &service.name, "ActiveState"]),
            Self::Packages(_) => has(&["package", "dpkg"]) || has(&["package", "rpm"]),
            Self::Images(archives) => archives.iter().all(|archive| has(&["images", archive])),
            Self::Manifests { components, .. }
                if has(&["rendering", "kept"]) || has(&["rendering", "fresh"]) =>
            {
                components.iter().all(|component| has(&["manifest", component.name()]))
            }
            Self::Tools
            | Self::Receipt(_)
            | Self::Sysctl(_)
            | Self::Guard { .. }
            | Self::Account { .. }
            | Self::EtcdData
            | Self::Etcd
            | Self::Pod(_)
            | Self::Health(_)
            | Self::Manifests { .. }
            | Self::Disks { .. }
            | Self::Clock => !lines.is_empty(),
        };
        ensure!(is_complete, "its probe printed nothing, or too little");
        Ok(())
    }
}

impl fmt::Display for Probe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tools => f.write_str("the tools that probes rely on"),
            Self::Files(_) => f.write_str("its files"),
            Self::Table { path, .. } => f.write_str(path),
            Self::Receipt(name) => write!(f, "the binaries of {name}"),
            Self::Sysctl(key) => write!(f, "the sysctl {key}"),
            Self::Guard { name, .. } => write!(f, "the guard of `{name}`"),
            Self::Unit(service) => write!(f, "the unit {}", service.name),
            Self::Account { user, .. } => write!(f, "the user {user}"),
            Self::Packages(_) => f.write_str("its packages"),
            Self::Images(_) => f.write_str("its images"),
            Self::EtcdData => f.write_str("etcd's data"),
            Self::Etcd => f.write_str("etcd's health"),
            Self::Pod(component) => write!(f, "the static pod {component}"),
            Self::Health(component) => write!(f, "the health of {component}"),
            Self::Manifests { .. } => f.write_str("kubeadm's manifests"),
            Self::Disks { .. } => f.write_str("its disks"),
            Self::Clock => f.write_str("its clock"),
        }
    }
}
