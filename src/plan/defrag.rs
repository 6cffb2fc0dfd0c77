//! `defrag`: etcd's members give free space back one at a time, the leader last.

use super::etcd::TOPIC;
use super::planner::{NodeView, Planner};
use super::safety::{Service, Standing};
use super::{
    Action, Class, Detail, Disruption, Edge, Kind, Lifecycle, Operation, Plan, Step, StepId,
    checked, pods,
};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::Etcd;
use crate::desired::Desired;
use crate::state::Observed;

const ALARM: &str = "etcd has run out of space";

pub fn defragmentation(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    let census = planner.census(Service::Etcd);
    let mut members = planner.members_leader_last();
    members.retain(|site| census.standing(site.name) != Standing::Down);
    members.iter().try_for_each(|site| planner.require_spare(Service::Etcd, site.name))?;
    let first = members.first().ok_or_else(|| {
        Diagnostic::error("etcd has no quorum").hint("`bootstrap status` says why")
    })?;
    let first = first.name;
    let alarm = |title, action, target: &str, operation| {
        let mut step = Step::through(first, TOPIC, title).because(ALARM);
        step.change(action, target, Detail::None);
        observed.is_out_of_space().then(|| step.performing(operation))
    };
    let snapshot = Step::on(first, TOPIC, "save a snapshot of etcd").kind(Kind::Support);
    let mut steps =
        vec![snapshot.because("its files are rewritten").doing(Operation::SnapshotEtcd)];
    // The API server's own compaction begins with a write, which the alarm refuses.
    steps.extend(alarm(
        "compact etcd",
        Action::Remove,
        "all earlier revisions",
        Lifecycle::Compact,
    ));
    steps.extend(
        members.iter().map(|site| planner.defragment(*site, TOPIC).because("it is asked for")),
    );
    steps.extend(alarm(
        "clear the alarm",
        Action::Remove,
        "alarm NOSPACE",
        Lifecycle::ClearSpaceAlarm,
    ));
    for step in steps {
        planner.lane = Some(planner.add(step, planner.lane));
    }
    checked(planner.plan, desired, observed)
}

impl<'a> Planner<'a> {
    /// A rewritten object's earlier revisions stay in the database, in plain text or under the old
    /// key, until they are compacted and their pages are dropped. Returns the last step.
    pub(super) fn purge_old_revisions(&mut self, rewrite: StepId) -> StepId {
        let (reason, members) =
            ("it still holds the objects as they were stored before", self.members_leader_last());
        let host = members.iter().min_by_key(|site| !site.is_healthy(Etcd));
        let Some(host) = host else { return rewrite };
        let mut compact = Step::through(host.name, pods::TOPIC, "compact etcd").because(reason);
        compact.change(Action::Remove, "all earlier revisions", Detail::None);
        let mut last = self.add(compact.performing(Lifecycle::Compact), [rewrite]);
        self.link(self.lane, last, Edge::After);
        for site in members {
            last = self.add(self.defragment(site, pods::TOPIC).because(reason), [last]);
        }
        self.extend_lane([last]);
        last
    }

    fn members_leader_last(&self) -> Vec<NodeView<'a>> {
        let mut members = self.sites(|node| node.roles.etcd);
        members.sort_by_key(|site| self.leads(*site));
        members
    }

    fn defragment(&self, site: NodeView<'_>, topic: &str) -> Step {
        let mut step = Step::on(site.name, topic, "defragment etcd");
        // A saved apply would not outlive the next write if it held a size.
        let sizes = site.state.etcd_status.iter().filter(|_| topic == TOPIC).map(|status| {
            let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
            format!(
                "{:.1} MiB, of which {:.1} are in use",
                mebibytes(status.size),
                mebibytes(status.in_use)
            )
        });
        step.change(Action::Update, "its database", Detail::Notes(sizes.collect()));
        step.disruption = Some(Disruption { class: Class::EtcdMember, repair: false });
        step.operations = vec![
            Operation::guard(Etcd, self.cluster, site.node),
            Operation::HandOverLeadership,
            Operation::Lifecycle(Lifecycle::Defragment),
            Operation::AwaitHealthy(Etcd),
        ];
        step
    }
}
