//! `bootstrap bundle`: an offline bundle for air-gapped installs.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use reqwest::Url;

use super::exit::Exit;
use super::output::words::{count, duration};
use super::output::{self, Page, Tone};
use super::source::SourceArgs;
use crate::actions;
use crate::artifacts::Cache;
use crate::model::Architecture;

#[derive(clap::Args)]
pub struct Args {
    /// The bundle file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,

    /// The nodes' architectures: amd64, arm64 or both
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "amd64")]
    arch: Vec<Architecture>,

    /// Pull a registry's images from a mirror, which may be http://; repeatable
    #[arg(long, value_name = "NAME=URL")]
    registry: Vec<String>,

    #[command(flatten)]
    source: SourceArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let start = Instant::now();
    let mirrors = args.registry.iter().map(|text| parse_mirror(text)).collect::<Result<_>>()?;
    let out = std::path::absolute(&args.out)?;
    let is_valid = !out.is_dir() && out.parent().is_some_and(|dir| dir.is_dir());
    ensure!(is_valid, "cannot write {}: name a file in an existing directory", args.out.display());
    let (project, _) = args.source.load()?;
    let cache = Cache::locate()?.showing(&output::BARS);
    let contents = actions::bundle::collect(&project, args.arch, mirrors, &cache).await?;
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

/// The error does not repeat the text, which may hold a password.
fn parse_mirror(text: &str) -> Result<(String, Url)> {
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
