//! Finds the cluster's CAs and service account key on the nodes, or creates them.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::{Desired, Mode, RootCopy};
use crate::k8s::pki::{self, Certificate};
use crate::model::SigningKey;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Content, Detail, Kind, Operation, Step, StepId};
use crate::state::Observed;

/// Where the rest of the plan gets a signing key from.
pub struct Source<'a> {
    /// Outputs the key pair; `None` if no reachable node has the private key.
    pub step: Option<StepId>,
    /// `None` if the plan creates it.
    pub existing: Option<Existing<'a>>,
    /// The node on which the plan creates it.
    pub created_on: Option<&'a str>,
}

pub struct Existing<'a> {
    pub public: &'a str,
    pub public_key: Digest,
    pub certificate: Option<Certificate>,
}

pub fn find_or_create<'a>(
    view: View<'a>,
    builder: &mut Builder,
    root: SigningKey,
) -> Result<Source<'a>, Diagnostic> {
    let copies = copies(view, root);
    let Some(existing) = agreed(root, &copies)? else {
        return create(view, builder, root, &copies);
    };
    let holder = copies.iter().find_map(|&(node, copy)| {
        let key = copy.key.as_ref().filter(|key| existing.has_key(node.state.text(key)))?;
        (node.state.text(&copy.public) == Some(existing.public)).then_some((node, copy, key))
    });
    let step = holder.map(|(node, copy, key)| {
        let load = Operation::LoadRoot { root, public: copy.public.clone(), key: key.clone() };
        let step =
            Step::through(node.name, Topic::Pki.name(), format!("read {root}")).kind(Kind::Support);
        builder.add(step.because("certificates are signed locally").doing(load), [])
    });
    Ok(Source { step, existing: Some(existing), created_on: None })
}

/// The key is stored on one node before anything uses it, so a killed run cannot leave
/// certificates whose CA is lost.
fn create<'a>(
    view: View<'a>,
    builder: &mut Builder,
    root: SigningKey,
    copies: &[(NodeView<'a>, &RootCopy)],
) -> Result<Source<'a>, Diagnostic> {
    let hidden = view.unseen_data_holders();
    let holder = copies.iter().find_map(|&(node, copy)| Some((node, copy, copy.key.as_ref()?)));
    let Some((node, copy, key)) =
        holder.filter(|_| hidden.is_empty() && !view.observed.has_served())
    else {
        let message = format!(
            "{root} is not on any reachable node, and a running cluster cannot get a new one"
        );
        return Err(Diagnostic::error(message)
            .hint("bring back a node that has it, or run `bootstrap restore FILE`"));
    };
    let mut step = Step::on(node.name, Topic::Pki.name(), format!("create {root}"))
        .doing(Operation::CreateRoot(root));
    step.write(node.state, key, Mode::PRIVATE, Content::RootKey(root), Detail::KnownAfterApply);
    step.write(
        node.state,
        &copy.public,
        Mode::PUBLIC,
        Content::RootPublic(root),
        Detail::KnownAfterApply,
    );
    step.reasons = vec!["the cluster is new".into()];
    let id = builder.add(step, []);

    Ok(Source { step: Some(id), existing: None, created_on: Some(node.name) })
}

/// Refuses nodes that have the signing keys of different clusters.
pub fn check_one_cluster(view: View<'_>) -> Result<(), Diagnostic> {
    SigningKey::ALL.into_iter().try_for_each(|root| agreed(root, &copies(view, root)).map(drop))
}

/// A signing key's certificate (or public key) and private key, as found on the nodes.
pub fn held_root<'a>(
    desired: &'a Desired,
    observed: &'a Observed,
    root: SigningKey,
) -> Result<(&'a str, &'a str), Diagnostic> {
    let copies = copies(View::new(desired, observed), root);
    let held = agreed(root, &copies)?.and_then(|existing| {
        let mut keys = copies.iter().filter_map(|(node, copy)| node.state.text(copy.key.as_ref()?));
        Some((existing.public, keys.find(|key| existing.has_key(Some(key)))?))
    });
    held.ok_or_else(|| {
        Diagnostic::error(format!("no reachable node has {root} with its key"))
            .hint("bring back a node that has it, or run `bootstrap restore FILE`")
    })
}

fn copies<'a>(view: View<'a>, root: SigningKey) -> Vec<(NodeView<'a>, &'a RootCopy)> {
    let copy_of =
        |node: NodeView<'a>| Some((node, node.setup.roots.iter().find(|copy| copy.root == root)?));
    view.all_nodes().into_iter().filter_map(copy_of).collect()
}

impl Existing<'_> {
    pub fn has_key(&self, key: Option<&str>) -> bool {
        key.is_some_and(|key| {
            pki::public_key_digest(key).is_ok_and(|digest| digest == self.public_key)
        })
    }
}

/// The version of the signing key that most nodes have. A damaged copy is drift; one with
/// another key belongs to another cluster.
fn agreed<'a>(
    root: SigningKey,
    copies: &[(NodeView<'a>, &RootCopy)],
) -> Result<Option<Existing<'a>>, Diagnostic> {
    let mut holders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (node, copy) in copies {
        if let Some(text) = node.state.text(&copy.public) {
            holders.entry(text).or_default().push(node.name);
        }
    }
    let mut versions: Vec<_> =
        holders.into_iter().filter_map(|(text, nodes)| Some((read(root, text)?, nodes))).collect();
    versions.sort_by_key(|(version, nodes)| (std::cmp::Reverse(nodes.len()), version.public.len()));
    let mut versions = versions.into_iter();
    let Some((usual, nodes)) = versions.next() else { return Ok(None) };
    match versions.find(|(other, _)| other.public_key != usual.public_key) {
        None => Ok(Some(usual)),
        Some((_, others)) => Err(Diagnostic::error(format!(
            "{root} on {} differs from the one on {}",
            others[0], nodes[0]
        ))
        .hint(
            "these nodes belong to two different clusters; \
                   remove one from the inventory, or wipe it",
        )),
    }
}

pub fn read(root: SigningKey, public: &str) -> Option<Existing<'_>> {
    if root.authority().is_none() {
        return Some(Existing {
            public,
            public_key: pki::public_key_digest(public).ok()?,
            certificate: None,
        });
    }
    let certificate = Certificate::parse(public).ok().filter(|certificate| certificate.is_ca)?;
    Some(Existing { public, public_key: certificate.public_key, certificate: Some(certificate) })
}
