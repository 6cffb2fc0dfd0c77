//! Ctrl-C and SIGTERM: the first asks the run to stop, the second ends it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use indicatif::ProgressDrawTarget;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use super::exit::Exit;
use super::output::{self, BARS, Page, Tone};

pub struct Interrupt {
    flag: Arc<AtomicBool>,
    raised: watch::Receiver<bool>,
}

impl Interrupt {
    pub fn listen() -> Result<Self> {
        let mut interrupts = signal(SignalKind::interrupt()).context("cannot handle Ctrl-C")?;
        let mut terminations = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
        let (raise, raised) = watch::channel(false);
        let flag = Arc::new(AtomicBool::new(false));
        let interrupt = Self { flag: Arc::clone(&flag), raised };
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    _ = interrupts.recv() => {}
                    _ = terminations.recv() => {}
                }
                if flag.swap(true, Ordering::SeqCst) {
                    let text = "Stopped. Commands may still be running on the nodes; \
                                the next run waits for them and finishes the job.";
                    let _ = BARS.clear();
                    BARS.set_draw_target(ProgressDrawTarget::hidden());
                    output::say(&Page::of(Tone::Bad, text));
                    std::process::exit(Exit::Error.code().into());
                }
                raise.send_replace(true);
            }
        });
        Ok(interrupt)
    }

    pub fn flag(&self) -> &AtomicBool {
        &self.flag
    }

    pub async fn raised(&self) {
        let _ = self.raised.clone().wait_for(|raised| *raised).await;
    }

    /// For work that changes nothing, and so can be dropped halfway.
    pub async fn or_abandon<T>(&self, work: impl Future<Output = T>) -> Result<T, Interrupted> {
        tokio::select! {
            biased;
            () = self.raised() => Err(Interrupted),
            result = work => Ok(result),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("interrupted; nothing was changed")]
pub struct Interrupted;
