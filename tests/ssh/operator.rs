//! An operator's machine, which shares nothing with the one that runs the tests.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bootstrap::remote::ssh::{
    Arguments, Connection, Connector, Environment, Error, Options, Target, Terminal,
};
use secrecy::SecretString;
use tempfile::TempDir;

use crate::sshd::{Sshd, keygen};

/// Long enough for a busy machine.
pub const DEADLINE: Duration = Duration::from_secs(120);

pub struct Operator {
    pub options: Options,
    pub terminal: Arc<Script>,
    home: TempDir,
    agent: Option<Child>,
}

/// A terminal with its answers ready.
#[derive(Default)]
pub struct Script {
    answers: Mutex<VecDeque<String>>,
    pub questions: Mutex<Vec<String>>,
}

impl Terminal for Script {
    fn ask(&self, question: &str) -> Option<String> {
        self.questions.lock().unwrap().push(question.to_owned());
        self.answers.lock().unwrap().pop_front()
    }

    fn ask_secret(&self, question: &str) -> Option<SecretString> {
        self.ask(question).map(Into::into)
    }
}

impl Operator {
    /// Has an empty home directory, and refuses unknown hosts.
    pub fn wary() -> Operator {
        let home = tempfile::tempdir().unwrap();
        Operator { options: Options::default(), terminal: Arc::default(), home, agent: None }
    }

    pub fn trusting() -> Operator {
        let mut operator = Operator::wary();
        operator.options.accept_new_host_keys = true;
        operator
    }

    pub fn answering(mut self, answers: &[&str]) -> Operator {
        self.options.interactive = true;
        self.terminal.answers.lock().unwrap().extend(answers.iter().map(|&answer| answer.into()));
        self
    }

    pub fn questions(&self) -> usize {
        self.terminal.questions.lock().unwrap().len()
    }

    /// A file in the home directory, in which `etc` stands for `/etc/ssh`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn new_key(&self, name: &str, arguments: &str) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        keygen(self.home.path(), &format!("{arguments} -f {name}"));
        self.path(name)
    }

    pub async fn add_to_agent(&mut self, key: &Path) {
        let socket = self.path("agent");
        if self.agent.is_none() {
            let mut agent = Command::new("ssh-agent");
            self.agent = Some(agent.arg("-Da").arg(&socket).stdout(Stdio::null()).spawn().unwrap());
        }
        let mut add = Command::new("ssh-add");
        add.arg(key).env("SSH_AUTH_SOCK", &socket);
        eventually(async || add.output().unwrap().status.success()).await;
    }

    pub fn environment(&self) -> Environment {
        Environment {
            home: Some(self.home.path().to_owned()),
            system_folder: self.path("etc"),
            agent_socket: self.agent.as_ref().map(|_| self.path("agent")),
            local_user: "easy".into(),
            terminal: self.terminal.clone(),
        }
    }

    pub fn connector(&self) -> Connector {
        Connector::in_environment(self.options.clone(), self.environment()).unwrap()
    }

    pub async fn connect(&self, target: &Target) -> Result<Connection, Error> {
        self.connector().connect(target).await
    }

    pub async fn refusal(&self, target: &Target) -> Error {
        self.connect(target).await.err().expect("the connection should have failed")
    }

    /// Connects, and checks that a script runs as root.
    pub async fn reaches(&self, target: &Target) {
        assert_eq!(stdout(&self.connect(target).await.unwrap(), "id -u").await, "0\n");
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if let Some(agent) = &mut self.agent {
            let _ = agent.kill();
            let _ = agent.wait();
        }
    }
}

pub async fn connect(sshd: &Sshd, user: &str) -> Connection {
    Operator::trusting().connect(&sshd.target(user)).await.unwrap()
}

pub fn with_arguments(target: Target, arguments: &str) -> Target {
    Target { arguments: Arguments::parse(arguments).unwrap(), ..target }
}

/// What a script prints, which must succeed.
pub async fn stdout(connection: &Connection, script: &str) -> String {
    let output = connection.run(script, DEADLINE).await.unwrap();
    assert_eq!(output.status, 0, "{}", output.stderr);
    String::from_utf8(output.stdout).unwrap()
}

pub async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !condition().await {
        assert!(started.elapsed() < DEADLINE, "waited in vain");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
