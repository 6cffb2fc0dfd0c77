//! Finds the cluster's CAs and service account key on the nodes, or creates them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::desired::{Desired, Mode, RootCopy};
use crate::k8s::pki::{self, Certificate};
use crate::model::SigningKey;
use crate::model::rotation::{self, Rotation};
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
    pub rotation: Option<Rotation<'a>>,
    /// The content of `rotation::chain_path`, if the key is loaded from that.
    pub chain: Option<&'a str>,
}

/// A node from which a signing key can be loaded.
pub struct Holder<'a> {
    pub node: &'a str,
    public_path: String,
    key_path: String,
    /// The trusted certificates, and any cross-signed ones.
    pub text: &'a str,
    key: &'a str,
}

impl Holder<'_> {
    pub fn load(&self, root: SigningKey) -> Operation {
        Operation::LoadRoot { root, public: self.public_path.clone(), key: self.key_path.clone() }
    }
}

pub struct Existing<'a> {
    /// In a rotation, a bundle. The other fields describe its first key, which signs.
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
    let Some(existing) = current(view, root, &copies)? else {
        return create(view, builder, root, &copies);
    };
    let holder = holder(view, root, &existing);
    let step = holder.as_ref().map(|holder| {
        let step = Step::through(holder.node, Topic::Pki.name(), format!("read {root}"))
            .kind(Kind::Support);
        builder.add(step.because("certificates are signed locally").doing(holder.load(root)), [])
    });
    let chain = holder.filter(|it| it.public_path == rotation::chain_path()).map(|it| it.text);
    let rotation = view.rotation(root);
    Ok(Source { step, existing: Some(existing), created_on: None, rotation, chain })
}

/// A rotation's files and the chain come before the usual path. They have the cross-signed
/// certificates, and this plan does not rewrite them under the step that reads them.
fn holder<'a>(view: View<'a>, root: SigningKey, existing: &Existing<'_>) -> Option<Holder<'a>> {
    let (copies, files) = (copies(view, root), rotation::Files::of(root));
    let on = |(node, copy): &(NodeView<'a>, &RootCopy), public_path: &String| {
        let text = node.state.text(public_path).filter(|it| pki::anchors(it) == existing.public)?;
        let mut keys = [&files.next_key].into_iter().chain(&copy.key);
        let key_path = keys.find(|path| existing.has_key(node.state.text(path)))?;
        let (public_path, key) = (public_path.clone(), node.state.text(key_path)?);
        Some(Holder { node: node.name, public_path, key_path: key_path.clone(), text, key })
    };
    let at = |path: &String| copies.iter().find_map(|copy| on(copy, path));
    at(&files.pass)
        .or_else(|| at(&rotation::chain_path()))
        .or_else(|| copies.iter().find_map(|it| on(it, &it.1.public)))
}

/// The key that signs now, and a node that has it.
pub fn signer(view: View<'_>, root: SigningKey) -> Result<(Existing<'_>, Holder<'_>), Diagnostic> {
    let existing = current(view, root, &copies(view, root))?;
    let found = existing.and_then(|it| holder(view, root, &it).map(|holder| (it, holder)));
    found.ok_or_else(|| lost(root))
}

fn current<'a>(
    view: View<'a>,
    root: SigningKey,
    copies: &[(NodeView<'a>, &RootCopy)],
) -> Result<Option<Existing<'a>>, Diagnostic> {
    let agreed = agreed(view, root, copies)?;
    Ok(view.rotation(root).and_then(|it| read(root, it.bundle())).or(agreed))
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
    let created_on = Some(node.name);
    Ok(Source { step: Some(id), existing: None, created_on, rotation: None, chain: None })
}

/// Refuses nodes that have the signing keys of different clusters.
pub fn check_one_cluster(view: View<'_>) -> Result<(), Diagnostic> {
    SigningKey::ALL
        .into_iter()
        .try_for_each(|root| agreed(view, root, &copies(view, root)).map(drop))
}

/// Refuses to let the last intact copy of a signing key leave with its node.
pub fn check_keys_stay(
    view: View<'_>,
    is_leaving: impl Fn(&str) -> bool,
) -> Result<(), Diagnostic> {
    for root in SigningKey::ALL {
        let holders = copies(view, root).into_iter().filter(|(_, copy)| copy.key.is_some());
        let (leaving, staying): (Vec<_>, Vec<_>) = holders.partition(|it| is_leaving(it.0.name));
        let is_intact = |(node, copy): &(NodeView<'_>, &RootCopy)| {
            let public = node.state.text(&copy.public).and_then(|text| read(root, text));
            public.is_some_and(|it| it.has_key(private_key(*node, copy)))
        };
        if let Some((last, _)) = leaving.iter().find(|it| is_intact(it))
            && !staying.is_empty()
            && !staying.iter().any(is_intact)
        {
            let message = format!("{} has {root}, and no remaining node has it intact", last.name);
            return Err(Diagnostic::error(message)
                .hint("run `bootstrap apply` first, which copies it to the other nodes"));
        }
    }
    Ok(())
}

/// A signing key's certificate (or public key) and private key, as found on the nodes.
pub fn held_root<'a>(
    desired: &'a Desired,
    observed: &'a Observed,
    root: SigningKey,
) -> Result<(&'a str, &'a str), Diagnostic> {
    let view = View::new(desired, observed);
    if let Some(rotation) = view.rotation(root) {
        return Ok((rotation.signer(), signer(view, root)?.1.key));
    }
    let copies = copies(view, root);
    let held = agreed(view, root, &copies)?.and_then(|existing| {
        let mut keys = copies.iter().filter_map(|(node, copy)| private_key(*node, copy));
        Some((existing.public, keys.find(|key| existing.has_key(Some(key)))?))
    });
    held.ok_or_else(|| lost(root))
}

fn lost(root: SigningKey) -> Diagnostic {
    Diagnostic::error(format!("no reachable node has {root} with its key"))
        .hint("bring back a node that has it, or run `bootstrap restore FILE`")
}

pub fn copies<'a>(view: View<'a>, root: SigningKey) -> Vec<(NodeView<'a>, &'a RootCopy)> {
    let copy_of =
        |node: NodeView<'a>| Some((node, node.setup.roots.iter().find(|copy| copy.root == root)?));
    view.all_nodes().into_iter().filter_map(copy_of).collect()
}

fn private_key<'a>(node: NodeView<'a>, copy: &RootCopy) -> Option<&'a str> {
    node.state.text(copy.key.as_ref()?)
}

impl Existing<'_> {
    pub fn has_key(&self, key: Option<&str>) -> bool {
        key.is_some_and(|key| {
            pki::public_key_digest(key).is_ok_and(|digest| digest == self.public_key)
        })
    }
}

/// The version of the signing key that most nodes have. A damaged copy is drift; one with
/// another key belongs to another cluster, unless a rotation has involved that key.
fn agreed<'a>(
    view: View<'a>,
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
    // A restore puts an earlier key back only on the nodes that sign, so these outvote the workers.
    let history = view.key_history();
    let signers = |version: &Existing<'_>| {
        let signs = |(node, copy): &&(NodeView<'_>, &RootCopy)| {
            node.state.text(&copy.public) == Some(version.public)
                && version.has_key(private_key(*node, copy))
        };
        if history.contains(&version.public_key) { copies.iter().filter(signs).count() } else { 0 }
    };
    versions
        .sort_by_cached_key(|(it, nodes)| (Reverse((signers(it), nodes.len())), it.public.len()));
    let mut versions = versions.into_iter();
    let Some((usual, nodes)) = versions.next() else { return Ok(None) };
    let is_foreign = |other: Digest| {
        other != usual.public_key
            && !(history.contains(&other) && history.contains(&usual.public_key))
    };
    match versions.find(|(other, _)| is_foreign(other.public_key)) {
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
