//! `rotate`: replaces a CA, the service account key or the encryption key of a running cluster.
//!
//! A signing key is replaced by a series of plans. Small ones move the rotation to its next
//! [`Pass`], and between them an ordinary apply brings the cluster to that pass.

mod encryption_key;
mod passes;
mod reloads;

pub use encryption_key::encryption_key_rotation;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Desired;
use crate::model::SigningKey;
use crate::model::rotation::Pass;
use crate::plan::view::View;
use crate::plan::{Plan, Scope, apply};
use crate::state::Observed;

/// What one plan of a rotation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RotationStage {
    /// Brings the cluster to the present pass. It is an ordinary apply.
    Converge,
    /// Moves on to the next pass.
    Advance,
    /// Ends the rotation.
    Finish,
    /// Does nothing, because a node that the next pass needs is unreachable.
    HeldBack,
}

/// Creates a successor for each of the keys that has none. `None` if all are being rotated already.
pub fn begin_rotation(
    desired: &Desired,
    observed: &Observed,
    roots: &[SigningKey],
) -> Result<Option<Plan>, Diagnostics> {
    let view = View::of_existing(desired, observed);
    let idle = Vec::from_iter(roots.iter().copied().filter(|root| view.rotation(*root).is_none()));
    if idle.is_empty() {
        return Ok(None);
    }
    if let Some(name) = view.unseen_data_holders().first() {
        let error =
            Diagnostic::error(format!("a rotation cannot begin while {name} is unreachable"));
        return Err(error
            .hint(format!("bring it back, or run `bootstrap remove-node {name}`"))
            .into());
    }
    // The applies that follow would make other changes too, which nobody has reviewed.
    let is_resumed = SigningKey::ALL.into_iter().any(|root| view.rotation(root).is_some());
    let drift = apply::plan(desired, observed, &Scope::default())?;
    if !is_resumed && (drift.has_changes() || drift.held_back) {
        let error = Diagnostic::error("the cluster differs from the inventory, or is not healthy");
        return Err(error.hint("run `bootstrap apply` first").into());
    }
    passes::begin(view, &idle).map(Some)
}

/// The next plan of the rotations of these keys. The cases:
/// - The cluster is not at the present pass yet: an apply.
/// - A control-plane or etcd node is unreachable, or any node before the last pass: none.
/// - Otherwise each key moves on by one pass, or its rotation ends.
pub fn continue_rotation(
    desired: &Desired,
    observed: &Observed,
    roots: &[SigningKey],
) -> Result<(Plan, RotationStage), Diagnostics> {
    let mut plan = apply::plan(desired, observed, &Scope::default())?;
    if plan.steps().next().is_some() {
        return Ok((plan, RotationStage::Converge));
    }
    let view = View::of_existing(desired, observed);
    let rotations = Vec::from_iter(roots.iter().filter_map(|it| Some((*it, view.rotation(*it)?))));
    let narrows = rotations.iter().any(|(_, it)| it.pass >= Pass::Sign);
    let needed = if narrows { view.unseen(|_| true) } else { view.unseen_data_holders() };
    if let Some(name) = needed.first() {
        plan.notices.push(format!(
            "The rotation waits for {name}, which is unreachable. Bring it back or remove it, and \
             run the command again."
        ));
        plan.held_back = true;
    }
    if plan.held_back {
        return Ok((plan, RotationStage::HeldBack));
    }
    let is_last = rotations.iter().all(|(_, it)| it.pass == Pass::Drop);
    let stage = if is_last { RotationStage::Finish } else { RotationStage::Advance };
    Ok((passes::advance(view, &rotations)?, stage))
}
