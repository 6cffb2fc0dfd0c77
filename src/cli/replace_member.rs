//! `bootstrap replace-member`: an etcd member starts again without its data.

use anyhow::Result;

use super::exit::Exit;
use super::lifecycle;
use super::project::Project;
use super::run::Run;
use super::session::{Proposal, Session};
use crate::plan::{self, Scope};

#[derive(clap::Args)]
pub struct Args {
    /// The nodes whose members are replaced
    #[arg(required = true, value_name = "NODE")]
    names: Vec<String>,
    #[command(flatten)]
    common: lifecycle::Args,
}

pub async fn run(Args { names, common }: Args) -> Result<Exit> {
    let session =
        Session::open("replace-member", Project::open(&common.source)?, &common.access).await?;
    let mut names = Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
    names.sort();
    names.dedup();
    let body = async |run: &Run<'_>| {
        let survey = run.survey().await?;
        let plan = plan::member_replacement(&survey.desired, &survey.observed, &names)?;
        let ending = run.carry_out(&survey, Proposal::of(plan, &survey).logged()).await?;
        if !ending.is_complete {
            return Ok(ending.exit);
        }
        let survey = run.survey().await?;
        let scope = Scope { nodes: Some(names.iter().cloned().collect()), tags: None };
        Ok(run.carry_out(&survey, Proposal::new(&survey, &scope)?.logged()).await?.exit)
    };
    common.run.locked("replace-member", &session, body).await
}
