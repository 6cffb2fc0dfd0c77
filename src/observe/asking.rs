//! Sends a script to many nodes. One that fails, hangs or answers nonsense is set aside with its
//! cause, and holds up no other.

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

/// Ends a script that did not notice that the operator gave up.
const DEADLINE: Duration = Duration::from_secs(15 * 60);
/// For a script that was told to stop, to say where it is stuck.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// Nodes that have yet to answer may be sharing one link, or one hypervisor.
const FOR_EACH_PENDING: Duration = Duration::from_millis(100);

/// A script, and how long it may take as a multiple of the node's
/// [answer timeout](crate::remote::ssh::Connection::answer_timeout).
pub(crate) struct Question {
    pub script: Script,
    pub slowness: u32,
}

/// A node is late only once the others have stopped answering, so a slow link sets none aside.
struct Pace<'a> {
    pending: BTreeSet<&'a str>,
    last_answer: Instant,
}

/// The error is what must stop the whole command.
pub(crate) async fn ask_all<'a, T>(
    fleet: &Fleet,
    names: impl Iterator<Item = &'a String>,
    question: impl Fn(&str) -> Question,
    parse: impl Fn(&str, &str) -> Result<T>,
) -> Result<Answers<T>> {
    let names = Vec::from_iter(names.map(String::as_str));
    let pace = Pace::of(&names);
    let one = async |name: &'a str| {
        let answer = exchange(fleet, name, question(name), &pace).await;
        (name, answer.and_then(|answer| parse(name, &answer)))
    };
    let pending = || format!("an answer from {}", waiting::some_of(&locked(&pace).pending));
    let results = waiting::announced(pending, join_all(names.iter().copied().map(one))).await;

    let mut answers = Answers { nodes: BTreeMap::new(), unreachable: fleet.unreachable.clone() };
    for (name, result) in results {
        match result {
            Ok(answer) => _ = answers.nodes.insert(name.into(), answer),
            Err(error) if error.is::<NewerFormat>() => {
                return Err(error.context(format!("looking at {name}")));
            }
            Err(error) => _ = answers.unreachable.insert(name.into(), format!("{error:#}")),
        }
    }
    Ok(answers)
}

pub(crate) async fn ask(fleet: &Fleet, name: &str, question: Question) -> Result<String> {
    let pace = Pace::of(&[name]);
    let what = || format!("the API, through {name}");
    waiting::announced(what, exchange(fleet, name, question, &pace)).await
}

async fn exchange(
    fleet: &Fleet,
    name: &str,
    Question { script, slowness }: Question,
    pace: &Mutex<Pace<'_>>,
) -> Result<String> {
    let connection = &fleet.connections[name];
    let patience = connection.answer_timeout() * slowness;
    // The end of its input tells a script to stop waiting for its probes.
    let (line, input) = tokio::io::duplex(1);
    let mut run = pin!(connection.run_with_input(script.as_str(), input, DEADLINE));
    let output = tokio::select! {
        biased;
        output = &mut run => Ok(output),
        () = overdue(pace, patience) => {
            drop(line);
            timeout(LAST_WORDS, run).await
        }
    };
    let mut pace = locked(pace);
    pace.pending.remove(name);
    let output = output.map_err(|_| connection.silence(patience))??;
    pace.last_answer = Instant::now();
    Ok(String::from_utf8_lossy(&crate::remote::succeeded(output)?.stdout).into_owned())
}

async fn overdue(pace: &Mutex<Pace<'_>>, patience: Duration) {
    let deadline = || {
        let Pace { pending, last_answer } = &*locked(pace);
        *last_answer + patience + FOR_EACH_PENDING * pending.len() as u32
    };
    while Instant::now() < deadline() {
        sleep_until(deadline().min(Instant::now() + Duration::from_secs(1))).await;
    }
}

impl<'a> Pace<'a> {
    fn of(names: &[&'a str]) -> Mutex<Self> {
        Mutex::new(Self { pending: names.iter().copied().collect(), last_answer: Instant::now() })
    }
}

fn locked<'g, 'a>(pace: &'g Mutex<Pace<'a>>) -> MutexGuard<'g, Pace<'a>> {
    pace.lock().unwrap_or_else(PoisonError::into_inner)
}
