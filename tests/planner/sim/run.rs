//! Runs a plan in any order that its edges allow, with the operations of concurrent steps
//! interleaved, and checks after each one what must always hold.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, ensure};
use secrecy::ExposeSecret;

use super::World;
use super::guard::Doubt;
use super::operations::{Operator, is_patient};
use crate::random::Random;
use bootstrap::base::digest::Digest;
use bootstrap::desired::Component::{ApiServer, Etcd};
use bootstrap::execute::{FileWrite, Outputs};
use bootstrap::model::Cluster;
use bootstrap::plan::{Expect, Operation, Plan, ServiceAction, Step, StepId};
use bootstrap::state::FileState;

#[derive(Clone, Copy, Debug)]
pub struct Interruption {
    /// How many operations succeed first.
    pub after: usize,
    pub cut: Cut,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// The operator's process ends; scripts that have started run on.
    Operator,
    /// The scripts end too, between two operations.
    Scripts,
    /// The nodes on which a script runs lose power, and boot again.
    Power,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub failures: Vec<String>,
    /// The labels of the steps that began, in order.
    pub started: Vec<String>,
    pub fewest_api_servers: usize,
}

enum Task<'a> {
    /// Checks the step's files, and saves those that an undo puts back.
    Begin,
    Do(&'a Operation),
    Write(FileWrite),
    PutBack,
}

struct Script<'a> {
    id: StepId,
    step: &'a Step,
    tasks: VecDeque<Task<'a>>,
    saved: Vec<(&'a str, Option<FileState>)>,
    failed: bool,
    /// Why its next task cannot succeed as things stand.
    blocked: Option<String>,
    /// Whether time has passed since that task was first tried.
    has_waited: bool,
}

impl<'a> Script<'a> {
    fn host(&self) -> &'a str {
        self.step.host.as_deref().unwrap_or_default()
    }

    fn fail(&mut self, cause: &str, outcome: &mut Outcome) {
        outcome.failures.push(format!("{}: {cause}", self.step.label()));
        let is_precondition = matches!(
            self.tasks[0],
            Task::Begin | Task::Do(Operation::RequireOthers { .. } | Operation::HandOverLeadership)
        );
        self.tasks.clear();
        if let Some(undo) = self.step.undo.as_ref().filter(|_| !self.failed && !is_precondition) {
            self.tasks.extend(undo.before.iter().map(Task::Do));
            self.tasks.push_back(Task::PutBack);
            self.tasks.extend(undo.after.iter().map(Task::Do));
        }
        (self.failed, self.blocked) = (true, None);
    }
}

/// The API may need all of them but one.
fn assert_vital_nodes_take_turns(cluster: &Cluster, scripts: &[Script<'_>]) {
    let is_restart =
        |it: &Operation| matches!(it, Operation::Service { action: ServiceAction::Restart, .. });
    let restarts = scripts.iter().filter(|script| {
        script.step.disruption.as_ref().is_some_and(|it| !it.repair)
            && script.step.operations.iter().any(is_restart)
            && cluster.nodes[script.host()].roles.control_plane
    });
    let labels = Vec::from_iter(restarts.map(|script| script.step.label()));
    assert!(labels.len() <= 1, "these restart side by side: {labels:?}");
}

impl World {
    pub fn run(
        &mut self,
        cluster: &Cluster,
        plan: &Plan,
        random: &mut Random,
        interruption: Option<Interruption>,
    ) -> Outcome {
        let mut operator = Operator {
            cluster,
            outputs: Outputs::new(cluster),
            downloads: BTreeSet::new(),
            doubt: Doubt::default(),
        };
        let mut outcome =
            Outcome { fewest_api_servers: self.healthy(ApiServer).len(), ..Outcome::default() };
        let graph = &plan.graph;
        let mut waiting: Vec<_> =
            graph.node_indices().map(|id| plan.predecessors(id).count()).collect();
        let mut ready: Vec<_> =
            graph.node_indices().filter(|id| waiting[id.index()] == 0).collect();
        let mut scripts: Vec<Script<'_>> = Vec::new();
        // Some runs hurry down one path, and leave the others as late as the edges allow.
        let (concurrency, hurries) = (random.pick(&[1, 3, 100]), random.one_in(2));
        let (mut done, mut has_waited) = (0, false);

        loop {
            let cut = interruption.filter(|it| done >= it.after).map(|it| it.cut);
            if matches!(cut, Some(Cut::Scripts | Cut::Power)) {
                break;
            }
            let free: Vec<_> =
                (0..scripts.len()).filter(|it| scripts[*it].blocked.is_none()).collect();
            if cut.is_none() && !ready.is_empty() && free.len() < concurrency {
                let last = ready.len() - 1;
                let id = ready.remove(if hurries && !random.one_in(8) {
                    last
                } else {
                    random.below(last + 1)
                });
                let step = &graph[id];
                let tasks =
                    [Task::Begin].into_iter().chain(step.operations.iter().map(Task::Do)).collect();
                outcome.started.extend((!step.is_empty()).then(|| step.label()));
                scripts.push(Script {
                    id,
                    step,
                    tasks,
                    saved: Vec::new(),
                    failed: false,
                    blocked: None,
                    has_waited: false,
                });
            } else if scripts.is_empty() {
                break;
            } else if free.is_empty() && has_waited {
                let script = &mut scripts[0];
                script.fail(&script.blocked.clone().unwrap(), &mut outcome);
            } else if free.is_empty() || random.one_in(20) {
                // Twice, because a member that joins needs its peers to be ready first.
                self.wait();
                self.wait();
                self.assert_readable();
                // A guard's doubt outlasts a start, so only a wait with nothing else to do counts for it.
                let is_long = free.is_empty();
                let mut is_news = false;
                for script in &mut scripts {
                    let has_waited = script.blocked.take().is_some() && is_long;
                    is_news |= has_waited && !std::mem::replace(&mut script.has_waited, true);
                }
                has_waited = is_long && !is_news;
            } else {
                assert_vital_nodes_take_turns(cluster, &scripts);
                let script = &mut scripts[random.pick(&free)];
                match self.advance(&mut operator, script) {
                    Ok(()) => {
                        if matches!(script.tasks.pop_front(), Some(Task::Do(_))) {
                            done += 1;
                        }
                        (has_waited, script.has_waited) = (false, false);
                    }
                    Err(cause) if matches!(script.tasks[0], Task::Do(it) if is_patient(it)) => {
                        script.blocked = Some(cause.to_string());
                    }
                    Err(cause) => script.fail(&cause.to_string(), &mut outcome),
                }
                outcome.fewest_api_servers =
                    outcome.fewest_api_servers.min(self.healthy(ApiServer).len());
            }
            for script in scripts.extract_if(.., |script| script.tasks.is_empty()) {
                for next in graph.neighbors(script.id).filter(|_| !script.failed) {
                    waiting[next.index()] -= 1;
                    ready.extend((waiting[next.index()] == 0).then_some(next));
                }
            }
        }

        if interruption.is_some_and(|it| it.cut == Cut::Power) {
            let hosts: BTreeSet<_> =
                scripts.iter().filter_map(|it| it.step.host.as_ref()).collect();
            hosts.iter().for_each(|host| self.power_off(host));
            hosts.iter().for_each(|host| self.power_on(host));
        }
        self.wait();
        self.wait();
        self.assert_readable();
        outcome
    }

    /// Tries the script's next task.
    fn advance<'a>(&mut self, operator: &mut Operator<'_>, script: &mut Script<'a>) -> Result<()> {
        let (host, label) = (script.host(), script.step.label());
        let (had_quorum, led) = (self.has_quorum(), self.leader() == Some(host));
        let is_repair = script.step.disruption.as_ref().is_none_or(|it| it.repair);
        operator.doubt = Doubt { is_repair, has_waited: script.has_waited };
        let result = self.attempt(operator, script);
        if !host.is_empty() {
            self.react(host);
            self.assert_nothing_foreign_is_lost(host);
        }
        if script.step.hazard == Some("destroys the cluster and its data") {
            self.api = Default::default();
            self.etcd.take_if(|_| self.machines.values().all(|it| it.etcd_data.is_none()));
            return result;
        }
        // Two members need each other, so there an outage is a matter of consent.
        let least = if script.step.hazard.is_some() { 3 } else { 2 };
        if had_quorum && self.voters().count() >= least && script.step.topic != "restore" {
            assert!(self.has_quorum(), "`{label}` takes etcd below quorum");
            // A leader whose health check is broken is restarted as one that is down.
            let is_known = script.step.disruption.as_ref().is_some_and(|it| !it.repair);
            assert!(
                !(led && is_known) || self.is_healthy(host, Etcd),
                "`{label}` stops the leader"
            );
        }
        self.assert_readable();
        self.assert_trusted();
        result
    }

    fn attempt<'a>(&mut self, operator: &mut Operator<'_>, script: &mut Script<'a>) -> Result<()> {
        let (host, now) = (script.host(), self.tick());
        match &script.tasks[0] {
            Task::Begin => {
                for operation in &script.step.operations {
                    let Operation::WriteFile { path, expect, .. } = operation else { continue };
                    let found = self.machines[host].text(path).map(Digest::of);
                    let found = found.map_or(Expect::Absent, Expect::Content);
                    ensure!([found, Expect::Anything].contains(expect), "{path} has changed");
                }
                for path in script.step.undo.iter().flat_map(|undo| &undo.paths) {
                    script.saved.push((path, self.machines[host].files.get(path).cloned()));
                }
            }
            Task::Do(Operation::Issue(credential)) => {
                let files = operator.outputs.issue(credential, self.seconds())?;
                files.into_iter().rev().for_each(|file| script.tasks.insert(1, Task::Write(file)));
            }
            Task::Do(operation) => self.perform(operator, host, operation)?,
            Task::Write(file) => {
                let path = file.link.as_ref().unwrap_or(&file.path);
                self.machine(host).write(path, file.mode.0, file.content.expose_secret(), now);
            }
            Task::PutBack => {
                let files = &mut self.machine(host).files;
                for (path, saved) in script.saved.drain(..) {
                    files.remove(path);
                    files.extend(saved.map(|file| (path.into(), file)));
                }
            }
        }
        Ok(())
    }
}
