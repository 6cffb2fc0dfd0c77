//! `defrag`: etcd's members give free space back one at a time, the leader last.

use super::etcd::{TOPIC, member_of};
use super::planner::{Planner, Site};
use super::{Action, Class, Detail, Disruption, Kind, Lifecycle, Operation, Plan, Step, lint};
use crate::desired::{Component::Etcd, Desired};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::observe::Observed;

const ALARM: &str = "etcd has run out of space";

pub fn defragmentation(desired: &Desired, observed: &Observed) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(desired, observed);
    let members = planner.all_members_healthy()?;
    let first = members[0].name;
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
    steps.extend(members.iter().copied().map(defragment));
    steps.extend(alarm(
        "clear the alarm",
        Action::Remove,
        "alarm NOSPACE",
        Lifecycle::ClearSpaceAlarm,
    ));
    for step in steps {
        planner.lane = Some(planner.add(step, planner.lane));
    }
    if members.len() == 1 {
        planner.notice("etcd has one member, so the API waits while it is defragmented.".into());
    }
    lint(&planner.plan, desired, observed)?;
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    /// The leader last.
    pub(super) fn all_members_healthy(&self) -> Result<Vec<Site<'a>>, Diagnostic> {
        let refuse = |message| {
            Diagnostic::error(message).hint("repair it with `bootstrap apply`, or take a dead node out with `bootstrap remove-node`")
        };
        let membership =
            self.observed.membership().ok_or_else(|| refuse("etcd has no quorum".into()))?;
        let sites = self.sites(|node| node.roles.etcd);
        let mut members = Vec::from_iter(&membership.members);
        members.sort_by_key(|member| (member.id == membership.leader, &member.name));
        let site_of = |member| {
            let site = sites.iter().find(|site| member_of(membership, **site) == Some(member));
            site.copied().filter(|site| site.is_healthy(Etcd)).ok_or_else(|| {
                refuse(format!(
                    "the etcd member at {} cannot be seen working, so no other may pause",
                    member.peer_url
                ))
            })
        };
        members.into_iter().map(site_of).collect()
    }
}

fn defragment(site: Site<'_>) -> Step {
    let mut step = Step::on(site.name, TOPIC, "defragment etcd").because("it is asked for");
    let sizes = site.state.etcd_status.iter().map(|status| {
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
        Operation::RequireOthers { component: Etcd, urls: Vec::new() },
        Operation::HandOverLeadership,
        Operation::Lifecycle(Lifecycle::Defragment),
        Operation::AwaitHealthy(Etcd),
    ];
    step
}
