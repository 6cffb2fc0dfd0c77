//! A long-running script on the node, with line-based input and output.

use super::Error;
use super::launcher::Launcher;
use super::process::{Input, Output};
use super::transcript::Transcript;

/// Dropping it ends the script's input.
pub struct Dialogue {
    node: String,
    input: Input,
    output: Output,
    launcher: Launcher,
    transcript: Transcript,
}

impl Dialogue {
    pub(super) fn new(
        node: &str,
        (input, output): (Input, Output),
        launcher: Launcher,
    ) -> Dialogue {
        Dialogue {
            node: node.to_owned(),
            input,
            output,
            launcher,
            transcript: Transcript::default(),
        }
    }

    /// A failure to send shows in the next [`hear`](Self::hear).
    pub async fn say(&self, line: &str) {
        self.input.send(format!("{line}\n").into()).await;
    }

    /// The script's next line, or why there will be none. Safe to cancel.
    pub async fn hear(&mut self) -> Result<String, Error> {
        loop {
            let stdout = &mut self.transcript.stdout;
            if let Some(start) = self.launcher.start_of(stdout)
                && let Some(length) = stdout[start..].iter().position(|&byte| byte == b'\n')
            {
                let line: Vec<_> = stdout.drain(start..=start + length).collect();
                return Ok(String::from_utf8_lossy(&line[..length]).into_owned());
            }
            if !self.output.receive(&mut self.transcript).await {
                return Err(self.transcript.failure(&self.node, &self.launcher));
            }
        }
    }
}
