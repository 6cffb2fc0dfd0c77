//! A home directory with an inventory in it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tokio::net::TcpSocket;

pub struct Operator {
    home: TempDir,
    /// Bound and not listening: it refuses connections, and nobody else can take the port.
    closed: TcpSocket,
}

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Operator {
    pub fn new() -> Self {
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let operator = Self { home: TempDir::new().unwrap(), closed };
        operator.write("inventory.yaml", &operator.inventory());
        operator
    }

    pub fn inventory(&self) -> String {
        let port = self.closed.local_addr().unwrap().port();
        format!(
            "all:
  vars: {{kube_network_plugin: bridge, kube_proxy_mode: iptables, enable_nodelocaldns: false}}
  hosts:
    cp1: {{ansible_host: 127.0.0.1, ansible_port: {port}, ip: 192.0.2.11}}
  children:
    kube_control_plane: {{hosts: {{cp1: }}}}
    etcd: {{hosts: {{cp1: }}}}
    kube_node: {{hosts: {{cp1: }}}}
"
        )
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let draft = self.path("draft");
        fs::write(&draft, text).unwrap();
        fs::rename(draft, self.path(name)).unwrap();
    }

    pub fn logs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(".local/state/bootstrap/logs")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bootstrap"));
        command.args(shell_words::split(line).unwrap()).current_dir(self.home.path());
        command.env_clear().env("HOME", self.home.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        finish(&mut self.command(line), "")
    }
}

pub fn finish(command: &mut Command, input: &str) -> Outcome {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Outcome { code: output.status.code().expect("it was not killed"), stdout, stderr }
}

impl Outcome {
    #[track_caller]
    pub fn expect(&self, code: i32, words: &str) {
        assert!(self.code == code && self.stderr.contains(words), "{}: {}", self.code, self.stderr);
    }
}
