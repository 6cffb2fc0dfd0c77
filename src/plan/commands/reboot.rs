//! `reboot`: control-plane, etcd and load balancer nodes one at a time, then one worker, then the
//! rest in batches. Each is drained first, and the next waits until it is back in service.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::{ApiServer, Etcd};
use crate::desired::Desired;
use crate::plan::apply::drain;
use crate::plan::builder::Builder;
use crate::plan::safety::{Service, Standing};
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{
    Action, Class, Detail, Disruption, Kind, Lifecycle, Operation, Plan, Reboot, Step, outages,
};
use crate::state::Observed;

const TOPIC: &str = Topic::Reboot.name();
const REASON: &str = "a reboot was requested";

/// `nodes` is `None` for all.
pub fn reboots(
    desired: &Desired,
    observed: &Observed,
    nodes: Option<&BTreeSet<String>>,
    reboot: &Reboot,
) -> Result<Plan, Diagnostics> {
    let view = View::new(desired, observed);
    let mut builder = Builder::new(view);
    let mut chosen = view.nodes(|node| nodes.is_none_or(|nodes| nodes.contains(&node.name)));
    chosen.retain(|node| node.state.record.is_some() && !view.is_removed(*node));
    let (mut vital, workers): (Vec<_>, Vec<_>) = chosen.into_iter().partition(NodeView::is_vital);
    check_spares(view, &vital)?;
    // The VIP holder and the etcd leader go last, to minimize failovers.
    vital.sort_by_key(|node| (view.holds_vip(*node), view.is_etcd_leader(*node)));

    let (first, others) = workers.split_at(workers.len().min(1));
    for batch in
        vital.chunks(1).chain(first.chunks(1)).chain(others.chunks(view.worker_batch_size()))
    {
        builder.then_chains(batch.iter().map(|node| reboot_steps(view, *node, reboot)));
    }
    outages::announce_and_lint(builder.finish(), view)
}

/// Refuses to reboot an etcd member, API server or load balancer while one of its peers is down.
fn check_spares(view: View<'_>, vital: &[NodeView<'_>]) -> Result<(), Diagnostic> {
    if view.observed.api.is_none() {
        return Err(Diagnostic::error("the API is unreachable, so no node can be drained")
            .hint("run `bootstrap status` for details"));
    }
    let mut pairs =
        Service::ALL.into_iter().flat_map(|it| vital.iter().map(move |node| (it, node)));
    pairs.try_for_each(|(service, node)| view.require_spare(service, node.name))
}

fn reboot_steps(view: View<'_>, node: NodeView<'_>, reboot: &Reboot) -> Vec<Step> {
    let (name, roles, host) = (node.name, node.spec.roles, view.api_host());
    let wait = |host, title: &str| Step::through(host, TOPIC, title).about(name).kind(Kind::Wait);

    let mut down = Step::on(name, TOPIC, "reboot").with_hazard("reboots nodes");
    if roles.control_plane {
        down.operations.push(Operation::guard(ApiServer, view.cluster, node.spec));
    }
    if view.census(Service::Etcd).standing(name) != Standing::Down {
        let guard = Operation::guard(Etcd, view.cluster, node.spec);
        down.operations.extend([guard, Operation::HandOverLeadership]);
    }
    down.change(Action::Restart, "the machine", Detail::None);
    let class = if roles.etcd {
        Class::EtcdMember
    } else if roles.control_plane {
        Class::ApiServer
    } else {
        Class::Service
    };
    down.disruption = Some(Disruption { class, repair: false });

    down.operations.push(Operation::Lifecycle(Lifecycle::Reboot(reboot.clone())));
    for service in node.setup.services().filter(|it| node.state.is_active(&it.name)) {
        let (name, check) = (service.name.clone(), service.check.clone());
        down.operations.push(Operation::AwaitService { name, check, settle: false });
    }
    down.operations.extend(node.state.healthy.iter().copied().map(Operation::AwaitHealthy));

    let object = view.node_object(name);
    let ready = object.map(|object| {
        let (node, earlier_boot) = (name.into(), object.boot_id.clone());
        wait(host, "wait until the node is Ready")
            .performing(Lifecycle::AwaitNewBoot { node, earlier_boot })
    });
    let drain = drain::drain_step(view, name, host, REASON);
    let is_drained = drain.is_some() || object.is_some_and(|object| object.drained);
    let uncordon = is_drained.then(|| drain::uncordon_step(name, host, REASON));

    let steps = drain.into_iter().chain([down]).chain(ready).chain(uncordon);
    steps.filter(|step| !step.is_empty()).map(|step| step.because(REASON)).collect()
}
