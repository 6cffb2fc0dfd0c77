//! `bootstrap bundle`: one file for a site without a way out.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use reqwest::Url;
use serde_json::Value;

use super::exit::Exit;
use super::output::words::{count, duration};
use super::output::{self, Page, Tone};
use super::project::Project;
use super::source::SourceArgs;
use crate::artifacts::{Cache, Registries, bundle};
use crate::base::encoding;
use crate::desired::addons::Source;
use crate::model::{Architecture, Artifact, Needs};
use crate::spec;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,

    /// The nodes' architectures: amd64, arm64 or both
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "amd64")]
    arch: Vec<Architecture>,

    /// Pull a registry's images from another place, or over http://; repeatable
    #[arg(long, value_name = "NAME=URL")]
    registry: Vec<String>,

    #[command(flatten)]
    source: SourceArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let start = Instant::now();
    let places = args.registry.iter().map(|text| place(text)).collect::<Result<_>>()?;
    let out = std::path::absolute(&args.out)?;
    let is_fit = !out.is_dir() && out.parent().is_some_and(|folder| folder.is_dir());
    ensure!(is_fit, "cannot write {}: name a file in a folder that exists", args.out.display());
    let project = Project::open(&args.source)?;
    let mut needs = Vec::new();
    for architecture in BTreeSet::from_iter(args.arch) {
        needs.extend(spec::needs(&project.inventory, architecture)?);
    }

    let mut registries = Registries { places, ..Registries::default() };
    let own = needs.iter().flat_map(|host| &host.logins);
    let own = own.map(|login| (login.registry.clone(), login.basic.clone()));
    for (registry, basic) in docker_logins()?.into_iter().chain(own) {
        registries.logins.insert(registry_name(&registry).into(), basic);
    }
    let cache = Cache::locate()?.showing(&output::BARS);
    let documents = add_addons(&project, &cache, &mut needs).await?;
    let contents = bundle::collect(needs, &documents, &cache, &registries).await?;
    let size = HumanBytes(contents.write(&args.out)?);

    let files = contents.index.files.values();
    let mut lines: Vec<_> =
        files.map(|file| (&file.label, HumanBytes(file.size).to_string())).collect();
    lines.sort();
    let mut page = Page::default();
    for (label, size) in &lines {
        page.add(0, Tone::Plain, format!("{size:>11}  {label}"));
    }
    output::show(&page)?;
    let (path, files, took) = (args.out.display(), count(lines.len(), "file"), start.elapsed());
    output::say(&Page::of(
        Tone::Good,
        format!("Wrote {path}: {files}, {size}, in {}.", duration(took)),
    ));
    Ok(Exit::Success)
}

/// Adds the add-ons' images to those of the nodes, and returns the files that a plan reads.
async fn add_addons(
    project: &Project,
    cache: &Cache,
    needs: &mut [Needs],
) -> Result<Vec<Artifact>> {
    let sketch = super::roles::sketch(&project.inventory, &project.roles)?;
    let (cluster, addons) = sketch.context("the networks' ranges depend on the nodes' facts")?;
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
    Ok(downloads.chain(cluster.addons.helm.filter(|_| sources().any(Source::is_chart))).collect())
}

/// The error does not repeat the text, which may hold a password.
fn place(text: &str) -> Result<(String, Url)> {
    let parse = || {
        let (name, url) = text.split_once('=')?;
        let url = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        (url.username().is_empty() && url.password().is_none()).then(|| (name.into(), url))
    };
    parse().context(
        "--registry takes a registry's name and a URL without credentials, \
         as in registry.k8s.io=https://mirror.example/k8s",
    )
}

/// What `docker login` left, unless it went to a credential helper.
fn docker_logins() -> Result<Vec<(String, secrecy::SecretString)>> {
    let folder = env::var_os("DOCKER_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = folder.or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")) else { return Ok(Vec::new()) };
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

/// Logins may be filed under a URL, and Docker Hub has several names.
fn registry_name(key: &str) -> &str {
    let address = key.split_once("://").map_or(key, |(_, rest)| rest);
    match address.split('/').next().unwrap_or(address) {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        host => host,
    }
}
