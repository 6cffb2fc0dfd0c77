//! Ctrl-C and SIGTERM: the first asks the action to stop, the second ends the process.

use anyhow::{Context, Result};
use indicatif::ProgressDrawTarget;
use tokio::signal::unix::{SignalKind, signal};

use super::exit::Exit;
use super::output::{self, BARS, Page, Tone};
use crate::actions::Interrupt;

pub fn listen() -> Result<Interrupt> {
    let mut interrupts = signal(SignalKind::interrupt()).context("cannot handle Ctrl-C")?;
    let mut terminations = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let interrupt = Interrupt::default();
    let handle = interrupt.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
            }
            if handle.is_raised() {
                exit_now();
            }
            handle.raise();
        }
    });
    Ok(interrupt)
}

fn exit_now() -> ! {
    let text = "Stopped. Commands may still be running on the nodes; \
                the next run waits for them and finishes the job.";
    let _ = BARS.clear();
    BARS.set_draw_target(ProgressDrawTarget::hidden());
    output::say(&Page::of(Tone::Bad, text));
    std::process::exit(Exit::Error.code().into())
}
