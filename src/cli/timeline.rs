//! When each step of a run ran: its critical path, and a trace for Perfetto.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use petgraph::algo::toposort;
use serde_json::{Value, json};

use super::output::words::duration;
use super::output::{Page, Tone};
use crate::execute::Event;
use crate::plan::{Plan, StepId};

/// A step of the critical path is named if it takes at least this share of it.
const NOTABLE: f64 = 0.05;

/// Times count from the start of the command.
#[derive(Default)]
pub struct Timeline {
    spans: BTreeMap<StepId, Range<Duration>>,
}

impl Timeline {
    pub fn observe(&mut self, event: &Event, now: Duration) {
        let (Event::Started(id) | Event::Finished { step: id, .. }) = event;
        self.spans.entry(*id).or_insert(now..now).end = now;
    }

    /// Walks back from the step that ended last, each time to the predecessor that ended last.
    fn critical_path(&self, plan: &Plan) -> Vec<StepId> {
        let end = |id: &StepId| self.spans[id].end;
        // By step or barrier: the last to end of the steps that it waited for.
        let mut awaited = BTreeMap::new();
        for id in toposort(&plan.graph, None).unwrap_or_default() {
            let stand_in = |it| {
                if self.spans.contains_key(&it) { Some(it) } else { awaited.get(&it).copied() }
            };
            let last = plan.predecessors(id).filter_map(stand_in).max_by_key(end);
            awaited.extend(last.map(|last| (id, last)));
        }
        let last = self.spans.keys().copied().max_by_key(end);
        let mut path = Vec::from_iter(std::iter::successors(last, |id| awaited.get(id).copied()));
        path.reverse();
        path
    }

    /// Empty if no step waited for another.
    pub fn page(&self, plan: &Plan) -> Page {
        let took = |id: &StepId| self.spans[id].end - self.spans[id].start;
        let (path, mut page) = (self.critical_path(plan), Page::default());
        let whole: Duration = path.iter().map(took).sum();
        if path.len() > 1 {
            page.add(
                0,
                Tone::Faint,
                format!("Critical path, {} in {} steps:", duration(whole), path.len()),
            );
            for id in path.iter().filter(|id| took(id) >= whole.mul_f64(NOTABLE)) {
                page.add(
                    2,
                    Tone::Faint,
                    format!("{:>7}  {}", duration(took(id)), plan.graph[*id].label()),
                );
            }
        }
        page
    }

    /// In Chrome's trace format. A node is a process, with as many threads as it had steps at once.
    pub fn trace(&self, plan: &Plan) -> Value {
        let critical = self.critical_path(plan);
        let mut spans = Vec::from_iter(&self.spans);
        spans.sort_by_key(|(_, span)| span.start);
        let slice = |name: &str, span: &Range<Duration>, process: usize, thread: usize| {
            let (start, length) =
                (span.start.as_micros() as u64, (span.end - span.start).as_micros() as u64);
            json!({ "ph": "X", "name": name, "ts": start, "dur": length, "pid": process + 1, "tid": thread + 1 })
        };
        let first = spans.first().map_or(Duration::ZERO, |(_, span)| span.start);
        let mut events = vec![slice("connect, observe and plan", &(Duration::ZERO..first), 0, 0)];
        // By node: when each of its threads is free again.
        let mut nodes = indexmap::IndexMap::from([("cluster", vec![first])]);
        for (id, span) in spans {
            let step = &plan.graph[*id];
            let entry = nodes.entry(step.subject.as_deref().unwrap_or("cluster"));
            let (process, threads) = (entry.index(), entry.or_default());
            let thread =
                threads.iter().position(|free| *free <= span.start).unwrap_or(threads.len());
            threads.resize(threads.len().max(thread + 1), span.end);
            threads[thread] = span.end;
            let mut event = slice(&step.title, span, process, thread);
            event["cat"] = step.topic.as_str().into();
            event["args"] = json!({ "critical": critical.contains(id) });
            events.push(event);
        }
        let name = |(index, node)| json!({ "ph": "M", "name": "process_name", "pid": index + 1, "args": { "name": node } });
        events.extend(nodes.keys().enumerate().map(name));
        json!({ "traceEvents": events })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Edge, Step};

    #[test]
    fn the_path_follows_what_was_waited_for_longest() {
        let mut plan = Plan::default();
        let steps = [("quick", 1, 2), ("slow", 1, 9), ("beside", 1, 10), ("last", 9, 12)];
        let ids = steps.map(|(title, ..)| plan.graph.add_node(Step::on("w1", "topic", title)));
        let barrier = plan.graph.add_node(Step::barrier());
        for (earlier, later) in [(ids[0], barrier), (ids[1], barrier), (barrier, ids[3])] {
            plan.graph.add_edge(earlier, later, Edge::After);
        }
        let spans =
            steps.map(|(_, start, end)| Duration::from_secs(start)..Duration::from_secs(end));
        let timeline = Timeline { spans: ids.into_iter().zip(spans).collect() };

        let expected =
            "Critical path, 11.0s in 2 steps:\n     8.0s  w1: slow\n     3.0s  w1: last\n";
        assert_eq!(timeline.page(&plan).render(false), expected);
        let trace = timeline.trace(&plan);
        let threads = (1..5).map(|index| trace["traceEvents"][index]["tid"].as_u64().unwrap());
        assert!(threads.eq([1, 2, 3, 1]), "slices of one thread must not overlap: {trace}");
    }
}
