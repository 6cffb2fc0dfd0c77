//! `remove-node`, `reset`, `reboot` and `defrag`: commands that are one plan each.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::access::AccessArgs;
use super::exit::Exit;
use super::project::Project;
use super::run::{Run, RunArgs};
use super::scope::Selection;
use super::session::{Proposal, Session};
use super::source::SourceArgs;
use crate::plan::{self, Plan, Reboot};
use crate::state::Survey;

#[derive(clap::Args)]
#[group(id = "lifecycle")]
pub struct Args {
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub access: AccessArgs,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// As the inventory or the cluster names them
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,

    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
pub struct RebootArgs {
    /// Reboot only the hosts that match this Ansible pattern
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,

    /// The shell command that reboots a machine
    #[arg(long, value_name = "COMMAND", default_value = "systemctl reboot")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    command: String,

    /// How long a machine may take to answer again
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = patience)]
    wait: Duration,

    #[command(flatten)]
    common: Args,
}

fn patience(text: &str) -> Result<Duration> {
    let patience = humantime::parse_duration(text)?;
    ensure!((1..=86_400).contains(&patience.as_secs()), "it must be between 1s and 24h");
    Ok(patience)
}

pub async fn remove_node(RemoveArgs { names, common }: RemoveArgs) -> Result<Exit> {
    let planner = |it: &Survey| Ok(plan::removal(&it.desired, &it.observed, &names)?);
    common.run("remove-node", Project::open(&common.source)?, &names, planner).await
}

pub async fn reset(args: Args) -> Result<Exit> {
    let planner = |it: &Survey| Ok(plan::reset(&it.desired, &it.observed)?);
    args.run("reset", Project::open(&args.source)?, &[], planner).await
}

pub async fn reboot(RebootArgs { limit, command, wait, common }: RebootArgs) -> Result<Exit> {
    let project = Project::open(&common.source)?;
    let selection = Selection::of_hosts(&project.inventory, limit.as_deref())?;
    let planner = |Survey { desired, observed }: &Survey| {
        let nodes = selection.scope(&desired.cluster)?.nodes;
        Ok(plan::reboots(desired, observed, nodes.as_ref(), &Reboot { command, patience: wait })?)
    };
    common.run("reboot", project, &[], planner).await
}

pub async fn defrag(args: Args) -> Result<Exit> {
    let planner = |it: &Survey| Ok(plan::defragmentation(&it.desired, &it.observed)?);
    args.run("defrag", Project::open(&args.source)?, &[], planner).await
}

impl Args {
    /// That the `excused` hosts do not answer is no reason for exit code 4.
    pub async fn run(
        &self,
        command: &str,
        project: Project,
        excused: &[String],
        planner: impl FnOnce(&Survey) -> Result<Plan>,
    ) -> Result<Exit> {
        let session = Session::open(&command.replace(' ', "-"), project, &self.access).await?;
        let body = async |run: &Run<'_>| {
            let mut survey = run.survey().await?;
            let proposal = Proposal::of(planner(&survey)?, &survey).logged();
            let Survey { desired, observed } = &mut survey;
            observed.unreachable.retain(|node, _| {
                let host = desired.cluster.nodes.get(node).map(|node| &node.host);
                !excused.iter().any(|name| name.eq_ignore_ascii_case(node) || Some(name) == host)
            });
            Ok(run.carry_out(&survey, proposal).await?.exit)
        };
        self.run.locked(command, &session, body).await
    }
}
