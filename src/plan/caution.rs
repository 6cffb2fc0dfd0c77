//! What a plan leaves out, and says, because something is sick or unknown.

use std::borrow::Cow;
use std::collections::BTreeSet;

use petgraph::visit::{Dfs, EdgeFiltered};

use super::effect::Effect;
use super::lint::{self, Stop};
use super::planner::{Planner, sites};
use super::safety::{Absence, Service, Standing, Verdict};
use super::{Edge, Kind, Plan, StepId};
use crate::base::diagnostic::Diagnostic;
use crate::desired::{Component, Desired};
use crate::state::{Observed, Part};

/// No apply mends a member whose data is corrupt, and it would wait for that in vain. So its node is
/// set aside. Returns what is left, and the notices that say so.
pub(super) fn without_corrupt_members<'o>(
    desired: &Desired,
    observed: &'o Observed,
) -> Result<(Cow<'o, Observed>, Vec<String>), Diagnostic> {
    let (mut rest, mut notices) = (Cow::Borrowed(observed), Vec::new());
    for site in sites(desired, observed) {
        let Some(cause) = site.state.cause_of(&Part::EtcdData) else { continue };
        let (name, problem) =
            (site.name, format!("etcd's data on {} is corrupt: {cause}", site.name));
        if observed.membership().is_none() {
            return Err(Diagnostic::error(problem).hint(
                "no member has quorum: bring the others back, or recover with `bootstrap restore`",
            ));
        }
        notices.push(format!(
            "{problem}. {name} is left out; `bootstrap replace-member {name}` mends it."
        ));
        rest.to_mut().nodes.remove(name);
        rest.to_mut().unreachable.insert(name.into(), problem);
    }
    Ok((rest, notices))
}

impl Planner<'_> {
    pub(super) fn explain_unhealthy(&mut self) {
        for site in self.control_plane().into_iter().chain(self.sites(|node| node.roles.etcd)) {
            for ailment in site.state.ailments() {
                let (name, cause) = (site.name, ailment.cause);
                match ailment.part {
                    Part::Component(it)
                        if site.state.record.is_some() && !self.plan.first_install =>
                    {
                        self.notice(format!("{it} on {name} is not healthy: {cause}"))
                    }
                    _ => {}
                }
            }
        }
    }

    /// An API that cannot be read is down, slow or out of our reach. If the plan may bring it back,
    /// it then applies what the inventory has, which leaves alone what is right. Otherwise there is
    /// no reason to touch any object.
    pub(super) fn hold_back_blind_changes(&mut self) {
        if self.observed.api.is_some() || self.plan.first_install {
            return;
        }
        let changes = || self.plan.steps().filter(|(_, step)| step.kind == Kind::Change);
        let (of_api, of_nodes): (Vec<_>, Vec<_>) =
            changes().partition(|(_, step)| step.has_effect(|it| it == Effect::ChangesObjects));
        let is_vital = |name: &String| self.cluster.nodes[name].roles.is_vital();
        let repairs = of_nodes.iter().any(|(_, step)| step.host.as_ref().is_some_and(is_vital));
        let servers = self.control_plane();
        if repairs && !servers.iter().any(|site| site.is_healthy(Component::ApiServer)) {
            return;
        }
        let cause = servers
            .iter()
            .find_map(|it| Some(format!(" ({}: {})", it.name, it.state.cause_of(&Part::Api)?)));
        let of_api = Vec::from_iter(of_api.into_iter().map(|(id, _)| id));
        self.hold(of_api);
        self.notice(format!(
            "The API cannot be read{}, so its objects are unknown and are left as they are.",
            cause.unwrap_or_default()
        ));
    }

    /// Each step that is held back may have been the repair on which a later one counts.
    pub(super) fn hold_back_unsafe_stops(&mut self) {
        let is_whole = |it| self.census(it).instances.values().all(|it| *it == Standing::Up);
        if self.plan.first_install || Service::ALL.into_iter().all(is_whole) {
            return;
        }
        loop {
            let stops = lint::stops(&self.plan, self.desired, self.observed, &self.left_out());
            let Some((step, why)) = stops.into_iter().find_map(objection) else { return };
            self.hold_back(step, &why);
        }
    }

    /// The steps that are held back, and all that need them.
    fn left_out(&self) -> BTreeSet<StepId> {
        let needs = EdgeFiltered::from_fn(&self.plan.graph, |edge| *edge.weight() == Edge::Needs);
        let mut search = Dfs::empty(&needs);
        search.stack.extend(&self.held);
        std::iter::from_fn(|| search.next(&needs)).collect()
    }

    /// For a command that repairs nothing, and so refuses what an apply would hold back.
    pub(super) fn require_spare(&self, service: Service, name: &str) -> Result<(), Diagnostic> {
        let census = self.census(service);
        let missing = match (census.may_stop(name, Absence::Brief), census.standing(name)) {
            (Verdict::Unsafe(others), _) => others.join(", "),
            (_, Standing::Failing) if service == Service::Etcd => name.into(),
            _ => return Ok(()),
        };
        let node = self.cluster.nodes.get(&missing);
        let address = node.map(|node| format!(" ({})", node.access_address())).unwrap_or_default();
        Err(Diagnostic::error(format!(
            "the {service} on {missing}{address} cannot be seen working, so no other may stop"
        ))
        .hint("repair it with `bootstrap apply`, or take a dead node out with `bootstrap remove-node`"))
    }
}

fn objection(Stop { step, census, verdict }: Stop) -> Option<(StepId, String)> {
    let Verdict::Unsafe(others) = verdict else { return None };
    let instance = match census.service {
        Service::Etcd => "member".into(),
        other => other.to_string(),
    };
    Some((step, format!("the {instance} on {} may be down already", others.join(", "))))
}

/// Says which steps take the API away although all is well, and has the operator agree where that
/// comes as a surprise: with one node there is no other way, but two look redundant.
pub(super) fn announce_outages(plan: &mut Plan, desired: &Desired, observed: &Observed) {
    for Stop { step, census, verdict } in lint::stops(plan, desired, observed, &BTreeSet::new()) {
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
        if !plan.notices.iter().any(|known| known == notice) {
            plan.notices.push(notice.into());
        }
    }
}
