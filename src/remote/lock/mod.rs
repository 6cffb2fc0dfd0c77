//! Keeps two runs from changing the same nodes. The lock lives on the nodes; see `docs/ssh.md`.

mod holder;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use tokio::sync::Mutex;

use crate::base::shell::quote;
use crate::remote::scripts;
use crate::remote::ssh::{self, Connection};
use holder::{Claim, Holder};

const LOCK_DIR: &str = "/run/bootstrap";

/// The exit status of a guarded script that did not run (`EX_TEMPFAIL`).
pub const NOT_HELD: u32 = 75;

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error(
        "{node} is locked by {holder}; wait for that run, or stop it \
         (the lock of a dead run expires within about a minute)"
    )]
    Held { node: String, holder: String },

    #[error(
        "commands of an earlier run are still running on {node} after {}; \
         try again later, or list them with `fuser -v {LOCK_DIR}/work` there",
        humantime::format_duration(*waited)
    )]
    Busy { node: String, waited: Duration },

    #[error("cannot take the lock on {node}: {cause}")]
    Failed { node: String, cause: String },

    #[error(transparent)]
    Ssh(#[from] ssh::Error),
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How long a node goes without a heartbeat before it considers the holder dead.
    pub silence: Duration,
    /// How long to wait for the commands that an earlier run left behind.
    pub leftovers: Duration,
}

impl Default for Timing {
    fn default() -> Timing {
        Timing { silence: Duration::from_secs(60), leftovers: Duration::from_secs(300) }
    }
}

/// Nodes that cannot be locked, each with the cause.
type Skipped = Vec<(String, LockError)>;

/// Dropping it releases it too, but without waiting for the nodes.
pub struct Lock {
    claim: Claim,
    holders: Mutex<BTreeMap<String, Holder>>,
}

impl Lock {
    /// Locks all the nodes or none. `purpose` is shown to those who find them locked.
    pub async fn acquire(
        connections: &BTreeMap<String, Connection>,
        purpose: &str,
    ) -> Result<Lock, LockError> {
        Lock::acquire_with(connections, purpose, Timing::default()).await
    }

    pub async fn acquire_with(
        connections: &BTreeMap<String, Connection>,
        purpose: &str,
        timing: Timing,
    ) -> Result<Lock, LockError> {
        Ok(Lock::take(connections, purpose, timing, |_| false).await?.0)
    }

    /// Locks the nodes that can be locked, and returns why each of the others cannot. A node that
    /// another run holds is still an error.
    pub(crate) async fn acquire_healthy(
        connections: &BTreeMap<String, Connection>,
        purpose: &str,
    ) -> Result<(Lock, Skipped), LockError> {
        let is_node_failure =
            |error: &LockError| matches!(error, LockError::Failed { .. } | LockError::Ssh(_));
        let take = Lock::take(connections, purpose, Timing::default(), is_node_failure);
        let (lock, mut skipped) =
            crate::remote::waiting::announced(|| "the nodes' locks".into(), take).await?;
        match skipped.pop_if(|_| lock.holders.try_lock().is_ok_and(|holders| holders.is_empty())) {
            Some((_, error)) => Err(error),
            None => Ok((lock, skipped)),
        }
    }

    async fn take(
        connections: &BTreeMap<String, Connection>,
        purpose: &str,
        timing: Timing,
        may_skip: fn(&LockError) -> bool,
    ) -> Result<(Lock, Skipped), LockError> {
        let token = hex::encode(ssh::random_bytes::<16>());
        let claim = Claim { token, description: describe_run(purpose), timing };
        let mut lock = Lock { claim: claim.clone(), holders: Mutex::default() };
        let (mut nodes, mut skipped) = (connections.iter(), Skipped::new());
        while nodes.len() > 0 {
            // Lock one node first, as a tie-breaker between runs that start at the same time.
            let size = if lock.holders.get_mut().is_empty() { 1 } else { nodes.len() };
            let batch = Vec::from_iter(nodes.by_ref().take(size));
            let attempts =
                batch.iter().map(|(node, connection)| Holder::start(node, connection, &claim));
            let mut failure = None;
            for ((node, _), attempt) in batch.iter().zip(join_all(attempts).await) {
                match attempt {
                    Ok(holder) => _ = lock.holders.get_mut().insert(node.to_string(), holder),
                    Err(error) if may_skip(&error) => skipped.push((node.to_string(), error)),
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            if let Some(error) = failure {
                lock.release().await;
                return Err(error);
            }
        }
        Ok((lock, skipped))
    }

    /// Wraps a script that changes the node. It exits with [`NOT_HELD`] unless this run still holds
    /// the lock, and the next run waits for it. Its stdin is left alone.
    pub fn guard(&self, script: &str) -> String {
        // Only the waiting shell keeps descriptor 9, so a daemon cannot inherit it.
        format!(
            "lock_dir={LOCK_DIR} token={} refused={NOT_HELD}\n{}(eval {}) 9>&-\nexit $?\n",
            self.claim.token,
            scripts::LOCK_GUARD,
            quote(script)
        )
    }

    /// Releases one node's lock ahead of a reboot, which would lose it anyway.
    pub async fn give_up(&self, node: &str) {
        let holder = self.holders.lock().await.remove(node);
        if let Some(holder) = holder {
            holder.release().await;
        }
    }

    pub async fn take_again(&self, node: &str, connection: &Connection) -> Result<(), LockError> {
        let holder = Holder::start(node, connection, &self.claim).await?;
        self.holders.lock().await.insert(node.into(), holder);
        Ok(())
    }

    /// Returns once the next run can take the lock.
    pub async fn release(&self) {
        // The first node goes last: whoever gets it must find the others free.
        let holders = self.holders.lock().await;
        if let Some(first) = holders.values().next() {
            join_all(holders.values().skip(1).map(Holder::release)).await;
            first.release().await;
        }
    }
}

fn describe_run(purpose: &str) -> String {
    let (operator, pid) = (ssh::Environment::operator(), std::process::id());
    let since = humantime::format_rfc3339_seconds(SystemTime::now());
    format!("{operator} (pid {pid}, {purpose}, since {since})").replace(char::is_control, " ")
}
