//! `defrag`: defragments etcd members one at a time, the leader last.

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Desired;
use crate::plan::apply::etcd::defragment;
use crate::plan::builder::Builder;
use crate::plan::safety::{Service, Standing};
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Action, Detail, Kind, Lifecycle, Operation, Plan, Step, outages};
use crate::state::Observed;

const TOPIC: &str = Topic::Etcd.name();
const ALARM: &str = "etcd has run out of space";

pub fn defragmentation(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let census = view.census(Service::Etcd);
    let mut members = defragment::members_leader_last(view);
    members.retain(|node| census.standing(node.name) != Standing::Down);
    members.iter().try_for_each(|node| view.require_spare(Service::Etcd, node.name))?;
    let first = members.first().ok_or_else(|| {
        Diagnostic::error("etcd has no quorum").hint("run `bootstrap status` for details")
    })?;
    let first = first.name;
    let alarm = |title, action, target: &str, operation| {
        let mut step = Step::through(first, TOPIC, title).because(ALARM);
        step.change(action, target, Detail::None);
        observed.is_out_of_space().then(|| step.performing(operation))
    };
    let snapshot = Step::on(first, TOPIC, "save a snapshot of etcd").kind(Kind::Support);
    let mut steps = vec![
        snapshot.because("defragmentation rewrites the database").doing(Operation::SnapshotEtcd),
    ];
    // The API server's own compaction begins with a write, which the alarm refuses.
    steps.extend(alarm(
        "compact etcd",
        Action::Remove,
        "all earlier revisions",
        Lifecycle::Compact,
    ));
    steps.extend(
        members.iter().map(|node| {
            defragment::defragment_step(view, *node, TOPIC).because("it was requested")
        }),
    );
    steps.extend(alarm(
        "clear the alarm",
        Action::Remove,
        "alarm NOSPACE",
        Lifecycle::ClearSpaceAlarm,
    ));
    steps.into_iter().for_each(|step| builder.then(step));
    outages::announce_and_lint(builder.finish(), view)
}
