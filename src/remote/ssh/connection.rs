//! Runs scripts as root on one node.

use std::future::pending;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use secrecy::ExposeSecret;
use tokio::io::AsyncRead;

use super::channel::Channel;
use super::input::{self, Chunks};
use super::launcher::{KILL_AFTER, Launcher, Mode, Privilege, last_lines};
use super::link::Link;
use super::process;
use super::transcript::Transcript;
use super::{Dialogue, Error, Output, Target};

/// How long to keep waiting after the node should have killed a script.
const GRACE: Duration = Duration::from_secs(10);

/// Cheap to clone, and usable from many tasks at once. Reconnects before a command if the
/// connection has dropped, but never repeats a command that may have started.
#[derive(Clone)]
pub struct Connection {
    link: Arc<Link>,
    /// Whether the node is this machine, so that the link is never dialled.
    is_local: bool,
    privilege: Arc<Privilege>,
}

impl Connection {
    pub(super) async fn new(link: Link, target: &Target) -> Result<Self, Error> {
        let (is_local, password) = (target.arguments.is_local, target.sudo_password.clone());
        let is_root = if is_local {
            std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0)
        } else {
            link.session().await?;
            link.endpoint.credentials.user == "root"
        };
        let privilege = Arc::new(if is_root { Privilege::Root } else { Privilege::Sudo });
        let mut connection = Connection { link: Arc::new(link), is_local, privilege };
        let password = password.filter(|password| !is_root && !password.expose_secret().is_empty());
        let Some(password) = password else { return Ok(connection) };
        let timeout = connection.answer_timeout();
        let trial = tokio::time::timeout(timeout, connection.run("", timeout)).await;
        match trial.map_err(|_| connection.silence(timeout))? {
            Err(Error::SudoPasswordNeeded { .. }) => {
                connection.privilege = Arc::new(Privilege::SudoWithPassword(password));
                connection.try_sudo_password().await?;
            }
            result => drop(result?),
        }
        Ok(connection)
    }

    /// Sends the password alone. After a wrong one, sudo would take the lines of a script for
    /// further tries, and those could lock the account.
    async fn try_sudo_password(&self) -> Result<(), Error> {
        let line = self.privilege.password_line();
        if line.matches(['\n', '\r']).count() > 1 {
            return Err(Error::Config(format!(
                "the sudo password of {} has a line break",
                self.node()
            )));
        }
        let trial = self.privilege.trial();
        let timeout = self.answer_timeout();
        let (transcript, took) = self.exchange(trial, line.into(), None, timeout).await?;
        if transcript.succeeded {
            return Ok(());
        } else if took >= timeout {
            return Err(self.silence(timeout));
        }
        Err(transcript.failure(self.node(), &Launcher::new()))
    }

    /// Runs a POSIX script as root, with `LC_ALL=C`, umask 022, a standard `PATH`, in `/` and with
    /// no input. It may be long and contain secrets: it is sent on stdin, and starts only once it
    /// has arrived in full. Past its deadline it is killed, with its children.
    pub async fn run(&self, script: &str, deadline: Duration) -> Result<Output, Error> {
        self.run_batch(script, None, deadline).await
    }

    /// As [`run`](Self::run), with `input` streamed to the script's stdin. To the script, input
    /// that is cut off looks like input that has ended, so it must check a length or a digest.
    pub async fn run_with_input(
        &self,
        script: &str,
        input: impl AsyncRead + Unpin + Send,
        deadline: Duration,
    ) -> Result<Output, Error> {
        self.run_batch(script, Some(input::of_reader(input)), deadline).await
    }

    /// As [`run_with_input`](Self::run_with_input), with these files in a row as the input.
    pub(crate) async fn run_with_files(
        &self,
        script: &str,
        files: Vec<PathBuf>,
        deadline: Duration,
    ) -> Result<Output, Error> {
        self.run_batch(script, Some(input::of_files(files)), deadline).await
    }

    /// Starts a long-running script to exchange lines with.
    pub(crate) async fn converse(&self, script: &str) -> Result<Dialogue, Error> {
        let launcher = Launcher::new();
        let (input, mut output) = self.start(self.privilege.command()).await?;
        if let process::Output::Ssh(channel) = &mut output {
            channel.leave_queue();
        }
        // A failure to send shows as the end of the output.
        input.send(launcher.stdin(&self.privilege, script, Mode::Dialogue)).await;
        Ok(Dialogue::new(self.node(), (input, output), launcher))
    }

    async fn start(&self, command: String) -> Result<(process::Input, process::Output), Error> {
        match self.is_local {
            true => process::local(self.node(), command),
            false => Ok(process::over_ssh(Channel::open(&self.link).await?, command).await),
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.is_local
    }

    async fn run_batch(
        &self,
        script: &str,
        input: Option<Chunks<'_>>,
        deadline: Duration,
    ) -> Result<Output, Error> {
        let node = self.node().to_owned();
        if script.contains('\0') {
            return Err(Error::Input { node, cause: "the script contains a NUL byte".to_owned() });
        }
        let (launcher, has_input) = (Launcher::new(), input.is_some());
        let stdin = launcher.stdin(&self.privilege, script, Mode::Batch { deadline, has_input });
        let timeout = deadline.saturating_add(KILL_AFTER + GRACE);
        let (mut transcript, elapsed) =
            self.exchange(self.privilege.command(), stdin, input, timeout).await?;
        let overdue = |stderr: &str| Error::Deadline {
            node: node.clone(),
            deadline,
            last_words: last_lines(stderr, 10),
        };
        match launcher.output(&mut transcript.stdout, &transcript.stderr) {
            Some(Output { status: 124 | 137, stderr, .. }) if elapsed >= deadline => {
                Err(overdue(&stderr))
            }
            Some(output) => Ok(output),
            None if elapsed >= timeout => Err(overdue(&launcher.text(&transcript.stderr))),
            None => Err(transcript.failure(&node, &launcher)),
        }
    }

    /// Sends the command, its stdin and the end of it without waiting for an answer in between.
    async fn exchange(
        &self,
        command: String,
        stdin: Vec<u8>,
        mut input: Option<Chunks<'_>>,
        timeout: Duration,
    ) -> Result<(Transcript, Duration), Error> {
        let (writer, mut output) = self.start(command).await?;
        let started = Instant::now();
        let send = async {
            let mut open = writer.send(stdin).await;
            while let Some(input) = input.as_mut().filter(|_| open)
                && let Some(chunk) = input.try_next().await?
            {
                open = writer.send(chunk).await;
            }
            writer.end().await;
            pending::<io::Result<()>>().await
        };
        let mut transcript = Transcript::default();
        tokio::select! {
            Err(error) = send => {
                return Err(Error::Input { node: self.node().to_owned(), cause: error.to_string() });
            }
            () = async { while output.receive(&mut transcript).await {} } => {}
            () = tokio::time::sleep(timeout) => {}
        }
        Ok((transcript, started.elapsed()))
    }

    /// How long a healthy machine may take to run a trivial command.
    pub(crate) fn answer_timeout(&self) -> Duration {
        self.link.endpoint.answer_timeout()
    }

    /// The error for a node that accepted a command but never responded.
    pub(crate) fn silence(&self, waited: Duration) -> Error {
        self.link.endpoint.unreachable(format!(
            "login succeeded, but no command ran within {} s; check whether its login shell, \
             sudo or disk hangs, or raise --timeout",
            waited.as_secs()
        ))
    }

    fn node(&self) -> &str {
        &self.link.endpoint.name
    }
}
