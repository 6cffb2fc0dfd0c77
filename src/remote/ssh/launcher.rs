//! Runs a script in a root shell, and separates its output from that of login profiles.
//!
//! The login shell, which may be csh or fish, sees only [`STUB`]. All else arrives on stdin:
//!
//! ```text
//! sudo's password, if it wants one
//! an empty line
//! one line of shell, which reads and runs the script
//! the script
//! the script's input
//! ```

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::{Error, Output, random_bytes};
use crate::base::shell::quote;

/// Skips a password that sudo left unread. Free of `'`, `!`, `\` and newlines, on which login
/// shells disagree.
const STUB: &str =
    r#"while IFS= read -r line && [ -n "$line" ]; do :; done; IFS= read -r line && eval "$line""#;

const SETUP: &str = "unset line; HOME=~root; export HOME LC_ALL=C \
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin; umask 022; cd /";

/// Between the TERM and the KILL of a script that is past its deadline.
pub const KILL_AFTER: Duration = Duration::from_secs(2);

pub enum Privilege {
    Root,
    Sudo,
    SudoWithPassword(SecretString),
}

impl Privilege {
    /// The command line for the login shell.
    pub fn command(&self) -> String {
        self.shell(STUB)
    }

    /// A command line that only tries the password.
    pub fn trial(&self) -> String {
        self.shell(":")
    }

    /// With `-k`, sudo ignores a remembered password, and so behaves the same every time.
    fn shell(&self, script: &str) -> String {
        let sudo = match self {
            Privilege::Root => "",
            Privilege::Sudo => "env LC_ALL=C sudo -k -n -- ",
            Privilege::SudoWithPassword(_) => "env LC_ALL=C sudo -k -S -p '' -- ",
        };
        format!("exec {sudo}/bin/sh -c '{script}'")
    }

    /// What goes before the stub's own input.
    pub fn password_line(&self) -> String {
        match self {
            Privilege::SudoWithPassword(password) => format!("{}\n", password.expose_secret()),
            Privilege::Root | Privilege::Sudo => String::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Mode {
    /// Has a deadline and outlives the connection. Output arrives in blocks.
    Batch { deadline: Duration, has_input: bool },
    /// Line-based and interactive, with no deadline.
    Dialogue,
}

pub struct Launcher {
    /// Stands on a line of its own before the script's output, and with the status after it.
    marker: String,
}

impl Launcher {
    pub fn new() -> Launcher {
        Launcher { marker: hex::encode(random_bytes::<12>()) }
    }

    pub fn stdin(&self, privilege: &Privilege, script: &str, mode: Mode) -> Vec<u8> {
        // `$(…)` would strip a final newline, and the length would be off.
        const END: &str = "\n#";
        let (marker, length) = (&self.marker, script.len() + END.len());
        // Unlike some `head`s, dd reads nothing beyond what it is asked for.
        let receive = format!(
            "script=$(dd bs={length} count=1 iflag=fullblock status=none); \
             [ ${{#script}} = {length} ] || {{ echo the script was truncated >&2; exit 125; }}"
        );
        let evaluate = r#"eval "unset script; $script""#;
        let run = match mode {
            Mode::Dialogue => format!("{receive}; {evaluate}"),
            Mode::Batch { deadline, has_input } => {
                let stdin = if has_input { "" } else { "exec </dev/null; " };
                // The trap keeps `timeout` waiting, so it also kills children that ignore TERM.
                self.supervise(
                    &format!("{receive}; {stdin}trap 'sleep 60' TERM; ({evaluate})"),
                    deadline,
                )
            }
        };
        let password = privilege.password_line();
        format!("{password}\n{SETUP}; echo {marker}; echo {marker} >&2; {run}\n{script}{END}")
            .into()
    }

    /// Pipes stdout and stderr through a relay that stops at the marker, so a daemon that keeps
    /// them open causes no delay. If the connection drops, the relay discards the rest, so the
    /// script gets no SIGPIPE.
    fn supervise(&self, command: &str, deadline: Duration) -> String {
        let marker = &self.marker;
        let relay = format!("{{ sed '/^{marker} /q' || cat >/dev/null; }}");
        let (grace, seconds) = (KILL_AFTER.as_secs(), deadline.as_secs_f64().clamp(0.001, 1e9));
        format!(
            "{{ {{ timeout -k {grace} {seconds:.3} /bin/sh -c {} 3>&-; status=$?; \
             printf '\\n{marker} %s\\n' $status; printf '\\n{marker} %s\\n' $status >&2; \
             }} 2>&1 >&3 | {relay} >&2 3>&-; }} 3>&1 | {relay}",
            quote(command)
        )
    }

    /// Where the script's own output starts, once it has.
    pub fn start_of(&self, stream: &[u8]) -> Option<usize> {
        let line = format!("{}\n", self.marker);
        Some(stream.windows(line.len()).position(|window| window == line.as_bytes())? + line.len())
    }

    /// Returns `None` unless the script ran to its end.
    pub fn output(&self, stdout: &mut Vec<u8>, stderr: &[u8]) -> Option<Output> {
        let (start, (end, status)) = (self.start_of(stdout)?, self.end_of(stdout)?);
        let stderr = self.text(stderr);
        stdout.truncate(end);
        stdout.drain(..start.min(end));
        Some(Output { status, stdout: std::mem::take(stdout), stderr })
    }

    /// The script's own output in a stream, even if it is incomplete.
    pub fn text(&self, stream: &[u8]) -> String {
        let own = &stream[self.start_of(stream).unwrap_or(0)..];
        let end = self.end_of(own).map_or(own.len(), |(end, _)| end);
        String::from_utf8_lossy(&own[..end]).into_owned()
    }

    fn end_of(&self, stream: &[u8]) -> Option<(usize, u32)> {
        let lead = format!("\n{} ", self.marker);
        let end = stream.windows(lead.len()).rposition(|window| window == lead.as_bytes())?;
        let rest = &stream[end + lead.len()..];
        let digits = &rest[..rest.iter().position(|&byte| byte == b'\n')?];
        Some((end, str::from_utf8(digits).ok()?.parse().ok()?))
    }
}

/// Explains a command that ended without reaching the launcher.
pub fn failure_to_start(node: &str, stdout: &[u8], stderr: &[u8]) -> Error {
    let node = node.to_owned();
    let said = String::from_utf8_lossy(if stderr.is_empty() { stdout } else { stderr });
    // Each pair is sudo's message, then that of sudo-rs.
    let says = |phrases: [&str; 2]| phrases.iter().any(|phrase| said.contains(phrase));
    if says(["incorrect password attempt", "Authentication failed"]) {
        Error::SudoPasswordWrong { node }
    } else if says(["a password is required", "interactive authentication is required"]) {
        Error::SudoPasswordNeeded { node }
    } else if said.trim().is_empty() {
        Error::NoRootShell { node, cause: "the login shell exited with no output".to_owned() }
    } else {
        Error::NoRootShell { node, cause: last_lines(&said, 3) }
    }
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.trim().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    fn launch(shell: &str, launcher: &Launcher, stdin: &[u8]) -> Option<Output> {
        let mut child = Command::new(shell)
            .args(["-c", STUB])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        let mut raw = child.wait_with_output().unwrap();
        launcher.output(&mut raw.stdout, &raw.stderr)
    }

    #[test]
    fn a_script_that_is_cut_short_does_not_start() {
        let launcher = Launcher::new();
        let mode = Mode::Batch { deadline: Duration::from_secs(60), has_input: false };
        let unread = Privilege::SudoWithPassword("exit 1".into());
        let stdin = launcher.stdin(&unread, "echo ran\n\n", mode);
        for shell in ["sh", "bash"] {
            assert_eq!(launch(shell, &launcher, &stdin).unwrap().stdout, b"ran\n");
            for missing in 1..20 {
                let output = launch(shell, &launcher, &stdin[..stdin.len() - missing]);
                assert!(
                    output.is_none_or(|output| output.status == 125 && output.stdout.is_empty())
                );
            }
        }
    }
}
