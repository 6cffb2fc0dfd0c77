//! The plan as a graph, for Graphviz or Mermaid.

use indexmap::IndexMap;

use super::{Kind, Review, Step};
use crate::cli::output::clean;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Dot,
    Mermaid,
}

impl Review {
    pub fn diagram(&self, format: Format) -> String {
        let lines = match format {
            Format::Dot => self.dot(),
            Format::Mermaid => self.mermaid(),
        };
        lines.join("\n") + "\n"
    }

    fn dot(&self) -> Vec<String> {
        let quote = |text: &str| {
            // Graphviz reads entities in labels too.
            let text = clean(text).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
            format!("\"{}\"", text.replace('\n', r"\n"))
        };
        let mut lines = vec!["digraph plan {".into(), "  node [shape=box];".into()];
        for (number, (node, steps)) in self.by_node().into_iter().enumerate() {
            lines.push(format!("  subgraph cluster_{number} {{"));
            lines.push(format!("    label={};", quote(node.unwrap_or("cluster"))));
            for step in steps {
                let style = match (step.kind, step.disruption) {
                    (_, Some(_)) => ", color=red",
                    (Kind::Change, None) => "",
                    _ => ", style=rounded",
                };
                lines.push(format!("    s{} [label={}{style}];", step.id, quote(&step.title)));
            }
            lines.push("  }".into());
        }
        lines.extend(
            self.barriers.iter().map(|barrier| format!("  s{} [shape=point];", barrier.id)),
        );
        lines.extend(self.edges().map(|(from, to)| format!("  s{from} -> s{to};")));
        lines.push("}".into());
        lines
    }

    fn mermaid(&self) -> Vec<String> {
        let quote = |text: &str| {
            let escape = |character: char| match character {
                '"' | '#' | '<' | '>' | '&' | '`' | '%' | '$' | '\\' | '\n' => {
                    format!("#{};", u32::from(character))
                }
                _ => character.to_string(),
            };
            format!("\"{}\"", clean(text).chars().map(escape).collect::<String>())
        };
        let mut lines = vec!["flowchart TD".to_owned()];
        for (number, (node, steps)) in self.by_node().into_iter().enumerate() {
            lines.push(format!("  subgraph n{number}[{}]", quote(node.unwrap_or("cluster"))));
            for step in steps {
                let (open, close) = if step.kind == Kind::Change { ('[', ']') } else { ('(', ')') };
                lines.push(format!("    s{}{open}{}{close}", step.id, quote(&step.title)));
            }
            lines.push("  end".into());
        }
        lines.extend(self.barriers.iter().map(|barrier| format!("  s{}((\" \"))", barrier.id)));
        lines.extend(self.edges().map(|(from, to)| format!("  s{from} --> s{to}")));
        let disruptive = self.steps.iter().filter(|step| step.disruption.is_some());
        lines.extend(disruptive.map(|step| format!("  style s{} stroke:red", step.id)));
        lines
    }

    fn by_node(&self) -> IndexMap<Option<&str>, Vec<&Step>> {
        let mut nodes = IndexMap::<_, Vec<_>>::new();
        for step in &self.steps {
            nodes.entry(step.node.as_deref()).or_default().push(step);
        }
        nodes
    }

    fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let steps = self.steps.iter().map(|step| (step.id, &step.waits_for));
        let barriers = self.barriers.iter().map(|barrier| (barrier.id, &barrier.waits_for));
        steps.chain(barriers).flat_map(|(to, earlier)| earlier.iter().map(move |&from| (from, to)))
    }
}
