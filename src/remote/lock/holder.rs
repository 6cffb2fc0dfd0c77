//! The operator's half of `hold.sh`: takes one node's lock and keeps it alive.

use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::{FOLDER, LockError, Timing};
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
    async fn take(&self, resuming: bool) -> Result<Dialogue, LockError> {
        let Claim { token, description, timing } = &self.claim;
        let script = format!(
            "folder={FOLDER} token={token} description={} silence={} resuming={resuming}\n{}",
            quote(description),
            timing.silence.as_secs_f64(),
            scripts::LOCK_HOLDER
        );
        let patience = self.connection.answer_timeout();
        let silence = |_| self.connection.silence(patience);
        let mut dialogue =
            timeout(patience, self.connection.converse(&script)).await.map_err(silence)??;
        let node = self.node.clone();
        let mut waiting_since = None;
        loop {
            let line = timeout(patience, dialogue.hear()).await.map_err(silence)??;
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
                            "{node} still runs commands of {earlier}; waiting up to {limit}"
                        );
                        Instant::now()
                    });
                    if since.elapsed() >= timing.leftovers {
                        let_go(dialogue).await;
                        return Err(LockError::Busy { node, waited: timing.leftovers });
                    }
                    dialogue.say("beat").await;
                }
                _ => {
                    let cause = "it has restarted, or another run has had it since".to_owned();
                    return Err(LockError::Failed { node, cause });
                }
            }
        }
    }

    async fn keep(self, mut dialogue: Dialogue, mut stop: mpsc::Receiver<()>) {
        loop {
            tokio::select! {
                _ = stop.recv() => return let_go(dialogue).await,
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

    /// Takes the lock back after a dropped connection, unless somebody has had it in between.
    async fn resume(&self) -> Result<Dialogue, LockError> {
        loop {
            match self.take(true).await {
                Err(LockError::Ssh(error)) if error.is_unreachable() => sleep(RESUME_PAUSE).await,
                result => return result,
            }
        }
    }
}

/// A node that does not confirm in time frees the lock by itself, for lack of heartbeats.
async fn let_go(mut dialogue: Dialogue) {
    let confirmed = async {
        dialogue.say("release").await;
        while dialogue.hear().await.is_ok() {}
    };
    let _ = timeout(RELEASE_TIMEOUT, confirmed).await;
}
