//! The versions that run, and whether one step leads from them to the inventory's.

use semver::Version;

use super::planner::{NodeView, Planner, unseen};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Component::ApiServer;
use crate::desired::{Desired, Resource};
use crate::k8s::image;
use crate::model::Etcd;
use crate::model::record::Release;
use crate::state::Observed;

/// How many minor versions a kubelet may be behind the API servers.
const KUBELET_LAG: u64 = 3;

/// Each list has versions and their nodes, the oldest first.
pub(super) struct Running<'a> {
    pub api_servers: Vec<(Version, &'a str)>,
    pub etcd: Vec<(Version, &'a str)>,
}

impl Running<'_> {
    /// `None` while API servers or members differ among themselves.
    pub fn release(&self) -> Option<Release> {
        let common =
            |all: &[(Version, &str)]| (all.first()?.0 == all.last()?.0).then(|| all[0].0.clone());
        Some(Release { kubernetes: common(&self.api_servers)?, etcd: common(&self.etcd)? })
    }

    pub fn is_behind(&self, wanted: &Release) -> bool {
        is_behind(&self.api_servers, &wanted.kubernetes) || is_behind(&self.etcd, &wanted.etcd)
    }
}

/// The newest versions that have written to etcd's data, which in an unfinished upgrade the records
/// do not know yet. `None` if no node tells.
pub fn newest_release(desired: &Desired, observed: &Observed) -> Option<Release> {
    let Running { mut api_servers, mut etcd } = Planner::new(desired, observed).running();
    Some(Release { kubernetes: api_servers.pop()?.0, etcd: etcd.pop()?.0 })
}

pub(super) fn is_behind(all: &[(Version, &str)], wanted: &Version) -> bool {
    all.first().is_some_and(|(oldest, _)| oldest < wanted)
}

impl<'a> Planner<'a> {
    pub(super) fn wanted_release(&self) -> Release {
        Release {
            kubernetes: plain(&self.cluster.kube_version),
            etcd: plain(&self.cluster.etcd.version),
        }
    }

    /// Where the upgrade ends, which may take a second plan.
    pub(super) fn final_release(&self) -> Release {
        Release { etcd: plain(self.cluster.etcd.final_version()), ..self.wanted_release() }
    }

    /// Records are written when a run ends, so they are asked only where nothing else tells.
    pub(super) fn running(&self) -> Running<'a> {
        let recorded =
            |site: NodeView<'_>, name| site.state.record.as_ref()?.versions.get(name).cloned();
        // A node that missed a restore has the versions of a cluster that is gone.
        let holders = self.sites(|node| node.roles.control_plane || node.roles.etcd).into_iter();
        let outdated = holders.filter(|it| self.missed_restore(*it).is_some()).map(|it| it.name);
        let outdated = Vec::from_iter(outdated);
        let each = |version_on: &dyn Fn(NodeView<'a>) -> Option<Version>| {
            let sites = self.sites(|_| true).into_iter();
            let mut all: Vec<_> =
                sites.filter_map(|it| Some((plain(&version_on(it)?), it.name))).collect();
            all.retain(|(_, name)| !outdated.contains(name));

            all.sort();
            all
        };

        let manifest = ApiServer.manifest_path(self.cluster);
        Running {
            api_servers: each(&|site| {
                let version = site.state.text(&manifest).and_then(image::version_in);
                version.or_else(|| recorded(site, "kubectl"))
            }),
            etcd: each(&|site| {
                let version = site.state.etcd_status.as_ref().map(|status| status.version.clone());
                version.or_else(|| recorded(site, "etcd").filter(|_| site.state.etcd_data))
            }),
        }
    }

    pub(super) fn check_skew(&self) -> Result<(), Diagnostics> {
        let (running, wanted) = (self.running(), self.wanted_release());
        let mut refusals = Diagnostics::default();

        refusals.extend(downgrade("kube_version", &wanted.kubernetes, running.api_servers.last()));
        refusals.extend(downgrade("etcd_version", &wanted.etcd, running.etcd.last()));
        refusals.extend(leap("kube_version", &wanted.kubernetes, running.api_servers.first()));
        refusals.extend(
            leap("etcd_version", &wanted.etcd, running.etcd.first())
                .or_else(|| missed_patch(&wanted.etcd, running.etcd.first())),
        );
        if is_behind(&running.api_servers, &wanted.kubernetes) {
            refusals.extend(self.straggler(&wanted.kubernetes));
        }
        let hidden = unseen(self.cluster, self.observed, |roles| roles.control_plane || roles.etcd);
        // The records tell of the API servers that cannot be seen.
        let records =
            self.control_plane().into_iter().filter_map(|site| site.state.record.as_ref());
        let mut recorded = records.filter_map(|record| record.versions.get("kubectl"));
        let is_unfinished = recorded.any(|version| plain(version) < wanted.kubernetes);
        if (running.is_behind(&wanted) || is_unfinished) && !hidden.is_empty() {
            let message =
                format!("{} cannot be reached, so no upgrade goes ahead", hidden.join(", "));
            refusals.push(
                Diagnostic::error(message)
                    .hint("bring it back, or take it out with `bootstrap remove-node`"),
            );
        }
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    /// The API servers that must be upgraded before this node gets the inventory's kubelet. That of a
    /// control-plane node talks only to its own; if its old binary is damaged, nothing else can start
    /// that server, and it goes first after all.
    pub(super) fn servers_to_await(
        &self,
        site: NodeView<'_>,
        running: &Running<'a>,
    ) -> Vec<&'a str> {
        let wanted = plain(&self.cluster.kube_version);
        let older = running.api_servers.iter().filter(|(version, _)| *version < wanted);
        let mut older = Vec::from_iter(older.map(|(_, name)| *name));
        if older.is_empty() {
            return older;
        }
        let receipt = site.state.receipts.get("kubelet");
        let is_intact =
            receipt.is_some_and(|it| it.programs.values().all(|program| program.intact));
        let is_due = site.setup.resources().any(|resource| {
            matches!(resource, Resource::Binaries(it) if it.name == "kubelet"
                && !(is_intact && receipt.is_some_and(|receipt| receipt.source == it.source())))
        });
        older.retain(|name| {
            is_due && (!site.node.roles.control_plane || *name == site.name && is_intact)
        });
        older
    }

    /// Among all registered nodes, whether they are listed and answer or not.
    fn straggler(&self, wanted: &Version) -> Option<Diagnostic> {
        let nodes = self.observed.api.iter().flat_map(|api| &api.nodes);
        let (oldest, node) =
            nodes.filter_map(|(name, it)| Some((parse(&it.kubelet_version)?, name))).min()?;
        (oldest.minor + KUBELET_LAG < wanted.minor).then(|| {
            Diagnostic::error(format!(
                "`kube_version` is {wanted}, but the kubelet on {node} is {oldest}, \
                 more than {KUBELET_LAG} minor versions older"
            ))
            .hint(
                "finish the last upgrade first, or take the node out with `bootstrap remove-node`",
            )
        })
    }
}

fn downgrade(
    variable: &str,
    wanted: &Version,
    newest: Option<&(Version, &str)>,
) -> Option<Diagnostic> {
    let (version, node) = newest.filter(|(version, _)| version > wanted)?;
    let message =
        format!("`{variable}` is {wanted}, but {node} runs {version}, and `apply` never goes down");
    Some(Diagnostic::error(message).hint(format!(
        "write `{variable}: {version}`, or undo the last upgrade with `bootstrap rollback`"
    )))
}

fn leap(variable: &str, wanted: &Version, oldest: Option<&(Version, &str)>) -> Option<Diagnostic> {
    let (version, node) =
        oldest.filter(|(it, _)| it.major < wanted.major || it.minor + 1 < wanted.minor)?;
    let message = format!(
        "`{variable}` is {wanted}, but {node} runs {version}, and no minor version may be skipped"
    );
    let minors = (version.minor + 1..=wanted.minor.max(version.minor + 1)).take(10);
    let path: Vec<_> = minors.map(|minor| format!("{}.{minor}", version.major)).collect();
    Some(Diagnostic::error(message).hint(format!("apply {} in turn", path.join(", then "))))
}

fn missed_patch(wanted: &Version, oldest: Option<&(Version, &str)>) -> Option<Diagnostic> {
    let (version, node) = oldest?;
    let needed = Etcd::stepping_stone(version, wanted)?;
    let message = format!(
        "`etcd_version` is {wanted}, but {node} runs {version}, and etcd moves on only from {needed} or later"
    );
    Some(Diagnostic::error(message).hint(format!("apply `etcd_version: {needed}` first")))
}

fn parse(text: &str) -> Option<Version> {
    text.trim_start_matches('v').parse().ok()
}

/// A vendor's suffix makes no other release.
fn plain(version: &Version) -> Version {
    Version::new(version.major, version.minor, version.patch)
}
