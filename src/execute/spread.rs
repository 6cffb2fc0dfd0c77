//! Decides from where each node gets a parcel: the files of one upload or image import.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, OnceCell};

use crate::base::digest::Digest;
use crate::desired::Binaries;
use crate::plan::{Operation, Plan};

/// How many nodes one node sends a parcel to at once. Each of them then sends it too.
const FAN_OUT: usize = 4;
/// A node that this many others have failed to reach is behind a firewall.
const MAX_REFUSALS: usize = 2;

#[derive(Default)]
pub(super) struct Relay {
    /// By node that may take part: whether its spool could be opened.
    pub spools: BTreeMap<String, OnceCell<bool>>,
    /// By parcel, for those that several nodes need.
    spreads: Mutex<BTreeMap<Digest, Spread>>,
    /// By receiver: the nodes that it has failed to get something from.
    refusals: Mutex<BTreeMap<String, BTreeSet<String>>>,
    changed: Notify,
}

/// How far one parcel has got.
#[derive(Default)]
struct Spread {
    /// The nodes that have it, each with the number of nodes that it is sending to.
    holders: BTreeMap<String, usize>,
    /// How many nodes are getting it from the origin.
    uploads: usize,
}

#[derive(Debug, PartialEq)]
pub(super) enum Source {
    /// The operator's machine, or the site from which a node downloads.
    Origin,
    Node(String),
}

impl Source {
    pub fn node(&self) -> Option<&str> {
        let Self::Node(node) = self else { return None };
        Some(node)
    }
}

impl Spread {
    /// `None` if it is better to wait.
    fn claim(&mut self, refused: &BTreeSet<String>) -> Option<Source> {
        let is_cut_off = refused.len() >= MAX_REFUSALS;
        let usable =
            self.holders.iter_mut().filter(|(node, _)| !is_cut_off && !refused.contains(*node));
        match usable.min_by_key(|(_, sending)| **sending) {
            Some((_, sending)) if *sending >= FAN_OUT => None,
            Some((node, sending)) => {
                *sending += 1;
                Some(Source::Node(node.clone()))
            }
            None if self.uploads > 0 && !is_cut_off => None,
            None => {
                self.uploads += 1;
                Some(Source::Origin)
            }
        }
    }

    fn release(&mut self, source: &Source) {
        match source {
            Source::Origin => self.uploads -= 1,
            Source::Node(node) => *self.holders.get_mut(node).expect("it was claimed") -= 1,
        }
    }
}

pub(super) fn parcel(binaries: &Binaries, only: Option<&BTreeSet<String>>) -> Digest {
    Digest::of_data(&(binaries.source(), only))
}

fn parcel_of(operation: &Operation) -> Option<Digest> {
    match operation {
        Operation::Upload { binaries, only } => Some(parcel(binaries, only.as_ref())),
        Operation::ImportImages(archive) => Some(archive.digest),
        _ => None,
    }
}

impl Relay {
    pub fn of(plan: &Plan) -> Self {
        let mut receivers = BTreeMap::<_, BTreeSet<_>>::new();
        for (_, step) in plan.steps() {
            for parcel in step.operations.iter().filter_map(parcel_of) {
                receivers.entry(parcel).or_default().extend(&step.host);
            }
        }
        receivers.retain(|_, nodes| nodes.len() > 1);
        Self {
            spools: receivers
                .values()
                .flatten()
                .map(|it| (it.to_string(), OnceCell::new()))
                .collect(),
            spreads: Mutex::new(receivers.keys().map(|it| (*it, Spread::default())).collect()),
            ..Self::default()
        }
    }

    pub fn is_shared(&self, parcel: Digest) -> bool {
        locked(&self.spreads).contains_key(&parcel)
    }

    /// Waits until a source is free.
    pub async fn claim(&self, host: &str, parcel: Digest) -> Source {
        loop {
            let changed = self.changed.notified();
            let refused = locked(&self.refusals).get(host).cloned().unwrap_or_default();
            if let Some(source) = locked(&self.spreads).entry(parcel).or_default().claim(&refused) {
                return source;
            }
            changed.await;
        }
    }

    pub fn finish(&self, host: &str, parcel: Digest, source: Source, has_arrived: bool) {
        let mut spreads = locked(&self.spreads);
        let spread = spreads.entry(parcel).or_default();
        spread.release(&source);
        if has_arrived {
            spread.holders.entry(host.into()).or_default();
        } else if let Source::Node(node) = source {
            locked(&self.refusals).entry(host.into()).or_default().insert(node);
        }
        self.changed.notify_waiters();
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(name: &str) -> Option<Source> {
        Some(Source::Node(name.into()))
    }

    #[test]
    fn one_upload_feeds_a_tree() {
        let (mut spread, none) = (Spread::default(), BTreeSet::new());
        assert_eq!(spread.claim(&none), Some(Source::Origin));
        assert_eq!(spread.claim(&none), None);
        spread.release(&Source::Origin);
        spread.holders.insert("a".into(), 0);
        (0..FAN_OUT).for_each(|_| assert_eq!(spread.claim(&none), node("a")));
        assert_eq!(spread.claim(&none), None);
        spread.holders.insert("b".into(), 0);
        assert_eq!(spread.claim(&none), node("b"));
    }

    #[test]
    fn a_node_behind_a_firewall_tries_two_others_and_then_the_operator() {
        let mut spread =
            Spread { holders: ["a", "b", "c"].map(|it| (it.into(), 0)).into(), uploads: 1 };
        assert_eq!(spread.claim(&["a".into()].into()), node("b"));
        assert_eq!(spread.claim(&["a".into(), "b".into()].into()), Some(Source::Origin));
    }
}
