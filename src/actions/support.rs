//! `bootstrap support`: one archive for a bug report. A part that fails is replaced by its error.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::common::event::Proposal;
use super::common::outcome::Outcome;
use super::common::printable::{self, error_text};
use super::common::private_file::write_private_bytes;
use super::common::project::Project;
use super::common::session::Session;
use super::common::ui::Ui;
use super::logs;
use super::status::health::Health;
use crate::base::secret::redact;
use crate::desired::kubeadm;
use crate::k8s::encryption::EncryptionConfig;
use crate::observe::{self, Question};
use crate::plan::{self, Scope};
use crate::remote::fleet::Fleet;
use crate::remote::{self, scripts};
use crate::state::Survey;

/// File contents, by path in the archive.
type Files = BTreeMap<String, String>;

/// Renders the archive's `plan.txt` and `status.txt`.
pub(crate) struct Renderer {
    pub plan: fn(Proposal<'_>) -> String,
    pub status: fn(&Health) -> String,
}

/// Writes the nodes' logs and manifests, the status and the plan to a `.tar.gz` file.
pub(crate) async fn support(
    project: &Project,
    path: &Path,
    renderer: &Renderer,
    ui: &dyn Ui,
) -> Result<Outcome> {
    let session = Session::open(project, ui).await?;
    // Taken before the survey: the logs of a node that it sets aside matter most.
    let fleet = session.fleet();
    let (survey, files) = futures::join!(session.survey(), node_files(&fleet));
    let mut files = files?;
    match survey {
        Ok(survey) => files.extend(cluster_files(&survey, renderer)),
        Err(error) => _ = files.insert("error.txt".into(), error_text(&error)),
    }
    files.insert("version.txt".into(), format!("bootstrap {}\n", env!("CARGO_PKG_VERSION")));
    files.insert("warnings.txt".into(), printable::text_of(project.warnings()));
    write_private_bytes(path, &archive(&files)?)?;
    Ok(Outcome::Unreachable.when(!session.fleet().unreachable.is_empty()))
}

fn cluster_files(survey: &Survey, renderer: &Renderer) -> Files {
    let (cluster, mut files) = (&survey.desired.cluster, Files::new());
    for (name, state) in &survey.observed.nodes {
        let encryption = state
            .text(&kubeadm::encryption_path(cluster))
            .and_then(|it| EncryptionConfig::parse(it).ok());
        redact::learn(encryption.into_iter().flat_map(|(_, keys)| keys.into_values()));
        for pod in survey.desired.setups[name].pods.keys() {
            let manifest = state.text(&pod.manifest_path(cluster));
            files.extend(
                manifest.map(|text| (format!("nodes/{name}/manifest-{pod}.yaml"), text.into())),
            );
        }
    }
    let plan = plan::plan(&survey.desired, &survey.observed, &Scope::default());
    if let Ok(plan) = &plan {
        files.insert("plan.txt".into(), (renderer.plan)(Proposal::new(plan, survey)));
    }
    let health = Health::new(survey, plan.map_err(Into::into));
    files.insert("status.txt".into(), (renderer.status)(&health));
    files.insert("status.json".into(), printable::json(&health));
    files
}

async fn node_files(fleet: &Fleet) -> Result<Files> {
    let question = |name: &str| {
        let mut script = logs::base_script();
        script.code(scripts::SUPPORT).call("collect", [name]);
        Question { script, slowness: 4 }
    };
    let parse = |node: &str, answer: &str| {
        let parts = remote::lines(answer).filter(|line| line.len() == 2 && !line[1].is_empty());
        let parts = parts.filter(|line| !line[0].contains('/'));
        parts
            .map(|line| Ok((format!("nodes/{node}/{}", line[0]), remote::decode_text(line[1])?)))
            .collect()
    };
    let answers =
        observe::ask_all::<Files>(fleet, fleet.connections.keys(), question, parse).await?;
    let failures = answers
        .unreachable
        .into_iter()
        .map(|(node, cause)| (format!("nodes/{node}/error.txt"), cause));
    Ok(answers.nodes.into_values().flatten().chain(failures).collect())
}

/// Redaction happens here, as the last step, because only now is every secret known.
fn archive(files: &Files) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, text) in files {
        let (text, mut header) = (redact::redact(text), tar::Header::new_gnu());
        header.set_size(text.len() as u64);
        header.set_mode(0o600);
        header.set_mtime(SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
        archive.append_data(&mut header, format!("support/{path}"), text.as_bytes())?;
    }
    Ok(archive.into_inner()?.finish()?)
}
