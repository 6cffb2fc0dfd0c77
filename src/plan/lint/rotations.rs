//! Safety rule 19, for signing keys: a new key signs only once every node trusts it, and the old
//! one is dropped only once nothing that it signed is in use.

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::Certificate;
use crate::model::SigningKey;
use crate::model::rotation::{Files, Pass, Rotation};
use crate::plan::view::View;
use crate::plan::{Content, Operation};

impl Review<'_> {
    pub(super) fn rotations(&self, findings: &mut Diagnostics) {
        let view = View::of_existing(self.desired, self.observed);
        for root in SigningKey::ALL {
            let (files, present) = (Files::of(root), view.rotation(root));
            let is_new = |act: Act<'_>| {
                act.creates_successor() && *act.operation == Operation::CreateRoot(root)
            };
            let has_successor = self.acts().any(is_new);
            if !has_successor && present.is_none() {
                continue;
            }
            for act in self.acts() {
                let fault = match act.operation {
                    _ if has_successor => puts_to_use(act.operation, root, &files)
                        .then(|| format!("uses the successor of {root} before anything trusts it")),
                    Operation::WriteFile { path, content: Content::Text(text), .. }
                        if *path == files.pass =>
                    {
                        present.and_then(|present| early_pass(view, root, present, text))
                    }
                    _ => None,
                };
                findings.extend(fault.map(|fault| violation(act.step, fault)));
            }
        }
    }
}

fn puts_to_use(operation: &Operation, root: SigningKey, files: &Files) -> bool {
    match operation {
        Operation::Issue(credential) => credential.issuer == root,
        Operation::WriteFile {
            path,
            content: Content::RootKey(it) | Content::RootPublic(it),
            ..
        } => *it == root && ![&files.next_key, &files.next_public].contains(&path),
        _ => false,
    }
}

/// Why the rotation may not move to the pass of `text` yet.
fn early_pass(
    view: View<'_>,
    root: SigningKey,
    present: Rotation<'_>,
    text: &str,
) -> Option<String> {
    let next = Rotation::read(text, present.next_file)?.pass;
    if next <= present.pass || next < Pass::Sign {
        return None;
    }
    let unseen =
        if next == Pass::Drop { view.unseen(|_| true) } else { view.unseen_data_holders() };
    if let Some(name) = unseen.first() {
        return Some(format!("moves the rotation of {root} on, though {name} is unreachable"));
    }
    let old = Certificate::parse(present.old).ok();
    view.all_nodes().into_iter().find_map(|node| {
        let mut copies = node.setup.roots.iter().filter(|copy| copy.root == root);
        if copies
            .any(|copy| !node.state.text(&copy.public).is_some_and(|it| it.contains(present.new)))
        {
            return Some(format!(
                "lets the successor of {root} sign before {} trusts it",
                node.name
            ));
        }
        let is_old = |path: &&str| {
            let text = node.state.text(path).unwrap_or_default();
            let pem = Kubeconfig::parse(text).map_or(text.into(), |it| it.client.certificate);
            Certificate::parse(&pem)
                .ok()
                .zip(old.as_ref())
                .is_some_and(|(it, old)| it.is_signed_by(old))
        };
        let mut paths = node.setup.credentials.iter().map(|it| it.store.path());
        let path = paths.find(is_old).filter(|_| next == Pass::Drop)?;
        Some(format!("drops {root} while {} still uses {path}, which it signed", node.name))
    })
}
