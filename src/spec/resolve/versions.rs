//! Versions: what the inventory sets, or else what the cluster runs, or else kubespray's default.

use std::collections::HashMap;

use semver::Version;
use serde_json::{Map, Value, json};

use super::live::Live;
use super::releases::{newest, newest_patch};
use crate::spec::Etcd;
use crate::spec::hosts::Host;
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

const DEFAULT_KUBERNETES: Version = Version::new(1, 36, 4);
const OLDEST_KUBERNETES: Version = Version::new(1, 31, 0);
const OLDEST_ETCD: Version = Version::new(3, 5, 0);

/// A part of the container runtime, or a tool, of which each node has its own version.
pub struct RuntimePart {
    pub name: &'static str,
    pub variable: &'static Variable,
    /// For a version of Kubernetes.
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
    part("containerd", &var::containerd_version, |_| Version::new(2, 3, 4)),
    part("runc", &var::runc_version, |_| Version::new(1, 4, 3)),
    part("cni", &var::cni_version, |_| Version::new(1, 9, 1)),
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
        let kube = set(&var::kube_version, OLDEST_KUBERNETES)
            .or_else(|| live.oldest("kubelet"))
            .unwrap_or(DEFAULT_KUBERNETES);
        let (etcd, coredns, pause) = match kube.minor {
            ..=32 => (Version::new(3, 5, 33), Version::new(1, 11, 3), "3.10"),
            33 => (Version::new(3, 5, 33), Version::new(1, 12, 0), "3.10"),
            34 => (Version::new(3, 5, 33), Version::new(1, 12, 1), "3.10.1"),
            35 => (Version::new(3, 6, 14), Version::new(1, 12, 4), "3.10.1"),
            _ => (Version::new(3, 6, 14), Version::new(1, 14, 2), "3.10.2"),
        };
        let for_new_nodes = |part: &RuntimePart| {
            (part.name, live.oldest(part.name).unwrap_or_else(|| (part.default)(&kube)))
        };
        let runtime = RUNTIME.iter().map(for_new_nodes).collect();
        let etcd =
            set(&var::etcd_version, OLDEST_ETCD).or_else(|| live.oldest("etcd")).unwrap_or(etcd);
        let waypoint = etcd_waypoint(settings, live, &etcd);
        Self {
            kube,
            etcd_goal: waypoint.is_some().then(|| etcd.clone()),
            etcd: waypoint.unwrap_or(etcd),
            coredns: settings
                .get(&var::coredns_version)
                .or_else(|| live.oldest("coredns"))
                .unwrap_or(coredns),
            pause,
            runtime,
        }
    }

    /// Whether the running cluster can move to them is the planner's question.
    pub fn check(&self, settings: Settings) {
        let checks = [
            (&var::kube_version, &self.kube, OLDEST_KUBERNETES),
            (&var::etcd_version, &self.etcd, OLDEST_ETCD),
        ];
        for (variable, wanted, oldest) in checks {
            if let Some(set) = settings.get::<Version>(variable).filter(|set| *set < oldest) {
                let problem = format!("is {set}, and the oldest that is supported is {oldest}");
                settings.refuse(variable, problem, format!("write `{}: {wanted}`", variable.name));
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

/// The patch release to which etcd moves before its next minor version. An inventory that pins
/// etcd's download describes one release only, so then the planner asks for that step instead.
fn etcd_waypoint(settings: Settings, live: &Live, wanted: &Version) -> Option<Version> {
    let stone = Etcd::stepping_stone(&live.oldest("etcd")?, wanted)?;
    let pins = [&var::etcd_download_url, &var::etcd_binary_checksum, &var::etcd_image_tag];
    let members = settings.reader.hosts.iter().filter(|host| host.roles.etcd);
    let mut members = members.map(|host| settings.reader.host(host));
    let is_pinned = members.any(|member| pins.iter().any(|pin| member.is_set(pin)));
    newest_patch("etcd", &stone).filter(|newest| !is_pinned && **newest >= stone).cloned()
}
