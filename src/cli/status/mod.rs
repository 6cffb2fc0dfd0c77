//! `bootstrap status`

mod text;

use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::options::ClusterArgs;
use super::output;
use crate::actions::common::printable::error_text;
use crate::actions::{self, status::health};
pub use text::{EXPIRY_WARNING_DAYS, certificate_row, headline, page, table};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with every certificate
    #[arg(long)]
    json: bool,

    /// Exit with 3 if anything is unhealthy, 4 if a node is set aside, 2 for drift alone
    #[arg(long)]
    detailed_exitcode: bool,

    /// Start a pod on every node, and test pod-to-pod, Service and DNS connectivity
    #[arg(long)]
    check_network: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let result = report(&args).await;
    if let Some(error) = result.as_ref().err().filter(|_| args.json) {
        let error = json!({ "version": health::VERSION, "error": error_text(error).trim_end() });
        output::print(&output::json(&error))?;
    }
    result
}

async fn report(args: &Args) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("status", None)?;
    let (health, outcome) = actions::status(&project, args.check_network, &terminal).await?;
    let page = page(&health);
    output::log::write(&page);
    if args.json {
        output::print(&output::json(&health))?;
    } else {
        output::show(&page)?;
    }
    let unhealthy = Exit::Unhealthy.when(!health.problems.is_empty());
    let detail = unhealthy.max(Exit::Pending.when(health.has_drift()));
    Ok(detail.when(args.detailed_exitcode).max(outcome.into()))
}
