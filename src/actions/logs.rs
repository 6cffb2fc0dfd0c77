//! `bootstrap logs`

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::common::printable::clean;
use super::common::project::Project;
use super::common::session::{NoHostReachable, Session};
use super::common::ui::Ui;
use crate::remote::ssh::Connection;
use crate::remote::{self, Script, scripts, waiting};

const TIMEOUT: Duration = Duration::from_secs(60);

/// The request for [`logs`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogRequest {
    /// The node's name.
    pub node: String,
    /// A systemd unit, such as `kubelet`, or a static pod, such as `kube-apiserver`.
    pub component: String,
    /// How many of the last lines to read.
    pub lines: u32,
    /// Keep reading what is added, until the action is interrupted.
    pub follow: bool,
}

impl LogRequest {
    pub(crate) const DEFAULT_LINES: u32 = 200;

    /// The last 200 lines.
    pub fn new(node: impl Into<String>, component: impl Into<String>) -> Self {
        let (node, component) = (node.into(), component.into());
        Self { node, component, lines: Self::DEFAULT_LINES, follow: false }
    }
}

/// Reads a unit's journal or a static pod's log over SSH, so it works while the API is down.
///
/// `on_text` gets redacted text: first the last lines, and then each line that is followed. While
/// following, it can return `Break` to stop.
pub async fn logs(
    project: &Project,
    LogRequest { node, component, lines, follow }: &LogRequest,
    ui: &dyn Ui,
    mut on_text: impl FnMut(&str) -> Result<ControlFlow<()>>,
) -> Result<()> {
    check_component(component)?;
    let name = node.to_lowercase();
    let fleet = Session::open_to(project, ui, |it| it == name).await?.fleet();
    ensure!(fleet.unreachable.is_empty(), NoHostReachable);
    let node = fleet
        .connections
        .get(&name)
        .with_context(|| format!("the inventory has no node {name:?}"))?;
    let what = || format!("the log of {component} on {name}");
    let tail = waiting::announced(what, read(node, &name, component, *lines)).await?;
    let _ = on_text(&clean(&tail))?;
    if !follow {
        return Ok(());
    }
    let mut script = base_script();
    script.call("follow_log", [component, &name]);
    let (mut stream, interrupt) = (node.converse(script.as_str()).await?, ui.interrupt()?);
    while let Ok(line) = interrupt.or_abandon(stream.hear()).await {
        if on_text(&(clean(&line?) + "\n"))?.is_break() {
            break;
        }
    }
    Ok(())
}

/// The name becomes part of a path pattern on the node.
pub(crate) fn check_component(name: &str) -> Result<()> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-+@:".contains(it);
    ensure!(!name.is_empty() && name.chars().all(is_plain), "use letters, digits and `._-+@:`");
    Ok(())
}

async fn read(node: &Connection, name: &str, component: &str, lines: u32) -> Result<String> {
    let mut script = base_script();
    script.call("show_log", [component, name, &lines.to_string()]);
    let output = remote::succeeded(node.run(script.as_str(), TIMEOUT).await?)?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The log helpers. They need no scratch directory, so they work while /run is full.
pub(super) fn base_script() -> Script {
    let mut script = Script::default();
    script.code(scripts::HELPERS).code(scripts::LOGS);
    script
}
