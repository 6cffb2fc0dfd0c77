//! Every public function and method of the release, with its signature. One that no function pointer
//! can describe is called from a function with the same signature.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::io::Read;
use std::net::IpAddr;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::Path;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::time::SystemTime;

use bootstrap::{adoption, artifacts, backup, bundle, cli, desired, diagnostic, digest, encryption, execute, fleet, image, inventory, kubeconfig, lock, object, observe, patch, pki, plan, preflight, record, remote, shell, spec, ssh, survey, switch, text, yaml};
use indicatif::MultiProgress;
use secrecy::SecretString;
use semver::Version;
use serde::Serialize;
use serde_json::Map;
use serde_json::Value;
use tokio::io::AsyncRead;

/// A future that could be given to `tokio::spawn` must stay so.
fn send<F: Future + Send>(future: F) -> F { future }

fn adoption() {
    let _: fn(&adoption::Foreign, &spec::Cluster) -> Result<(), diagnostic::Diagnostics> = adoption::Foreign::check;
    { async fn call(this: &adoption::Foreign, fleet: &fleet::Fleet, survey: &survey::Survey) -> anyhow::Result<adoption::Handover> { send(adoption::Foreign::handover(this, fleet, survey)).await } }
    { async fn call(fleet: &fleet::Fleet, survey: &survey::Survey) -> anyhow::Result<adoption::Foreign> { send(adoption::Foreign::look(fleet, survey)).await } }
    let _: fn(&adoption::Foreign) -> bool = adoption::Foreign::is_empty;
    let _: fn(&adoption::Foreign, &spec::Cluster, &mut BTreeMap<String, observe::Facts>) = adoption::Foreign::recall;
    let _: fn(&adoption::Handover, &observe::Observed) -> observe::Observed = adoption::Handover::foresee;
}

fn artifacts() {
    { async fn call(this: &artifacts::Cache, addons: &[desired::addons::Addon], cluster: &spec::Cluster) -> anyhow::Result<Vec<desired::objects::Bundle>, diagnostic::Diagnostic> { send(artifacts::Cache::bundles(this, addons, cluster)).await } }
    { async fn call(this: &artifacts::Cache, registries: &artifacts::Registries, image: &str, architecture: spec::Architecture) -> anyhow::Result<artifacts::Cached, artifacts::Error> { send(artifacts::Cache::pull(this, registries, image, architecture)).await } }
    let _: fn() -> Result<artifacts::Cache, artifacts::Error> = artifacts::Cache::locate;
    let _: fn(PathBuf) -> artifacts::Cache = artifacts::Cache::at;
    let _: fn(artifacts::Cache, &MultiProgress) -> artifacts::Cache = artifacts::Cache::showing;
    let _: fn(artifacts::Cache, Option<artifacts::Packed>) -> artifacts::Cache = artifacts::Cache::supplied_by;
    { async fn call(this: &artifacts::Cache, artifact: &spec::Artifact) -> Result<artifacts::Cached, artifacts::Error> { send(artifacts::Cache::fetch(this, artifact)).await } }
    { async fn call(this: &artifacts::Cache, archive: &artifacts::Cached) -> Result<BTreeMap<String, artifacts::Cached>, artifacts::Error> { send(artifacts::Cache::unpack(this, archive)).await } }
    { async fn call(this: &artifacts::Cache, archive: &artifacts::Cached) -> Result<Vec<String>, artifacts::Error> { send(artifacts::Cache::image_names(this, archive)).await } }
    { fn call(file: impl Read) -> std::io::Result<digest::Digest> { artifacts::hash(file) } }
    { async fn call(archive: &artifacts::Cached) -> Result<Vec<String>, artifacts::Error> { send(artifacts::image_names(archive)).await } }
    { async fn call(supplies: Vec<&spec::Supply>) -> Result<spec::Published, artifacts::Error> { send(artifacts::look_up(supplies)).await } }
    let _: fn(&str) -> String = artifacts::redact;
}

fn backup() {
    let _: fn(&backup::Backup, &Path, Option<&SecretString>) -> anyhow::Result<()> = backup::Backup::write;
    let _: fn(&Path, Option<&SecretString>) -> anyhow::Result<backup::Backup> = backup::Backup::open;
    let _: fn(&backup::Index, &mut BTreeMap<String, observe::Facts>) = backup::Index::recall;
    let _: fn(&backup::KeyPair) -> pki::Pair = backup::KeyPair::pair;
    { fn call(source: impl Read) -> anyhow::Result<backup::Snapshot> { backup::Snapshot::from_reader(source) } }
    { fn call(this: &backup::Snapshot) -> impl Read + Send { backup::Snapshot::reader(this) } }
    { async fn call(node: &ssh::Connection, path: &str) -> anyhow::Result<backup::Snapshot> { send(backup::Snapshot::fetch(node, path)).await } }
    { async fn call(this: &backup::Snapshot, node: &ssh::Connection, lock: &lock::Lock, path: &str) -> anyhow::Result<()> { send(backup::Snapshot::send(this, node, lock, path)).await } }
    { async fn call(survey: &survey::Survey, fleet: &fleet::Fleet, lock: &lock::Lock) -> anyhow::Result<backup::Backup> { send(backup::take(survey, fleet, lock)).await } }
}

fn bundle() {
    let _: fn(&Path) -> anyhow::Result<bundle::Bundle> = bundle::Bundle::open;
    let _: fn(&bundle::Bundle, &mut spec::Cluster, &[desired::objects::Bundle]) -> Result<(), diagnostic::Diagnostics> = bundle::Bundle::supply;
    let _: fn(&bundle::Bundle) -> artifacts::Packed = bundle::Bundle::packed;
    let _: fn(&bundle::Contents, &Path) -> anyhow::Result<u64> = bundle::Contents::write;
    { async fn call(needs: Vec<spec::Needs>, documents: &[spec::Artifact], cache: &artifacts::Cache, registries: &artifacts::Registries) -> Result<bundle::Contents, artifacts::Error> { bundle::collect(needs, documents, cache, registries).await } }
}

fn cli() {
    let _: fn() -> ExitCode = cli::main;
}

fn desired() {
    let _: fn(&desired::Binaries) -> digest::Digest = desired::Binaries::source;
    let _: fn(desired::Component) -> &'static str = desired::Component::name;
    let _: fn(&str) -> Option<desired::Component> = desired::Component::named;
    { fn call(cluster: &spec::Cluster, node: &spec::Node) -> impl Iterator<Item = desired::Component> + use<> { desired::Component::on(cluster, node) } }
    let _: fn(desired::Component, &spec::Cluster) -> String = desired::Component::manifest_path;
    let _: fn(desired::Component, &spec::Cluster) -> Option<&spec::Component> = desired::Component::settings;
    let _: fn(spec::Cluster) -> Result<desired::Desired, diagnostic::Diagnostic> = desired::Desired::new;
    let _: fn(spec::Cluster, &desired::Library, Vec<desired::objects::Bundle>) -> Result<desired::Desired, diagnostic::Diagnostic> = desired::Desired::with;
    { fn call(this: &desired::Desired) -> impl Iterator<Item = &Value> { desired::Desired::objects(this) } }
    let _: for<'s> fn(&'s desired::Desired, &str) -> Option<&'s desired::objects::Bundle> = desired::Desired::bundle;
    { fn call(path: impl Into<String>, mode: desired::Mode, content: impl Into<text::Text>) -> desired::File { desired::File::new(path, mode, content) } }
    let _: fn(&desired::RoleSources) -> anyhow::Result<desired::Library, diagnostic::Diagnostics> = desired::Library::new;
    let _: fn(&desired::Library, &spec::Cluster) -> anyhow::Result<Vec<desired::addons::Addon>, diagnostic::Diagnostics> = desired::Library::addons_of;
    let _: fn() -> &'static desired::Library = desired::Library::built_in;
    let _: fn(&desired::Library) -> Option<digest::Digest> = desired::Library::digest;
    let _: fn(&desired::Library) -> Map<String, Value> = desired::Library::variables;
    let _: fn(&desired::Resource) -> Option<(&str, &str)> = desired::Resource::owner;
    let _: fn(desired::Root) -> Option<&'static str> = desired::Root::authority;
    let _: for<'s> fn(&'s desired::Setup, &str) -> Option<&'s desired::Role> = desired::Setup::role;
    { fn call(this: &desired::Setup) -> impl Iterator<Item = &desired::Resource> { desired::Setup::resources(this) } }
    { fn call(this: &desired::Setup) -> impl Iterator<Item = &desired::Service> { desired::Setup::services(this) } }
    { fn call(this: &desired::Setup) -> impl Iterator<Item = &desired::File> { desired::Setup::files(this) } }
    let _: fn(&desired::Setup, &spec::Cluster) -> BTreeSet<String> = desired::Setup::paths;
    let _: fn(&desired::Store) -> &str = desired::Store::path;
    let _: fn(&desired::Store) -> Vec<&str> = desired::Store::paths;
    let _: fn(&desired::addons::Addon, Vec<Value>) -> anyhow::Result<desired::objects::Bundle, diagnostic::Diagnostic> = desired::addons::Addon::assemble;
    let _: fn(&desired::addons::Addon, anyhow::Error) -> diagnostic::Diagnostic = desired::addons::Addon::problem;
    { fn call(this: &desired::addons::Catalog) -> impl Iterator<Item = &str> { desired::addons::Catalog::names(this) } }
    let _: fn(&desired::addons::Catalog) -> Map<String, Value> = desired::addons::Catalog::variables;
    let _: fn(&desired::addons::Source) -> bool = desired::addons::Source::is_chart;
    let _: fn(&spec::Rule, &str) -> String = desired::gates::check_name;
    let _: fn(&spec::Rule) -> String = desired::gates::completion_key;
    let _: fn(&spec::Cluster, &spec::Node) -> BTreeMap<String, String> = desired::gates::first_labels;
    let _: fn(&spec::Cluster) -> BTreeSet<record::GateMark> = desired::gates::marks;
    let _: fn(&spec::Cluster) -> Vec<(&spec::Rule, &String, &spec::Probe)> = desired::gates::probes;
    let _: fn(&desired::kubeadm::RenderInput) -> digest::Digest = desired::kubeadm::RenderInput::digest;
    let _: fn(&spec::Cluster) -> String = desired::kubeadm::config_path;
    let _: fn(&spec::Cluster) -> String = desired::kubeadm::encryption_path;
    let _: fn(&spec::Cluster) -> String = desired::kubeadm::start_permit;
    let _: fn() -> object::ObjectId = desired::objects::cluster_info;
    let _: fn() -> Vec<object::ObjectId> = desired::objects::join_objects;
    let _: fn(&str, Value) -> Value = desired::objects::note;
    let _: fn(&str) -> object::ObjectId = desired::objects::note_id;
    { fn call(this: &desired::objects::probes::NetworkCheck, index: usize) -> impl Iterator<Item = &String> { desired::objects::probes::NetworkCheck::neighbours(this, index) } }
    let _: fn(&desired::objects::probes::NetworkCheck, &spec::Cluster, &str) -> Vec<Value> = desired::objects::probes::NetworkCheck::objects;
    let _: fn(&str, &str) -> String = desired::objects::probes::pod_name;
    let _: fn(&spec::Cluster, &spec::Proxy) -> BTreeMap<String, String> = desired::proxy_environment;
    let _: fn(&spec::Cluster, &spec::Node) -> String = desired::urls::api_server;
    let _: fn(&spec::Node) -> String = desired::urls::etcd_client;
    let _: fn(&spec::Node) -> String = desired::urls::etcd_peer;
    let _: fn(IpAddr, u16) -> String = desired::urls::https;
}

fn diagnostic() {
    { fn call(message: impl Into<String>) -> diagnostic::Diagnostic { diagnostic::Diagnostic::error(message) } }
    { fn call(message: impl Into<String>) -> diagnostic::Diagnostic { diagnostic::Diagnostic::warning(message) } }
    { fn call(this: diagnostic::Diagnostic, origin: impl Into<Option<diagnostic::Origin>>) -> diagnostic::Diagnostic { diagnostic::Diagnostic::at(this, origin) } }
    { fn call(this: diagnostic::Diagnostic, hint: impl Into<String>) -> diagnostic::Diagnostic { diagnostic::Diagnostic::hint(this, hint) } }
    let _: fn(&mut diagnostic::Diagnostics, diagnostic::Diagnostic) = diagnostic::Diagnostics::push;
    { fn call(this: &diagnostic::Diagnostics) -> impl Iterator<Item = &diagnostic::Diagnostic> { diagnostic::Diagnostics::iter(this) } }
    let _: fn(&diagnostic::Diagnostics) -> bool = diagnostic::Diagnostics::is_empty;
    let _: fn(&diagnostic::Diagnostics) -> bool = diagnostic::Diagnostics::has_errors;
}

fn digest() {
    { fn call(bytes: impl AsRef<[u8]>) -> digest::Digest { digest::Digest::of(bytes) } }
    { fn call(value: &impl Serialize) -> digest::Digest { digest::Digest::of_data(value) } }
    let _: fn(&digest::Digest) -> String = digest::Digest::short;
    let _: fn(&mut digest::Hasher, &[u8]) = digest::Hasher::update;
    let _: fn(digest::Hasher) -> digest::Digest = digest::Hasher::finish;
}

fn encryption() {
    let _: fn(&str) -> Result<(encryption::Form, BTreeMap<encryption::Key, SecretString>), encryption::Unreadable> = encryption::Form::parse;
    { fn call<E>(this: &encryption::Form, secret: impl FnMut(&encryption::Key) -> Result<SecretString, E>) -> Result<String, E> { encryption::Form::render(this, secret) } }
    let _: fn(&encryption::Form) -> Vec<String> = encryption::Form::describe;
}

fn execute() {
    { async fn call(this: &execute::Checker<'static>, check: &desired::objects::probes::NetworkCheck) -> anyhow::Result<usize> { send(execute::Checker::run(this, check)).await } }
    let _: fn(&spec::Cluster) -> execute::Outputs = execute::Outputs::new;
    let _: fn(&execute::Outputs, desired::Root, i64) -> anyhow::Result<()> = execute::Outputs::create_root;
    let _: fn(&execute::Outputs, desired::Root, pki::Pair) -> anyhow::Result<()> = execute::Outputs::add_root;
    let _: fn(&execute::Outputs, &encryption::Key) = execute::Outputs::create_key;
    let _: fn(&execute::Outputs, &str) -> anyhow::Result<()> = execute::Outputs::add_keys;
    let _: fn(&execute::Outputs, &str, observe::Manifests) = execute::Outputs::add_manifests;
    let _: fn(&execute::Outputs, &str, &plan::Content) -> anyhow::Result<SecretString> = execute::Outputs::resolve;
    let _: fn(&execute::Outputs, &desired::Credential, i64) -> anyhow::Result<Vec<execute::FileWrite>> = execute::Outputs::issue;
    let _: fn(&execute::Report) -> bool = execute::Report::succeeded;
    { async fn call(plan: &plan::Plan, context: execute::Context<'_>, observer: impl FnMut(&execute::Event)) -> execute::Report { execute::run(plan, context, observer).await } }
}

fn fleet() {
    { async fn call(connector: &ssh::Connector, targets: &[ssh::Target]) -> anyhow::Result<fleet::Fleet> { send(fleet::Fleet::connect(connector, targets)).await } }
}

fn image() {
    let _: fn(&str) -> String = image::normalise;
    let _: fn(&str) -> Option<Version> = image::version;
    let _: fn(&str) -> Option<Version> = image::version_in;
}

fn inventory() {
    { fn call(this: &inventory::Inventory) -> impl Serialize { inventory::Inventory::listing(this) } }
    { fn call(this: &inventory::Inventory, host: &str) -> Option<impl Serialize> { inventory::Inventory::host_listing(this, host) } }
    let _: for<'s> fn(&'s inventory::Inventory, &str, &str) -> Option<Vec<inventory::Definition<'s>>> = inventory::Inventory::explain;
    { fn call(this: &inventory::Inventory) -> impl Iterator<Item = inventory::Definition<'_>> { inventory::Inventory::definitions(this) } }
    let _: fn(&inventory::Sources) -> Result<inventory::Inventory, diagnostic::Diagnostics> = inventory::Inventory::load;
    let _: fn(&str) -> Result<inventory::Inventory, diagnostic::Diagnostics> = inventory::Inventory::from_yaml;
    let _: fn(&inventory::Inventory) -> &diagnostic::Diagnostics = inventory::Inventory::warnings;
    { fn call(this: &inventory::Inventory) -> impl Iterator<Item = &str> { inventory::Inventory::hosts(this) } }
    let _: fn(&inventory::Inventory, &str) -> Option<diagnostic::Origin> = inventory::Inventory::host_origin;
    let _: for<'s> fn(&'s inventory::Inventory, &str) -> Option<Vec<&'s str>> = inventory::Inventory::group;
    let _: fn(&inventory::Inventory, &str) -> Option<diagnostic::Origin> = inventory::Inventory::group_origin;
    let _: fn(&mut inventory::Inventory, &str, &[String]) -> Result<(), diagnostic::Diagnostics> = inventory::Inventory::add_to_group;
    let _: for<'s> fn(&'s inventory::Inventory, &str) -> Result<Vec<&'s str>, diagnostic::Diagnostic> = inventory::Inventory::select;
    let _: for<'s> fn(&'s inventory::Inventory, &str) -> Option<&'s Path> = inventory::Inventory::directory;
    let _: fn(&inventory::Inventory) -> Vec<SecretString> = inventory::Inventory::secrets;
    let _: fn(&inventory::Raw) -> Value = inventory::Raw::to_json;
    let _: fn(&Arc<inventory::Inventory>, Map<String, Value>, BTreeMap<String, Map<String, Value>>) -> inventory::Variables = inventory::Variables::new;
    let _: fn(&inventory::Variables, &str, &str) -> Result<Option<inventory::Resolved>, inventory::EvalError> = inventory::Variables::get;
    let _: fn(&inventory::Variables, &str, &str) -> Option<diagnostic::Origin> = inventory::Variables::origin;
    { fn call(this: &mut inventory::VaultPasswords, password: impl Into<Vec<u8>>) { inventory::VaultPasswords::push(this, password) } }
    let _: fn(&str) -> PathBuf = inventory::expand_home;
    let _: fn(&Path) -> anyhow::Result<String> = inventory::read_text;
}

fn kubeconfig() {
    let _: fn(&str) -> Option<kubeconfig::Kubeconfig> = kubeconfig::Kubeconfig::parse;
    let _: fn(&kubeconfig::Kubeconfig, &str, &str) -> String = kubeconfig::Kubeconfig::render;
    let _: fn(&str, Value, &str, Value) -> String = kubeconfig::document;
}

fn lock() {
    { async fn call(connections: &BTreeMap<String, ssh::Connection>, purpose: &str) -> Result<lock::Lock, lock::LockError> { send(lock::Lock::acquire(connections, purpose)).await } }
    { async fn call(connections: &BTreeMap<String, ssh::Connection>, purpose: &str, timing: lock::Timing) -> Result<lock::Lock, lock::LockError> { send(lock::Lock::acquire_with(connections, purpose, timing)).await } }
    let _: fn(&lock::Lock, &str) -> String = lock::Lock::guard;
    { async fn call(this: &lock::Lock, node: &str) { send(lock::Lock::give_up(this, node)).await } }
    { async fn call(this: &lock::Lock, node: &str, connection: &ssh::Connection) -> Result<(), lock::LockError> { send(lock::Lock::take_again(this, node, connection)).await } }
    { async fn call(this: &lock::Lock) { send(lock::Lock::release(this)).await } }
}

fn object() {
    let _: fn(&Value) -> object::ObjectId = object::ObjectId::of;
    let _: fn(&object::ObjectId) -> Value = object::ObjectId::stub;
    let _: fn(&object::ObjectId) -> &str = object::ObjectId::group;
    let _: fn(&object::ObjectId) -> object::ObjectId = object::ObjectId::unversioned;
    let _: fn(&object::ObjectId) -> bool = object::ObjectId::is_workload;
    let _: fn(&object::ObjectId) -> bool = object::ObjectId::is_foundation;
    let _: fn(&object::ObjectId) -> bool = object::ObjectId::may_hold_data;
    let _: fn(&object::ObjectId) -> bool = object::ObjectId::is_built_in;
    let _: fn(&object::ObjectId) -> bool = object::ObjectId::is_of_global_kind;
    let _: fn(&Value) -> anyhow::Result<()> = object::check;
    { fn call(object: &mut Value) -> impl Iterator<Item = &mut Value> { object::containers(object) } }
    { fn call(list: &Value) -> impl Iterator<Item = &Value> { object::items(list) } }
    { fn call(objects: impl IntoIterator<Item = Value>) -> Value { object::list(objects) } }
    let _: fn(&mut Value) -> Option<&mut Value> = object::pod_spec;
    let _: fn(Value) -> Value = object::without_bookkeeping;
}

fn observe() {
    let _: fn(&[u8]) -> observe::Contents = observe::Contents::new;
    let _: fn(SystemTime) -> observe::NodeState = observe::NodeState::bare;
    let _: for<'s> fn(&'s observe::NodeState, &str) -> Option<&'s str> = observe::NodeState::text;
    let _: fn(&observe::NodeState, &str) -> bool = observe::NodeState::is_active;
    let _: fn(&observe::NodeState, &str, SystemTime) -> bool = observe::NodeState::is_newer;
    let _: fn(&observe::Observed) -> Option<&observe::Membership> = observe::Observed::membership;
    let _: fn(&observe::Observed) -> Option<&switch::Progress> = observe::Observed::switch;
    let _: fn(&observe::Observed) -> bool = observe::Observed::is_out_of_space;
    let _: fn(&observe::Observed) -> bool = observe::Observed::has_served;
    let _: fn(&[Value], &[Value]) -> observe::Workloads = observe::Workloads::of;
    { async fn call(fleet: &fleet::Fleet) -> anyhow::Result<observe::Answers<observe::Facts>> { send(observe::facts(fleet)).await } }
    { async fn call(fleet: &fleet::Fleet, desired: &desired::Desired, facts: &observe::Answers<observe::Facts>) -> anyhow::Result<observe::Observed> { send(observe::observe(fleet, desired, facts)).await } }
    let _: fn(&str, RangeInclusive<SystemTime>) -> anyhow::Result<observe::Facts> = observe::parse_facts;
    let _: fn(&spec::Cluster, &desired::Setup, &observe::Facts) -> BTreeSet<String> = observe::paths;
    { async fn call(fleet: &fleet::Fleet, cluster: &spec::Cluster) -> anyhow::Result<Option<switch::Progress>> { send(observe::switch_progress(fleet, cluster)).await } }
    { async fn call(fleet: &fleet::Fleet, cluster: &spec::Cluster) -> anyhow::Result<observe::Workloads> { send(observe::workloads(fleet, cluster)).await } }
}

fn patch() {
    let _: fn(&mut Value, &[spec::Patch]) -> Result<(), String> = patch::apply;
}

fn pki() {
    let _: fn(&str, spec::KeyAlgorithm, i64, Duration) -> Result<pki::Authority, pki::Error> = pki::Authority::create;
    let _: fn(pki::Pair) -> Result<pki::Authority, pki::Error> = pki::Authority::load;
    let _: fn(&pki::Authority) -> &pki::Pair = pki::Authority::pair;
    let _: fn(&pki::Authority, &pki::Profile, spec::KeyAlgorithm, i64, Duration) -> Result<pki::Pair, pki::Error> = pki::Authority::issue;
    let _: fn(&str) -> Result<pki::Certificate, pki::Error> = pki::Certificate::parse;
    let _: fn(&pki::Certificate, &pki::Certificate) -> bool = pki::Certificate::is_signed_by;
    let _: fn(&Value) -> Option<pki::ServingRequest> = pki::ServingRequest::of;
    let _: fn(&pki::ServingRequest, &[String]) -> Result<(), String> = pki::ServingRequest::check;
    let _: fn(&str) -> Result<digest::Digest, pki::Error> = pki::public_key_digest;
    let _: fn() -> SecretString = pki::random_key;
    let _: fn(spec::KeyAlgorithm) -> Result<pki::Pair, pki::Error> = pki::service_account_pair;
}

fn plan() {
    let _: fn(&plan::FlagEdits, &str) -> String = plan::FlagEdits::apply;
    let _: for<'a> fn(&'a str, &str) -> Option<&'a str> = plan::FlagEdits::value;
    let _: fn(&plan::Operation) -> bool = plan::Operation::is_read_only;
    { fn call(this: &plan::Plan) -> impl Iterator<Item = (plan::StepId, &plan::Step)> { plan::Plan::steps(this) } }
    let _: fn(&plan::Plan) -> bool = plan::Plan::has_changes;
    let _: fn(&plan::Plan) -> bool = plan::Plan::needs_consent;
    let _: fn(&plan::Plan) -> BTreeSet<&'static str> = plan::Plan::hazards;
    { fn call(this: &plan::Plan, id: plan::StepId) -> impl Iterator<Item = plan::StepId> { plan::Plan::predecessors(this, id) } }
    let _: fn(&plan::Plan) -> digest::Digest = plan::Plan::digest;
    let _: fn(&plan::Step, plan::Class) -> bool = plan::Step::disrupts;
    { fn call(node: &str, topic: &str, title: impl Into<String>) -> plan::Step { plan::Step::on(node, topic, title) } }
    { fn call(host: &str, topic: &str, title: impl Into<String>) -> plan::Step { plan::Step::through(host, topic, title) } }
    { fn call(topic: &str, title: impl Into<String>) -> plan::Step { plan::Step::local(topic, title) } }
    let _: fn() -> plan::Step = plan::Step::barrier;
    let _: fn(plan::Step, plan::Kind) -> plan::Step = plan::Step::kind;
    let _: fn(plan::Step, &str) -> plan::Step = plan::Step::about;
    { fn call(this: plan::Step, reason: impl Into<String>) -> plan::Step { plan::Step::because(this, reason) } }
    let _: fn(plan::Step, plan::Operation) -> plan::Step = plan::Step::doing;
    { fn call(this: &mut plan::Step, reason: impl Into<String>) { plan::Step::reason(this, reason) } }
    { fn call(this: &mut plan::Step, action: plan::Action, target: impl Into<String>, detail: plan::Detail) { plan::Step::change(this, action, target, detail) } }
    let _: fn(&plan::Step) -> bool = plan::Step::is_empty;
    let _: fn(&plan::Step) -> String = plan::Step::label;
    let _: fn(&desired::Desired, &observe::Observed, &adoption::Handover) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::adopt;
    let _: fn(&desired::Desired, &observe::Observed) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::defragmentation;
    let _: fn(&plan::gates::Verdict<'static>) -> bool = plan::gates::Verdict::holds_node;
    let _: for<'a> fn(&'a desired::Desired, &'a observe::Observed) -> BTreeMap<&'a str, Vec<plan::gates::Verdict<'a>>> = plan::gates::verdicts;
    let _: for<'a> fn(&'a desired::Desired, &'a observe::Observed, desired::Root) -> Result<(&'a str, &'a str), diagnostic::Diagnostic> = plan::held_root;
    let _: fn(&plan::Plan, &desired::Desired, &observe::Observed) -> Result<(), diagnostic::Diagnostics> = plan::lint;
    let _: fn(&desired::Desired, &observe::Observed) -> desired::objects::probes::NetworkCheck = plan::network_check;
    let _: fn(&desired::Desired, &observe::Observed, &plan::Scope) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::plan;
    let _: fn(&desired::Desired, &observe::Observed, &plan::switch::Switch) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::plan_switch;
    let _: fn(&desired::Desired, &observe::Observed, Option<&BTreeSet<String>>, &plan::Reboot) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::reboots;
    let _: fn(&desired::Desired, &observe::Observed, &[String]) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::removal;
    let _: fn(&desired::Desired, &observe::Observed) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::reset;
    let _: fn(&desired::Desired, &observe::Observed, plan::Origin<'_>) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::restore;
    let _: fn(&desired::Desired, &observe::Observed) -> Result<plan::Plan, diagnostic::Diagnostics> = plan::rollback;
    let _: fn(&observe::Observed) -> Option<spec::Fabric> = plan::running_network;
    let _: fn(&desired::Desired, &observe::Observed, observe::Workloads, bool) -> Result<Option<plan::switch::Switch>, diagnostic::Diagnostics> = plan::switch::Switch::new;
    let _: fn(&desired::Desired, &observe::Observed, switch::Progress, BTreeMap<String, String>) -> plan::Plan = plan::switch::after_failure;
    let _: fn(&str, &spec::Network) -> Result<(), diagnostic::Diagnostic> = plan::switch::check_request;
    let _: fn(&desired::Desired, &observe::Observed) -> plan::Plan = plan::switch::cleanup;
}

fn preflight() {
    let _: fn(&preflight::Dial<'static>) -> SocketAddr = preflight::Dial::address;
    let _: fn(&str) -> preflight::Examination = preflight::Examination::parse;
    let _: for<'a> fn(&'a desired::Desired, &'a BTreeMap<String, observe::Facts>) -> Vec<preflight::Dial<'a>> = preflight::dials;
    { async fn call(fleet: &fleet::Fleet, desired: &desired::Desired, facts: &BTreeMap<String, observe::Facts>) -> anyhow::Result<BTreeMap<String, preflight::Examination>> { send(preflight::examine(fleet, desired, facts)).await } }
    let _: fn(&desired::Desired, &BTreeMap<String, observe::Facts>, &BTreeMap<String, preflight::Examination>, &mut observe::Observed) -> Vec<diagnostic::Diagnostic> = preflight::judge;
}

fn record() {
    let _: fn(&mut record::Owned, &record::Owned) = record::Owned::extend;
    let _: fn(&record::Peer, Option<&record::Removal>) -> bool = record::Peer::is_void;
    let _: fn(&record::Record, &record::Removals) -> bool = record::Record::is_void;
    let _: fn(&str) -> anyhow::Result<record::Record> = record::Record::parse;
    let _: fn(&record::Record) -> bool = record::Record::is_applied;
    let _: fn(&record::Record) -> String = record::Record::to_text;
    let _: fn(&str) -> anyhow::Result<record::Upgrade> = record::Upgrade::parse;
    let _: fn(&record::Upgrade) -> String = record::Upgrade::to_text;
    { fn call<'a>(records: impl Iterator<Item = &'a record::Record>) -> record::Removals { record::removals(records) } }
}

fn remote() {
    let _: fn(&spec::Cluster, &spec::Node, &str) -> remote::Script = remote::Script::for_node;
    let _: for<'s> fn(&'s mut remote::Script, &str) -> &'s mut remote::Script = remote::Script::code;
    { fn call<'s, W: AsRef<str>>(this: &'s mut remote::Script, function: &str, words: impl IntoIterator<Item = W>) -> &'s mut remote::Script { remote::Script::call(this, function, words) } }
    let _: for<'s> fn(&'s mut remote::Script, &str) -> &'s mut remote::Script = remote::Script::pipe;
    let _: for<'s> fn(&'s mut remote::Script, &desired::kubeadm::RenderInput) -> &'s mut remote::Script = remote::Script::render_input;
    let _: fn(&remote::Script) -> &str = remote::Script::as_str;
    let _: fn(&str) -> anyhow::Result<Vec<u8>> = remote::decode;
    let _: fn(&str) -> anyhow::Result<String> = remote::decode_text;
    { fn call(output: &str) -> impl Iterator<Item = Vec<&str>> { remote::lines(output) } }
    let _: fn(&str) -> String = remote::sysctl_path;
}

fn shell() {
    let _: fn(&str) -> String = shell::quote;
}

fn spec() {
    let _: fn(String, digest::Digest) -> spec::Artifact = spec::Artifact::named_after;
    let _: fn(spec::BatchSize, usize) -> usize = spec::BatchSize::among;
    let _: fn(spec::Check) -> &'static str = spec::Check::name;
    { fn call(this: &spec::Cluster) -> impl Iterator<Item = &spec::Node> { spec::Cluster::control_plane_nodes(this) } }
    { fn call(this: &spec::Cluster) -> impl Iterator<Item = &spec::Node> { spec::Cluster::etcd_nodes(this) } }
    { fn call(this: &spec::Cluster) -> impl Iterator<Item = &spec::Node> { spec::Cluster::load_balancer_nodes(this) } }
    { fn call(this: &spec::Cluster) -> impl Iterator<Item = &spec::Node> { spec::Cluster::kubernetes_nodes(this) } }
    let _: fn(&spec::Cluster) -> record::Identity = spec::Cluster::identity;
    let _: fn(&str) -> Option<&'static spec::Distribution> = spec::Distribution::find;
    let _: fn(&str, &str) -> Option<&'static spec::OsFamily> = spec::Distribution::family_of;
    let _: fn(&spec::Distribution, &str) -> bool = spec::Distribution::supports;
    let _: fn() -> String = spec::Distribution::list;
    let _: fn(&spec::Endpoint) -> String = spec::Endpoint::authority;
    let _: fn(&spec::Endpoint) -> String = spec::Endpoint::url;
    let _: fn(&spec::Endpoint) -> Option<IpAddr> = spec::Endpoint::address;
    let _: fn(&Version, &Version) -> Option<Version> = spec::Etcd::stepping_stone;
    let _: fn(&spec::Etcd) -> &Version = spec::Etcd::final_version;
    let _: fn(&spec::Images, spec::Roles, &Version, bool, bool) -> Vec<String> = spec::Images::on;
    let _: fn(spec::NetworkMode) -> &'static str = spec::NetworkMode::name;
    let _: fn(spec::NetworkPlugin) -> &'static str = spec::NetworkPlugin::name;
    let _: fn(spec::NetworkPlugin) -> &'static [(spec::NetworkMode, &'static [&'static str])] = spec::NetworkPlugin::modes;
    let _: fn(spec::NetworkPlugin) -> bool = spec::NetworkPlugin::enforces_policies;
    let _: fn(&spec::Node) -> record::Peer = spec::Node::as_peer;
    let _: fn(&spec::Node) -> IpAddr = spec::Node::address;
    let _: fn(&spec::Node) -> Vec<String> = spec::Node::names;
    let _: fn(&spec::Node) -> IpAddr = spec::Node::access_address;
    let _: for<'a> fn(&spec::OsFamily, &'a str) -> &'a str = spec::OsFamily::package;
    let _: fn(&spec::OsFamily, &str) -> Option<String> = spec::OsFamily::modules_package;
    let _: fn(spec::PackageManager) -> &'static str = spec::PackageManager::name;
    { fn call(this: &spec::Readiness) -> impl Iterator<Item = &spec::Rule> { spec::Readiness::enforced(this) } }
    let _: fn(&spec::Report) -> Result<(), diagnostic::Diagnostics> = spec::Report::refusal;
    let _: fn(&spec::Report, bool) -> String = spec::Report::account;
    let _: fn(spec::Roles) -> bool = spec::Roles::kubernetes;
    let _: fn(&spec::Selector, &BTreeMap<String, String>) -> bool = spec::Selector::matches;
    let _: fn(&spec::Selector, &spec::Selector) -> bool = spec::Selector::overlaps;
    { fn call(this: &spec::Selector) -> impl Iterator<Item = &String> { spec::Selector::keys(this) } }
    let _: fn(&mut spec::Supply, &spec::Published) -> BTreeMap<String, spec::Versioned> = spec::Supply::pin;
    let _: fn(&spec::Taint) -> String = spec::Taint::id;
    let _: fn(&mut spec::Cluster, &Arc<inventory::Inventory>, Map<String, Value>) -> Result<(), diagnostic::Diagnostic> = spec::add_addon_variables;
    let _: fn(&mut spec::Cluster, &Arc<inventory::Inventory>, &BTreeMap<String, observe::Facts>, Map<String, Value>, digest::Digest) -> Result<(), diagnostic::Diagnostic> = spec::add_role_variables;
    let _: fn(&Arc<inventory::Inventory>, &BTreeMap<String, observe::Facts>) -> Result<spec::Cluster, diagnostic::Diagnostics> = spec::cluster;
    let _: fn() -> Value = spec::inventory_schema;
    let _: fn(&Arc<inventory::Inventory>, spec::Architecture) -> Result<Vec<spec::Needs>, diagnostic::Diagnostics> = spec::needs;
    let _: fn(inventory::Inventory) -> Result<Arc<inventory::Inventory>, diagnostic::Diagnostics> = spec::prepare;
    let _: fn() -> String = spec::reference;
    let _: fn(&str) -> Vec<u64> = spec::release_numbers;
    let _: fn(&Arc<inventory::Inventory>) -> Vec<SecretString> = spec::secrets;
    let _: fn(&spec::Cluster) -> Vec<SecretString> = spec::secrets_of_roles;
    let _: fn(&Arc<inventory::Inventory>) -> Option<spec::Cluster> = spec::sketch;
    let _: fn(&Arc<inventory::Inventory>, &spec::Login) -> Result<Vec<ssh::Target>, diagnostic::Diagnostics> = spec::targets;
    let _: fn(&Arc<inventory::Inventory>) -> spec::Report = spec::validate;
    let _: fn() -> Value = spec::variables_schema;
}

fn ssh() {
    let _: fn(&str) -> Result<ssh::Arguments, String> = ssh::Arguments::parse;
    { async fn call(this: &ssh::Connection, script: &str, deadline: Duration) -> Result<ssh::Output, ssh::Error> { send(ssh::Connection::run(this, script, deadline)).await } }
    { async fn call(this: &ssh::Connection, script: &str, input: impl AsyncRead + Unpin + Send, deadline: Duration) -> Result<ssh::Output, ssh::Error> { send(ssh::Connection::run_with_input(this, script, input, deadline)).await } }
    let _: fn(ssh::Options) -> Result<ssh::Connector, ssh::Error> = ssh::Connector::new;
    let _: fn(ssh::Options, ssh::Environment) -> Result<ssh::Connector, ssh::Error> = ssh::Connector::in_environment;
    { async fn call(this: &ssh::Connector, target: &ssh::Target) -> Result<ssh::Connection, ssh::Error> { send(ssh::Connector::connect(this, target)).await } }
    let _: fn() -> ssh::Environment = ssh::Environment::of_this_process;
    let _: fn() -> String = ssh::Environment::operator;
    let _: fn(&ssh::Error) -> bool = ssh::Error::is_unreachable;
}

fn survey() {
    { async fn call(inventory: &Arc<inventory::Inventory>, roles: &desired::Library, fleet: &fleet::Fleet, bundle: Option<&bundle::Bundle>, assume: impl survey::Assumption) -> anyhow::Result<survey::Survey> { survey::Survey::take(inventory, roles, fleet, bundle, assume).await } }
    let _: fn(&survey::Survey) -> bool = survey::Survey::is_last_applied;
    let _: fn(&survey::Survey) -> anyhow::Result<SecretString> = survey::Survey::admin_kubeconfig;
    let _: fn(&survey::Survey) -> Vec<(String, String, pki::Certificate)> = survey::Survey::certificates;
}

fn switch() {
    let _: fn(spec::Fabric, spec::Fabric) -> switch::Progress = switch::Progress::new;
    let _: fn(&Value) -> anyhow::Result<switch::Progress> = switch::Progress::of;
    let _: fn(&switch::Progress) -> Value = switch::Progress::note;
    { fn call(this: &switch::Progress) -> impl Iterator<Item = switch::Phase> { switch::Progress::finished(this) } }
    let _: fn(&switch::Progress) -> bool = switch::Progress::has_begun;
}

fn text() {
    let _: fn(&mut text::Pool, &mut text::Text) = text::Pool::share;
    let _: fn(&text::Text) -> digest::Digest = text::Text::digest;
    let _: fn(&text::Text) -> &str = text::Text::as_str;
}

fn yaml() {
    let _: fn(&str) -> anyhow::Result<Vec<Value>> = yaml::objects;
    { fn call(document: &impl Serialize) -> String { yaml::to_string(document) } }
}
