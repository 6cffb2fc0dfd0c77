//! Reports long waits, on stderr and in the log.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout};

/// Short enough that the first message appears within ten seconds.
pub(crate) const QUIET: Duration = Duration::from_secs(9);
pub(crate) const REMINDER: Duration = Duration::from_secs(30);
/// The target of these events, which are shown without `-v`.
pub(crate) const TARGET: &str = "bootstrap::waiting";

const MAX_NAMES: usize = 5;

/// `what` follows the words "waiting for".
pub(crate) async fn announced<T>(what: impl Fn() -> String, work: impl Future<Output = T>) -> T {
    let (mut work, start, mut pause) = (pin!(work), Instant::now(), QUIET);
    loop {
        match timeout(pause, &mut work).await {
            Ok(result) => return result,
            Err(_) => announce(&what(), start.elapsed()),
        }
        pause = REMINDER;
    }
}

pub(crate) fn announce(what: &str, so_far: Duration) {
    tracing::info!(target: TARGET, "waiting for {what} ({}s)", so_far.as_secs());
}

pub(crate) fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter().map(|name| name.as_ref().to_owned());
    let first = Vec::from_iter(names.by_ref().take(MAX_NAMES)).join(", ");
    match names.count() {
        0 => first,
        others => format!("{first} and {others} more"),
    }
}
