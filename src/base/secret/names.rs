//! Detects secrets by their name or their position in a value.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const BOOLEANS: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)secret|passw(or)?d|(_|peer)pass$|token|api[_-]?key|^auth(orization)?$")
        .expect("a valid pattern")
});
/// Names such as `token-auth-file`, whose values refer to a secret but are not one.
static ABOUT_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(file|path|dir|ttl|expiration|name|ref|syncs)$").expect("a valid pattern")
});
static URL_CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"://(?:[^/:@\s\[]*:((?:[^\s0-9]|[0-9]+[^\s/0-9])\S*)|(?:[^/:@\s]*:)?([^/\s]+))@")
        .expect("a valid pattern")
});

pub fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name) && !ABOUT_A_SECRET.is_match(name)
}

/// Adds the secrets in the value of a variable, a key or a flag.
pub fn collect_named(name: &str, value: &Value, found: &mut BTreeSet<String>) {
    match value {
        // A proxy's password may contain any character, and the scheme is optional.
        Value::String(url) if name.to_lowercase().ends_with("_proxy") => {
            let login = url
                .rsplit_once('@')
                .map(|(login, _)| login.split_once("://").map_or(login, |it| it.1));
            found.extend(
                login.map(|it| it.split_once(':').map_or(it, |(_, password)| password).into()),
            );
        }
        // As `ADDRESS:AS:PASSWORD:MULTIHOP`.
        Value::Array(peers) if name == "kube_vip_bgppeers" => {
            let rests = peers
                .iter()
                .filter_map(Value::as_str)
                .map(|it| it.rsplit(']').next().unwrap_or(it));
            found.extend(rests.filter_map(|it| it.split(':').nth(2)).map(String::from));
        }
        // Any header of a registry mirror may be a credential.
        Value::Object(headers) if name == "header" => {
            headers.values().for_each(|it| collect(it, true, found));
        }
        _ => collect(value, is_secret_name(name), found),
    }
}

pub fn collect(value: &Value, secret: bool, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if secret => {
            found.extend((!BOOLEANS.contains(&&*text.to_lowercase())).then(|| text.clone()));
        }
        Value::Number(number) if secret => _ = found.insert(number.to_string()),
        Value::String(text) => {
            let logins = URL_CREDENTIALS.captures_iter(text);
            found.extend(
                logins.filter_map(|parts| Some(parts.get(1).or(parts.get(2))?.as_str().into())),
            );
            let flag = text.strip_prefix("--").and_then(|flag| flag.split_once(['=', ' ']));
            if let Some((_, value)) = flag.filter(|(name, _)| is_secret_name(name)) {
                collect(&value.into(), true, found);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, secret, found)),
        Value::Object(map) => {
            // As in a container's `env`, and kubeadm's `extraArgs`.
            let named = map.get("name").and_then(Value::as_str).is_some_and(is_secret_name);
            for (key, value) in map {
                match named && key == "value" {
                    true => collect(value, true, found),
                    false => collect_named(key, value, found),
                }
            }
        }
        _ => {}
    }
}
