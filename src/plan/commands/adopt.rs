//! `adopt`: takes over a cluster that another tool built. Nothing is restarted; the nodes get only
//! the binaries, files and records that the next plan needs to observe them.

use serde_json::json;

use crate::base::diagnostic::Diagnostics;
use crate::base::shell::quote;
use crate::desired::{BuiltInRole, Desired};
use crate::k8s::object::ObjectId;
use crate::model::record::{RECORD_PATH, SERVED_PATH};
use crate::plan::apply::credentials::Credentials;
use crate::plan::apply::etcd::member::forbid_new_cluster;
use crate::plan::apply::role_steps::RoleSteps;
use crate::plan::apply::{downloads, role};
use crate::plan::builder::Builder;
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Detail, Edge, Operation, Plan, Recovery, Step, StepId, lint};
use crate::state::{FieldHandover, Handover, Observed};

const TOPIC: &str = Topic::Adopt.name();
/// The roles whose binaries the probes use.
const TOOLS: [BuiltInRole; 2] = [BuiltInRole::Kubeadm, BuiltInRole::Etcdctl];
const LEASES: &str = "/var/lib/cni/networks";

pub fn adopt(
    desired: &Desired,
    observed: &Observed,
    handover: &Handover,
) -> Result<Plan, Diagnostics> {
    adopt_with_workloads(desired, observed, handover, &[])
}

pub(crate) fn adopt_with_workloads(
    desired: &Desired,
    observed: &Observed,
    handover: &Handover,
    workloads: &[FieldHandover],
) -> Result<Plan, Diagnostics> {
    let view = View::of_existing(desired, observed);
    let mut builder = Builder::new(view);
    let nodes = view.nodes(|node| handover.nodes.contains_key(&node.name));
    let mut role_steps = RoleSteps::new(view, Credentials::default());
    let mut prepared = Vec::new();
    for &node in &nodes {
        for role in TOOLS.into_iter().filter_map(|role| node.setup.built_in(role)) {
            let pending = role::pending_step(view, &mut builder, &mut role_steps, node, role)?;
            prepared.extend((!pending.step.is_empty()).then(|| builder.add_pending(pending)));
        }
        let step = preparation_step(view, node, handover);
        prepared.extend((!step.is_empty()).then(|| builder.add(step, [])));
    }
    let prepared = builder.join(prepared, Edge::Needs);
    let taken =
        (!workloads.is_empty()).then(|| builder.add(fields_step(view, workloads), prepared));
    let prepared = taken.or(prepared);
    let renamed = handover
        .dns_service
        .as_ref()
        .map(|old| rename_dns_service(view, &mut builder, old, prepared));

    // Once all have their records, `apply` stops refusing the cluster.
    for node in nodes {
        let mut step = Step::on(node.name, TOPIC, "adopt the node").because("it has no record");
        step.change(Action::Create, RECORD_PATH, Detail::None);
        step.hazard = Some("adopts a cluster");
        let record = handover.nodes[node.name].record.to_text();
        builder.add(step.doing(write_own(RECORD_PATH, record)), renamed.or(prepared));
    }
    let plan = downloads::put_first(builder.finish());
    lint(&plan, desired, observed)?;
    Ok(plan)
}

fn preparation_step(view: View<'_>, node: NodeView<'_>, handover: &Handover) -> Step {
    let adopted = &handover.nodes[node.name];
    let mut step = Step::on(node.name, TOPIC, "copy files to the paths that bootstrap uses")
        .because("the cluster's keys and data stay in use");
    let manifests = node.setup.pods.keys().map(|pod| pod.manifest_path(view.cluster));
    let originals =
        manifests.chain(adopted.record.owned.files.clone()).chain(adopted.copies.keys().cloned());
    step.operations.push(Operation::KeepOriginals(originals.collect()));
    for (to, (path, _)) in &adopted.copies {
        step.change(Action::Create, to, Detail::Notes(vec![format!("a copy of {path}")]));
        step.operations.push(Recovery::CopyFile { path: path.clone(), to: to.clone() }.into());
    }
    let network = view.cluster.network.fabric.plugin.description().host_local_network;
    if let Some((old, new)) = adopted.leases.as_ref().zip(network) {
        let note = format!("a link to {old}, so that no pod IP is allocated twice");
        step.change(Action::Create, format!("{LEASES}/{new}"), Detail::Notes(vec![note]));
        let old = quote(&format!("{LEASES}/{old}")).to_string();
        step.operations
            .push(Operation::Run(format!("mkdir -p {old} && write_link {LEASES}/{new} {old}")));
    }
    if node.spec.roles.etcd || node.spec.roles.control_plane {
        step.change(Action::Create, SERVED_PATH, Detail::None);
        step.operations.extend(forbid_new_cluster(node));
        step.operations.push(write_own(SERVED_PATH, "1\n".into()));
    }
    step
}

fn fields_step(view: View<'_>, workloads: &[FieldHandover]) -> Step {
    let mut step = Step::through(view.api_host(), TOPIC, "take over the fields of workloads")
        .because("another tool installed them");
    for FieldHandover { id, from, managed_fields } in workloads {
        let note = format!("managed by bootstrap instead of {}; no pod restarts", from.join(", "));
        step.change(Action::Update, id.to_string(), Detail::Notes(vec![note]));
        let patch = json!({ "metadata": { "managedFields": managed_fields } });
        step.operations.push(Operation::PatchObject { object: id.clone(), patch });
    }
    step
}

/// Two Services cannot share a ClusterIP, so one step deletes the old and creates the new.
fn rename_dns_service(
    view: View<'_>,
    builder: &mut Builder,
    old: &ObjectId,
    prepared: Option<StepId>,
) -> StepId {
    let objects = view.desired.bundles.iter().flat_map(|set| &set.objects);
    let address = view.cluster.dns.service_address.to_string();
    let new: Vec<_> = objects.filter(|it| it["spec"]["clusterIP"] == *address).cloned().collect();
    let mut step = Step::through(view.api_host(), TOPIC, "rename the cluster DNS Service")
        .because("bootstrap uses kubeadm's name for it");
    step.change(Action::Remove, old.to_string(), Detail::None);
    new.iter()
        .for_each(|it| step.change(Action::Create, ObjectId::of(it).to_string(), Detail::None));
    builder.notice("Cluster DNS may fail briefly while its Service is renamed.".into());
    let step = step.doing(Operation::DeleteObjects(vec![old.clone()]));
    builder.add(step.doing(Operation::ApplyObjects(new)), prepared)
}
