//! `bootstrap bundle`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result};
use reqwest::Url;
use serde_json::Value;

use super::common::project::Project;
use super::common::roles;
use crate::artifacts::bundle::{self, Contents};
use crate::artifacts::{Cache, Registries};
use crate::base::encoding;
use crate::desired::addons::Source;
use crate::model::{Architecture, Artifact, Needs, Published};
use crate::spec;

/// Downloads every binary, image and manifest that the inventory needs on these architectures.
/// `mirrors` maps a registry's name to the URL to pull its images from.
pub(crate) async fn collect(
    project: &Project,
    architectures: Vec<Architecture>,
    mirrors: BTreeMap<String, Url>,
    cache: &Cache,
) -> Result<Contents> {
    let mut needs = Vec::new();
    for architecture in BTreeSet::from_iter(architectures) {
        needs.extend(spec::needs(&project.inventory, architecture)?);
    }

    let mut registries = Registries { places: mirrors, ..Registries::default() };
    let own = needs.iter().flat_map(|host| &host.logins);
    let own = own.map(|login| (login.registry.clone(), login.basic.clone()));
    for (registry, basic) in docker_logins()?.into_iter().chain(own) {
        registries.logins.insert(registry_name(&registry).into(), basic);
    }
    let (documents, pins) = add_addons(project, cache, &mut needs).await?;
    let mut contents = bundle::collect(needs, &documents, cache, &registries).await?;
    contents.index.published.extend(pins);
    Ok(contents)
}

/// Adds the add-ons' images to those of the nodes. Returns the files that a plan reads, and the
/// digests of those that have none built in.
async fn add_addons(
    project: &Project,
    cache: &Cache,
    needs: &mut [Needs],
) -> Result<(Vec<Artifact>, Published)> {
    let sketch = roles::sketch(&project.inventory, &project.roles)?;
    let (cluster, mut addons) = sketch.context("the pod or service CIDR depends on node facts")?;
    let pins = cache.pin(&mut addons, &Published::new()).await?;
    let bundles = cache.bundles(&addons, &cluster).await?;
    // A host that runs no pods has no images.
    for host in needs.iter_mut().filter(|host| !host.images.is_empty()) {
        host.images.extend(bundles.iter().flat_map(|bundle| bundle.images.clone()));
    }
    let sources = || addons.iter().flat_map(|addon| &addon.sources);
    let downloads = sources().filter_map(|source| match source {
        Source::Download(artifact) => Some(artifact.clone()),
        Source::Local(_) => None,
    });
    let helm = cluster.addons.helm.filter(|_| sources().any(Source::is_chart));
    Ok((downloads.chain(helm).collect(), pins))
}

/// The credentials that `docker login` stored. Credential helpers are not consulted.
fn docker_logins() -> Result<Vec<(String, secrecy::SecretString)>> {
    let dir = env::var_os("DOCKER_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
    let dir = dir.or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(path) = dir.map(|dir| dir.join("config.json")) else { return Ok(Vec::new()) };
    let parse = |bytes: &[u8]| anyhow::Ok(serde_json::from_str(&encoding::decode(bytes)?)?);
    let config: Value = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Value::Null),
        Err(error) => Err(error.into()),
        Ok(bytes) => parse(&bytes),
    }
    .with_context(|| format!("cannot read {}", path.display()))?;
    let entries = config["auths"].as_object().into_iter().flatten();
    let basic = |entry: &Value| Some(entry["auth"].as_str().filter(|it| !it.is_empty())?.into());
    Ok(entries.filter_map(|(registry, entry)| Some((registry.clone(), basic(entry)?))).collect())
}

/// Docker may key a login by URL, and Docker Hub has several names.
fn registry_name(key: &str) -> &str {
    let address = key.split_once("://").map_or(key, |(_, rest)| rest);
    match address.split('/').next().unwrap_or(address) {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        host => host,
    }
}
