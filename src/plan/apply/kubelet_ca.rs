//! When the API servers may start to verify the kubelets' serving certificates.
//!
//! A kubelet gets its certificate after the API servers have rolled out, and until then a server
//! that verifies it cannot fetch its logs. So on a running cluster, a second plan adds the flag.

use crate::desired::Component::ApiServer;
use crate::desired::gates::SERVING_CERTIFICATE;
use crate::k8s::flags::FlagEdits;
use crate::model::hardening::KUBELET_CA_FLAG;
use crate::plan::builder::Builder;
use crate::plan::view::{NodeView, View};

/// A node for which the flag must wait. `None` if it is not wanted, may be set, or is set already.
pub fn awaited<'a>(view: View<'a>) -> Option<&'a str> {
    let with_flag = servers_with_flag(view);
    if !is_wanted(view) || with_flag.is_empty() || with_flag.contains(&true) {
        return None;
    }
    // The user may have set the flag for certificates that bootstrap knows nothing of.
    let asking = Vec::from_iter(view.all_nodes().into_iter().filter(asks_for_certificate));
    let unseen = view.unseen(|roles| roles.kubernetes()).into_iter().filter(|_| !asking.is_empty());
    let waiting = asking.iter().filter(|node| !node.state.satisfied.contains(SERVING_CERTIFICATE));
    unseen.chain(waiting.map(|node| node.name)).next()
}

pub fn announce(view: View<'_>, builder: &mut Builder) {
    let has_flag = servers_with_flag(view).contains(&true);
    if let Some(name) = awaited(view) {
        builder.notice(format!(
            "The API servers get --{KUBELET_CA_FLAG} in a further plan, once every kubelet is \
             known to have its serving certificate. {name} is not yet."
        ));
    } else if has_flag && !is_wanted(view) {
        builder.notice(
            "`kubectl logs` and `exec` may fail until every API server has restarted.".into(),
        );
    }
}

pub fn asks_for_certificate(node: &NodeView<'_>) -> bool {
    node.setup.checks.contains_key(SERVING_CERTIFICATE)
}

fn is_wanted(view: View<'_>) -> bool {
    view.cluster.control_plane.api_server.args.contains_key(KUBELET_CA_FLAG)
}

/// For each API server that has a manifest: whether that has the flag.
fn servers_with_flag(view: View<'_>) -> Vec<bool> {
    let path = ApiServer.manifest_path(view.cluster);
    let manifests = view.control_plane().into_iter().filter_map(|node| node.state.text(&path));
    manifests.map(|manifest| FlagEdits::value(manifest, KUBELET_CA_FLAG).is_some()).collect()
}
