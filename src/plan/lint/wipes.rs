//! Safety rules 1 and 7: a node is wiped only once it has left etcd and the API, unless all are.

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::desired::urls;
use crate::plan::effect::Effect;
use crate::plan::{Lifecycle, Operation};

impl Review<'_> {
    pub(super) fn wipes(&self, findings: &mut Diagnostics) {
        let wipes: Vec<_> = self.acts().filter(is_wipe).collect();
        if wipes.len()
            == self.observed.nodes.values().filter(|state| state.record.is_some()).count()
        {
            return;
        }
        for wipe in wipes {
            let follows = |operation: Operation| {
                self.acts().any(|act| *act.operation == operation && self.precedes(act, wipe))
            };
            let state = &self.observed.nodes[wipe.host];
            if state.record.as_ref().is_some_and(|record| record.is_void(&self.cluster.removed)) {
                continue;
            }
            let url = urls::etcd_peer(&self.cluster.nodes[wipe.host]);
            let mut members = self.observed.membership().into_iter().flat_map(|all| &all.members);
            if members
                .any(|it| it.peer_url == url && !follows(Operation::RemoveMember { id: it.id }))
            {
                findings.push(violation(wipe.step, "wipes a node that is still an etcd member"));
            }
            let is_registered =
                self.observed.api.iter().any(|api| api.nodes.contains_key(wipe.host));
            if is_registered
                && !follows(Operation::Lifecycle(Lifecycle::DeleteNode { node: wipe.host.into() }))
            {
                findings.push(violation(wipe.step, "wipes a node that is still registered"));
            }
        }
    }
}

pub(super) fn is_wipe(act: &Act<'_>) -> bool {
    act.operation.effect() == Effect::Wipes
}
