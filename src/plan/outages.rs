//! Planned API outages: stopping an instance that has no redundancy in a healthy cluster.

use std::collections::BTreeSet;

use super::Plan;
use super::lint::{self, Stop};
use super::safety::{Service, Verdict};
use super::view::View;
use crate::base::diagnostic::Diagnostics;

/// The last stage of every planner that may stop a service.
pub fn announce_and_lint(mut plan: Plan, view: View<'_>) -> Result<Plan, Diagnostics> {
    announce(&mut plan, view);
    lint::lint(&plan, view.desired, view.observed)?;
    Ok(plan)
}

/// Adds a notice for each API outage. Two etcd members look redundant but are not, so that case
/// also needs confirmation.
fn announce(plan: &mut Plan, view: View<'_>) {
    for Stop { step, census, verdict } in
        lint::stops(plan, view.desired, view.observed, &BTreeSet::new())
    {
        let notice = match (verdict, census.service, census.instances.len()) {
            (Verdict::Outage, Service::Etcd, 1) => {
                "etcd has one member, so the API is down while it is stopped."
            }
            (Verdict::Outage, Service::Etcd, _) => {
                plan.graph[step].hazard.get_or_insert("takes etcd below quorum for a moment");
                "etcd has two members and needs both for quorum, so the API is down while \
                 either is stopped."
            }
            (Verdict::Outage, Service::ApiServer, _) => {
                "There is one API server, so the API is down while it restarts."
            }
            (Verdict::Outage, Service::LoadBalancer, _) => {
                "There is one load balancer, so the API endpoint is down while it restarts."
            }
            _ => continue,
        };
        plan.notice(notice.into());
    }
}
