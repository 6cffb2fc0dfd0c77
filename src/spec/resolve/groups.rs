//! Checks that the inventory groups form a valid cluster.

use crate::base::diagnostic::Diagnostic;
use crate::spec::hosts::{CONTROL_PLANE, ETCD, KUBERNETES, REFLECTORS, WORKERS};
use crate::spec::reader::Reader;

pub fn check(reader: &Reader, stacked: bool) {
    let Reader { inventory, hosts, .. } = reader;
    let refuse = |group, message: String, hint: &str| {
        reader.report(Diagnostic::error(message).at(inventory.group_origin(group)).hint(hint));
    };
    if !hosts.iter().any(|host| host.roles.control_plane) {
        let hint = match inventory.group("kube_master") {
            Some(_) => "rename the group `kube_master` to `kube_control_plane`",
            None => "add one host to it, or three for high availability",
        };
        refuse(CONTROL_PLANE, format!("the group `{CONTROL_PLANE}` has no hosts"), hint);
    } else if !hosts.iter().any(|host| host.roles.worker) {
        reader.report(
            Diagnostic::warning(format!(
                "the group `{WORKERS}` has no hosts, so workloads cannot be scheduled"
            ))
            .at(inventory.group_origin(WORKERS))
            .hint("add workers to it, or the control-plane hosts"),
        );
    }

    let declared = inventory.group(ETCD).is_some();
    let members = hosts.iter().filter(|host| host.roles.etcd && (declared || stacked)).count();
    let group = if !stacked { ETCD } else { CONTROL_PLANE };
    if members == 0 {
        let hint =
            "list 1, 3 or 5 hosts in the group `etcd`: it needs a majority of them for quorum";
        refuse(group, "etcd has 0 members".into(), hint);
    } else if members % 2 == 0 {
        let (quorum, fewer, more) = (members / 2 + 1, members - 1, members + 1);
        let message = format!(
            "etcd has {members} members, an even number: quorum is {quorum} of them, \
             so they tolerate no more failures than {fewer} would"
        );
        // kubespray counts the group `etcd`, and then builds this cluster.
        let is_kubesprays = stacked && inventory.group(ETCD).is_some_and(|it| it.len() % 2 == 1);
        let problem =
            if is_kubesprays { Diagnostic::warning(message) } else { Diagnostic::error(message) };
        let hint = format!("list {fewer} or {more} hosts in the group `{group}`");
        reader.report(problem.at(inventory.group_origin(group)).hint(hint));
    }

    let named = |group| inventory.group(group).unwrap_or_default().into_iter();
    let placed: std::collections::HashSet<_> =
        named(CONTROL_PLANE).chain(named(WORKERS)).chain(named(REFLECTORS)).collect();
    if let Some(stray) = named(KUBERNETES).filter(|host| !placed.contains(host)).min() {
        reader.report(
            Diagnostic::warning(format!(
                "{stray} is in `{KUBERNETES}` without a role, so it will not join the cluster"
            ))
            .at(inventory.host_origin(stray))
            .hint("list it in `kube_node` or `kube_control_plane`"),
        );
    }
}
