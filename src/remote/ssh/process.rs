//! A running command: on a channel of an SSH session, or on this machine.

use std::process::Stdio;
use std::sync::Arc;

use russh::{ChannelMsg, ChannelWriteHalf, client};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::Mutex;

use super::Error;
use super::channel::Channel;
use super::transcript::Transcript;

/// The command's stdin. Dropping it and the [`Output`] ends the input.
pub(super) enum Input {
    Ssh(Arc<ChannelWriteHalf<client::Msg>>),
    Local(Mutex<Option<ChildStdin>>),
}

pub(super) enum Output {
    Ssh(Channel),
    Local(Child),
}

/// A failure to send the command shows as the end of the channel.
pub(super) async fn over_ssh(channel: Channel, command: String) -> (Input, Output) {
    let _ = channel.writer.exec(true, command).await;
    (Input::Ssh(Arc::clone(&channel.writer)), Output::Ssh(channel))
}

/// The command gets what it would from sshd: a process group of its own, which Ctrl-C does not
/// reach, and none of the operator's environment.
pub(super) fn local(node: &str, command: String) -> Result<(Input, Output), Error> {
    let mut child = Command::new("/bin/sh")
        .args(["-c", &command])
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| Error::NoRootShell { node: node.into(), cause: error.to_string() })?;
    Ok((Input::Local(Mutex::new(child.stdin.take())), Output::Local(child)))
}

impl Input {
    /// Returns whether the command still reads.
    pub async fn send(&self, bytes: Vec<u8>) -> bool {
        match self {
            Self::Ssh(writer) => writer.data_bytes(bytes).await.is_ok(),
            Self::Local(pipe) => match &mut *pipe.lock().await {
                Some(pipe) => pipe.write_all(&bytes).await.is_ok(),
                None => false,
            },
        }
    }

    pub async fn end(&self) {
        match self {
            Self::Ssh(writer) => _ = writer.eof().await,
            Self::Local(pipe) => *pipe.lock().await = None,
        }
    }
}

impl Output {
    /// Adds what comes next to the transcript, and says whether more may follow. Safe to cancel.
    pub async fn receive(&mut self, transcript: &mut Transcript) -> bool {
        match self {
            Self::Ssh(channel) => match channel.reader.wait().await {
                Some(ChannelMsg::Data { data }) => transcript.stdout.extend_from_slice(&data),
                Some(ChannelMsg::ExtendedData { data, .. }) => {
                    transcript.stderr.extend_from_slice(&data);
                }
                Some(ChannelMsg::Close | ChannelMsg::Failure) => transcript.ended = true,
                Some(ChannelMsg::ExitStatus { exit_status }) => {
                    transcript.succeeded = exit_status == 0;
                }
                Some(_) => {}
                None => return false,
            },
            Self::Local(child) => tokio::select! {
                Some(()) = read_some(&mut child.stdout, &mut transcript.stdout) => {}
                Some(()) = read_some(&mut child.stderr, &mut transcript.stderr) => {}
                else => {
                    transcript.succeeded = child.wait().await.is_ok_and(|status| status.success());
                    transcript.ended = true;
                }
            },
        }
        !transcript.ended
    }
}

/// `None` at the end of the pipe.
async fn read_some(pipe: &mut Option<impl AsyncReadExt + Unpin>, into: &mut Vec<u8>) -> Option<()> {
    (pipe.as_mut()?.read_buf(into).await.ok()? > 0).then_some(())
}
