//! Safety rules 1 and 8: etcd's membership changes one member at a time, through a learner, with
//! quorum and after a snapshot.

use std::collections::BTreeMap;

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::desired::Component::Etcd;
use crate::desired::urls;
use crate::plan::Operation;
use crate::plan::effect::Effect;

#[derive(Clone, Copy, PartialEq)]
enum Seat {
    Voter,
    Learner,
}

impl<'a> Review<'a> {
    pub(super) fn membership(&self, findings: &mut Diagnostics) {
        let members = self.observed.membership().map_or(&[][..], |all| &all.members);
        let seat = |learner| if learner { Seat::Learner } else { Seat::Voter };
        let mut seats: BTreeMap<&str, Seat> =
            members.iter().map(|member| (member.peer_url.as_str(), seat(member.learner))).collect();
        let waits = self.waits(Etcd);
        let hosts: BTreeMap<_, _> =
            self.cluster.etcd_nodes().map(|node| (urls::etcd_peer(node), &*node.name)).collect();
        let mut previous: Option<Act<'a>> = None;

        for act in self.acts().filter(|act| act.operation.effect() == Effect::ChangesMembership) {
            let mut refuse = |fault: &str| findings.push(violation(act.step, fault));
            if previous.replace(act).is_some_and(|previous| !self.precedes(previous, act)) {
                refuse("may run during another change of etcd's membership");
            }
            if !act.earlier_in_step().contains(&Operation::SnapshotEtcd) {
                refuse("changes etcd's membership without a snapshot");
            }
            let is_up =
                |url: &str| hosts.get(url).is_some_and(|host| self.is_up(host, Etcd, &waits, act));
            match act.operation {
                Operation::RemoveMember { id } => {
                    let member = members.iter().find(|member| member.id == *id);
                    if member.and_then(|member| seats.remove(member.peer_url.as_str())).is_none() {
                        refuse("removes a member that etcd does not have");
                    }
                    let voters = || seats.iter().filter(|(_, seat)| **seat == Seat::Voter);
                    if 2 * voters().filter(|(url, _)| is_up(url)).count() <= voters().count() {
                        refuse("leaves etcd without quorum");
                    }
                }
                Operation::AddLearner { peer_url, .. } => {
                    if seats.contains_key(peer_url.as_str()) {
                        refuse("adds a member before the one that it replaces is removed");
                    } else if seats.values().any(|seat| *seat == Seat::Learner) {
                        refuse("adds a second learner");
                    } else if let Some(down) = seats.keys().find(|url| !is_up(url)) {
                        let host = hosts.get(*down).unwrap_or(down);
                        findings.push(Self::left_down(act, Etcd.name(), host));
                    }
                    seats.insert(peer_url, Seat::Learner);
                }
                Operation::PromoteLearner { peer_url } => {
                    let seat = seats.insert(peer_url, Seat::Voter);
                    if seat != Some(Seat::Learner) {
                        refuse("promotes a member that did not start as a learner");
                    }
                }
                _ => {}
            }
        }
    }
}
