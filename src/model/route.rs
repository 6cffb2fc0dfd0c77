//! The stops between the versions that run and those that are wanted.

use std::fmt;

use semver::Version;

use super::compatibility::{DEFAULT_CONTAINERD, ETCD, EtcdLine, KubernetesLine, Minor};
use super::{Etcd, NetworkPlugin};

/// How many minor versions a kubelet may be behind the API servers.
pub(crate) const KUBELET_LAG: u64 = 3;

/// For each minor of a CNI: the patch release to stop at, and the newest Kubernetes minor that its
/// makers test it with.
const CALICO: [(u64, u64, u64); 9] = [
    (24, 6, 25),
    (25, 2, 28),
    (26, 5, 28),
    (27, 5, 29),
    (28, 5, 30),
    (29, 7, 32),
    (30, 6, 35),
    (31, 7, 35),
    (32, 1, 36),
];
/// Before 1.20.2, 1.20 drops a CRD version that clusters first built with 1.15 have stored.
const CILIUM: [(u64, u64, u64); 6] =
    [(15, 19, 29), (16, 19, 30), (17, 18, 32), (18, 6, 33), (19, 3, 35), (20, 2, 36)];

/// The oldest and the newest version among a component's instances.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub oldest: Version,
    pub newest: Version,
}

/// Where an upgrade starts.
#[derive(Clone, Debug)]
pub(crate) struct Start {
    /// Of the API servers, controller managers and schedulers.
    pub control_plane: Span,
    pub etcd: Span,
    pub is_stacked: bool,
    pub oldest_kubelet: Version,
    pub containerd: Vec<Version>,
    pub cni: Option<(NetworkPlugin, Version)>,
    /// Whether a run has moved the CNI to that release, and ended before it was healthy.
    pub is_cni_unfinished: bool,
}

/// What the inventory sets. The rest moves only as far as the version table demands.
#[derive(Clone, Debug, Default)]
pub(crate) struct Goal {
    pub kubernetes: Option<Version>,
    pub etcd: Option<Version>,
    pub cni: Option<Version>,
    pub sets_containerd: bool,
    /// The patch releases to stop at, of which the first one of a minor counts.
    pub kubernetes_patches: Vec<Version>,
    pub etcd_patches: Vec<Version>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stop {
    pub kubernetes: Version,
    pub etcd: Version,
    pub cni: Option<(NetworkPlugin, Version)>,
    /// `None` leaves it to the inventory.
    pub containerd: Option<Version>,
    /// Whether kubelets, runtimes and add-ons follow. Otherwise no node is drained.
    pub with_nodes: bool,
}

/// The releases that a component goes through, the running one first.
struct Ladder {
    rungs: Vec<Version>,
    position: usize,
    /// Whether it must end on the last rung.
    has_goal: bool,
}

impl Ladder {
    fn new(from: &Version, between: Vec<Version>, goal: Option<&Version>) -> Self {
        let is_on_the_way = |it: &Version| it > from && goal.is_none_or(|goal| it < goal);
        let later = between.into_iter().filter(is_on_the_way);
        let rungs = [from.clone()].into_iter().chain(later);
        let rungs = rungs.chain(goal.filter(|goal| *goal != from).cloned()).collect();
        Self { rungs, position: 0, has_goal: goal.is_some() }
    }

    fn current(&self) -> Version {
        self.rungs[self.position].clone()
    }

    /// How many rungs up the first one is that fits, or else the last.
    fn distance(&self, is_last_stop: bool, fits: impl Fn(&Version) -> bool) -> usize {
        let rest = &self.rungs[self.position..];
        rest.iter()
            .position(fits)
            .filter(|_| !(is_last_stop && self.has_goal))
            .unwrap_or(rest.len() - 1)
    }
}

impl Start {
    /// Never empty. Each stop moves every component by at most one rung, as late as it can. The
    /// error is a Kubernetes minor of which no patch release is known.
    pub fn route(&self, goal: &Goal) -> Result<Vec<Stop>, Minor> {
        let from = &self.control_plane.newest;
        let to = goal.kubernetes.as_ref().unwrap_or(from);
        let patch = |minor| patch_of(&goal.kubernetes_patches, minor).ok_or(minor);
        let between = (from.minor + 1..to.minor).map(|minor| patch(Minor(from.major, minor)));
        let path = between.chain([Ok(to.clone())]).collect::<Result<Vec<_>, _>>()?;

        let mut etcd = Ladder::new(&self.etcd.newest, self.etcd_rungs(goal), goal.etcd.as_ref());
        let plugin = self.cni.as_ref().map(|(plugin, _)| *plugin);
        let mut cni = self.cni.as_ref().map(|(plugin, running)| {
            let is_between = |it: &Version| {
                Minor::of(it) > Minor::of(running)
                    && goal.cni.as_ref().is_none_or(|goal| Minor::of(it) < Minor::of(goal))
            };
            let rungs = cni_lines(*plugin).map(|(release, _)| release).filter(is_between);
            Ladder::new(running, rungs.collect(), goal.cni.as_ref())
        });
        let stop = |kubernetes: &Version, etcd: &Ladder, cni: &Option<Ladder>| Stop {
            kubernetes: kubernetes.clone(),
            etcd: etcd.current(),
            cni: plugin.zip(cni.as_ref().map(Ladder::current)),
            containerd: None,
            with_nodes: false,
        };

        // An earlier run may have ended between two stops.
        let is_mixed = self.control_plane.oldest < *from
            || self.etcd.oldest < self.etcd.newest
            || self.is_cni_unfinished;
        let mut stops = Vec::from_iter(is_mixed.then(|| stop(from, &etcd, &cni)));
        let mut current = from;
        for next in &path {
            let (line, is_last) = (KubernetesLine::of(next), next == to);
            let stacks = |it: &Version| !self.is_stacked || line.can_stack(EtcdLine::of(it));
            let is_tested = |it: &Version| plugin.is_none_or(|plugin| is_tested(plugin, it, next));
            let etcd_hops = etcd.distance(is_last, stacks);
            let cni_hops = cni.as_ref().map_or(0, |cni| cni.distance(is_last, is_tested));
            for left in (1..=etcd_hops.max(cni_hops).max(1)).rev() {
                etcd.position += usize::from(etcd_hops >= left);
                cni.iter_mut().for_each(|cni| cni.position += usize::from(cni_hops >= left));
                stops.push(stop(if left == 1 { next } else { current }, &etcd, &cni));
            }
            current = next;
        }
        stops.dedup();
        self.choose_drains(goal, &mut stops);
        Ok(stops)
    }

    /// Each minor is left from a patch release that upgrades safely.
    fn etcd_rungs(&self, goal: &Goal) -> Vec<Version> {
        let running = &self.etcd.newest;
        let is_needed = |minor: &Minor| {
            let is_left = goal.etcd.as_ref().is_none_or(|goal| *minor < Minor::of(goal));
            let is_unsafe = Etcd::stepping_stone(running, &Minor(minor.0, minor.1 + 1).patch(0));
            is_left && (*minor > Minor::of(running) || is_unsafe.is_some())
        };
        let minors = ETCD.iter().map(|row| row.line.minor).filter(is_needed);
        minors.filter_map(|minor| patch_of(&goal.etcd_patches, minor)).collect()
    }

    /// Nodes follow at the end, and before that only when the skew policy leaves no choice.
    fn choose_drains(&self, goal: &Goal, stops: &mut Vec<Stop>) {
        let mut kubelet = self.oldest_kubelet.minor;
        let is_overdue = |kubelet, next: &Stop| kubelet + KUBELET_LAG < next.kubernetes.minor;
        if is_overdue(kubelet, &stops[0]) {
            let (kubernetes, etcd) = (self.control_plane.newest.clone(), self.etcd.newest.clone());
            stops.insert(0, Stop { kubernetes, etcd, cni: self.cni.clone(), ..stops[0].clone() });
        }
        for index in 0..stops.len() {
            if stops.get(index + 1).is_none_or(|next| is_overdue(kubelet, next)) {
                let stop = &mut stops[index];
                let line = KubernetesLine::of(&stop.kubernetes);
                let is_too_old = self.containerd.iter().any(|it| !line.supports_containerd(it));
                stop.containerd =
                    (is_too_old && !goal.sets_containerd).then_some(DEFAULT_CONTAINERD);
                (stop.with_nodes, kubelet) = (true, stop.kubernetes.minor);
            }
        }
    }
}

fn patch_of(patches: &[Version], minor: Minor) -> Option<Version> {
    patches.iter().find(|it| Minor::of(it) == minor).cloned()
}

fn cni_lines(plugin: NetworkPlugin) -> impl Iterator<Item = (Version, u64)> {
    let (major, lines): (_, &[_]) = match plugin {
        NetworkPlugin::Calico => (3, &CALICO),
        NetworkPlugin::Cilium => (1, &CILIUM),
        _ => (0, &[]),
    };
    lines.iter().map(move |&(minor, patch, tested)| (Version::new(major, minor, patch), tested))
}

fn is_tested(plugin: NetworkPlugin, release: &Version, kubernetes: &Version) -> bool {
    let line = cni_lines(plugin).find(|(newest, _)| Minor::of(newest) >= Minor::of(release));
    line.is_none_or(|(_, tested)| kubernetes.minor <= tested)
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kubernetes {}, etcd {}", self.kubernetes, self.etcd)?;
        if let Some((plugin, release)) = &self.cni {
            write!(f, ", {} {release}", plugin.name())?;
        }
        if let Some(release) = &self.containerd {
            write!(f, ", containerd {release}")?;
        }
        f.write_str(if self.with_nodes { "; all nodes" } else { "; no node is drained" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn v(text: &str) -> Version {
        text.parse().unwrap()
    }

    fn start(kubernetes: &str, etcd: &str) -> Start {
        let span = |it| Span { oldest: v(it), newest: v(it) };
        Start {
            control_plane: span(kubernetes),
            etcd: span(etcd),
            is_stacked: true,
            oldest_kubelet: v(kubernetes),
            containerd: vec![v("1.7.24")],
            cni: None,
            is_cni_unfinished: false,
        }
    }

    fn goal(kubernetes: &str) -> Goal {
        Goal {
            kubernetes: Some(v(kubernetes)),
            kubernetes_patches: (31..38).map(|minor| Version::new(1, minor, 9)).collect(),
            etcd_patches: ["3.5.33", "3.6.14", "3.7.1"].map(v).into(),
            ..Goal::default()
        }
    }

    fn route(start: &Start, goal: &Goal) -> Vec<String> {
        start.route(goal).unwrap().iter().map(Stop::to_string).collect()
    }

    #[test]
    fn everything_moves_only_when_it_must() {
        let start =
            Start { cni: Some((NetworkPlugin::Cilium, v("1.17.3"))), ..start("1.31.4", "3.5.16") };
        assert_eq!(
            route(&start, &goal("1.36.4")),
            [
                "Kubernetes 1.32.9, etcd 3.5.16, cilium 1.17.3; no node is drained",
                "Kubernetes 1.33.9, etcd 3.5.16, cilium 1.18.6; no node is drained",
                "Kubernetes 1.34.9, etcd 3.5.16, cilium 1.19.3; all nodes",
                "Kubernetes 1.35.9, etcd 3.5.16, cilium 1.19.3; no node is drained",
                "Kubernetes 1.35.9, etcd 3.5.33, cilium 1.19.3; no node is drained",
                "Kubernetes 1.36.4, etcd 3.6.14, cilium 1.20.2, containerd 2.3.7; all nodes",
            ]
        );
    }

    #[test]
    fn what_the_inventory_sets_is_where_it_ends() {
        let goal = Goal { etcd: Some(v("3.7.0")), sets_containerd: true, ..goal("1.34.3") };
        assert_eq!(
            route(&start("1.33.4", "3.5.32"), &goal),
            [
                "Kubernetes 1.33.4, etcd 3.6.14; no node is drained",
                "Kubernetes 1.34.3, etcd 3.7.0; all nodes"
            ]
        );
        let unknown = Goal { kubernetes: Some(v("1.39.0")), ..goal };
        assert_eq!(start("1.36.0", "3.6.0").route(&unknown), Err(Minor(1, 38)));
    }

    #[test]
    fn a_half_finished_stop_comes_first() {
        let mut halfway = start("1.31.4", "3.5.33");
        halfway.control_plane.newest = v("1.32.9");
        assert_eq!(
            route(&halfway, &goal("1.33.4"))[0],
            "Kubernetes 1.32.9, etcd 3.5.33; no node is drained"
        );
    }

    #[test]
    fn every_route_keeps_the_skew_policy_and_resumes_as_it_began() {
        for (from, to) in (31..38).flat_map(|from| (from..38).map(move |to| (from, to))) {
            let etcd = if from < 36 { "3.5.16" } else { "3.6.2" };
            let mut start = start(&format!("1.{from}.9"), etcd);
            start.cni = Some((NetworkPlugin::Calico, v("3.27.0")));
            let goal = Goal { sets_containerd: true, ..goal(&format!("1.{to}.9")) };
            let stops = start.route(&goal).unwrap();
            assert_eq!(
                stops.iter().filter(|it| it.with_nodes).count() as u64,
                (to - from + 2u64).div_euclid(3).max(1)
            );
            for (index, stop) in stops.iter().enumerate() {
                assert_eq!(start.route(&goal).unwrap(), stops[index..], "{from} to {to}");
                assert!(stop.kubernetes.minor <= start.control_plane.newest.minor + 1);
                assert!(stop.kubernetes.minor <= start.oldest_kubelet.minor + KUBELET_LAG);
                assert!(KubernetesLine::of(&stop.kubernetes).can_stack(EtcdLine::of(&stop.etcd)));
                assert_eq!(Etcd::stepping_stone(&start.etcd.newest, &stop.etcd), None);
                let span = |it: &Version| Span { oldest: it.clone(), newest: it.clone() };
                (start.control_plane, start.etcd) = (span(&stop.kubernetes), span(&stop.etcd));
                start.cni = stop.cni.clone();
                if stop.with_nodes {
                    start.oldest_kubelet = stop.kubernetes.clone();
                }
            }
        }
    }
}
