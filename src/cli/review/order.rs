//! Which step waits for which, without the barriers that save no edges.

use std::collections::{BTreeMap, BTreeSet};

use crate::plan::{Kind, Plan};

/// What each step, and each barrier that is kept, waits for. Resolving every barrier would turn
/// two batches of a thousand nodes into a million edges.
pub fn predecessors(plan: &Plan) -> BTreeMap<usize, BTreeSet<usize>> {
    let mut earlier: BTreeMap<_, BTreeSet<_>> =
        (0..plan.graph.node_count()).map(|id| (id, BTreeSet::new())).collect();
    let mut later = earlier.clone();
    for edge in plan.graph.raw_edges() {
        let (from, to) = (edge.source().index(), edge.target().index());
        earlier.entry(to).or_default().insert(from);
        later.entry(from).or_default().insert(to);
    }
    let barriers = plan.graph.node_indices().filter(|id| plan.graph[*id].kind == Kind::Barrier);
    let mut suspects: BTreeSet<_> = barriers.map(|id| id.index()).collect();
    let barriers = suspects.clone();
    while let Some(id) = suspects.pop_first() {
        if earlier[&id].len() > 1 && later[&id].len() > 1 {
            continue;
        }
        let [before, after] =
            [&mut earlier, &mut later].map(|side| side.remove(&id).unwrap_or_default());
        for (side, own, others) in [(&mut earlier, &after, &before), (&mut later, &before, &after)]
        {
            for neighbour in own {
                let edges = side.entry(*neighbour).or_default();
                edges.remove(&id);
                edges.extend(others);
            }
            suspects.extend(own.intersection(&barriers));
        }
    }
    earlier
}
