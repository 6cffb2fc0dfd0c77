//! `bootstrap certs`: lists expiry dates, and renews certificates early.

use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::options::{ClusterArgs, RunArgs, ScopeArgs};
use super::output::words::count;
use super::output::{self, Page, Tone};
use super::status;
use crate::actions;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every certificate, ordered by expiry
    Check(CheckArgs),
    /// Apply, and renew every certificate except the CAs and those that kubelets rotate
    Renew(RenewArgs),
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Exit with 2 if a certificate has expired or expires within 30 days
    #[arg(long)]
    detailed_exitcode: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(clap::Args)]
pub struct RenewArgs {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub async fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Check(args) => check(args).await,
        Command::Renew(args) => renew(args).await,
    }
}

async fn check(args: CheckArgs) -> Result<Exit> {
    let (project, terminal) = args.cluster.open("certs", None)?;
    let (certificates, outcome) = actions::check_certs(&project, &terminal).await?;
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
                format!("Expired or expiring soon: {due}. See `bootstrap plan`."),
            );
        }
        output::show(&page)?;
    }
    Ok(Exit::Pending.when(args.detailed_exitcode && due > 0).max(outcome.into()))
}

async fn renew(args: RenewArgs) -> Result<Exit> {
    let (project, options, terminal) = args.run.open("certs", &args.cluster, None)?;
    let selection = args.scope.select(&project)?;
    Ok(actions::renew_certs(&project, &selection, &options, &terminal).await?.into())
}
