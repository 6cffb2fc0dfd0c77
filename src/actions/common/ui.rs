//! The boundary between an action and whoever started it.

use anyhow::Result;
use futures::future::LocalBoxFuture;

use super::event::{Event, Proposal};
use super::interrupt::Interrupt;
use super::project::Access;
use crate::artifacts::Cache;

/// How an action asks questions and reports progress.
///
/// Every method has a default. Together they behave like the command line without a terminal, but
/// silently: SSH uses the inventory and `~/.ssh/config`, and a plan that needs consent is refused
/// unless [`RunOptions::yes`](crate::actions::RunOptions::yes) is set.
///
/// Plans and step output may contain secrets. Pass their text through
/// [`clean`](crate::actions::clean) before you show or store it.
pub trait Ui {
    /// How to log in to the nodes. Called once, after the checks that need no connection, so that
    /// nobody types a password for a request that is invalid.
    fn access(&self) -> Result<Access> {
        Ok(Access::default())
    }

    /// The handle that stops this action. Called at most once, when there is work that must not
    /// be cut off at an arbitrary point.
    fn interrupt(&self) -> Result<Interrupt> {
        Ok(Interrupt::default())
    }

    /// Shows a plan before it is confirmed and executed. An error stops the action.
    fn show_plan(&self, _proposal: Proposal<'_>) -> Result<()> {
        Ok(())
    }

    /// Shows what the first apply after an adoption would change. That plan is not executed.
    fn show_adoption_drift(&self, _proposal: Proposal<'_>) -> Result<()> {
        Ok(())
    }

    /// Shows the YAML that would bring the inventory closest to a cluster that is to be adopted.
    fn show_adoption_advice(&self, _variables: &str) -> Result<()> {
        Ok(())
    }

    /// Whether somebody can answer [`confirm`](Self::confirm).
    fn is_interactive(&self) -> bool {
        false
    }

    /// Asks whether to execute the plan that was just shown. One yes covers the whole action.
    fn confirm(&self) -> LocalBoxFuture<'_, Result<bool>> {
        Box::pin(async { Ok(false) })
    }

    /// Asks one of the plan's own questions, such as that of `upgrade_node_confirm`.
    fn confirm_step<'a>(&'a self, _question: &'a str) -> LocalBoxFuture<'a, Result<bool>> {
        Box::pin(async { Ok(false) })
    }

    /// Receives progress. It must not block for long: steps wait meanwhile.
    fn report(&self, _event: Event<'_>) {}

    /// The cache through which steps download, for example with progress bars attached.
    fn cache(&self) -> Result<Cache> {
        Ok(Cache::locate()?)
    }
}
