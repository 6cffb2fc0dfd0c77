//! The step that gives each node its signing keys, certificates and kubeconfigs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use secrecy::ExposeSecret;

use super::key_copies::{copy_root, keep_rotation_files};
use super::signing_keys::{self, Existing};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{Credential, Mode, Store};
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::{self, Certificate, Pair};
use crate::model::SigningKey;
use crate::plan::builder::{Builder, Claimed};
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Operation, Step, StepId};
use crate::state::NodeState;

/// A certificate is renewed in its last 30 days, or in the last tenth of a short life.
const RENEW_BEFORE: i64 = 30 * 24 * 3600;

/// The planned changes to keys, certificates and kubeconfigs.
#[derive(Default)]
pub struct Credentials {
    /// For each node that gets any: its name, the step, and the paths that the step writes.
    pub issued: Vec<(String, StepId, BTreeSet<String>)>,
    /// The steps that create a CA or the service account key.
    pub created_keys: Vec<StepId>,
}

pub fn issue_all(
    view: View<'_>,
    builder: &mut Builder,
    _: Claimed,
) -> Result<Credentials, Diagnostic> {
    let sources: BTreeMap<_, _> = SigningKey::ALL
        .into_iter()
        .map(|root| Ok((root, signing_keys::find_or_create(view, builder, root)?)))
        .collect::<Result<_, _>>()?;
    for (root, source) in &sources {
        let ca = source.existing.as_ref().and_then(|it| it.certificate.as_ref());
        if source.rotation.is_some() {
            let what = if root.authority().is_some() { "ca" } else { "service-account-key" };
            builder.notice(format!(
                "A rotation is in progress, which `bootstrap rotate {what}` finishes."
            ));
        } else if let Some(ca) = ca.filter(|it| is_due(view, it)) {
            let end = date(ca.not_after);
            builder.notice(format!(
                "The certificate of {root} expires on {end}. Replace it with `bootstrap rotate ca`."
            ));
        }
    }
    let mut issued = Vec::new();
    for node in view.all_nodes() {
        let mut step = Step::on(node.name, Topic::Pki.name(), "issue certificates");
        let mut used = BTreeSet::new();
        for copy in &node.setup.roots {
            keep_rotation_files(view, &mut step, node, copy, &sources[&copy.root]);
            used.extend(
                copy_root(&mut step, node, copy, &sources[&copy.root]).then_some(copy.root),
            );
        }
        for credential in &node.setup.credentials {
            let issuer = sources[&credential.issuer].existing.as_ref();
            used.extend(
                issue(view, &mut step, node.state, credential, issuer).then_some(credential.issuer),
            );
        }
        step.keep_owners(node);
        // On the node that creates a signing key, other steps rely on this one to cover that too.
        used.extend(
            sources
                .iter()
                .filter(|(_, source)| source.created_on == Some(node.name))
                .map(|(root, _)| *root),
        );
        if step.is_empty() && used.is_empty() {
            continue;
        }
        let needs =
            used.iter().map(|root| sources[root].step.ok_or_else(|| missing_key(*root, node.name)));
        let needs: Vec<_> = needs.collect::<Result<_, _>>()?;
        let written = step.written().map(String::from).collect();
        issued.push((node.name.into(), builder.add(step, needs), written));
    }
    let created = sources.values().filter(|source| source.created_on.is_some());
    Ok(Credentials { issued, created_keys: created.filter_map(|source| source.step).collect() })
}

/// Issues the credential if it is missing or invalid. Returns whether it did.
fn issue(
    view: View<'_>,
    step: &mut Step,
    state: &NodeState,
    credential: &Credential,
    issuer: Option<&Existing<'_>>,
) -> bool {
    let current = stored(state, &credential.store);
    let certificate = current.as_ref().and_then(|pair| Certificate::parse(&pair.certificate).ok());
    let fault = match (&current, &certificate, issuer) {
        (Some(pair), Some(certificate), Some(issuer)) => {
            reissue_reason(view, state, credential, pair, certificate, issuer)
        }
        _ if state.files.contains_key(credential.store.path()) => {
            Some("a certificate or its key is damaged")
        }
        _ => Some("a certificate is missing"),
    };
    let Some(fault) = fault else {
        match &credential.store {
            Store::Pair { certificate, key } => {
                step.ensure_mode(state, certificate, Mode::PUBLIC);
                step.ensure_mode(state, key, Mode::PRIVATE);
            }
            other => step.ensure_mode(state, other.path(), Mode::PRIVATE),
        }
        return false;
    };
    let action = if state.files.contains_key(credential.store.path()) {
        Action::Update
    } else {
        Action::Create
    };
    step.reason(fault);
    step.change(
        action,
        credential.store.path(),
        Detail::Notes(describe(view, state, credential, certificate.as_ref())),
    );
    step.operations.push(Operation::Issue(credential.clone()));
    true
}

fn reissue_reason(
    view: View<'_>,
    state: &NodeState,
    credential: &Credential,
    pair: &Pair,
    certificate: &Certificate,
    issuer: &Existing<'_>,
) -> Option<&'static str> {
    let points_elsewhere = match (&credential.store, kubeconfig(state, &credential.store)) {
        (Store::Kubeconfig { server, .. }, Some(found)) => {
            found.server != *server || found.authority != issuer.public
        }
        _ => false,
    };
    let faults = [
        (
            pki::public_key_digest(pair.key.expose_secret()).ok() != Some(certificate.public_key),
            "a certificate does not match its key",
        ),
        (
            !issuer.certificate.as_ref().is_some_and(|ca| certificate.is_signed_by(ca)),
            "a certificate is not signed by the cluster's CA",
        ),
        (
            certificate.profile != credential.profile,
            "a certificate's subject or SANs differ from the inventory",
        ),
        (is_due(view, certificate), "a certificate has expired or expires soon"),
        (points_elsewhere, "a kubeconfig has a different server or CA"),
        (
            view.cluster.certificates.renew_now
                && !matches!(credential.store, Store::Rotated { .. }),
            "renewal was requested",
        ),
    ];
    faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
}

fn is_due(view: View<'_>, certificate: &Certificate) -> bool {
    let now =
        view.observed.now.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
    let margin = RENEW_BEFORE.min((certificate.not_after - certificate.not_before) / 10);
    certificate.not_after - now < margin
}

/// The new validity is a duration, not a date, so that a saved plan stays valid overnight.
fn describe(
    view: View<'_>,
    state: &NodeState,
    credential: &Credential,
    current: Option<&Certificate>,
) -> Vec<String> {
    let (wanted, days) =
        (&credential.profile, view.cluster.certificates.validity.as_secs() / (24 * 3600));
    let listed = |label: &str, names: Vec<&String>| {
        (!names.is_empty()).then(|| {
            format!("{label}: {}", names.into_iter().cloned().collect::<Vec<_>>().join(", "))
        })
    };
    let Some(current) = current else {
        let subject = format!("for {}, valid for {days} days", wanted.common_name);
        return [Some(subject), listed("SANs", wanted.names.iter().collect())]
            .into_iter()
            .flatten()
            .collect();
    };
    let had = &current.profile;
    let server = match (&credential.store, kubeconfig(state, &credential.store)) {
        (Store::Kubeconfig { server, .. }, Some(found)) if found.server != *server => {
            Some(format!("server {} -> {server}", found.server))
        }
        _ => None,
    };
    let notes = [
        (had.common_name != wanted.common_name)
            .then(|| format!("for {} -> {}", had.common_name, wanted.common_name)),
        listed("SANs added", wanted.names.difference(&had.names).collect()),
        listed("SANs removed", had.names.difference(&wanted.names).collect()),
        server,
        Some(format!("expires {} -> {days} days after apply", date(current.not_after))),
    ];
    notes.into_iter().flatten().collect()
}

fn stored(state: &NodeState, store: &Store) -> Option<Pair> {
    let pair = |certificate: &str, key: &str| {
        Some(Pair { certificate: state.text(certificate)?.into(), key: state.text(key)?.into() })
    };
    match store {
        Store::Pair { certificate, key } => pair(certificate, key),
        Store::Rotated { link, .. } => pair(link, link),
        Store::Kubeconfig { .. } => Some(kubeconfig(state, store)?.client),
    }
}

fn kubeconfig(state: &NodeState, store: &Store) -> Option<Kubeconfig> {
    let Store::Kubeconfig { path, .. } = store else { return None };
    Kubeconfig::parse(state.text(path)?)
}

fn missing_key(root: SigningKey, node: &str) -> Diagnostic {
    Diagnostic::error(format!("{node} needs {root}, but no reachable node has its key"))
        .hint("bring back a node that has the key, or run `bootstrap restore FILE`")
}

fn date(seconds: i64) -> String {
    let time: SystemTime =
        UNIX_EPOCH + Duration::from_secs(seconds.clamp(0, 253_402_300_799) as u64);
    humantime::format_rfc3339_seconds(time).to_string()[..10].into()
}
