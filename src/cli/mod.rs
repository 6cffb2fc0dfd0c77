//! The command line: clap and rendering, one file per command. See `docs/commands.md`.
//!
//! A command turns its `options` into a call of [`crate::actions`], which asks and reports through
//! the `terminal`. Plans are rendered by `review`. All text leaves through `output`.

mod access;
mod adopt;
mod apply;
mod backup;
mod bundle;
mod certs;
mod cni;
mod exit;
mod graph;
mod init;
mod inventory;
mod kubeconfig;
mod lifecycle;
mod logs;
mod manual;
mod options;
mod output;
mod plan;
mod progress;
mod restore;
mod review;
mod rollback;
mod rotate;
mod schema;
mod signals;
mod source;
mod status;
mod summary;
mod support;
mod terminal;
#[cfg(test)]
mod tests;
mod timeline;
mod upgrade;
mod validate;
mod watch;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use exit::Exit;

#[derive(Parser)]
#[command(name = "bootstrap", version, about, max_term_width = 100, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print more detail; -vv adds the output of remote commands
    #[arg(short, long, action = ArgAction::Count, global = true, help_heading = "Output")]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Generate a starter inventory from a list of machines
    Init(init::Args),
    /// Validate the inventory without connecting to any host
    Validate(validate::Args),
    /// Show what apply would change
    Plan(plan::Args),
    /// Install, scale, upgrade or repair the cluster to match the inventory
    Apply(apply::Args),
    /// Check for blockers, and upgrade through every release up to the inventory's
    Upgrade(upgrade::Args),
    /// Show the health of nodes, etcd and certificates, any drift, and how to fix problems
    Status(status::Args),
    /// Print the logs of a systemd unit or static pod, even while the API server is down
    Logs(logs::Args),
    /// Collect logs, status and the plan for a bug report, with secrets redacted
    Support(support::Args),
    /// Check for drift continuously, and report or repair it
    Watch(watch::Args),
    /// Migrate the cluster to another CNI
    #[command(subcommand)]
    Cni(cni::Command),
    /// Back up etcd, the cluster's keys and its versions to one file
    Backup(backup::Args),
    /// Restore the cluster from a backup, an etcd snapshot or a surviving etcd member
    Restore(restore::Args),
    /// Roll back the last upgrade to the previous versions and etcd snapshot
    Rollback(rollback::Args),
    /// Take over a cluster that kubeadm or kubespray built
    Adopt(adopt::Args),
    /// Check or renew the certificates
    #[command(subcommand)]
    Certs(certs::Command),
    /// Replace a key of the running cluster
    #[command(subcommand)]
    Rotate(rotate::Command),
    /// Drain nodes, remove them from the cluster, and wipe them
    RemoveNode(lifecycle::RemoveArgs),
    /// Replace an etcd member whose data is corrupt
    ReplaceMember(lifecycle::ReplaceArgs),
    /// Destroy the cluster by wiping every node in the inventory
    Reset(lifecycle::Args),
    /// Do a rolling drain and reboot of the nodes
    Reboot(lifecycle::RebootArgs),
    /// Defragment etcd one member at a time, and clear its NOSPACE alarm
    Defrag(lifecycle::Args),
    /// Download every binary and image into one file, for an air-gapped install
    Bundle(bundle::Args),
    /// Print an admin kubeconfig, or issue one for a user
    Kubeconfig(kubeconfig::Args),
    /// Print the plan as a dependency graph
    Graph(graph::Args),
    /// Print the inventory as ansible-inventory does
    Inventory(inventory::Args),
    /// Print the JSON Schema of the inventory
    Schema(schema::Args),
    /// Print a shell completion script
    Completions(manual::CompletionsArgs),
    /// Print the man page
    Man(manual::ManArgs),
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap's own code, 2, would read as "changes pending".
            return if error.use_stderr() { Exit::Error } else { Exit::Success }.into();
        }
    };
    output::trace(cli.verbose);
    let exit = cli.command.run().unwrap_or_else(|error| {
        output::say(&output::Page::of_error(&error));
        Exit::of_error(&error)
    });
    exit.into()
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Self::Init(args) => init::run(args).map(|()| Exit::Success),
            Self::Completions(args) => {
                manual::completions(args, Cli::command()).map(|()| Exit::Success)
            }
            Self::Man(args) => manual::man(args, Cli::command()).map(|()| Exit::Success),
            Self::Validate(args) => validate::run(args).map(|()| Exit::Success),
            Self::Inventory(args) => inventory::run(args).map(|()| Exit::Success),
            Self::Schema(args) => schema::run(args).map(|()| Exit::Success),
            Self::Plan(args) => block_on(plan::run(args)),
            Self::Apply(args) => block_on(apply::run(args)),
            Self::Upgrade(args) => block_on(upgrade::run(args)),
            Self::Status(args) => block_on(status::run(args)),
            Self::Logs(args) => block_on(logs::run(args)),
            Self::Support(args) => block_on(support::run(args)),
            Self::ReplaceMember(args) => block_on(lifecycle::replace_member(args)),
            Self::Watch(args) => block_on(watch::run(args)),
            Self::RemoveNode(args) => block_on(lifecycle::remove_node(args)),
            Self::Reset(args) => block_on(lifecycle::reset(args)),
            Self::Reboot(args) => block_on(lifecycle::reboot(args)),
            Self::Defrag(args) => block_on(lifecycle::defrag(args)),
            Self::Kubeconfig(args) => block_on(kubeconfig::run(args)),
            Self::Cni(command) => block_on(cni::run(command)),
            Self::Backup(args) => block_on(backup::run(args)),
            Self::Restore(args) => block_on(restore::run(args)),
            Self::Rollback(args) => block_on(rollback::run(args)),
            Self::Adopt(args) => block_on(adopt::run(args)),
            Self::Certs(command) => block_on(certs::run(command)),
            Self::Rotate(command) => block_on(rotate::run(command)),
            Self::Bundle(args) => block_on(bundle::run(args)),
            Self::Graph(args) => block_on(graph::run(args)),
        }
    }
}

fn block_on(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start the async runtime")?;
    let result = runtime.block_on(command);
    // An unanswered prompt or a DNS lookup may still be blocking a thread.
    runtime.shutdown_background();
    result
}
