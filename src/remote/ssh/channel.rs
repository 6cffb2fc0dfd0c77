//! Session channels, as many at a time as the server's `MaxSessions` turns out to allow.

use std::sync::Arc;
use std::time::{Duration, Instant};

use russh::{ChannelReadHalf, ChannelWriteHalf, client};
use tokio::sync::OwnedSemaphorePermit;

use super::Error;
use super::link::Link;
use super::session::Session;

/// sshd frees a closed channel a moment late, so the first refusals prove nothing.
const REFUSALS_BEFORE_SHRINK: u32 = 3;
const PAUSE: Duration = Duration::from_millis(5);
/// How long to retry when sshd refuses even the last slot.
const OPEN_TIMEOUT: Duration = Duration::from_secs(15);
const RECONNECTS: usize = 2;

/// Closed when dropped, which russh's own channel is not.
pub struct Channel {
    pub reader: ChannelReadHalf,
    pub writer: Arc<ChannelWriteHalf<client::Msg>>,
    slot: Option<OwnedSemaphorePermit>,
    session: Arc<Session>,
}

enum Denial {
    Full,
    Dropped,
}

impl Channel {
    /// Reconnects if need be, which is safe because nothing has been sent on the channel yet.
    pub async fn open(link: &Link) -> Result<Channel, Error> {
        for _ in 0..=RECONNECTS {
            match Channel::open_in_turn(link.session().await?).await {
                Ok(channel) => return Ok(channel),
                Err(Denial::Dropped) => {}
                Err(Denial::Full) => {
                    let cause = "sshd refused another session; set MaxSessions to 2 or more".into();
                    return Err(Error::Protocol { node: link.endpoint.name.clone(), cause });
                }
            }
        }
        Err(link.endpoint.unreachable("the connection keeps dropping"))
    }

    /// For a channel that stays open, and so must not take the last slot from the commands.
    pub fn leave_queue(&mut self) {
        self.slot = None;
    }

    async fn open_in_turn(session: Arc<Session>) -> Result<Channel, Denial> {
        'queue: loop {
            let slot = Arc::clone(&session.slots.free).acquire_owned().await;
            let slot = slot.map_err(|_| Denial::Dropped)?;
            let since = Instant::now();
            for refusals in 1.. {
                // In a task, so that a caller who gives up leaves no channel open.
                match tokio::spawn(Channel::request(Arc::clone(&session))).await {
                    Ok(Ok(mut channel)) => {
                        channel.slot = Some(slot);
                        return Ok(channel);
                    }
                    Ok(Err(Denial::Full)) if since.elapsed() < OPEN_TIMEOUT => {}
                    Ok(Err(denial)) => return Err(denial),
                    Err(_) => return Err(Denial::Dropped),
                }
                if refusals >= REFUSALS_BEFORE_SHRINK && session.slots.shrink() {
                    slot.forget();
                    continue 'queue;
                }
                tokio::time::sleep(PAUSE * (refusals - 1) * refusals).await;
            }
        }
    }

    async fn request(session: Arc<Session>) -> Result<Channel, Denial> {
        let (reader, writer) = match session.handle.channel_open_session().await {
            Ok(channel) => channel.split(),
            Err(russh::Error::ChannelOpenFailure(_)) => return Err(Denial::Full),
            Err(_) => return Err(Denial::Dropped),
        };
        Ok(Channel { reader, writer: Arc::new(writer), slot: None, session })
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let writer = Arc::clone(&self.writer);
        let needed_until_closed = (self.slot.take(), Arc::clone(&self.session));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                let _ = writer.close().await;
                drop(needed_until_closed);
            });
        }
    }
}
