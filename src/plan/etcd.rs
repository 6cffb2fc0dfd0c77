//! etcd in both topologies: founding, repairs and restarts, without risking quorum.

use super::planner::{Planner, Site, unseen};
use super::pods::Ready;
use super::records::write_own;
use super::rollout::{Pace, Turn};
use super::{
    Action, Class, Detail, Disruption, Edge, FlagEdits, Kind, Operation, Recovery, ServiceAction,
    Step, StepId,
};
use crate::desired::{Component::Etcd, kubeadm, urls};
use crate::diagnostic::Diagnostic;
use crate::observe::{Member, Membership};
use crate::record::{RESTORED_PATH, SERVED_PATH};

pub(super) const TOPIC: &str = "etcd";
pub(super) const INITIAL_ENV: &str = "/etc/etcd-initial.env";
const CLUSTER_FLAG: &str = "initial-cluster";
const STATE_FLAG: &str = "initial-cluster-state";

const NO_QUORUM: &str =
    "etcd has no quorum; apply again once it has, or recover with `bootstrap restore --from NODE`";

/// How a member without data finds its cluster.
pub(super) struct Initial {
    /// Names and peer URLs.
    pub members: Vec<(String, String)>,
    pub founding: bool,
}

impl Initial {
    /// With these, a member that has lost its data neither founds a cluster nor finds one.
    fn dead_end(site: Site<'_>) -> Self {
        let itself = (site.node.etcd_name.clone(), urls::etcd_peer(site.node));
        Self { members: vec![itself], founding: false }
    }

    fn environment(&self) -> String {
        let (cluster, state) = self.values();
        format!("ETCD_INITIAL_CLUSTER={cluster}\nETCD_INITIAL_CLUSTER_STATE={state}\n")
    }

    fn values(&self) -> (String, &'static str) {
        let members: Vec<_> =
            self.members.iter().map(|(name, url)| format!("{name}={url}")).collect();
        (members.join(","), if self.founding { "new" } else { "existing" })
    }
}

impl<'a> Planner<'a> {
    /// Returns what each control-plane node's API server must wait for.
    pub(super) fn etcd(&mut self) -> Result<Ready<'a>, Diagnostic> {
        if self.observed.is_out_of_space() {
            self.notice(
                "etcd has run out of space, and takes no writes: run `bootstrap defrag`.".into(),
            );
        }
        let membership = self.observed.membership();
        let (mut down, mut joining, mut restarts) = (Vec::new(), Vec::new(), Vec::new());
        for site in self.sites(|node| node.roles.etcd) {
            let listed = membership.map(|membership| member_of(membership, site));
            match (listed, site.state.etcd_data) {
                (Some(None), true) => return Err(self.stray_member(site)),
                (Some(Some(member)), _) if member.learner => joining.push(site),
                (Some(_), false) => joining.push(site),
                (None, false) => down
                    .push(self.member_turn(site, Some(self.all_members(self.plan.first_install)))?),
                (_, true) => match self.member_turn(site, None)? {
                    turn if turn.is_repair() => down.push(turn),
                    turn => {
                        // One that only looks down proves its health before any member stops.
                        down.push(Turn { site, step: Step::barrier(), after: Vec::new() });
                        restarts.push(turn);
                    }
                },
            }
        }
        let mut ready = self.start_members(down);
        if let Some(membership) = membership {
            self.join_members(membership, joining, &mut ready)?;
        }
        self.restart_members(restarts, &mut ready);
        Ok(self.mark_served(&ready))
    }

    /// Members that are down start together: none is healthy before enough of them run.
    fn start_members(&mut self, turns: Vec<Turn<'a>>) -> Ready<'a> {
        let (mut starts, mut unhealthy) = (Vec::new(), Vec::new());
        for turn in turns {
            let site = turn.site;
            let start = (!turn.step.is_empty()).then(|| self.add_turn(turn));
            if !site.state.etcd_data && !self.plan.first_install {
                // Only a cluster with quorum can take it in.
                start.inspect(|start| self.hold_back(*start, NO_QUORUM));
                continue;
            }
            starts.extend(start);
            unhealthy.extend((!site.is_healthy(Etcd)).then_some((site, start)));
        }
        self.pod_steps.extend(&starts);
        let started =
            self.join(starts, if self.plan.first_install { Edge::Needs } else { Edge::After });
        let wait = |(site, start): (Site<'a>, Option<StepId>)| {
            (site.name, self.await_healthy(site, Etcd, start.into_iter().chain(started)))
        };
        let ready: Ready<'a> = unhealthy.into_iter().map(wait).collect();
        self.extend_lane(ready.values().copied());
        ready
    }

    /// Healthy members, the leader last, so that leadership moves once.
    fn restart_members(&mut self, mut turns: Vec<Turn<'a>>, ready: &mut Ready<'a>) {
        let membership = self.observed.membership();
        turns.sort_by_key(|turn| {
            membership.is_some_and(|all| {
                member_of(all, turn.site).is_some_and(|member| member.id == all.leader)
            })
        });
        for turn in &mut turns {
            let step = &mut turn.step;
            let others = Operation::RequireOthers { component: Etcd, urls: Vec::new() };
            step.operations.splice(0..0, [others, Operation::HandOverLeadership]);
            step.operations.push(Operation::AwaitHealthy(Etcd));
            step.undo
                .iter_mut()
                .filter(|_| !self.cluster.etcd.stacked)
                .for_each(|undo| undo.after.push(Operation::AwaitHealthy(Etcd)));
        }
        let hidden = unseen(self.cluster, self.observed, |roles| roles.etcd);
        for (site, id) in self.roll(turns, Pace::OneByOne) {
            self.pod_steps.push(id);
            ready.insert(site.name, id);
            if let Some(name) = hidden.first() {
                self.hold_back(id, &format!("the member on {name} may be down already"));
            } else if self.cluster.etcd_nodes().count() == 1 {
                self.notice("etcd has one member, so the API is down while it restarts.".into());
            }
        }
    }

    /// Notes on each node that the cluster has data, before any API server can write some.
    fn mark_served(&mut self, members: &Ready<'a>) -> Ready<'a> {
        let all = self.join(members.values().copied(), Edge::After);
        let founded = if self.plan.first_install {
            self.join(members.values().copied(), Edge::Needs)
        } else {
            None
        };
        let mut ready = Ready::new();
        for site in self.sites(|node| node.roles.etcd || node.roles.control_plane) {
            let mut last = if site.node.roles.etcd {
                members.get(site.name).copied()
            } else {
                founded.or(all)
            };
            let is_unmarked = !site.state.files.contains_key(SERVED_PATH);
            let mut step = Step::on(site.name, TOPIC, "record that the cluster has data")
                .kind(Kind::Record)
                .because("an empty cluster must never take its place");
            if is_unmarked || !site.state.etcd_data {
                step.operations.extend(never_found_again(site));
            }
            step.operations.extend(is_unmarked.then(|| write_own(SERVED_PATH, "1\n".into())));
            if !step.is_empty() {
                // With the mark, no root is ever created again.
                last = Some(self.add(step, last.into_iter().chain(self.created_roots.clone())));
            }
            ready.extend(last.map(|last| (site.name, last)));
        }
        ready
    }

    fn all_members(&self, founding: bool) -> Initial {
        let members = self
            .cluster
            .etcd_nodes()
            .map(|node| (node.etcd_name.clone(), urls::etcd_peer(node)))
            .collect();
        Initial { members, founding }
    }

    /// The step that makes the member's process current. `initial` is for one without data.
    pub(super) fn member_turn(
        &mut self,
        site: Site<'a>,
        initial: Option<Initial>,
    ) -> Result<Turn<'a>, Diagnostic> {
        let mut turn = match site.setup.role("etcd") {
            Some(role) => {
                let mut turn = self.role_turn(site, role)?;
                initial.inspect(|initial| start_afresh(&mut turn.step, initial));
                turn
            }
            None => {
                let restart = initial
                    .as_ref()
                    .filter(|initial| !initial.founding)
                    .map(|_| "etcd has no data");
                let flags = self.initial_flags(site, initial);
                let mut turn =
                    self.pod_turn(site, Etcd, flags, Self::pod_step(site, Etcd), restart);
                self.permit_start(site, &mut turn);
                turn
            }
        };
        // If it is etcdctl that is broken, a member that looks down may well be carrying quorum.
        let paths = &self.cluster.paths;
        let is_probe = |path: &String| {
            path.starts_with(&format!("{}/", paths.etcd_cert_dir)) || path.ends_with("/etcdctl")
        };
        let unknown =
            !self.plan.first_install && self.progress[site.name].written.iter().any(is_probe);
        if let Some(disruption) = &mut turn.step.disruption {
            *disruption =
                Disruption { class: Class::EtcdMember, repair: !site.is_healthy(Etcd) && !unknown };
            turn.step.undo = turn.step.undo.take().filter(|_| !disruption.repair);
        }
        Ok(turn)
    }

    /// The permit comes last before the manifest, so that no earlier manifest can use it.
    fn permit_start(&self, site: Site<'_>, turn: &mut Turn<'_>) {
        let (path, step) = (kubeadm::start_permit(self.cluster), &mut turn.step);
        if site.state.files.contains_key(&path) {
            return;
        }
        step.reason("a file is missing");
        step.change(Action::Create, &path, Detail::None);
        let before_last = step.operations.len().saturating_sub(1);
        step.operations.insert(before_last, Recovery::PermitStart { path }.into());
    }

    fn stray_member(&self, site: Site<'_>) -> Diagnostic {
        let missed_restore = self.observed.nodes.values().find_map(|state| {
            let mut words = state.text(RESTORED_PATH)?.split_whitespace().skip(1);
            words.next().filter(|_| words.any(|absent| absent == site.name))
        });
        let (name, folder) = (site.name, &self.cluster.paths.etcd_data_dir);
        match missed_restore {
            Some(time) => Diagnostic::error(format!(
                "{name} was away during the restore of {time}, and has etcd data from before it"
            ))
            .hint(format!(
                "move {folder}/member away on it, and the next apply adds it as a new member"
            )),
            None => Diagnostic::error(format!(
                "{name} has etcd data, but is not a member of the cluster"
            ))
            .hint(format!(
                "a removed machine rejoins only when bare; `bootstrap remove-node {name}` wipes it"
            )),
        }
    }

    /// etcd ignores these flags once it has data, so a member that has keeps what it was given.
    fn initial_flags(&self, site: Site<'_>, initial: Option<Initial>) -> FlagEdits {
        let manifest =
            site.state.text(&Etcd.manifest_path(self.cluster)).filter(|_| initial.is_none());
        let (cluster, state) = initial.unwrap_or_else(|| self.all_members(false)).values();
        let flag = |name: &str, value: &str| {
            (
                name.into(),
                Some(
                    manifest.and_then(|text| FlagEdits::value(text, name)).unwrap_or(value).into(),
                ),
            )
        };
        FlagEdits([flag(CLUSTER_FLAG, &cluster), flag(STATE_FLAG, state)].into())
    }
}

/// Makes the step of a member under systemd (re)start it with these peers.
fn start_afresh(step: &mut Step, initial: &Initial) {
    let text = initial.environment();
    step.reason("etcd has no data");
    step.change(
        Action::Create,
        INITIAL_ENV,
        Detail::Text { before: "".into(), after: text.as_str().into() },
    );
    step.operations.insert(0, write_own(INITIAL_ENV, text));
    let restart = Operation::Service { name: "etcd".into(), action: ServiceAction::Restart };
    if !step.operations.contains(&restart) {
        step.change(Action::Restart, "service etcd", Detail::None);
        step.operations.push(restart);
    }
}

pub(super) fn member_of<'m>(membership: &'m Membership, site: Site<'_>) -> Option<&'m Member> {
    let url = urls::etcd_peer(site.node);
    membership.members.iter().find(|member| member.peer_url == url)
}

/// For a member under systemd. A stacked one has its [permit](kubeadm::start_permit) instead.
pub(super) fn never_found_again(site: Site<'_>) -> Option<Operation> {
    site.setup.role("etcd").map(|_| write_own(INITIAL_ENV, Initial::dead_end(site).environment()))
}
