//! Compacts and defragments etcd's database.

use crate::desired::Component::Etcd;
use crate::plan::apply::pods;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Class, Detail, Disruption, Edge, Lifecycle, Operation, Step, StepId};

const TOPIC: &str = Topic::Etcd.name();

/// A rewritten object's earlier revisions stay in the database, in plain text or under the old
/// key, until they are compacted and their pages are dropped. Returns the last step.
pub fn purge_old_revisions(view: View<'_>, builder: &mut Builder, rewrite: StepId) -> StepId {
    let (reason, members) =
        ("old revisions are still unencrypted or use the old key", members_leader_last(view));
    let host = members.iter().min_by_key(|node| !node.is_healthy(Etcd));
    let Some(host) = host else { return rewrite };
    let mut compact = Step::through(host.name, pods::TOPIC, "compact etcd").because(reason);
    compact.change(Action::Remove, "all earlier revisions", Detail::None);
    let mut last = builder.add(compact.performing(Lifecycle::Compact), [rewrite]);
    builder.link(builder.rollout_tail(), last, Edge::After);
    for node in members {
        last = builder.add(defragment_step(view, node, pods::TOPIC).because(reason), [last]);
    }
    builder.extend_rollout([last]);
    last
}

pub fn members_leader_last<'a>(view: View<'a>) -> Vec<NodeView<'a>> {
    let mut members = view.nodes(|node| node.roles.etcd);
    members.sort_by_key(|node| view.is_etcd_leader(*node));
    members
}

pub fn defragment_step(view: View<'_>, node: NodeView<'_>, topic: &str) -> Step {
    let mut step = Step::on(node.name, topic, "defragment etcd");
    // Only `defrag` shows sizes: in a saved apply plan, any write to etcd would change the digest.
    let sizes = node.state.etcd_status.iter().filter(|_| topic == TOPIC).map(|status| {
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
        Operation::guard(Etcd, view.cluster, node.spec),
        Operation::HandOverLeadership,
        Operation::Lifecycle(Lifecycle::Defragment),
        Operation::AwaitHealthy(Etcd),
    ];
    step
}
