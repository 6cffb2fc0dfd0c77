//! What a restore refuses. It refuses here all that the plan after it would, because by then the
//! cluster is stopped.

use secrecy::ExposeSecret;
use semver::Version;

use super::Origin;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::kubeadm;
use crate::k8s::encryption::EncryptionConfig;
use crate::model::backup::Index;
use crate::model::record::{RESTORING_PATH, Release};
use crate::model::{Roles, SigningKey};
use crate::plan::planner::{Planner, unseen};
use crate::plan::{admission, network, newest_release, roots};

impl<'a> Planner<'a> {
    pub(super) fn admit_restore(&self, origin: Origin<'_>) -> Result<(), Diagnostics> {
        let mut refusals = admission::of_nodes(self.desired, self.observed);
        refusals.extend(self.too_few_nodes().or_else(|| self.absent_server(origin)));
        match origin {
            Origin::Backup(index) => {
                refusals.extend(self.other_versions(
                    Some(&index.kube_version),
                    Some(&index.etcd_version),
                    "the backup was taken with",
                ));
                refusals.extend(self.other_cluster(index));
                refusals.extend(self.other_network(index));
                refusals.extend(self.other_encryption(index));
            }
            Origin::Snapshot { node, .. } | Origin::Survivor(node) => {
                refusals.extend(self.unfit_source(origin, node));
                // A snapshot may be older than what runs, and tells its own versions.
                let running = newest_release(self.desired, self.observed);
                if let (Origin::Survivor(_), Some(Release { kubernetes, etcd })) = (origin, running)
                {
                    refusals.extend(self.other_versions(
                        Some(&kubernetes),
                        Some(&etcd),
                        "the data was written by",
                    ));
                }
                let lost = |root| roots::held_root(self.desired, self.observed, root).err();
                refusals.extend(SigningKey::ALL.into_iter().find_map(lost));
                refusals.extend(self.encryption().err());
                refusals.extend(network::admit(self.desired, self.observed).err());
            }
        }
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    pub(super) fn announce_restore(&mut self) {
        self.notice("The API goes down, and all that was written after this data is lost.".into());
        self.notice("A second plan follows, which starts the cluster again.".into());
        for name in self.unseen_holders() {
            self.notice(format!("{name} takes no part. Before it can join, its data must go."));
        }
        for (name, _) in self.cluster.departed.iter().filter(|(_, peer)| peer.etcd) {
            self.notice(format!(
                "{name} was a member of etcd. Wipe it before it runs again: \
                 with others like it, it could bring the old cluster back."
            ));
        }
    }

    pub(super) fn unseen_holders(&self) -> Vec<&'a str> {
        unseen(self.cluster, self.observed, |roles: Roles| roles.control_plane || roles.etcd)
    }

    pub(in crate::plan) fn is_half_restored(&self) -> bool {
        self.observed.nodes.values().any(|state| state.files.contains_key(RESTORING_PATH))
    }

    /// It would come back with its version and its keys, and write with them to the restored data.
    fn absent_server(&self, origin: Origin<'_>) -> Option<Diagnostic> {
        let hidden = unseen(self.cluster, self.observed, |roles| roles.control_plane);
        let hidden = hidden.first()?;
        let seen = self.running().api_servers.into_iter().map(|(version, _)| version);
        let mut versions = seen.chain(self.standing_upgrade().map(|it| it.to.kubernetes));
        let path = kubeadm::encryption_path(self.cluster);
        let has_other_keys = |index: &Index| {
            let servers = self.control_plane().into_iter().filter(|it| it.state.record.is_some());
            let form = |text| EncryptionConfig::parse(text).ok().map(|(form, _)| form);
            let restored = index.encryption.as_ref().and_then(|it| form(it.0.expose_secret()));
            servers.map(|it| it.state.text(&path).and_then(form)).any(|held| held != restored)
        };
        let what = match (versions.find(|it| it.minor != self.cluster.kube_version.minor), origin) {
            (Some(version), _) => format!("Kubernetes {version}"),
            (None, Origin::Backup(index)) if has_other_keys(index) => {
                "other encryption keys".into()
            }
            _ => return None,
        };
        Some(
            Diagnostic::error(format!("{hidden} cannot be reached, and may come back with {what}"))
                .hint("bring it back, or take it out of the inventory and wipe it before it runs again"),
        )
    }

    fn too_few_nodes(&self) -> Option<Diagnostic> {
        let hidden = unseen(self.cluster, self.observed, |roles| roles.etcd);
        let holders = self.unseen_holders();
        let unplaced = holders.iter().find(|name| self.cluster.unplaced.contains_key(**name));
        let problem = if hidden.len() >= self.sites(|node| node.roles.etcd).len() {
            format!("{} cannot be reached, and may still run the old cluster", hidden.join(", "))
        } else if self.control_plane().is_empty() {
            "no control-plane node can be reached".into()
        } else {
            format!("{} cannot be reached, and the other nodes need its address", unplaced?)
        };
        Some(Diagnostic::error(problem).hint(
            "bring the machines back, replace them with bare ones, \
             or take them out of the inventory if they are gone for good",
        ))
    }

    pub(super) fn other_versions(
        &self,
        kubernetes: Option<&Version>,
        etcd: Option<&Version>,
        whose: &str,
    ) -> Vec<Diagnostic> {
        let versions = [
            kubernetes.map(|had| ("kube_version", &self.cluster.kube_version, had)),
            etcd.map(|had| ("etcd_version", self.cluster.etcd.final_version(), had)),
        ];
        let minor = |version: &Version| (version.major, version.minor);
        let differing =
            versions.into_iter().flatten().filter(|(_, set, had)| minor(set) != minor(had));
        let refusal = |(name, set, had)| {
            Diagnostic::error(format!("{name} is {set}, but {whose} {had}"))
                .hint(format!("restore with `{name}: {had}`, and upgrade afterwards"))
        };
        differing.map(refusal).collect()
    }

    fn other_cluster(&self, index: &Index) -> Option<Diagnostic> {
        let key = |root, public| roots::read(root, public).map(|it| it.public_key);
        self.sites(|_| true).into_iter().find_map(|site| {
            let copy = site.setup.roots.iter().find(|copy| {
                let own = site.state.text(&copy.public).and_then(|text| key(copy.root, text));
                own.is_some() && own != key(copy.root, &index.roots[&copy.root].public)
            })?;
            let message = format!("{} on {} is not the one in the backup", copy.root, site.name);
            Some(Diagnostic::error(message).hint(
                "the machine belongs to another cluster; check the inventory, or reset it first",
            ))
        })
    }

    fn other_network(&self, index: &Index) -> Option<Diagnostic> {
        let (set, had) = (self.cluster.network.fabric, index.record.cluster.network);
        (set != had).then(|| {
            Diagnostic::error(format!("the inventory has the network {set}, and the backup {had}"))
                .hint("restore with the backup's, and switch afterwards")
        })
    }

    fn other_encryption(&self, index: &Index) -> Option<Diagnostic> {
        let hidden = unseen(self.cluster, self.observed, |roles| roles.control_plane);
        let is_settled = match self.cluster.control_plane.encryption {
            Some(_) => index.encryption.is_some() && index.rewritten.is_some(),
            None => index.encryption.is_none(),
        };
        let message = format!(
            "the backup is not encrypted at rest as the inventory says, \
             and that cannot change while {} cannot be reached",
            hidden.first().filter(|_| !is_settled)?
        );
        Some(Diagnostic::error(message).hint("set kube_encrypt_secret_data as it was then"))
    }

    fn unfit_source(&self, origin: Origin<'_>, node: &str) -> Option<Diagnostic> {
        let with_data = self.sites(|node| node.roles.etcd).into_iter();
        let with_data: Vec<_> =
            with_data.filter(|it| it.state.etcd_data).map(|it| it.name).collect();
        let others = match &with_data[..] {
            [] => "no node that answers has etcd's data, so restore a backup".into(),
            names => format!("etcd's data is on {}", names.join(", ")),
        };
        let (problem, hint) = match origin {
            _ if !self.observed.nodes.contains_key(node) => {
                (format!("{node} is not among the nodes that answer"), others)
            }
            Origin::Survivor(_) if !with_data.contains(&node) => {
                (format!("{node} has none of etcd's data"), others)
            }
            Origin::Survivor(_)
                if self.observed.membership().is_some() && !self.is_half_restored() =>
            {
                (
                    "etcd has quorum, so there is nothing to recover".into(),
                    "`bootstrap apply` repairs single members".into(),
                )
            }
            _ => return None,
        };
        Some(Diagnostic::error(problem).hint(hint))
    }
}
