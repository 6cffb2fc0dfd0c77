//! Stops that take the API away although the cluster is healthy, because it has no spare.

use std::collections::BTreeSet;

use super::Plan;
use super::lint::{self, Stop};
use super::safety::{Service, Verdict};
use super::view::View;
use crate::base::diagnostic::Diagnostics;

/// How every plan ends that may stop something.
pub fn announce_and_lint(mut plan: Plan, view: View<'_>) -> Result<Plan, Diagnostics> {
    announce(&mut plan, view);
    lint::lint(&plan, view.desired, view.observed)?;
    Ok(plan)
}

/// Says which steps take the API away although all is well, and has the operator agree where that
/// comes as a surprise: with one node there is no other way, but two look redundant.
fn announce(plan: &mut Plan, view: View<'_>) {
    for Stop { step, census, verdict } in
        lint::stops(plan, view.desired, view.observed, &BTreeSet::new())
    {
        let notice = match (verdict, census.service, census.instances.len()) {
            (Verdict::Outage, Service::Etcd, 1) => {
                "etcd has one member, so the API is down while that stops."
            }
            (Verdict::Outage, Service::Etcd, _) => {
                plan.graph[step].hazard.get_or_insert("takes etcd below quorum for a moment");
                "etcd has two members and needs both for quorum, so the API is down while either stops."
            }
            (Verdict::Outage, Service::ApiServer, _) => {
                "There is one API server, so the API is down while it restarts."
            }
            (Verdict::Outage, Service::LoadBalancer, _) => {
                "There is one load balancer, so the API's endpoint is down while it restarts."
            }
            _ => continue,
        };
        plan.notice(notice.into());
    }
}
