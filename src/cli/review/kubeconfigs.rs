//! Notices for those who keep kubeconfigs outside the cluster, where bootstrap cannot update them.
//!
//! They follow from the plan's operations, so a plan that leaves the change out has no notice.

use std::collections::BTreeSet;

use crate::desired::Component::ApiServer;
use crate::desired::{Credential, Store, urls};
use crate::k8s::flags::FlagEdits;
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::Certificate;
use crate::model::{Balancer, Cluster};
use crate::plan::{Content, Lifecycle, Operation, Plan};
use crate::state::{NodeState, Observed};

const OIDC_FLAGS: [&str; 2] = ["oidc-issuer-url", "oidc-client-id"];

pub fn notices(plan: &Plan, cluster: &Cluster, observed: &Observed) -> Vec<String> {
    let (mut servers, mut sans, mut oidc) = (BTreeSet::new(), BTreeSet::new(), false);
    for (_, step) in plan.steps() {
        let state = step.host.as_ref().and_then(|host| observed.nodes.get(host));
        for operation in &step.operations {
            match (operation, state) {
                (Operation::Issue(credential), Some(state)) => {
                    servers.extend(old_endpoint(credential, cluster, state));
                    sans.extend(dropped_sans(credential, cluster, state));
                }
                (Operation::WriteFile { path, content: Content::Text(new), .. }, Some(state))
                    if *path == ApiServer.manifest_path(cluster) =>
                {
                    oidc |= state.text(path).is_some_and(|old| changes_oidc(old, new));
                }
                (Operation::Lifecycle(Lifecycle::DeleteNode { node }), _) => {
                    servers.extend(direct_server(node, cluster));
                }
                _ => {}
            }
        }
    }
    let any_of =
        |names: BTreeSet<String>| (!names.is_empty()).then(|| Vec::from_iter(names).join(" or "));
    let notices = [
        any_of(servers).map(|servers| {
            format!(
                "Outside kubeconfigs will stop working if they use {servers}: that API endpoint \
                 goes away. Replace them with the output of `bootstrap kubeconfig` afterwards."
            )
        }),
        any_of(sans).map(|sans| {
            format!(
                "Outside kubeconfigs will stop working if they use {sans}: the API server's \
                 certificate loses that SAN. To keep it, list it in \
                 supplementary_addresses_in_ssl_keys."
            )
        }),
        oidc.then(|| {
            "Outside kubeconfigs will stop working if they log in with the old OIDC issuer or \
             client ID."
                .into()
        }),
    ];
    notices.into_iter().flatten().collect()
}

/// The server in the node's `admin.conf`, if the endpoint moves.
fn old_endpoint(credential: &Credential, cluster: &Cluster, state: &NodeState) -> Option<String> {
    let Store::Kubeconfig { path, server } = &credential.store else { return None };
    let server_in = |path: &str| Some(Kubeconfig::parse(state.text(path)?)?.server);
    let directory = &cluster.paths.config_dir;
    let old = server_in(path).filter(|_| *path == format!("{directory}/admin.conf"))?;
    // Where super-admin.conf has the endpoint already, admin.conf was only edited by hand.
    let is_repair = server_in(&format!("{directory}/super-admin.conf")).as_ref() == Some(server);
    (old != *server && !is_repair).then_some(old)
}

fn dropped_sans(credential: &Credential, cluster: &Cluster, state: &NodeState) -> Vec<String> {
    let path = credential.store.path();
    let pem =
        state.text(path).filter(|_| path == format!("{}/apiserver.crt", cluster.paths.cert_dir));
    let Some(old) = pem.and_then(|pem| Certificate::parse(pem).ok()) else { return Vec::new() };
    old.profile.names.difference(&credential.profile.names).cloned().collect()
}

/// An AuthenticationConfiguration may carry on what the flags did.
fn changes_oidc(old: &str, new: &str) -> bool {
    let changes = |flag| {
        FlagEdits::value(old, flag).is_some_and(|it| FlagEdits::value(new, flag) != Some(it))
    };
    OIDC_FLAGS.into_iter().any(changes) && FlagEdits::value(new, "authentication-config").is_none()
}

/// Without a load balancer, `bootstrap kubeconfig` names one control-plane node.
fn direct_server(name: &str, cluster: &Cluster) -> Option<String> {
    let node = cluster.nodes.get(name).filter(|node| node.roles.control_plane)?;
    (cluster.endpoint.balancer == Balancer::Local)
        .then(|| urls::https(node.access_address(), cluster.control_plane.api_port))
}
