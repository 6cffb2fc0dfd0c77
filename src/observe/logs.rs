//! Finds the line of a journal or container log that says why the process exited.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const MAX_CHARS: usize = 300;

/// How Go programs, klog and systemd report a fatal error.
static FATAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^(panic:|fatal error:|Error:|F\d{4} |flag provided but not defined|containerd: |\[ALERT\])|"command failed"|Failed to (execute|locate executable)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// etcd's fatal errors for a corrupt WAL, snapshot or database.
static DAMAGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(?i)crc mismatch|wal(pb)?: |failed to (read|open|repair) WAL|snap: |snapshot file doesn't exist\
        |failed to (find database snapshot|recover v3 backend)|invalid database|checksum error\
        |freepages|invalid (freelist )?page|page \\d+ already freed|assertion failed\
        |data inconsistency|raft log corrupted";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The last fatal error in the log.
pub(super) fn cause(log: &str) -> Option<String> {
    fatal(log).map(|line| shortened(&line))
}

pub(super) fn last_line(log: &str) -> Option<String> {
    log.lines().rfind(|line| !line.trim().is_empty()).map(shortened)
}

/// etcd's fatal error, if it means corrupt data. A full disk or a permission error does not.
pub(super) fn etcd_damage(log: &str) -> Option<String> {
    let is_damage = |line: &String| {
        DAMAGE.is_match(line)
            && !line.contains("no space left")
            && !line.contains("permission denied")
    };
    let last = log.lines().rev().find_map(structured);
    // A fatal entry is followed by a panic that repeats only half of it.
    let cause = fatal(log).map(|line| match last {
        Some(entry) if entry.starts_with(line.trim_start_matches("panic: ")) => entry,
        _ => line,
    });
    cause.filter(is_damage).map(|line| shortened(&line))
}

fn fatal(log: &str) -> Option<String> {
    let plain = |line: &str| FATAL.is_match(line).then(|| line.to_owned());
    log.lines().rev().find_map(|line| structured(line).or_else(|| plain(line)))
}

/// A fatal entry of etcd's log.
fn structured(line: &str) -> Option<String> {
    let entry: Value = serde_json::from_str(line).ok()?;
    matches!(entry["level"].as_str()?, "fatal" | "panic").then_some(())?;
    let parts = ["msg", "error"].into_iter().filter_map(|field| entry[field].as_str());
    Some(Vec::from_iter(parts).join(": "))
}

fn shortened(line: &str) -> String {
    line.trim().chars().take(MAX_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_not_the_manual_or_the_stack_after_it() {
        let log = "I0101 starting\nError: unknown flag: --x\nUsage:\n  kube-apiserver [flags]\n";
        assert_eq!(cause(log).unwrap(), "Error: unknown flag: --x");
        assert_eq!(cause("I0101 all is well\n"), None);
    }

    #[test]
    fn only_last_words_about_the_data_are_damage() {
        let entry = |level, error| {
            format!(
                "{{\"level\":\"{level}\",\"msg\":\"failed to open database\",\"error\":\"{error}\"}}\n"
            )
        };
        let damaged =
            entry("panic", "invalid database") + "panic: failed to open database\n\ngoroutine 1\n";
        assert_eq!(etcd_damage(&damaged).unwrap(), "failed to open database: invalid database");
        assert_eq!(etcd_damage(&entry("warn", "invalid database")), None);
        assert_eq!(etcd_damage(&entry("fatal", "wal: no space left on device")), None);
        assert_eq!(etcd_damage(&(damaged + "flag provided but not defined: -x\n")), None);
    }
}
