//! `plan --markdown`: the plan for a change request, in GitHub Flavored Markdown.

use super::text::Depth;
use super::{Review, fold, overview};
use crate::cli::output::clean;

impl Review {
    /// Without a depth, the details are left out.
    pub fn markdown(&self, details: Option<Depth>) -> String {
        let fields = self.cluster.iter().flat_map(|header| header.fields());
        let blocks = [
            self.cluster.as_ref().map(|header| format!("## Plan for {}\n", escape(&header.name))),
            Some(fields.map(|(label, value)| item(label, &value)).collect()),
            Some(format!("**{}**\n", escape(&self.headline()))),
            Some(self.warnings().iter().map(|warning| item("Note", warning)).collect()),
            self.table(),
            self.changed_settings().map(|names| format!("Settings: {}\n", escape(&names))),
            self.evictions.as_ref().and_then(|it| it.total()).map(|total| total + "\n"),
            details.filter(|_| self.summary.changes > 0).map(|depth| {
                format!("### Details\n\n{}", fenced(&self.details(depth).render(false)))
            }),
        ];
        Vec::from_iter(blocks.into_iter().flatten().filter(|block| !block.is_empty())).join("\n")
    }

    fn table(&self) -> Option<String> {
        let mut table = String::from("| Nodes | Step | Disruption |\n|---|---|---|\n");
        for row in overview::rows(&fold::steps(&self.steps)) {
            let cells = [row.place(), row.title, row.disruption.unwrap_or("none".into())];
            table += &format!("| {} |\n", cells.map(|cell| escape(&cell)).join(" | "));
        }
        (self.summary.changes > 0).then_some(table)
    }
}

fn item(label: &str, text: &str) -> String {
    format!("- **{label}:** {}\n", escape(text))
}

/// For text that does not start a line. It can end no cell, and open no link, tag or emphasis.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in clean(text).chars() {
        if r"\`*_~[]<>|&#$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character == '\n' { ' ' } else { character });
    }
    escaped
}

/// Only a run of backticks as long as the fence could close it.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}
