//! Version skew: whether one upgrade can take the running versions to the inventory's.

use semver::Version;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::model::Etcd;
use crate::model::route::KUBELET_LAG;
use crate::plan::view::{View, is_behind, without_suffix};

pub fn check(view: View<'_>) -> Result<(), Diagnostics> {
    let (running, wanted) = (view.running(), view.wanted_release());
    let mut refusals = Diagnostics::default();

    refusals.extend(downgrade("kube_version", &wanted.kubernetes, running.api_servers.last()));
    refusals.extend(downgrade("etcd_version", &wanted.etcd, running.etcd.last()));
    refusals.extend(skipped_minor("kube_version", &wanted.kubernetes, running.api_servers.first()));
    refusals.extend(
        skipped_minor("etcd_version", &wanted.etcd, running.etcd.first())
            .or_else(|| missed_patch(&wanted.etcd, running.etcd.first())),
    );
    if is_behind(&running.api_servers, &wanted.kubernetes) {
        refusals.extend(kubelet_too_old(view, &wanted.kubernetes));
    }
    let hidden = view.unseen_data_holders();
    // An unreachable API server may still be old; the records show an unfinished upgrade.
    let records = view.control_plane().into_iter().filter_map(|node| node.state.record.as_ref());
    let mut recorded = records.filter_map(|record| record.versions.get("kubectl"));
    let is_unfinished = recorded.any(|version| without_suffix(version) < wanted.kubernetes);
    if (running.is_behind(&wanted) || is_unfinished) && !hidden.is_empty() {
        let message = format!("cannot upgrade: {} cannot be reached", hidden.join(", "));
        refusals.push(
            Diagnostic::error(message)
                .hint("bring it back, or remove it with `bootstrap remove-node`"),
        );
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

/// Checks every registered node, even one that is unreachable or not in the inventory.
fn kubelet_too_old(view: View<'_>, wanted: &Version) -> Option<Diagnostic> {
    let nodes = view.observed.api.iter().flat_map(|api| &api.nodes);
    let (oldest, node) =
        nodes.filter_map(|(name, it)| Some((parse(&it.kubelet_version)?, name))).min()?;
    (oldest.minor + KUBELET_LAG < wanted.minor).then(|| {
        Diagnostic::error(format!(
            "`kube_version` is {wanted}, but the kubelet on {node} is {oldest}, \
                 more than {KUBELET_LAG} minor versions older"
        ))
        .hint("finish the last upgrade first, or remove the node with `bootstrap remove-node`")
    })
}

fn downgrade(
    variable: &str,
    wanted: &Version,
    newest: Option<&(Version, &str)>,
) -> Option<Diagnostic> {
    let (version, node) = newest.filter(|(version, _)| version > wanted)?;
    let message = format!(
        "`{variable}` is {wanted}, but {node} runs {version}, and `apply` does not downgrade"
    );
    Some(Diagnostic::error(message).hint(format!(
        "set `{variable}: {version}`, or undo the last upgrade with `bootstrap rollback`"
    )))
}

fn skipped_minor(
    variable: &str,
    wanted: &Version,
    oldest: Option<&(Version, &str)>,
) -> Option<Diagnostic> {
    let (version, node) =
        oldest.filter(|(it, _)| it.major < wanted.major || it.minor + 1 < wanted.minor)?;
    let message = format!(
        "`{variable}` is {wanted}, but {node} runs {version}, and no minor version may be skipped"
    );
    let minors = (version.minor + 1..=wanted.minor.max(version.minor + 1)).take(10);
    let path: Vec<_> = minors.map(|minor| format!("{}.{minor}", version.major)).collect();
    Some(
        Diagnostic::error(message)
            .hint(format!("run `bootstrap upgrade`, or apply {} in turn", path.join(", then "))),
    )
}

fn missed_patch(wanted: &Version, oldest: Option<&(Version, &str)>) -> Option<Diagnostic> {
    let (version, node) = oldest?;
    let needed = Etcd::stepping_stone(version, wanted)?;
    let message = format!(
        "`etcd_version` is {wanted}, but {node} runs {version}: upgrade etcd to {needed} first"
    );
    Some(Diagnostic::error(message).hint(format!("apply `etcd_version: {needed}` first")))
}

fn parse(text: &str) -> Option<Version> {
    text.trim_start_matches('v').parse().ok()
}
