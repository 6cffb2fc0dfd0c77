//! Runs a plan: starts each step once its predecessors are done, up to the concurrency limit. All
//! decisions are the planner's.

mod candidates;
mod cni;
mod commands;
mod curl;
mod etcd;
mod event;
mod guard;
#[cfg(test)]
mod library_tests;
mod lifecycle;
mod network;
mod objects;
mod outputs;
mod reboot;
mod recovery;
mod relay;
mod runner;
mod serving;
mod spread;
mod staging;
mod step;
mod switch;
mod transfer;
mod upstream;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Mutex;

pub use event::{Event, Outcome, Report};
pub use network::Checker;
pub use outputs::{FileWrite, Outputs};

use crate::artifacts::Cache;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::model::Cluster;
use crate::plan::{Action, Kind, Plan, Step, StepId};
use crate::remote::fleet::Fleet;
use crate::remote::lock::Lock;
use crate::remote::{ssh, waiting};

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub fleet: &'a Fleet,
    pub lock: &'a Lock,
    pub cache: &'a Cache,
    pub backup: Option<&'a Backup>,
    /// How many steps may run at once.
    pub concurrency: usize,
    /// Once set, running steps finish and no new ones start.
    pub interrupted: &'a AtomicBool,
}

/// A failed step blocks the steps that depend on it; all others continue.
pub async fn run(plan: &Plan, context: Context<'_>, observer: impl FnMut(&Event)) -> Report {
    run_attended(plan, context, None, async |_| Ok(false), observer).await
}

/// Like [`run`], with somebody to `ask` the plan's questions. A restore's `snapshot` may have been
/// fetched already.
pub(crate) async fn run_attended(
    plan: &Plan,
    context: Context<'_>,
    snapshot: Option<Snapshot>,
    ask: impl AsyncFn(&str) -> Result<bool>,
    mut observer: impl FnMut(&Event),
) -> Report {
    let runner = runner::Runner::new(&context, plan, snapshot);
    let one_question = Mutex::new(());
    let run = async |step: &Step| match step.question() {
        Some(question) => {
            let _turn = one_question.lock().await;
            ensure!(
                ask(question).await?,
                "not confirmed; the next `bootstrap apply` goes on from here"
            );
            Ok(String::new())
        }
        None => waiting::announced(|| awaited(step), runner.run(step)).await,
    };
    let mut frontier = Frontier::new(plan);
    let mut running = FuturesUnordered::new();
    let mut report = Report::default();
    loop {
        while running.len() < context.concurrency.max(1) && !frontier.ready.is_empty() {
            report.interrupted = context.interrupted.load(Ordering::Relaxed);
            let Some(id) = frontier.ready.pop_front_if(|_| !report.interrupted) else { break };
            observer(&Event::Started(id));
            let run = &run;
            running.push(async move {
                let start = Instant::now();
                (id, run(&plan.graph[id]).await, start.elapsed())
            });
        }
        let Some((id, result, took)) = running.next().await else {
            runner.close_relay().await;
            return report;
        };
        let outcome = match result {
            Ok(output) => {
                frontier.pass(id);
                Outcome::Done { took, output }
            }
            Err(error) => {
                let unreachable = error.downcast_ref().is_some_and(ssh::Error::is_unreachable);
                Outcome::Failed { took, cause: format!("{error:#}"), unreachable }
            }
        };
        observer(&Event::Finished { step: id, outcome: outcome.clone() });
        report.outcomes.insert(id, outcome);
    }
}

/// A step's label, and the commands of roles that it runs.
fn awaited(step: &Step) -> String {
    let commands = step.changes.iter().filter(|change| change.action == Action::Run);
    match waiting::some_of(commands.map(|change| &change.target)) {
        none if none.is_empty() => format!("`{}`", step.label()),
        commands => format!("`{}`: {commands}", step.label()),
    }
}

/// Tracks which steps are ready to run.
struct Frontier<'a> {
    plan: &'a Plan,
    /// The number of unfinished predecessors, by step index.
    waiting: Vec<usize>,
    ready: VecDeque<StepId>,
}

impl<'a> Frontier<'a> {
    fn new(plan: &'a Plan) -> Self {
        let waiting: Vec<_> =
            plan.graph.node_indices().map(|id| plan.predecessors(id).count()).collect();
        let free = plan.graph.node_indices().filter(|id| waiting[id.index()] == 0).collect();
        let mut frontier = Self { plan, waiting, ready: VecDeque::new() };
        frontier.admit(free);
        frontier
    }

    fn pass(&mut self, done: StepId) {
        let freed = self.release(done);
        self.admit(freed);
    }

    fn admit(&mut self, mut free: VecDeque<StepId>) {
        while let Some(id) = free.pop_front() {
            match self.plan.graph[id].kind {
                Kind::Barrier => free.extend(self.release(id)),
                _ => self.ready.push_back(id),
            }
        }
    }

    fn release(&mut self, done: StepId) -> VecDeque<StepId> {
        let is_freed = |next: &StepId| {
            self.waiting[next.index()] -= 1;
            self.waiting[next.index()] == 0
        };
        self.plan.graph.neighbors(done).filter(is_freed).collect()
    }
}
