//! A backup that brings back keys which a rotation has replaced.

use secrecy::ExposeSecret;

use crate::base::diagnostic::Diagnostic;
use crate::desired::gates;
use crate::k8s::encryption::EncryptionConfig;
use crate::model::SigningKey;
use crate::model::backup::Index;
use crate::plan::apply::{kubelet_ca, signing_keys};
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Edge, Step, StepId};

pub fn announce(view: View<'_>, builder: &mut Builder, index: &Index) {
    if has_replaced_encryption_key(view, index) {
        builder.notice(
            "The backup is older than the last `rotate encryption-key`, and brings the old key \
             back. Rotate it again afterwards."
                .into(),
        );
    }
    for root in replaced_roots(view, index) {
        builder.notice(format!(
            "The backup brings back {root} as it was before a rotation. Afterwards, restart the \
             pods that use the API, and rotate it again."
        ));
    }
}

/// An earlier cluster CA has not signed the kubelets' serving certificates. Without theirs, they ask
/// for new ones when they start. Returns what the next step must wait for.
pub fn drop_serving_certificates(
    view: View<'_>,
    builder: &mut Builder,
    index: &Index,
    halted: Option<StepId>,
) -> Option<StepId> {
    let has_other_ca = replaced_roots(view, index).contains(&SigningKey::Kubernetes);
    let nodes = view
        .all_nodes()
        .into_iter()
        .filter(|it| has_other_ca && kubelet_ca::asks_for_certificate(it));
    let remove = |node: NodeView<'_>| {
        let mut step =
            Step::on(node.name, Topic::Restore.name(), "remove kubelet's serving certificate");
        step.remove(&gates::serving_certificate_path(view.cluster));
        builder.add(step.because("the backup has another CA"), halted)
    };
    let removals = Vec::from_iter(nodes.map(remove));
    builder.join(removals, Edge::Needs).or(halted)
}

/// The signing keys that the backup turns back: those rotated since, or being rotated now.
fn replaced_roots(view: View<'_>, index: &Index) -> Vec<SigningKey> {
    let is_replaced = |root: &SigningKey| {
        let restored = signing_keys::read(*root, &index.roots[root].public).map(|it| it.public_key);
        let held = signing_keys::signer(view, *root).ok().map(|(it, _)| it.public_key);
        view.rotation(*root).is_some() || held.is_some() && held != restored
    };
    SigningKey::ALL.into_iter().filter(is_replaced).collect()
}

/// An unreachable node would come back with the other key, and could outvote the restored one.
pub fn absent_signer(view: View<'_>, index: &Index) -> Option<Diagnostic> {
    let name = *view.unseen_data_holders().first()?;
    let root = *replaced_roots(view, index).first()?;
    let error =
        Diagnostic::error(format!("the backup replaces {root}, and {name} cannot be reached"));
    Some(
        error.hint(
            "bring it back, or remove it from the inventory and wipe it before it runs again",
        ),
    )
}

fn has_replaced_encryption_key(view: View<'_>, index: &Index) -> bool {
    let restored =
        index.encryption.as_ref().map(|it| EncryptionConfig::parse(it.0.expose_secret()));
    let Some(Ok((restored, _))) = restored else { return false };
    let held = view.encryption_keys();
    held.iter().any(|key| key.rotation().is_some()) && !restored.readers.is_subset(&held)
}
