//! The `%h`, `~` and `${NAME}` in the values of `ssh_config`.

use std::path::PathBuf;

use super::environment::{Environment, printed_by};
use super::settings::Settings;

pub struct Tokens<'a> {
    environment: &'a Environment,
    /// The host as it was asked for, before `HostName`.
    pub alias: &'a str,
    pub host: String,
    pub port: u16,
    pub user: &'a str,
    key_alias: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(alias: &'a str, settings: &'a Settings, environment: &'a Environment) -> Self {
        let host_name = settings.host_name.as_deref().unwrap_or("%h");
        let parts: Vec<_> = host_name.split("%%").map(|part| part.replace("%h", alias)).collect();
        Tokens {
            environment,
            alias,
            host: parts.join("%"),
            port: settings.port.unwrap_or(22),
            user: settings.user.as_deref().unwrap_or(&environment.local_user),
            key_alias: settings.host_key_alias.as_deref().unwrap_or(alias),
        }
    }

    /// Returns `None` for `none`, and for a path in a home directory that does not exist.
    pub fn path(&self, text: &str) -> Result<Option<PathBuf>, String> {
        if text == "none" || (text.contains("%d") && self.environment.home.is_none()) {
            return Ok(None);
        }
        let mut path = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            let (name, after) =
                after.split_once('}').ok_or(format!("`{text}` is missing a `}}`"))?;
            path += &self.expand(before, |_| Ok(()))?;
            path += &std::env::var(name).map_err(|_| format!("`{text}`: {name} is not set"))?;
            rest = after;
        }
        path += &self.expand(rest, |_| Ok(()))?;
        Ok(self.environment.expand_tilde(path.as_ref()))
    }

    /// A token may stand inside any kind of quotes, so a value that would need them is refused.
    pub fn command(&self, text: &str) -> Result<String, String> {
        self.expand(text, |value| {
            let is_plain = |c: char| c.is_alphanumeric() || "_-./:,+@%=".contains(c);
            if value.starts_with('-') || !value.chars().all(is_plain) {
                return Err(format!("`{value}` is not safe to put into the command `{text}`"));
            }
            Ok(())
        })
    }

    fn expand(
        &self,
        text: &str,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> Result<String, String> {
        let mut expanded = String::new();
        let mut letters = text.chars();
        while let Some(letter) = letters.next() {
            if letter != '%' {
                expanded.push(letter);
                continue;
            }
            let value = letters.next().and_then(|token| self.value(token));
            let value = value.ok_or(format!("`{text}` has an unknown token; write % as %%"))?;
            check(&value)?;
            expanded += &value;
        }
        Ok(expanded)
    }

    fn value(&self, token: char) -> Option<String> {
        Some(match token {
            '%' => "%".to_owned(),
            'd' => self.environment.home.as_ref()?.display().to_string(),
            'h' => self.host.clone(),
            'i' => printed_by("id", "-u")?,
            'k' => self.key_alias.to_owned(),
            'L' => printed_by("uname", "-n")?.split('.').next()?.to_owned(),
            'l' => printed_by("uname", "-n")?,
            'n' => self.alias.to_owned(),
            'p' => self.port.to_string(),
            'r' => self.user.to_owned(),
            'u' => self.environment.local_user.clone(),
            _ => return None,
        })
    }
}
