//! `bootstrap status`: how the cluster is doing.

mod health;
mod problems;
mod text;

use anyhow::{Context, Result};
use serde_json::json;

use super::access::AccessArgs;
use super::exit::Exit;
use super::output;
use super::project::Project;
use super::session::{self, Proposal, Session};
use super::source::SourceArgs;
use crate::desired::Component;
use crate::execute::Checker;
use crate::plan::{self, Scope};
use crate::state::Survey;
use health::NetworkCheck;
pub use health::{Health, certificates};
pub use problems::{Problem, problems};
pub use text::{EXPIRY_WARNING_DAYS, certificate_row, table};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with every certificate
    #[arg(long)]
    json: bool,

    /// Exit with 3 if anything is unhealthy, 4 if a node is set aside, 2 for drift alone
    #[arg(long)]
    detailed_exitcode: bool,
    /// Start a pod on every node, and try other pods, a Service and DNS from it
    #[arg(long)]
    check_network: bool,

    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let result = report(&args).await;
    if let Some(error) = result.as_ref().err().filter(|_| args.json) {
        let error = output::Page::of_error(error).render(false);
        output::print(&output::json(
            &json!({ "version": health::VERSION, "error": error.trim_end() }),
        ))?;
    }
    result
}

async fn report(args: &Args) -> Result<Exit> {
    let session = Session::open("status", Project::open(&args.source)?, &args.access).await?;
    let survey = session.survey().await?;
    let mut health =
        Health::new(&survey, Proposal::new(&survey, &Scope::default()).map(Proposal::logged));
    if args.check_network {
        let outcome = check_network(&session, &survey).await;
        let passed = outcome.is_ok();
        let account = outcome.map_or_else(
            |error| format!("{error:#}"),
            |all| format!("{all} requests were answered"),
        );
        health.network_check = Some(NetworkCheck { passed, account });
    }
    let page = health.page();
    output::log::write(&page);
    if args.json {
        output::print(&output::json(&health))?;
    } else {
        output::show(&page)?;
    }
    let has_failed = health.network_check.as_ref().is_some_and(|check| !check.passed);
    let detail = if args.detailed_exitcode { health.exit() } else { Exit::Success };
    Ok(session::reach(&survey).max(Exit::Error.when(has_failed)).max(detail))
}

async fn check_network(session: &Session, Survey { desired, observed }: &Survey) -> Result<usize> {
    let serving = observed.nodes.iter().find(|(_, it)| it.healthy.contains(&Component::ApiServer));
    let (host, _) = serving.context("no API server answers")?;
    let checker =
        Checker { cluster: &desired.cluster, fleet: &session.fleet(), host, name: "status" };
    checker.run(&plan::network_check(desired, observed)).await
}
