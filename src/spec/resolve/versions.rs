//! Versions: what the inventory sets, or else what the cluster runs, or else kubespray's default.

use std::collections::HashMap;

use semver::Version;
use serde_json::{Map, Value, json};

use super::live::Live;
use super::releases::{newest, newest_patch};
use crate::model::Etcd;
use crate::model::compatibility::{
    DEFAULT_CNI, DEFAULT_CONTAINERD, DEFAULT_KUBERNETES, DEFAULT_RUNC, ETCD, KUBERNETES,
    KubernetesLine,
};
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

fn oldest_kubernetes() -> Version {
    KUBERNETES[0].line.minor.patch(0)
}

fn oldest_etcd() -> Version {
    ETCD[0].line.minor.patch(0)
}

/// A part of the container runtime, or a tool, of which each node has its own version.
pub struct RuntimePart {
    pub name: &'static str,
    pub variable: &'static Variable,
    /// The default for a given Kubernetes version.
    default: fn(&Version) -> Version,
}

const fn part(
    name: &'static str,
    variable: &'static Variable,
    default: fn(&Version) -> Version,
) -> RuntimePart {
    RuntimePart { name, variable, default }
}

pub static RUNTIME: [RuntimePart; 6] = [
    part("containerd", &var::containerd_version, |_| DEFAULT_CONTAINERD),
    part("runc", &var::runc_version, |_| DEFAULT_RUNC),
    part("cni", &var::cni_version, |_| DEFAULT_CNI),
    part("crictl", &var::crictl_version, |kube| {
        newest_patch("crictl", kube).unwrap_or_else(|| newest("crictl")).clone()
    }),
    part("nerdctl", &var::nerdctl_version, |_| newest("nerdctl").clone()),
    part("helm", &var::helm_version, |_| newest("helm").clone()),
];

pub struct Versions {
    pub kube: Version,
    pub etcd: Version,
    pub etcd_goal: Option<Version>,
    pub coredns: Version,
    pub pause: &'static str,
    /// What a new node gets.
    runtime: HashMap<&'static str, Version>,
}

impl Versions {
    pub fn read(settings: Settings, live: &Live) -> Self {
        let set = |variable, oldest| settings.get(variable).filter(|version| *version >= oldest);
        let kube = set(&var::kube_version, oldest_kubernetes())
            .or_else(|| live.oldest("kubelet"))
            .unwrap_or(DEFAULT_KUBERNETES);
        let KubernetesLine { etcd, coredns, pause, .. } = KubernetesLine::of(&kube);
        let for_new_nodes = |part: &RuntimePart| {
            (part.name, live.oldest(part.name).unwrap_or_else(|| (part.default)(&kube)))
        };
        let runtime = RUNTIME.iter().map(for_new_nodes).collect();
        let etcd = set(&var::etcd_version, oldest_etcd())
            .or_else(|| live.oldest("etcd"))
            .unwrap_or(etcd.clone());
        let waypoint = etcd_waypoint(settings, live, &etcd);
        Self {
            kube,
            etcd_goal: waypoint.is_some().then(|| etcd.clone()),
            etcd: waypoint.unwrap_or(etcd),
            coredns: settings
                .get(&var::coredns_version)
                .or_else(|| live.oldest("coredns"))
                .unwrap_or(coredns.clone()),
            pause,
            runtime,
        }
    }

    /// `None` if it may be any that the cluster runs.
    pub fn known_kube(&self, settings: Settings, live: &Live) -> Option<&Version> {
        (live.asked() || settings.is_set(&var::kube_version)).then_some(&self.kube)
    }

    /// Checks minimum versions only. The planner checks the upgrade path and version skew.
    pub fn check(&self, settings: Settings) {
        let checks = [
            (&var::kube_version, &self.kube, oldest_kubernetes()),
            (&var::etcd_version, &self.etcd, oldest_etcd()),
        ];
        for (variable, wanted, oldest) in checks {
            if let Some(set) = settings.get::<Version>(variable).filter(|set| *set < oldest) {
                let problem = format!("is {set}, but the oldest supported version is {oldest}");
                settings.refuse(variable, problem, format!("set `{}: {wanted}`", variable.name));
            }
        }
    }

    pub fn of(&self, part: &RuntimePart, settings: Settings, live: &Live, host: &Host) -> Version {
        settings.get(part.variable).unwrap_or_else(|| self.running(part, live, host))
    }

    /// A part's version on a host for which the inventory sets none.
    pub fn running(&self, part: &RuntimePart, live: &Live, host: &Host) -> Version {
        let own = live.record(host).and_then(|record| record.versions.get(part.name));
        own.unwrap_or(&self.runtime[part.name]).clone()
    }

    /// For values that refer to a version that is not set.
    pub fn as_defaults(&self) -> Map<String, Value> {
        let cluster = [
            (&var::kube_version, json!(self.kube)),
            (&var::etcd_version, json!(self.etcd)),
            (&var::coredns_version, json!(self.coredns)),
            (&var::pod_infra_version, json!(self.pause)),
        ];
        let runtime = RUNTIME.iter().map(|part| (part.variable, json!(self.runtime[part.name])));
        cluster
            .into_iter()
            .chain(runtime)
            .map(|(variable, value)| (variable.name.into(), value))
            .collect()
    }
}

/// The patch release that etcd must be upgraded to before the next minor version. `None` if the
/// inventory pins etcd's download to one release: the planner then tells the user to take the step.
fn etcd_waypoint(settings: Settings, live: &Live, wanted: &Version) -> Option<Version> {
    let required = Etcd::stepping_stone(&live.oldest("etcd")?, wanted)?;
    let pins = [&var::etcd_download_url, &var::etcd_binary_checksum, &var::etcd_image_tag];
    let members = settings.reader.hosts.iter().filter(|host| host.roles.etcd);
    let mut members = members.map(|host| settings.reader.host(host));
    let is_pinned = members.any(|member| pins.iter().any(|pin| member.is_set(pin)));
    newest_patch("etcd", &required).filter(|newest| !is_pinned && **newest >= required).cloned()
}
