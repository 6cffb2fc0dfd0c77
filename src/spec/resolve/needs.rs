//! What an offline bundle must contain. The only fact available is an assumed architecture.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::artifacts::{self, Downloads};
use super::live::Live;
use super::versions::Versions;
use super::{etcd, images, kube_vip};
use crate::base::diagnostic::Diagnostics;
use crate::inventory::Inventory;
use crate::model::{Architecture, Needs, RegistryLogin};
use crate::spec::reader::{Context, Reader, Settings};
use crate::spec::{hosts, node_names, variables as var};

/// One item for each host of a valid inventory, assuming an unprovisioned machine.
pub fn needs(
    inventory: &Arc<Inventory>,
    architecture: Architecture,
) -> Result<Vec<Needs>, Diagnostics> {
    let members = hosts::members(inventory);
    let hosts = node_names::named(&Reader::new(inventory, &members, Context::default()));
    let live = Live::new(&hosts, None);
    let reader = |defaults| {
        let facts = hosts.iter().map(|host| (host.name.clone(), facts(architecture))).collect();
        Reader::new(inventory, &hosts, Context { defaults, facts: Some(facts) })
    };
    let versioning = reader(Map::new());
    let versions = Versions::read(versioning.cluster(), &live);
    let reader = reader(versions.as_defaults());
    reader.absorb(versioning);

    let stacked = etcd::is_stacked(reader.cluster());
    let images = images::read(reader.cluster(), &versions, stacked);
    let mut needs = Vec::new();
    for host in &hosts {
        let settings = reader.host(host);
        let Downloads { artifacts, image_archives, supply } =
            artifacts::read(settings, (&live, &versions), host, architecture);
        let proxy = super::cni::has_kube_proxy(settings);
        let mut images = images.on(host.roles, &versions.kube, stacked, proxy);
        images.extend(
            kube_vip::read(settings, host).map(|it| crate::k8s::image::normalise(&it.image)),
        );
        let logins = logins(settings);
        needs.push(Needs { artifacts, image_archives, supply, images, logins });
    }
    reader.finish().refusal().map(|()| needs)
}

fn facts(architecture: Architecture) -> Map<String, Value> {
    let machine = match architecture {
        Architecture::Amd64 => "x86_64",
        Architecture::Arm64 => "aarch64",
    };
    let known = [("architecture", machine), ("machine", machine), ("system", "Linux")];
    let named = |prefix| known.map(|(name, value)| (format!("{prefix}{name}"), json!(value)));
    let mut facts = Map::from_iter(named("ansible_"));
    facts.insert("ansible_facts".into(), Map::from_iter(named("")).into());
    facts
}

fn logins(settings: Settings) -> Vec<RegistryLogin> {
    let login = |mut fields: BTreeMap<String, String>| {
        let pair = || Some(format!("{}:{}", fields.get("username")?, fields.get("password")?));
        let basic = pair().map(|pair| BASE64_STANDARD.encode(pair)).or(fields.remove("auth"))?;
        Some(RegistryLogin { registry: fields.remove("registry")?, basic: basic.into() })
    };
    settings.value::<Vec<_>>(&var::containerd_registry_auth).into_iter().filter_map(login).collect()
}
