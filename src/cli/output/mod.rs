//! The ways out: standard output, standard error, the log and files.

mod file;
pub mod log;
mod page;

mod tracer;
pub mod words;

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use indicatif::MultiProgress;
use serde::Serialize;

pub use file::{write_private, write_private_bytes};
pub use page::{Page, Tone, clean};
pub use tracer::trace;

pub(crate) use crate::base::secret::redact;

/// The live part of standard error. Everything else that is said scrolls by above it.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Whether a line for each node shows what runs there.
pub static HAS_BOARD: AtomicBool = AtomicBool::new(false);

/// Whether somebody is there to answer questions.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A result, on standard output.
pub fn show(page: &Page) -> Result<()> {
    print(&page.render(console::colors_enabled()))
}

/// A result that is fit to print as it is. A reader that has left is no error.
pub fn print(text: &str) -> Result<()> {
    print_to_reader(text).map(drop)
}

/// Says whether the reader is still there.
pub fn print_to_reader(text: &str) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write to standard output"),
    }
}

/// Progress or a diagnostic, on standard error and in the log.
pub fn say(page: &Page) {
    log::write(page);
    say_unlogged(page);
}

fn say_unlogged(page: &Page) {
    let text = page.render(console::colors_enabled_stderr());
    // A run must not stop halfway because nobody is reading.
    let _ = BARS.suspend(|| io::stderr().write_all(text.as_bytes()));
}

/// JSON in which no character can act on a terminal; serde escapes only those below the space.
pub fn json(value: &impl Serialize) -> String {
    let mut text = String::new();
    for character in serde_json::to_string_pretty(value).expect("our own types serialise").chars() {
        if page::is_hazard(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text + "\n"
}
