//! Human-readable text. Everything added to a page is redacted, with control characters escaped.

use console::Style;

use crate::actions::common::printable::{clean, diagnostics_of};
use crate::base::diagnostic::{Diagnostic, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Caution,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Good => style.green(),
            Self::Caution => style.yellow(),
            Self::Bad => style.red(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    lines: Vec<(Tone, String)>,
}

impl Page {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        let mut page = Self::default();
        page.add(0, tone, text);
        page
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self::of_diagnostics([&Diagnostic::warning(text)])
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        Self::of_diagnostics(diagnostics_of(error).iter())
    }

    pub fn of_diagnostics<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Self {
        let mut page = Self::default();
        for diagnostic in diagnostics {
            let mut lines = Self::of(Tone::Plain, diagnostic.to_string());
            lines.lines[0].0 = match diagnostic.severity {
                Severity::Error => Tone::Bad,
                Severity::Warning => Tone::Caution,
            };
            page.append(lines);
        }
        page
    }

    /// Every line of the text gets the indent, so none can pass for a heading.
    pub fn add(&mut self, indent: usize, tone: Tone, text: impl AsRef<str>) {
        for line in clean(text.as_ref()).lines() {
            self.lines.push((tone, format!("{:indent$}{line}", "")));
        }
    }

    /// Starts a paragraph.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|(_, line)| !line.is_empty()) {
            self.lines.push((Tone::Plain, String::new()));
        }
    }

    pub fn append(&mut self, other: Self) {
        self.lines.extend(other.lines);
    }

    pub fn render(&self, colour: bool) -> String {
        let styled = |(tone, line): &(Tone, String)| {
            format!("{}\n", tone.style().force_styling(colour).apply_to(line))
        };
        self.lines.iter().map(styled).collect()
    }
}
