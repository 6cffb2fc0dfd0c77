//! Roles: one step for each role and node, which writes what differs and restarts what reads it.

use std::collections::BTreeSet;

use super::planner::{NodeView, Planner};
use super::programs::{BEFORE_PACKAGES, missing_package};
use super::rollout::{Pace, PendingStep};
use super::{
    Action, Class, Detail, Disruption, Edge, Operation, ServiceAction, Step, StepId, Undo,
};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{Pod, Resource, Role, Rollout, Service};

impl<'a> Planner<'a> {
    pub(super) fn roles(&mut self) -> Result<(), Diagnostic> {
        let is_first = |role: &Role| BEFORE_PACKAGES.contains(&role.name.as_str());
        self.roles_where(is_first)?;
        for site in self.sites(|_| true) {
            self.packages(site);
        }
        // The etcd planner asks for its role's steps when it knows the membership.
        let switched = self.is_switching.then_some(super::network::TOPIC);
        let is_elsewhere =
            |role: &Role| role.rollout == Rollout::Etcd || switched == Some(&role.name);
        self.roles_where(|role| !is_first(role) && !role.late && !is_elsewhere(role))
    }

    /// The roles that come after the point `cluster`: all that is planned so far.
    pub(super) fn late_roles(&mut self) -> Result<(), Diagnostic> {
        let is_part = |step: &Step| matches!(step.kind, super::Kind::Change | super::Kind::Wait);
        let so_far: Vec<_> =
            self.plan.steps().filter(|(_, step)| is_part(step)).map(|(id, _)| id).collect();
        let cluster =
            self.join(so_far, if self.plan.first_install { Edge::Needs } else { Edge::After });
        for progress in self.progress.values_mut() {
            progress.roles.insert("cluster".into(), Vec::from_iter(cluster));
        }
        self.roles_where(|role| role.late)
    }

    fn roles_where(&mut self, wanted: impl Fn(&Role) -> bool) -> Result<(), Diagnostic> {
        let sites = self.sites(|_| true);
        for name in &self.desired.role_order {
            let with_role = |site: &NodeView<'a>| {
                Some((*site, site.setup.role(name).filter(|role| wanted(role))?))
            };
            let members: Vec<_> = sites.iter().filter_map(with_role).collect();
            self.role(&members)?;
        }
        Ok(())
    }

    fn role(&mut self, members: &[(NodeView<'a>, &'a Role)]) -> Result<(), Diagnostic> {
        let Some(&(_, role)) = members.first() else { return Ok(()) };
        let mut restarts = Vec::new();
        for &(site, role) in members {
            let earlier = self.after_roles(site, &role.after);
            self.progress(site).roles.insert(role.name.clone(), earlier);
            let Some(role) = self.before_renewal(site, role) else { continue };
            let turn = self.role_turn(site, &role)?;
            if turn.step.disruption.is_some() {
                restarts.push(turn);
            } else if !turn.step.is_empty() {
                let id = self.add_turn(turn);
                self.progress(site).roles.insert(role.name.clone(), vec![id]);
                if role.name == "kubelet" && !site.state.is_active("kubelet") {
                    self.progress(site).kubelet_start = Some(id);
                }
            }
        }

        self.await_new_endpoint(&mut restarts);
        // What is broken already goes first, and what matters most goes last.
        let virtual_address = self.cluster.endpoint.address();
        restarts.sort_by_key(|turn| {
            let holds_address =
                virtual_address.is_some_and(|address| turn.site.state.addresses.contains(&address));
            (!turn.is_repair(), holds_address, turn.site.is_vital())
        });
        let pace =
            if role.rollout == Rollout::LoadBalancer { Pace::OneByOne } else { Pace::Batches };
        for (site, id) in self.roll(restarts, pace) {
            self.progress(site).roles.insert(role.name.clone(), vec![id]);
        }

        for &(site, role) in members {
            let runtime = self.after_roles(site, &[&role.name]);
            for resource in &role.resources {
                if let Resource::Images(archive) = resource
                    && let Some(import) = self.import_images(site, &role.name, archive, &runtime)
                {
                    self.progress(site).roles.entry(role.name.clone()).or_default().push(import);
                }
            }
        }
        Ok(())
    }

    /// The role's step on one node, which is empty if all is as it should be.
    pub(super) fn role_turn(
        &mut self,
        site: NodeView<'a>,
        role: &Role,
    ) -> Result<PendingStep<'a>, Diagnostic> {
        let state = site.state;
        let mut step = Step::on(site.name, &role.name, format!("set up {}", role.name));
        let (mut needs, mut replaced, mut services) = (Vec::new(), BTreeSet::new(), Vec::new());
        for resource in &role.resources {
            match resource {
                Resource::Directory { path, mode } => step.ensure_directory(state, path, *mode),
                Resource::File(file) => _ = step.ensure_file(state, file),
                Resource::Block { path, content } => step.ensure_block(site, path, content)?,
                Resource::Binaries(binaries) => {
                    if let Some(replacement) = self.ensure_programs(&mut step, site, binaries) {
                        needs.push(replacement.upload);
                        replaced.extend(replacement.paths);
                    }
                }
                Resource::Sysctl { key, value } => ensure_sysctl(&mut step, site, key, value),
                Resource::Command(command) if !state.satisfied.contains(&command.name) => {
                    step.reason("a condition does not hold");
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
        let mut gives = false;
        for (path, user) in role.resources.iter().filter_map(Resource::owner) {
            step.ensure_owner(site, path, user);
            gives = true;
        }
        let gets_packages =
            role.resources.iter().any(|resource| missing_package(site, resource).is_some());
        if gets_packages {
            step.expect_anything();
        }
        replaced.extend(step.written().map(String::from));
        self.progress(site).written.extend(replaced.clone());

        let mut undo =
            Undo { paths: replaced, after: vec![Operation::ReloadSystemd], ..Undo::default() };
        let (mut running, mut working) = (false, false);
        for service in &services {
            let operations = self.ensure_service(&mut step, site, service);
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
                && restart_pod(&mut step, &mut undo, site, pod)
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

        let progress = &self.progress[site.name];
        let mut earlier = self.after_roles(site, &role.after);
        let is_credential =
            |input: &String| site.setup.credentials.iter().any(|it| it.store.path() == input);
        let reads_credential =
            services.iter().flat_map(|service| &service.inputs).any(is_credential);
        let needs_credentials =
            role.name == "kubelet" || role.rollout == Rollout::Etcd || gives || reads_credential;
        earlier.extend(progress.credentials.filter(|_| needs_credentials));
        needs.extend(progress.packages.filter(|_| gets_packages));
        // A service that runs already has all that it cannot do without.
        let edge = if services.iter().all(|service| state.is_active(&service.name)) {
            Edge::After
        } else {
            Edge::Needs
        };
        earlier.extend(progress.packages.filter(|_| !role.after.is_empty()));
        let earlier = earlier.into_iter().map(|step| (step, edge));
        Ok(PendingStep {
            site,
            step,
            after: needs
                .into_iter()
                .map(|step: StepId| (step, Edge::Needs))
                .chain(earlier)
                .collect(),
        })
    }

    /// Returns the operations that (re)start the service, for an undo to repeat.
    fn ensure_service(
        &self,
        step: &mut Step,
        site: NodeView<'_>,
        service: &Service,
    ) -> Vec<Operation> {
        let name = &service.name;
        let unit = site.state.units.get(name).cloned().unwrap_or_default();
        let act = |action| Operation::Service { name: name.clone(), action };
        let target = format!("service {name}");
        if !unit.enabled {
            step.reason(format!("{name} would not start at boot"));
            step.change(Action::Update, &target, Detail::Notes(vec!["enable".into()]));
            step.operations.push(act(ServiceAction::Enable));
        }

        let since = if service.reload { unit.loaded } else { unit.started };
        let written = &self.progress[site.name].written;
        let is_stale = |input: &&String| {
            written.contains(*input) || since.is_some_and(|since| site.state.is_newer(input, since))
        };
        let stale: Vec<_> = service.inputs.iter().filter(is_stale).collect();
        let (action, reason) = match stale.first() {
            _ if !unit.active => (Action::Start, format!("{name} is not running")),
            Some(input) => (
                if service.reload { Action::Reload } else { Action::Restart },
                format!("{name} runs with an older {input}"),
            ),
            None if unit.failing => (Action::Restart, format!("{name} fails its check")),
            None if name == "kubelet" && self.is_unregistered(site) => {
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
                .any(|path| path.starts_with(&format!("{}/{name}", self.cluster.paths.unit_dir)));
        // Enabling a unit has systemd read the definitions already.
        if is_redefined && unit.enabled {
            step.operations.push(Operation::ReloadSystemd);
        }
        let operations = vec![
            act(if action == Action::Reload {
                ServiceAction::Reload
            } else {
                ServiceAction::Restart
            }),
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
    fn is_unregistered(&self, site: NodeView<'_>) -> bool {
        self.observed.api.as_ref().is_some_and(|api| !api.nodes.contains_key(site.name))
    }
}

/// Says whether the step replaces the manifest of a pod that kubelet is running.
fn restart_pod(step: &mut Step, undo: &mut Undo, site: NodeView<'_>, pod: &Pod) -> bool {
    let is_write = |operation: &Operation| matches!(operation, Operation::WriteFile { path, .. } if *path == pod.manifest);
    let is_running =
        site.state.files.contains_key(&pod.manifest) && site.state.is_active("kubelet");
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

fn ensure_sysctl(step: &mut Step, site: NodeView<'_>, key: &str, value: &str) {
    let normal = |value: &str| value.split_whitespace().collect::<Vec<_>>().join(" ");
    let current = site.state.sysctls.get(key).map(|current| normal(current));
    if current != Some(normal(value)) {
        let note = format!("{} -> {value}", current.as_deref().unwrap_or("unset"));
        step.reason("a kernel setting differs");
        step.change(Action::Update, format!("sysctl {key}"), Detail::Notes(vec![note]));
        step.operations.push(Operation::SetSysctl { key: key.into(), value: value.into() });
    }
}
