//! How many channels a session may have open, learned from the server's refusals.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::Semaphore;

/// sshd's default.
const MAX_SESSIONS: usize = 10;

pub struct Slots {
    pub free: Arc<Semaphore>,
    total: AtomicUsize,
}

impl Default for Slots {
    fn default() -> Slots {
        Slots { free: Arc::new(Semaphore::new(MAX_SESSIONS)), total: MAX_SESSIONS.into() }
    }
}

impl Slots {
    /// Lowers the limit by one. Returns `false` if only one slot is left.
    pub fn shrink(&self) -> bool {
        self.total.try_update(Relaxed, Relaxed, |total| (total > 1).then(|| total - 1)).is_ok()
    }
}
