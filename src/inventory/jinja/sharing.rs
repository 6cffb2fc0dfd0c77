//! Lets hosts share one rendering of a definition, so that a loop over all hosts runs only once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::Value;

use crate::inventory::Raw;

/// Beyond this many variants, a definition is taken to differ from host to host.
const VARIANTS: usize = 8;

/// The host's own variables that a rendering read, each with its value; `None` if undefined.
pub(super) type Reads = Vec<(String, Option<Value>)>;

type Variants<T> = Vec<Arc<(Reads, T)>>;

/// Outcomes by the address of their definition, which lives as long as the engine.
pub(super) struct Shared<T>(Mutex<HashMap<usize, Variants<T>>>);

impl<T: Clone> Shared<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// An outcome whose reads all give the same for this host.
    pub fn find(&self, raw: &Raw, is_same: impl Fn(&str, Option<&Value>) -> bool) -> Option<T> {
        // `is_same` renders other variables, so the lock must be free.
        let variants = self.all().get(&address(raw))?.clone();
        let fits = |reads: &Reads| reads.iter().all(|(name, seen)| is_same(name, seen.as_ref()));
        variants.iter().find(|variant| fits(&variant.0)).map(|variant| variant.1.clone())
    }

    pub fn keep(&self, raw: &Raw, reads: Reads, outcome: T) {
        let mut all = self.all();
        let variants = all.entry(address(raw)).or_default();
        if variants.len() < VARIANTS {
            variants.push(Arc::new((reads, outcome)));
        }
    }

    fn all(&self) -> MutexGuard<'_, HashMap<usize, Variants<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn address(raw: &Raw) -> usize {
    std::ptr::from_ref(raw).addr()
}
