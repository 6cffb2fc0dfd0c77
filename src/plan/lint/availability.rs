//! Safety rules 1, 3, 13 and 15: instances of a service stop one at a time and only when it is
//! safe. The step rechecks that first, and waits until the instance is healthy again.

use std::collections::BTreeMap;

use super::{Act, Review, violation};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::{self, Etcd};
use crate::model::BuiltInUnit;
use crate::plan::effect::Effect;
use crate::plan::safety::{Absence, Census, Service, Standing, Verdict};
use crate::plan::{Operation, ServiceAction, StepId};

/// A step that interrupts an instance which may be serving.
pub(in crate::plan) struct Stop {
    pub step: StepId,
    /// The state of the instances that is guaranteed when the step starts.
    pub census: Census,
    pub verdict: Verdict,
}

impl<'a> Review<'a> {
    pub(super) fn availability(&self, findings: &mut Diagnostics) {
        for service in Service::ALL {
            let stops = self.stops(service);
            for (act, stop) in &stops {
                self.precautions(*act, stop, findings);
            }
            let changes =
                self.acts().filter(|it| it.operation.effect() == Effect::ChangesMembership);
            let mut turns = Vec::from_iter(changes.filter(|_| service == Service::Etcd));
            turns.extend(stops.into_iter().map(|(act, _)| act));
            self.one_at_a_time(turns, findings);
        }
        for component in [Component::ControllerManager, Component::Scheduler] {
            let waits = self.waits(component);
            let is_outage = |act: &Act<'_>| {
                act.operation.effect().interrupts(component, self.cluster)
                    && self.is_up(act.host, component, &waits, *act)
            };
            let outages = Vec::from_iter(self.acts().filter(is_outage));
            findings.extend(outages.iter().filter_map(|act| Self::unawaited(*act, component)));
            self.one_at_a_time(outages, findings);
        }
        self.withdrawals(findings);
    }

    /// The steps that stop an instance of the service, in a possible execution order.
    pub(super) fn stops(&self, service: Service) -> Vec<(Act<'a>, Stop)> {
        let observed = Census::of(service, self.cluster, self.observed);
        let proofs = self.proofs(service);
        let mut stops: Vec<(Act<'a>, Stop)> = Vec::new();
        for act in
            self.acts().filter(|it| it.operation.effect().interrupts_service(service, self.cluster))
        {
            if stops.last().is_some_and(|(last, _)| last.id == act.id)
                || self.stops_standby(act, &observed)
            {
                continue;
            }
            let mut census = observed.clone();
            // A member that joins in this plan counts from then on.
            for proof in
                proofs.iter().filter(|proof| proof.id != act.id && self.precedes(**proof, act))
            {
                census.instances.insert(proof.host.into(), Standing::Up);
            }
            if census.standing(act.host) != Standing::Down {
                let verdict = census.may_stop(act.host, Absence::Brief);
                stops.push((act, Stop { step: act.id, census, verdict }));
            }
        }
        stops
    }

    /// Whether it stops a keepalived that serves nothing, because a healthy node has the VIP.
    fn stops_standby(&self, act: Act<'_>, census: &Census) -> bool {
        *act.operation == Operation::on_unit(BuiltInUnit::Keepalived, ServiceAction::Retire)
            && !self.holds_vip(act.host)
            && census.instances.iter().any(|(name, it)| *it == Standing::Up && self.holds_vip(name))
    }

    pub(super) fn holds_vip(&self, host: &str) -> bool {
        let vip = self.cluster.endpoint.address();
        vip.is_some_and(|vip| self.observed.nodes[host].addresses.contains(&vip))
    }

    fn precautions(
        &self,
        act: Act<'a>,
        Stop { census, verdict, .. }: &Stop,
        findings: &mut Diagnostics,
    ) {
        let (service, is_up) = (census.service, census.standing(act.host) == Standing::Up);
        match verdict {
            Verdict::Unsafe(others) => {
                let name = service.component().map_or("the load balancer", Component::name);
                findings.extend(others.first().map(|host| Self::left_down(act, name, host)))
            }
            Verdict::Outage if census.instances.len() > 1 && act.step.hazard.is_none() => {
                findings.push(violation(act.step, "takes etcd below quorum without confirmation"))
            }
            Verdict::Outage | Verdict::Safe => {}
        }
        let Some(component) = service.component() else { return };
        let follows = |effect| act.earlier_in_step().iter().any(|it| it.effect() == effect);
        findings.extend(Self::unawaited(act, component).filter(|_| is_up));
        if component == Etcd && !follows(Effect::MovesLeader) {
            findings.push(violation(act.step, "stops an etcd member that may be the leader"));
        }
        if !follows(Effect::Guards(component)) {
            let fault = format!("does not check that every other {component} is still up");
            findings.push(violation(act.step, fault));
        }
    }

    fn unawaited(act: Act<'_>, component: Component) -> Option<Diagnostic> {
        let waits = act.later_in_step().iter().any(|it| it.effect() == Effect::Proves(component));
        (!waits).then(|| {
            violation(act.step, format!("does not wait until {component} is healthy again"))
        })
    }

    fn one_at_a_time(&self, mut turns: Vec<Act<'a>>, findings: &mut Diagnostics) {
        let places: BTreeMap<_, _> = match turns.len() {
            0 | 1 => return,
            _ => self.order.steps().zip(0..).collect(),
        };
        turns.sort_by_key(|act| places[&act.id]);
        turns.dedup_by_key(|act| act.id);
        for pair in turns.windows(2).filter(|pair| !self.precedes(pair[0], pair[1])) {
            let fault = format!("may run at the same time as `{}`", pair[0].step.label());
            findings.push(violation(pair[1].step, fault));
        }
    }

    fn withdrawals(&self, findings: &mut Diagnostics) {
        for service in [Service::ApiServer, Service::LoadBalancer] {
            let mut census = Census::of(service, self.cluster, self.observed);
            for act in self.acts().filter(|act| act.operation.effect() == Effect::Withdraws) {
                let verdict = census.may_stop(act.host, Absence::ForGood);
                if census.instances.remove(act.host).is_some() && verdict != Verdict::Safe {
                    findings.push(violation(act.step, format!("leaves no healthy {service}")));
                }
            }
        }
    }

    /// Usually not a bug: `--limit` or `--tags` left the repair out of the plan.
    pub(super) fn left_down(act: Act<'_>, what: &str, host: &str) -> Diagnostic {
        Diagnostic::error(format!(
            "{what} on {host} is down and this plan does not bring it back first, \
             so `{}` is not safe",
            act.step.label()
        ))
        .hint(format!("repair {host} first, or apply without --limit and --tags, which does both"))
    }

    /// The operations after which an instance is known to be up.
    fn proofs(&self, service: Service) -> Vec<Act<'a>> {
        if let Some(component) = service.component() {
            return self.waits(component);
        }
        let is_proof = |act: &Act<'_>| {
            matches!(act.operation, Operation::AwaitService { name, .. } if Service::BALANCER_UNITS.contains(&&**name))
                && self.cluster.nodes[act.host].roles.load_balancer
        };
        self.acts().filter(is_proof).collect()
    }

    pub(super) fn waits(&self, component: Component) -> Vec<Act<'a>> {
        self.acts().filter(|act| act.operation.effect() == Effect::Proves(component)).collect()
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
}
