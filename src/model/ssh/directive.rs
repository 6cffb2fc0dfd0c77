//! One setting in the syntax of `ssh_config`, which `-o` shares.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directive {
    HostName(String),
    HostKeyAlias(String),
    User(String),
    Port(u16),
    IdentityFile(String),
    IdentitiesOnly(bool),
    IdentityAgent(String),
    CertificateFile(String),
    PubkeyAuthentication(bool),
    BatchMode(bool),
    Proxy(Proxy),
    UserKnownHostsFile(Vec<String>),
    GlobalKnownHostsFile(Vec<String>),
    HashKnownHosts(bool),
    StrictHostKeyChecking(NewHostKeys),
    ConnectTimeout(Duration),
    ServerAliveInterval(Duration),
    ServerAliveCountMax(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Proxy {
    None,
    /// Never empty; the first is dialled first.
    Jumps(Vec<Hop>),
    Command(String),
}

/// `[user@]host[:port]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    pub user: Option<String>,
    pub host: String,
    pub port: Option<u16>,
}

/// The policy for a host that is not in `known_hosts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NewHostKeys {
    Refuse,
    Ask,
    Accept,
}

/// Splits `Keyword value` or `Keyword=value`.
pub fn split_keyword(line: &str) -> (&str, &str) {
    let line = line.trim();
    let end = line.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(line.len());
    let (keyword, rest) = line.split_at(end);
    let rest = rest.trim_start();
    (keyword, rest.strip_prefix('=').unwrap_or(rest).trim_start())
}

pub fn split_words(text: &str) -> Result<Vec<String>, String> {
    shell_words::split(text).map_err(|_| "a quote is not closed".to_owned())
}

impl Directive {
    /// Returns `None` for a keyword that has no effect here.
    pub fn parse(keyword: &str, value: &str) -> Result<Option<Directive>, String> {
        Self::parse_lowercase(&keyword.to_ascii_lowercase(), value)
            .map_err(|cause| format!("{keyword}: {cause}"))
    }

    fn parse_lowercase(keyword: &str, value: &str) -> Result<Option<Directive>, String> {
        let words = || match split_words(value)? {
            words if words.is_empty() => Err("the value is missing".to_owned()),
            words => Ok(words),
        };
        let word = || words().map(|mut words| words.swap_remove(0));
        Ok(Some(match keyword {
            "hostname" => Self::HostName(word()?),
            "hostkeyalias" => Self::HostKeyAlias(word()?),
            "user" => Self::User(word()?),
            "port" => Self::Port(port(&word()?)?),
            "identityfile" => Self::IdentityFile(word()?),
            "identitiesonly" => Self::IdentitiesOnly(yes_or_no(&word()?)?),
            "identityagent" => Self::IdentityAgent(word()?),
            "certificatefile" => Self::CertificateFile(word()?),
            "pubkeyauthentication" => Self::PubkeyAuthentication(yes_or_no(&word()?) != Ok(false)),
            "batchmode" => Self::BatchMode(yes_or_no(&word()?)?),
            "proxyjump" => Self::Proxy(Proxy::jumps(&word()?)?),
            "proxycommand" => Self::Proxy(match value {
                "" => return Err("the command is missing".to_owned()),
                _ if value.eq_ignore_ascii_case("none") => Proxy::None,
                _ => Proxy::Command(value.to_owned()),
            }),
            "userknownhostsfile" => Self::UserKnownHostsFile(words()?),
            "globalknownhostsfile" => Self::GlobalKnownHostsFile(words()?),
            "hashknownhosts" => Self::HashKnownHosts(yes_or_no(&word()?)?),
            "stricthostkeychecking" => Self::StrictHostKeyChecking(new_host_keys(&word()?)?),
            "connecttimeout" if word()? == "none" => return Ok(None),
            "connecttimeout" => Self::ConnectTimeout(duration(&word()?)?),
            "serveraliveinterval" => Self::ServerAliveInterval(duration(&word()?)?),
            "serveralivecountmax" => Self::ServerAliveCountMax(
                word()?.parse().map_err(|_| format!("`{value}` is not a whole number"))?,
            ),
            _ => return Ok(None),
        }))
    }
}

impl Proxy {
    pub fn jumps(list: &str) -> Result<Proxy, String> {
        if list.eq_ignore_ascii_case("none") {
            return Ok(Proxy::None);
        }
        list.split(',').map(Hop::parse).collect::<Result<_, _>>().map(Proxy::Jumps)
    }
}

impl Hop {
    pub fn parse(text: &str) -> Result<Hop, String> {
        let malformed = || format!("`{text}` is not of the form [user@]host[:port]");
        let rest = text.strip_prefix("ssh://").unwrap_or(text);
        let (user, address) = match rest.rsplit_once('@') {
            Some((user, address)) => (Some(user.to_owned()), address),
            None => (None, rest),
        };
        let (host, port_text) = match address.strip_prefix('[') {
            Some(bracketed) => match bracketed.split_once(']').ok_or_else(malformed)? {
                (host, "") => (host, None),
                (host, rest) => (host, Some(rest.strip_prefix(':').ok_or_else(malformed)?)),
            },
            None => match address.split_once(':') {
                Some((host, port)) if !port.contains(':') => (host, Some(port)),
                _ => (address, None),
            },
        };
        if host.is_empty() || user.as_deref() == Some("") {
            return Err(malformed());
        }
        Ok(Hop { user, host: host.to_owned(), port: port_text.map(port).transpose()? })
    }
}

pub fn port(text: &str) -> Result<u16, String> {
    let port = text.parse().ok().filter(|&port| port != 0);
    port.ok_or_else(|| format!("`{text}` is not a port from 1 to 65535"))
}

fn yes_or_no(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "true" => Ok(true),
        "no" | "false" => Ok(false),
        _ => Err(format!("`{text}` is neither yes nor no")),
    }
}

fn new_host_keys(text: &str) -> Result<NewHostKeys, String> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "true" => Ok(NewHostKeys::Refuse),
        "ask" => Ok(NewHostKeys::Ask),
        "accept-new" | "no" | "false" | "off" => Ok(NewHostKeys::Accept),
        _ => Err(format!("`{text}` is not yes, ask, accept-new or no")),
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    // A number without a unit, also at the end as in `1m30`, counts seconds.
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
    humantime::parse_duration(&format!("{}{unit}", text.to_ascii_lowercase()))
        .ok()
        .filter(|duration| duration.as_secs() <= i32::MAX as u64)
        .ok_or_else(|| format!("`{text}` is not a duration such as 30 or 2m"))
}
