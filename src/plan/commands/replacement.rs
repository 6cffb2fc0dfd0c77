//! `replace-member`: stops an etcd member and moves its data aside. An ordinary plan, made
//! afterwards, removes the member and adds it again as a learner.

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::Etcd;
use crate::desired::Desired;
use crate::plan::builder::Builder;
use crate::plan::safety::{Absence, Service, Standing, Verdict};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Kind, Operation, Plan, Step, outages, preconditions,
};
use crate::state::{CORRUPT_ALARM, Observed, Part};

const TOPIC: &str = Topic::Etcd.name();
const REASON: &str = "the member is being replaced";

pub fn member_replacement(
    desired: &Desired,
    observed: &Observed,
    names: &[String],
) -> Result<Plan, Diagnostics> {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    preconditions::check(view)?;
    let nodes = names.iter().map(|name| member_to_replace(view, name));
    let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
    let via = remaining_member(view, &nodes)?;

    let snapshot = Step::on(via, TOPIC, "save a snapshot of etcd").kind(Kind::Support);
    let mut steps = vec![snapshot.because(REASON).doing(Operation::SnapshotEtcd)];
    steps.extend(nodes.iter().filter(|it| it.state.etcd_data).map(|it| set_data_aside(view, *it)));
    if nodes.iter().any(|it| it.state.cause_of(&Part::EtcdData).as_deref() == Some(CORRUPT_ALARM)) {
        let mut step = Step::through(via, TOPIC, "clear the alarm").because(REASON);
        step.change(Action::Remove, "alarm CORRUPT", Detail::None);
        steps.push(step.doing(Operation::Run("local_etcd alarm disarm".into())));
    }
    steps.into_iter().for_each(|step| builder.then(step));
    builder.notice("A second plan follows, which adds the member again.".into());
    outages::announce_and_lint(builder.finish(), view)
}

fn member_to_replace<'a>(view: View<'a>, name: &str) -> Result<NodeView<'a>, Diagnostic> {
    let node = view.cluster.etcd_nodes().find(|node| node.name == name).ok_or_else(|| {
        Diagnostic::error(format!("the inventory has no etcd node {name:?}"))
            .hint("`bootstrap status` lists the members")
    })?;
    view.node(&node.name).ok_or_else(|| {
        Diagnostic::error(format!("{name} is set aside, so its etcd member cannot be replaced"))
            .hint("bring it back, or remove it with `bootstrap remove-node`")
    })
}

/// One of the members that keep quorum meanwhile.
fn remaining_member<'a>(view: View<'a>, nodes: &[NodeView<'_>]) -> Result<&'a str, Diagnostic> {
    let mut census = view.census(Service::Etcd);
    for node in nodes {
        census.instances.entry(node.name.into()).and_modify(|it| *it = Standing::Down);
    }
    let is_safe = nodes.iter().all(|it| census.may_stop(it.name, Absence::Long) == Verdict::Safe);
    let mut members = view.nodes(|node| node.roles.etcd).into_iter();
    let via = members.find(|node| census.standing(node.name) == Standing::Up);
    via.filter(|_| is_safe).map(|node| node.name).ok_or_else(|| {
        Diagnostic::error("the other etcd members would have no quorum")
            .hint("bring them back first, or recover with `bootstrap restore --from NODE`")
    })
}

fn set_data_aside(view: View<'_>, node: NodeView<'_>) -> Step {
    let name = format!("replaced-{}", view.timestamp());
    let mut step = Step::on(node.name, TOPIC, "stop etcd, and set its data aside").because(REASON);
    step.change(Action::Stop, "etcd", Detail::None);
    let target = format!("{}/member/", view.cluster.paths.etcd_data_dir);
    step.change(Action::Remove, target, Detail::Notes(vec![format!("kept as {name}")]));
    step.disruption =
        Some(Disruption { class: Class::EtcdMembership, repair: !node.is_healthy(Etcd) });
    step.operations = vec![
        Operation::guard(Etcd, view.cluster, node.spec),
        Operation::HandOverLeadership,
        Operation::Run(format!("set_data_aside {name}")),
    ];
    step
}
