//! Node objects: registration, labels, taints, pod ranges and readiness.

use super::objects::Api;
use super::planner::{NodeView, Planner};
use super::pods::Ready;
use super::{Action, Detail, Edge, Kind, NodeUpdate, Operation, ServiceAction, Step, StepId};
use crate::desired::Component::ApiServer;
use crate::model::Taint;
use crate::state::NodeObject;

const TOPIC: &str = "node-label";

impl<'a> Planner<'a> {
    /// A kubelet that started before its own API server backs off for up to half a minute, and a
    /// restart ends that. Returns `api_servers`, with the restarts in place of what they follow.
    pub(super) fn wake_kubelets(&mut self, api_servers: &Ready<'a>) -> Ready<'a> {
        let mut ready = api_servers.clone();
        for site in self.control_plane().into_iter().filter(|site| !site.is_healthy(ApiServer)) {
            let start = self.progress[site.name].kubelet_start;
            let Some((start, server)) = start.zip(ready.get_mut(site.name)) else { continue };
            let restart =
                Operation::Service { name: "kubelet".into(), action: ServiceAction::Restart };
            let mut step = Step::on(site.name, "kubelet", "wake kubelet");
            step.change(Action::Restart, "service kubelet", Detail::None);
            let step = step.because("it started before its API server").doing(restart);
            *server = self.add(step, [start, *server]);
        }
        ready
    }

    /// Returns the steps after which the control plane's nodes are Ready.
    pub(super) fn nodes(&mut self, api: &Api<'_>) -> Vec<StepId> {
        let mut control_plane = Vec::new();
        for site in self.sites(|node| node.roles.kubernetes()) {
            let object = self.observed.api.as_ref().and_then(|api| api.nodes.get(site.name));
            let start = self.progress[site.name].kubelet_start;
            // A kubelet that finds no API backs off for up to half a minute.
            if let Some(start) = start.filter(|_| !site.node.roles.control_plane) {
                self.link(api.up, start, Edge::After);
            }
            let kubelet = self.after_roles(site, &["kubelet"]);
            let (needs, after) =
                if object.is_none() { (kubelet, Vec::new()) } else { (Vec::new(), kubelet) };

            let step = self.update_node(site, object, api.host);
            let update = (!step.is_empty()).then(|| self.add(step, needs.clone()));
            let is_unknown = self.observed.api.is_none() && !self.plan.first_install;
            let is_ready = start.is_none() && object.is_some_and(|object| object.ready);
            let wait = (!is_ready && self.has_network() && !self.is_switching).then(|| {
                let step = Step::through(api.host, "kubelet", "wait until the node is Ready")
                    .about(site.name)
                    .kind(Kind::Wait);
                let step = step
                    .because(if is_unknown {
                        "its readiness is unknown"
                    } else {
                        "it is not Ready"
                    })
                    .doing(Operation::AwaitReady { node: site.name.into() });
                self.add(step, needs.iter().copied().chain(start))
            });
            for id in update.into_iter().chain(wait) {
                self.link(
                    after
                        .iter()
                        .copied()
                        .chain(api.up)
                        .chain(update.filter(|update| *update != id)),
                    id,
                    Edge::After,
                );
            }
            control_plane.extend(wait.filter(|_| site.node.roles.control_plane));
        }

        let cluster = self.cluster;
        let is_known = |name: &&String| {
            cluster.nodes.contains_key(*name)
                || cluster.unplaced.contains_key(*name)
                || cluster.departed.contains_key(*name)
        };
        for name in
            self.observed.api.iter().flat_map(|api| api.nodes.keys()).filter(|name| !is_known(name))
        {
            self.notice(format!(
                "{name} is in the cluster but not in the inventory. It is left as it is; `remove-node` takes it out."
            ));
        }
        control_plane
    }

    /// Without the Node object in sight, everything is set, and everything stale is removed.
    fn update_node(&mut self, site: NodeView<'_>, object: Option<&NodeObject>, host: &str) -> Step {
        let mut step = Step::through(host, TOPIC, "update the Node object").about(site.name);
        let mut update = NodeUpdate { node: site.name.into(), ..NodeUpdate::default() };
        let owned =
            site.state.record.as_ref().map(|record| record.owned.clone()).unwrap_or_default();
        let mut note = |action, target: String, detail| step.change(action, target, detail);

        let maps = [
            (
                "label",
                &site.setup.labels,
                object.map(|it| &it.labels),
                &owned.labels,
                &mut update.labels,
            ),
            (
                "annotation",
                &site.node.annotations,
                object.map(|it| &it.annotations),
                &owned.annotations,
                &mut update.annotations,
            ),
        ];
        for (what, wanted, live, owned, changes) in maps {
            for (key, value) in wanted {
                match live.and_then(|live| live.get(key)) {
                    Some(current) if current == value => continue,
                    Some(current) => note(
                        Action::Update,
                        format!("{what} {key}"),
                        Detail::Notes(vec![format!("{current} -> {value}")]),
                    ),
                    None => note(Action::Create, format!("{what} {key}={value}"), Detail::None),
                }
                changes.insert(key.clone(), Some(value.clone()));
            }
            for key in owned.iter().filter(|key| !wanted.contains_key(*key)) {
                if live.is_none_or(|live| live.contains_key(key)) {
                    note(Action::Remove, format!("{what} {key}"), Detail::None);
                    changes.insert(key.clone(), None);
                }
            }
        }

        for taint in site
            .node
            .taints
            .iter()
            .filter(|taint| object.is_none_or(|object| !object.taints.contains(taint)))
        {
            note(Action::Create, format!("taint {taint}"), Detail::None);
            update.add_taints.push(taint.clone());
        }
        let has = |taints: &[Taint], id: &str| taints.iter().any(|taint| taint.id() == id);
        for id in owned.taints.iter().filter(|id| !has(&site.node.taints, id)) {
            if object.is_none_or(|object| has(&object.taints, id)) {
                note(Action::Remove, format!("taint {id}"), Detail::None);
                update.remove_taints.push(id.clone());
            }
        }

        match object.map(|object| &object.pod_ranges).filter(|ranges| !ranges.is_empty()) {
            None => {
                update.pod_ranges = site.node.pod_ranges.clone();
                update.pod_ranges.iter().for_each(|range| {
                    note(Action::Create, format!("pod range {range}"), Detail::None)
                });
                // Before 1.34, `kubeadm upgrade` looks for the runtime's socket here.
                if self.cluster.kube_version.minor < 34 {
                    let socket = format!("unix://{}", self.cluster.paths.containerd_socket);
                    update
                        .annotations
                        .insert("kubeadm.alpha.kubernetes.io/cri-socket".into(), Some(socket));
                }
            }
            Some(ranges) if *ranges != site.node.pod_ranges => {
                self.notice(format!(
                    "{}'s Node object has the pod range {}, which its pods do not use.",
                    site.name, ranges[0]
                ));
            }
            Some(_) => {}
        }

        if step.changes.is_empty() {
            return step;
        }
        let reason = match (object, &self.observed.api) {
            (Some(_), _) => "it differs from the inventory",
            (None, None) if !self.plan.first_install => {
                "the API is down, so its objects are unknown"
            }
            (None, _) => "the node is not seen in the API yet",
        };
        self.lift_fence(&mut step, site.name);
        step.because(reason).doing(Operation::UpdateNode(update))
    }
}
