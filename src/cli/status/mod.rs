//! `bootstrap status`: how the cluster is doing.

mod health;
mod text;

use anyhow::Result;

use super::access::AccessArgs;
use super::exit::Exit;
use super::output;
use super::project::Project;
use super::session::{self, Proposal, Session};
use super::source::SourceArgs;
use crate::plan::Scope;
pub use health::Health;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, with every certificate
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let session = Session::open("status", Project::open(&args.source)?, &args.access).await?;
    let survey = session.survey().await?;
    let health =
        Health::new(&survey, Proposal::new(&survey, &Scope::default()).map(Proposal::logged));
    let page = health.page();
    output::log::write(&page);
    if args.json {
        output::print(&output::json(&health))?;
    } else {
        output::show(&page)?;
    }
    Ok(session::reach(&survey))
}
