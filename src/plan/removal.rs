//! `remove-node`: one node after another leaves its pods, etcd, the API and the records, and is
//! wiped last. Each step is planned only if it is still to do, so a killed run can be repeated.

use super::fences::fence;
use super::leavers::{Leaver, Stayers};
use super::planner::{NodeView, Planner, sites};
use super::records::write_own;
use super::{
    Action, Class, Detail, Disruption, Edge, Kind, Lifecycle, Operation, Plan, ServiceAction, Step,
    admission, lint,
};
use crate::base::diagnostic::Diagnostics;
use crate::desired::{Component, Desired};
use crate::k8s::object::ObjectId;
use crate::model::record::{RECORD_PATH, Removal, Removals};
use crate::state::Observed;

const TOPIC: &str = "remove-node";
const REASON: &str = "the node is removed";
const HAZARD: &str = "removes nodes";

pub fn removal(
    desired: &Desired,
    observed: &Observed,
    names: &[String],
) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    admission::two_clusters(&Vec::from_iter(sites(desired, observed))).map_or(Ok(()), Err)?;
    let leavers = planner.leavers(names)?;
    planner.check_wipes(leavers.iter().filter_map(|leaver| leaver.site))?;
    let stayers = planner.stayers(&leavers)?;
    let mut removed = desired.cluster.removed.clone();
    for leaver in &leavers {
        let wipe = leaver.site.map(|site| planner.wipe_step(site, REASON)).transpose()?.flatten();
        if leaver.is_in_cluster() {
            planner.take_out(leaver, &stayers, wipe.is_some());
            let earlier = removed.get(&leaver.name).map_or(0, |removal| removal.count);
            let balancer = leaver.peer.filter(|peer| peer.load_balancer && wipe.is_none());
            let stray_balancer = balancer.map(|peer| peer.addresses.clone()).unwrap_or_default();
            removed.insert(leaver.name.clone(), Removal { count: earlier + 1, stray_balancer });
        } else if let Some(removal) = removed.get_mut(&leaver.name).filter(|_| wipe.is_some()) {
            removal.stray_balancer.clear();
        }
        planner.forget(&stayers, &removed);
        planner.tell_what_is_left(leaver, wipe.is_some());
        planner.in_order(wipe);
    }
    lint(&planner.plan, desired, observed)?;
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    fn take_out(&mut self, leaver: &Leaver<'a>, stayers: &Stayers<'a>, is_wiped: bool) {
        let name = &leaver.name;
        self.in_order(self.drain_step(name, stayers.api_host, REASON));
        self.in_order(leaver.site.filter(|_| is_wiped).and_then(withdrawal));
        if let Some(member) = leaver.member {
            let mut step = Step::through(stayers.sponsor, TOPIC, "remove the etcd member");
            step.change(
                Action::Remove,
                format!("etcd member at {}", member.peer_url),
                Detail::None,
            );
            step.disruption = Some(Disruption { class: Class::EtcdMembership, repair: false });
            step.operations =
                vec![Operation::SnapshotEtcd, Operation::RemoveMember { id: member.id }];
            self.in_order(Some(step.about(name).because(REASON)));
        }
        if leaver.is_registered {
            self.in_order(leaver.site.filter(|_| is_wiped).and_then(kubelet_stop));
            let mut step = Step::through(stayers.api_host, TOPIC, "delete the Node object");
            if !is_wiped {
                let note = vec!["keeps the machine from registering again".into()];
                step.change(
                    Action::Create,
                    ObjectId::of(&fence(name)[0]).to_string(),
                    Detail::Notes(note),
                );
                step.operations.push(Operation::ApplyObjects(fence(name).into()));
            }
            step.change(Action::Remove, format!("Node {name}"), Detail::None);
            let step = step.performing(Lifecycle::DeleteNode { node: name.clone() });
            self.in_order(Some(step.about(name).because(REASON)));
        }
    }

    fn forget(&mut self, stayers: &Stayers<'a>, removed: &Removals) {
        let mut writes = Vec::new();
        for site in
            stayers.all.iter().filter(|it| it.node.roles.control_plane || it.node.roles.etcd)
        {
            let Some(mut record) = site.state.record.clone().filter(|it| it.removed != *removed)
            else {
                continue;
            };
            record.peers.retain(|name, peer| !peer.is_void(removed.get(name)));
            record.removed = removed.clone();
            // `watch --fix` must not bring a node back from an inventory that still lists it.
            record.inventory = None;
            let step = Step::on(site.name, "records", "record the removal").kind(Kind::Record);
            let step = step.because(REASON).doing(write_own(RECORD_PATH, record.to_text()));
            writes.push(self.add(step.with_hazard(HAZARD), self.lane));
        }
        self.lane = self.join(writes, Edge::Needs).or(self.lane);
    }

    fn tell_what_is_left(&mut self, leaver: &Leaver<'_>, is_wiped: bool) {
        let (name, cluster) = (&leaver.name, self.cluster);
        if !leaver.is_in_cluster() && !is_wiped {
            self.notice(format!("{name} is not in the cluster."));
        } else if leaver.site.is_none() {
            self.notice(format!(
                "{name} is set aside or not listed, so it is not wiped, and keeps its keys. \
                 If it comes back, list it and run `remove-node {name}` again."
            ));
        }
        if cluster.nodes.contains_key(name) || cluster.unplaced.contains_key(name) {
            self.notice(format!(
                "Take {name} out of the inventory, unless it is to join again as a bare machine."
            ));
        }
        self.notice("The next apply updates the other nodes' routes, hosts and balancers.".into());
    }

    fn in_order(&mut self, step: Option<Step>) {
        if let Some(step) = step {
            self.lane = Some(self.add(step.with_hazard(HAZARD), self.lane));
        }
    }
}

/// Clients leave before the node's etcd member does, so that no request hangs on it.
fn withdrawal(site: NodeView<'_>) -> Option<Step> {
    let roles = site.node.roles;
    let mut step = Step::on(site.name, TOPIC, "stop serving").because(REASON);
    if roles.control_plane || roles.load_balancer {
        step.change(Action::Stop, "its part in the API", Detail::None);
        let class = if roles.control_plane { Class::ApiServer } else { Class::LoadBalancer };
        step.disruption = Some(Disruption { class, repair: false });
        step.operations.push(Operation::Lifecycle(Lifecycle::Withdraw));
    }
    if site.is_healthy(Component::Etcd) {
        step.change(Action::Update, "etcd's leader, if it is here", Detail::None);
        step.operations.push(Operation::HandOverLeadership);
    }
    (!step.is_empty()).then_some(step)
}

/// If the run were cut before the wipe, a kubelet that restarts would register again.
fn kubelet_stop(site: NodeView<'_>) -> Option<Step> {
    let mut step = Step::on(site.name, TOPIC, "stop kubelet").because(REASON);
    step.change(Action::Stop, "service kubelet", Detail::None);
    let retire = Operation::Service { name: "kubelet".into(), action: ServiceAction::Retire };
    site.state
        .units
        .get("kubelet")
        .is_some_and(|it| it.active || it.enabled)
        .then(|| step.doing(retire))
}
