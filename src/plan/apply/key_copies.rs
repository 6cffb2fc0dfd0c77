//! A node's copies of the CAs and the service account key, and of their rotations' files.

use super::signing_keys::Source;
use crate::desired::{Mode, RootCopy};
use crate::model::{SigningKey, rotation};
use crate::plan::view::{NodeView, View};
use crate::plan::{Content, Detail, Step};

/// Comes before the node's key is replaced, so that a node never signs ahead of its pass's file.
pub fn keep_rotation_files(
    view: View<'_>,
    step: &mut Step,
    node: NodeView<'_>,
    copy: &RootCopy,
    source: &Source<'_>,
) {
    let files = rotation::Files::of(copy.root);
    let signs_for_cluster = copy.root == SigningKey::Kubernetes && copy.key.is_some();
    let takes_part = node.state.files.contains_key(&files.next_public);
    let wanted = [
        (files.pass, source.rotation.filter(|_| takes_part).map(|it| it.pass_file)),
        (
            rotation::signer_path(&view.cluster.paths),
            source.rotation.filter(|_| signs_for_cluster).map(|it| it.signer()),
        ),
        (rotation::chain_path(), source.chain.filter(|_| signs_for_cluster)),
    ];
    for (path, text) in wanted {
        if let Some(text) = text.filter(|text| node.state.text(&path) != Some(text)) {
            step.write(node.state, &path, Mode::PUBLIC, Content::Text(text.into()), Detail::None);
        }
    }
}

/// Writes the node's copy of a signing key. Returns whether the step depends on `source.step`.
pub fn copy_root(
    step: &mut Step,
    node: NodeView<'_>,
    copy: &RootCopy,
    source: &Source<'_>,
) -> bool {
    if source.created_on == Some(node.name) {
        return false;
    }
    let (state, existing) = (node.state, source.existing.as_ref());
    let detail = || Detail::Notes(vec![format!("a copy of {}", copy.root)]);
    let mut needed = false;
    if let Some(key) = &copy.key {
        if existing.is_some_and(|existing| existing.has_key(state.text(key))) {
            step.ensure_mode(state, key, Mode::PRIVATE);
        } else {
            step.write(state, key, Mode::PRIVATE, Content::RootKey(copy.root), detail());
            needed = true;
        }
    }
    match existing {
        Some(existing) if state.text(&copy.public) == Some(existing.public) => {
            step.ensure_mode(state, &copy.public, Mode::PUBLIC)
        }
        Some(existing) => step.write(
            state,
            &copy.public,
            Mode::PUBLIC,
            Content::Text(existing.public.into()),
            detail(),
        ),
        None => {
            step.write(state, &copy.public, Mode::PUBLIC, Content::RootPublic(copy.root), detail())
        }
    }
    needed || existing.is_none()
}
