//! `bootstrap watch`: checks for drift at an interval. See `docs/watch.md`.

mod metrics;
mod reporter;
mod server;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::options::{ClusterArgs, ExecutionArgs};
use super::output::{self, Page, Tone, log};
use super::terminal::Terminal;
use crate::actions::watch::round::{WatchOptions, Watcher};
use metrics::Metrics;
use reporter::Reporter;

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_INTERVAL: Duration = Duration::from_secs(30 * 86_400);

#[derive(clap::Args)]
pub struct Args {
    /// Repair drift, as long as the inventory is the one last applied
    #[arg(long)]
    fix: bool,

    /// Time between checks, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = interval)]
    interval: Duration,

    /// Serve Prometheus metrics on this address, such as 127.0.0.1:9643
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<SocketAddr>,

    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let sources = args.cluster.source.sources()?;
    let mut terminal = Terminal::new("watch", &args.cluster.access, Page::default());
    terminal.trace = args.execution.trace.as_deref();
    let concurrency = args.execution.forks.into();
    let options = WatchOptions { fix: args.fix, interval: args.interval, concurrency };
    let mut watcher = Watcher::new(sources, options, &terminal)?;
    log::start("watch");
    let metrics = Arc::new(Mutex::new(Metrics::default()));
    if let Some(address) = args.metrics {
        let address = server::start(address, Arc::clone(&metrics)).await?;
        output::say(&Page::of(Tone::Plain, format!("Metrics are at http://{address}/metrics")));
    }

    let mut reporter = Reporter::new(&metrics);
    loop {
        let result = watcher.round(&mut |finding| reporter.add(finding)).await;
        reporter.end_round(result);
        if watcher.pause().await.is_err() {
            return Ok(Exit::Success);
        }
        if log::is_full() {
            log::start("watch");
        }
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().map(Duration::from_secs);
    let interval = seconds.or_else(|_| humantime::parse_duration(text));
    interval
        .ok()
        .filter(|interval| (MIN_INTERVAL..=MAX_INTERVAL).contains(interval))
        .ok_or_else(|| "expected a duration from 1s to 30d, such as 30s or 5m".to_owned())
}
