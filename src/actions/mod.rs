//! The library's API: one function for each command of `bootstrap`.
//!
//! Load a [`Project`], implement [`Ui`], and call an action. Each action does the whole procedure:
//! it connects, takes the cluster lock, observes the nodes, plans, lints the plan, gets consent,
//! executes, and runs any follow-up plan. None of them prints or reads the terminal.
//!
//! ```no_run
//! use bootstrap::actions::{self, Event, Outcome, Project, RunOptions, Selection, Ui};
//! use bootstrap::inventory::Sources;
//!
//! struct Log;
//!
//! impl Ui for Log {
//!     fn report(&self, event: Event<'_>) {
//!         if let Event::Notice(notice) = event {
//!             eprintln!("{notice}");
//!         }
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> anyhow::Result<()> {
//!     let sources = Sources { paths: vec!["inventory.yaml".into()], ..Sources::default() };
//!     let project = Project::load(&sources)?;
//!     let outcome = actions::apply(&project, &Selection::all(), &RunOptions::default(), &Log).await?;
//!     anyhow::ensure!(outcome == Outcome::Success, "the apply ended with {outcome:?}");
//!     Ok(())
//! }
//! ```
//!
//! A step that fails is not an `Err`: check the [`Outcome`]. Warnings, such as those of the
//! preflight checks, and debug output go to [`tracing`].
//!
//! The actions need a Tokio runtime. Their futures are not `Send`: await them, do not spawn them.

mod adopt;
mod apply;
pub(crate) mod backup;
pub(crate) mod bundle;
mod certs;
mod cni;
pub(crate) mod common;
mod defrag;
pub(crate) mod kubeconfig;
pub(crate) mod logs;
mod plan;
mod reboot;
mod remove_node;
mod replace_member;
mod reset;
mod restore;
mod rollback;
mod rotate;
pub(crate) mod status;
pub(crate) mod support;
pub(crate) mod survey;
#[cfg(test)]
mod tests;
mod upgrade;
pub(crate) mod validate;
pub(crate) mod watch;

pub use adopt::adopt;
pub(crate) use adopt::describe_cluster;
pub use apply::{apply, apply_saved};
pub use backup::backup;
pub use certs::{check_certs, renew_certs};
pub use cni::{CniSwitch, cleanup_cni, switch_cni, watch_cni};
pub use common::event::{Event, Notice, Proposal};
pub use common::interrupt::{Interrupt, Interrupted};
pub use common::outcome::Outcome;
pub use common::printable::clean;
pub use common::project::{Access, Project};
pub use common::run::RunOptions;
pub use common::saved_plan::SavedPlan;
pub use common::selection::Selection;
pub use common::tally::Tally;
pub use common::ui::Ui;
pub use defrag::defrag;
pub use kubeconfig::{User, kubeconfig, kubeconfig_for};
pub use logs::{LogRequest, logs};
pub use plan::{Planned, plan};
pub use reboot::reboot;
pub use remove_node::remove_node;
pub use replace_member::replace_member;
pub use reset::reset;
pub use restore::{RestoreSource, restore};
pub use rollback::rollback;
pub use rotate::{rotate_encryption_key, rotate_signing_keys};
pub use status::health::{Certificate, Health};
pub use status::problems::Problem;
pub use status::status;
pub use upgrade::upgrade;
