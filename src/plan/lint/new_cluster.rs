//! Safety rules 2 and 5: no etcd cluster, CA or encryption key is created while one may exist.

use std::collections::BTreeSet;

use super::{Act, Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::k8s::flags::FlagEdits;
use crate::plan::view::unseen;
use crate::plan::{Content, Operation};

const STATE_FLAG: &str = "initial-cluster-state";

impl Review<'_> {
    pub(super) fn new_cluster(&self, findings: &mut Diagnostics) {
        let observed = self.observed;
        let hidden = unseen(self.cluster, observed, |roles| roles.control_plane || roles.etcd);
        let hidden_server = unseen(self.cluster, observed, |roles| roles.control_plane);
        let unknown = |names: &[&str]| names.first().map(|name| format!("{name} is unreachable"));
        let served =
            observed.has_served().then(|| "the nodes already belong to a cluster".to_owned());
        let running = observed.membership().map(|_| "etcd is running".to_owned());

        for act in self.acts() {
            let (what, obstacle) = match act.operation {
                Operation::CreateRoot(root) if act.creates_successor() => {
                    (format!("creates the successor of {root}"), unknown(&hidden))
                }
                Operation::CreateRoot(root) => {
                    (format!("creates {root}"), unknown(&hidden).or(served.clone()))
                }
                Operation::CreateKey(_) => {
                    ("creates an encryption key".into(), unknown(&hidden_server))
                }
                _ if self.creates_etcd_cluster(act) => (
                    "starts etcd as a new cluster".into(),
                    unknown(&hidden).or(served.clone()).or(running.clone()),
                ),
                _ => continue,
            };
            findings
                .extend(obstacle.map(|why| violation(act.step, format!("{what}, though {why}"))));
        }

        let views = observed.nodes.values().filter_map(|state| state.membership.as_ref());
        let clusters: BTreeSet<_> = views.map(|view| view.cluster_id).collect();
        if let Some(act) =
            self.acts().find(|act| !super::wipes::is_wipe(act)).filter(|_| clusters.len() > 1)
        {
            findings.push(violation(act.step, "is planned over two different etcd clusters"));
        }
    }

    /// Whether the operation bootstraps a new etcd cluster. A member with data ignores the flag, so
    /// it may keep an existing `new`.
    fn creates_etcd_cluster(&self, act: Act<'_>) -> bool {
        let Operation::WriteFile { path, content, .. } = act.operation else { return false };
        let state = &self.observed.nodes[act.host];
        let says_new = |text: &str| {
            FlagEdits::value(text, STATE_FLAG) == Some("new")
                || text.lines().any(|line| line == "ETCD_INITIAL_CLUSTER_STATE=new")
        };
        let is_new = match content {
            Content::Text(text) => self.cluster.nodes[act.host].roles.etcd && says_new(text),
            // The flag defaults to `new`.
            Content::Manifest { flags, .. } => {
                flags.0.get(STATE_FLAG).is_some_and(|value| value.as_deref() != Some("existing"))
            }
            _ => false,
        };
        is_new && !(state.etcd_data && state.text(path).is_some_and(says_new))
    }
}
