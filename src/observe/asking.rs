//! Runs a script on many nodes concurrently. A node that fails, hangs or prints invalid output is
//! reported as unreachable, and does not block the others.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use tokio::time::{Instant, sleep_until, timeout};

use crate::model::record::NewerFormat;
use crate::remote::fleet::Fleet;
use crate::remote::{Script, waiting};
use crate::state::Answers;

/// A hard limit, for a script that misses the signal to stop.
const DEADLINE: Duration = Duration::from_secs(15 * 60);
/// How long a script that was told to stop has to report where it is stuck.
const STOP_GRACE: Duration = Duration::from_secs(1);
/// Extends the timeout, because pending nodes may share a link or a hypervisor.
const EXTRA_PER_PENDING_NODE: Duration = Duration::from_millis(100);

/// A script, and how long it may take as a multiple of the node's
/// [answer timeout](crate::remote::ssh::Connection::answer_timeout).
pub(crate) struct Question {
    pub script: Script,
    pub slowness: u32,
}

/// Timeouts count from the last answer of any node, so a slow link alone times no node out.
struct Progress<'a> {
    pending: BTreeSet<&'a str>,
    last_answer: Instant,
}

/// Per-node failures go into [`Answers::unreachable`]. Only a record in a newer format is an error,
/// which aborts the command.
pub(crate) async fn ask_all<'a, T>(
    fleet: &Fleet,
    names: impl Iterator<Item = &'a String>,
    question: impl Fn(&str) -> Question,
    parse: impl Fn(&str, &str) -> Result<T>,
) -> Result<Answers<T>> {
    let names = Vec::from_iter(names.map(String::as_str));
    let progress = Progress::of(&names);
    let one = async |name: &'a str| {
        let answer = exchange(fleet, name, question(name), &progress).await;
        (name, answer.and_then(|answer| parse(name, &answer)))
    };
    let pending = || format!("an answer from {}", waiting::some_of(&locked(&progress).pending));
    let results = waiting::announced(pending, join_all(names.iter().copied().map(one))).await;

    let mut answers = Answers { nodes: BTreeMap::new(), unreachable: fleet.unreachable.clone() };
    for (name, result) in results {
        match result {
            Ok(answer) => _ = answers.nodes.insert(name.into(), answer),
            Err(error) if error.is::<NewerFormat>() => {
                return Err(error.context(format!("inspecting {name}")));
            }
            Err(error) => _ = answers.unreachable.insert(name.into(), format!("{error:#}")),
        }
    }
    Ok(answers)
}

pub(crate) async fn ask(fleet: &Fleet, name: &str, question: Question) -> Result<String> {
    let progress = Progress::of(&[name]);
    let what = || format!("the API, through {name}");
    waiting::announced(what, exchange(fleet, name, question, &progress)).await
}

async fn exchange(
    fleet: &Fleet,
    name: &str,
    Question { script, slowness }: Question,
    progress: &Mutex<Progress<'_>>,
) -> Result<String> {
    let connection = &fleet.connections[name];
    let limit = connection.answer_timeout() * slowness;
    // EOF on stdin tells a script to stop waiting for its probes.
    let (stdin_writer, input) = tokio::io::duplex(1);
    let mut run = pin!(connection.run_with_input(script.as_str(), input, DEADLINE));
    let output = tokio::select! {
        biased;
        output = &mut run => Ok(output),
        () = overdue(progress, limit) => {
            drop(stdin_writer);
            timeout(STOP_GRACE, run).await
        }
    };
    let mut progress = locked(progress);
    progress.pending.remove(name);
    let output = output.map_err(|_| connection.silence(limit))??;
    progress.last_answer = Instant::now();
    Ok(String::from_utf8_lossy(&crate::remote::succeeded(output)?.stdout).into_owned())
}

async fn overdue(progress: &Mutex<Progress<'_>>, limit: Duration) {
    let deadline = || {
        let Progress { pending, last_answer } = &*locked(progress);
        *last_answer + limit + EXTRA_PER_PENDING_NODE * pending.len() as u32
    };
    while Instant::now() < deadline() {
        sleep_until(deadline().min(Instant::now() + Duration::from_secs(1))).await;
    }
}

impl<'a> Progress<'a> {
    fn of(names: &[&'a str]) -> Mutex<Self> {
        Mutex::new(Self { pending: names.iter().copied().collect(), last_answer: Instant::now() })
    }
}

fn locked<'g, 'a>(progress: &'g Mutex<Progress<'a>>) -> MutexGuard<'g, Progress<'a>> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}
