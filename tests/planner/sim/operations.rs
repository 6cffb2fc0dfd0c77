//! What each operation does to the world, and when it fails.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde_json::json;

use super::guard::Doubt;
use super::machine::{USER, metadata};
use super::{World, kubeadm, manifest_path};
use bootstrap::base::digest::Digest;
use bootstrap::desired::gates::SERVING_CERTIFICATE;
use bootstrap::desired::{Binaries, Component, Placement, objects};
use bootstrap::execute::Outputs;
use bootstrap::k8s::object::ObjectId;
use bootstrap::k8s::pki::Pair;
use bootstrap::model::Cluster;
use bootstrap::plan::{Operation, ServiceAction};
use bootstrap::state::{FileState, Program, Receipt};

/// What lives on the operator's machine for one run.
pub struct Operator<'a> {
    pub cluster: &'a Cluster,
    pub outputs: Outputs,
    pub downloads: BTreeSet<Digest>,
    /// Of the step whose turn it is.
    pub doubt: Doubt,
}

/// Whether the operation tries again until its deadline.
pub fn is_patient(operation: &Operation) -> bool {
    use Operation::*;
    matches!(
        operation,
        AwaitService { .. }
            | AwaitHealthy(_)
            | AwaitEndpoint
            | AwaitReady { .. }
            | AwaitRollout(_)
            | ApproveServing { .. }
            | CheckNetwork(_)
            | RequireOthers { .. }
            | StopPod(_)
            | RemoveMember { .. }
            | AddLearner { .. }
            | PromoteLearner { .. }
            | UpdateNode(_)
            | Lifecycle(
                bootstrap::plan::Lifecycle::AwaitNewBoot { .. }
                    | bootstrap::plan::Lifecycle::Uncordon { .. }
                    | bootstrap::plan::Lifecycle::DeleteNode { .. }
            )
    )
}

impl World {
    pub(super) fn perform(
        &mut self,
        operator: &mut Operator<'_>,
        host: &str,
        operation: &Operation,
    ) -> Result<()> {
        let (now, outputs) = (self.tick(), &operator.outputs);
        let read =
            |path: &str| self.machines[host].text(path).with_context(|| format!("no {path}"));
        match operation {
            Operation::Download(artifact) => _ = operator.downloads.insert(artifact.digest),
            Operation::CreateRoot(root) => outputs.create_root(*root, self.seconds())?,
            Operation::LoadRoot { root, public, key } => {
                let pair = Pair { certificate: read(public)?.into(), key: read(key)?.into() };
                outputs.add_root(*root, pair)?;
            }
            Operation::CreateKey(key) => outputs.create_key(key),
            Operation::LoadKeys { path } => outputs.add_keys(read(path)?)?,

            Operation::Upload { binaries, .. } => {
                ensure!(operator.downloads.contains(&binaries.artifact.digest), "not downloaded");
                self.machine(host).uploads.insert(binaries.source(), binaries.name.clone());
            }
            Operation::Install { binaries, only } => {
                if binaries.name == "kubelet" {
                    self.assert_skew(operator.cluster, host);
                }
                self.install(host, binaries, only.as_ref())?
            }
            Operation::ImportImages(archive) => {
                ensure!(self.machines[host].is_active("containerd"), "containerd is down");
                self.machine(host).images.insert(archive.digest);
            }
            Operation::InstallPackages(names) => self.machine(host).packages.extend(names.clone()),
            Operation::MakeDirectory { path, mode } => {
                let dir = FileState { metadata: metadata(mode.0, now), content: None };
                self.machine(host).files.insert(path.clone(), dir);
            }
            Operation::WriteFile { path, mode, content, .. } => {
                let text = outputs.resolve(host, content)?;
                self.machine(host).write(path, mode.0, text.expose_secret(), now);
            }
            Operation::SetMode { path, mode } => {
                let machine = self.machine(host);
                let mut receipts = machine.receipts.values_mut();
                let program = receipts.find_map(|it| it.programs.get_mut(path)?.metadata.as_mut());
                let file = machine.files.get_mut(path).map(|file| &mut file.metadata).or(program);
                let file = file.with_context(|| format!("no {path}"))?;
                *file = metadata(mode.0, file.modified);
            }
            Operation::SetOwner { path, user } => {
                let machine = self.machine(host);
                machine.users.insert(user.clone());
                let file = machine.files.get_mut(path).with_context(|| format!("no {path}"))?;
                file.metadata.owner = USER;
            }
            Operation::Remove { path } => _ = self.machine(host).files.remove(path),
            Operation::KeepOriginals(paths) => {
                paths.iter().for_each(|it| self.keep_original(host, it))
            }
            Operation::ReloadSystemd => {}
            Operation::Issue(_) => unreachable!("a step writes a credential's files one by one"),
            Operation::SetSysctl { key, value } => {
                self.machine(host).sysctls.insert(key.clone(), value.clone());
            }
            Operation::Run(command) if command.starts_with("set_data_aside") => {
                let machine = self.machine(host);
                machine.files.remove(&manifest_path(Component::Etcd));
                machine.processes.remove(&Component::Etcd);
                if !machine.stacked {
                    self.systemctl(host, "etcd", ServiceAction::Retire)?;
                }
                self.lose_etcd_data(host);
            }
            Operation::Run(command) => _ = self.machine(host).commands.insert(command.clone()),

            Operation::Service { name, action } => self.systemctl(host, name, *action)?,
            Operation::AwaitService { name, .. } => {
                ensure!(self.machines[host].is_up(name), "{name} does not come up");
            }
            Operation::RenderManifests(input) => {
                ensure!(self.machines[host].can_render(), "kubeadm or the CA's key is missing");
                let manifests = kubeadm::render(input);
                outputs.add_manifests(host, manifests.clone());
                self.machine(host).rendered = Some((input.digest(), manifests));
            }
            Operation::StopPod(component) => {
                self.machine(host).files.remove(&manifest_path(*component));
                self.react(host);
                let runs = self.machines[host].processes.contains_key(component);
                ensure!(!runs, "{component} does not stop");
            }
            Operation::AwaitHealthy(component) => {
                ensure!(self.passes(host, *component), "{component} does not become healthy");
            }

            Operation::RequireOthers { component, .. } => {
                self.guard(operator.cluster, host, *component, operator.doubt)?
            }
            Operation::HandOverLeadership
                if operator.doubt.is_repair && !self.is_healthy(host, Component::Etcd) => {}
            Operation::HandOverLeadership
            | Operation::SnapshotEtcd
            | Operation::RemoveMember { .. }
            | Operation::AddLearner { .. }
            | Operation::PromoteLearner { .. } => self.etcdctl(host, operation)?,

            Operation::Recovery(recovery) => self.recover(outputs, host, recovery)?,
            Operation::Lifecycle(operation) => self.live_through(host, operation)?,
            _ => self.ask_api(operator.cluster, host, operation)?,
        }
        Ok(())
    }

    /// A control-plane node's kubelet talks to its own API server, which without a kubelet that works
    /// could never be upgraded.
    fn assert_skew(&self, cluster: &Cluster, host: &str) {
        let is_own_only = cluster.nodes[host].roles.control_plane;
        for server in self.healthy(Component::ApiServer) {
            let version = self.machines[server].processes[&Component::ApiServer].version.as_ref();
            let is_excused =
                is_own_only && (server != host || !self.machines[host].has_program("kubelet"));
            assert!(
                is_excused || version >= Some(&cluster.kube_version),
                "the kubelet on {host} overtakes {server}"
            );
        }
    }

    fn install(
        &mut self,
        host: &str,
        binaries: &Binaries,
        only: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let (now, source) = (self.now(), binaries.source());
        let machine = self.machine(host);
        ensure!(machine.uploads.remove(&source).is_some(), "{} was not uploaded", binaries.name);
        let paths = match &binaries.placement {
            Placement::File(path) => vec![path.clone()],
            Placement::Unpack { folder: dir, only } if only.is_empty() => {
                vec![format!("{dir}/bridge")]
            }
            Placement::Unpack { folder: dir, only } => {
                only.iter().map(|it| format!("{dir}/{it}")).collect()
            }
        };
        let receipt = Receipt { source, programs: Default::default() };
        let receipt = machine.receipts.entry(binaries.name.clone()).or_insert(receipt);
        receipt.source = source;
        for path in paths.into_iter().filter(|path| only.is_none_or(|only| only.contains(path))) {
            let program = Program { metadata: Some(metadata(0o755, now)), intact: true };
            receipt.programs.insert(path, program);
        }
        Ok(())
    }

    fn systemctl(&mut self, host: &str, name: &str, action: ServiceAction) -> Result<()> {
        let now = self.now();
        let machine = self.machine(host);
        ensure!(action == ServiceAction::Retire || machine.has_unit(name), "no unit {name}");
        let unit = machine.units.entry(name.into()).or_default();
        match action {
            ServiceAction::Enable => unit.enabled = true,
            ServiceAction::Reload if unit.active => unit.loaded = Some(now),
            ServiceAction::Reload | ServiceAction::Restart => machine.restart(name, now),
            ServiceAction::Retire => {
                unit.enabled = false;
                machine.stop(name);
            }
        }
        Ok(())
    }

    fn etcdctl(&mut self, host: &str, operation: &Operation) -> Result<()> {
        let answers = self.is_healthy(host, Component::Etcd) && self.can_ask(host, Component::Etcd);
        ensure!(answers, "etcd on {host} does not answer");
        match operation {
            Operation::HandOverLeadership if self.leader() == Some(host) => self.hand_over(),
            Operation::RemoveMember { id } => self.remove_member(*id)?,
            Operation::AddLearner { peer_url, .. } => self.add_learner(peer_url)?,
            Operation::PromoteLearner { peer_url } => self.promote(peer_url)?,
            _ => {}
        }
        Ok(())
    }

    fn ask_api(&mut self, cluster: &Cluster, host: &str, operation: &Operation) -> Result<()> {
        self.kubectl(host)?;
        match operation {
            Operation::AwaitEndpoint => ensure!(self.reaches_api(host), "the endpoint is down"),
            Operation::PrepareJoins => {
                let machine = &self.machines[host];
                let is_set_up = machine.is_usable("/etc/kubernetes/kubeadm-config.yaml");
                ensure!(is_set_up && machine.has_program("kubeadm"), "kubeadm cannot run");
                ensure!(self.reaches_api(host), "the endpoint is down");
                let kubeconfig = format!("server: {}\n", cluster.endpoint.url());
                for id in objects::join_objects() {
                    self.api.objects.insert(id, json!({ "data": { "kubeconfig": kubeconfig } }));
                }
            }
            Operation::ApplyObjects(objects) => {
                self.api.objects.extend(objects.iter().map(|it| (ObjectId::of(it), it.clone())));
            }
            Operation::DeleteObjects(ids) => self.api.objects.retain(|id, _| !ids.contains(id)),
            Operation::AwaitRollout(id) => {
                ensure!(self.api.objects.contains_key(id), "there is no {id}");
                ensure!(self.api.nodes.values().any(|node| node.ready), "no node runs its pods");
            }
            Operation::CheckNetwork(check) => {
                let is_ready = |name: &String| self.api.nodes.get(name).is_some_and(|it| it.ready);
                ensure!(check.nodes.iter().all(is_ready), "a node runs no pods");
            }
            Operation::RewriteObjects(all) => all.iter().for_each(|it| self.rewrite(host, it)),
            Operation::ApproveServing { node, .. } => {
                ensure!(self.api.nodes.get(node).is_some_and(|it| it.ready), "{node} has no CSR");
                self.machine(node).commands.insert(SERVING_CERTIFICATE.into());
            }
            Operation::UpdateNode(update) => self.update_node(update)?,
            Operation::AwaitReady { node } => {
                ensure!(self.api.nodes.get(node).is_some_and(|it| it.ready), "{node} is not Ready");
            }
            other => unimplemented!("the simulation does not know {other:?}"),
        }
        Ok(())
    }
}
