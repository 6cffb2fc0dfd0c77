//! Resolves variables into the cluster model, one module per topic.
//!
//! The same code runs with and without facts. It continues after an error so that all errors are
//! reported at once; the resulting cluster is then discarded.

mod addons;
mod addresses;
mod admission;
mod artifacts;
mod audit;
mod authentication;
mod authorization;
mod cni;
pub mod components;
mod containerd;
mod containerd_config;
mod dns;
mod documents;
mod draining;
mod endpoint;
mod etcd;
mod etcd_flags;
mod facts;
mod groups;
mod hardening;
mod images;
mod kube_vip;
mod kube_vip_checks;
mod kubelet;
mod live;
mod local_volumes;
mod metallb;
mod names;
mod needs;
mod network;
mod nodes;
mod oci_specs;
mod oidc;
mod pairings;
mod paths;
mod pod_cidrs;
mod readiness;
pub(super) mod releases;
mod role_variables;
mod runtime;
mod shared;
mod system;
mod tuning;
mod unsupported;
mod versions;
mod webhook;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use self::live::Live;
pub use self::needs::needs;
pub use self::role_variables::{add_addon_variables, add_role_variables};
use self::versions::Versions;
use super::reader::{Context, Reader, Settings};
use super::{Login, Report, connection, hosts, node_names, variables as var};
use crate::base::diagnostic::Diagnostics;
use crate::base::digest::Digest;
use crate::inventory::Inventory;
use crate::k8s::pki::KeyAlgorithm;
use crate::model::{Certificates, Cluster, Facts, LocalKubectl};

pub fn without_facts(inventory: &Arc<Inventory>) -> (Report, Digest) {
    // The cluster is discarded, so a placeholder digest will do.
    let (_, report, digest) = resolve(inventory, None, Digest::of([]));
    (unsupported::classify(inventory, report), digest)
}

pub fn sketch(inventory: &Arc<Inventory>) -> Option<Cluster> {
    resolve(inventory, None, Digest::of([])).0
}

pub fn with_facts(
    inventory: &Arc<Inventory>,
    facts: &BTreeMap<String, Facts>,
    digest: Digest,
) -> Result<Cluster, Diagnostics> {
    let (cluster, report, _) = resolve(inventory, Some(facts), digest);
    report.refusal()?;
    Ok(cluster.expect("with facts, whatever is missing has been reported"))
}

fn resolve(
    inventory: &Arc<Inventory>,
    facts: Option<&BTreeMap<String, Facts>>,
    digest: Digest,
) -> (Option<Cluster>, Report, Digest) {
    // Three passes: node names, which key the facts; versions, which depend on facts; then all
    // other variables, which may refer to the versions.
    let members = hosts::members(inventory);
    let naming = Reader::new(inventory, &members, Context::default());
    let hosts = node_names::named(&naming);
    let bastion = connection::bastion(inventory);
    let live = Live::new(&hosts, facts);

    let versioning = Reader::new(inventory, &hosts, facts::context(&live, &hosts, None));
    let versions = Versions::read(versioning.cluster(), &live);
    let mut context = facts::context(&live, &hosts, Some((&versions, &versioning)));
    context.defaults.extend(hardening::profile_defaults(versioning.cluster()));

    let reader = Reader::new(inventory, &hosts, context);
    reader.amend(|report| report.roles = hosts.iter().map(|host| host.roles).collect());
    inventory.warnings().iter().for_each(|warning| reader.report(warning.clone()));
    reader.absorb(naming);
    reader.absorb(versioning);
    if facts.is_none() {
        connection::read(&reader, bastion.as_ref(), &Login::default());
    }
    let cluster = cluster(&reader, &live, &versions, digest);
    let digest = reader.digest();
    if facts.is_none() {
        unsupported::check(&reader);
        inventory.unread_files().into_iter().for_each(|warning| reader.report(warning));
    }
    (cluster, reader.finish(), digest)
}

fn cluster(reader: &Reader, live: &Live, versions: &Versions, digest: Digest) -> Option<Cluster> {
    let settings = reader.cluster();
    versions.check(settings);
    containerd::check_manager(settings);
    let etcd = etcd::read(settings, live, versions);
    groups::check(reader, etcd.stacked);
    let paths = paths::read(settings, etcd.stacked);
    let ranges = network::Ranges::read(settings);
    let network = ranges.network(settings);
    let dns = dns::read(settings, &ranges, versions);
    let endpoint = endpoint::read(settings, &ranges);
    let control_plane = components::read(settings, &paths, versions);
    let images = images::read(settings, versions, etcd.stacked);
    let certificates = certificates(settings);
    let name = settings.text(&var::cluster_name);
    let batch_percent = settings.value(&var::rollout_batch_percent);
    let draining = draining::read(settings);
    let health_timeout = settings.duration(&var::health_timeout);
    let local_kubeconfig = local_file(settings, &var::kubeconfig_localhost, "admin.conf");
    names::check_components(settings, versions.known_kube(settings, live));

    let shared = shared::Shared { live, versions, ranges: &ranges, paths: &paths, dns: &dns };
    let (nodes, unplaced) = nodes::read(reader, &shared, &endpoint);
    cni::check(settings, live, &nodes);
    let addons = addons::read(settings, live, versions);
    let readiness = readiness::read(settings);
    let mut cluster = Cluster {
        name,
        kube_version: versions.kube.clone(),
        network: network?,
        dns,
        endpoint,
        etcd,
        control_plane,
        certificates,
        images,
        paths,
        addons,
        readiness,
        cloud_controller: runtime::has_cloud_controller(settings),
        batch_percent,
        draining,
        health_timeout,
        local_kubeconfig,
        nodes,
        unplaced,
        departed: live.departed(),
        removed: live.removed.clone(),
        digest,
    };
    cluster.set(hardening::of_cluster(settings, &cluster));
    cluster.set(draining::policy(settings));
    let kubectl = local_file(settings, &var::kubectl_localhost, "kubectl");
    cluster.set(LocalKubectl(kubectl.map(|path| path.to_string_lossy().into())));
    let variables = addons::about_cluster(settings, &cluster);
    cluster.addons.variables.extend(variables);
    live.check_identity(settings, &cluster.identity());
    pairings::check_stacked_etcd(settings, live, &cluster);
    addons::check(settings, &cluster);
    Some(cluster)
}

fn certificates(settings: Settings) -> Certificates {
    Certificates {
        algorithm: match settings.text(&var::kube_asymmetric_encryption_algorithm).as_str() {
            "RSA-3072" => KeyAlgorithm::Rsa3072,
            "RSA-4096" => KeyAlgorithm::Rsa4096,
            "ECDSA-P256" => KeyAlgorithm::EcdsaP256,
            _ => KeyAlgorithm::Rsa2048,
        },
        validity: settings.duration(&var::kube_cert_validity_period),
        ca_validity: settings.duration(&var::kube_ca_cert_validity_period),
        renewal_calendar: Some(settings.text(&var::auto_renew_certificates_systemd_calendar))
            .filter(|_| settings.is_on(&var::auto_renew_certificates)),
        renew_now: false,
    }
}

/// The path of a file on the operator's machine, if `switch` asks for it.
fn local_file(settings: Settings, switch: &'static var::Variable, name: &str) -> Option<PathBuf> {
    if !settings.is_on(switch) {
        return None;
    }
    let Reader { inventory, hosts, .. } = settings.reader;
    let beside_inventory = || {
        let host = hosts.iter().find(|host| host.roles.control_plane)?;
        Some(inventory.directory(&host.name)?.join("artifacts"))
    };
    let dir: PathBuf = settings.get(&var::artifacts_dir).or_else(beside_inventory)?;
    Some(dir.join(name))
}
