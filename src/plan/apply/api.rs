//! Waits for the API endpoint, and creates the objects that `kubeadm join` needs.

use super::api_server::ApiServers;
use super::pods::{self, ControlPlane};
use super::role_steps::RoleSteps;
use crate::desired::{BuiltInRole, objects};
use crate::k8s::object::ObjectId;
use crate::model::hardening::ClusterHardening;
use crate::plan::builder::Builder;
use crate::plan::view::{View, is_behind};
use crate::plan::{Action, Detail, Edge, Kind, Operation, Step, StepId};

/// What later steps need in order to use the API.
pub struct Api<'a> {
    /// The node whose kubectl they use.
    pub host: &'a str,
    /// Passes once the API answers through the endpoint and no API server is left to restart.
    pub up: Option<StepId>,
    /// `up`, if the API is not reachable yet. Later steps then depend on it with `Edge::Needs`.
    pub first_up: Option<StepId>,
    /// In a Kubernetes upgrade: passes once all API servers are upgraded, per the skew policy.
    pub upgraded: Option<StepId>,
}

pub fn await_endpoint<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &RoleSteps,
    ApiServers(servers): &ApiServers<'a>,
    mut earlier: Vec<StepId>,
) -> Api<'a> {
    let host = view.api_host();
    let node = view.nodes(|node| node.name == host)[0];
    earlier.extend(servers.values().copied().chain(role_steps.of(node).credentials));
    earlier.extend(role_steps.after(node, &[BuiltInRole::Kubeadm, BuiltInRole::Preinstall]));
    for balancer in view.nodes(|node| node.roles.load_balancer) {
        earlier.extend(role_steps.after(balancer, &[BuiltInRole::LoadBalancer]));
    }
    for node in view.control_plane() {
        earlier.extend(role_steps.after(node, &[BuiltInRole::KubeVip]));
    }
    let mut up = builder.join(earlier, Edge::After);
    if view.observed.api.is_none() {
        let step = Step::through(host, pods::TOPIC, "wait for the API endpoint").kind(Kind::Wait);
        let wait = builder.add(
            step.because("the API is not reachable").doing(Operation::AwaitEndpoint),
            servers.get(host).copied(),
        );
        builder.link(up, wait, Edge::After);
        up = Some(wait);
    }
    let is_upgrade = is_behind(&view.running().api_servers, &view.wanted_release().kubernetes);
    let upgraded = builder.join(servers.values().copied().filter(|_| is_upgrade), Edge::Needs);
    let first_up = up.filter(|_| view.observed.api.is_none());
    Api { host, up, first_up, upgraded }
}

pub fn create_join_objects(
    view: View<'_>,
    builder: &mut Builder,
    api: &Api<'_>,
    control_plane: &ControlPlane,
) {
    let live = view.observed.api.as_ref().map(|state| &state.objects);
    let is_current = |id: &ObjectId| {
        live.and_then(|live| live.get(id)).is_some_and(|object| {
            let kubeconfig = object["data"]["kubeconfig"].as_str().unwrap_or_default();
            *id != objects::cluster_info()
                || kubeconfig.contains(&format!("{}\n", view.cluster.endpoint.url()))
        })
    };
    let unwanted = view
        .cluster
        .get::<ClusterHardening>()
        .private_cluster_info
        .then(objects::anonymous_binding);
    let is_missing = |id: &&ObjectId| Some(*id) != unwanted.as_ref() && !is_current(id);
    let mut step = Step::through(api.host, pods::TOPIC, "create kubeadm's RBAC and cluster-info");
    for id in objects::join_objects().iter().filter(is_missing) {
        step.change(Action::Create, id.to_string(), Detail::KnownAfterApply);
    }
    let mut created = None;
    if !step.changes.is_empty() {
        let needs =
            control_plane.kubeadm_files.get(api.host).copied().into_iter().chain(api.first_up);
        let is_known = live.is_some() || view.first_install;
        let reason = if is_known {
            "an object is missing"
        } else {
            "the API is down, so its objects are unknown"
        };
        let id = builder.add(step.because(reason).doing(Operation::PrepareJoins), needs);
        builder.link(api.up, id, Edge::After);
        created = Some(id);
    }

    // kubeadm creates the binding along with the rest, wanted or not.
    if let Some(binding) = unwanted.filter(|id| created.is_some() || is_current(id)) {
        let mut step =
            Step::through(api.host, pods::TOPIC, "close cluster-info to anonymous users")
                .because("remove_anonymous_access is set");
        step.change(Action::Remove, binding.to_string(), Detail::None);
        let id = builder.add(step.doing(Operation::DeleteObjects(vec![binding])), created);
        builder.link(api.up, id, Edge::After);
    }
}
