//! The plans that begin a rotation, move it to its next pass, and end it.

use std::time::UNIX_EPOCH;

use super::reloads;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Mode;
use crate::model::SigningKey;
use crate::model::rotation::{self, Files, Pass, Rotation};
use crate::plan::apply::signing_keys::{self, Existing};
use crate::plan::builder::Builder;
use crate::plan::files::write_own;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Content, Detail, Operation, Plan, Step, outages};

const TOPIC: &str = Topic::Pki.name();
const REQUESTED: &str = "a rotation was requested";

/// Every holder has the new key before any says that the rotation is in progress. So a run that
/// is cut earlier leaves only files that the next one overwrites.
pub fn begin(view: View<'_>, roots: &[SigningKey]) -> Result<Plan, Diagnostics> {
    let mut builder = Builder::new(view);
    let (mut creations, mut first_passes) = (Vec::new(), Vec::new());
    for &root in roots {
        let (existing, holder) = signing_keys::signer(view, root)?;
        check_replaceable(view, root, &existing)?;
        let create = Step::through(holder.node, TOPIC, format!("create the successor of {root}"))
            .because(REQUESTED)
            .with_hazard("replaces a signing key");
        let mut create = create.doing(holder.load(root)).doing(Operation::CreateRoot(root));
        create.change(Action::Create, format!("the successor of {root}"), Detail::None);
        creations.push(create);
        first_passes.push((root, format!("{}\n", holder.text.trim_end())));
    }
    builder.then_all(creations);
    builder.then_all(on_each_node(view, "store the new keys", |step, node| {
        for &root in roots.iter().filter(|root| signs_with(node, **root)) {
            let Files { next_key, next_public, .. } = Files::of(root);
            let detail = || Detail::KnownAfterApply;
            step.write(node.state, &next_key, Mode::PRIVATE, Content::RootKey(root), detail());
            step.write(node.state, &next_public, Mode::PUBLIC, Content::RootPublic(root), detail());
        }
    }));
    builder.then_all(on_each_node(view, "begin the rotation", |step, node| {
        for (root, text) in first_passes.iter().filter(|(root, _)| signs_with(node, *root)) {
            write_pass(step, node, *root, text, "prepare");
        }
    }));
    announce(&mut builder, roots);
    outages::announce_and_lint(builder.finish(), view)
}

fn check_replaceable(
    view: View<'_>,
    root: SigningKey,
    existing: &Existing<'_>,
) -> Result<(), Diagnostic> {
    let Some(ca) = &existing.certificate else { return Ok(()) };
    let now = view.observed.now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    if !ca.is_signed_by(ca) {
        let error = Diagnostic::error(format!("{root} is an intermediate CA of your own"));
        return Err(error.hint(
            "a rotation would replace it with a self-signed one; use --only for the others",
        ));
    }
    if ca.not_after < now as i64 {
        let error = Diagnostic::error(format!(
            "{root} has expired, and a rotation needs a working cluster"
        ));
        return Err(error.hint("sign it again with the same key and subject, and apply"));
    }
    Ok(())
}

fn announce(builder: &mut Builder, roots: &[SigningKey]) {
    builder.notice(
        "Three passes follow, each with rolling restarts: everything trusts both keys, the new key \
         signs, and the old key is dropped."
            .into(),
    );
    if roots.contains(&SigningKey::Kubernetes) {
        builder.notice(
            "In the last pass, every client certificate that has left the nodes stops working. Fetch \
             new kubeconfigs with `bootstrap kubeconfig`."
                .into(),
        );
    }
    if roots.contains(&SigningKey::ServiceAccount) {
        builder.notice(
            "In the last pass, every token from before stops working. Pods get new ones; tokens that \
             were copied elsewhere do not."
                .into(),
        );
    }
}

/// Each rotation's next pass, after whatever must first stop relying on the old key.
pub fn advance(
    view: View<'_>,
    rotations: &[(SigningKey, Rotation<'_>)],
) -> Result<Plan, Diagnostics> {
    let mut builder = Builder::new(view);
    let at =
        |root, pass| rotations.iter().find(|(it, rotation)| *it == root && rotation.pass == pass);
    let old_token_key = at(SigningKey::ServiceAccount, Pass::Sign)
        .and_then(|(root, rotation)| signing_keys::read(*root, rotation.old));
    let has_new_ca = at(SigningKey::Kubernetes, Pass::Sign).is_some();
    reloads::before_drop(view, &mut builder, has_new_ca, old_token_key.map(|it| it.public_key));
    let is_dropped = |root| at(root, Pass::Drop).is_some();
    if is_dropped(SigningKey::Kubernetes) || is_dropped(SigningKey::FrontProxy) {
        reloads::republish_cas(view, &mut builder);
    }

    let mut history = view.key_history();
    for (root, Rotation { old, new, .. }) in rotations {
        history.extend(
            [old, new].into_iter().filter_map(|it| Some(signing_keys::read(*root, it)?.public_key)),
        );
    }
    let history = String::from_iter(history.iter().map(|digest| format!("{digest}\n")));
    builder.then_all(on_each_node(view, "move the rotation on", |step, node| {
        let takes_part = |root| node.state.files.contains_key(&Files::of(root).next_public);
        for (root, rotation) in rotations.iter().filter(|(root, _)| takes_part(*root)) {
            match (rotation.next_pass_file(), rotation.pass) {
                (Some(text), Pass::Prepare) => {
                    write_pass(step, node, *root, &text, "trust both keys")
                }
                (Some(text), Pass::Trust) => {
                    write_pass(step, node, *root, &text, "sign with the new key")
                }
                (Some(text), _) => write_pass(step, node, *root, &text, "drop the old key"),
                (None, _) => end(step, *root, rotation),
            }
        }
        let signer = rotation::signer_path(&view.cluster.paths);
        if is_dropped(SigningKey::Kubernetes) && node.state.files.contains_key(&signer) {
            step.remove(&signer);
        }
        if !step.is_empty() {
            step.operations.insert(0, write_own(&rotation::history_path(), history.clone()));
        }
    }));
    outages::announce_and_lint(builder.finish(), view)
}

fn end(step: &mut Step, root: SigningKey, rotation: &Rotation<'_>) {
    step.title = "end the rotation".into();
    if root == SigningKey::Kubernetes {
        step.operations.push(write_own(&rotation::chain_path(), rotation.pass_file.into()));
    }
    Files::of(root).all().iter().for_each(|path| step.remove(path));
}

fn write_pass(step: &mut Step, node: NodeView<'_>, root: SigningKey, text: &str, pass: &str) {
    let detail = Detail::Notes(vec![format!("{root}: {pass}")]);
    step.write(node.state, &Files::of(root).pass, Mode::PUBLIC, Content::Text(text.into()), detail);
}

fn signs_with(node: NodeView<'_>, root: SigningKey) -> bool {
    node.setup.roots.iter().any(|copy| copy.root == root && copy.key.is_some())
}

/// A step for each node on which `fill` finds something to do.
fn on_each_node<'a>(
    view: View<'a>,
    title: &str,
    fill: impl Fn(&mut Step, NodeView<'a>),
) -> Vec<Step> {
    let step = |node: NodeView<'a>| {
        let mut step = Step::on(node.name, TOPIC, title);
        fill(&mut step, node);
        (!step.is_empty()).then(|| Step { reasons: vec![REQUESTED.into()], ..step })
    };
    view.all_nodes().into_iter().filter_map(step).collect()
}
