//! The patterns that names must match.

use std::sync::OnceLock;

use regex::Regex;

/// Text that matches a pattern as a whole.
pub struct Pattern {
    /// Completes "must be …".
    pub what: &'static str,
    pub pattern: &'static str,
    max_length: usize,
    regex: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(what: &'static str, pattern: &'static str, max_length: usize) -> Self {
        Self { what, pattern, max_length, regex: OnceLock::new() }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.pattern == other.pattern
    }

    pub fn matches(&self, text: &str) -> bool {
        let compile = || Regex::new(&format!("^(?:{})$", self.pattern)).expect("a valid pattern");
        text.len() <= self.max_length && self.regex.get_or_init(compile).is_match(text)
    }
}

pub static DNS_NAME: Pattern = Pattern::new(
    "a DNS name",
    r"[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?(\.[a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?)*",
    253,
);
pub static DNS_LABEL: Pattern = Pattern::new(
    "a name of lower-case letters, digits and `-`",
    "[a-z0-9]([-a-z0-9]*[a-z0-9])?",
    63,
);
pub static WORD: Pattern =
    Pattern::new("a word of letters, digits and `._-`", "[a-zA-Z0-9_][-a-zA-Z0-9_.]*", 253);
pub static FLAG: Pattern =
    Pattern::new("a flag name without the leading dashes", "[a-zA-Z0-9][-a-zA-Z0-9_.]*", 253);
pub static URL_PATH: Pattern = Pattern::new("a URL path, such as /livez", r"/[!-~]*", 253);
/// A dash in a slice's name would nest it in another.
pub static SLICE: Pattern =
    Pattern::new("a top-level systemd slice, such as kube.slice", r"[a-zA-Z0-9_]+\.slice", 253);
pub static CGROUP: Pattern =
    Pattern::new("a cgroup's path, such as /kube.slice", r"(/[a-zA-Z0-9_][-a-zA-Z0-9_.]*)+", 253);
pub static ENV_NAME: Pattern =
    Pattern::new("the name of an environment variable", "[a-zA-Z_][a-zA-Z0-9_]*", 253);
pub static LABEL_KEY: Pattern = Pattern::new(
    "a label key, such as `example.com/rack`",
    r"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-zA-Z0-9]([-a-zA-Z0-9_.]{0,61}[a-zA-Z0-9])?",
    317,
);
pub static LABEL_VALUE: Pattern = Pattern::new(
    "a label value (at most 63 letters, digits and `._-`, with a letter or digit at each end)",
    "([a-zA-Z0-9]([-a-zA-Z0-9_.]*[a-zA-Z0-9])?)?",
    63,
);
pub static REPOSITORY: Pattern = Pattern::new(
    "an image repository without a scheme or tag",
    r"([a-zA-Z0-9][-a-zA-Z0-9_.]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?(/[a-z0-9][-a-z0-9_.]*)*",
    255,
);
pub static REGISTRY: Pattern = Pattern::new(
    "a registry host, with or without a port",
    r"([a-zA-Z0-9_][-a-zA-Z0-9_.]*|\[[0-9a-fA-F:]+\])(:[0-9]+)?",
    255,
);
pub static IMAGE_TAG: Pattern = Pattern::new("an image tag", "[a-zA-Z0-9_][-a-zA-Z0-9_.]*", 128);
pub static QUANTITY: Pattern = Pattern::new(
    "a quantity, such as `500m` or `256Mi`",
    r"[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?",
    32,
);
pub static LIMIT: Pattern = Pattern::new(
    "a number or `infinity`",
    "(infinity|[0-9]+[KMGT]?)(:(infinity|[0-9]+[KMGT]?))?",
    64,
);
pub static SYSCTL: Pattern = Pattern::new("a sysctl name", r"[a-z0-9_]+([./][-a-zA-Z0-9_]+)+", 255);
pub static SYSCTL_VALUE: Pattern = Pattern::new("one line of text", r"[\t -~]*", 4096);
pub static PORT_RANGE: Pattern =
    Pattern::new("a port range, such as `30000-32767`", "[0-9]{1,5}-[0-9]{1,5}", 11);
pub static SHARE: Pattern = Pattern::new("a number or a percentage", "[0-9]{1,4}%?", 5);
pub static RESOURCE: Pattern =
    Pattern::new("a resource, such as `secrets` or `*.apps`", "[a-z*][-a-z0-9.*]*", 253);
pub static CALENDAR: Pattern = Pattern::new(
    "a systemd calendar event, such as `daily` or `Mon *-*-* 03:00`",
    "[a-zA-Z0-9*][-a-zA-Z0-9*:,./~+_ ]*",
    255,
);
pub static SSH_HOST: Pattern =
    Pattern::new("a host name or address", "[a-zA-Z0-9_:][-a-zA-Z0-9_.:%]*", 253);
