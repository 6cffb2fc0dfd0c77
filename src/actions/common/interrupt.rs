//! Stopping an action at a safe point.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

/// Asks an action to stop: steps that are running finish, and no other starts. Clones share one
/// state, so keep one and return another from [`Ui::interrupt`](crate::actions::Ui::interrupt).
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    flag: Arc<AtomicBool>,
    waiters: Arc<Notify>,
}

/// The error of an action that was interrupted before it changed anything.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; nothing was changed")]
pub struct Interrupted;

impl Interrupt {
    /// Requests the stop. It cannot be taken back.
    pub fn raise(&self) {
        self.flag.store(true, Ordering::SeqCst);
        self.waiters.notify_waiters();
    }

    /// Whether a stop has been requested.
    pub fn is_raised(&self) -> bool {
        self.flag.load(Ordering::SeqCst)
    }

    pub(crate) fn flag(&self) -> &AtomicBool {
        &self.flag
    }

    /// Drops `work` when a stop is requested, so it must be work that changes nothing.
    pub(crate) async fn or_abandon<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Interrupted> {
        // Created before the check, so that a request in between is not missed.
        let raised = self.waiters.notified();
        if self.is_raised() {
            return Err(Interrupted);
        }
        tokio::select! {
            biased;
            () = raised => Err(Interrupted),
            result = work => Ok(result),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_is_abandoned_whether_the_request_comes_during_it_or_before() {
        let interrupt = Interrupt::default();
        assert_eq!(interrupt.or_abandon(async { 1 }).await.unwrap(), 1);
        let endless = async {
            interrupt.clone().raise();
            std::future::pending::<()>().await;
        };
        assert!(interrupt.or_abandon(endless).await.is_err());
        assert!(interrupt.or_abandon(async { 1 }).await.is_err());
    }
}
