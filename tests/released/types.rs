//! Every public type and constant of the release. A struct literal stops compiling when a field is
//! added, and a `match` when a variant is.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::net::IpAddr;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::time::SystemTime;

use bootstrap::{adoption, artifacts, backup, bundle, desired, diagnostic, digest, encryption, execute, fleet, inventory, kubeconfig, lock, object, observe, pki, plan, preflight, record, spec, ssh, survey, switch, text};
use ipnetwork::IpNetwork;
use json_patch::Patch;
use petgraph::graph::DiGraph;
use petgraph::graph::NodeIndex;
use reqwest::Url;
use secrecy::SecretString;
use semver::Version;
use serde_json::Map;
use serde_json::Number;
use serde_json::Value;

fn adoption() {
    let _ = |nodes: BTreeMap<String, _>, dns_service: Option<object::ObjectId>| adoption::Handover { nodes, dns_service };
}

fn artifacts() {
    let _ = |path: PathBuf, digest: digest::Digest, size: u64| artifacts::Cached { path, digest, size };
    let _ = |it: artifacts::Error| match it { artifacts::Error::NoDirectory | artifacts::Error::Cache { .. } | artifacts::Error::Download { .. } | artifacts::Error::Mismatch { .. } | artifacts::Error::Bundle { .. } | artifacts::Error::Unpublished { .. } | artifacts::Error::Pull { .. } | artifacts::Error::Archive { .. } | artifacts::Error::UnnamedImages { .. } => () };
    let _ = |directory: PathBuf, cause: String| artifacts::Error::Cache { directory, cause };
    let _ = |label: String, url: String, cause: String, remedy: &'static str| artifacts::Error::Download { label, url, cause, remedy };
    let _ = |label: String, url: String, expected: digest::Digest, actual: digest::Digest| artifacts::Error::Mismatch { label, url, expected, actual };
    let _ = |label: String, path: PathBuf, cause: String| artifacts::Error::Bundle { label, path, cause };
    let _ = |release: String, url: String, cause: String, variable: &'static str| artifacts::Error::Unpublished { release, url, cause, variable };
    let _ = |image: String, cause: String| artifacts::Error::Pull { image, cause };
    let _ = |path: PathBuf, kind: &'static str, cause: String| artifacts::Error::Archive { path, kind, cause };
    let _ = |path: PathBuf| artifacts::Error::UnnamedImages { path };
    let _ = |offset: u64, size: u64| artifacts::Extent { offset, size };
    let _ = |path: PathBuf, extents: BTreeMap<digest::Digest, artifacts::Extent>| artifacts::Packed { path, extents };
    let _ = |places: BTreeMap<String, Url>, logins: BTreeMap<String, SecretString>| artifacts::Registries { places, logins };
}

fn backup() {
    let _ = |index: backup::Index, snapshot: backup::Snapshot| backup::Backup { index, snapshot };
    let _ = |size: u64, digest: digest::Digest| backup::Extent { size, digest };
    let _ = |version: u32, taken: String, kube_version: Version, etcd_version: Version, snapshot: backup::Extent, record: record::Record, roots: BTreeMap<desired::Root, backup::KeyPair>, encryption: Option<backup::Secret>, rewritten: Option<String>| backup::Index { version, taken, kube_version, etcd_version, snapshot, record, roots, encryption, rewritten };
    let _ = |public: String, key: backup::Secret| backup::KeyPair { public, key };
    let _: fn(SecretString) -> backup::Secret = backup::Secret;
    let _ = |it: backup::Snapshot| { let _: &backup::Extent = &it.extent; };
}

fn bundle() {
    let _ = |it: bundle::Bundle| { let _: &bundle::Index = &it.index; };
    let _ = |it: bundle::Contents| { let _: &bundle::Index = &it.index; };
    let _ = |version: u32, files: BTreeMap<digest::Digest, bundle::Member>, images: BTreeMap<spec::Architecture, BTreeMap<String, digest::Digest>>, published: spec::Published| bundle::Index { version, files, images, published };
    let _ = |label: String, size: u64, images: Vec<String>| bundle::Member { label, size, images };
}

fn desired() {
    let _ = |name: String, artifact: spec::Artifact, placement: desired::Placement| desired::Binaries { name, artifact, placement };
    let _ = |name: String, run: String, unless: String| desired::Command { name, run, unless };
    let _ = |it: desired::Component| match it { desired::Component::Etcd | desired::Component::ApiServer | desired::Component::ControllerManager | desired::Component::Scheduler => () };
    let _: [desired::Component; 4] = desired::Component::ALL;
    let _ = |issuer: desired::Root, profile: pki::Profile, store: desired::Store| desired::Credential { issuer, profile, store };
    let _ = |cluster: spec::Cluster, setups: BTreeMap<String, desired::Setup>, role_order: Vec<String>, bundles: Vec<desired::objects::Bundle>, unread: Option<diagnostic::Diagnostic>| desired::Desired { cluster, setups, role_order, bundles, unread };
    let _ = |path: String, mode: desired::Mode, content: text::Text, keep: bool| desired::File { path, mode, content, keep };
    let _ = |it: desired::Library| { let _: &desired::addons::Catalog = &it.addons; };
    let _: fn(u32) -> desired::Mode = desired::Mode;
    let _: desired::Mode = desired::Mode::PRIVATE;
    let _: desired::Mode = desired::Mode::PUBLIC;
    let _: desired::Mode = desired::Mode::EXECUTABLE;
    let _ = |it: desired::Placement| match it { desired::Placement::File(..) | desired::Placement::Unpack { .. } => () };
    let _: fn(String) -> desired::Placement = desired::Placement::File;
    let _ = |folder: String, only: BTreeSet<String>| desired::Placement::Unpack { folder, only };
    let _ = |name: String, manifest: String, check: Option<String>| desired::Pod { name, manifest, check };
    let _ = |it: desired::Resource| match it { desired::Resource::Package(..) | desired::Resource::Directory { .. } | desired::Resource::File(..) | desired::Resource::Block { .. } | desired::Resource::Binaries(..) | desired::Resource::Images(..) | desired::Resource::Sysctl { .. } | desired::Resource::Command(..) | desired::Resource::Service(..) | desired::Resource::Pod(..) | desired::Resource::Owner { .. } => () };
    let _: fn(String) -> desired::Resource = desired::Resource::Package;
    let _ = |path: String, mode: desired::Mode| desired::Resource::Directory { path, mode };
    let _: fn(desired::File) -> desired::Resource = desired::Resource::File;
    let _ = |path: String, content: text::Text| desired::Resource::Block { path, content };
    let _: fn(desired::Binaries) -> desired::Resource = desired::Resource::Binaries;
    let _: fn(spec::Artifact) -> desired::Resource = desired::Resource::Images;
    let _ = |key: String, value: String| desired::Resource::Sysctl { key, value };
    let _: fn(desired::Command) -> desired::Resource = desired::Resource::Command;
    let _: fn(desired::Service) -> desired::Resource = desired::Resource::Service;
    let _: fn(desired::Pod) -> desired::Resource = desired::Resource::Pod;
    let _ = |path: String, user: String| desired::Resource::Owner { path, user };
    let _ = |name: String, after: Vec<String>, late: bool, rollout: desired::Rollout, resources: Vec<desired::Resource>| desired::Role { name, after, late, rollout, resources };
    let _ = |roles: Vec<(Arc<Path>, String)>, addons: Vec<(Arc<Path>, String)>, templates: BTreeMap<String, String>| desired::RoleSources { roles, addons, templates };
    let _ = |it: desired::Rollout| match it { desired::Rollout::Batches | desired::Rollout::LoadBalancer | desired::Rollout::Etcd => () };
    let _ = |it: desired::Root| match it { desired::Root::Kubernetes | desired::Root::FrontProxy | desired::Root::Etcd | desired::Root::ServiceAccount => () };
    let _: [desired::Root; 4] = desired::Root::ALL;
    let _ = |root: desired::Root, public: String, key: Option<String>| desired::RootCopy { root, public, key };
    let _ = |name: String, inputs: Vec<String>, reload: bool, validate: Option<String>, check: Option<String>| desired::Service { name, inputs, reload, validate, check };
    let _ = |roles: Vec<desired::Role>, roots: Vec<desired::RootCopy>, credentials: Vec<desired::Credential>, pods: BTreeMap<desired::Component, desired::StaticPod>, render: Option<desired::kubeadm::RenderInput>, kubeadm_files: Vec<desired::File>, labels: BTreeMap<String, String>, checks: BTreeMap<String, String>| desired::Setup { roles, roots, credentials, pods, render, kubeadm_files, labels, checks };
    let _ = |files: Vec<desired::File>, inputs: Vec<String>| desired::StaticPod { files, inputs };
    let _ = |it: desired::Store| match it { desired::Store::Pair { .. } | desired::Store::Kubeconfig { .. } | desired::Store::Rotated { .. } => () };
    let _ = |certificate: String, key: String| desired::Store::Pair { certificate, key };
    let _ = |path: String, server: String| desired::Store::Kubeconfig { path, server };
    let _ = |link: String, file: String| desired::Store::Rotated { link, file };
    let _ = |it: desired::addons::Addon| { let _: &String = &it.name; };
    let _ = |it: desired::addons::Addon| { let _: &Vec<desired::addons::Source> = &it.sources; };
    let _ = |it: desired::addons::Addon| { let _: &String = &it.namespace; };
    let _ = |it: desired::addons::Addon| { let _: &String = &it.chart_name; };
    let _ = |it: desired::addons::Addon| { let _: &Value = &it.values; };
    let _ = |it: desired::addons::Source| match it { desired::addons::Source::Download(..) | desired::addons::Source::Local(..) => () };
    let _: fn(spec::Artifact) -> desired::addons::Source = desired::addons::Source::Download;
    let _: fn(PathBuf) -> desired::addons::Source = desired::addons::Source::Local;
    let _: &str = desired::gates::COMPLETED;
    let _: &str = desired::gates::SERVING_CERTIFICATE;
    let _ = |files: BTreeMap<String, String>, with_etcd: bool, kubeadm: digest::Digest| desired::kubeadm::RenderInput { files, with_etcd, kubeadm };
    let _ = |name: String, objects: Vec<Value>, after: Vec<String>, conditions: Vec<(object::ObjectId, String)>, images: BTreeSet<String>, notice: Option<String>, release: Option<Version>, tolerates_gates: bool| desired::objects::Bundle { name, objects, after, conditions, images, notice, release, tolerates_gates };
    let _: &str = desired::objects::HOLD;
    let _: &str = desired::objects::NAMESPACE;
    let _: &str = desired::objects::probes::NAME;
    let _ = |nodes: Vec<String>| desired::objects::probes::NetworkCheck { nodes };
    let _: &str = desired::objects::probes::PASSED;
    let _: u16 = desired::objects::probes::PORT;
    let _: u16 = desired::urls::ETCD_CLIENT_PORT;
    let _: u16 = desired::urls::ETCD_PEER_PORT;
}

fn diagnostic() {
    let _ = |severity: diagnostic::Severity, origin: Option<diagnostic::Origin>, message: String, hint: Option<String>| diagnostic::Diagnostic { severity, origin, message, hint };
    let _ = |it: diagnostic::Origin| match it { diagnostic::Origin::File { .. } | diagnostic::Origin::CommandLine => () };
    let _ = |path: Arc<Path>, line: u32| diagnostic::Origin::File { path, line };
    let _ = |it: diagnostic::Severity| match it { diagnostic::Severity::Error | diagnostic::Severity::Warning => () };
}

fn digest() {
    let _ = digest::InvalidDigest;
}

fn encryption() {
    let _: &str = encryption::FLAG;
    let _ = |writers: BTreeMap<String, Option<encryption::Key>>, readers: BTreeSet<encryption::Key>| encryption::Form { writers, readers };
    let _ = |provider: String, name: String, digest: Option<digest::Digest>| encryption::Key { provider, name, digest };
    let _ = |it: encryption::Unreadable| match it { encryption::Unreadable::Damaged | encryption::Unreadable::Provider(..) => () };
    let _: fn(String) -> encryption::Unreadable = encryption::Unreadable::Provider;
}

fn execute() {
    let _ = |cluster: &'static spec::Cluster, fleet: &'static fleet::Fleet, host: &'static str, name: &'static str| execute::Checker { cluster, fleet, host, name };
    let _ = |cluster: &'static spec::Cluster, fleet: &'static fleet::Fleet, lock: &'static lock::Lock, cache: &'static artifacts::Cache, backup: Option<&'static backup::Backup>, concurrency: usize, interrupted: &'static AtomicBool| execute::Context { cluster, fleet, lock, cache, backup, concurrency, interrupted };
    let _ = |it: execute::Event| match it { execute::Event::Started(..) | execute::Event::Finished { .. } => () };
    let _: fn(plan::StepId) -> execute::Event = execute::Event::Started;
    let _ = |step: plan::StepId, outcome: execute::Outcome| execute::Event::Finished { step, outcome };
    let _ = |path: String, mode: desired::Mode, content: SecretString, link: Option<String>| execute::FileWrite { path, mode, content, link };
    let _ = |it: execute::Outcome| match it { execute::Outcome::Done { .. } | execute::Outcome::Failed { .. } => () };
    let _ = |took: Duration, output: String| execute::Outcome::Done { took, output };
    let _ = |took: Duration, cause: String, unreachable: bool| execute::Outcome::Failed { took, cause, unreachable };
    let _ = |outcomes: BTreeMap<plan::StepId, execute::Outcome>, interrupted: bool| execute::Report { outcomes, interrupted };
}

fn fleet() {
    let _ = |connections: BTreeMap<String, ssh::Connection>, unreachable: BTreeMap<String, String>| fleet::Fleet { connections, unreachable };
}

fn inventory() {
    let _ = |name: &'static str, origin: &'static diagnostic::Origin, raw: &'static inventory::Raw| inventory::Definition { name, origin, raw };
    let _ = |it: inventory::EvalError| match it { inventory::EvalError::NeedsFacts(..) | inventory::EvalError::Invalid(..) => () };
    let _: fn(diagnostic::Diagnostic) -> inventory::EvalError = inventory::EvalError::NeedsFacts;
    let _: fn(diagnostic::Diagnostic) -> inventory::EvalError = inventory::EvalError::Invalid;
    let _ = |it: inventory::Raw| match it { inventory::Raw::Null | inventory::Raw::Bool(..) | inventory::Raw::Number { .. } | inventory::Raw::Text(..) | inventory::Raw::Unsafe(..) | inventory::Raw::Vault(..) | inventory::Raw::List(..) | inventory::Raw::Map(..) => () };
    let _: fn(bool) -> inventory::Raw = inventory::Raw::Bool;
    let _ = |value: Number, written: Arc<str>| inventory::Raw::Number { value, written };
    let _: fn(Arc<str>) -> inventory::Raw = inventory::Raw::Text;
    let _: fn(Arc<str>) -> inventory::Raw = inventory::Raw::Unsafe;
    let _: fn(Arc<_>) -> inventory::Raw = inventory::Raw::Vault;
    let _: fn(Arc<[inventory::Raw]>) -> inventory::Raw = inventory::Raw::List;
    let _: fn(Arc<[_]>) -> inventory::Raw = inventory::Raw::Map;
    let _ = |value: Value, origin: Option<diagnostic::Origin>, written: Option<String>| inventory::Resolved { value, origin, written };
    let _ = |paths: Vec<PathBuf>, extra_vars: Vec<String>, vault: inventory::VaultPasswords| inventory::Sources { paths, extra_vars, vault };
    let _: usize = inventory::limits::ENTRIES;
    let _: usize = inventory::limits::EXPANDED_BYTES;
    let _: u64 = inventory::limits::FILE_BYTES;
    let _: usize = inventory::limits::FOLDER_ENTRIES;
    let _: usize = inventory::limits::GROUPS;
    let _: usize = inventory::limits::HOSTS;
    let _: usize = inventory::limits::HOST_NAME_BYTES;
    let _: usize = inventory::limits::NESTING;
    let _: usize = inventory::limits::REFERENCE_DEPTH;
    let _: usize = inventory::limits::RENDERED_BYTES;
    let _: usize = inventory::limits::TAG_OPERATORS;
    let _: u64 = inventory::limits::TEMPLATE_FUEL;
}

fn kubeconfig() {
    let _ = |server: String, authority: String, client: pki::Pair| kubeconfig::Kubeconfig { server, authority, client };
}

fn lock() {
    let _ = |it: lock::LockError| match it { lock::LockError::Held { .. } | lock::LockError::Busy { .. } | lock::LockError::Failed { .. } | lock::LockError::Ssh(..) => () };
    let _ = |node: String, holder: String| lock::LockError::Held { node, holder };
    let _ = |node: String, waited: Duration| lock::LockError::Busy { node, waited };
    let _ = |node: String, cause: String| lock::LockError::Failed { node, cause };
    let _: fn(ssh::Error) -> lock::LockError = lock::LockError::Ssh;
    let _: u32 = lock::NOT_HELD;
    let _ = |silence: Duration, leftovers: Duration| lock::Timing { silence, leftovers };
}

fn object() {
    let _ = |api_version: String, kind: String, namespace: Option<String>, name: String| object::ObjectId { api_version, kind, namespace, name };
}

fn observe() {
    let _ = |nodes: BTreeMap<String, String>, unreachable: BTreeMap<String, String>| observe::Answers { nodes, unreachable };
    let _ = |nodes: BTreeMap<String, observe::NodeObject>, objects: BTreeMap<object::ObjectId, Value>, applied: BTreeMap<object::ObjectId, Value>, unsettled: BTreeSet<object::ObjectId>, conditions: BTreeSet<(object::ObjectId, String)>, ready_daemons: BTreeSet<(String, String)>, requests: Vec<pki::ServingRequest>, switch: Option<switch::Progress>| observe::ApiState { nodes, objects, applied, unsettled, conditions, ready_daemons, requests, switch };
    let _ = |digest: digest::Digest, text: String| observe::Contents { digest, text };
    let _: &str = observe::DRAINED;
    let _ = |version: Version, size: u64, in_use: u64, out_of_space: bool| observe::EtcdStatus { version, size, in_use, out_of_space };
    let _ = |hostname: String, os_id: String, os_version: String, machine: String, addresses: Vec<(String, IpNetwork)>, default_addresses: Vec<IpAddr>, mtus: Vec<(String, u32)>, stub_resolver: bool, system: observe::SystemFacts, record: Option<record::Record>| observe::Facts { hostname, os_id, os_version, machine, addresses, default_addresses, mtus, stub_resolver, system, record };
    let _ = |metadata: observe::Metadata, content: Option<observe::Contents>| observe::FileState { metadata, content };
    let _ = |it: observe::Manifests| -> BTreeMap<desired::Component, String> { it };
    let _ = |id: u64, name: String, peer_url: String, learner: bool, started: bool| observe::Member { id, name, peer_url, learner, started };
    let _ = |cluster_id: u64, leader: u64, members: Vec<observe::Member>| observe::Membership { cluster_id, leader, members };
    let _ = |mode: desired::Mode, owner: (u32, u32), modified: SystemTime| observe::Metadata { mode, owner, modified };
    let _ = |ready: bool, drained: bool, kubelet_version: String, boot_id: String, labels: BTreeMap<String, String>, annotations: BTreeMap<String, String>, conditions: BTreeMap<String, String>, taints: Vec<spec::Taint>, pod_ranges: Vec<IpNetwork>| observe::NodeObject { ready, drained, kubelet_version, boot_id, labels, annotations, conditions, taints, pod_ranges };
    let _ = |now: SystemTime, record: Option<record::Record>, addresses: Vec<IpAddr>, files: BTreeMap<String, observe::FileState>, receipts: BTreeMap<String, observe::Receipt>, images: BTreeSet<digest::Digest>, accounts: BTreeMap<String, Option<(u32, u32)>>, packages: BTreeSet<String>, sysctls: BTreeMap<String, String>, satisfied: BTreeSet<String>, units: BTreeMap<String, observe::Unit>, pods: BTreeMap<desired::Component, SystemTime>, healthy: BTreeSet<desired::Component>, rendering: observe::Rendering, etcd_data: bool, membership: Option<observe::Membership>, etcd_status: Option<observe::EtcdStatus>, unfit: Vec<diagnostic::Diagnostic>| observe::NodeState { now, record, addresses, files, receipts, images, accounts, packages, sysctls, satisfied, units, pods, healthy, rendering, etcd_data, membership, etcd_status, unfit };
    let _ = |now: SystemTime, nodes: BTreeMap<String, observe::NodeState>, unreachable: BTreeMap<String, String>, api: Option<observe::ApiState>| observe::Observed { now, nodes, unreachable, api };
    let _ = |namespace: String, name: String, has_controller: bool, is_ready: bool, labels: BTreeMap<String, String>| observe::Pod { namespace, name, has_controller, is_ready, labels };
    let _ = |metadata: Option<observe::Metadata>, intact: bool| observe::Program { metadata, intact };
    let _ = |source: digest::Digest, programs: BTreeMap<String, observe::Program>| observe::Receipt { source, programs };
    let _ = |it: observe::Rendering| match it { observe::Rendering::Unknown | observe::Rendering::Kept(..) | observe::Rendering::Fresh(..) | observe::Rendering::Refused(..) => () };
    let _: fn(observe::Manifests) -> observe::Rendering = observe::Rendering::Kept;
    let _: fn(observe::Manifests) -> observe::Rendering = observe::Rendering::Fresh;
    let _: fn(String) -> observe::Rendering = observe::Rendering::Refused;
    let _ = |os_like: String, kernel: String, features: BTreeSet<String>, identities: BTreeMap<String, String>, macs: BTreeMap<String, String>, inotify_instances: Option<u64>, clock_offset: Option<RangeInclusive<i64>>| observe::SystemFacts { os_like, kernel, features, identities, macs, inotify_instances, clock_offset };
    let _ = |active: bool, enabled: bool, definition_changed: bool, started: Option<SystemTime>, loaded: Option<SystemTime>, failing: bool| observe::Unit { active, enabled, definition_changed, started, loaded, failing };
    let _ = |pods: Vec<observe::Pod>, webhooks: Vec<switch::Webhook>, policies: Vec<object::ObjectId>, gitops: Vec<&'static str>| observe::Workloads { pods, webhooks, policies, gitops };
}

fn pki() {
    let _ = |it: pki::Certificate| { let _: &pki::Profile = &it.profile; };
    let _ = |it: pki::Certificate| { let _: &i64 = &it.not_before; };
    let _ = |it: pki::Certificate| { let _: &i64 = &it.not_after; };
    let _ = |it: pki::Certificate| { let _: &bool = &it.is_ca; };
    let _ = |it: pki::Certificate| { let _: &digest::Digest = &it.public_key; };
    let _ = |it: pki::Certificate| { let _: &digest::Digest = &it.fingerprint; };
    let _ = |it: pki::Error| match it { pki::Error::DamagedPem | pki::Error::Missing(..) | pki::Error::DamagedCertificate | pki::Error::UnusableKey | pki::Error::EncryptedKey | pki::Error::NotAnAuthority(..) | pki::Error::KeyMismatch(..) | pki::Error::UnsupportedSubject(..) | pki::Error::InvalidName(..) | pki::Error::InvalidValidity | pki::Error::Generate(..) => () };
    let _: fn(&'static str) -> pki::Error = pki::Error::Missing;
    let _: fn(String) -> pki::Error = pki::Error::NotAnAuthority;
    let _: fn(String) -> pki::Error = pki::Error::KeyMismatch;
    let _: fn(String) -> pki::Error = pki::Error::UnsupportedSubject;
    let _: fn(String) -> pki::Error = pki::Error::InvalidName;
    let _: fn(rcgen::Error) -> pki::Error = pki::Error::Generate;
    let _ = |certificate: String, key: SecretString| pki::Pair { certificate, key };
    let _ = |common_name: String, organization: Option<String>, names: BTreeSet<String>, server: bool, client: bool| pki::Profile { common_name, organization, names, server, client };
    let _: &str = pki::SERVING_SIGNER;
    let _ = |it: pki::ServingRequest| { let _: &String = &it.name; };
    let _ = |it: pki::ServingRequest| { let _: &String = &it.node; };
    let _ = |it: pki::ServingRequest| { let _: &bool = &it.is_pending; };
}

fn plan() {
    let _ = |it: plan::Action| match it { plan::Action::Create | plan::Action::Update | plan::Action::Remove | plan::Action::Start | plan::Action::Restart | plan::Action::Reload | plan::Action::Stop | plan::Action::Run => () };
    let _ = |services: BTreeSet<String>, files: BTreeSet<String>, borrowed: BTreeSet<String>, blocks: BTreeSet<String>, folders: BTreeSet<String>, network: Option<String>, virtual_address: Option<IpAddr>| plan::Belongings { services, files, borrowed, blocks, folders, network, virtual_address };
    let _ = |action: plan::Action, target: String, detail: plan::Detail| plan::Change { action, target, detail };
    let _ = |it: plan::Class| match it { plan::Class::EtcdMember | plan::Class::EtcdMembership | plan::Class::ApiServer | plan::Class::LoadBalancer | plan::Class::Service => () };
    let _ = |it: plan::Content| match it { plan::Content::Text(..) | plan::Content::Framed { .. } | plan::Content::RootPublic(..) | plan::Content::RootKey(..) | plan::Content::Encryption(..) | plan::Content::Manifest { .. } => () };
    let _: fn(text::Text) -> plan::Content = plan::Content::Text;
    let _ = |before: String, block: text::Text, after: String| plan::Content::Framed { before, block, after };
    let _: fn(desired::Root) -> plan::Content = plan::Content::RootPublic;
    let _: fn(desired::Root) -> plan::Content = plan::Content::RootKey;
    let _: fn(encryption::Form) -> plan::Content = plan::Content::Encryption;
    let _ = |component: desired::Component, flags: plan::FlagEdits| plan::Content::Manifest { component, flags };
    let _ = |it: plan::Detail| match it { plan::Detail::None | plan::Detail::Text { .. } | plan::Detail::Notes(..) | plan::Detail::KnownAfterApply => () };
    let _ = |before: text::Text, after: text::Text| plan::Detail::Text { before, after };
    let _: fn(Vec<String>) -> plan::Detail = plan::Detail::Notes;
    let _ = |class: plan::Class, repair: bool| plan::Disruption { class, repair };
    let _ = |it: plan::Edge| match it { plan::Edge::Needs | plan::Edge::After => () };
    let _ = |it: plan::Expect| match it { plan::Expect::Absent | plan::Expect::Content(..) | plan::Expect::Anything => () };
    let _: fn(digest::Digest) -> plan::Expect = plan::Expect::Content;
    let _: fn(BTreeMap<String, Option<String>>) -> plan::FlagEdits = plan::FlagEdits;
    let _ = |it: plan::Kind| match it { plan::Kind::Change | plan::Kind::Wait | plan::Kind::Support | plan::Kind::Record | plan::Kind::Barrier => () };
    let _ = |it: plan::Lifecycle| match it { plan::Lifecycle::Drain { .. } | plan::Lifecycle::Uncordon { .. } | plan::Lifecycle::Withdraw | plan::Lifecycle::DeleteNode { .. } | plan::Lifecycle::Wipe(..) | plan::Lifecycle::PullImages(..) | plan::Lifecycle::KeepSnapshot | plan::Lifecycle::AwaitSteadyPods(..) | plan::Lifecycle::AwaitKubelet { .. } | plan::Lifecycle::Reboot(..) | plan::Lifecycle::AwaitNewBoot { .. } | plan::Lifecycle::Compact | plan::Lifecycle::Defragment | plan::Lifecycle::ClearSpaceAlarm => () };
    let _ = |node: String, eviction: spec::Eviction, may_be_dead: bool| plan::Lifecycle::Drain { node, eviction, may_be_dead };
    let _ = |node: String| plan::Lifecycle::Uncordon { node };
    let _ = |node: String| plan::Lifecycle::DeleteNode { node };
    let _: fn(plan::Belongings) -> plan::Lifecycle = plan::Lifecycle::Wipe;
    let _: fn(BTreeSet<String>) -> plan::Lifecycle = plan::Lifecycle::PullImages;
    let _: fn(Vec<desired::Component>) -> plan::Lifecycle = plan::Lifecycle::AwaitSteadyPods;
    let _ = |node: String, version: Version| plan::Lifecycle::AwaitKubelet { node, version };
    let _: fn(plan::Reboot) -> plan::Lifecycle = plan::Lifecycle::Reboot;
    let _ = |node: String, earlier_boot: String| plan::Lifecycle::AwaitNewBoot { node, earlier_boot };
    let _ = |node: String, labels: BTreeMap<String, Option<String>>, annotations: BTreeMap<String, Option<String>>, conditions: BTreeMap<String, Option<spec::Status>>, add_taints: Vec<spec::Taint>, remove_taints: Vec<String>, pod_ranges: Vec<IpNetwork>| plan::NodeUpdate { node, labels, annotations, conditions, add_taints, remove_taints, pod_ranges };
    let _ = |it: plan::Operation| match it { plan::Operation::Download(..) | plan::Operation::CreateRoot(..) | plan::Operation::LoadRoot { .. } | plan::Operation::CreateKey(..) | plan::Operation::LoadKeys { .. } | plan::Operation::Upload { .. } | plan::Operation::Install { .. } | plan::Operation::ImportImages(..) | plan::Operation::InstallPackages(..) | plan::Operation::MakeDirectory { .. } | plan::Operation::WriteFile { .. } | plan::Operation::SetMode { .. } | plan::Operation::SetOwner { .. } | plan::Operation::Remove { .. } | plan::Operation::KeepOriginals(..) | plan::Operation::Issue(..) | plan::Operation::SetSysctl { .. } | plan::Operation::Run(..) | plan::Operation::ReloadSystemd | plan::Operation::Service { .. } | plan::Operation::AwaitService { .. } | plan::Operation::StopRolePod { .. } | plan::Operation::AwaitRolePod { .. } | plan::Operation::RenderManifests(..) | plan::Operation::StopPod(..) | plan::Operation::AwaitHealthy(..) | plan::Operation::RequireOthers { .. } | plan::Operation::HandOverLeadership | plan::Operation::SnapshotEtcd | plan::Operation::RemoveMember { .. } | plan::Operation::AddLearner { .. } | plan::Operation::PromoteLearner { .. } | plan::Operation::Recovery(..) | plan::Operation::AwaitEndpoint | plan::Operation::PrepareJoins | plan::Operation::ApplyObjects(..) | plan::Operation::DeleteObjects(..) | plan::Operation::AwaitRollout(..) | plan::Operation::AwaitCondition { .. } | plan::Operation::PatchObject { .. } | plan::Operation::CheckNetwork(..) | plan::Operation::ApproveServing { .. } | plan::Operation::Switch(..) | plan::Operation::RewriteObjects(..) | plan::Operation::UpdateNode(..) | plan::Operation::AwaitReady { .. } | plan::Operation::Lifecycle(..) => () };
    let _: fn(spec::Artifact) -> plan::Operation = plan::Operation::Download;
    let _: fn(desired::Root) -> plan::Operation = plan::Operation::CreateRoot;
    let _ = |root: desired::Root, public: String, key: String| plan::Operation::LoadRoot { root, public, key };
    let _: fn(encryption::Key) -> plan::Operation = plan::Operation::CreateKey;
    let _ = |path: String| plan::Operation::LoadKeys { path };
    let _ = |binaries: desired::Binaries, only: Option<BTreeSet<String>>| plan::Operation::Upload { binaries, only };
    let _ = |binaries: desired::Binaries, only: Option<BTreeSet<String>>| plan::Operation::Install { binaries, only };
    let _: fn(spec::Artifact) -> plan::Operation = plan::Operation::ImportImages;
    let _: fn(BTreeSet<String>) -> plan::Operation = plan::Operation::InstallPackages;
    let _ = |path: String, mode: desired::Mode| plan::Operation::MakeDirectory { path, mode };
    let _ = |path: String, mode: desired::Mode, content: plan::Content, expect: plan::Expect| plan::Operation::WriteFile { path, mode, content, expect };
    let _ = |path: String, mode: desired::Mode| plan::Operation::SetMode { path, mode };
    let _ = |path: String, user: String| plan::Operation::SetOwner { path, user };
    let _ = |path: String| plan::Operation::Remove { path };
    let _: fn(BTreeSet<String>) -> plan::Operation = plan::Operation::KeepOriginals;
    let _: fn(desired::Credential) -> plan::Operation = plan::Operation::Issue;
    let _ = |key: String, value: String| plan::Operation::SetSysctl { key, value };
    let _: fn(String) -> plan::Operation = plan::Operation::Run;
    let _ = |name: String, action: plan::ServiceAction| plan::Operation::Service { name, action };
    let _ = |name: String, check: Option<String>, settle: bool| plan::Operation::AwaitService { name, check, settle };
    let _ = |name: String| plan::Operation::StopRolePod { name };
    let _ = |name: String, check: Option<String>| plan::Operation::AwaitRolePod { name, check };
    let _: fn(desired::kubeadm::RenderInput) -> plan::Operation = plan::Operation::RenderManifests;
    let _: fn(desired::Component) -> plan::Operation = plan::Operation::StopPod;
    let _: fn(desired::Component) -> plan::Operation = plan::Operation::AwaitHealthy;
    let _ = |component: desired::Component, urls: Vec<String>| plan::Operation::RequireOthers { component, urls };
    let _ = |id: u64| plan::Operation::RemoveMember { id };
    let _ = |name: String, peer_url: String| plan::Operation::AddLearner { name, peer_url };
    let _ = |peer_url: String| plan::Operation::PromoteLearner { peer_url };
    let _: fn(plan::Recovery) -> plan::Operation = plan::Operation::Recovery;
    let _: fn(Vec<Value>) -> plan::Operation = plan::Operation::ApplyObjects;
    let _: fn(Vec<object::ObjectId>) -> plan::Operation = plan::Operation::DeleteObjects;
    let _: fn(object::ObjectId) -> plan::Operation = plan::Operation::AwaitRollout;
    let _ = |object: object::ObjectId, condition: String| plan::Operation::AwaitCondition { object, condition };
    let _ = |object: object::ObjectId, patch: Value| plan::Operation::PatchObject { object, patch };
    let _: fn(desired::objects::probes::NetworkCheck) -> plan::Operation = plan::Operation::CheckNetwork;
    let _ = |node: String, names: Vec<String>| plan::Operation::ApproveServing { node, names };
    let _: fn(plan::SwitchOperation) -> plan::Operation = plan::Operation::Switch;
    let _: fn(Vec<String>) -> plan::Operation = plan::Operation::RewriteObjects;
    let _: fn(plan::NodeUpdate) -> plan::Operation = plan::Operation::UpdateNode;
    let _ = |node: String| plan::Operation::AwaitReady { node };
    let _: fn(plan::Lifecycle) -> plan::Operation = plan::Operation::Lifecycle;
    let _ = |it: plan::Origin<'static>| match it { plan::Origin::Backup(..) | plan::Origin::Snapshot { .. } | plan::Origin::Survivor(..) => () };
    let _: fn(&'static backup::Index) -> plan::Origin<'static> = plan::Origin::Backup;
    let _ = |node: &'static str, path: &'static str| plan::Origin::Snapshot { node, path };
    let _: fn(&'static str) -> plan::Origin<'static> = plan::Origin::Survivor;
    let _ = |graph: DiGraph<plan::Step, plan::Edge>, notices: Vec<String>, first_install: bool, held_back: bool| plan::Plan { graph, notices, first_install, held_back };
    let _ = |command: String, patience: Duration| plan::Reboot { command, patience };
    let _ = |it: plan::Recovery| match it { plan::Recovery::OpenBackup { .. } | plan::Recovery::FetchSnapshot { .. } | plan::Recovery::SendSnapshot { .. } | plan::Recovery::SaveSnapshot { .. } | plan::Recovery::SalvageData { .. } | plan::Recovery::Unpack(..) | plan::Recovery::Halt | plan::Recovery::SwapData { .. } | plan::Recovery::CopyFile { .. } | plan::Recovery::PermitStart { .. } => () };
    let _ = |keys: BTreeSet<encryption::Key>| plan::Recovery::OpenBackup { keys };
    let _ = |path: String| plan::Recovery::FetchSnapshot { path };
    let _ = |path: String| plan::Recovery::SendSnapshot { path };
    let _ = |path: String| plan::Recovery::SaveSnapshot { path };
    let _ = |path: String| plan::Recovery::SalvageData { path };
    let _: fn(plan::Unpack) -> plan::Recovery = plan::Recovery::Unpack;
    let _ = |stamp: String| plan::Recovery::SwapData { stamp };
    let _ = |path: String, to: String| plan::Recovery::CopyFile { path, to };
    let _ = |path: String| plan::Recovery::PermitStart { path };
    let _ = |nodes: Option<BTreeSet<String>>, tags: Option<BTreeSet<String>>| plan::Scope { nodes, tags };
    let _ = |it: plan::ServiceAction| match it { plan::ServiceAction::Enable | plan::ServiceAction::Restart | plan::ServiceAction::Reload | plan::ServiceAction::Retire => () };
    let _ = |subject: Option<String>, host: Option<String>, topic: String, title: String, kind: plan::Kind, reasons: Vec<String>, changes: Vec<plan::Change>, operations: Vec<plan::Operation>, disruption: Option<plan::Disruption>, undo: Option<plan::Undo>, hazard: Option<&'static str>| plan::Step { subject, host, topic, title, kind, reasons, changes, operations, disruption, undo, hazard };
    let _ = |it: plan::StepId| -> NodeIndex { it };
    let _ = |it: plan::SwitchOperation| match it { plan::SwitchOperation::Answer | plan::SwitchOperation::Hold(..) | plan::SwitchOperation::AwaitNoPods(..) | plan::SwitchOperation::Clean { .. } | plan::SwitchOperation::MarkOldPods | plan::SwitchOperation::AwaitConfiguration(..) | plan::SwitchOperation::ReplacePods(..) | plan::SwitchOperation::RenewSandboxes => () };
    let _: fn(Option<spec::Fabric>) -> plan::SwitchOperation = plan::SwitchOperation::Hold;
    let _: fn(object::ObjectId) -> plan::SwitchOperation = plan::SwitchOperation::AwaitNoPods;
    let _ = |from: spec::NetworkPlugin, to: spec::NetworkPlugin| plan::SwitchOperation::Clean { from, to };
    let _: fn(spec::NetworkPlugin) -> plan::SwitchOperation = plan::SwitchOperation::AwaitConfiguration;
    let _: fn(Option<switch::Pods>) -> plan::SwitchOperation = plan::SwitchOperation::ReplacePods;
    let _ = |before: Vec<plan::Operation>, paths: BTreeSet<String>, after: Vec<plan::Operation>| plan::Undo { before, paths, after };
    let _ = |snapshot: String, has_checksum: bool, name: String, members: String, token: String, revision: u64, owner: String| plan::Unpack { snapshot, has_checksum, name, members, token, revision, owner };
    let _: &str = plan::gates::TOPIC;
    let _ = |condition: &'static str, status: spec::Status, required: spec::Status| plan::gates::Unmet { condition, status, required };
    let _ = |it: plan::gates::Verdict<'static>| { let _: &&'static spec::Rule = &it.rule; };
    let _ = |it: plan::gates::Verdict<'static>| { let _: &Vec<plan::gates::Unmet<'static>> = &it.unmet; };
    let _ = |it: plan::switch::Switch| { let _: &switch::Progress = &it.progress; };
}

fn preflight() {
    let _ = |it: preflight::Dial<'static>| { let _: &&'static spec::Node = &it.from; };
    let _ = |it: preflight::Dial<'static>| { let _: &&'static spec::Node = &it.to; };
    let _ = |it: preflight::Dial<'static>| { let _: &u16 = &it.port; };
    let _ = |memory_mb: Option<u64>, cpus: Option<u32>, free_mb: BTreeMap<String, u64>, cgroups: Option<(u8, BTreeSet<String>)>, missing_modules: BTreeSet<String>, listeners: BTreeMap<u16, String>, runtimes: Vec<String>, name_servers: Vec<IpAddr>, blocked: BTreeMap<SocketAddr, String>| preflight::Examination { memory_mb, cpus, free_mb, cgroups, missing_modules, listeners, runtimes, name_servers, blocked };
}

fn record() {
    let _ = |it: record::GateMark| match it { record::GateMark::Taint(..) | record::GateMark::Annotation(..) | record::GateMark::Condition(..) => () };
    let _: fn(String) -> record::GateMark = record::GateMark::Taint;
    let _: fn(String) -> record::GateMark = record::GateMark::Annotation;
    let _: fn(String) -> record::GateMark = record::GateMark::Condition;
    let _ = |service_ranges: Vec<IpNetwork>, pod_ranges: Vec<IpNetwork>, dns_domain: String, stacked_etcd: bool, network: spec::Fabric, config_dir: String, cert_dir: String, etcd_cert_dir: String, etcd_data_dir: String| record::Identity { service_ranges, pod_ranges, dns_domain, stacked_etcd, network, config_dir, cert_dir, etcd_cert_dir, etcd_data_dir };
    let _ = |files: BTreeSet<String>, services: BTreeSet<String>, labels: BTreeSet<String>, taints: BTreeSet<String>, annotations: BTreeSet<String>, objects: BTreeSet<object::ObjectId>, gates: BTreeSet<record::GateMark>| record::Owned { files, services, labels, taints, annotations, objects, gates };
    let _ = |addresses: Vec<IpAddr>, access_addresses: Vec<IpAddr>, pod_ranges: Vec<IpNetwork>, control_plane: bool, etcd: bool, load_balancer: bool, generation: u32| record::Peer { addresses, access_addresses, pod_ranges, control_plane, etcd, load_balancer, generation };
    let _: &str = record::RECORD_PATH;
    let _: u32 = record::RECORD_VERSION;
    let _: &str = record::RESTORED_PATH;
    let _: &str = record::RESTORING_PATH;
    let _: &str = record::REWRITTEN_PATH;
    let _ = |version: u32, node: String, cluster: record::Identity, versions: BTreeMap<String, Version>, published: spec::Published, peers: BTreeMap<String, record::Peer>, removed: record::Removals, owned: record::Owned, inventory: Option<digest::Digest>| record::Record { version, node, cluster, versions, published, peers, removed, owned, inventory };
    let _ = |kubernetes: Version, etcd: Version| record::Release { kubernetes, etcd };
    let _ = |count: u32, stray_balancer: Vec<IpAddr>| record::Removal { count, stray_balancer };
    let _ = |it: record::Removals| -> BTreeMap<String, record::Removal> { it };
    let _: &str = record::SERVED_PATH;
    let _: &str = record::STATE_DIR;
    let _: &str = record::UPGRADE_PATH;
    let _: &str = record::UPGRADE_SNAPSHOT_PATH;
    let _: u32 = record::UPGRADE_VERSION;
    let _ = |version: u32, number: u32, from: record::Release, to: record::Release, keys: BTreeSet<digest::Digest>| record::Upgrade { version, number, from, to, keys };
}

fn spec() {
    let _: &str = spec::ADDON_PREFIX;
    let _ = |etcd: String, admin: Option<spec::Admin>, kubectl_alias: Option<String>| spec::Accounts { etcd, admin, kubectl_alias };
    let _ = |variables: Map<String, Value>, origins: BTreeMap<&'static str, diagnostic::Origin>, running: BTreeMap<String, Version>, sources: BTreeMap<String, Vec<spec::Artifact>>, patches: BTreeMap<String, Vec<Value>>, mirror: Option<String>, helm: Option<spec::Artifact>, folder: PathBuf| spec::Addons { variables, origins, running, sources, patches, mirror, helm, folder };
    let _ = |user: String, home: String| spec::Admin { user, home };
    let _ = |it: spec::Architecture| match it { spec::Architecture::Amd64 | spec::Architecture::Arm64 => () };
    let _ = |label: String, url: String, digest: digest::Digest| spec::Artifact { label, url, digest };
    let _ = |it: spec::Balancer| match it { spec::Balancer::Virtual { .. } | spec::Balancer::Foreign { .. } | spec::Balancer::Local => () };
    let _ = |address: IpAddr, router_id: u8| spec::Balancer::Virtual { address, router_id };
    let _ = |address: Option<IpAddr>| spec::Balancer::Foreign { address };
    let _ = |it: spec::BatchSize| match it { spec::BatchSize::Nodes(..) | spec::BatchSize::Percent(..) => () };
    let _: fn(usize) -> spec::BatchSize = spec::BatchSize::Nodes;
    let _: fn(usize) -> spec::BatchSize = spec::BatchSize::Percent;
    let _ = |algorithm: spec::KeyAlgorithm, validity: Duration, ca_validity: Duration, renewal_calendar: Option<String>, renew_now: bool| spec::Certificates { algorithm, validity, ca_validity, renewal_calendar, renew_now };
    let _ = |it: spec::Check| match it { spec::Check::Memory | spec::Check::Cpus | spec::Check::Disk | spec::Check::Kernel | spec::Check::Cgroups | spec::Check::Identity | spec::Check::Clock | spec::Check::Ports | spec::Check::Reach | spec::Check::Runtime | spec::Check::Resolvers => () };
    let _: &[&str] = spec::Check::NAMES;
    let _ = |name: String, kube_version: Version, network: spec::Network, dns: spec::Dns, endpoint: spec::Endpoint, etcd: spec::Etcd, control_plane: spec::ControlPlane, certificates: spec::Certificates, images: spec::Images, paths: spec::Paths, addons: spec::Addons, readiness: spec::Readiness, cloud_controller: bool, batch_percent: u8, draining: spec::Draining, health_timeout: Duration, local_kubeconfig: Option<PathBuf>, nodes: BTreeMap<String, spec::Node>, unplaced: BTreeMap<String, spec::Roles>, departed: BTreeMap<String, record::Peer>, removed: record::Removals, digest: digest::Digest| spec::Cluster { name, kube_version, network, dns, endpoint, etcd, control_plane, certificates, images, paths, addons, readiness, cloud_controller, batch_percent, draining, health_timeout, local_kubeconfig, nodes, unplaced, departed, removed, digest };
    let _ = |args: BTreeMap<String, Vec<String>>, volumes: Vec<spec::Volume>, env: BTreeMap<String, String>, files: BTreeMap<String, String>| spec::Component { args, volumes, env, files };
    let _ = |r#type: String, required_status: spec::Status, default_status: Option<spec::Status>, check: Option<spec::Probe>| spec::Condition { r#type, required_status, default_status, check };
    let _ = |version: Version, snapshotter: String, log_level: String, oom_score: i32, extra_runtime_args: Map<String, Value>, extra_config: String, limits: BTreeMap<String, String>, registries: BTreeMap<String, String>| spec::Containerd { version, snapshotter, log_level, oom_score, extra_runtime_args, extra_config, limits, registries };
    let _ = |api_port: u16, extra_names: Vec<String>, anonymous_auth: bool, api_server: spec::Component, controller_manager: spec::Component, scheduler: spec::Component, encryption: Option<spec::Encryption>, kubeadm_feature_gates: BTreeMap<String, bool>, patches: BTreeMap<String, Vec<spec::Patch>>, config_patches: Vec<spec::Patch>| spec::ControlPlane { api_port, extra_names, anonymous_auth, api_server, controller_manager, scheduler, encryption, kubeadm_feature_gates, patches, config_patches };
    let _ = |id: &'static str, name: &'static str, family: &'static spec::OsFamily, since: &'static str| spec::Distribution { id, name, family, since };
    let _ = |domain: String, service_address: IpAddr, cache_address: Option<IpAddr>, version: Version, replicas: u32, autoscaled: bool, upstreams: Vec<String>, tolerations: Vec<Value>, budget: Option<Value>, settings: Map<String, Value>| spec::Dns { domain, service_address, cache_address, version, replicas, autoscaled, upstreams, tolerations, budget, settings };
    let _ = |eviction: Option<spec::Eviction>, batch: spec::BatchSize| spec::Draining { eviction, batch };
    let _ = |provider: String, resources: Vec<String>| spec::Encryption { provider, resources };
    let _ = |host: String, port: u16, balancer: spec::Balancer| spec::Endpoint { host, port, balancer };
    let _ = |it: spec::Enforcement| match it { spec::Enforcement::BootstrapOnly | spec::Enforcement::Continuous => () };
    let _ = |stacked: bool, version: Version, goal: Option<Version>, extra_names: Vec<String>, flags: BTreeMap<String, String>, metrics_port: Option<u16>, snapshots: Option<spec::Snapshots>| spec::Etcd { stacked, version, goal, extra_names, flags, metrics_port, snapshots };
    let _ = |timeout: Duration, grace_period: Option<u32>, selector: String| spec::Eviction { timeout, grace_period, selector };
    let _ = |pem: String, digest: digest::Digest| spec::ExtraCas { pem, digest };
    let _ = |plugin: spec::NetworkPlugin, mode: Option<spec::NetworkMode>| spec::Fabric { plugin, mode };
    let _ = |program: &'static str, disable: bool| spec::Firewall { program, disable };
    let _ = |repository: String, tag: String| spec::ImageSource { repository, tag };
    let _ = |repository: String, pause: String, kube_proxy: String, etcd: spec::ImageSource, coredns: spec::ImageSource| spec::Images { repository, pause, kube_proxy, etcd, coredns };
    let _ = |it: spec::KeyAlgorithm| match it { spec::KeyAlgorithm::Rsa2048 | spec::KeyAlgorithm::Rsa3072 | spec::KeyAlgorithm::Rsa4096 | spec::KeyAlgorithm::EcdsaP256 => () };
    let _ = |image: String, env: BTreeMap<String, String>, privileged: bool| spec::KubeVip { image, env, privileged };
    let _ = |config: Map<String, Value>, flags: Vec<String>| spec::Kubelet { config, flags };
    let _ = |user: Option<String>, private_key: Option<PathBuf>, password: Option<SecretString>, sudo_password: Option<SecretString>| spec::Login { user, private_key, password, sudo_password };
    let _ = |system: spec::System, interface: String, mtu: u32, set_hostname: bool, disable_swap: bool, extra_sysctls: BTreeMap<String, String>, containerd: spec::Containerd, runtimes: spec::Runtimes, kubelet: spec::Kubelet, kube_vip: Option<spec::KubeVip>, accounts: spec::Accounts, variables: Map<String, Value>, artifacts: BTreeMap<String, spec::Versioned>, image_archives: Vec<spec::Artifact>, supply: spec::Supply| spec::Machine { system, interface, mtu, set_hostname, disable_swap, extra_sysctls, containerd, runtimes, kubelet, kube_vip, accounts, variables, artifacts, image_archives, supply };
    let _ = |artifacts: BTreeMap<String, spec::Versioned>, image_archives: Vec<spec::Artifact>, supply: spec::Supply, images: Vec<String>, logins: Vec<spec::RegistryLogin>| spec::Needs { artifacts, image_archives, supply, images, logins };
    let _ = |fabric: spec::Fabric, vxlan_port: u16, pod_ranges: Vec<IpNetwork>, node_prefixes: Vec<u8>, service_ranges: Vec<IpNetwork>, api_service_address: IpAddr, origins: [Option<diagnostic::Origin>; 2]| spec::Network { fabric, vxlan_port, pod_ranges, node_prefixes, service_ranges, api_service_address, origins };
    let _ = |it: spec::NetworkMode| match it { spec::NetworkMode::Bgp | spec::NetworkMode::Direct | spec::NetworkMode::Geneve | spec::NetworkMode::HostGw | spec::NetworkMode::Ipip | spec::NetworkMode::Native | spec::NetworkMode::Vxlan => () };
    let _ = |it: spec::NetworkPlugin| match it { spec::NetworkPlugin::Bridge | spec::NetworkPlugin::Calico | spec::NetworkPlugin::Cilium | spec::NetworkPlugin::Flannel | spec::NetworkPlugin::CustomCni | spec::NetworkPlugin::None => () };
    let _ = |name: String, host: String, roles: spec::Roles, addresses: Vec<IpAddr>, access_addresses: Vec<IpAddr>, pod_ranges: Vec<IpNetwork>, etcd_name: String, labels: BTreeMap<String, String>, annotations: BTreeMap<String, String>, taints: Vec<spec::Taint>, kube_proxy: Option<Map<String, Value>>, machine: Option<spec::Machine>| spec::Node { name, host, roles, addresses, access_addresses, pod_ranges, etcd_name, labels, annotations, taints, kube_proxy, machine };
    let _ = |labels: BTreeMap<String, String>, annotations: BTreeMap<String, String>| spec::NodeMarks { labels, annotations };
    let _ = |it: spec::Operator| match it { spec::Operator::In | spec::Operator::NotIn | spec::Operator::Exists | spec::Operator::DoesNotExist => () };
    let _ = |name: &'static str, package_manager: spec::PackageManager, renamed: &'static [(&'static str, &'static str)], ca_dir: &'static str, ca_update: &'static str, time_service: &'static str, time_config: &'static str, time_drift_file: &'static str| spec::OsFamily { name, package_manager, renamed, ca_dir, ca_update, time_service, time_config, time_drift_file };
    let _: &str = spec::POD_RESOLV_CONF;
    let _ = |it: spec::PackageManager| match it { spec::PackageManager::Apt | spec::PackageManager::Dnf | spec::PackageManager::Zypper => () };
    let _ = |it: spec::Patch| match it { spec::Patch::Strategic(..) | spec::Patch::Merge(..) | spec::Patch::Json(..) => () };
    let _: fn(Map<String, Value>) -> spec::Patch = spec::Patch::Strategic;
    let _: fn(Map<String, Value>) -> spec::Patch = spec::Patch::Merge;
    let _: fn(Patch) -> spec::Patch = spec::Patch::Json;
    let _ = |bin_dir: String, config_dir: String, manifest_dir: String, cert_dir: String, etcd_cert_dir: String, etcd_data_dir: String, kubelet_dir: String, containerd_config_dir: String, containerd_storage_dir: String, containerd_state_dir: String, containerd_socket: String, cni_bin_dir: String, cni_config_dir: String, unit_dir: String| spec::Paths { bin_dir, config_dir, manifest_dir, cert_dir, etcd_cert_dir, etcd_data_dir, kubelet_dir, containerd_config_dir, containerd_storage_dir, containerd_state_dir, containerd_socket, cni_bin_dir, cni_config_dir, unit_dir };
    let _ = |memory_mb: u64, waived: BTreeSet<spec::Check>| spec::Preflight { memory_mb, waived };
    let _ = |it: spec::Probe| match it { spec::Probe::Command(..) | spec::Probe::Http(..) | spec::Probe::DaemonSet(..) => () };
    let _: fn(String) -> spec::Probe = spec::Probe::Command;
    let _: fn(String) -> spec::Probe = spec::Probe::Http;
    let _: fn(String) -> spec::Probe = spec::Probe::DaemonSet;
    let _ = |variables: BTreeMap<String, String>, compute_exceptions: bool, except_workers: bool, further_exceptions: Vec<String>, for_packages: bool| spec::Proxy { variables, compute_exceptions, except_workers, further_exceptions, for_packages };
    let _ = |it: spec::Published| -> BTreeMap<String, digest::Digest> { it };
    let _ = |rules: Vec<spec::Rule>, by_controller: bool| spec::Readiness { rules, by_controller };
    let _ = |registry: String, basic: SecretString| spec::RegistryLogin { registry, basic };
    let _ = |diagnostics: diagnostic::Diagnostics, unbuilt: diagnostic::Diagnostics, waiting: BTreeSet<&'static str>, honoured: BTreeSet<&'static str>, not_honoured: BTreeSet<&'static str>, without_effect: BTreeSet<String>, unknown: BTreeSet<String>, roles: Vec<spec::Roles>| spec::Report { diagnostics, unbuilt, waiting, honoured, not_honoured, without_effect, unknown, roles };
    let _ = |key: String, operator: spec::Operator, values: Vec<String>| spec::Requirement { key, operator, values };
    let _ = |nameservers: Vec<IpAddr>, keep_host_nameservers: bool, search: Vec<String>, cluster_search: Vec<String>, options: String| spec::Resolver { nameservers, keep_host_nameservers, search, cluster_search, options };
    let _ = |control_plane: bool, worker: bool, etcd: bool, load_balancer: bool, route_reflector: bool| spec::Roles { control_plane, worker, etcd, load_balancer, route_reflector };
    let _ = |name: String, conditions: Vec<spec::Condition>, enforcement_mode: spec::Enforcement, taint: spec::Taint, node_selector: spec::Selector, dry_run: bool| spec::Rule { name, conditions, enforcement_mode, taint, node_selector, dry_run };
    let _ = |kind: String, options: Map<String, Value>| spec::Runtime { kind, options };
    let _ = |default: String, extra: BTreeMap<String, spec::Runtime>, credentials: BTreeMap<String, BTreeMap<String, String>>, metrics_address: Option<String>| spec::Runtimes { default, extra, credentials, metrics_address };
    let _ = |match_labels: BTreeMap<String, String>, match_expressions: Vec<spec::Requirement>| spec::Selector { match_labels, match_expressions };
    let _ = |calendar: String, folder: String, keep: Option<u64>| spec::Snapshots { calendar, folder, keep };
    let _ = |it: spec::Status| match it { spec::Status::True | spec::Status::False | spec::Status::Unknown => () };
    let _ = |architecture: spec::Architecture, on_node: bool, extra_images: Vec<String>, unpinned: BTreeMap<String, spec::Unpinned>, published: spec::Published| spec::Supply { architecture, on_node, extra_images, unpinned, published };
    let _ = |os: &'static spec::OsFamily, modules_package: Option<String>, package_lock_timeout: u64, sysctls: BTreeMap<&'static str, String>, selinux: Option<String>, stop_fapolicyd: bool, firewall: Option<spec::Firewall>, network_manager: bool, resolver: Option<spec::Resolver>, prefer_ipv4: bool, time_sync: Option<spec::TimeSync>, timezone: Option<String>, proxy: Option<spec::Proxy>, extra_cas: Option<spec::ExtraCas>, stale_cas: bool, preflight: spec::Preflight| spec::System { os, modules_package, package_lock_timeout, sysctls, selinux, stop_fapolicyd, firewall, network_manager, resolver, prefer_ipv4, time_sync, timezone, proxy, extra_cas, stale_cas, preflight };
    let _ = |key: String, value: String, effect: String| spec::Taint { key, value, effect };
    let _ = |servers: Option<Vec<String>>, always_step: bool, wait: bool| spec::TimeSync { servers, always_step, wait };
    let _ = |release: String, version: Version, label: String, url: String, digest_url: String, file: String, checksum_variable: &'static str| spec::Unpinned { release, version, label, url, digest_url, file, checksum_variable };
    let _ = |version: Version, artifact: spec::Artifact| spec::Versioned { version, artifact };
    let _ = |name: String, host_path: String, mount_path: String, read_only: bool, path_type: Option<String>| spec::Volume { name, host_path, mount_path, read_only, path_type };
}

fn ssh() {
    let _ = |home: Option<PathBuf>, system_folder: PathBuf, agent_socket: Option<PathBuf>, local_user: String, terminal: Arc<dyn ssh::Terminal>| ssh::Environment { home, system_folder, agent_socket, local_user, terminal };
    let _ = |it: ssh::Error| match it { ssh::Error::Config(..) | ssh::Error::Unreachable { .. } | ssh::Error::ConnectionLost { .. } | ssh::Error::Jump { .. } | ssh::Error::Protocol { .. } | ssh::Error::UnknownHostKey { .. } | ssh::Error::ChangedHostKey { .. } | ssh::Error::RevokedHostKey { .. } | ssh::Error::LoginRefused { .. } | ssh::Error::SudoPasswordNeeded { .. } | ssh::Error::SudoPasswordWrong { .. } | ssh::Error::NoRootShell { .. } | ssh::Error::Interrupted { .. } | ssh::Error::Deadline { .. } | ssh::Error::Input { .. } => () };
    let _: fn(String) -> ssh::Error = ssh::Error::Config;
    let _ = |node: String, address: String, cause: String| ssh::Error::Unreachable { node, address, cause };
    let _ = |node: String| ssh::Error::ConnectionLost { node };
    let _ = |node: String, cause: Box<ssh::Error>| ssh::Error::Jump { node, cause };
    let _ = |node: String, cause: String| ssh::Error::Protocol { node, cause };
    let _ = |node: String, key: String| ssh::Error::UnknownHostKey { node, key };
    let _ = |node: String, key: String, recorded_at: String, remedy: String| ssh::Error::ChangedHostKey { node, key, recorded_at, remedy };
    let _ = |node: String, key: String, recorded_at: String| ssh::Error::RevokedHostKey { node, key, recorded_at };
    let _ = |node: String, user: String, attempts: String| ssh::Error::LoginRefused { node, user, attempts };
    let _ = |node: String| ssh::Error::SudoPasswordNeeded { node };
    let _ = |node: String| ssh::Error::SudoPasswordWrong { node };
    let _ = |node: String, cause: String| ssh::Error::NoRootShell { node, cause };
    let _ = |node: String, last_words: String| ssh::Error::Interrupted { node, last_words };
    let _ = |node: String, deadline: Duration, last_words: String| ssh::Error::Deadline { node, deadline, last_words };
    let _ = |node: String, cause: String| ssh::Error::Input { node, cause };
    let _ = |accept_new_host_keys: bool, interactive: bool, connect_timeout: Option<Duration>| ssh::Options { accept_new_host_keys, interactive, connect_timeout };
    let _ = |status: u32, stdout: Vec<u8>, stderr: String| ssh::Output { status, stdout, stderr };
    let _ = |name: String, host: String, port: Option<u16>, user: Option<String>, private_key: Option<PathBuf>, password: Option<SecretString>, sudo_password: Option<SecretString>, arguments: ssh::Arguments, bastion: Option<Box<ssh::Target>>, connect_timeout: Option<Duration>| ssh::Target { name, host, port, user, private_key, password, sudo_password, arguments, bastion, connect_timeout };
}

fn survey() {
    let _ = |desired: desired::Desired, observed: observe::Observed| survey::Survey { desired, observed };
}

fn switch() {
    let _: &str = switch::NOTE;
    let _ = |it: switch::Phase| match it { switch::Phase::Preparing | switch::Phase::WaitingForAgents | switch::Phase::EnablingTargetCNI | switch::Phase::DisablingCurrentCNI | switch::Phase::CleaningNodes | switch::Phase::WaitingTargetCNI | switch::Phase::RestartingPods | switch::Phase::Verifying | switch::Phase::Completed => () };
    let _: [switch::Phase; 9] = switch::Phase::ALL;
    let _ = |namespace: String, selector: String| switch::Pods { namespace, selector };
    let _ = |version: u32, from: spec::Fabric, to: spec::Fabric, phase: switch::Phase, webhooks: Vec<switch::Webhook>, failures: BTreeMap<String, String>| switch::Progress { version, from, to, phase, webhooks, failures };
    let _ = |configuration: object::ObjectId, name: String, timeout_seconds: u64, pods: Option<switch::Pods>| switch::Webhook { configuration, name, timeout_seconds, pods };
}
