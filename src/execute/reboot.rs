//! Reboots a node, then reconnects and reacquires its lock.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::time::sleep;

use super::runner::Runner;
use crate::plan::Reboot;
use crate::remote::{Script, succeeded};

const BOOT_ID: &str = "cat /proc/sys/kernel/random/boot_id";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_secs(1);
/// Exit statuses from this one up mean death by signal, which is expected during a shutdown.
const SIGNALLED: u32 = 128;

impl Runner<'_> {
    pub(super) async fn reboot(
        &self,
        host: &str,
        Reboot { command, patience: timeout }: &Reboot,
    ) -> Result<()> {
        let (lock, connection) = (self.context.lock, &self.context.fleet.connections[host]);
        let boot_id =
            async || succeeded(connection.run(BOOT_ID, ANSWER_TIMEOUT).await?).map(|it| it.stdout);
        let (before, asked) = (boot_id().await?, Instant::now());

        let mut script = Script::default();
        script.call("sh -c", [command]);
        match connection.run(&lock.guard(script.as_str()), *timeout).await {
            Ok(output) if output.status < SIGNALLED => drop(succeeded(output)?),
            Ok(_) => {}
            Err(error) => tracing::debug!("{host} went down before it answered: {error}"),
        }
        lock.give_up(host).await;

        loop {
            // A machine may also refuse logins while it shuts down or boots.
            let cause = match boot_id().await {
                Ok(now) if now != before => return Ok(lock.take_again(host, connection).await?),
                Ok(_) => "it never went down".into(),
                Err(error) => format!("{error:#}"),
            };
            if asked.elapsed() > *timeout {
                bail!(
                    "{host} did not come back within {}: {cause}",
                    humantime::format_duration(*timeout)
                );
            }
            sleep(PAUSE).await;
        }
    }
}
