//! The API, and the objects that only kubeadm makes in it.

use super::planner::Planner;
use super::pods::{self, Ready};
use super::{Action, Detail, Edge, Kind, Operation, Step, StepId};
use crate::desired::{Component, objects};
use crate::k8s::object::ObjectId;

/// The API, as later steps rely on it.
pub(super) struct Api<'a> {
    /// The node whose kubectl they use.
    pub host: &'a str,
    /// Passes once the API answers through the endpoint and no API server is left to restart.
    pub up: Option<StepId>,
}

impl<'a> Planner<'a> {
    /// Any control-plane node would do; one that works now is the best bet.
    pub(super) fn api_host(&self) -> &'a str {
        let best = self
            .control_plane()
            .into_iter()
            .min_by_key(|site| !site.is_healthy(Component::ApiServer));
        best.expect("admission lets no plan start without a control-plane node").name
    }

    pub(super) fn api(&mut self, servers: &Ready<'a>) -> Api<'a> {
        let host = self.api_host();
        let site = self.sites(|node| node.name == host)[0];
        let mut earlier: Vec<_> =
            servers.values().copied().chain(self.progress[host].credentials).collect();
        earlier.extend(self.after_roles(site, &["kubeadm", "preinstall"]));
        for balancer in self.sites(|node| node.roles.load_balancer) {
            earlier.extend(self.after_roles(balancer, &["load-balancer"]));
        }
        for site in self.control_plane() {
            earlier.extend(self.after_roles(site, &["kube-vip"]));
        }
        let mut up = self.join(earlier, Edge::After);
        if self.observed.api.is_none() {
            let step = Step::through(host, pods::TOPIC, "wait for the API at its endpoint")
                .kind(Kind::Wait);
            let wait = self.add(
                step.because("the API does not answer").doing(Operation::AwaitEndpoint),
                servers.get(host).copied(),
            );
            self.link(up, wait, Edge::After);
            up = Some(wait);
        }
        Api { host, up }
    }

    /// What a step needs, as opposed to follows, when there is no API yet.
    pub(super) fn api_from_scratch(&self, api: &Api<'_>) -> Option<StepId> {
        api.up.filter(|_| self.observed.api.is_none())
    }

    pub(super) fn prepare_joins(&mut self, api: &Api<'_>) {
        let live = self.observed.api.as_ref().map(|state| &state.objects);
        let is_current = |id: &ObjectId| {
            live.and_then(|live| live.get(id)).is_some_and(|object| {
                let kubeconfig = object["data"]["kubeconfig"].as_str().unwrap_or_default();
                *id != objects::cluster_info()
                    || kubeconfig.contains(&format!("{}\n", self.cluster.endpoint.url()))
            })
        };
        let mut step = Step::through(
            api.host,
            pods::TOPIC,
            "let kubeadm grant admins and joining nodes their rights",
        );
        for id in objects::join_objects().iter().filter(|id| !is_current(id)) {
            step.change(Action::Create, id.to_string(), Detail::KnownAfterApply);
        }
        if !step.changes.is_empty() {
            let needs =
                self.progress[api.host].kubeadm_files.into_iter().chain(self.api_from_scratch(api));
            let is_known = live.is_some() || self.plan.first_install;
            let reason = if is_known {
                "an object is missing"
            } else {
                "the API is down, so its objects are unknown"
            };
            let id = self.add(step.because(reason).doing(Operation::PrepareJoins), needs);
            self.link(api.up, id, Edge::After);
        }
    }
}
