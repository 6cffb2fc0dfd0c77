//! What an upgrade adds to an apply: binaries and images are staged, and etcd is snapshotted,
//! before anything restarts. The restarts themselves are planned like any other change.

use std::collections::BTreeSet;

use semver::Version;

use super::api::Api;
use super::manifests::Applied;
use super::node_upgrade::{NodeUpgrades, UpgradedNodes};
use super::ownership::Released;
use super::pods::ControlPlane;
use super::role_steps::RoleSteps;
use super::support;
use crate::base::diagnostic::Diagnostic;
use crate::desired::BuiltInRole;
use crate::desired::Component::{self, Etcd};
use crate::k8s::image::normalise;
use crate::model::compatibility::EtcdLine;
use crate::model::record::{UPGRADE_PATH, UPGRADE_VERSION, Upgrade};
use crate::plan::builder::Builder;
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, Running, View};
use crate::plan::{Action, Detail, Edge, Kind, Lifecycle, Operation, Step};

const TOPIC: &str = Topic::Upgrade.name();

/// Proof that an upgrade's snapshot is planned, which is the last change that a plan gets.
pub struct Guarded(());

/// An upgrade drains nodes, which needs a working pod network.
pub fn refuse_during_switch(
    view: View<'_>,
    node_upgrades: &NodeUpgrades<'_>,
) -> Result<(), Diagnostic> {
    if node_upgrades.is_empty() && !view.running().is_behind(&view.wanted_release()) {
        return Ok(());
    }
    Err(Diagnostic::error("the inventory also asks for an upgrade, which a CNI switch cannot do")
        .hint("revert to the running versions, switch, and upgrade afterwards"))
}

/// Pre-pulls images, so that no component is down while its image downloads.
pub fn pull_images(
    view: View<'_>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    node_upgrades: &NodeUpgrades<'_>,
) {
    let (running, wanted) = (view.running(), view.wanted_release());
    let is_old = |all: &[(Version, &str)], wanted: &Version, name: &str| {
        all.iter().any(|(version, node)| *node == name && version < wanted)
    };
    for node in view.nodes(|node| node.roles.kubernetes()) {
        let is_due = (node_upgrades.contains(node.name) && node.changes_version("kubelet"))
            || is_old(&running.api_servers, &wanted.kubernetes, node.name)
            || (view.cluster.etcd.stacked && is_old(&running.etcd, &wanted.etcd, node.name));
        if is_due {
            let images = images_on(view, node, !node_upgrades.is_postponed());
            let mut step = Step::on(node.name, Topic::Download.name(), "pull the new images");
            step.change(
                Action::Create,
                "images, where missing",
                Detail::Notes(Vec::from_iter(images.clone())),
            );
            let step =
                step.because("the node is upgraded").performing(Lifecycle::PullImages(images));
            let id = builder.add(step, []);
            builder.link(
                role_steps.after(node, &[BuiltInRole::Containerd, BuiltInRole::Tools]),
                id,
                Edge::After,
            );
        }
    }
}

fn images_on(view: View<'_>, node: NodeView<'_>, with_node: bool) -> BTreeSet<String> {
    let (images, version) = (&view.cluster.images, &view.cluster.kube_version);
    let of_pod = |component: &Component| match component {
        Etcd => format!("{}/etcd:{}", images.etcd.repository, images.etcd.tag),
        other => format!("{}/{other}:v{version}", images.repository),
    };
    let proxy = node.spec.kube_proxy.as_ref().map(|_| images.kube_proxy.clone());
    let of_node = proxy.into_iter().chain([images.pause.clone()]).filter(|_| with_node);
    let all = node.setup.pods.keys().map(of_pod).chain(of_node);
    all.map(|image| normalise(&image)).collect()
}

/// kube-proxy must not be newer than any API server.
pub fn delay_kube_proxy(builder: &mut Builder, api: &Api<'_>, _: &Applied) {
    for id in builder.steps_where(|step| step.topic == Topic::KubeProxy) {
        builder.link(api.upgraded, id, Edge::Needs);
    }
}

/// Makes every restart that is planned so far wait for the uploads and the snapshot.
pub fn guard_restarts(
    view: View<'_>,
    builder: &mut Builder,
    UpgradedNodes(node_upgrades): &UpgradedNodes<'_>,
    control_plane: &ControlPlane,
    _: Released,
) -> Result<Guarded, Diagnostic> {
    if let Some(goal) = &view.cluster.etcd.goal {
        let first = &view.cluster.etcd.version;
        builder.notice(format!(
            "etcd is upgraded to {first} first. A second plan takes it to {goal}."
        ));
    }
    let is_upgrade = view.running().is_behind(&view.wanted_release()) || !node_upgrades.is_empty();
    if is_upgrade || view.first_install {
        support::announce(view, builder);
    }
    if is_upgrade { guard_stop(view, builder, control_plane) } else { Ok(Guarded(())) }
}

/// The same for a plan that is known to be an upgrade.
pub fn guard_stop(
    view: View<'_>,
    builder: &mut Builder,
    control_plane: &ControlPlane,
) -> Result<Guarded, Diagnostic> {
    let running = view.running();
    let is_behind = running.is_behind(&view.wanted_release());
    let mut restarts = BTreeSet::from_iter(builder.steps_where(|it| it.disruption.is_some()));
    restarts.extend(&control_plane.pod_steps);
    let staged = builder.add(Step::barrier(), []);
    let snapshots = if is_behind { snapshots(view, builder, &running)? } else { Vec::new() };
    let steps = v2_checks(view, &running).chain(snapshots);
    let snapshots: Vec<_> = steps.map(|step| builder.add(step, [staged])).collect();
    let gate = builder.join(snapshots, Edge::Needs).unwrap_or(staged);
    for id in restarts {
        builder.link([gate], id, Edge::Needs);
        builder.mark_hazard(id, "upgrades the cluster");
    }
    // An image that needs a repaired runtime cannot come first.
    let later = builder.downstream_of(staged);
    let staging = builder.steps_where(|step| step.operations.iter().any(stages));
    builder.link(staging.into_iter().filter(|id| !later.contains(id)), staged, Edge::After);
    Ok(Guarded(()))
}

/// A member that is about to lose its v2 store must have nothing in it.
fn v2_checks<'a>(view: View<'a>, running: &'a Running<'a>) -> impl Iterator<Item = Step> {
    let has_v2 = |version| EtcdLine::of(version).has_v2_store();
    let members = running
        .etcd
        .iter()
        .filter(move |(it, _)| has_v2(it) && !has_v2(&view.cluster.etcd.version));
    members.map(|(_, node)| {
        let step = Step::on(node, TOPIC, "check etcd's v2 store").kind(Kind::Support);
        step.because("etcd 3.6 does not start with v2 data")
            .doing(Operation::Run("require_no_v2_content".into()))
    })
}

/// A resumed upgrade keeps its original snapshot, so `rollback` returns to the old versions.
fn snapshots(
    view: View<'_>,
    builder: &mut Builder,
    running: &Running<'_>,
) -> Result<Vec<Step>, Diagnostic> {
    let (from, to) = (running.release(), view.final_release());
    let last = view.last_upgrade()?.map(|(_, upgrade)| upgrade);
    if let Some(Upgrade { from, .. }) = last.as_ref().filter(|_| view.has_snapshot_of_upgrade()) {
        builder.notice(format!("This resumes the upgrade from {from} to {to}."));
        return Ok(Vec::new());
    }
    let mut members = view.nodes(|node| node.roles.etcd);
    members.retain(|node| node.is_healthy(Etcd));
    if members.is_empty() {
        return Err(Diagnostic::error(
            "no etcd member passes its health check, so the pre-upgrade snapshot cannot be taken",
        )
        .hint("revert the inventory to the running versions, and repair the cluster first"));
    }
    let step = |node: &NodeView<'_>| {
        Step::on(node.name, TOPIC, "save a snapshot of etcd")
            .kind(Kind::Support)
            .because("the cluster is upgraded")
    };
    let Some(from) = from else {
        builder.notice(
            "The control plane runs mixed versions, to which `rollback` cannot return.".into(),
        );
        return Ok(members.iter().map(|node| step(node).doing(Operation::SnapshotEtcd)).collect());
    };
    builder.notice(format!("This upgrades {from} to {to}, after a snapshot for `rollback`."));
    let upgrade = Upgrade {
        version: UPGRADE_VERSION,
        number: last.map_or(1, |last| last.number + 1),
        from,
        to,
        keys: view.encryption_key_digests(),
    };
    let keep = |node| {
        let step = step(node).performing(Lifecycle::KeepSnapshot);
        step.doing(write_own(UPGRADE_PATH, upgrade.to_text()))
    };
    Ok(members.iter().map(keep).collect())
}

fn stages(operation: &Operation) -> bool {
    matches!(
        operation,
        Operation::Upload { .. }
            | Operation::ImportImages(_)
            | Operation::Lifecycle(Lifecycle::PullImages(_))
    )
}
