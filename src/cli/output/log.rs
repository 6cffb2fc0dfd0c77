//! The full log that each run leaves on the operator's machine.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{env, process};

use super::page::{Page, Tone};
use super::streams::say_unlogged;

/// Logs kept per command, so that frequent plans do not rotate out the log of an apply.
const MAX_LOGS: usize = 50;
const FULL_BYTES: u64 = 16 << 20;

static LOG: Mutex<Option<Log>> = Mutex::new(None);

struct Log {
    path: PathBuf,
    file: File,
}

/// Starts a new log. If that fails, the run continues without one.
pub fn start(command: &str) {
    let Some(directory) = directory() else {
        return tracing::warn!("this run has no log: no home directory; set BOOTSTRAP_LOG_DIR");
    };
    match Log::create(&directory, command) {
        Ok(log) => *current() = Some(log),
        Err(error) => tracing::warn!(
            "this run has no log: cannot write in {}: {error}; set BOOTSTRAP_LOG_DIR",
            directory.display()
        ),
    }
    // The arguments are left out: -e may hold secrets.
    write(&Page::of(Tone::Plain, format!("bootstrap {} {command}", env!("CARGO_PKG_VERSION"))));
}

pub fn path() -> Option<PathBuf> {
    current().as_ref().map(|log| log.path.clone())
}

pub fn is_full() -> bool {
    let size = current().as_ref().and_then(|log| log.file.metadata().ok()).map(|file| file.len());
    size.is_some_and(|size| size > FULL_BYTES)
}

/// Progress or a diagnostic, on standard error and in the log.
pub fn say(page: &Page) {
    write(page);
    say_unlogged(page);
}

pub fn write(page: &Page) {
    let mut log = current();
    let Some(Log { file, path }) = log.as_mut() else { return };
    let time = humantime::format_rfc3339_millis(SystemTime::now());
    let text: String = page.render(false).lines().map(|line| format!("{time} {line}\n")).collect();
    if let Err(error) = file.write_all(text.as_bytes()) {
        say_unlogged(&Page::warning(format!("logging to {} stopped: {error}", path.display())));
        *log = None;
    }
}

fn current() -> MutexGuard<'static, Option<Log>> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

fn directory() -> Option<PathBuf> {
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    path("BOOTSTRAP_LOG_DIR").or_else(|| {
        let state = path("XDG_STATE_HOME").filter(|path| path.is_absolute());
        Some(state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("bootstrap/logs"))
    })
}

impl Log {
    fn create(directory: &Path, command: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let name = format!("{command}-{}-{}.log", time.replace(['-', ':'], ""), process::id());
        let path = directory.join(name);
        let file = File::options().append(true).create_new(true).mode(0o600).open(&path)?;
        prune(directory, command);
        Ok(Self { path, file })
    }
}

/// Touches only files with names like ours: the directory may be shared.
fn prune(directory: &Path, command: &str) {
    let pattern = format!(r"^{command}-[0-9]{{8}}T[0-9]{{6}}\.[0-9]{{3}}Z-[0-9]+\.log$");
    let ours = regex::Regex::new(&pattern).expect("the pattern is valid");
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| ours.is_match(&name.to_string_lossy()));
    names.sort();
    for name in names.iter().rev().skip(MAX_LOGS) {
        let _ = fs::remove_file(directory.join(name));
    }
}
