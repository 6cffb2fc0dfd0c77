//! Diagnoses what is unhealthy: each problem with its cause and the command that fixes it.

use std::time::UNIX_EPOCH;

use serde::Serialize;

use crate::base::HumanBytes;
use crate::base::secret::redact::redact;
use crate::desired::{Component, Setup};
use crate::model::{Balancer, Node};
use crate::plan::safety::{Census, Service, Standing};
use crate::state::{NodeState, Part, Survey};

const APPLY: &str = "`bootstrap apply`";
const DEFRAG: &str = "`bootstrap defrag`; if that frees too little, raise etcd_quota_backend_bytes";
/// etcd's default for `--quota-backend-bytes`.
const DEFAULT_QUOTA: u64 = 2 << 30;
const NEAR_QUOTA_PERCENT: u64 = 80;

/// Something that is unhealthy. Its text is redacted.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// A stable identifier for scripts, such as `etcd_quorum`.
    pub kind: &'static str,
    /// `None` for the cluster as a whole.
    pub node: Option<String>,
    /// What is wrong.
    pub summary: String,
    /// From a journal, a container's log or a probe.
    pub cause: Option<String>,
    /// What to do about it.
    pub remedy: String,
}

impl Problem {
    pub(crate) const KINDS: [&str; 11] = [
        "api",
        "certificate",
        "clock",
        "component",
        "disk",
        "etcd_alarm",
        "etcd_data",
        "etcd_quorum",
        "node",
        "unit",
        "vip",
    ];

    fn new(kind: &'static str, summary: impl AsRef<str>, remedy: impl Into<String>) -> Self {
        debug_assert!(Self::KINDS.contains(&kind));
        Self {
            kind,
            node: None,
            summary: redact(summary.as_ref()),
            cause: None,
            remedy: remedy.into(),
        }
    }

    fn on(self, node: &str) -> Self {
        Self { node: Some(node.into()), ..self }
    }

    fn because(self, cause: impl Into<Option<String>>) -> Self {
        Self { cause: cause.into().map(|cause| redact(&cause)), ..self }
    }
}

/// Skips nodes that are not set up yet: those count as drift, not as unhealthy.
pub(crate) fn problems(survey: &Survey) -> Vec<Problem> {
    let Survey { desired, observed } = survey;
    let mut problems = Vec::new();
    for (name, state) in observed.nodes.iter().filter(|(_, state)| state.record.is_some()) {
        let check = NodeCheck {
            survey,
            node: &desired.cluster.nodes[name],
            setup: &desired.setups[name],
            state,
        };
        let found = check.units().chain(check.components()).chain(check.ailments());
        problems.extend(found.map(|problem| problem.on(name)));
    }
    if observed.has_served() || observed.api.is_some() {
        problems.extend(etcd(survey).into_iter().chain(api(survey)).chain(vip(survey)));
        problems.extend(expired(survey));
    }
    problems
}

struct NodeCheck<'a> {
    survey: &'a Survey,
    node: &'a Node,
    setup: &'a Setup,
    state: &'a NodeState,
}

impl NodeCheck<'_> {
    fn is_corrupt(&self) -> bool {
        self.state.cause_of(&Part::EtcdData).is_some()
    }

    fn remedy_for(&self, name: &str) -> String {
        format!("{APPLY}; for details, `bootstrap logs {} {name}`", self.node.name)
    }

    fn units(&self) -> impl Iterator<Item = Problem> {
        let owned = &self.state.record.as_ref().expect("it is set up").owned.services;
        let services =
            self.setup.services().filter(|it| owned.contains(&it.name) && it.name != "etcd");
        services.filter_map(|service| {
            let (name, unit) = (&service.name, self.state.units.get(&service.name)?);
            let state = if !unit.active {
                "is not running"
            } else {
                unit.failing.then_some("fails its health check")?
            };
            let problem = Problem::new("unit", format!("{name} {state}"), self.remedy_for(name));
            Some(problem.because(self.state.cause_of(&Part::Unit(name.clone()))))
        })
    }

    fn components(&self) -> impl Iterator<Item = Problem> {
        let (cluster, state) = (&self.survey.desired.cluster, self.state);
        let member = (self.node.roles.etcd && !cluster.etcd.stacked).then_some(Component::Etcd);
        let all = Component::on(cluster, self.node).chain(member);
        let failing = all.filter(|it| !state.healthy.contains(it));
        let failing = failing.filter(|it| *it != Component::Etcd || !self.is_corrupt());
        failing.map(|component| {
            let is_etcd = component == Component::Etcd;
            let summary =
                match state.pods.contains_key(&component) || is_etcd && state.is_active("etcd") {
                    _ if is_etcd && !state.etcd_data => "has no data",
                    true => "fails its health check",
                    false => "is not running",
                };
            // With stacked etcd, an API server talks only to the member on its own node.
            let remedy = match component == Component::ApiServer && cluster.etcd.stacked {
                true if !state.healthy.contains(&Component::Etcd) => {
                    "fix etcd on this node first".into()
                }
                _ => self.remedy_for(component.name()),
            };
            let problem = Problem::new("component", format!("{component} {summary}"), remedy);
            problem.because(state.cause_of(&Part::Component(component)))
        })
    }

    fn ailments(&self) -> impl Iterator<Item = Problem> {
        let (name, has_quorum) = (&self.node.name, self.survey.observed.membership().is_some());
        self.state.ailments().filter_map(move |ailment| {
            let problem = match ailment.part {
                Part::EtcdData if has_quorum => Problem::new(
                    "etcd_data",
                    "etcd's data is corrupt",
                    format!("`bootstrap replace-member {name}`"),
                ),
                Part::EtcdData => {
                    Problem::new("etcd_data", "etcd's data is corrupt", "`bootstrap restore`")
                }
                Part::Restarts(it) if self.state.healthy.contains(&it) => Problem::new(
                    "component",
                    format!("{it} keeps restarting"),
                    self.remedy_for(it.name()),
                ),
                Part::Disk(path) => Problem::new(
                    "disk",
                    format!("the filesystem of {path} is full"),
                    format!("free some space, and run {APPLY}"),
                ),
                Part::Clock => Problem::new(
                    "clock",
                    "the clock is out of sync",
                    format!("set `ntp_enabled: true`, and run {APPLY}"),
                ),
                _ => return None,
            };
            Some(problem.because(ailment.cause))
        })
    }
}

/// - No member has quorum: reports only that, since the other checks need a member's answer.
/// - A member is not in the inventory.
/// - The CORRUPT alarm is raised, unless a node's own check already names the corrupt member.
/// - The NOSPACE alarm is raised, or else the largest database is near the quota.
fn etcd(Survey { desired, observed }: &Survey) -> Vec<Problem> {
    let (cluster, mut problems) = (&desired.cluster, Vec::new());
    if observed.membership().is_none() {
        let remedy = format!(
            "bring the members back with {APPLY}; if most are lost, `bootstrap restore --from NODE`"
        );
        return vec![Problem::new("etcd_quorum", "no etcd member answers with quorum", remedy)];
    }
    let census = Census::of(Service::Etcd, cluster, observed);
    for name in census.instances.keys().filter(|name| !cluster.nodes.contains_key(*name)) {
        if census.standing(name) == Standing::Unknown {
            let summary = format!("the etcd member at {name} is not in the inventory");
            problems.push(Problem::new(
                "etcd_quorum",
                summary,
                "add it to the inventory, or remove it with `bootstrap remove-node`",
            ));
        }
    }
    let states = || observed.nodes.values();
    let is_named = states().any(|state| state.cause_of(&Part::EtcdData).is_some());
    if let Some(alarm) =
        states().find_map(|state| state.cause_of(&Part::EtcdAlarm)).filter(|_| !is_named)
    {
        let remedy =
            "`bootstrap replace-member` for the member that logs it, or `bootstrap restore`";
        problems.push(
            Problem::new("etcd_alarm", "etcd has a CORRUPT alarm and rejects writes", remedy)
                .because(alarm),
        );
    }
    let quota = cluster.etcd.flags.get("quota-backend-bytes").and_then(|it| it.parse().ok());
    let quota = quota.filter(|quota| *quota > 0).unwrap_or(DEFAULT_QUOTA);
    let largest = states().filter_map(|state| state.etcd_status.as_ref()).max_by_key(|it| it.size);
    let summary = match largest {
        _ if observed.is_out_of_space() => "etcd has a NOSPACE alarm and rejects writes",
        Some(status) if status.size > quota / 100 * NEAR_QUOTA_PERCENT => {
            "etcd's database is near its quota"
        }
        _ => return problems,
    };
    let sizes = largest.map(|it| {
        format!(
            "the database takes {} of a {} quota, with {} in use",
            HumanBytes(it.size),
            HumanBytes(quota),
            HumanBytes(it.in_use)
        )
    });
    problems.push(Problem::new("etcd_alarm", summary, DEFRAG).because(sizes));
    problems
}

fn api(Survey { desired, observed }: &Survey) -> Vec<Problem> {
    let Some(api) = &observed.api else {
        let cause = observed.nodes.values().find_map(|state| state.cause_of(&Part::Api));
        return vec![Problem::new("api", "no API server answers", APPLY).because(cause)];
    };
    let not_ready = api.nodes.iter().filter(|(_, object)| !object.ready);
    let problem = |(name, object): (&String, &crate::state::NodeObject)| {
        let remedy =
            match observed.nodes.contains_key(name) && desired.cluster.nodes.contains_key(name) {
                true => format!("{APPLY}; for details, `bootstrap logs {name} kubelet`"),
                false => format!("bring it back, or `bootstrap remove-node {name}`"),
            };
        let notable =
            object.conditions.iter().filter(|(kind, status)| *kind == "Ready" || *status == "True");
        let conditions = Vec::from_iter(notable.map(|(kind, status)| format!("{kind}={status}")));
        let cause = observed
            .unreachable
            .get(name)
            .cloned()
            .or((!conditions.is_empty()).then(|| conditions.join(", ")));
        Problem::new("node", "the node is NotReady", remedy).on(name).because(cause)
    };
    not_ready.map(problem).collect()
}

/// A missing VIP is not reported while a load balancer is set aside, since that one may hold it.
fn vip(Survey { desired, observed }: &Survey) -> Option<Problem> {
    let Balancer::Virtual { address, .. } = desired.cluster.endpoint.balancer else { return None };
    let holders = observed.nodes.iter().filter(|(_, state)| state.addresses.contains(&address));
    let census = Census::of(Service::LoadBalancer, &desired.cluster, observed);
    match &Vec::from_iter(holders.map(|(name, _)| name.as_str()))[..] {
        [] if !census.instances.values().any(|it| *it == Standing::Unknown) => {
            let cause = match census.instances.values().any(|it| *it == Standing::Up) {
                true => "keepalived is running but has not claimed it; see its journal",
                false => "haproxy or keepalived is down on every load balancer",
            };
            Some(
                Problem::new("vip", format!("no node holds the VIP {address}"), APPLY)
                    .because(cause.to_owned()),
            )
        }
        [] | [_] => None,
        several => Some(
            Problem::new(
                "vip",
                format!("{} all hold the VIP {address}", several.join(", ")),
                "allow VRRP (IP protocol 112) between them",
            )
            .because("keepalived receives no VRRP advertisements from its peers".to_owned()),
        ),
    }
}

fn expired(survey: &Survey) -> impl Iterator<Item = Problem> {
    let now =
        survey.observed.now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
    let expired = survey.certificates().into_iter().filter(move |(.., it)| it.not_after < now);
    expired.map(|(node, path, it)| {
        let remedy =
            if it.is_ca { "sign it again with the same key and subject, and apply" } else { APPLY };
        Problem::new("certificate", format!("{path} has expired"), remedy).on(&node)
    })
}
