//! The traits that the release's public types implement, and those that a user can implement.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::ops::Deref;
use std::str::FromStr;

use bootstrap::{adoption, artifacts, backup, bundle, desired, diagnostic, digest, encryption, execute, fleet, inventory, kubeconfig, lock, object, observe, pki, plan, preflight, record, remote, spec, ssh, survey, switch, text};
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$type>();
    }};
}

fn adoption() {
    implements!(adoption::Foreign: Send + Sync);
    implements!(adoption::Handover: Send + Sync);
}

fn artifacts() {
    implements!(artifacts::Cache: Debug + Send + Sync);
    implements!(artifacts::Cached: Clone + Debug + Send + Sync);
    implements!(artifacts::Error: Clone + Debug + Display + Send + Sync + std::error::Error);
    implements!(artifacts::Extent: Clone + Copy + Debug + Send + Sync);
    implements!(artifacts::Packed: Clone + Debug + Send + Sync);
    implements!(artifacts::Registries: Default + Send + Sync);
}

fn backup() {
    implements!(backup::Backup: Send + Sync);
    implements!(backup::Extent: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(backup::Index: DeserializeOwned + Send + Serialize + Sync);
    implements!(backup::KeyPair: DeserializeOwned + Send + Serialize + Sync);
    implements!(String: From<backup::Secret>);
    implements!(backup::Secret: Clone + DeserializeOwned + From<String> + Send + Serialize + Sync);
    implements!(backup::Snapshot: Clone + Send + Sync);
}

fn bundle() {
    implements!(bundle::Bundle: Debug + Send + Sync);
    implements!(bundle::Contents: Send + Sync);
    implements!(bundle::Index: Debug + Default + DeserializeOwned + Send + Serialize + Sync);
    implements!(bundle::Member: Debug + DeserializeOwned + Send + Serialize + Sync);
}

fn desired() {
    implements!(desired::Binaries: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(desired::Command: Clone + Debug + Send + Sync);
    implements!(desired::Component: Clone + Copy + Debug + Display + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(desired::Credential: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(desired::Desired: Clone + Send + Sync);
    implements!(desired::File: Clone + Debug + Send + Sync);
    implements!(desired::Library: Send + Sync);
    implements!(desired::Mode: Clone + Copy + Debug + Display + Eq + PartialEq + Send + Serialize + Sync);
    implements!(desired::Placement: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(desired::Pod: Clone + Debug + Send + Sync);
    implements!(desired::Resource: Clone + Debug + Send + Sync);
    implements!(desired::Role: Clone + Debug + Send + Sync);
    implements!(desired::RoleSources: Clone + Debug + Default + Send + Sync);
    implements!(desired::Rollout: Clone + Copy + Debug + Default + DeserializeOwned + Eq + PartialEq + Send + Sync);
    implements!(desired::Root: Clone + Copy + Debug + DeserializeOwned + Display + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(desired::RootCopy: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(desired::Service: Clone + Debug + Send + Sync);
    implements!(desired::Setup: Clone + Debug + Send + Sync);
    implements!(desired::StaticPod: Clone + Debug + Send + Sync);
    implements!(desired::Store: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(desired::addons::Addon: Clone + Debug + Send + Sync);
    implements!(desired::addons::Catalog: Send + Sync);
    implements!(desired::addons::Source: Clone + Debug + Send + Sync);
    implements!(desired::kubeadm::RenderInput: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(desired::objects::Bundle: Clone + Debug + Default + Send + Sync);
    implements!(desired::objects::probes::NetworkCheck: Clone + Debug + PartialEq + Send + Serialize + Sync);
}

fn diagnostic() {
    implements!(diagnostic::Diagnostics: From<diagnostic::Diagnostic>);
    implements!(diagnostic::Diagnostics: Extend<diagnostic::Diagnostic>);
    implements!(diagnostic::Diagnostic: Clone + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + Send + Sync + std::error::Error);
    implements!(diagnostic::Diagnostics: Clone + Debug + Default + Display + Eq + Extend<diagnostic::Diagnostic> + From<diagnostic::Diagnostic> + IntoIterator + PartialEq + Send + Sync + std::error::Error);
    implements!(diagnostic::Origin: Clone + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + Send + Sync);
    implements!(diagnostic::Severity: Clone + Copy + Debug + Eq + Hash + Ord + PartialEq + PartialOrd + Send + Sync);
}

fn digest() {
    implements!(String: From<digest::Digest>);
    implements!(digest::Digest: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Hash + Ord + PartialEq + PartialOrd + Send + Serialize + Sync + TryFrom<String>);
    implements!(digest::Hasher: Default + Send + Sync);
    implements!(digest::InvalidDigest: Debug + Display + Send + Sync + std::error::Error);
}

fn encryption() {
    implements!(encryption::Form: Clone + Debug + Default + Eq + PartialEq + Send + Serialize + Sync);
    implements!(encryption::Key: Clone + Debug + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(encryption::Unreadable: Debug + Eq + PartialEq + Send + Sync);
}

fn execute() {
    implements!(execute::Checker<'static>: Send + Sync);
    implements!(execute::Context<'static>: Send + Sync);
    implements!(execute::Event: Clone + Debug + Send + Sync);
    implements!(execute::FileWrite: Send + Sync);
    implements!(execute::Outcome: Clone + Debug + Send + Sync);
    implements!(execute::Outputs: Clone + Send + Sync);
    implements!(execute::Report: Debug + Default + Send + Sync);
}

fn fleet() {
    implements!(fleet::Fleet: Clone + Default + Send + Sync);
}

fn inventory() {
    implements!(inventory::Definition<'static>: Clone + Copy + Debug + Send + Sync);
    implements!(inventory::EvalError: Clone + Debug + Display + Eq + PartialEq + Send + Sync + std::error::Error);
    implements!(inventory::Inventory: Clone + Debug + Default + Send + Sync);
    implements!(inventory::Raw: Clone + Debug + Send + Serialize + Sync);
    implements!(inventory::Resolved: Clone + Debug + PartialEq + Send + Sync);
    implements!(inventory::Sources: Clone + Default + Send + Sync);
    implements!(inventory::Variables: Clone + Send + Sync);
    implements!(inventory::VaultPasswords: Clone + Debug + Default + Send + Sync);
}

fn kubeconfig() {
    implements!(kubeconfig::Kubeconfig: Send + Sync);
}

fn lock() {
    implements!(lock::Lock: Send + Sync);
    implements!(lock::LockError: Debug + Display + From<ssh::Error> + Send + Sync + std::error::Error);
    implements!(lock::Timing: Clone + Copy + Debug + Default + Send + Sync);
}

fn object() {
    implements!(object::ObjectId: Clone + Debug + DeserializeOwned + Display + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
}

fn observe() {
    implements!(observe::Answers<String>: Send + Sync);
    implements!(observe::ApiState: Clone + Debug + Default + Send + Sync);
    implements!(observe::Contents: Clone + Debug + Send + Sync);
    implements!(observe::EtcdStatus: Clone + Debug + Send + Sync);
    implements!(observe::Facts: Clone + Debug + Default + Eq + PartialEq + Send + Sync);
    implements!(observe::FileState: Clone + Debug + Send + Sync);
    implements!(observe::Member: Clone + Debug + Eq + PartialEq + Send + Sync);
    implements!(observe::Membership: Clone + Debug + Eq + PartialEq + Send + Sync);
    implements!(observe::Metadata: Clone + Debug + Send + Sync);
    implements!(observe::NodeObject: Clone + Debug + Default + Send + Sync);
    implements!(observe::NodeState: Clone + Debug + Send + Sync);
    implements!(observe::Observed: Clone + Debug + Send + Sync);
    implements!(observe::Pod: Clone + Debug + Send + Sync);
    implements!(observe::Program: Clone + Debug + Send + Sync);
    implements!(observe::Receipt: Clone + Debug + Send + Sync);
    implements!(observe::Rendering: Clone + Debug + PartialEq + Send + Sync);
    implements!(observe::SystemFacts: Clone + Debug + Default + Eq + PartialEq + Send + Sync);
    implements!(observe::Unit: Clone + Debug + Default + Send + Sync);
    implements!(observe::Workloads: Clone + Debug + Default + Send + Sync);
}

fn pki() {
    implements!(pki::Authority: Debug + Send + Sync);
    implements!(pki::Certificate: Clone + Debug + Eq + PartialEq + Send + Sync);
    implements!(pki::Error: Debug + Display + From<rcgen::Error> + Send + Sync + std::error::Error);
    implements!(pki::Pair: Clone + Debug + Send + Sync);
    implements!(pki::Profile: Clone + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(pki::ServingRequest: Clone + Debug + Send + Sync);
}

fn plan() {
    implements!(plan::Action: Clone + Copy + Debug + Eq + Hash + PartialEq + Send + Serialize + Sync);
    implements!(plan::Belongings: Clone + Debug + Default + PartialEq + Send + Serialize + Sync);
    implements!(plan::Change: Clone + Debug + Eq + Hash + PartialEq + Send + Serialize + Sync);
    implements!(plan::Class: Clone + Copy + Debug + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(plan::Content: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::Detail: Clone + Debug + Eq + Hash + PartialEq + Send + Serialize + Sync);
    implements!(plan::Disruption: Clone + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(plan::Edge: Clone + Copy + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(plan::Expect: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::FlagEdits: Clone + Debug + Default + PartialEq + Send + Serialize + Sync);
    implements!(plan::Kind: Clone + Copy + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(plan::Lifecycle: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::NodeUpdate: Clone + Debug + Default + PartialEq + Send + Serialize + Sync);
    implements!(plan::Operation: Clone + Debug + From<plan::Recovery> + From<plan::SwitchOperation> + PartialEq + Send + Serialize + Sync);
    implements!(plan::Origin<'static>: Clone + Copy + Display + Send + Sync);
    implements!(plan::Plan: Clone + Debug + Default + Send + Sync);
    implements!(plan::Reboot: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::Operation: From<plan::Recovery>);
    implements!(plan::Recovery: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::Scope: Clone + Debug + Default + Eq + PartialEq + Send + Sync);
    implements!(plan::ServiceAction: Clone + Copy + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(plan::Step: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::Operation: From<plan::SwitchOperation>);
    implements!(plan::SwitchOperation: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::Undo: Clone + Debug + Default + PartialEq + Send + Serialize + Sync);
    implements!(plan::Unpack: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(plan::gates::Unmet<'static>: Send + Sync);
    implements!(plan::gates::Verdict<'static>: Send + Sync);
    implements!(plan::switch::Switch: Send + Sync);
}

fn preflight() {
    implements!(preflight::Dial<'static>: Send + Sync);
    implements!(preflight::Examination: Clone + Debug + Default + Send + Sync);
}

fn record() {
    implements!(record::GateMark: Clone + Debug + DeserializeOwned + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(record::Identity: Clone + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(record::Owned: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(record::Peer: Clone + Debug + Default + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(record::Record: Clone + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(record::Release: Clone + Debug + DeserializeOwned + Display + Eq + PartialEq + Send + Serialize + Sync);
    implements!(record::Removal: Clone + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(record::Upgrade: Clone + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
}

fn remote() {
    implements!(remote::Script: Default + Send + Sync);
}

fn spec() {
    implements!(spec::Accounts: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Addons: Clone + Debug + Default + Send + Sync);
    implements!(spec::Admin: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Architecture: Clone + Copy + Debug + DeserializeOwned + Display + Eq + FromStr + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(spec::Artifact: Clone + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Balancer: Clone + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::BatchSize: Clone + Copy + Debug + Send + Serialize + Sync);
    implements!(spec::Certificates: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Check: Clone + Copy + Debug + DeserializeOwned + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(spec::Cluster: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Component: Clone + Debug + Default + Send + Serialize + Sync);
    implements!(spec::Condition: Clone + Debug + DeserializeOwned + Send + Serialize + Sync);
    implements!(spec::Containerd: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::ControlPlane: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Distribution: Send + Sync);
    implements!(spec::Dns: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Draining: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Encryption: Clone + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Endpoint: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Enforcement: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Etcd: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Eviction: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(spec::ExtraCas: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Fabric: Clone + Copy + Debug + DeserializeOwned + Display + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Firewall: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::ImageSource: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Images: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::KeyAlgorithm: Clone + Copy + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::KubeVip: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Kubelet: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Login: Clone + Default + Send + Sync);
    implements!(spec::Machine: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Needs: Send + Sync);
    implements!(spec::Network: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::NetworkMode: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::NetworkPlugin: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Node: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::NodeMarks: Default + Send + Sync);
    implements!(spec::Operator: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::OsFamily: Debug + Send + Serialize + Sync);
    implements!(spec::PackageManager: Clone + Copy + Debug + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Patch: Clone + Debug + PartialEq + Send + Serialize + Sync);
    implements!(spec::Paths: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Preflight: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Probe: Clone + Debug + DeserializeOwned + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Proxy: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Readiness: Clone + Debug + Default + Send + Serialize + Sync);
    implements!(spec::RegistryLogin: Send + Sync);
    implements!(spec::Report: Clone + Debug + Default + Send + Sync);
    implements!(spec::Requirement: Clone + Debug + DeserializeOwned + Send + Serialize + Sync);
    implements!(spec::Resolver: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Roles: Clone + Copy + Debug + Default + Eq + PartialEq + Send + Serialize + Sync);
    implements!(spec::Rule: Clone + Debug + DeserializeOwned + Send + Serialize + Sync);
    implements!(spec::Runtime: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Runtimes: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Selector: Clone + Debug + Default + DeserializeOwned + Send + Serialize + Sync);
    implements!(spec::Snapshots: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Status: Clone + Copy + Debug + DeserializeOwned + Eq + From<bool> + PartialEq + Send + Serialize + Sync + TryFrom<Value>);
    implements!(spec::Supply: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::System: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Taint: Clone + Debug + DeserializeOwned + Display + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(spec::TimeSync: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Unpinned: Clone + Debug + Send + Sync);
    implements!(spec::Versioned: Clone + Debug + Send + Serialize + Sync);
    implements!(spec::Volume: Clone + Debug + Send + Serialize + Sync);
}

fn ssh() {
    implements!(ssh::Arguments: Clone + Debug + Default + Eq + PartialEq + Send + Sync);
    implements!(ssh::Connection: Clone + Send + Sync);
    implements!(ssh::Connector: Send + Sync);
    implements!(ssh::Environment: Clone + Send + Sync);
    implements!(lock::LockError: From<ssh::Error>);
    implements!(ssh::Error: Clone + Debug + Display + Send + Sync + std::error::Error);
    implements!(ssh::Options: Clone + Debug + Default + Send + Sync);
    implements!(ssh::Output: Clone + Debug + Default + Send + Sync);
    implements!(ssh::Target: Clone + Debug + Default + Send + Sync);
    { struct Own; impl ssh::Terminal for Own { fn ask(&self, _: &str) -> Option<String> { unreachable!() } fn ask_secret(&self, _: &str) -> Option<SecretString> { unreachable!() } } }
}

fn survey() {
    implements!(fn(&mut BTreeMap<String, observe::Facts>) -> (): survey::Assumption);
    implements!(survey::Survey: Send + Sync);
}

fn switch() {
    implements!(switch::Phase: Clone + Copy + Debug + DeserializeOwned + Display + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(switch::Pods: Clone + Debug + DeserializeOwned + Eq + Ord + PartialEq + PartialOrd + Send + Serialize + Sync);
    implements!(switch::Progress: Clone + Debug + DeserializeOwned + PartialEq + Send + Serialize + Sync);
    implements!(switch::Webhook: Clone + Debug + DeserializeOwned + PartialEq + Send + Serialize + Sync);
}

fn text() {
    implements!(text::Pool: Default + Send + Sync);
    implements!(text::Text: Clone + Debug + Default + Deref + Eq + From<&'static str> + From<String> + Hash + PartialEq + Send + Serialize + Sync);
}
