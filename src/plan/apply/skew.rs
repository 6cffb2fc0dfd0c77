//! The versions that run, and whether one step leads from them to the inventory's.

use semver::Version;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::model::Etcd;
use crate::plan::view::{View, is_behind, without_suffix};

/// How many minor versions a kubelet may be behind the API servers.
const KUBELET_LAG: u64 = 3;

pub fn check(view: View<'_>) -> Result<(), Diagnostics> {
    let (running, wanted) = (view.running(), view.wanted_release());
    let mut refusals = Diagnostics::default();

    refusals.extend(downgrade("kube_version", &wanted.kubernetes, running.api_servers.last()));
    refusals.extend(downgrade("etcd_version", &wanted.etcd, running.etcd.last()));
    refusals.extend(leap("kube_version", &wanted.kubernetes, running.api_servers.first()));
    refusals.extend(
        leap("etcd_version", &wanted.etcd, running.etcd.first())
            .or_else(|| missed_patch(&wanted.etcd, running.etcd.first())),
    );
    if is_behind(&running.api_servers, &wanted.kubernetes) {
        refusals.extend(straggler(view, &wanted.kubernetes));
    }
    let hidden = view.unseen_data_holders();
    // The records tell of the API servers that cannot be seen.
    let records = view.control_plane().into_iter().filter_map(|node| node.state.record.as_ref());
    let mut recorded = records.filter_map(|record| record.versions.get("kubectl"));
    let is_unfinished = recorded.any(|version| without_suffix(version) < wanted.kubernetes);
    if (running.is_behind(&wanted) || is_unfinished) && !hidden.is_empty() {
        let message = format!("{} cannot be reached, so no upgrade goes ahead", hidden.join(", "));
        refusals.push(
            Diagnostic::error(message)
                .hint("bring it back, or take it out with `bootstrap remove-node`"),
        );
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

/// Among all registered nodes, whether they are listed and answer or not.
fn straggler(view: View<'_>, wanted: &Version) -> Option<Diagnostic> {
    let nodes = view.observed.api.iter().flat_map(|api| &api.nodes);
    let (oldest, node) =
        nodes.filter_map(|(name, it)| Some((parse(&it.kubelet_version)?, name))).min()?;
    (oldest.minor + KUBELET_LAG < wanted.minor).then(|| {
        Diagnostic::error(format!(
            "`kube_version` is {wanted}, but the kubelet on {node} is {oldest}, \
                 more than {KUBELET_LAG} minor versions older"
        ))
        .hint("finish the last upgrade first, or take the node out with `bootstrap remove-node`")
    })
}

fn downgrade(
    variable: &str,
    wanted: &Version,
    newest: Option<&(Version, &str)>,
) -> Option<Diagnostic> {
    let (version, node) = newest.filter(|(version, _)| version > wanted)?;
    let message =
        format!("`{variable}` is {wanted}, but {node} runs {version}, and `apply` never goes down");
    Some(Diagnostic::error(message).hint(format!(
        "write `{variable}: {version}`, or undo the last upgrade with `bootstrap rollback`"
    )))
}

fn leap(variable: &str, wanted: &Version, oldest: Option<&(Version, &str)>) -> Option<Diagnostic> {
    let (version, node) =
        oldest.filter(|(it, _)| it.major < wanted.major || it.minor + 1 < wanted.minor)?;
    let message = format!(
        "`{variable}` is {wanted}, but {node} runs {version}, and no minor version may be skipped"
    );
    let minors = (version.minor + 1..=wanted.minor.max(version.minor + 1)).take(10);
    let path: Vec<_> = minors.map(|minor| format!("{}.{minor}", version.major)).collect();
    Some(Diagnostic::error(message).hint(format!("apply {} in turn", path.join(", then "))))
}

fn missed_patch(wanted: &Version, oldest: Option<&(Version, &str)>) -> Option<Diagnostic> {
    let (version, node) = oldest?;
    let needed = Etcd::stepping_stone(version, wanted)?;
    let message = format!(
        "`etcd_version` is {wanted}, but {node} runs {version}, and etcd moves on only from {needed} or later"
    );
    Some(Diagnostic::error(message).hint(format!("apply `etcd_version: {needed}` first")))
}

fn parse(text: &str) -> Option<Version> {
    text.trim_start_matches('v').parse().ok()
}
