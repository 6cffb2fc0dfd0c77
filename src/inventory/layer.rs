//! The variables of one level of precedence.

use std::collections::HashMap;
use std::sync::Arc;

use super::Raw;
use crate::base::diagnostic::Origin;

/// One place that sets a variable.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub origin: &'a Origin,
    pub raw: &'a Raw,
}

/// Later definitions win. The earlier ones are kept, to explain a value.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    history: Vec<(Arc<str>, Origin, Raw)>,
    latest: HashMap<Arc<str>, usize>,
}

impl Layer {
    pub fn set(&mut self, name: Arc<str>, origin: Origin, raw: Raw) {
        self.latest.insert(name.clone(), self.history.len());
        self.history.push((name, origin, raw));
    }

    pub fn is_empty(&self) -> bool {
        self.history.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<Definition<'_>> {
        self.latest.get(name).map(|&index| self.at(index))
    }

    /// Oldest first.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = Definition<'_>> {
        (0..self.history.len()).map(|index| self.at(index))
    }

    fn at(&self, index: usize) -> Definition<'_> {
        let (name, origin, raw) = &self.history[index];
        Definition { name, origin, raw }
    }
}
