//! `rotate encryption-key`: an apply whose encryption passes end on a new key.

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Desired;
use crate::plan::apply;
use crate::plan::view::View;
use crate::plan::{Plan, Scope};
use crate::state::Observed;

/// Plans the replacement of the key for encryption at rest. If an earlier rotation was interrupted,
/// the plan finishes that one instead.
pub fn encryption_key_rotation(
    desired: &Desired,
    observed: &Observed,
) -> Result<Plan, Diagnostics> {
    let view = View::new(desired, observed);
    let keys = view.encryption_keys();
    let Some(wanted) =
        desired.cluster.control_plane.encryption.as_ref().filter(|_| !keys.is_empty())
    else {
        let error = Diagnostic::error("encryption at rest is off, so there is no key to rotate");
        return Err(error.hint("set `kube_encrypt_secret_data: true`, and apply").into());
    };
    let rotated =
        keys.iter().filter(|key| key.provider == wanted.provider && key.rotation().is_some());
    // A finished rotation leaves only its own key.
    let (mut plan, notice) = match rotated
        .max_by_key(|key| key.rotation())
        .filter(|_| keys.len() > 1)
    {
        Some(key) => (
            apply::plan(desired, observed, &Scope::default())?,
            format!(
                "This finishes the rotation to the key {}, which an earlier run began.",
                key.name
            ),
        ),
        None => (
            apply::plan_with_new_key(desired, observed)?,
            "Afterwards, earlier etcd snapshots cannot be restored, which rules out a rollback. \
             Earlier backups still can, and bring the old key back."
                .into(),
        ),
    };
    plan.notices.push(notice);
    Ok(plan)
}
