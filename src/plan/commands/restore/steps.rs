//! The steps of a restore. Nothing stops before every member has unpacked the new data, and no
//! data is replaced before everything has stopped.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use secrecy::ExposeSecret;

use super::Origin;
use crate::base::shell::quote;
use crate::desired::{Desired, Mode, Resource, kubeadm, urls};
use crate::k8s::encryption::EncryptionConfig;
use crate::model::backup::Index;
use crate::model::record::{
    RECORD_PATH, RESTORED_PATH, RESTORING_PATH, REWRITTEN_PATH, SERVED_PATH, STATE_DIR,
};
use crate::model::{BuiltInUnit, SigningKey, rotation};
use crate::plan::apply::etcd::member::forbid_new_cluster;
use crate::plan::apply::{downloads, records};
use crate::plan::builder::Builder;
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Content, Detail, Edge, Kind, Operation, Plan, Recovery, Step, StepId, Unpack,
};
use crate::state::Observed;

const TOPIC: &str = Topic::Restore.name();
/// The restored revision is the Unix time multiplied by this, so it exceeds any that a watcher has
/// seen, even if the same backup is restored twice.
const REVISIONS_A_SECOND: u64 = 10_000;

type Installs<'a> = BTreeMap<&'a str, Step>;

/// Removes the copies of the database that a restore has made. Once it has begun to replace data,
/// what it saved of the old data stays.
pub(crate) fn after_failure(desired: &Desired, observed: &Observed, has_replaced: bool) -> Plan {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let unpacked = format!("{}/unpacked", desired.cluster.paths.etcd_data_dir);
    let saved = (!has_replaced).then(|| aside(view, ""));
    let paths =
        Vec::from_iter([incoming(), unpacked].into_iter().chain(saved).map(|it| quote(&it)));
    for node in view.nodes(|node| node.roles.etcd) {
        let step = Step::on(node.name, TOPIC, "remove the copies of the database");
        builder.add(step.doing(Operation::Run(format!("rm -rf {}", paths.join(" ")))), []);
    }
    builder.finish()
}

fn incoming() -> String {
    format!("{STATE_DIR}/incoming.db")
}

/// A download that fails must do so while the cluster still runs.
pub fn download_binaries(view: View<'_>, builder: &mut Builder) {
    for node in view.nodes(|node| node.machine.as_ref().is_some_and(|it| !it.supply.on_node)) {
        for resource in node.setup.resources() {
            if let Resource::Binaries(binaries) = resource
                && (node.state.receipts.get(&binaries.name))
                    .is_none_or(|receipt| receipt.source != binaries.source())
            {
                builder.download(&binaries.artifact, None);
            }
        }
    }
}

pub fn read_origin(view: View<'_>, builder: &mut Builder, origin: Origin<'_>) -> StepId {
    let title = format!("read {origin}");
    let fetch = |node, path: &str| {
        Step::through(node, TOPIC, &title)
            .doing(Recovery::FetchSnapshot { path: path.into() }.into())
    };
    let support = |step: Step| step.kind(Kind::Support).because("it has the data");
    match origin {
        Origin::Backup(index) => {
            let keys = config(index).map(|config| config.readers).unwrap_or_default();
            let open = Step::local(TOPIC, &title).doing(Recovery::OpenBackup { keys }.into());
            builder.add(support(open), [])
        }
        Origin::Snapshot { node, path } => builder.add(support(fetch(node, path)), []),
        Origin::Survivor(node) => {
            let path = aside(view, "etcd.db");
            let salvage = Step::on(node, TOPIC, "copy the member's data")
                .doing(Recovery::SalvageData { path: path.clone() }.into());
            let salvaged = builder.add(support(salvage), []);
            builder.add(support(fetch(node, &path)), [salvaged])
        }
    }
}

/// Also returns, by node, the operations that install etcd's binaries. Until the cluster has
/// stopped they are only uploaded, so a member that restarts meanwhile keeps its version.
pub fn unpack_everywhere<'a>(
    view: View<'a>,
    builder: &mut Builder,
    origin: Origin<'_>,
    source: StepId,
) -> (Vec<StepId>, Installs<'a>) {
    let mut installs = Installs::new();
    let nodes = view.nodes(|node| node.roles.etcd);
    let member =
        |node: &NodeView<'_>| format!("{}={}", node.spec.etcd_name, urls::etcd_peer(node.spec));
    let members = Vec::from_iter(nodes.iter().map(member)).join(",");
    let now = view.observed.now.duration_since(UNIX_EPOCH).unwrap_or_default();
    let snapshot = incoming();
    let unpack = |node: NodeView<'a>| {
        let mut step = Step::on(node.name, TOPIC, "unpack the new data beside the old");
        let mut needs = vec![source];
        let install = installs.entry(node.name).or_insert(Step::on(node.name, TOPIC, ""));
        for resource in node.setup.resources() {
            if let Resource::Binaries(binaries) = resource
                && binaries.name == "etcd"
            {
                needs.extend(
                    downloads::ensure_binaries(view, builder, install, node, binaries)
                        .map(|it| it.upload),
                );
            }
        }
        let machine = node.spec.machine.as_ref().filter(|_| !view.cluster.etcd.stacked);
        let unpack = Unpack {
            snapshot: snapshot.clone(),
            has_checksum: !matches!(origin, Origin::Survivor(_)),
            name: node.spec.etcd_name.clone(),
            members: members.clone(),
            token: format!("restored-{}", now.as_millis()),
            revision: now.as_secs() * REVISIONS_A_SECOND,
            owner: machine.map_or("root", |machine| &machine.accounts.etcd).into(),
        };
        step.change(
            Action::Create,
            format!("{}/unpacked/", view.cluster.paths.etcd_data_dir),
            Detail::Notes(vec![format!("from {origin}")]),
        );
        let step = step
            .because("unusable data must fail the restore before anything is stopped")
            .doing(Recovery::SendSnapshot { path: snapshot.clone() }.into())
            .doing(Recovery::Unpack(unpack).into());
        builder.add(step, needs)
    };
    (nodes.into_iter().map(unpack).collect(), installs)
}

/// Without quorum no snapshot can be taken, and only the renamed data directories are kept.
pub fn save_present_data(view: View<'_>, builder: &mut Builder) -> Option<StepId> {
    let mut members = view.nodes(|node| node.roles.etcd).into_iter();
    let node = members.find(|node| node.state.membership.is_some() && node.state.etcd_data)?;
    let path = aside(view, "etcd.db");
    let mut step = Step::on(node.name, TOPIC, "take a snapshot of the current data");
    step.change(Action::Create, &path, Detail::None);
    let step = step.because("it is about to be replaced");
    Some(builder.add(step.doing(Recovery::SaveSnapshot { path }.into()), []))
}

/// Every kubelet stops too, so that it drops its cached state and registers again.
pub fn halt<'a>(view: View<'a>, builder: &mut Builder, prepared: Option<StepId>) -> Option<StepId> {
    let nodes = view.all_nodes();
    let halt = |node: NodeView<'a>| {
        let mut step = Step::on(node.name, TOPIC, "stop what uses the old data");
        let services = [BuiltInUnit::Kubelet, BuiltInUnit::Etcd]
            .map(BuiltInUnit::name)
            .into_iter()
            .filter(|it| node.state.is_active(it));
        let services = services.map(|name| format!("service {name}"));
        for target in services.chain(node.state.pods.keys().map(|pod| format!("pod {pod}"))) {
            step.change(Action::Stop, target, Detail::None);
        }
        let kind = if step.changes.is_empty() { Kind::Support } else { Kind::Change };
        let step =
            step.kind(kind).because("no component may keep state newer than the restored data");
        builder.add(step.doing(Recovery::Halt.into()), prepared)
    };
    let halts: Vec<_> = nodes.into_iter().map(halt).collect();
    builder.join(halts, Edge::Needs)
}

pub fn replace_data<'a>(
    view: View<'a>,
    builder: &mut Builder,
    origin: Origin<'_>,
    mut installs: Installs<'a>,
    halted: Option<StepId>,
) -> Option<StepId> {
    let mut steps = Vec::new();
    for node in view.nodes(|node| node.roles.etcd || node.roles.control_plane) {
        let mut step = Step::on(node.name, TOPIC, "put the data and its keys in place")
            .doing(write_own(RESTORING_PATH, "1\n".into()))
            .doing(write_own(SERVED_PATH, "1\n".into()));
        step.hazard = Some("replaces the cluster's data");
        if let Some(install) = installs.remove(node.name) {
            step.changes.extend(install.changes);
            step.operations.extend(install.operations);
        }
        if node.spec.roles.etcd {
            let (data_dir, stamp) = (&view.cluster.paths.etcd_data_dir, view.timestamp());
            let (action, notes) = match node.state.etcd_data {
                true => (Action::Update, vec![format!("the old data is kept as replaced-{stamp}")]),
                false => (Action::Create, Vec::new()),
            };
            step.change(action, format!("{data_dir}/member/"), Detail::Notes(notes));
            step.operations.push(Recovery::SwapData { stamp }.into());
            step.operations.extend(forbid_new_cluster(node));
        }
        match origin {
            Origin::Backup(index) => put_keys_back(view, &mut step, node, index),
            // It may be older than the encryption, so the next plan rewrites its objects.
            Origin::Snapshot { .. } if view.unseen(|it| it.control_plane).is_empty() => {
                step.operations.push(Operation::Remove { path: REWRITTEN_PATH.into() });
            }
            _ => {}
        }
        step.reasons = vec![format!("the cluster is restored from {origin}")];
        steps.push(builder.add(step, halted));
    }
    builder.join(steps, Edge::Needs)
}

fn put_keys_back(view: View<'_>, step: &mut Step, node: NodeView<'_>, index: &Index) {
    let state = node.state;
    let of_rotations = SigningKey::ALL.into_iter().flat_map(|root| rotation::Files::of(root).all());
    for path in of_rotations.chain([rotation::signer_path(&view.cluster.paths)]) {
        if state.files.contains_key(&path) {
            step.remove(&path);
        }
    }
    let mut put = |path: &str, text: &str, mode, content| {
        if state.text(path) != Some(text) {
            step.write(state, path, mode, content, Detail::Notes(vec!["from the backup".into()]));
        }
    };
    for copy in &node.setup.roots {
        let pair = &index.roots[&copy.root];
        if let Some(path) = &copy.key {
            put(path, pair.key.0.expose_secret(), Mode::PRIVATE, Content::RootKey(copy.root));
        }
        put(&copy.public, &pair.public, Mode::PUBLIC, Content::RootPublic(copy.root));
    }
    if !node.spec.roles.control_plane {
        return;
    }
    let path = kubeadm::encryption_path(view.cluster);
    if state.files.contains_key(&path) {
        let to = aside(view, "secrets_encryption.yaml");
        step.operations.push(Recovery::CopyFile { path: path.clone(), to }.into());
    }
    match config(index) {
        Some(config) => {
            let detail = Detail::Notes(config.describe());
            step.write(state, &path, Mode::PRIVATE, Content::Encryption(config), detail);
        }
        None if state.files.contains_key(&path) => step.remove(&path),
        None => {}
    }
    step.operations.push(match &index.rewritten {
        Some(marker) => write_own(REWRITTEN_PATH, marker.clone()),
        None => Operation::Remove { path: REWRITTEN_PATH.into() },
    });
}

pub fn conclude(view: View<'_>, builder: &mut Builder, replaced: Option<StepId>) {
    let absent: String = view.unseen_data_holders().iter().map(|name| format!(" {name}")).collect();
    let restored = format!("1 {}{absent}\n", view.timestamp());
    for node in view.all_nodes() {
        let settled = records::settled_record(view, node);
        let mut record = records::claim_record(false, node, &settled);
        (record.versions, record.inventory) = (settled.versions, None);
        let step = Step::on(node.name, TOPIC, "record the restore")
            .kind(Kind::Record)
            .because("all members have the new data")
            .doing(write_own(RECORD_PATH, record.to_text()))
            .doing(write_own(RESTORED_PATH, restored.clone()))
            .doing(Operation::Remove { path: RESTORING_PATH.into() });
        builder.add(step, replaced);
    }
}

/// Where this restore keeps something that it replaces.
fn aside(view: View<'_>, name: &str) -> String {
    format!("{STATE_DIR}/replaced/{}/{name}", view.timestamp())
}

fn config(index: &Index) -> Option<EncryptionConfig> {
    EncryptionConfig::parse(index.encryption.as_ref()?.0.expose_secret())
        .ok()
        .map(|(config, _)| config)
}
