//! Commands whose failure shows the command, its exit code and all that it printed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(900);
const TICK: Duration = Duration::from_millis(20);

pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let dir = tempfile::tempdir().unwrap();
        Running::start(command, dir.path()).wait()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected exit code {code}\n{self}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON: {error}\n{self}"),
        }
    }

    /// The trimmed standard output of a success, or the whole account of a failure.
    pub fn result(&self) -> Result<String, String> {
        if self.status.success() { Ok(self.stdout.trim().into()) } else { Err(self.to_string()) }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr, took } = self;
        write!(f, "$ {command}\n{status}, after {took:.1?}\n")?;
        write!(f, "--- stdout\n{stdout}--- stderr\n{stderr}---")
    }
}

/// A command that prints to the files `stdout` and `stderr` in `directory`. Dropping it kills it.
pub struct Running {
    command: String,
    child: Child,
    start: Instant,
    pub dir: PathBuf,
}

impl Running {
    pub fn start(command: &mut Command, dir: &Path) -> Self {
        Self::start_reading(command, Stdio::null(), dir)
    }

    pub fn start_reading(command: &mut Command, input: impl Into<Stdio>, dir: &Path) -> Self {
        fs::create_dir_all(dir).unwrap();
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let text = shell_words::join(words.map(|word| word.to_string_lossy()));
        let file = |name| File::create(dir.join(name)).unwrap();
        let child = command.stdin(input).stdout(file("stdout")).stderr(file("stderr")).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot run {text}: {error}"));
        Self { command: text, child, start: Instant::now(), dir: dir.into() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn read(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.join(stream)).unwrap()).into()
    }

    /// Waits until what it has printed, on either stream, passes `test`.
    #[track_caller]
    pub fn until(&mut self, what: &str, test: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + PATIENCE / 3;
        loop {
            let has_ended = self.has_ended();
            if test(&(self.read("stdout") + &self.read("stderr"))) {
                return;
            }
            assert!(!has_ended && Instant::now() < deadline, "never saw {what}\n{}", self.kill());
            thread::sleep(TICK);
        }
    }

    #[track_caller]
    pub fn until_text(&mut self, text: &str) {
        self.until(&format!("{text:?}"), |printed| printed.contains(text));
    }

    #[track_caller]
    pub fn signal(&mut self, name: &str) {
        assert!(!self.has_ended(), "it ended too soon\n{}", self.kill());
        Outcome::of(Command::new("kill").args(["-s", name, &self.pid().to_string()])).exits(0);
    }

    #[track_caller]
    pub fn wait(&mut self) -> Outcome {
        let since = Instant::now();
        let outcome = self.wait_at_most(PATIENCE);
        assert!(since.elapsed() < PATIENCE, "it did not end\n{outcome}");
        outcome
    }

    /// Kills it if it takes longer.
    pub fn wait_at_most(&mut self, patience: Duration) -> Outcome {
        let deadline = Instant::now() + patience;
        while !self.has_ended() && Instant::now() < deadline {
            thread::sleep(TICK);
        }
        self.kill()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Sends SIGKILL, unless it has ended.
    pub fn kill(&mut self) -> Outcome {
        self.child.kill().unwrap();
        Outcome {
            command: self.command.clone(),
            status: self.child.wait().unwrap(),
            stdout: self.read("stdout"),
            stderr: self.read("stderr"),
            took: self.start.elapsed(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
