//! Safety rules 10 and 11: only root may read a private key, and CA keys go only to nodes that sign
//! certificates.

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::desired::{Store, kubeadm};
use crate::model::SigningKey;
use crate::model::record::found;
use crate::plan::{Content, Operation, Recovery};

impl Act<'_> {
    /// Whether the user's own file has just replaced ours. It gets its old mode back, whatever that was.
    fn follows_restore_of(&self, path: &str) -> bool {
        let restore = Recovery::CopyFile { path: found::original_of(path), to: path.into() };
        self.earlier_in_step().last() == Some(&restore.into())
    }
}

impl Review<'_> {
    pub(super) fn keys(&self, findings: &mut Diagnostics) {
        for act in self.acts() {
            let (path, mode, content) = match act.operation {
                Operation::WriteFile { path, mode, content, .. } => (path, mode, Some(content)),
                Operation::SetMode { path, .. } if act.follows_restore_of(path) => continue,
                Operation::SetMode { path, mode } => (path, mode, None),
                _ => continue,
            };
            let is_secret = matches!(content, Some(Content::RootKey(_) | Content::Encryption(_)));
            if mode.0 & 0o077 != 0 && (is_secret || self.holds_key(act.host, path)) {
                findings.push(violation(act.step, format!("sets key file {path} to mode {mode}")));
            }
            if let Some(Content::RootKey(root)) = content {
                let roles = self.cluster.nodes[act.host].roles;
                let renews =
                    roles.control_plane && self.cluster.certificates.renewal_calendar.is_some();
                if !(if *root == SigningKey::Etcd {
                    roles.etcd || renews
                } else {
                    roles.control_plane
                }) {
                    let fault = format!("puts the key of {root} on a node that never signs");
                    findings.push(violation(act.step, fault));
                }
            }
        }
    }

    fn holds_key(&self, host: &str, path: &str) -> bool {
        let setup = &self.desired.setups[host];
        let of_roots = setup.roots.iter().filter_map(|copy| copy.key.as_deref());
        let own = setup.credentials.iter().map(|credential| match &credential.store {
            Store::Pair { key, .. } => key,
            other => other.path(),
        });
        of_roots.chain(own).any(|key| key == path) || path == kubeadm::encryption_path(self.cluster)
    }
}
