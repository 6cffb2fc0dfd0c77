//! Translates operations into calls to the shell library.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use secrecy::ExposeSecret;
use serde_json::{Map, json};

use super::FileWrite;
use super::runner::Runner;
use crate::desired::Component::ApiServer;
use crate::desired::kubeadm;
use crate::k8s::object::{self, ObjectId};
use crate::model::Cluster;
use crate::plan::{Expect, Lifecycle, NodeUpdate, Operation, Recovery, ServiceAction, Undo};
use crate::remote::{self, Script};

/// Input for an operation that is computed locally, before its script is built.
pub(super) enum Prepared {
    Nothing,
    /// The files of an issued credential.
    Files(Vec<FileWrite>),
    /// The objects to delete, without those whose kind is no longer served.
    Objects(Vec<ObjectId>),
}

/// Whether the operation runs entirely in a script on the node.
pub(super) fn is_scripted(operation: &Operation) -> bool {
    !matches!(
        operation,
        Operation::Download(_)
            | Operation::CreateRoot(_)
            | Operation::LoadRoot { .. }
            | Operation::CreateKey(_)
            | Operation::LoadKeys { .. }
            | Operation::Upload { .. }
            | Operation::ImportImages(_)
            | Operation::CheckNetwork(_)
            | Operation::ApproveServing { .. }
            | Operation::RenderManifests(_)
            | Operation::RequireOthers { .. }
            | Operation::HandOverLeadership
            | Operation::RemoveMember { .. }
            | Operation::AddLearner { .. }
            | Operation::PromoteLearner { .. }
            | Operation::RewriteObjects(_)
            | Operation::Lifecycle(
                Lifecycle::Reboot(_) | Lifecycle::Compact | Lifecycle::ClearSpaceAlarm
            )
            | Operation::Recovery(
                Recovery::OpenBackup { .. }
                    | Recovery::FetchSnapshot { .. }
                    | Recovery::SendSnapshot { .. }
            )
    )
}

/// Builds the script of one step: first the file preconditions, then the operations as the function
/// `work`. With an undo, `work_or_undo` runs it and restores the saved files if it fails.
pub(super) fn script(
    runner: &Runner<'_>,
    host: &str,
    work: Vec<(&Operation, Prepared)>,
    undo: Option<&Undo>,
) -> Result<Script> {
    let mut writer = Writer { runner, host, script: runner.script(host) };
    // A precondition that fails has changed nothing, so it stays outside the undo.
    writer.script.code("set -e");
    for (operation, _) in &work {
        match operation {
            Operation::WriteFile { path, expect: Expect::Absent, .. } => {
                _ = writer.script.call("expect_file", [path, "absent"])
            }
            Operation::WriteFile { path, expect: Expect::Content(digest), .. } => {
                writer.script.call("expect_file", [path, &digest.to_string()]);
            }
            _ => {}
        }
    }
    writer.script.code("work() { :");
    for (operation, prepared) in work {
        match prepared {
            Prepared::Nothing => writer.operation(operation)?,
            Prepared::Files(files) => files.iter().for_each(|file| writer.issued(file)),
            Prepared::Objects(ids) if ids.is_empty() => {}
            Prepared::Objects(ids) => writer.operation(&Operation::DeleteObjects(ids))?,
        }
    }
    writer.script.code("}");
    match undo {
        None => _ = writer.script.code("work"),
        Some(undo) => {
            writer.function("undo_before", &undo.before)?;
            writer.function("undo_after", &undo.after)?;
            writer.script.call("work_or_undo", &undo.paths);
        }
    }
    Ok(writer.script)
}

struct Writer<'a> {
    runner: &'a Runner<'a>,
    host: &'a str,
    script: Script,
}

impl Writer<'_> {
    fn function(&mut self, name: &str, operations: &[Operation]) -> Result<()> {
        self.script.code(&format!("{name}() {{ :"));
        operations.iter().try_for_each(|operation| self.operation(operation))?;
        self.script.code("}");
        Ok(())
    }

    fn issued(&mut self, file: &FileWrite) {
        self.script
            .pipe(file.content.expose_secret())
            .call("write_file", [&file.path, &file.mode.to_string()]);
        if let Some(link) = &file.link {
            self.script.call("write_link", [link, &file.path]);
        }
    }

    fn operation(&mut self, operation: &Operation) -> Result<()> {
        let script = &mut self.script;
        match operation {
            Operation::Install { binaries, only } => {
                let programs = self.runner.transfers.programs(self.host, binaries)?;
                script.call(
                    "install_programs",
                    programs
                        .keys()
                        .filter(|path| only.as_ref().is_none_or(|only| only.contains(*path))),
                );
                let lines: String =
                    programs.iter().map(|(path, digest)| format!("{digest} {path}\n")).collect();
                script
                    .pipe(&lines)
                    .call("write_receipt", [&binaries.name, &binaries.source().to_string()])
            }
            Operation::InstallPackages(packages) => script.call("install_packages", packages),
            Operation::MakeDirectory { path, mode } => {
                script.call("make_directory", [path, &mode.to_string()])
            }
            Operation::WriteFile { path, mode, content, .. } => {
                let content = self.runner.outputs.resolve(self.host, content)?;
                script.pipe(content.expose_secret()).call("write_file", [path, &mode.to_string()])
            }
            Operation::SetMode { path, mode } => script.call("set_mode", [path, &mode.to_string()]),
            Operation::SetOwner { path, user } => script.call("set_owner", [path, user]),
            Operation::StopRolePod { name } => script.call("stop_pod", [name]),
            Operation::AwaitRolePod { name, check } => {
                script.call("await_pod", [name, check.as_deref().unwrap_or("true")])
            }
            Operation::Remove { path } => script.call("rm -f", [path]),
            Operation::KeepOriginals(paths) => script.call("keep_originals", paths),

            Operation::SetSysctl { key, value } => {
                script.call("set_sysctl", [&remote::sysctl_path(key), value])
            }
            Operation::Run(command) => script.call("run_command", [command]),

            Operation::ReloadSystemd => script.code("systemctl daemon-reload"),
            Operation::Service { name, action } => script.call(service_function(*action), [name]),
            Operation::AwaitService { name, check, settle } => script.call(
                "await_service",
                [name, check.as_deref().unwrap_or("true"), &settle.to_string()],
            ),
            Operation::StopPod(ApiServer) => {
                stop_api_server(script, self.runner.context.cluster, self.host)
            }
            Operation::StopPod(component) => script.call("stop_pod", [component.name()]),
            Operation::AwaitHealthy(component) => script.call("await_healthy", [component.name()]),
            Operation::SnapshotEtcd => script.call("snapshot_etcd", [&self.runner.stamp]),
            Operation::Recovery(recovery) => {
                if matches!(recovery, Recovery::Unpack(_)) {
                    self.runner.prefer_staged(script, self.host, "etcdutl");
                }
                super::recovery::call(script, recovery)?
            }

            Operation::AwaitEndpoint => script.code("await_endpoint"),
            Operation::PrepareJoins => {
                script.call("prepare_joins", [kubeadm::config_path(self.runner.context.cluster)])
            }
            Operation::ApplyObjects(objects) => {
                script.pipe(&object::list(objects.clone()).to_string()).code("apply_objects")
            }
            Operation::DeleteObjects(ids) => script
                .pipe(&object::list(ids.iter().map(|id| id.stub())).to_string())
                .code("delete_objects"),
            Operation::AwaitRollout(id) => script.call(
                "await_rollout",
                [id.namespace.as_deref().unwrap_or_default(), &id.kind, &id.name],
            ),
            Operation::AwaitCondition { object, condition } => script
                .pipe(&object.stub().to_string())
                .call("await_condition", [&object.to_string(), condition]),
            Operation::PatchObject { object, patch } => {
                script.pipe(&object.stub().to_string()).call("patch_object", [patch.to_string()])
            }
            Operation::Switch(operation) => super::switch::write(script, operation),

            Operation::UpdateNode(update) => update_node(script, update),
            Operation::AwaitReady { node } => script.call("await_ready", [node]),
            Operation::Lifecycle(operation) => {
                super::lifecycle::write(script, self.runner.context.cluster, self.host, operation)
            }

            Operation::Download(_)
            | Operation::CreateRoot(_)
            | Operation::LoadRoot { .. }
            | Operation::CreateKey(_)
            | Operation::LoadKeys { .. }
            | Operation::Upload { .. }
            | Operation::ImportImages(_)
            | Operation::CheckNetwork(_)
            | Operation::ApproveServing { .. }
            | Operation::Issue(_)
            | Operation::RequireOthers { .. }
            | Operation::HandOverLeadership
            | Operation::RemoveMember { .. }
            | Operation::AddLearner { .. }
            | Operation::PromoteLearner { .. }
            | Operation::RewriteObjects(_)
            | Operation::RenderManifests(_) => bail!("an undo can only run scripted operations"),
        };
        Ok(())
    }
}

fn service_function(action: ServiceAction) -> &'static str {
    match action {
        ServiceAction::Enable => "enable_service",
        ServiceAction::Restart => "restart_service",
        ServiceAction::Reload => "reload_service",
        ServiceAction::Retire => "retire_service",
    }
}

/// If there is another API server, it names the load balancers that can take their clients there.
fn stop_api_server<'s>(script: &'s mut Script, cluster: &Cluster, host: &str) -> &'s mut Script {
    let is_ipv6 = cluster.nodes[host].access_address().is_ipv6();
    let balancers: BTreeSet<_> = cluster
        .load_balancer_nodes()
        .flat_map(|node| node.addresses.iter().chain(&node.access_addresses))
        .filter(|address| address.is_ipv6() == is_ipv6)
        .map(ToString::to_string)
        .collect();
    if balancers.is_empty() || cluster.control_plane_nodes().count() == 1 {
        return script.call("stop_pod", [ApiServer.name()]);
    }
    let filter = if is_ipv6 { "ip6tables" } else { "iptables" };
    script.call("stop_api_server", [filter, &Vec::from_iter(balancers).join(",")])
}

fn update_node<'s>(script: &'s mut Script, update: &NodeUpdate) -> &'s mut Script {
    let mut spec = Map::new();
    if let Some(first) = update.pod_ranges.first() {
        spec.extend([
            ("podCIDR".into(), json!(first)),
            ("podCIDRs".into(), json!(update.pod_ranges)),
        ]);
    }
    let patch = json!({ "metadata": { "labels": update.labels, "annotations": update.annotations }, "spec": spec });
    script.call("patch_node", [&update.node, &patch.to_string()]);
    if !update.conditions.is_empty() {
        let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        let conditions = update.conditions.iter().map(|(name, status)| match status {
            Some(status) => json!({ "type": name, "status": status, "reason": "BootstrapCheck", "lastTransitionTime": now }),
            None => json!({ "type": name, "$patch": "delete" }),
        });
        let patch = json!({ "status": { "conditions": Vec::from_iter(conditions) } });
        script.call("patch_conditions", [&update.node, &patch.to_string()]);
    }
    // Controllers also write the taint list, so edit it item by item instead of replacing it.
    for id in &update.remove_taints {
        script.call("remove_taint", [&update.node, id]);
    }
    if !update.add_taints.is_empty() {
        script.call(
            "add_taints",
            [update.node.clone()]
                .into_iter()
                .chain(update.add_taints.iter().map(ToString::to_string)),
        );
    }
    script
}
