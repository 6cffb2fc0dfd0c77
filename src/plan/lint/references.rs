//! Every step runs on a reachable node, and every input is the output of an earlier operation.

use std::collections::BTreeMap;

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::base::digest::Digest;
use crate::k8s::encryption::{EncryptionConfig, Key};
use crate::model::SigningKey;
use crate::plan::{Content, Operation, Recovery};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Output<'a> {
    SigningKey(SigningKey),
    Key(Key),
    Snapshot,
    Download { digest: Digest, host: &'a str },
    Upload { host: &'a str, name: &'a str },
    Manifests { host: &'a str },
}

impl std::fmt::Display for Output<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::SigningKey(root) => root.fmt(f),
            Self::Snapshot => f.write_str("a snapshot"),
            Self::Key(key) => write!(f, "the encryption key {}", key.name),
            Self::Download { digest, .. } => write!(f, "the download sha256:{}", digest.short()),
            Self::Upload { name, .. } => write!(f, "the upload of {name}"),
            Self::Manifests { .. } => f.write_str("kubeadm's manifests"),
        }
    }
}

impl<'a> Review<'a> {
    pub(super) fn hosts(&self, findings: &mut Diagnostics) {
        for act in self.acts() {
            let is_local = matches!(
                act.operation,
                Operation::Download(_)
                    | Operation::CreateRoot(_)
                    | Operation::CreateKey(_)
                    | Operation::Recovery(Recovery::OpenBackup { .. })
            );
            if !is_local && act.step.host.is_none() && act.step.question().is_none() {
                findings.push(violation(act.step, "has no node to run on"));
            }
            // A dead node can be removed, with the operator's consent.
            let subject = act.step.subject.iter().filter(|_| act.step.hazard.is_none());
            for name in act.step.host.iter().chain(subject) {
                if !self.observed.nodes.contains_key(name) {
                    findings
                        .push(violation(act.step, format!("needs {name}, which is unreachable")));
                }
            }
        }
    }

    pub(super) fn references(&self, findings: &mut Diagnostics) {
        let mut producers: BTreeMap<Output<'a>, Vec<Act<'a>>> = BTreeMap::new();
        for act in self.acts() {
            for input in inputs(act) {
                // What the operator downloads is of use to every node.
                let alternative = match input {
                    Output::Download { digest, .. } => Some(Output::Download { digest, host: "" }),
                    _ => None,
                };
                let sources = alternative.iter().chain([&input]);
                let mut known = sources.filter_map(|source| producers.get(source)).flatten();
                if !known.any(|producer| self.precedes(*producer, act)) {
                    let fault = format!("uses {input}, which no earlier step provides");
                    findings.push(violation(act.step, fault));
                }
            }
            for output in self.outputs(act) {
                producers.entry(output).or_default().push(act);
            }
        }
    }

    fn outputs(&self, Act { host, operation, .. }: Act<'a>) -> Vec<Output<'a>> {
        match operation {
            Operation::CreateRoot(root) | Operation::LoadRoot { root, .. } => {
                vec![Output::SigningKey(*root)]
            }
            Operation::CreateKey(key) => vec![Output::Key(key.clone())],
            Operation::LoadKeys { path } => {
                let file = self.observed.nodes[host].text(path).map(EncryptionConfig::parse);
                let configs = file.into_iter().flatten();
                configs.flat_map(|(config, _)| config.readers).map(Output::Key).collect()
            }
            Operation::Download(artifact) => {
                vec![Output::Download { digest: artifact.digest, host }]
            }
            Operation::Upload { binaries, .. } => {
                vec![Output::Upload { host, name: &binaries.name }]
            }
            Operation::Recovery(Recovery::FetchSnapshot { .. }) => vec![Output::Snapshot],
            Operation::Recovery(Recovery::OpenBackup { keys }) => {
                let keys = keys.iter().cloned().map(Output::Key);
                keys.chain(SigningKey::ALL.map(Output::SigningKey))
                    .chain([Output::Snapshot])
                    .collect()
            }
            Operation::RenderManifests(_) => vec![Output::Manifests { host }],
            _ => Vec::new(),
        }
    }
}

fn inputs(Act { host, operation, .. }: Act<'_>) -> Vec<Output<'_>> {
    match operation {
        Operation::Upload { binaries, .. } => {
            vec![Output::Download { digest: binaries.artifact.digest, host }]
        }
        Operation::ImportImages(archive) => vec![Output::Download { digest: archive.digest, host }],
        Operation::Install { binaries, .. } => vec![Output::Upload { host, name: &binaries.name }],
        Operation::Recovery(Recovery::SendSnapshot { .. }) => vec![Output::Snapshot],
        Operation::Issue(credential) => vec![Output::SigningKey(credential.issuer)],
        Operation::WriteFile { content, .. } => match content {
            Content::Text(_) | Content::Framed { .. } => Vec::new(),
            Content::RootPublic(root) | Content::RootKey(root) => vec![Output::SigningKey(*root)],
            Content::Encryption(config) => {
                config.readers.iter().cloned().map(Output::Key).collect()
            }
            Content::Manifest { .. } => vec![Output::Manifests { host }],
        },
        _ => Vec::new(),
    }
}
