//! The output of a command, collected from its channel.

use russh::{ChannelMsg, ChannelReadHalf};

use super::Error;
use super::launcher::{Launcher, failure_to_start, last_lines};

/// All that came back on a channel.
#[derive(Default)]
pub(super) struct Transcript {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether the command ended, as opposed to the connection.
    ended: bool,
    pub succeeded: bool,
}

impl Transcript {
    /// Takes in one message, and says whether more may follow.
    pub async fn receive(&mut self, reader: &mut ChannelReadHalf) -> bool {
        match reader.wait().await {
            Some(ChannelMsg::Data { data }) => self.stdout.extend_from_slice(&data),
            Some(ChannelMsg::ExtendedData { data, .. }) => self.stderr.extend_from_slice(&data),
            Some(ChannelMsg::Close | ChannelMsg::Failure) => self.ended = true,
            Some(ChannelMsg::ExitStatus { exit_status }) => self.succeeded = exit_status == 0,
            Some(_) => {}
            None => return false,
        }
        !self.ended
    }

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
