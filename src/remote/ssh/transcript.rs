//! The output of a command, collected from its channel.

use super::Error;
use super::launcher::{Launcher, failure_to_start, last_lines};

/// All that came back on a channel.
#[derive(Default)]
pub(super) struct Transcript {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether the command ended, as opposed to the connection.
    pub ended: bool,
    pub succeeded: bool,
}

impl Transcript {
    /// The error for a script that did not run to completion.
    pub fn failure(&self, node: &str, launcher: &Launcher) -> Error {
        let node = node.to_owned();
        if !self.ended {
            Error::ConnectionLost { node }
        } else if launcher.start_of(&self.stdout).is_some() {
            Error::Interrupted { node, last_words: last_lines(&launcher.text(&self.stderr), 10) }
        } else {
            failure_to_start(&node, &self.stdout, &self.stderr)
        }
    }
}
