//! The one place that decides whether an etcd member, API server or load balancer may stop.
//! Planners and the linter ask with the observed state; a step asks again, with fresh state, just
//! before acting.

use std::collections::BTreeMap;
use std::fmt;

use super::view::{View, unseen};
use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::{self};
use crate::desired::urls;
use crate::model::{Balancer, BuiltInUnit, Cluster, Node};
use crate::state::{Member, NodeState, Observed};

/// What the API depends on, and runs on several nodes so that one may stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Service {
    Etcd,
    ApiServer,
    LoadBalancer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// It has passed its health check.
    Up,
    /// It runs, but failed its health check. It may still be serving.
    Failing,
    /// It has no process, or no data.
    Down,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Absence {
    /// A restart, a reboot or a pause.
    Brief,
    /// It is stopped until it has been replaced, and still counts towards the cluster size.
    Long,
    /// It is removed permanently.
    ForGood,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    Safe,
    /// All others are up, but too few to keep the service available.
    Outage,
    /// These other instances are not known to be up. If the list is empty, too few would be left.
    Unsafe(Vec<String>),
}

/// The instances of a service, by node. For etcd these are the voting members; one that is not in
/// the inventory is keyed by its peer URL.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Census {
    pub service: Service,
    pub instances: BTreeMap<String, Standing>,
}

impl Census {
    pub fn new(service: Service, instances: impl IntoIterator<Item = (String, Standing)>) -> Self {
        Self { service, instances: instances.into_iter().collect() }
    }

    /// Whether the instance on `name` may stop. A long or permanent absence is safe only if the
    /// others that are up suffice: a quorum for etcd, else one instance. For a brief absence:
    /// - Down, or not an instance: safe.
    /// - Unknown: unsafe.
    /// - Failing: safe if the others suffice, or if none is up. Otherwise it may be the vote that
    ///   gives them quorum.
    /// - Up: all others must be up. If they still do not suffice, it is an outage.
    pub fn may_stop(&self, name: &str, absence: Absence) -> Verdict {
        let others = || self.instances.iter().filter(|(other, _)| *other != name);
        let missing = others().filter(|(_, standing)| **standing != Standing::Up);
        let missing = Vec::from_iter(missing.map(|(other, _)| other.clone()));
        let up = others().count() - missing.len();
        let counted =
            if absence == Absence::ForGood { others().count() } else { self.instances.len() };
        let is_carried = if self.service == Service::Etcd { 2 * up > counted } else { up > 0 };

        let is_safe = match (absence, self.standing(name)) {
            (Absence::Long | Absence::ForGood, _) => is_carried,
            (Absence::Brief, Standing::Down) => true,
            (Absence::Brief, Standing::Unknown) => return Verdict::Unsafe(vec![name.into()]),
            (Absence::Brief, Standing::Failing) => is_carried || up == 0,
            (Absence::Brief, Standing::Up) if missing.is_empty() && !is_carried => {
                return Verdict::Outage;
            }
            (Absence::Brief, Standing::Up) => missing.is_empty(),
        };
        if is_safe { Verdict::Safe } else { Verdict::Unsafe(missing) }
    }

    pub fn standing(&self, name: &str) -> Standing {
        self.instances.get(name).copied().unwrap_or(Standing::Down)
    }

    pub fn of(service: Service, cluster: &Cluster, observed: &Observed) -> Self {
        let on = |name: &str| {
            let state = observed.nodes.get(name);
            (name.to_owned(), state.map_or(Standing::Unknown, |state| service.standing(state)))
        };
        if let (Service::Etcd, Some(membership)) = (service, observed.membership()) {
            let voters = membership.members.iter().filter(|member| !member.learner);
            return Self::new(service, voters.map(|member| on(Self::name_of(cluster, member))));
        }
        let is_ours = matches!(cluster.endpoint.balancer, Balancer::Virtual { .. });
        let runs_it = |roles: crate::model::Roles| match service {
            Service::Etcd => roles.etcd,
            Service::ApiServer => roles.control_plane,
            Service::LoadBalancer => roles.load_balancer && is_ours,
        };
        let nodes = cluster.nodes.values().filter(|node| runs_it(node.roles));
        let names = nodes.map(|node| &*node.name).chain(unseen(cluster, observed, runs_it));
        Self::new(service, names.map(on))
    }

    /// An etcd member's key in [`Self::instances`].
    pub fn name_of<'a>(cluster: &'a Cluster, member: &'a Member) -> &'a str {
        let is_its = |node: &&Node| urls::etcd_peer(node) == member.peer_url;
        cluster.etcd_nodes().find(is_its).map_or(&member.peer_url, |node| &node.name)
    }
}

impl View<'_> {
    pub fn census(&self, service: Service) -> Census {
        Census::of(service, self.cluster, self.observed)
    }

    /// For a command that repairs nothing, and so refuses what an apply would hold back.
    pub fn require_spare(&self, service: Service, name: &str) -> Result<(), Diagnostic> {
        let census = self.census(service);
        let missing = match (census.may_stop(name, Absence::Brief), census.standing(name)) {
            (Verdict::Unsafe(others), _) => others.join(", "),
            (_, Standing::Failing) if service == Service::Etcd => name.into(),
            _ => return Ok(()),
        };
        let node = self.cluster.nodes.get(&missing);
        let address = node.map(|node| format!(" ({})", node.access_address())).unwrap_or_default();
        Err(Diagnostic::error(format!(
            "the {service} on {missing}{address} is unhealthy or unreachable, so no other \
             may be stopped"
        ))
        .hint(
            "repair it with `bootstrap apply`, or remove a dead node with `bootstrap \
            remove-node`",
        ))
    }
}

impl Service {
    pub const ALL: [Self; 3] = [Self::Etcd, Self::ApiServer, Self::LoadBalancer];
    pub(crate) const BALANCER_UNITS: [&str; 2] =
        [BuiltInUnit::Haproxy.name(), BuiltInUnit::Keepalived.name()];

    pub fn of(component: Component) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.component() == Some(component))
    }

    pub fn component(self) -> Option<Component> {
        match self {
            Self::Etcd => Some(Component::Etcd),
            Self::ApiServer => Some(Component::ApiServer),
            Self::LoadBalancer => None,
        }
    }

    pub(crate) fn standing(self, state: &NodeState) -> Standing {
        let Some(component) = self.component() else {
            let units =
                Self::BALANCER_UNITS.map(|name| state.units.get(name).filter(|it| it.active));
            return match units {
                [Some(haproxy), Some(_)] if haproxy.failing => Standing::Failing,
                [Some(_), Some(_)] => Standing::Up,
                _ => Standing::Down,
            };
        };
        let is_etcd = self == Self::Etcd;
        let runs = state.pods.contains_key(&component)
            || is_etcd && state.is_active(BuiltInUnit::Etcd.name());
        match (state.healthy.contains(&component), runs) {
            _ if is_etcd && !state.etcd_data => Standing::Down,
            (true, _) => Standing::Up,
            (false, true) => Standing::Failing,
            (false, false) => Standing::Down,
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Etcd => "etcd member",
            Self::ApiServer => "API server",
            Self::LoadBalancer => "load balancer",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::*;
    use super::*;

    /// About the first instance.
    fn verdict(service: Service, standings: &[Standing], absence: Absence) -> Verdict {
        let named = standings.iter().enumerate().map(|(index, it)| (index.to_string(), *it));
        Census::new(service, named).may_stop("0", absence)
    }

    /// For every cluster of up to five: whatever the failing and unknown members really do, a safe
    /// stop leaves the quorum that those who answer are known to have.
    #[test]
    fn no_safe_stop_costs_a_quorum_that_was_seen() {
        for size in 1..=5 {
            for code in 0..4usize.pow(size) {
                let standing = |place| [Up, Failing, Down, Unknown][code / 4usize.pow(place) % 4];
                let all = Vec::from_iter((0..size).map(standing));
                let left = all[1..].iter().filter(|it| **it == Up).count();
                if verdict(Service::Etcd, &all, Absence::Brief) == Verdict::Safe {
                    let is_idle = all[0] == Down || all[0] == Failing && left == 0;
                    assert!(is_idle || 2 * left > all.len(), "{all:?}");
                }
            }
        }
    }

    #[test]
    fn unknown_means_no_and_too_few_mean_an_outage() {
        let unsafe_for = |name: &str| Verdict::Unsafe(vec![name.into()]);
        for service in Service::ALL {
            assert_eq!(verdict(service, &[Up, Up, Up], Absence::Brief), Verdict::Safe);
            assert_eq!(verdict(service, &[Up, Up, Unknown], Absence::Brief), unsafe_for("2"));
            assert_eq!(verdict(service, &[Unknown, Up, Up], Absence::Brief), unsafe_for("0"));
            assert_eq!(verdict(service, &[Up], Absence::Brief), Verdict::Outage);
            assert_eq!(verdict(service, &[Up, Failing], Absence::ForGood), unsafe_for("1"));
        }
        assert_eq!(verdict(Service::Etcd, &[Up, Up], Absence::Brief), Verdict::Outage);
        assert_eq!(verdict(Service::Etcd, &[Up, Up], Absence::ForGood), Verdict::Safe);
        assert_eq!(verdict(Service::Etcd, &[Up, Up], Absence::Long), Verdict::Unsafe(Vec::new()));
    }
}
