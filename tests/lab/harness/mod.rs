//! Runs scenarios in order, and gives each a lab in the state that it asks for.

mod bastion;
mod inventory;
mod lab;
mod process;
mod release;
mod secrets;
mod snapshot;
pub mod supplied;
mod witness;
mod writer;

use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

pub use bastion::USER;
pub use lab::{Lab, Shape, State, address, bootstrap_binary, lab_command};
pub use process::{Outcome, Running};
pub use release::Release;
pub use snapshot::Snapshot;
pub use witness::Witness;
pub use writer::Writer;

pub struct Scenario {
    pub name: String,
    body: Body,
    /// What it needs and does not have.
    lack: Option<String>,
}

enum Body {
    OnLab(Shape, State, Box<dyn FnOnce(&mut Lab) + Send>),
    Apart(fn(&Path)),
}

impl Scenario {
    /// A name that starts with `slow::` runs only with `--ignored`.
    pub fn new(
        name: impl Into<String>,
        shape: Shape,
        needs: State,
        body: impl FnOnce(&mut Lab) + Send + 'static,
    ) -> Self {
        Self { name: name.into(), body: Body::OnLab(shape, needs, Box::new(body)), lack: None }
    }

    /// Reports it as skipped unless a file or directory is there that the lab cannot supply.
    pub fn given(self, path: Option<PathBuf>, what: &str) -> Self {
        let lack = (!path.is_some_and(|path| path.exists())).then(|| what.into());
        Self { lack: self.lack.or(lack), ..self }
    }

    /// The same for images, by parts of their names.
    pub fn given_images(self, parts: &[&str]) -> Self {
        let missing = parts.iter().find(|part| !supplied::has_image(part));
        let lack = missing.map(|part| format!("the image of {part} in LAB_IMAGES"));
        Self { lack: self.lack.or(lack), ..self }
    }

    /// One that needs no nodes, only a directory.
    pub fn apart(name: &str, body: fn(&Path)) -> Self {
        Self { name: name.into(), body: Body::Apart(body), lack: None }
    }
}

pub fn run(scenarios: impl Iterator<Item = Scenario>) -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads = Some(1);
    let suite = Arc::new(Mutex::new(Suite::default()));
    let trials: Vec<_> = scenarios
        .map(|scenario| {
            let (suite, is_slow) = (Arc::clone(&suite), scenario.name.starts_with("slow::"));
            Trial::ignorable_test(scenario.name.clone(), move || {
                suite.lock().unwrap_or_else(PoisonError::into_inner).play(scenario)
            })
            .with_ignored_flag(is_slow)
        })
        .collect();
    let is_chosen = |trial| !arguments.is_filtered_out(trial) && !arguments.is_ignored(trial);
    if arguments.list || !trials.iter().any(is_chosen) {
        return libtest_mimic::run(&arguments, trials).exit_code();
    }

    let is_root = become_root();
    let mut dir =
        tempfile::TempDir::with_prefix("bootstrap-lab-tests-").expect("a temporary directory");
    *suite.lock().unwrap() = Suite { is_root, dir: dir.path().into(), ..Suite::default() };
    let conclusion = libtest_mimic::run(&arguments, trials);
    if conclusion.has_failed() {
        dir.disable_cleanup(true);
        let _ = fs::remove_dir_all(dir.path().join("cache"));
        eprintln!("Every run's output and log is in {}", dir.path().display());
    }
    if suite.lock().unwrap_or_else(PoisonError::into_inner).labs > 0 && !is_set("LAB_KEEP") {
        Outcome::of(lab_command().arg("down")).exits(0);
    }
    conclusion.exit_code()
}

#[derive(Default)]
struct Suite {
    is_root: bool,
    dir: PathBuf,
    lab: Option<Lab>,
    labs: usize,
    /// Shapes on which a cluster could not be built, so that trying again would only take time.
    hopeless: Vec<Shape>,
    has_failed: bool,
}

impl Suite {
    fn play(&mut self, scenario: Scenario) -> Result<Completion, Failed> {
        if !self.is_root {
            let reason = "the lab needs root, or sudo without a password";
            if env::var("CI").as_deref() == Ok("true") {
                return Err(reason.into());
            }
            return Ok(Completion::ignored_with(format!("SKIPPED: {reason}")));
        }
        if let Some(lack) = &scenario.lack {
            return Ok(Completion::ignored_with(format!("SKIPPED: it needs {lack}")));
        }
        if self.has_failed && is_set("LAB_STOP") {
            return Ok(Completion::ignored_with("SKIPPED: LAB_STOP=1, and a scenario has failed"));
        }
        if matches!(scenario.body, Body::OnLab(shape, State::Built, _) if self.hopeless.contains(&shape))
        {
            return Err("no cluster could be built; see the first failure".into());
        }
        println!();
        let start = Instant::now();
        let result = catch_unwind(AssertUnwindSafe(|| {
            let (lab, body) = match scenario.body {
                Body::OnLab(shape, needs, body) => (self.provide(shape, needs), body),
                Body::Apart(body) => {
                    return body(&self.dir.join(scenario.name.replace("::", "-")));
                }
            };
            let inventory = lab.inventory.clone();
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| body(lab))) {
                lab.inventory = inventory;
                lab.state = if lab.state == State::Built { State::Doubtful } else { State::Spent };
                resume_unwind(panic);
            }
        }));
        figure(&scenario.name, start.elapsed());
        self.has_failed |= result.is_err();
        result.map(|()| Completion::Completed).map_err(|panic| resume_unwind(panic))
    }

    fn provide(&mut self, shape: Shape, needs: State) -> &mut Lab {
        let mut running = self.lab.take().filter(|lab| lab.shape == shape);
        if self.labs == 0 && is_set("LAB_KEEP") && needs == State::Built {
            running = Lab::adopt(shape, &self.dir, 0);
            self.labs += 1;
        }
        let running = running.and_then(|mut lab| lab.can_become(needs).then_some(lab));
        let lab = self.lab.insert(running.unwrap_or_else(|| {
            self.labs += 1;
            Lab::up(shape, &self.dir, self.labs)
        }));
        if needs == State::Built {
            if lab.state != State::Built {
                self.hopeless.push(shape);
                lab.finish();
                self.hopeless.pop();
            }
            lab.remember_secrets();
        }
        lab
    }
}

/// Starts this program again under sudo where that helps. Returns whether it is root.
fn become_root() -> bool {
    if Outcome::of(Command::new("id").arg("-u")).stdout.trim() == "0" {
        return true;
    }
    if !Command::new("sudo").args(["-n", "true"]).output().is_ok_and(|sudo| sudo.status.success()) {
        return false;
    }
    let error = Command::new("sudo")
        .args(["-n", "--preserve-env", "env"])
        .arg(format!("PATH={}", env::var("PATH").unwrap_or_default()))
        .arg(env::current_exe().unwrap())
        .args(env::args_os().skip(1))
        .exec();
    panic!("cannot run sudo: {error}");
}

fn is_set(variable: &str) -> bool {
    env::var(variable).as_deref() == Ok("1")
}

pub fn figure(what: &str, took: Duration) {
    println!("figure: {what}: {:.1} s", took.as_secs_f64());
}

/// Polls until `check` succeeds, and otherwise fails with its last complaint.
#[track_caller]
pub fn eventually<T>(what: &str, seconds: u64, mut check: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    loop {
        match check() {
            Ok(value) => return value,
            Err(cause) if Instant::now() > deadline => {
                panic!("not within {seconds} s: {what}\n{cause}")
            }
            Err(_) => thread::sleep(Duration::from_millis(250)),
        }
    }
}
