//! `bootstrap support`: one file for a bug report. Whatever fails, its error takes its place.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::access::AccessArgs;
use super::exit::Exit;
use super::output::{self, Page, Tone, redact};
use super::project::Project;
use super::review::Depth;
use super::session::{Proposal, Session};
use super::source::SourceArgs;
use super::status::Health;
use crate::desired::kubeadm;
use crate::k8s::encryption::EncryptionConfig;
use crate::observe::{self, Question};
use crate::plan::Scope;
use crate::remote;
use crate::remote::fleet::Fleet;
use crate::remote::scripts;
use crate::state::Survey;

/// By path in the archive.
type Files = BTreeMap<String, String>;

#[derive(clap::Args)]
pub struct Args {
    /// The .tar.gz file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let session = Session::open("support", Project::open(&args.source)?, &args.access).await?;
    // The logs of a node that the survey sets aside are the ones that matter most.
    let fleet = session.fleet();
    let (survey, of_nodes) = futures::join!(session.survey(), of_nodes(&fleet));
    let mut files = of_nodes?;
    match survey {
        Ok(survey) => files.extend(of_cluster(&survey)),
        Err(error) => _ = files.insert("error.txt".into(), Page::of_error(&error).render(false)),
    }
    files.insert("version.txt".into(), format!("bootstrap {}\n", env!("CARGO_PKG_VERSION")));
    files.insert("warnings.txt".into(), session.project.warnings.render(false));
    output::write_private_bytes(&args.out, &archive(&files)?)?;
    let text = format!(
        "Wrote {}. It holds names and addresses; read it before you share it.",
        args.out.display()
    );
    output::say(&Page::of(Tone::Good, text));
    Ok(Exit::Unreachable.when(!session.fleet().unreachable.is_empty()))
}

fn of_cluster(survey: &Survey) -> Files {
    let (cluster, mut files) = (&survey.desired.cluster, Files::new());
    for (name, state) in &survey.observed.nodes {
        let form = state
            .text(&kubeadm::encryption_path(cluster))
            .and_then(|it| EncryptionConfig::parse(it).ok());
        redact::learn(form.into_iter().flat_map(|(_, keys)| keys.into_values()));
        for pod in survey.desired.setups[name].pods.keys() {
            let manifest = state.text(&pod.manifest_path(cluster));
            files.extend(
                manifest.map(|text| (format!("nodes/{name}/manifest-{pod}.yaml"), text.into())),
            );
        }
    }
    let proposal = Proposal::new(survey, &Scope::default());
    if let Ok(proposal) = &proposal {
        files.insert("plan.txt".into(), proposal.review.page(Depth::Everything).render(false));
    }
    let health = Health::new(survey, proposal);
    files.insert("status.txt".into(), health.page().render(false));
    files.insert("status.json".into(), output::json(&health));
    files
}

async fn of_nodes(fleet: &Fleet) -> Result<Files> {
    let question = |name: &str| {
        let mut script = super::logs::library();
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

/// All is redacted here, last, when every secret is known.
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
