//! Loads add-on sources: plain manifests, and charts through `helm template`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use futures::future::{try_join, try_join_all};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Cache, blocking};
use crate::base::diagnostic::Diagnostic;
use crate::desired::addons::{Addon, Source};
use crate::desired::objects::ManifestSet;
use crate::inventory;
use crate::k8s::object::ObjectId;
use crate::k8s::yaml;
use crate::model::Cluster;

impl Source {
    pub fn is_chart(&self) -> bool {
        let is_archive = |name: &str| name.ends_with(".tgz") || name.ends_with(".tar.gz");
        match self {
            Self::Download(artifact) => is_archive(&artifact.label),
            Self::Local(path) => path.is_dir() || is_archive(&path.to_string_lossy()),
        }
    }
}

impl Cache {
    pub async fn bundles(
        &self,
        addons: &[Addon],
        cluster: &Cluster,
    ) -> Result<Vec<ManifestSet>, Diagnostic> {
        let bundle = async |addon: &Addon| {
            let reads = addon.sources.iter().map(|source| self.objects(addon, source, cluster));
            addon
                .assemble(try_join_all(reads).await.map_err(|error| addon.problem(error))?.concat())
        };
        try_join_all(addons.iter().map(bundle)).await
    }

    async fn objects(
        &self,
        addon: &Addon,
        source: &Source,
        cluster: &Cluster,
    ) -> Result<Vec<Value>> {
        let (path, label) = match source {
            Source::Download(artifact) => {
                (self.fetch(artifact).await?.path, artifact.label.clone())
            }
            Source::Local(path) => (path.clone(), path.display().to_string()),
        };
        let objects = match source.is_chart() {
            true => self.chart(addon, &path, cluster).await,
            false => blocking(move || yaml::objects(&inventory::read_text(&path)?)).await,
        };
        objects.with_context(|| format!("reading {label}"))
    }

    /// Renders twice to reject a chart that generates passwords or certificates: every apply would
    /// change it.
    async fn chart(&self, addon: &Addon, chart: &Path, cluster: &Cluster) -> Result<Vec<Value>> {
        let home = tempfile::tempdir()?;
        let helm = self.helm(cluster, home.path()).await?;
        let render = || render(&helm, home.path(), addon, chart, cluster);
        let (objects, again) = try_join(render(), render()).await?;
        if let Some((object, _)) = objects.iter().zip(&again).find(|(one, other)| one != other) {
            bail!(
                "the chart renders {} differently each time; set its generated values explicitly",
                ObjectId::of(object)
            );
        }
        Ok(objects.into_iter().filter(is_for_install).collect())
    }

    /// Prefers the pinned helm release for this platform, so that all operators get the same plan.
    async fn helm(&self, cluster: &Cluster, dir: &Path) -> Result<PathBuf> {
        let Some(release) = &cluster.addons.helm else { return Ok("helm".into()) };
        let files = self.unpack(&self.fetch(release).await?).await?;
        let binary =
            files.get("helm").with_context(|| format!("no helm binary in {}", release.label))?;
        let link = dir.join("helm");
        std::fs::set_permissions(
            &binary.path,
            std::os::unix::fs::PermissionsExt::from_mode(0o555),
        )?;
        std::os::unix::fs::symlink(std::path::absolute(&binary.path)?, &link)?;
        Ok(link)
    }
}

/// helm is isolated from the operator's kubeconfig, plugins and settings. Values may be secret, so
/// they go through stdin.
async fn render(
    helm: &Path,
    home: &Path,
    addon: &Addon,
    chart: &Path,
    cluster: &Cluster,
) -> Result<Vec<Value>> {
    let mut child = Command::new(helm)
        .args(["template", "--include-crds", "--skip-tests", "--values", "-"])
        .arg(format!("--namespace={}", addon.namespace))
        .arg(format!("--kube-version={}", cluster.kube_version))
        .args(["--", &addon.chart_name])
        .arg(std::path::absolute(chart)?)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("HOME", home)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .context(
            "cannot run helm; for this platform or `helm_version`, it must be installed on PATH",
        )?;
    let mut input = child.stdin.take().expect("it is piped");
    // If helm exits before reading the values, its stderr has the better error.
    let _ = input.write_all(addon.values.to_string().as_bytes()).await;
    drop(input);
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    blocking(move || yaml::objects(&String::from_utf8_lossy(&output.stdout))).await
}

/// Install hooks are applied as ordinary objects. Other hooks would never fire, so they are
/// dropped.
fn is_for_install(object: &Value) -> bool {
    let hooks = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
    hooks.is_none_or(|hooks| hooks.split(',').any(|hook| hook.trim().ends_with("-install")))
}
