//! The template variables of a node's certificate renewal timer.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::Serialize;

use super::{Component, Credential, Store, credentials};
use crate::k8s::pki::Profile;
use crate::model::{Cluster, Node};

/// The delay between nodes, ample for an API server to restart.
const STAGGER_SECONDS: usize = 10 * 60;

#[derive(Serialize)]
pub(super) struct Renewal<'a> {
    calendar: &'a str,
    delay_seconds: usize,
    /// OpenSSL counts validity in days.
    days: u64,
    /// A certificate with less time left than this is renewed.
    due_seconds: u64,
    certificates: Vec<Renewable>,
    /// The certificates that each static pod reads only when it starts.
    pods: BTreeMap<&'static str, Vec<String>>,
}

#[derive(Serialize)]
struct Renewable {
    kind: &'static str,
    path: String,
    authority: String,
    key: String,
    /// These two are in OpenSSL's notation.
    subject: String,
    extensions: Vec<String>,
}

pub(super) fn of<'a>(cluster: &'a Cluster, node: &Node) -> Option<Renewal<'a>> {
    let calendar = cluster.certificates.renewal_calendar.as_deref()?;
    let signers = cluster.nodes.values().filter(|it| it.roles.control_plane || it.roles.etcd);
    let turn = signers.into_iter().position(|signer| signer.name == node.name)?;
    let roots = credentials::roots(cluster, node);
    let renewable = |Credential { issuer, store, profile }| {
        let kind = match store {
            Store::Pair { .. } => "pair",
            Store::Kubeconfig { .. } => "kubeconfig",
            Store::Rotated { .. } => return None,
        };
        let root = roots.iter().find(|copy| copy.root == issuer)?;
        let (authority, key) = (root.public.clone(), root.key.clone()?);
        let organization = profile.organization.iter().map(|name| format!("/O={name}"));
        let subject = format!("/CN={}{}", profile.common_name, String::from_iter(organization));
        let extensions = extensions(&profile);
        Some(Renewable { kind, path: store.path().into(), authority, key, subject, extensions })
    };
    let inputs = |pod: Component| (pod.name(), credentials::read_at_start(cluster, node, pod));
    let validity = cluster.certificates.validity.as_secs();
    Some(Renewal {
        calendar,
        delay_seconds: turn * STAGGER_SECONDS,
        days: validity.div_ceil(24 * 3600),
        due_seconds: validity / 2,
        certificates: credentials::credentials(cluster, node)
            .into_iter()
            .filter_map(renewable)
            .collect(),
        pods: Component::on(cluster, node).map(inputs).filter(|(_, it)| !it.is_empty()).collect(),
    })
}

fn extensions(profile: &Profile) -> Vec<String> {
    let purposes = [(profile.server, "serverAuth"), (profile.client, "clientAuth")];
    let purposes = purposes.into_iter().filter_map(|(has, purpose)| has.then_some(purpose));
    let kind = |name: &str| if name.parse::<IpAddr>().is_ok() { "IP" } else { "DNS" };
    let names = Vec::from_iter(profile.names.iter().map(|name| format!("{}:{name}", kind(name))));
    let mut lines = vec![
        "keyUsage=critical,digitalSignature".into(),
        format!("extendedKeyUsage={}", Vec::from_iter(purposes).join(",")),
    ];
    lines.extend((!names.is_empty()).then(|| format!("subjectAltName={}", names.join(","))));
    lines
}
