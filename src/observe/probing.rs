//! Parses the output of a probe script (`framing.sh`). A probe's output can be read only if it
//! exited with 0; anything else is [`Unknown`], with its cause.

use std::collections::BTreeMap;

use crate::remote;

/// With less free space than this in /run, probe output may be truncated.
const MIN_FREE_BYTES: u64 = 1 << 20;
const MAX_CAUSE_CHARS: usize = 300;

/// Why a probe has no result. This must never be converted to "absent" or "down".
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unknown(pub String);

pub(super) struct Report<'a> {
    /// By probe, counted from 0 in the order in which they were started.
    printed: BTreeMap<usize, &'a str>,
    /// The commands that probes were stuck in when they were killed.
    stuck: BTreeMap<usize, &'a str>,
}

/// The output of a successful probe.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub text: &'a str,
}

impl<'a> Report<'a> {
    pub fn parse(answer: &'a str) -> Result<Self, Unknown> {
        let mut parts = answer.split("\nbegun\t");
        let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        let (mut stuck, mut room) = (BTreeMap::new(), None);
        for line in remote::lines(parts.next().unwrap_or_default()) {
            match line[..] {
                ["stuck", number, programs] => stuck.extend(index(number).zip(Some(programs))),
                ["room", blocks] => room = bytes(blocks),
                _ => {}
            }
        }
        match room {
            None => return Err(Unknown("cannot read the free space of /run with stat".into())),
            Some(room) if room < MIN_FREE_BYTES => {
                let free = room >> 10;
                return Err(Unknown(format!("/run is full ({free} KiB free); free some space")));
            }
            Some(_) => {}
        }
        let numbered = |part: &'a str| {
            let (number, text) = part.split_once('\n').unwrap_or((part, ""));
            Some((index(number)?, text))
        };
        Ok(Self { printed: parts.filter_map(numbered).collect(), stuck })
    }

    pub fn sections(&self) -> impl Iterator<Item = Result<Section<'a>, Unknown>> {
        self.printed.keys().map(|probe| self.section(*probe))
    }

    /// The output of a probe that exited with 0. Otherwise the cause is:
    ///
    /// - Another exit status: its last line of stderr, or else the status.
    /// - Killed while stuck: the command that hung.
    /// - No end marker: truncated output.
    pub fn section(&self, probe: usize) -> Result<Section<'a>, Unknown> {
        let printed = self.printed.get(&probe).copied().unwrap_or_default();
        let ending = printed.rsplit_once("\nended\t").map(|(text, status)| (text, status.trim()));
        Err(Unknown(match (ending, self.stuck.get(&probe)) {
            (Some((text, "0")), _) => return Ok(Section { text }),
            (Some((text, status)), _) => {
                last_error(text).unwrap_or_else(|| format!("its probe exited with status {status}"))
            }
            (None, Some(programs)) => {
                format!("`{}` hangs", programs.split_whitespace().next().unwrap_or("its probe"))
            }
            (None, None) => "its probe's output is missing or truncated".into(),
        }))
    }
}

impl<'a> Section<'a> {
    /// The tab-separated result lines, without stderr.
    pub fn lines(self) -> impl Iterator<Item = Vec<&'a str>> {
        remote::lines(self.text).filter(|line| line.len() > 1)
    }
}

/// The last line of stderr. Lines with a tab are results, which may contain private keys.
fn last_error(text: &str) -> Option<String> {
    let last = text.lines().rfind(|line| !line.contains('\t') && !line.trim().is_empty())?;
    Some(last.trim().chars().take(MAX_CAUSE_CHARS).collect())
}

/// From a number of blocks and their size.
fn bytes(blocks: &str) -> Option<u64> {
    let (count, size) = blocks.split_once(' ')?;
    Some(count.parse::<u64>().ok()?.saturating_mul(size.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::remote::scripts;

    #[test]
    fn only_a_probe_that_ended_well_can_be_read() {
        let answer = "room\t9000 4096\nstuck\t3\tsystemctl \n\
            begun\t1\nunit\ta\nWarning: old\n\nended\t0\n\
            begun\t2\nfile\tKEY\nstat: broken\n\nended\t1\n\
            begun\t3\nbegun\t4\nunit\tb\n";
        let report = Report::parse(answer).unwrap();
        assert_eq!(Vec::from_iter(report.section(0).unwrap().lines()), [["unit", "a"]]);
        let causes = [1, 2, 3, 4].map(|probe| report.section(probe).err().unwrap().0);
        assert_eq!(causes[..2], ["stat: broken", "`systemctl` hangs"]);
        assert!(causes[2..].iter().all(|cause| cause.contains("truncated")));
    }

    #[test]
    fn probes_that_end_at_once_leave_no_helper_waiting() {
        let dir = tempfile::tempdir().unwrap();
        let run =
            "trap 'exit 143' TERM; scratch=.; probe say a b; probe false; finish 'read -r _ <&5'";
        for _ in 0..20 {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", &[scripts::HELPERS, scripts::PROBE_FRAMING, run].join("\n")])
                .current_dir(&dir);
            let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let _open = shell.stdin.take();
            let answer = String::from_utf8(shell.wait_with_output().unwrap().stdout).unwrap();
            let report = Report::parse(&answer).unwrap();
            assert!(report.section(0).is_ok() && report.section(1).is_err(), "{answer}");
        }
    }

    #[test]
    fn nothing_counts_that_was_written_to_a_full_disk() {
        let cause = Report::parse("room\t8 4096\nbegun\t1\n\nended\t0\n").err().unwrap();
        assert!(cause.0.starts_with("/run is full (32 KiB free)"));
    }
}
