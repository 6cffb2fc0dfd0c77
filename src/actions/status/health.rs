//! What `status` reports. These types are the JSON format of `docs/commands.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde::Serialize;
use time::{OffsetDateTime, SignedDuration};

use super::problems::{Problem, problems};
use crate::actions::common::printable::error_text;
use crate::base::secret::redact::redact;
use crate::desired::{Component, urls};
use crate::model::{Balancer, Cluster, Roles, Status};
use crate::plan::gates::{Unmet, Verdict, verdicts};
use crate::plan::{Kind, Plan};
use crate::state::{Observed, Survey};

pub(crate) const VERSION: u32 = 1;

/// A cluster's health. Serialised, it is the output of `bootstrap status --json`, which also
/// has the nodes, the etcd members and the VIP.
#[derive(Serialize)]
pub struct Health {
    version: u32,
    pub(crate) cluster: String,
    pub(crate) endpoint: String,
    /// Whether any API server answers.
    pub api_answers: bool,
    /// Everything that is unhealthy.
    pub problems: Vec<Problem>,
    pub(crate) nodes: Vec<Node>,
    /// `None` unless a member with quorum answers.
    pub(crate) etcd: Option<Vec<Member>>,
    pub(crate) virtual_address: Option<VirtualAddress>,
    /// Every certificate on the nodes, ordered by expiry.
    pub certificates: Vec<Certificate>,
    pub(crate) drift: Drift,
    /// The readiness gate conditions that nodes do not meet.
    pub(crate) gates: Vec<Gate>,
    /// `None` without `--check-network`.
    pub(crate) network_check: Option<NetworkCheck>,
}

#[derive(Serialize)]
pub(crate) struct Gate {
    pub node: String,
    pub rule: String,
    pub dry_run: bool,
    pub condition: String,
    pub status: Status,
    pub required: Status,
}

#[derive(Serialize)]
pub(crate) struct NetworkCheck {
    pub passed: bool,
    /// How many requests were answered, or which were not.
    pub account: String,
}

#[derive(Serialize)]
pub(crate) struct Node {
    pub name: String,
    pub roles: Vec<&'static str>,
    pub address: Option<IpAddr>,
    pub unreachable: Option<String>,
    /// `None` if the API does not know the node.
    pub ready: Option<bool>,
    pub kubelet_version: Option<String>,
    /// What the node's record says was installed.
    pub versions: BTreeMap<String, String>,
    pub unhealthy: Vec<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct Member {
    pub id: String,
    pub name: String,
    pub node: Option<String>,
    pub peer_url: String,
    pub leader: bool,
    pub learner: bool,
    /// `None` if its node is set aside or not in the inventory.
    pub healthy: Option<bool>,
    /// The size of its database, in bytes.
    pub size: Option<u64>,
    pub size_in_use: Option<u64>,
}

#[derive(Serialize)]
pub(crate) struct VirtualAddress {
    pub address: IpAddr,
    /// More than one means split brain: VRRP does not pass between the load balancers.
    pub holders: Vec<String>,
}

/// A certificate on a node.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Certificate {
    /// The node's name.
    pub node: String,
    /// The file: a certificate, or a kubeconfig that embeds one.
    pub path: String,
    /// Whether it is a CA.
    pub authority: bool,
    /// In RFC 3339.
    pub expires: String,
    /// Rounded down, so negative from the moment of expiry.
    pub days_left: i64,
}

#[derive(Default, Serialize)]
pub(crate) struct Drift {
    /// `None` if planning is refused.
    pub changes: Option<usize>,
    pub nodes: BTreeSet<String>,
    pub held_back: bool,
    pub refusal: Option<String>,
    pub inventory_is_last_applied: bool,
}

impl Drift {
    pub fn of(plan: &Plan) -> Self {
        let changes = || plan.steps().map(|(_, step)| step).filter(|it| it.kind == Kind::Change);
        Self {
            changes: Some(changes().count()),
            nodes: changes().filter_map(|step| step.subject.clone()).collect(),
            held_back: plan.held_back,
            ..Self::default()
        }
    }
}

impl Health {
    /// `plan` is that of a full apply, or the reason why there is none.
    pub(crate) fn new(survey: &Survey, plan: anyhow::Result<Plan>) -> Self {
        let (cluster, observed) = (&survey.desired.cluster, &survey.observed);
        let drift = match plan {
            Ok(plan) => Drift::of(&plan),
            Err(error) => {
                Drift { refusal: Some(error_text(&error).trim_end().into()), ..Drift::default() }
            }
        };
        Self {
            version: VERSION,
            cluster: redact(&cluster.name),
            endpoint: cluster.endpoint.url(),
            api_answers: observed.api.is_some(),
            problems: problems(survey),
            nodes: nodes(cluster, observed),
            etcd: members(cluster, observed),
            virtual_address: virtual_address(cluster, observed),
            certificates: certificates(survey),
            drift: Drift { inventory_is_last_applied: survey.is_last_applied(), ..drift },
            gates: gates(survey),
            network_check: None,
        }
    }

    /// Whether the cluster differs from the inventory. Also true if planning is refused.
    pub fn has_drift(&self) -> bool {
        self.drift.changes != Some(0) || self.drift.held_back
    }
}

fn gates(Survey { desired, observed }: &Survey) -> Vec<Gate> {
    let mut gates = Vec::new();
    for (node, verdicts) in
        verdicts(desired, observed).into_iter().filter(|_| observed.api.is_some())
    {
        for Verdict { rule, unmet, .. } in verdicts {
            gates.extend(unmet.into_iter().map(|Unmet { condition, status, required }| Gate {
                node: node.into(),
                rule: rule.name.clone(),
                dry_run: rule.dry_run,
                condition: condition.into(),
                status,
                required,
            }));
        }
    }
    gates
}

fn nodes(cluster: &Cluster, observed: &Observed) -> Vec<Node> {
    let describe = |name: &String, roles: Roles| {
        let (node, state) = (cluster.nodes.get(name), observed.nodes.get(name));
        let object = observed.api.as_ref().and_then(|api| api.nodes.get(name));
        let versions = state.and_then(|state| state.record.as_ref()).into_iter();
        let versions = versions.flat_map(|record| &record.versions);
        let unhealthy = node.zip(state).into_iter().flat_map(|(node, state)| {
            Component::on(cluster, node).filter(|component| !state.healthy.contains(component))
        });
        let roles = [
            (roles.control_plane, "control-plane"),
            (roles.etcd, "etcd"),
            (roles.load_balancer, "load-balancer"),
            (roles.route_reflector, "route-reflector"),
            (roles.worker, "worker"),
        ];
        Node {
            name: name.clone(),
            roles: roles.into_iter().filter_map(|(has, role)| has.then_some(role)).collect(),
            address: node.map(|node| node.address()),
            unreachable: observed.unreachable.get(name).map(|cause| redact(cause)),
            ready: object.map(|object| object.ready),
            kubelet_version: object.map(|object| object.kubelet_version.clone()),
            versions: versions.map(|(name, version)| (name.clone(), version.to_string())).collect(),
            unhealthy: unhealthy.map(Component::name).collect(),
        }
    };
    let placed = cluster.nodes.iter().map(|(name, node)| describe(name, node.roles));
    placed.chain(cluster.unplaced.iter().map(|(name, roles)| describe(name, *roles))).collect()
}

fn members(cluster: &Cluster, observed: &Observed) -> Option<Vec<Member>> {
    let membership = observed.membership()?;
    let members = membership.members.iter().map(|member| {
        let node = cluster.etcd_nodes().find(|node| urls::etcd_peer(node) == member.peer_url);
        let state = node.and_then(|node| observed.nodes.get(&node.name));
        let status = state.and_then(|state| state.etcd_status.as_ref());
        Member {
            id: format!("{:x}", member.id),
            name: member.name.clone(),
            node: node.map(|node| node.name.clone()),
            peer_url: member.peer_url.clone(),
            leader: member.id == membership.leader,
            learner: member.learner,
            healthy: state.map(|state| state.healthy.contains(&Component::Etcd)),
            size: status.map(|it| it.size),
            size_in_use: status.map(|it| it.in_use),
        }
    });
    let mut members: Vec<_> = members.collect();
    members.sort_by(|one, other| one.name.cmp(&other.name));
    Some(members)
}

fn virtual_address(cluster: &Cluster, observed: &Observed) -> Option<VirtualAddress> {
    let Balancer::Virtual { address, .. } = cluster.endpoint.balancer else { return None };
    let holders = observed.nodes.iter().filter(|(_, state)| state.addresses.contains(&address));
    Some(VirtualAddress { address, holders: holders.map(|(name, _)| name.clone()).collect() })
}

pub(crate) fn certificates(survey: &Survey) -> Vec<Certificate> {
    let now = OffsetDateTime::from(survey.observed.now).unix_timestamp();
    let mut found = survey.certificates();
    found.sort_by_key(|(_, _, certificate)| certificate.not_after);
    let describe = |(node, path, certificate): (String, String, crate::k8s::pki::Certificate)| {
        let end = OffsetDateTime::UNIX_EPOCH
            .saturating_add(SignedDuration::seconds(certificate.not_after));
        let (hour, minute, second) = end.to_hms();
        Certificate {
            node,
            path,
            authority: certificate.is_ca,
            expires: format!("{}T{hour:02}:{minute:02}:{second:02}Z", end.date()),
            days_left: (certificate.not_after - now).div_euclid(86_400),
        }
    };
    found.into_iter().map(describe).collect()
}
