//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use indicatif::MultiProgress;

use super::page::Page;

/// The live part of standard error. Everything else scrolls by above it.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Whether the per-node progress lines are on screen.
pub static HAS_BOARD: AtomicBool = AtomicBool::new(false);

/// Whether the user can answer prompts.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A result, on standard output.
pub fn show(page: &Page) -> Result<()> {
    print(&page.render(console::colors_enabled()))
}

/// Prints `text` verbatim, without redaction. A closed pipe is not an error.
pub fn print(text: &str) -> Result<()> {
    print_to_reader(text).map(drop)
}

/// Breaks if the pipe is closed.
pub fn print_to_reader(text: &str) -> Result<ControlFlow<()>> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(ControlFlow::Break(())),
        result => result.map(ControlFlow::Continue).context("cannot write to standard output"),
    }
}

pub(super) fn say_unlogged(page: &Page) {
    let text = page.render(console::colors_enabled_stderr());
    // A run must not stop halfway because nobody is reading.
    let _ = BARS.suspend(|| io::stderr().write_all(text.as_bytes()));
}
