//! The lock. Each sshd has its own `/run`, and so is a node of its own.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use bootstrap::remote::lock::{Lock, LockError, NOT_HELD, Timing};
use bootstrap::remote::ssh::{Connection, Connector, Target};
use futures::future::join_all;

use crate::operator::{DEADLINE, Operator, connect, eventually, stdout};
use crate::relay::{Fault, Relay};
use crate::sshd::Sshd;

type Nodes = BTreeMap<String, Connection>;

const IMPATIENT: Timing =
    Timing { silence: Duration::from_secs(3), leftovers: Duration::from_secs(1) };

async fn nodes(servers: &[&Sshd]) -> Nodes {
    let connections = join_all(servers.iter().map(|sshd| connect(sshd, "easy"))).await;
    (1..).map(|number| format!("n{number}")).zip(connections).collect()
}

async fn through(relay: &Relay) -> Nodes {
    Nodes::from([("n1".into(), Operator::trusting().connect(&relay.target).await.unwrap())])
}

async fn status(nodes: &Nodes, lock: &Lock) -> u32 {
    nodes["n1"].run(&lock.guard("true"), DEADLINE).await.unwrap().status
}

/// Compiles only if connecting and locking can be spawned.
fn _futures_are_send(connector: Connector, target: Target, nodes: Nodes) {
    tokio::spawn(async move {
        let _ = connector.connect(&target).await;
        Lock::acquire(&nodes, "").await.unwrap().release().await;
    });
}

#[tokio::test]
async fn of_runs_that_start_together_one_wins_and_is_named() {
    let servers = [&sshd!(), &sshd!(), &sshd!()];
    let runs = join_all((0..3).map(|_| nodes(&servers))).await;
    for round in 0..5 {
        let purpose = format!("it's $round\n{round}");
        let results = join_all(runs.iter().map(|run| Lock::acquire(run, &purpose))).await;
        let holder = format!("(pid {}, it's $round {round}, since 2", std::process::id());
        let losers: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
        assert_eq!(losers.len(), 2);
        for error in losers.iter().map(ToString::to_string) {
            assert!(error.starts_with("n1 is locked by ") && error.contains(&holder), "{error}");
        }
        results.iter().flatten().next().unwrap().release().await;
    }
}

#[tokio::test]
async fn a_run_that_cannot_lock_every_node_locks_none() {
    let (first, second) = (sshd!(), sshd!());
    let _other = Lock::acquire(&nodes(&[&second]).await, "other").await.unwrap();
    let result = Lock::acquire(&nodes(&[&first, &second]).await, "both").await;
    assert!(matches!(result, Err(LockError::Held { node, .. }) if node == "n2"));
    Lock::acquire(&nodes(&[&first]).await, "first").await.unwrap();
}

#[tokio::test]
async fn guarded_scripts_run_only_under_the_lock_even_with_two_sessions() {
    let sshd = sshd!("MaxSessions 2");
    let nodes = nodes(&[&sshd]).await;
    let lock = Lock::acquire(&nodes, "test").await.unwrap();
    let script = lock.guard("cat; echo \"'$token\"; exit 5");
    for output in
        join_all((0..15).map(|_| nodes["n1"].run_with_input(&script, &b"in"[..], DEADLINE))).await
    {
        let output = output.unwrap();
        assert_eq!((output.status, &output.stdout[..], &output.stderr[..]), (5, &b"in'\n"[..], ""));
    }
    lock.release().await;
    assert_eq!(status(&nodes, &lock).await, NOT_HELD);
    let next = Lock::acquire(&nodes, "next").await.unwrap();
    assert_eq!((status(&nodes, &lock).await, status(&nodes, &next).await), (NOT_HELD, 0));
}

#[tokio::test]
async fn neither_a_daemon_nor_an_overdue_script_keeps_the_lock() {
    let sshd = sshd!();
    let nodes = nodes(&[&sshd]).await;
    let lock = Lock::acquire(&nodes, "test").await.unwrap();
    stdout(&nodes["n1"], &lock.guard("setsid sleep 987 & (sleep 987; :) &")).await;
    nodes["n1"].run(&lock.guard("sleep 987"), Duration::from_secs(1)).await.unwrap_err();
    lock.release().await;
    Lock::acquire_with(&nodes, "next", IMPATIENT).await.unwrap();
}

#[tokio::test]
async fn a_silent_holder_loses_the_lock_once_its_commands_have_ended() {
    let sshd = sshd!();
    let relay = Relay::to(&sshd).await;
    let (doomed, next) = (through(&relay).await, nodes(&[&sshd]).await);
    let lock = Lock::acquire_with(&doomed, "doomed", IMPATIENT).await.unwrap();
    let script = format!(
        "cd {}; touch started; until [ -e go ]; do sleep 0.05; done; touch ended",
        sshd.dir().display()
    );
    let script = lock.guard(&script);
    tokio::spawn(async move { doomed["n1"].run(&script, DEADLINE).await });
    eventually(async || sshd.path("started").exists()).await;

    tokio::time::sleep(IMPATIENT.silence * 2).await;
    let attempt = async || Lock::acquire_with(&next, "next", IMPATIENT).await;
    assert!(matches!(attempt().await, Err(LockError::Held { .. })), "heartbeats keep it");
    relay.cause(Fault::Outage);
    eventually(async || matches!(attempt().await, Err(LockError::Busy { .. }))).await;

    let finish = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        fs::write(sshd.path("go"), "").unwrap();
    };
    let acquire = async {
        Lock::acquire(&next, "next").await.unwrap();
        assert!(sshd.path("ended").exists());
    };
    tokio::join!(acquire, finish);
}

#[tokio::test]
async fn a_holder_whose_process_ends_frees_the_lock() {
    let sshd = sshd!();
    let never = Timing { silence: Duration::from_secs(9999), ..Timing::default() };
    std::thread::scope(|scope| {
        // With its runtime go its sockets, and no task gets to say goodbye.
        scope.spawn(|| {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                Lock::acquire_with(&nodes(&[&sshd]).await, "", never).await.unwrap()
            })
        });
    });
    let next = nodes(&[&sshd]).await;
    eventually(async || Lock::acquire(&next, "next").await.is_ok()).await;
}

#[tokio::test]
async fn the_lock_outlasts_a_dropped_connection() {
    let sshd = sshd!();
    let relay = Relay::to(&sshd).await;
    let run = through(&relay).await;
    let lock = Lock::acquire(&run, "test").await.unwrap();
    let before = stdout(&run["n1"], "cat /run/bootstrap/holder").await;
    relay.cause(Fault::Blip);
    eventually(async || stdout(&run["n1"], "cat /run/bootstrap/holder").await != before).await;
    assert_eq!(status(&run, &lock).await, 0);
    assert!(matches!(
        Lock::acquire(&nodes(&[&sshd]).await, "other").await,
        Err(LockError::Held { .. })
    ));
}
