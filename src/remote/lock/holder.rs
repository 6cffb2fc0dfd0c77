//! The client side of `hold.sh`: takes one node's lock and sends heartbeats.

use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::{LOCK_DIR, LockError, Timing};
use crate::base::shell::quote;
use crate::remote::scripts;
use crate::remote::ssh::{Connection, Dialogue};

const BEATS_PER_SILENCE: u32 = 6;

const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);
const RESUME_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Claim {
    pub token: String,
    pub description: String,
    pub timing: Timing,
}

/// The handle of a [`Keeper`], which ends on a message or when this is dropped.
pub struct Holder(mpsc::Sender<()>);

struct Keeper {
    node: String,
    connection: Connection,
    claim: Claim,
}

impl Holder {
    pub async fn start(
        node: &str,
        connection: &Connection,
        claim: &Claim,
    ) -> Result<Holder, LockError> {
        let keeper =
            Keeper { node: node.to_owned(), connection: connection.clone(), claim: claim.clone() };
        let dialogue = keeper.take(false).await?;
        let (stop, stopped) = mpsc::channel(1);
        tokio::spawn(keeper.keep(dialogue, stopped));
        Ok(Holder(stop))
    }

    pub async fn release(&self) {
        let _ = self.0.try_send(());
        self.0.closed().await;
    }
}

impl Keeper {
    /// Starts `hold.sh` and acts on its replies:
    ///
    /// - `locked`: the lock is ours.
    /// - `held`: another run has it.
    /// - `waiting`: scripts of an earlier run are still running; wait up to `timing.leftovers`.
    /// - `ping`: another run is testing whether this holder is alive.
    /// - anything else: the lock was lost while the connection was down.
    async fn take(&self, resuming: bool) -> Result<Dialogue, LockError> {
        let Claim { token, description, timing } = &self.claim;
        let script = format!(
            "lock_dir={LOCK_DIR} token={token} description={} silence={} resuming={resuming}\n{}",
            quote(description),
            timing.silence.as_secs_f64(),
            scripts::LOCK_HOLDER
        );
        let answer_timeout = self.connection.answer_timeout();
        let silence = |_| self.connection.silence(answer_timeout);
        let mut dialogue =
            timeout(answer_timeout, self.connection.converse(&script)).await.map_err(silence)??;
        let node = self.node.clone();
        let mut waiting_since = None;
        loop {
            let line = timeout(answer_timeout, dialogue.hear()).await.map_err(silence)??;
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("locked", _) => return Ok(dialogue),
                ("ping", _) => {}
                ("held", holder) => {
                    return Err(LockError::Held { node, holder: holder.to_owned() });
                }
                ("waiting", earlier) => {
                    let since = waiting_since.get_or_insert_with(|| {
                        let earlier = if earlier.is_empty() { "an earlier run" } else { earlier };
                        let limit = humantime::format_duration(timing.leftovers);
                        tracing::warn!(
                            "{node} is still running commands from {earlier}; waiting up to {limit}"
                        );
                        Instant::now()
                    });
                    if since.elapsed() >= timing.leftovers {
                        release_lock(dialogue).await;
                        return Err(LockError::Busy { node, waited: timing.leftovers });
                    }
                    dialogue.say("beat").await;
                }
                _ => {
                    let cause = "the node rebooted, or another run took the lock".to_owned();
                    return Err(LockError::Failed { node, cause });
                }
            }
        }
    }

    async fn keep(self, mut dialogue: Dialogue, mut stop: mpsc::Receiver<()>) {
        loop {
            tokio::select! {
                _ = stop.recv() => return release_lock(dialogue).await,
                () = self.beat_until_cut_off(&mut dialogue) => drop(dialogue),
            }
            let resumed = tokio::select! {
                _ = stop.recv() => return,
                resumed = self.resume() => resumed,
            };
            match resumed {
                Ok(resumed) => dialogue = resumed,
                Err(error) => return tracing::warn!("lost a lock: {error}"),
            }
        }
    }

    async fn beat_until_cut_off(&self, dialogue: &mut Dialogue) {
        let interval = self.claim.timing.silence / BEATS_PER_SILENCE;
        while !matches!(timeout(interval, dialogue.hear()).await, Ok(Err(_))) {
            dialogue.say("beat").await;
        }
    }

    /// Reacquires the lock after a dropped connection, unless another run took it in between.
    async fn resume(&self) -> Result<Dialogue, LockError> {
        loop {
            match self.take(true).await {
                Err(LockError::Ssh(error)) if error.is_unreachable() => sleep(RESUME_PAUSE).await,
                result => return result,
            }
        }
    }
}

/// If the node does not confirm in time, the lock expires once the heartbeats stop.
async fn release_lock(mut dialogue: Dialogue) {
    let confirmed = async {
        dialogue.say("release").await;
        while dialogue.hear().await.is_ok() {}
    };
    let _ = timeout(RELEASE_TIMEOUT, confirmed).await;
}
