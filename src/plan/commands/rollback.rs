//! `rollback` is a restore of the snapshot from before the last upgrade.

use super::restore::{Origin, restore};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Desired;
use crate::model::record::{UPGRADE_PATH, UPGRADE_SNAPSHOT_PATH, Upgrade};
use crate::plan::Plan;
use crate::plan::view::View;
use crate::state::Observed;

pub fn rollback(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    let view = View::new(desired, observed);
    let (node, upgrade) = view.last_upgrade()?.ok_or_else(|| {
        Diagnostic::error("no reachable node has a pre-upgrade snapshot")
            .hint("use `bootstrap restore FILE` to restore a backup")
    })?;
    check(view, &upgrade)?;
    let origin = Origin::Snapshot { node: node.name, path: UPGRADE_SNAPSHOT_PATH };
    let mut plan = restore(desired, observed, origin)?;
    let taken = humantime::format_rfc3339_seconds(node.state.files[UPGRADE_PATH].metadata.modified);
    let notice = format!("This rolls back to {}. Every write since {taken} is lost.", upgrade.from);
    plan.notices.insert(0, notice);
    Ok(plan)
}

fn check(view: View<'_>, Upgrade { from, keys, .. }: &Upgrade) -> Result<(), Diagnostic> {
    let works = view.observed.api.is_some() && !view.is_half_restored();
    let (problem, hint) = if works && view.running().release().as_ref() == Some(from) {
        (
            format!("the cluster runs {from} already, so a rollback would only lose data"),
            "put those versions back into the inventory, and apply".into(),
        )
    } else if view.wanted_release() != *from {
        (
            format!(
                "the last upgrade started from {from}, but the inventory asks for {}",
                view.wanted_release()
            ),
            format!("set `kube_version: {}` and `etcd_version: {}`", from.kubernetes, from.etcd),
        )
    } else if !keys.is_subset(&view.encryption_key_digests()) {
        (
            "the data from before the upgrade is encrypted with a key that has since been dropped"
                .into(),
            "use `bootstrap restore FILE` to restore a backup, which includes its keys".into(),
        )
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(problem).hint(hint))
}
