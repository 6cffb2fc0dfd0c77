//! Masks known secrets, and text that looks like one, before it is printed, logged or saved.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::Regex;
use secrecy::{ExposeSecret, SecretString};

pub const MASK: &str = "(redacted)";

/// Masking a shorter secret would garble the text, and the gaps would reveal it.
const MIN_LEN: usize = 4;
/// Shorter secrets are masked only as whole words, so that `kube` does not match in `kubelet`.
const MIN_SUBSTRING_LEN: usize = 8;

/// Patterns of secrets that need not be known in advance. The first capture group is masked.
static PATTERNS: LazyLock<[Regex; 11]> = LazyLock::new(|| {
    const NAME: &str = "(?i-u:client-key-data|secret|passw(?:or)?d|token|identitytoken\
                        |certificate-?key|authorization|auth)";
    const QUOTED: &str = r#"\[[^\]\n]+\]|"(?:[^"\\\n]|\\.)+"|'[^'\n]+'"#;
    const FLAG: &str = "(?i-u:secret|passw(?:or)?d|token|certificate-key)";
    let key = format!(r"{NAME}|[A-Za-z0-9_-]+[_-]{FLAG}|tls\.key");
    [
        // Matches to the end of the text if the block is truncated.
        r"(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(?:-----END [A-Z0-9 ]*PRIVATE KEY-----|\z))",
        // The secret half of a bootstrap token.
        r"(?-u)\b[a-z0-9]{6}\.([a-z0-9]{16})\b",
        r"client-key-data: +(\S+)",
        r#"[a-z]://([^\s/"]+)@"#,
        // A password with a slash, unless that looks like a port and a path.
        r#"[a-z]://([^\s/":\[]*:(?:[^\s"0-9@]|[0-9]+[^\s"/0-9@])[^\s"@]*(?:@[^\s"/]*)?)@"#,
        // An entry of kube-vip's BGP peers.
        r"(?:\.[0-9]{1,3}|[0-9a-f:]\]):[0-9]+:([^\s:,]+):(?:true|false)",
        // A line of YAML, TOML, a header or keepalived's configuration.
        &format!(r"(?m)^[ \t+>-]*(?:(?:{key})(?::|[ \t]+=)|auth_pass)[ \t]+([^\s{{|>].*)"),
        // An item of a container's `env`, or of kubeadm's `extraArgs`.
        &format!(r"name: [A-Za-z0-9_-]*{FLAG}\n[ \t+-]*value: +(\S.*)"),
        // JSON.
        &format!(r#""{NAME}": ?({QUOTED})"#),
        // A flag or an environment variable.
        &format!(r"(?:(?-u:\b)|_){FLAG}=({QUOTED}|\S+)"),
        r"--(?:token|certificate-key) +([^\s-]\S*)",
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

/// Process-wide, because a secret can turn up in any message.
static REDACTOR: RwLock<Redactor> = RwLock::new(Redactor { known: BTreeSet::new() });

pub fn learn(secrets: impl IntoIterator<Item = SecretString>) {
    let mut redactor = REDACTOR.write().unwrap_or_else(PoisonError::into_inner);
    secrets.into_iter().for_each(|secret| redactor.learn(secret.expose_secret()));
}

pub fn redact(text: &str) -> String {
    REDACTOR.read().unwrap_or_else(PoisonError::into_inner).redact(text)
}

pub(super) fn knows_any() -> bool {
    !REDACTOR.read().unwrap_or_else(PoisonError::into_inner).known.is_empty()
}

pub(super) fn spans_in(text: &str) -> Vec<Range<usize>> {
    REDACTOR.read().unwrap_or_else(PoisonError::into_inner).find(text).collect()
}

/// Redacts both sides of a diff. A secret that is being replaced is no longer in the inventory, so
/// the redactor does not know it. A removed line is therefore also masked after any prefix that
/// precedes a secret in a new line.
pub fn redact_versions(before: &str, after: &str) -> (String, String) {
    let (before, after) = (redact(before), redact(after));
    let leads: BTreeSet<_> = after
        .lines()
        .filter_map(|line| Some(line.split_once(MASK)?.0))
        .filter(|lead| lead.contains(char::is_alphanumeric))
        .collect();
    let kept: BTreeSet<_> = after.lines().map(str::trim_end).collect();
    let hide = |line: &str| match leads.iter().find(|lead| line.starts_with(**lead)) {
        Some(lead) if !kept.contains(line.trim_end()) => format!("{lead}{MASK}\n"),
        _ => line.to_owned(),
    };
    (before.split_inclusive('\n').map(hide).collect(), after)
}

#[derive(Default)]
pub struct Redactor {
    known: BTreeSet<String>,
}

impl Redactor {
    /// Registers a secret and the forms it takes in files: quoted, escaped, base64, or line by
    /// line.
    pub fn learn(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < MIN_LEN {
            return;
        }
        let quoted = serde_json::Value::from(secret).to_string();
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= MIN_SUBSTRING_LEN);
        // A PEM block's BEGIN and END lines are not secret.
        self.known.extend(lines.filter(|line| !line.starts_with("-----")).map(String::from));
        self.known.extend([
            secret.to_owned(),
            quoted[1..quoted.len() - 1].to_owned(),
            secret.replace('\'', "''"),
            secret.replace('\'', r"'\''"),
            secret.replace('$', "$$"),
            STANDARD_NO_PAD.encode(secret),
        ]);
    }

    /// The byte ranges of known secrets in the text.
    fn find<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
        let all = self.known.iter().filter(|secret| secret.len() <= text.len());
        let found =
            all.flat_map(|it| text.match_indices(it).map(|(start, _)| start..start + it.len()));
        found.filter(|span| span.len() >= MIN_SUBSTRING_LEN || is_word(text, span))
    }

    pub fn redact(&self, text: &str) -> String {
        let shaped = PATTERNS.iter().flat_map(|shape| shape.captures_iter(text));
        let mut spans: Vec<_> = shaped.filter_map(|found| Some(found.get(1)?.range())).collect();
        spans.extend(self.find(text));
        spans.sort_by_key(|span| span.start);
        let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
        for span in spans {
            if span.start >= done {
                redacted.extend([&text[done..span.start], MASK]);
            }
            done = done.max(span.end);
        }
        redacted + &text[done..]
    }
}

fn is_word(text: &str, span: &Range<usize>) -> bool {
    !text[..span.start].ends_with(char::is_alphanumeric)
        && !text[span.end..].starts_with(char::is_alphanumeric)
}
