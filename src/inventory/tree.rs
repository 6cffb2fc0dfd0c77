//! The YAML and JSON form of an inventory: a tree of groups.

use std::borrow::Cow;

use super::graph::{Graph, GroupId};
use super::raw::{Entry, Raw};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};

pub struct Reader<'a> {
    pub origin: &'a dyn Fn(u32) -> Origin,
    pub graph: &'a mut Graph,
    pub warnings: &'a mut Diagnostics,
}

impl Reader<'_> {
    pub fn read(&mut self, root: &Raw) -> Result<(), Diagnostic> {
        let groups = match root {
            Raw::Map(groups) => groups,
            Raw::Null => return Ok(()),
            other => {
                return Err(self.error(
                    0,
                    format!("an inventory must be a map of groups, but this is {}", other.kind()),
                ));
            }
        };
        if let Some(plugin) = groups
            .iter()
            .find(|entry| &*entry.key == "plugin" && matches!(entry.value, Raw::Text(_)))
        {
            return Err(self
                .error(plugin.line, "inventory plugins are not supported")
                .hint("save the output of `ansible-inventory --list --yaml` and use that"));
        }
        groups.iter().try_for_each(|group| self.group(group).map(drop))
    }

    fn error(&self, line: u32, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at((self.origin)(line))
    }

    fn skip(&mut self, entry: &Entry, reason: &str) {
        let warning = Diagnostic::warning(format!("`{}` is skipped: {reason}", entry.key));
        self.warnings.push(warning.at((self.origin)(entry.line)));
    }

    fn name<'e>(&self, entry: &'e Entry, of: &str) -> Result<&'e str, Diagnostic> {
        if entry.key_is_text && !entry.key.is_empty() {
            Ok(&entry.key)
        } else {
            Err(self
                .error(entry.line, format!("the {of} name `{}` is not a string", entry.key))
                .hint("put it in quotes"))
        }
    }

    fn group(&mut self, entry: &Entry) -> Result<Option<GroupId>, Diagnostic> {
        let sections: &[Entry] = match &entry.value {
            Raw::Map(sections) => sections,
            Raw::Null => &[],
            other => {
                self.skip(entry, &format!("a group must be a map, but this is {}", other.kind()));
                return Ok(self.graph.groups.get_index_of(&entry.key));
            }
        };
        let group =
            self.graph.add_group(self.name(entry, "group")?, Some((self.origin)(entry.line)))?;
        for section in sections {
            let add = match &*section.key {
                "hosts" => Self::host,
                "children" => Self::child,
                "vars" => Self::var,
                _ => {
                    self.skip(section, "a group holds only `hosts`, `children` and `vars`");
                    continue;
                }
            };
            self.entries(section)?.iter().try_for_each(|entry| add(self, group, entry))?;
        }
        Ok(Some(group))
    }

    fn entries<'e>(&self, section: &'e Entry) -> Result<Cow<'e, [Entry]>, Diagnostic> {
        match &section.value {
            Raw::Map(entries) => Ok(Cow::Borrowed(entries)),
            Raw::Null => Ok(Cow::Borrowed(&[])),
            Raw::Text(name) => {
                Ok(vec![Entry { key: name.clone(), value: Raw::Null, ..*section }].into())
            }
            other => Err(self
                .error(
                    section.line,
                    format!("`{}` must be a map, but it is {}", section.key, other.kind()),
                )
                .hint("write each entry as `name:`, without a dash")),
        }
    }

    fn host(&mut self, group: GroupId, host: &Entry) -> Result<(), Diagnostic> {
        let vars = match &host.value {
            Raw::Map(vars) => vars
                .iter()
                .map(|var| (var.key.clone(), (self.origin)(var.line), var.value.clone()))
                .collect(),
            blank if blank.is_blank() => Vec::new(),
            other => {
                let message = format!(
                    "the variables of `{}` must be a map, but they are {}",
                    host.key,
                    other.kind()
                );
                return Err(self.error(host.line, message).hint("write each as `name: value`"));
            }
        };
        self.graph.add_hosts(group, self.name(host, "host")?, &(self.origin)(host.line), &vars)
    }

    fn child(&mut self, parent: GroupId, child: &Entry) -> Result<(), Diagnostic> {
        let Some(child) = self.group(child)? else {
            let message = format!(
                "the group `{}` must be a map, but it is {}",
                child.key,
                child.value.kind()
            );
            return Err(self.error(child.line, message).hint("list its hosts under `hosts:`"));
        };
        self.graph.add_child(parent, child);
        Ok(())
    }

    fn var(&mut self, group: GroupId, var: &Entry) -> Result<(), Diagnostic> {
        self.graph.set_group_var(group, var.key.clone(), (self.origin)(var.line), var.value.clone())
    }
}
