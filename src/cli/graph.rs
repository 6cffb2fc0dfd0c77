//! `bootstrap graph`: the plan's steps and their order.

use anyhow::Result;

use super::access::AccessArgs;
use super::exit::Exit;
use super::output;
use super::project::Project;
use super::review::diagram::Format;
use super::scope::ScopeArgs;
use super::session::{self, Proposal, Session};
use super::source::SourceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The language of the graph
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,

    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::open(&args.source)?;
    let selection = args.scope.select(&project.inventory)?;
    let session = Session::open("graph", project, &args.access).await?;
    let survey = session.survey().await?;
    let proposal = Proposal::new(&survey, &selection.scope(&survey.desired.cluster)?)?.logged();
    output::print(&proposal.review.diagram(args.format))?;
    Ok(session::reach(&survey))
}
