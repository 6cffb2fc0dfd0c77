//! The INI form of an inventory. Messages never quote a value, which may be a password.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Raw;
use super::graph::{Graph, GroupId, UNGROUPED};
use super::syntax::{literal, words};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};

/// A file that is not an inventory at all would otherwise give an error for each line.
const MAX_ERRORS: usize = 10;

pub fn read(
    text: &str,
    origin: &dyn Fn(u32) -> Origin,
    graph: &mut Graph,
    warnings: &mut Diagnostics,
) -> Result<(), Diagnostics> {
    let mut reader = Reader {
        graph,
        warnings,
        group: UNGROUPED,
        section: Section::Hosts,
        undeclared: IndexMap::new(),
    };
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !is_blank(line));
    let failures = lines.filter_map(|(number, line)| {
        let origin = origin(number);
        reader.line(line, &origin).err().map(|error| error.at(origin))
    });
    let mut errors = Diagnostics::default();
    errors.extend(failures.take(MAX_ERRORS));
    if errors.is_empty() {
        errors.extend(reader.undeclared.into_iter().take(MAX_ERRORS).map(|(name, mention)| {
            Diagnostic::error(format!("the group `{name}` is not declared"))
                .at(mention.origin)
                .hint(format!("add a [{name}] section, which may be empty"))
        }));
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Whether the text looks like INI rather than like YAML with a syntax error.
pub fn resembles(text: &str) -> bool {
    let mut before_sections = text
        .lines()
        .map(str::trim)
        .filter(|line| !is_blank(line))
        .take_while(|line| header(line).is_none());
    before_sections.all(|line| {
        let word = line.split_whitespace().next().unwrap_or_default();
        !word.starts_with(['-', '{', '%', '`', '/']) && (!word.ends_with(':') || word.contains('='))
    })
}

fn is_blank(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';'])
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Children,
    Vars,
}

struct Reader<'a> {
    graph: &'a mut Graph,
    warnings: &'a mut Diagnostics,
    group: GroupId,
    section: Section,
    undeclared: IndexMap<&'a str, Mention>,
}

/// A group that was used before its own section.
struct Mention {
    origin: Origin,
    parents: Vec<GroupId>,
}

impl<'a> Reader<'a> {
    fn line(&mut self, line: &'a str, origin: &Origin) -> Result<(), Diagnostic> {
        if let Some((name, kind)) = header(line) {
            return self.start_section(name, kind, origin);
        }
        if line.starts_with('[') && (line.ends_with(']') || !line.contains([':', '='])) {
            return Err(Diagnostic::error("invalid section header")
                .hint("write [name], [name:vars] or [name:children], without spaces; only # starts a comment after it"));
        }
        match self.section {
            Section::Hosts => self.host(line, origin),
            Section::Children => self.child(line, origin),
            Section::Vars => self.var(line, origin),
        }
    }

    fn var(&mut self, line: &str, origin: &Origin) -> Result<(), Diagnostic> {
        let (name, text) =
            line.split_once('=').ok_or_else(|| Diagnostic::error("expected NAME=VALUE"))?;
        let (name, text) = (name.trim(), text.trim());
        let value = typed(text);
        if matches!(&value, Raw::Text(kept) if **kept == *text)
            && [" #", "\t#"].iter().any(|mark| text.contains(mark))
        {
            let warning = Diagnostic::warning(format!(
                "the # and what follows are part of the value of `{name}`"
            ));
            self.warnings.push(
                warning
                    .at(origin.clone())
                    .hint("put the value in quotes, or the comment on its own line"),
            );
        }
        self.graph.set_group_var(self.group, name.into(), origin.clone(), value)
    }

    fn start_section(
        &mut self,
        name: &'a str,
        kind: &str,
        origin: &Origin,
    ) -> Result<(), Diagnostic> {
        self.section = match kind {
            "hosts" => Section::Hosts,
            "children" => Section::Children,
            "vars" => Section::Vars,
            _ => {
                return Err(Diagnostic::error(format!("unknown section type `:{kind}`"))
                    .hint("use :vars or :children"));
            }
        };
        if self.section == Section::Vars && !self.graph.groups.contains_key(name) {
            self.mention(name, origin);
        }
        self.group = self.graph.add_group(name, Some(origin.clone()))?;
        if self.section != Section::Vars
            && let Some(mention) = self.undeclared.swap_remove(name)
        {
            mention.parents.into_iter().for_each(|parent| self.graph.add_child(parent, self.group));
        }
        Ok(())
    }

    fn mention(&mut self, name: &'a str, origin: &Origin) -> &mut Mention {
        self.undeclared
            .entry(name)
            .or_insert_with(|| Mention { origin: origin.clone(), parents: Vec::new() })
    }

    fn child(&mut self, line: &'a str, origin: &Origin) -> Result<(), Diagnostic> {
        let (name, rest) = line.split_at(line.find(ends_group_name).unwrap_or(line.len()));
        if name.is_empty() || !is_only_comment(rest) {
            return Err(Diagnostic::error("expected one group name")
                .hint("only # starts a comment after it"));
        }
        let parent = self.group;
        match self.graph.groups.get_index_of(name) {
            Some(child) => self.graph.add_child(parent, child),
            None => self.mention(name, origin).parents.push(parent),
        }
        Ok(())
    }

    fn host(&mut self, line: &str, origin: &Origin) -> Result<(), Diagnostic> {
        let words = words::host_line(line).ok_or_else(|| {
            Diagnostic::error("a quote is not closed, or the line ends in a backslash")
        })?;
        let Some((pattern, assignments)) = words.split_first() else { return Ok(()) };
        if pattern == "---" || pattern.ends_with(':') {
            return Err(Diagnostic::error("this looks like YAML, but the file is read as INI")
                .hint("a YAML inventory's name ends in .yml or .yaml"));
        }
        let vars = (2..).zip(assignments).map(|(position, word)| {
            let (name, value) = word.split_once('=').ok_or_else(|| {
                Diagnostic::error(format!("word {position} of the host line is not NAME=VALUE"))
                    .hint("put a value with spaces or {{ }} in quotes; only # starts a comment after a host")
            })?;
            Ok((Arc::from(name), origin.clone(), typed(value)))
        });
        self.graph.add_hosts(
            self.group,
            pattern,
            origin,
            &vars.collect::<Result<Vec<_>, Diagnostic>>()?,
        )
    }
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    let is_word = !kind.is_empty() && kind.chars().all(|c| c.is_alphanumeric() || c == '_');
    (!name.is_empty() && !name.contains(ends_group_name) && is_word && is_only_comment(rest))
        .then_some((name, kind))
}

fn ends_group_name(character: char) -> bool {
    character == ':' || character == ']' || character.is_whitespace()
}

fn is_only_comment(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn typed(value: &str) -> Raw {
    literal::parse(value).unwrap_or_else(|| Raw::text(value))
}
