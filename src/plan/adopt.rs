//! Takes over a cluster that others have built. Nothing is restarted: the nodes only get what
//! lets the next plan see them as they are.

use super::planner::{NodeView, Planner};
use super::records::write_own;
use super::{Action, Detail, Edge, Operation, Plan, Recovery, Step, StepId, etcd, lint, programs};
use crate::base::diagnostic::Diagnostics;
use crate::base::shell::quote;
use crate::desired::Desired;
use crate::k8s::object::ObjectId;
use crate::model::record::{RECORD_PATH, SERVED_PATH};
use crate::state::{Handover, Observed};

const TOPIC: &str = "adopt";
/// The roles whose programs the probes use.
const TOOLS: [&str; 2] = ["kubeadm", "etcdctl"];
const LEASES: &str = "/var/lib/cni/networks";

pub fn adopt(
    desired: &Desired,
    observed: &Observed,
    handover: &Handover,
) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    planner.plan.first_install = false;
    let sites = planner.sites(|node| handover.nodes.contains_key(&node.name));
    let mut prepared = Vec::new();
    for &site in &sites {
        for role in TOOLS.into_iter().filter_map(|name| site.setup.role(name)) {
            let turn = planner.role_turn(site, role)?;
            prepared.extend((!turn.step.is_empty()).then(|| planner.add_turn(turn)));
        }
        let step = planner.preparation(site, handover);
        prepared.extend((!step.is_empty()).then(|| planner.add(step, [])));
    }
    let prepared = planner.join(prepared, Edge::Needs);
    let renamed =
        handover.dns_service.as_ref().map(|old| planner.rename_dns_service(old, prepared));

    // Once all have their records, `apply` stops refusing the cluster.
    for site in sites {
        let mut step = Step::on(site.name, TOPIC, "take the node over").because("it has no record");
        step.change(Action::Create, RECORD_PATH, Detail::None);
        step.hazard = Some("adopts a cluster");
        let record = handover.nodes[site.name].record.to_text();
        planner.add(step.doing(write_own(RECORD_PATH, record)), renamed.or(prepared));
    }
    let plan = programs::downloads_first(planner.finish().0);
    lint(&plan, desired, observed)?;
    Ok(plan)
}

impl Planner<'_> {
    fn preparation(&self, site: NodeView<'_>, handover: &Handover) -> Step {
        let node = &handover.nodes[site.name];
        let mut step = Step::on(site.name, TOPIC, "put files where bootstrap looks for them")
            .because("the cluster's keys and data stay in use");
        let manifests = site.setup.pods.keys().map(|pod| pod.manifest_path(self.cluster));
        let originals =
            manifests.chain(node.record.owned.files.clone()).chain(node.copies.keys().cloned());
        step.operations.push(Operation::KeepOriginals(originals.collect()));
        for (to, (path, _)) in &node.copies {
            step.change(Action::Create, to, Detail::Notes(vec![format!("a copy of {path}")]));
            step.operations.push(Recovery::CopyFile { path: path.clone(), to: to.clone() }.into());
        }
        if let Some(old) = &node.leases {
            let note = format!("a link to {old}, so that no pod's address is given out twice");
            step.change(Action::Create, format!("{LEASES}/bridge"), Detail::Notes(vec![note]));
            let old = quote(&format!("{LEASES}/{old}")).to_string();
            step.operations.push(Operation::Run(format!(
                "mkdir -p {old} && write_link {LEASES}/bridge {old}"
            )));
        }
        if site.node.roles.etcd || site.node.roles.control_plane {
            step.change(Action::Create, SERVED_PATH, Detail::None);
            step.operations.extend(etcd::never_found_again(site));
            step.operations.push(write_own(SERVED_PATH, "1\n".into()));
        }
        step
    }

    /// Two Services cannot have one address, so one follows the other at once.
    fn rename_dns_service(&mut self, old: &ObjectId, prepared: Option<StepId>) -> StepId {
        let objects = self.desired.bundles.iter().flat_map(|bundle| &bundle.objects);
        let address = self.cluster.dns.service_address.to_string();
        let new: Vec<_> =
            objects.filter(|it| it["spec"]["clusterIP"] == *address).cloned().collect();
        let mut step =
            Step::through(self.api_host(), TOPIC, "rename the Service of the cluster's DNS")
                .because("kubeadm's name is used");
        step.change(Action::Remove, old.to_string(), Detail::None);
        new.iter()
            .for_each(|it| step.change(Action::Create, ObjectId::of(it).to_string(), Detail::None));
        self.notice("Names may not resolve for a moment while their Service is renamed.".into());
        let step = step.doing(Operation::DeleteObjects(vec![old.clone()]));
        self.add(step.doing(Operation::ApplyObjects(new)), prepared)
    }
}
