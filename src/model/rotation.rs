//! The files in which the holders of a signing key keep its rotation. See `docs/formats.md`.

use super::record::STATE_DIR;
use super::{Paths, SigningKey};
use crate::k8s::pki::anchors;

/// The steps of a rotation, each of which an ordinary apply converges on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pass {
    /// The new key exists, and nothing trusts it.
    Prepare,
    /// Everything trusts both keys, and the old one signs.
    Trust,
    /// Everything trusts both keys, and the new one signs.
    Sign,
    /// Only the new key is trusted.
    Drop,
}

/// A rotation that is in progress. All texts are PEM.
#[derive(Clone, Copy)]
pub(crate) struct Rotation<'a> {
    pub pass: Pass,
    /// The content of [`Files::pass`].
    pub pass_file: &'a str,
    /// The content of [`Files::next_public`].
    pub next_file: &'a str,
    /// Empty in the last pass.
    pub old: &'a str,
    pub new: &'a str,
}

impl<'a> Rotation<'a> {
    /// The order of the two keys in the pass's file tells which pass it is.
    pub fn read(pass_file: &'a str, next_file: &'a str) -> Option<Self> {
        let (bundle, new) = (anchors(pass_file), anchors(next_file));
        let (pass, old) = match (bundle.strip_prefix(new), bundle.strip_suffix(new)) {
            _ if new.is_empty() || bundle.is_empty() => return None,
            (Some(""), _) => (Pass::Drop, ""),
            (Some(old), _) => (Pass::Sign, old),
            (_, Some(old)) => (Pass::Trust, old),
            (None, None) => (Pass::Prepare, bundle),
        };
        Some(Self { pass, pass_file, next_file, old, new })
    }

    /// What every node's copy of the public half should hold. The signer is first.
    pub fn bundle(&self) -> &'a str {
        anchors(self.pass_file)
    }

    pub fn signer(&self) -> &'a str {
        if self.pass < Pass::Sign { self.old } else { self.new }
    }

    /// The next pass's file; `None` after the last. Each ends with its signer's chain.
    pub fn next_pass_file(&self) -> Option<String> {
        let chain = |file: &'a str| &file[anchors(file).len()..];
        let Self { old, new, .. } = self;
        match self.pass {
            Pass::Prepare => Some(format!("{old}{new}{}", chain(self.pass_file))),
            Pass::Trust => Some(format!("{new}{old}{}", chain(self.next_file))),
            Pass::Sign => Some(self.next_file.into()),
            Pass::Drop => None,
        }
    }
}

/// The paths of one signing key's rotation.
pub(crate) struct Files {
    pub next_key: String,
    pub next_public: String,
    /// Exists for as long as the rotation is in progress.
    pub pass: String,
}

impl Files {
    pub fn of(root: SigningKey) -> Self {
        let name = match root {
            SigningKey::Kubernetes => "cluster-ca",
            SigningKey::FrontProxy => "front-proxy-ca",
            SigningKey::Etcd => "etcd-ca",
            SigningKey::ServiceAccount => "service-account",
        };
        let [next_key, next_public, pass] =
            ["next.key", "next.pem", "pass.pem"].map(|suffix| path(&format!("{name}.{suffix}")));
        Self { next_key, next_public, pass }
    }

    /// In the order in which they are removed.
    pub fn all(self) -> [String; 3] {
        [self.pass, self.next_public, self.next_key]
    }
}

/// Lists the digest of every key that a rotation has involved, one a line. A backup or node with
/// one of them belongs to this cluster.
pub(crate) fn history_path() -> String {
    path("history")
}

/// The cluster CA with the cross-signed certificates that the API servers serve after a rotation.
pub(crate) fn chain_path() -> String {
    path("cluster-ca.chain.pem")
}

/// The signing CA alone, while `ca.crt` is a bundle. The controller manager signs with no bundle.
pub(crate) fn signer_path(paths: &Paths) -> String {
    format!("{}/ca-signer.crt", paths.cert_dir)
}

fn path(name: &str) -> String {
    format!("{STATE_DIR}/rotation/v1/{name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pass's file in each pass, in version 1 of the format.
    const VERSION_1: [(Pass, &str); 4] = [
        (Pass::Prepare, "OLD\n# cross-signed\nOLD BY OLDER\n"),
        (Pass::Trust, "OLD\nNEW\n# cross-signed\nOLD BY OLDER\n"),
        (Pass::Sign, "NEW\nOLD\n# cross-signed\nNEW BY OLD\n"),
        (Pass::Drop, "NEW\n# cross-signed\nNEW BY OLD\n"),
    ];

    #[test]
    fn each_pass_is_read_from_its_file_and_leads_to_the_next() {
        for (index, (pass, file)) in VERSION_1.into_iter().enumerate() {
            let rotation = Rotation::read(file, VERSION_1[3].1).unwrap();
            assert_eq!((rotation.pass, rotation.signer()), (pass, &file[..4]));
            let next = VERSION_1.get(index + 1).map(|(_, file)| *file);
            assert_eq!(rotation.next_pass_file().as_deref(), next);
        }
    }
}
