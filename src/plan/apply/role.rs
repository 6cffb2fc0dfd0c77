//! One role on one node: a step that writes what differs, and restarts what reads it.

use std::collections::BTreeSet;

use super::downloads::{self, missing_package};
use super::role_steps::RoleSteps;
use crate::base::diagnostic::Diagnostic;
use crate::desired::{BuiltInRole, Component, Pod, Resource, Role, Rollout, Service};
use crate::model::BuiltInUnit;
use crate::plan::builder::{Builder, PendingStep};
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Edge, Operation, ServiceAction, Step, StepId, Undo,
};

/// The role's step on one node, which is empty if nothing differs. The cases:
/// - No running service or pod is affected: a plain step, which may run in parallel with others.
/// - A healthy one must restart or reload: disruptive, with an undo if files are replaced.
/// - Only failing ones must restart: a repair, without an undo.
pub fn pending_step<'a>(
    view: View<'a>,
    builder: &mut Builder,
    role_steps: &mut RoleSteps,
    node: NodeView<'a>,
    role: &Role,
) -> Result<PendingStep<'a>, Diagnostic> {
    let state = node.state;
    let mut step = Step::on(node.name, &role.name, format!("set up {}", role.name));
    let (mut needs, mut replaced, mut services) = (Vec::new(), BTreeSet::new(), Vec::new());
    for resource in &role.resources {
        match resource {
            Resource::Directory { path, mode } => step.ensure_directory(state, path, *mode),
            Resource::File(file) => _ = step.ensure_file(state, file),
            Resource::Block { path, content } => step.ensure_block(node, path, content)?,
            Resource::Binaries(binaries) => {
                if let Some(replacement) =
                    downloads::ensure_binaries(view, builder, &mut step, node, binaries)
                {
                    needs.push(replacement.upload);
                    replaced.extend(replacement.paths);
                }
            }
            Resource::Sysctl { key, value } => ensure_sysctl(&mut step, node, key, value),
            Resource::Command(command) if !state.satisfied.contains(&command.name) => {
                step.reason(format!("the check for `{}` fails", command.name));
                step.change(Action::Run, &command.name, Detail::None);
                step.operations.push(Operation::Run(command.run.clone()));
            }
            Resource::Service(service) => services.push(service),
            Resource::Command(_)
            | Resource::Package(_)
            | Resource::Images(_)
            | Resource::Owner { .. }
            | Resource::Pod(_) => {}
        }
    }
    let mut sets_owner = false;
    for (path, user) in role.resources.iter().filter_map(Resource::owner) {
        step.ensure_owner(node, path, user);
        sets_owner = true;
    }
    let gets_packages =
        role.resources.iter().any(|resource| missing_package(node, resource).is_some());
    if gets_packages {
        step.expect_anything();
    }
    replaced.extend(step.written().map(String::from));
    role_steps.of_mut(node).written.extend(replaced.clone());

    let mut undo =
        Undo { paths: replaced, after: vec![Operation::ReloadSystemd], ..Undo::default() };
    let (mut running, mut working) = (false, false);
    for service in &services {
        let operations = ensure_service(view, role_steps, &mut step, node, service);
        if let Some(unit) =
            state.units.get(&service.name).filter(|unit| unit.active && !operations.is_empty())
        {
            running = true;
            working |= !unit.failing;
            undo.after.extend(operations);
        }
    }
    for resource in &role.resources {
        if let Resource::Pod(pod) = resource
            && restart_pod(&mut step, &mut undo, node, pod)
        {
            (running, working) = (true, true);
        }
    }
    if running {
        let class = if role.rollout == Rollout::LoadBalancer {
            Class::LoadBalancer
        } else {
            Class::Service
        };
        step.title = format!("reconfigure {}", role.name);
        step.disruption = Some(Disruption { class, repair: !working });
        step.undo = (working && !undo.paths.is_empty()).then_some(undo);
    }

    let planned = role_steps.of(node);
    let mut earlier = role_steps.after_named(node, &role.after);
    let is_credential =
        |input: &String| node.setup.credentials.iter().any(|it| it.store.path() == input);
    let reads_credential = services.iter().flat_map(|service| &service.inputs).any(is_credential);
    let needs_credentials = role.is(BuiltInRole::Kubelet)
        || role.rollout == Rollout::Etcd
        || sets_owner
        || reads_credential;
    earlier.extend(planned.credentials.filter(|_| needs_credentials));
    needs.extend(planned.packages.filter(|_| gets_packages));
    // A running service already has its prerequisites, so earlier roles only order this step.
    let edge = if services.iter().all(|service| state.is_active(&service.name)) {
        Edge::After
    } else {
        Edge::Needs
    };
    earlier.extend(planned.packages.filter(|_| !role.after.is_empty()));
    let earlier = earlier.into_iter().map(|step| (step, edge));
    Ok(PendingStep {
        node,
        step,
        after: needs.into_iter().map(|step: StepId| (step, Edge::Needs)).chain(earlier).collect(),
    })
}

/// Returns the operations that (re)start the service, for an undo to repeat.
fn ensure_service(
    view: View<'_>,
    role_steps: &RoleSteps,
    step: &mut Step,
    node: NodeView<'_>,
    service: &Service,
) -> Vec<Operation> {
    let name = &service.name;
    let unit = node.state.units.get(name).cloned().unwrap_or_default();
    let act = |action| Operation::Service { name: name.clone(), action };
    let target = format!("service {name}");
    if !unit.enabled {
        step.reason(format!("{name} is not enabled"));
        step.change(Action::Update, &target, Detail::Notes(vec!["enable".into()]));
        step.operations.push(act(ServiceAction::Enable));
    }

    let since = if service.reload { unit.loaded } else { unit.started };
    let written = &role_steps.of(node).written;
    let is_stale = |input: &&String| {
        written.contains(*input) || since.is_some_and(|since| node.state.is_newer(input, since))
    };
    let is_etcd = name == BuiltInUnit::Etcd.name();
    let rotating = if is_etcd { view.rotating_inputs(node, Component::Etcd) } else { Vec::new() };
    let stale: Vec<_> = service.inputs.iter().chain(&rotating).filter(is_stale).collect();
    let (action, reason) = match stale.first() {
        _ if !unit.active => (Action::Start, format!("{name} is not running")),
        Some(input) => (
            if service.reload { Action::Reload } else { Action::Restart },
            format!("{name} runs with an older {input}"),
        ),
        None if unit.failing => (Action::Restart, format!("{name} fails its health check")),
        None if name == BuiltInUnit::Kubelet.name() && is_unregistered(view, node) => {
            (Action::Restart, "the node is not registered".into())
        }
        None => return Vec::new(),
    };
    step.reason(reason);
    step.change(action, target, Detail::None);
    step.operations.extend(service.validate.clone().map(Operation::Run));
    let is_redefined = unit.definition_changed
        || written
            .iter()
            .chain(stale)
            .any(|path| path.starts_with(&format!("{}/{name}", view.cluster.paths.unit_dir)));
    // `systemctl enable` already does a daemon-reload.
    if is_redefined && unit.enabled {
        step.operations.push(Operation::ReloadSystemd);
    }
    let operations = vec![
        act(if action == Action::Reload { ServiceAction::Reload } else { ServiceAction::Restart }),
        Operation::AwaitService {
            name: name.clone(),
            check: service.check.clone(),
            settle: unit.active,
        },
    ];
    step.operations.extend(operations.clone());
    operations
}

/// kubelet registers only when it starts, so a deleted Node object needs a restart.
fn is_unregistered(view: View<'_>, node: NodeView<'_>) -> bool {
    view.observed.api.as_ref().is_some_and(|api| !api.nodes.contains_key(node.name))
}

/// Adds a restart if the step replaces a running static pod's manifest. Returns whether it did.
fn restart_pod(step: &mut Step, undo: &mut Undo, node: NodeView<'_>, pod: &Pod) -> bool {
    let is_write = |operation: &Operation| matches!(operation, Operation::WriteFile { path, .. } if *path == pod.manifest);
    let is_running = node.state.files.contains_key(&pod.manifest)
        && node.state.is_active(BuiltInUnit::Kubelet.name());
    let Some(write) = step.operations.iter().position(is_write).filter(|_| is_running) else {
        return false;
    };
    let stop = Operation::StopRolePod { name: pod.name.clone() };
    let wait = Operation::AwaitRolePod { name: pod.name.clone(), check: pod.check.clone() };
    step.change(Action::Restart, format!("pod {}", pod.name), Detail::None);
    step.operations.insert(write, stop.clone());
    step.operations.push(wait.clone());
    undo.before.push(stop);
    undo.after.push(wait);
    true
}

fn ensure_sysctl(step: &mut Step, node: NodeView<'_>, key: &str, value: &str) {
    let normal = |value: &str| value.split_whitespace().collect::<Vec<_>>().join(" ");
    let current = node.state.sysctls.get(key).map(|current| normal(current));
    if current != Some(normal(value)) {
        let note = format!("{} -> {value}", current.as_deref().unwrap_or("unset"));
        step.reason("a sysctl differs");
        step.change(Action::Update, format!("sysctl {key}"), Detail::Notes(vec![note]));
        step.operations.push(Operation::SetSysctl { key: key.into(), value: value.into() });
    }
}
