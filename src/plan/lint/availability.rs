//! Rules 1, 3 and 13: one etcd member and one API server stop at a time, only while all others
//! are up, and the step waits until they are back.

use super::membership::changes_membership;
use super::{Act, Review, breach};
use crate::desired::Component::{self, ApiServer, Etcd};
use crate::desired::urls;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::plan::planner::unseen;
use crate::plan::{Lifecycle, Operation, ServiceAction};

impl<'a> Review<'a> {
    pub(super) fn availability(&self, findings: &mut Diagnostics) {
        for component in Component::ALL {
            let waits = self.waits(component);
            let mut previous: Option<Act<'a>> = None;
            for act in self.acts() {
                let is_outage =
                    self.stops(act, component) && self.is_up(act.host, component, &waits, act);
                let takes_turn =
                    is_outage || (component == Etcd && changes_membership(act.operation));
                if !takes_turn || previous.is_some_and(|previous| previous.id == act.id) {
                    continue;
                }
                if let Some(other) = previous.replace(act).filter(|it| !self.precedes(*it, act)) {
                    let fault = format!("may run at the same time as `{}`", other.step.label());
                    findings.push(breach(act.step, fault));
                }
                if is_outage {
                    self.outage(act, component, &waits, findings);
                }
            }
        }
    }

    fn outage(
        &self,
        act: Act<'a>,
        component: Component,
        waits: &[Act<'a>],
        findings: &mut Diagnostics,
    ) {
        let mut refuse = |fault: &str| findings.push(breach(act.step, fault));
        if !act.later_in_step().contains(&Operation::AwaitHealthy(component)) {
            refuse(&format!("does not wait until {component} is healthy again"));
        }
        if !matches!(component, Etcd | ApiServer) {
            return;
        }
        if component == Etcd && !act.earlier_in_step().contains(&Operation::HandOverLeadership) {
            refuse("stops an etcd member that may be the leader");
        }
        let is_guard = |operation: &Operation| matches!(operation, Operation::RequireOthers { component: guarded, .. } if *guarded == component);
        if !act.earlier_in_step().iter().any(is_guard) {
            refuse(&format!("does not check that every other {component} is still up"));
        }
        let is_down = |host: &&str| *host != act.host && !self.is_up(host, component, waits, act);
        let down = self.instances(component).into_iter().find(is_down);
        findings.extend(down.map(|host| Self::left_down(act, component, host)));
    }

    /// The user's doing, as a rule: the plan was narrowed until the repair fell out of it.
    pub(super) fn left_down(act: Act<'_>, component: Component, host: &str) -> Diagnostic {
        Diagnostic::error(format!(
            "{component} on {host} is down and this plan does not bring it back first, \
             so `{}` is not safe",
            act.step.label()
        ))
        .hint(format!("repair {host} first, or apply without --limit and --tags, which does both"))
    }

    /// The hosts that count: for etcd, not those that have yet to become members.
    fn instances(&self, component: Component) -> Vec<&'a str> {
        let cluster = self.cluster;
        if component == ApiServer {
            let hidden = unseen(cluster, self.observed, |roles| roles.control_plane);
            return cluster.control_plane_nodes().map(|node| &*node.name).chain(hidden).collect();
        }
        let is_member = |url: String| {
            let view = self.observed.membership();
            view.is_none_or(|all| all.members.iter().any(|member| member.peer_url == url))
        };
        let members = cluster.etcd_nodes().filter(|node| is_member(urls::etcd_peer(node)));
        members.map(|node| &*node.name).collect()
    }

    pub(super) fn waits(&self, component: Component) -> Vec<Act<'a>> {
        self.acts().filter(|act| *act.operation == Operation::AwaitHealthy(component)).collect()
    }

    /// Whether the component was seen working, or one of the `waits` proves that it is by `then`.
    pub(super) fn is_up(
        &self,
        host: &str,
        component: Component,
        waits: &[Act<'_>],
        then: Act<'_>,
    ) -> bool {
        let works = self.observed.nodes.get(host).is_some_and(|state| {
            state.healthy.contains(&component) && (component != Etcd || state.etcd_data)
        });
        works || waits.iter().any(|wait| wait.host == host && self.precedes(*wait, then))
    }

    fn stops(&self, act: Act<'_>, component: Component) -> bool {
        match act.operation {
            Operation::StopPod(stopped) => *stopped == component,
            Operation::Lifecycle(Lifecycle::Defragment) => component == Etcd,
            Operation::Service { name, action } => {
                component == Etcd && name == "etcd" && *action != ServiceAction::Enable
            }
            Operation::WriteFile { path, .. } | Operation::Remove { path } => {
                path.starts_with(&self.cluster.paths.manifest_dir)
                    && *path == component.manifest_path(self.cluster)
            }
            _ => false,
        }
    }
}
