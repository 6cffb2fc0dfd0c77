//! `~/.ssh/config` and `/etc/ssh/ssh_config`.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Error;
use super::environment::{Environment, read_optional};
use super::pattern::matches_list;
use super::settings::Settings;
use super::tokens::Tokens;
use crate::model::ssh::directive::{Directive, split_keyword, split_words};

const MAX_INCLUDE_DEPTH: usize = 16;

#[derive(Default)]
pub struct Config(Vec<Line>);

enum Line {
    Host(Vec<String>),
    Match(Vec<Criterion>),
    Include(Vec<Config>),
    Set(Directive),
}

struct Criterion {
    negated: bool,
    name: String,
    argument: String,
}

impl Config {
    /// The user's file, then the system's.
    pub fn standard(environment: &Environment) -> Result<Config, Error> {
        let user = environment.user_file("config");
        let system = environment.system_folder.join("ssh_config");
        let files = user
            .iter()
            .chain([&system])
            .map(|path| Reader { environment, dir: path.parent() }.read(path, 0));
        Ok(Config(vec![Line::Include(files.collect::<Result<_, _>>()?)]))
    }

    /// The file of `-F`, which stands in for both.
    pub fn named(name: &str, environment: &Environment) -> Result<Config, Error> {
        if name == "none" {
            return Ok(Config::default());
        }
        let path = environment.expand_tilde(name.as_ref()).filter(|path| path.exists());
        let path = path.ok_or_else(|| Error::Config(format!("-F {name}: no such file")))?;
        Reader { environment, dir: environment.user_file("").as_deref() }.read(&path, 0)
    }

    /// Fills in the values that are still unset in `settings`.
    pub fn apply(
        &self,
        alias: &str,
        settings: &mut Settings,
        environment: &Environment,
    ) -> Result<(), String> {
        let mut active = true;
        for line in &self.0 {
            match line {
                Line::Host(patterns) => {
                    active = matches_list(patterns.iter().map(String::as_str), alias);
                }
                Line::Match(criteria) => {
                    let tokens = Tokens::new(alias, settings, environment);
                    active = criteria.iter().try_fold(true, |so_far, criterion| {
                        Ok::<_, String>(so_far && criterion.holds(&tokens, environment)?)
                    })?;
                }
                Line::Include(files) if active => {
                    files.iter().try_for_each(|file| file.apply(alias, settings, environment))?;
                }
                Line::Set(directive) if active => settings.apply(directive),
                Line::Include(_) | Line::Set(_) => {}
            }
        }
        Ok(())
    }
}

impl Criterion {
    fn parse_all(text: &str) -> Result<Vec<Criterion>, String> {
        let mut words = split_words(text)?.into_iter();
        let mut criteria = Vec::new();
        while let Some(word) = words.next() {
            let (name, attached) = split_keyword(word.trim_start_matches('!'));
            let name = name.to_ascii_lowercase();
            let argument = match (name.as_str(), attached) {
                ("all" | "canonical" | "final", _) => String::new(),
                (_, "") => words.next().ok_or(format!("Match {name} needs a value"))?,
                _ => attached.to_owned(),
            };
            criteria.push(Criterion { negated: word.starts_with('!'), name, argument });
        }
        Ok(criteria)
    }

    fn holds(&self, tokens: &Tokens, environment: &Environment) -> Result<bool, String> {
        let lists = |name| matches_list(self.argument.split(','), name);
        let holds = match self.name.as_str() {
            "all" | "final" => true,
            "host" => lists(&tokens.host),
            "originalhost" => lists(tokens.alias),
            "user" => lists(tokens.user),
            "localuser" => lists(&environment.local_user),
            "exec" => Command::new("/bin/sh")
                .args(["-c", &tokens.command(&self.argument)?])
                .stdin(Stdio::null())
                .output()
                .is_ok_and(|output| output.status.success()),
            _ => false,
        };
        Ok(holds != self.negated)
    }
}

struct Reader<'a> {
    environment: &'a Environment,
    /// Where a relative `Include` starts.
    dir: Option<&'a Path>,
}

impl Reader<'_> {
    fn read(&self, path: &Path, depth: usize) -> Result<Config, Error> {
        let mut lines = Vec::new();
        for (number, text) in (1..).zip(read_optional(path)?.unwrap_or_default().lines()) {
            let here = |cause| Error::Config(format!("{}:{number}: {cause}", path.display()));
            let (keyword, value) = split_keyword(text);
            lines.extend(match keyword.to_ascii_lowercase().as_str() {
                "host" => Some(Line::Host(split_words(value).map_err(here)?)),
                "match" => Some(Line::Match(Criterion::parse_all(value).map_err(here)?)),
                "include" if depth == MAX_INCLUDE_DEPTH => {
                    return Err(here("Include directives form a loop".to_owned()));
                }
                "include" => Some(self.include(&split_words(value).map_err(here)?, depth + 1)?),
                _ => Directive::parse(keyword, value).map_err(here)?.map(Line::Set),
            });
        }
        Ok(Config(lines))
    }

    fn include(&self, patterns: &[String], depth: usize) -> Result<Line, Error> {
        let hide_dot_files =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let files = patterns
            .iter()
            .filter_map(|pattern| self.environment.expand_tilde(pattern.as_ref()))
            .filter_map(
                |path| if path.is_absolute() { Some(path) } else { Some(self.dir?.join(path)) },
            )
            .filter_map(|pattern| glob::glob_with(pattern.to_str()?, hide_dot_files).ok())
            .flat_map(Iterator::flatten)
            .filter(|path| path.is_file())
            .map(|path| self.read(&path, depth));
        files.collect::<Result<_, _>>().map(Line::Include)
    }
}
