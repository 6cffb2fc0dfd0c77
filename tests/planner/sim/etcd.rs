//! etcd's quorum, and its rules for starting members and changing the membership.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::World;
use super::machine::Process;
use crate::blueprint::address;
use bootstrap::desired::Component::Etcd;
use bootstrap::desired::urls;
use bootstrap::state::{Member, Membership};

#[derive(Clone)]
pub struct Raft {
    pub membership: Membership,
    /// The peer URLs that it was founded with. A founder's ID follows from them.
    founders: Vec<String>,
    next_id: u64,
}

fn peer_url(name: &str) -> String {
    urls::https(address(name), urls::ETCD_PEER_PORT)
}

impl World {
    pub fn members(&self) -> &[Member] {
        self.etcd.as_ref().map_or(&[], |raft| &raft.membership.members)
    }

    fn raft(&mut self) -> &mut Raft {
        self.etcd.as_mut().expect("a founded cluster")
    }

    /// The member whose data the machine has.
    pub(super) fn member_on(&self, name: &str) -> Option<&Member> {
        self.members().iter().find(|member| self.machines[name].etcd_data == Some(member.id))
    }

    pub(super) fn is_connected(&self, member: &Member) -> bool {
        self.machines.values().any(|machine| {
            machine.etcd_data == Some(member.id)
                && machine.processes.get(&Etcd).is_some_and(|process| process.ready)
        })
    }

    pub fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members().iter().filter(|member| !member.learner)
    }

    pub fn has_quorum(&self) -> bool {
        2 * self.voters().filter(|voter| self.is_connected(voter)).count() > self.voters().count()
    }

    pub(super) fn all_voters_are_connected(&self) -> bool {
        self.voters().all(|voter| self.is_connected(voter))
    }

    pub fn leader(&self) -> Option<&str> {
        let leader = self.etcd.as_ref()?.membership.leader;
        let (name, _) = self.machines.iter().find(|(_, it)| it.etcd_data == Some(leader))?;
        self.is_healthy(name, Etcd).then_some(name)
    }

    /// With quorum, members publish their client URLs and have a leader.
    pub(super) fn elect(&mut self) {
        if !self.has_quorum() {
            return;
        }
        let connected = self.members().iter().filter(|member| self.is_connected(member));
        let connected: Vec<_> = connected.map(|member| member.id).collect();
        for member in &mut self.raft().membership.members {
            member.started |= connected.contains(&member.id);
        }
        if self.leader().is_none() {
            self.hand_over();
        }
    }

    pub(super) fn hand_over(&mut self) {
        let leader = self.raft().membership.leader;
        let successor = self.voters().find(|voter| voter.id != leader && self.is_connected(voter));
        self.raft().membership.leader = successor.map_or(leader, |voter| voter.id);
    }

    /// The machine gets the data of its member in a cluster that replaces the present one.
    pub(super) fn restore_member(&mut self, name: &str, cluster_id: u64, peers: &str) {
        let member = |(id, peer): (u64, &str)| {
            let (name, url) = peer.split_once('=').unwrap();
            Member { id, name: name.into(), peer_url: url.into(), learner: false, started: true }
        };
        let members = (cluster_id..).zip(peers.split(',')).map(member).collect();
        let membership = Membership { cluster_id, leader: 0, members };
        self.etcd = Some(Raft { membership, founders: Vec::new(), next_id: 100 });
        let own = self.members().iter().find(|member| member.peer_url == peer_url(name));
        self.machine(name).etcd_data = own.map(|member| member.id);
        self.machine(name).is_corrupt = false;
    }

    /// Whether the process stays up. One without data gets some, as its initial flags say.
    pub(super) fn admit_member(&mut self, name: &str, process: &Process) -> bool {
        if self.machines[name].etcd_data.is_none() {
            self.machine(name).etcd_data = self.bootstrap(name, process);
        }
        self.member_on(name).is_some()
    }

    fn bootstrap(&mut self, name: &str, process: &Process) -> Option<u64> {
        let url = peer_url(name);
        let initial = process.flags.get("initial-cluster");
        let initial = initial.unwrap_or_else(|| panic!("{name} founds an etcd cluster of its own"));
        let peers: Vec<_> = initial.split(',').map(|peer| peer.split_once('=').unwrap()).collect();
        let urls: Vec<_> = peers.iter().map(|(_, url)| url.to_string()).collect();
        let listed = self.members().iter().find(|member| member.peer_url == url).cloned();
        let is_answered = self.members().iter().any(|member| self.is_connected(member));

        if process.flags["initial-cluster-state"] == "existing" {
            let current: BTreeSet<_> = self.members().iter().map(|it| &it.peer_url).collect();
            let fits = is_answered && current == urls.iter().collect();
            return listed.filter(|member| fits && !member.started).map(|member| member.id);
        }
        if listed.is_some_and(|member| member.started) {
            assert!(is_answered, "{name} starts an empty etcd in place of one that had data");
            return None; // "member has already been bootstrapped"
        }
        let founder = |(id, (name, url)): (u64, &(&str, &str))| Member {
            id,
            name: name.to_string(),
            peer_url: url.to_string(),
            learner: false,
            started: false,
        };
        let members = (1..).zip(&peers).map(founder).collect();
        let membership = Membership { cluster_id: 1, leader: 0, members };
        let raft =
            self.etcd.get_or_insert(Raft { membership, founders: urls.clone(), next_id: 100 });
        assert_eq!(raft.founders, urls, "{name} founds a second etcd cluster");
        urls.iter().position(|founder| *founder == url).map(|position| position as u64 + 1)
    }

    pub(super) fn remove_member(&mut self, id: u64) -> Result<()> {
        let rest = || self.voters().filter(|voter| voter.id != id);
        let connected = rest().filter(|voter| self.is_connected(voter)).count();
        ensure!(2 * connected > rest().count(), "etcdserver: unhealthy cluster");
        self.raft().membership.members.retain(|member| member.id != id);
        Ok(())
    }

    pub(super) fn add_learner(&mut self, url: &str) -> Result<()> {
        if self.members().iter().any(|member| member.peer_url == url) {
            return Ok(());
        }
        ensure!(self.all_voters_are_connected(), "etcdserver: unhealthy cluster");
        ensure!(self.voters().count() == self.members().len(), "etcdserver: too many learners");
        let raft = self.raft();
        raft.next_id += 1;
        let (id, name, peer_url) = (raft.next_id, String::new(), url.into());
        raft.membership.members.push(Member { id, name, peer_url, learner: true, started: false });
        Ok(())
    }

    pub(super) fn promote(&mut self, url: &str) -> Result<()> {
        let position = self.members().iter().position(|member| member.peer_url == url);
        let position = position.context("etcdserver: member not found")?;
        ensure!(self.is_connected(&self.members()[position]), "the learner is not in sync");
        self.raft().membership.members[position].learner = false;
        Ok(())
    }

    pub fn corrupt_etcd_data(&mut self, name: &str) {
        self.machine(name).is_corrupt = true;
        self.machine(name).processes.remove(&Etcd);
        self.wait();
    }

    /// The data directory is deleted under the member, which is of no use from then on.
    pub fn lose_etcd_data(&mut self, name: &str) {
        self.machine(name).etcd_data = None;
        self.machine(name).is_corrupt = false;
        self.machine(name).files.retain(|path, _| !path.starts_with("/var/lib/etcd/"));
        self.wait();
    }
}
