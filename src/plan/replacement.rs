//! `replace-member`: a member gives up its data. An ordinary plan, made afterwards, removes it and
//! adds it again as a learner.

use super::etcd::TOPIC;
use super::planner::{NodeView, Planner};
use super::safety::{Absence, Service, Standing, Verdict};
use super::{Action, Class, Detail, Disruption, Kind, Operation, Plan, Step, admission, checked};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::Etcd;
use crate::desired::Desired;
use crate::state::{CORRUPT_ALARM, Observed, Part};

const REASON: &str = "the member is replaced";

pub fn member_replacement(
    desired: &Desired,
    observed: &Observed,
    names: &[String],
) -> Result<Plan, Diagnostics> {
    admission::check(desired, observed)?;
    let mut planner = Planner::new(desired, observed);
    let sites = names.iter().map(|name| planner.member_to_replace(name));
    let sites = sites.collect::<Result<Vec<_>, _>>()?;
    let sponsor = planner.sponsor_of_replacement(&sites)?;

    let snapshot = Step::on(sponsor, TOPIC, "save a snapshot of etcd").kind(Kind::Support);
    let mut steps = vec![snapshot.because(REASON).doing(Operation::SnapshotEtcd)];
    steps
        .extend(sites.iter().filter(|it| it.state.etcd_data).map(|it| planner.set_data_aside(*it)));
    if sites.iter().any(|it| it.state.cause_of(&Part::EtcdData).as_deref() == Some(CORRUPT_ALARM)) {
        let mut step = Step::through(sponsor, TOPIC, "clear the alarm").because(REASON);
        step.change(Action::Remove, "alarm CORRUPT", Detail::None);
        steps.push(step.doing(Operation::Run("local_etcd alarm disarm".into())));
    }
    for step in steps {
        planner.lane = Some(planner.add(step, planner.lane));
    }
    planner.notice("A second plan follows, which adds the member again.".into());
    checked(planner.plan, desired, observed)
}

impl<'a> Planner<'a> {
    fn member_to_replace(&self, name: &str) -> Result<NodeView<'a>, Diagnostic> {
        let node = self.cluster.etcd_nodes().find(|node| node.name == name).ok_or_else(|| {
            Diagnostic::error(format!("the inventory has no etcd node {name:?}"))
                .hint("`bootstrap status` lists the members")
        })?;
        self.site(&node.name).ok_or_else(|| {
            Diagnostic::error(format!("{name} is set aside, so its data cannot be"))
                .hint("bring it back, or take it out with `bootstrap remove-node`")
        })
    }

    /// One of the members that keep quorum meanwhile.
    fn sponsor_of_replacement(&self, sites: &[NodeView<'_>]) -> Result<&'a str, Diagnostic> {
        let mut census = self.census(Service::Etcd);
        for site in sites {
            census.instances.entry(site.name.into()).and_modify(|it| *it = Standing::Down);
        }
        let is_safe =
            sites.iter().all(|it| census.may_stop(it.name, Absence::Long) == Verdict::Safe);
        let mut members = self.sites(|node| node.roles.etcd).into_iter();
        let sponsor = members.find(|site| census.standing(site.name) == Standing::Up);
        sponsor.filter(|_| is_safe).map(|site| site.name).ok_or_else(|| {
            Diagnostic::error("the other members of etcd would have no quorum")
                .hint("bring them back first, or recover with `bootstrap restore --from NODE`")
        })
    }

    fn set_data_aside(&self, site: NodeView<'_>) -> Step {
        let name = format!("replaced-{}", self.stamp());
        let mut step =
            Step::on(site.name, TOPIC, "stop etcd, and set its data aside").because(REASON);
        step.change(Action::Stop, "etcd", Detail::None);
        let target = format!("{}/member/", self.cluster.paths.etcd_data_dir);
        step.change(Action::Remove, target, Detail::Notes(vec![format!("it stays as {name}")]));
        step.disruption =
            Some(Disruption { class: Class::EtcdMembership, repair: !site.is_healthy(Etcd) });
        step.operations = vec![
            Operation::guard(Etcd, self.cluster, site.node),
            Operation::HandOverLeadership,
            Operation::Run(format!("set_data_aside {name}")),
        ];
        step
    }
}
