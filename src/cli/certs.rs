//! `bootstrap certs`: when the certificates expire, and new ones ahead of time.

use anyhow::Result;
use serde_json::json;

use super::access::AccessArgs;
use super::exit::Exit;
use super::output::words::count;
use super::output::{self, Page, Tone};
use super::project::Project;
use super::run::{Run, RunArgs};
use super::scope::ScopeArgs;
use super::session::{self, Proposal, Session};
use super::source::SourceArgs;
use super::status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every certificate, the first to expire first
    Check(CheckArgs),
    /// Apply, and issue every certificate anew but the kubelets', which renew their own
    Renew(RenewArgs),
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Exit with 2 if a certificate has expired or has less than 30 days left
    #[arg(long)]
    detailed_exitcode: bool,

    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

#[derive(clap::Args)]
pub struct RenewArgs {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Check(args) => check(args).await,
        Command::Renew(args) => renew(args).await,
    }
}

async fn check(args: CheckArgs) -> Result<Exit> {
    let session = Session::open("certs", Project::open(&args.source)?, &args.access).await?;
    let survey = session.survey().await?;
    let certificates = status::certificates(&survey);
    anyhow::ensure!(!certificates.is_empty(), "no node that answers has a certificate");
    let due = certificates.iter().filter(|it| it.days_left < status::EXPIRY_WARNING_DAYS).count();
    if args.json {
        output::print(&output::json(&json!({ "version": 1, "certificates": certificates })))?;
    } else {
        let mut page = Page::default();
        let rows = certificates.iter().map(status::certificate_row);
        status::table(&mut page, &["KIND", "NODE", "PATH", "EXPIRES"], rows);
        if due > 0 {
            page.gap();
            let due = count(due, "certificate");
            page.add(
                0,
                Tone::Caution,
                format!("Expired or about to: {due}. See `bootstrap plan`."),
            );
        }
        output::show(&page)?;
    }
    Ok(session::reach(&survey).max(Exit::Pending.when(args.detailed_exitcode && due > 0)))
}

async fn renew(args: RenewArgs) -> Result<Exit> {
    let project = Project::open(&args.source)?;
    let selection = args.scope.select(&project.inventory)?;
    let session = Session::open("certs", project, &args.access).await?;
    let body = async |run: &Run<'_>| {
        let mut survey = run.survey().await?;
        anyhow::ensure!(survey.observed.has_served(), "there is no cluster; run `bootstrap apply`");
        survey.desired.cluster.certificates.renew_now = true;
        let proposal = Proposal::new(&survey, &selection.scope(&survey.desired.cluster)?)?;
        Ok(run.carry_out(&survey, proposal.logged()).await?.exit)
    };
    args.run.locked("certs renew", &session, body).await
}
