//! Host patterns, as in `--limit`.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexSet;

use super::files;
use super::graph::{Graph, HostId};
use super::syntax::regex;
use crate::base::diagnostic::{Diagnostic, Origin};

/// Unions come first, then `&`, then `!`, in whatever order they are written.
pub fn select(graph: &Graph, pattern: &str) -> Result<Vec<HostId>, Diagnostic> {
    let mut terms = Vec::new();
    for term in split(graph, pattern) {
        match term.strip_prefix('@') {
            Some(path) => terms
                .extend(files::read(Path::new(path))?.lines().map(|line| line.trim().to_owned())),
            None => terms.push(term.to_owned()),
        }
    }
    terms.retain(|term| !term.is_empty());
    if terms.is_empty() {
        return Err(invalid("the host pattern is empty".to_owned()));
    }
    let (filters, mut unions): (Vec<_>, Vec<_>) =
        terms.iter().map(String::as_str).partition(|term| term.starts_with(['&', '!']));
    if unions.is_empty() {
        unions.push("all");
    }
    let mut hosts = IndexSet::new();
    for term in unions {
        hosts.extend(matching(graph, term)?);
    }
    for term in filters {
        let matched: HashSet<_> = matching(graph, &term[1..])?.into_iter().collect();
        hosts.retain(|host| matched.contains(host) == term.starts_with('&'));
    }
    if hosts.is_empty() {
        return Err(invalid(format!("the pattern `{pattern}` matches no hosts")));
    }
    Ok(hosts.into_iter().collect())
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(message).at(Origin::CommandLine)
}

/// Colons separate only where there is no comma, and not inside brackets or a host's name.
fn split<'a>(graph: &Graph, pattern: &'a str) -> Vec<&'a str> {
    let terms = pattern.split(',').map(str::trim).flat_map(|part| {
        if part.starts_with('@') || graph.hosts.contains_key(part.trim_start_matches(['&', '!'])) {
            vec![part]
        } else {
            regex!(r"(?:[^\s:\[\]]|\[[^\]]*\])+")
                .find_iter(part)
                .map(|term| term.as_str())
                .collect()
        }
    });
    terms.collect()
}

fn matching(graph: &Graph, term: &str) -> Result<Vec<HostId>, Diagnostic> {
    if let Some(host) = graph.hosts.get_index_of(term) {
        return Ok(vec![host]);
    }
    let subscript = regex!(r"^([^~].*)\[(?:(-?[0-9]+)|([0-9]+)[:-]([0-9]*))\]$").captures(term);
    let Some(parts) = subscript else { return named(graph, term) };
    let hosts = named(graph, &parts[1])?;
    let position = |index| {
        let position: isize = parts.get(index)?.as_str().parse().ok()?;
        usize::try_from(position).ok().or_else(|| hosts.len().checked_add_signed(position))
    };
    let chosen = match position(3) {
        Some(first) => {
            hosts.get(first..position(4).map_or(hosts.len(), |last| hosts.len().min(last + 1)))
        }
        None => position(2).and_then(|only| hosts.get(only..=only)),
    };
    chosen.map(<[_]>::to_vec).ok_or_else(|| {
        invalid(format!("`{term}` is out of range: `{}` has {} hosts", &parts[1], hosts.len()))
    })
}

fn named(graph: &Graph, term: &str) -> Result<Vec<HostId>, Diagnostic> {
    let unreadable =
        |cause: &dyn std::fmt::Display| invalid(format!("invalid host pattern `{term}`: {cause}"));
    let matches: Box<dyn Fn(&str) -> bool> = if let Some(expression) = term.strip_prefix('~') {
        let expression = regex::Regex::new(expression).map_err(|error| unreadable(&error))?;
        Box::new(move |name| expression.find(name).is_some_and(|found| found.start() == 0))
    } else {
        let glob = glob::Pattern::new(term).map_err(|error| unreadable(&error.msg))?;
        Box::new(move |name| glob.matches(name))
    };
    let groups: Vec<_> =
        (0..graph.groups.len()).filter(|&group| matches(graph.group_name(group))).collect();
    let mut hosts: IndexSet<_> =
        groups.iter().flat_map(|&group| graph.members(group)).copied().collect();
    if groups.is_empty() || term.starts_with('~') || term.contains(['.', '?', '*', '[']) {
        hosts.extend((0..graph.hosts.len()).filter(|&host| matches(graph.host_name(host))));
    }
    // Ansible only warns, but a misspelt `!name` would then change the host it was meant to
    // exclude.
    if groups.is_empty() && hosts.is_empty() {
        return Err(invalid(format!("no host or group matches `{term}`")));
    }
    Ok(hosts.into_iter().collect())
}
