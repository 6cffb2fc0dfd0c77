//! Folds what is the same on many nodes into one.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use indexmap::IndexMap;

use super::Step;

/// Empty for the cluster as a whole.
pub type Nodes<'a> = BTreeSet<&'a str>;

/// One step, as each of its nodes has it.
pub struct Folded<'a> {
    pub nodes: Nodes<'a>,
    steps: Vec<&'a Step>,
}

/// A reason or a change that some of a step's nodes share.
pub struct Shared<'a, T> {
    pub nodes: Nodes<'a>,
    /// The first of `items`' nodes.
    pub source: Option<&'a str>,
    pub items: Vec<&'a T>,
}

/// In the order of planning. A step that one node has twice stays two steps.
pub fn steps(steps: &[Step]) -> Vec<Folded<'_>> {
    let mut repeats = HashMap::new();
    let mut folded = IndexMap::<_, Vec<_>>::new();
    for step in steps {
        let likeness = (&step.topic, &step.title, step.kind, step.disruption, step.undo);
        let repeat: &mut usize = repeats.entry((likeness, &step.node)).or_default();
        *repeat += 1;
        folded.entry((likeness, *repeat, step.node.is_some())).or_default().push(step);
    }
    folded.into_values().map(Folded::new).collect()
}

/// The steps under the set of nodes that they are for. What most nodes share comes first,
/// which is roughly the order of a run, and the cluster comes last.
pub fn sections<'a, 'b>(steps: &'b [Folded<'a>]) -> IndexMap<&'b Nodes<'a>, Vec<&'b Folded<'a>>> {
    let mut sections = IndexMap::<_, Vec<_>>::new();
    for step in steps {
        sections.entry(&step.nodes).or_default().push(step);
    }
    sections.sort_by(|one, _, other, _| other.len().cmp(&one.len()).then(one.cmp(other)));
    sections
}

impl<'a> Folded<'a> {
    fn new(steps: Vec<&'a Step>) -> Self {
        Self { nodes: steps.iter().filter_map(|step| step.node.as_deref()).collect(), steps }
    }

    /// A representative step. The others differ only in their reasons and changes.
    pub fn step(&self) -> &'a Step {
        self.steps[0]
    }

    pub fn share<T, K: Hash + Eq>(
        &self,
        items: impl Fn(&'a Step) -> &'a [T],
        likeness: impl Fn(&'a T) -> K,
    ) -> Vec<Shared<'a, T>> {
        let mut shared = IndexMap::new();
        for step in &self.steps {
            let source = step.node.as_deref();
            for item in items(step) {
                let new = || Shared { nodes: Nodes::new(), source, items: Vec::new() };
                let entry = shared.entry(likeness(item)).or_insert_with(new);
                entry.nodes.extend(source);
                entry.items.push(item);
            }
        }
        shared.into_values().collect()
    }
}
