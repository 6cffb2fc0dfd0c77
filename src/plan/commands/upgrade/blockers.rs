//! Everything that would stop an upgrade halfway, or break a workload. An unknown blocks too.

use std::collections::{BTreeMap, BTreeSet};

use strum::{EnumString, IntoStaticStr, VariantNames};

use super::removals;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::desired::Desired;
use crate::model::DrainPolicy;
use crate::model::record::STATE_DIR;
use crate::plan::view::View;
use crate::state::{Evictions, Observed, Refusal, Storage, UpgradeSurvey};

const MIB: u64 = 1 << 20;
/// Room for one release's binaries and images, in transit and installed.
const ROOM: u64 = 2048 * MIB;
const NAMED_PODS: usize = 10;

/// A check before an upgrade that can be waived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum UpgradeCheck {
    /// PodDisruptionBudgets that allow no eviction.
    Budgets,
    /// Pods that a drain deletes and nothing recreates.
    BarePods,
    /// APIs in use that the target removes.
    Apis,
    /// Flags and feature gates that the target no longer knows.
    Flags,
    /// Free disk space.
    Disk,
}

struct Findings<'a> {
    waived: &'a [UpgradeCheck],
    all: Diagnostics,
}

impl Findings<'_> {
    fn add(&mut self, check: UpgradeCheck, problem: String, remedy: &str) {
        let hint = format!("{remedy}, or pass `--skip-check {}`", <&str>::from(check));
        let is_waived = self.waived.contains(&check);
        self.all.extend((!is_waived).then(|| Diagnostic::error(problem).hint(hint)));
    }

    fn unknown(&mut self, check: UpgradeCheck, what: &str, cause: &anyhow::Error) {
        self.add(check, format!("cannot check {what}: {cause:#}"), "try again");
    }
}

/// `desired` has the versions at which the upgrade ends.
pub(crate) fn blockers(
    desired: &Desired,
    observed: &Observed,
    survey: &UpgradeSurvey,
    waived: &[UpgradeCheck],
) -> Diagnostics {
    let (view, mut findings) =
        (View::new(desired, observed), Findings { waived, all: Diagnostics::default() });
    match &survey.evictions {
        Some(Ok(evictions)) => drains(view, evictions, &mut findings),
        Some(Err(cause)) => findings.unknown(UpgradeCheck::Budgets, "the drains", cause),
        None => {}
    }
    apis(view, survey, &mut findings);
    for problem in removals::in_use(view.cluster) {
        findings.add(UpgradeCheck::Flags, problem, "remove it from the inventory");
    }
    for (node, storage) in &survey.nodes {
        match storage {
            Ok(storage) => disk(node, storage, &mut findings),
            Err(cause) => findings.unknown(UpgradeCheck::Disk, &format!("{node}'s disk"), cause),
        }
    }
    // What preflight has found, such as cgroup v1.
    let unfit = observed.nodes.values().flat_map(|state| &state.unfit);
    findings.all.extend(unfit.filter(|it| it.severity == Severity::Error).cloned());
    findings.all
}

fn drains(view: View<'_>, evictions: &Evictions, findings: &mut Findings<'_>) {
    let has_fallback = view.cluster.get::<DrainPolicy>().fallback.is_some();
    for blocker in evictions.blockers.iter().filter(|_| !has_fallback) {
        let (cause, remedy) = match blocker.cause {
            Refusal::NoDisruptionsAllowed { healthy, required } => (
                format!("it requires {required} healthy pods, and has {healthy}"),
                "add a replica or relax it",
            ),
            Refusal::Overlap => ("another selects the same pods".into(), "keep one of them"),
        };
        let problem =
            format!("the PodDisruptionBudget {} allows no eviction: {cause}", blocker.name);
        findings.add(UpgradeCheck::Budgets, problem, remedy);
    }
    let bare = evictions.pods.values().flatten().filter(|pod| !pod.has_controller);
    let bare = Vec::from_iter(bare.map(|pod| &*pod.name));
    if !bare.is_empty() {
        let (named, more) = bare.split_at(bare.len().min(NAMED_PODS));
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        let problem = format!(
            "a drain deletes pods that no controller recreates: {}{more}",
            named.join(", ")
        );
        findings.add(UpgradeCheck::BarePods, problem, "give them a controller");
    }
}

fn apis(view: View<'_>, survey: &UpgradeSurvey, findings: &mut Findings<'_>) {
    let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
    for (node, apis) in &survey.deprecated_apis {
        match apis {
            Ok(apis) => {
                apis.iter().for_each(|api| _ = seen.entry(api).or_default().insert(&**node))
            }
            Err(cause) => {
                findings.unknown(UpgradeCheck::Apis, &format!("{node}'s API metrics"), cause)
            }
        }
    }
    seen.retain(|api, _| api.removed_in <= view.cluster.kube_version.minor);
    for (api, nodes) in seen {
        let problem = format!(
            "Kubernetes 1.{} removes {}, which a client has used since the API server on {} started",
            api.removed_in,
            api.name,
            Vec::from_iter(nodes).join(", ")
        );
        let remedy = "find it by the audit annotation `k8s.io/removed-release`, and update it";
        findings.add(UpgradeCheck::Apis, problem, remedy);
    }
}

fn disk(node: &str, storage: &Storage, findings: &mut Findings<'_>) {
    // A new snapshot is saved beside the last one.
    let need = |dir: &str| ROOM + if dir == STATE_DIR { storage.etcd_size } else { 0 };
    if let Some((dir, free)) = storage.free.iter().find(|(dir, free)| **free < need(dir)) {
        let (free, need) = (free / MIB, need(dir) / MIB);
        let problem = format!("{node} has {free} MiB free in {dir}, and the upgrade needs {need}");
        findings.add(UpgradeCheck::Disk, problem, "free some space");
    }
    findings.all.extend(storage.v2_content.iter().map(|cause| {
        Diagnostic::error(format!("etcd 3.6 would not start on {node}: {cause}"))
            .hint("see docs/runbooks/upgrade.md#etcds-v2-store")
    }));
}
