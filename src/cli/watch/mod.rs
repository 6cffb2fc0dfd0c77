//! `bootstrap watch`: looks for drift at an interval. See `docs/watch.md`.

mod metrics;
mod policy;
mod round;
mod server;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::access::AccessArgs;
use super::execution::ExecutionArgs;
use super::exit::Exit;
use super::interrupt::Interrupt;
use super::output::{self, Page, Tone, log};
use super::source::SourceArgs;
use metrics::Metrics;
use round::Watcher;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30 * 86_400);

#[derive(clap::Args)]
pub struct Args {
    /// Repair drift, while the inventory is the one last applied
    #[arg(long)]
    fix: bool,

    /// The pause between two looks, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = interval)]
    interval: Duration,

    /// Serve Prometheus metrics on this address, such as 127.0.0.1:9643
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,

    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    // Passwords are asked for once, now. Later nobody is there to answer.
    args.source.sources()?;
    let mut access = args.access.resolve()?;
    access.options.interactive = false;
    let interrupt = Interrupt::listen()?;
    log::start("watch");
    let metrics = Arc::new(Mutex::new(Metrics::default()));
    if let Some(address) = args.metrics {
        let address = server::start(address, Arc::clone(&metrics)).await?;
        output::say(&Page::of(Tone::Plain, format!("Metrics are at http://{address}/metrics")));
    }

    let mut watcher = Watcher::new(&args, access, &interrupt, &metrics);
    loop {
        watcher.round().await;
        if interrupt.or_abandon(tokio::time::sleep(args.interval)).await.is_err() {
            return Ok(Exit::Success);
        }
        if log::is_full() {
            log::start("watch");
        }
    }
}

/// Says a report only if it differs from the one before.
#[derive(Default)]
struct Reporter {
    last: Option<Page>,
}

impl Reporter {
    fn report(&mut self, report: Page) {
        if self.last.as_ref() == Some(&report) {
            return tracing::info!("nothing new");
        }
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let mut page = Page::of(Tone::Faint, format!("--- {time}"));
        page.append(report.clone());
        log::write(&page);
        if let Err(error) = output::show(&page) {
            tracing::warn!("{error:#}");
        }
        self.last = Some(report);
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().map(Duration::from_secs);
    let interval = seconds.or_else(|_| humantime::parse_duration(text));
    interval
        .ok()
        .filter(|interval| (SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(interval))
        .ok_or_else(|| "give a time from 1s to 30d, such as 30s or 5m".to_owned())
}
