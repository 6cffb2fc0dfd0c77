//! A running lab: its nodes, its inventory, and `bootstrap` on the operator's side.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::{Value, json};

use super::inventory::Inventory;
use super::{Outcome, Running, bastion, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Single,
    Pair,
    Ha,
    External,
    Mixed,
    Stock,
}

impl Shape {
    pub(super) fn name_and_machines(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Single => ("single", &["cp1"]),
            Self::Stock => ("stock", &["cp1"]),
            Self::Pair => ("pair", &["cp1", "w1"]),
            Self::Ha => ("ha", &["cp1", "cp2", "cp3", "w1", "w2"]),
            Self::Mixed => ("mixed", &["cp1", "cp2", "cp3", "w1", "w2"]),
            Self::External => ("external", &["cp1", "cp2", "etcd1", "etcd2", "etcd3", "w1"]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Bare,
    /// No apply has run to its end.
    Unfinished,
    /// The cluster is what the inventory says.
    Built,
    /// It may need an apply.
    Doubtful,
    /// Of no use to another scenario.
    Spent,
}

pub struct Lab {
    pub shape: Shape,
    pub state: State,
    pub inventory: Inventory,
    /// Scratch space.
    pub dir: PathBuf,
    pub binary: PathBuf,
    pub home: PathBuf,
    pub cache: PathBuf,
    /// Pieces of the nodes' keys and tokens, and where each was read.
    pub secrets: BTreeMap<String, String>,
    runs: usize,
}

pub fn lab_command() -> Command {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/lab/lab"))
}

pub fn bootstrap_binary() -> PathBuf {
    env::var_os("BOOTSTRAP_BINARY").unwrap_or(env!("CARGO_BIN_EXE_bootstrap").into()).into()
}

pub fn address(node: &str) -> String {
    Outcome::of(lab_command().args(["address", node])).exits(0).stdout.trim().into()
}

impl Lab {
    pub fn up(shape: Shape, suite: &Path, number: usize) -> Self {
        // The first start of a node with its own kernel compiles that kernel.
        let timeout = Duration::from_secs(3600);
        let output = tempfile::tempdir().unwrap();
        Running::start(lab_command().args(["up", shape.name_and_machines().0]), output.path())
            .wait_at_most(timeout)
            .exits(0);
        Self::open(shape, State::Bare, suite, number)
    }

    /// Takes over a lab that is running already, if it has this shape.
    pub fn adopt(shape: Shape, suite: &Path, number: usize) -> Option<Self> {
        let folders = fs::read_dir(Self::files().join("nodes")).ok()?;
        let mut found: BTreeSet<_> =
            folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        found.remove("bastion");
        let starts = |node| Outcome::of(lab_command().args(["start", node])).status.success();
        let machines = shape.name_and_machines().1;
        let is_stock = Self::files().join("upstream").exists();
        (found.iter().eq(machines)
            && is_stock == (shape == Shape::Stock)
            && machines.iter().copied().all(starts))
        .then(|| Self::open(shape, State::Doubtful, suite, number))
    }

    fn open(shape: Shape, state: State, suite: &Path, number: usize) -> Self {
        let dir = suite.join(format!("{number}-{}", shape.name_and_machines().0));
        let (home, cache) = (dir.join("home"), suite.join("cache"));
        fs::create_dir_all(&home).unwrap();
        let inventory = Inventory::read(&Self::files().join("inventory.yml"));
        let secrets = BTreeMap::new();
        let binary = bootstrap_binary();
        let mut lab = Self { shape, state, inventory, dir, binary, home, cache, secrets, runs: 0 };
        match shape {
            Shape::Single | Shape::Pair | Shape::Mixed | Shape::Stock => {}
            Shape::Ha => lab.inventory.set(
                "w1",
                json!({
                    "node_labels": { "lab.test/tier": "web" },
                    "node_taints": ["lab.test/soft=yes:PreferNoSchedule"],
                }),
            ),
            Shape::External => bastion::set_up(&mut lab),
        }
        lab
    }

    /// What `lab/lab up` made.
    pub fn files() -> PathBuf {
        Path::new(&env::var("LAB_STATE").unwrap_or("/var/lib/bootstrap-lab".into())).join("run")
    }

    pub(super) fn can_become(&mut self, wanted: State) -> bool {
        match (self.state, wanted) {
            (State::Doubtful, State::Built) => {
                let repair = self.run(&["apply", "--yes"]);
                if repair.status.success() {
                    self.state = State::Built;
                } else {
                    println!("Starting a new lab, as this one is beyond repair:\n{repair}");
                }
                repair.status.success()
            }
            (State::Bare, _) | (State::Unfinished, State::Built) => true,
            (state, wanted) => state == wanted,
        }
    }

    pub fn nodes(&self) -> Vec<String> {
        self.inventory.members_of_any(&["kube_control_plane", "kube_node", "etcd"])
    }

    pub fn control_plane(&self) -> Vec<String> {
        self.inventory.members("kube_control_plane")
    }

    /// A directory for each run of `bootstrap`, with its output and log, and saved plans.
    pub fn outputs(&self) -> PathBuf {
        self.dir.join("outputs")
    }

    pub fn write_inventory(&self) -> PathBuf {
        match self.shape {
            Shape::External => self.inventory.write_ini(&self.dir.join("inventory")),
            _ => self.inventory.write_json(&self.dir),
        }
    }

    /// Starts `bootstrap` with the inventory as it is now.
    pub fn start(&mut self, arguments: &[&str]) -> Running {
        if arguments[0] == "apply" && !arguments.contains(&"--check") && self.state == State::Bare {
            self.state = State::Unfinished;
        }
        let inventory = self.write_inventory();
        self.start_bare(&[arguments, &["-i", inventory.to_str().unwrap()]].concat())
    }

    /// Starts `bootstrap` with these arguments alone.
    pub fn start_bare(&mut self, arguments: &[&str]) -> Running {
        self.runs += 1;
        let dir = self.outputs().join(format!("{:03}-{}", self.runs, arguments[0]));
        let mut command = lab_command();
        command
            .current_dir(&self.dir)
            .env_clear()
            .envs(env::vars().filter(|(name, _)| name == "PATH" || name.starts_with("LAB_")))
            .env("HOME", &self.home)
            .env("BOOTSTRAP_CACHE_DIR", &self.cache)
            .env("BOOTSTRAP_LOG_DIR", &dir)
            .arg("exec")
            .arg(&self.binary)
            .args(arguments);
        Running::start(&mut command, &dir)
    }

    #[track_caller]
    pub fn run(&mut self, arguments: &[&str]) -> Outcome {
        self.start(arguments).wait()
    }

    /// An apply that must fail, with variables that hold for it alone.
    #[track_caller]
    pub fn fail_with(&mut self, variables: Value) -> Outcome {
        let path = self.dir.join("extra.json");
        fs::write(&path, variables.to_string()).unwrap();
        self.run(&["apply", "--yes", "-e", &format!("@{}", path.display())]).exits(1)
    }

    /// An apply that must succeed and leave nothing to do.
    #[track_caller]
    pub fn apply(&mut self) -> Outcome {
        let outcome = self.run(&["apply", "--yes"]).exits(0);
        let plan = self.run(&["plan", "--detailed-exitcode"]);
        assert!(plan.status.success(), "the plan is not empty\n{plan}\nafter\n{outcome}");
        outcome
    }

    /// Builds what is left of the cluster.
    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        let outcome = self.apply();
        self.state = State::Built;
        crate::checks::nodes_are_ready(self);
        outcome
    }

    #[track_caller]
    pub fn plan_is_empty(&mut self) {
        self.run(&["plan", "--detailed-exitcode"]).exits(0);
    }

    /// `kill`, `start`, `reboot` or `add`.
    #[track_caller]
    pub fn machine(&self, verb: &str, node: &str) {
        Outcome::of(lab_command().args([verb, node])).exits(0);
    }

    /// Makes a bare lab smaller, and so of no use to other scenarios. The first node is the worker.
    pub fn keep_only(&mut self, kept: &[&str]) {
        self.state = State::Spent;
        for node in self.nodes().iter().filter(|node| !kept.contains(&node.as_str())) {
            self.machine("kill", node);
            self.inventory.remove(node);
        }
        self.inventory.add(kept[0], &["kube_node"]);
    }

    /// Destroys every node, and starts bare ones under the same names.
    pub fn replace_machines(&mut self) {
        self.nodes().iter().for_each(|node| self.machine("kill", node));
        self.nodes().iter().for_each(|node| self.machine("add", node));
        if self.shape == Shape::External {
            bastion::set_up(self);
        }
    }

    pub fn try_on(&self, node: &str, script: &str) -> Outcome {
        Outcome::of(lab_command().args(["ssh", node, &format!("set -eu; {script}")]))
    }

    /// Runs a script that must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn on(&self, node: &str, script: &str) -> String {
        self.try_on(node, script).exits(0).stdout.trim().into()
    }

    /// Runs a script that must succeed, with a file as its input.
    #[track_caller]
    pub fn feed(&self, node: &str, input: &Path, script: &str) {
        let (output, input) = (tempfile::tempdir().unwrap(), fs::File::open(input).unwrap());
        Running::start_reading(lab_command().args(["ssh", node, script]), input, output.path())
            .wait()
            .exits(0);
    }

    #[track_caller]
    pub fn on_all(&self, script: &str) -> BTreeMap<String, String> {
        let outcomes: Vec<_> = thread::scope(|scope| {
            let ask = |node: String| scope.spawn(move || (self.try_on(&node, script), node));
            let jobs: Vec<_> = self.nodes().into_iter().map(ask).collect();
            jobs.into_iter().map(|job| job.join().unwrap()).collect()
        });
        let mut answers = BTreeMap::new();
        for (outcome, node) in outcomes {
            answers.insert(node, outcome.exits(0).stdout.trim().into());
        }
        answers
    }

    /// Puts a script in the place of one of the system's binaries, for `bootstrap` alone to find first.
    #[track_caller]
    pub fn shadow(&self, node: &str, program: &str, script: &str) {
        let text = shell_words::quote(&format!("#!/bin/sh\n{script}")).into_owned();
        self.on(node, &format!("printf '%s\\n' {text} > /usr/local/sbin/{program}; chmod +x /usr/local/sbin/{program}"));
    }

    #[track_caller]
    pub fn unshadow(&self, node: &str) {
        self.on(node, "rm -f /usr/local/sbin/*");
    }

    /// Runs a script until it succeeds.
    #[track_caller]
    pub fn await_on(&self, node: &str, script: &str) -> String {
        eventually("a script succeeds", 120, || self.try_on(node, script).result())
    }

    /// The arguments or the environment of a node's oldest process of that name.
    #[track_caller]
    pub fn process(&self, node: &str, name: &str, file: &str) -> Vec<String> {
        let text = self.on(node, &format!("pid=$(pgrep -ox {name}); cat /proc/$pid/{file}"));
        text.split_terminator('\0').map(String::from).collect()
    }
}
