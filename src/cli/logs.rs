//! `bootstrap logs`

use anyhow::Result;

use super::exit::Exit;
use super::options::ClusterArgs;
use super::output;
use crate::actions::{self, LogRequest};

#[derive(clap::Args)]
pub struct Args {
    /// The node's name
    node: String,
    /// A systemd unit, such as kubelet, or a static pod, such as kube-apiserver
    #[arg(value_parser = component)]
    component: String,
    /// Stream new lines as they are logged
    #[arg(short, long)]
    follow: bool,
    /// Number of recent lines to print
    #[arg(short = 'n', long, value_name = "N", default_value_t = LogRequest::DEFAULT_LINES)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    lines: u32,
    #[command(flatten)]
    cluster: ClusterArgs,
}

fn component(text: &str) -> Result<String> {
    actions::logs::check_component(text).map(|()| text.into())
}

pub async fn run(Args { node, component, follow, lines, cluster }: Args) -> Result<Exit> {
    let (project, terminal) = cluster.open("logs", None)?;
    let request = LogRequest { node, component, lines, follow };
    actions::logs(&project, &request, &terminal, output::print_to_reader).await?;
    Ok(Exit::Success)
}
