mod archives;
mod downloads;
mod server;

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::*;

/// A cache in `cache/` of a temporary directory, which retries without pausing.
fn cache() -> (TempDir, Cache) {
    let home = TempDir::new().unwrap();
    let retry = RetryPolicy { first_backoff: Duration::ZERO, ..RetryPolicy::DEFAULT };
    let cache = Cache { retry, ..Cache::at(home.path().join("cache")) };
    (home, cache)
}

fn artifact(url: &str, contents: &[u8]) -> Artifact {
    Artifact { label: "tool 1.0".into(), url: url.into(), digest: Digest::of(contents) }
}

fn files_in(home: &TempDir) -> Vec<PathBuf> {
    let paths = glob::glob(&format!("{}/**/*", home.path().display())).unwrap();
    paths.map(Result::unwrap).filter(|path| !path.is_dir()).collect()
}

#[test]
fn the_directory_follows_the_environment() {
    let locate = |own: &str, xdg: &str| {
        let variables = HashMap::from([("BOOTSTRAP_CACHE_DIR", own), ("XDG_CACHE_HOME", xdg)]);
        directory(|name| variables.get(name).map(OsString::from), Some("/home/u".into()))
    };
    assert_eq!(locate("/own", "/xdg"), Some("/own".into()));
    assert_eq!(locate("", "/xdg"), Some("/xdg/bootstrap".into()));
    assert_eq!(locate("", "relative"), Some("/home/u/.cache/bootstrap".into()));
    assert_eq!(directory(|_| None, None), None);
}

#[test]
fn nothing_is_created_until_needed() {
    let (home, _cache) = cache();
    assert_eq!(fs::read_dir(&home).unwrap().count(), 0);
}
