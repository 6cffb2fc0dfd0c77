//! `bootstrap init`: a starter inventory from a list of addresses.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::output::{self, Page, Tone};
use crate::inventory::Inventory;
use crate::{model, spec};

#[derive(clap::Args)]
pub struct Args {
    /// The machines, control-plane nodes first: ADDRESS, or NAME=ADDRESS
    #[arg(required = true, value_name = "MACHINE", value_delimiter = ',', value_parser = machine)]
    machines: Vec<Machine>,
    /// Number of control-plane nodes [default: 3, or 1 with fewer than 3 machines]
    #[arg(long, value_name = "N")]
    control_plane: Option<usize>,
    /// VIP for a highly available API server: a free address in the control plane's subnet
    #[arg(long, value_name = "ADDRESS")]
    endpoint: Option<IpAddr>,
    /// SSH user
    #[arg(short, long, value_name = "NAME", value_parser = plain)]
    user: Option<String>,
    /// Write a new file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Clone)]
struct Machine {
    name: Option<String>,
    address: String,
}

fn machine(text: &str) -> Result<Machine> {
    let (name, address) = text.split_once('=').map_or((None, text), |(name, it)| (Some(name), it));
    let address = plain(address)?;
    let is_host_name =
        !address.contains([':', '@']) && address.contains(|it: char| it.is_ascii_alphabetic());
    ensure!(
        is_host_name || address.parse::<IpAddr>().is_ok(),
        "it is neither an IP address nor a host name; a user goes in --user, a port in ssh's config"
    );
    Ok(Machine { name: name.map(plain).transpose()?, address })
}

/// Rejects characters that the inventory could read as a Jinja template or a host range.
pub fn plain(text: &str) -> Result<String> {
    let text = text.trim();
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-:@".contains(it);
    ensure!(!text.is_empty() && text.chars().all(is_plain), "use letters, digits and `._-:@`");
    Ok(text.into())
}

pub fn run(args: Args) -> Result<()> {
    let text = args.inventory()?;
    let problems = match Inventory::from_yaml(&text).and_then(spec::prepare) {
        Ok(inventory) => spec::validate(&inventory).diagnostics,
        Err(problems) => problems,
    };
    if problems.has_errors() {
        let lines = Vec::from_iter(problems.iter().map(|it| it.message.as_str()));
        bail!("these machines do not form a valid cluster: {}", lines.join("; "));
    }
    match &args.out {
        Some(path) => create(path, &text, "plan"),
        None => output::print(&text),
    }
}

/// Writes a new inventory, and names the command to run on it `next`.
pub fn create(path: &Path, text: &str, next: &str) -> Result<()> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot create {}", path.display()))?;
    let file = shell_words::quote(&path.to_string_lossy()).into_owned();
    let advice = format!("Wrote {file}. Review it, then run `bootstrap {next} -i {file}`.");
    output::say(&Page::of(Tone::Good, advice));
    Ok(())
}

impl Args {
    fn inventory(&self) -> Result<String> {
        let total = self.machines.len();
        let servers = self.control_plane.unwrap_or(if total < 3 { 1 } else { 3 });
        ensure!(
            servers % 2 == 1 && servers <= total,
            "--control-plane must be an odd number, for etcd's quorum, and at most {total}"
        );
        let host = |(index, machine): (usize, &Machine)| {
            let default_name = match index.checked_sub(servers) {
                None => format!("cp{}", index + 1),
                Some(worker) => format!("w{}", worker + 1),
            };
            (machine.name.clone().unwrap_or(default_name), machine.address.clone())
        };
        let hosts = Vec::from_iter(self.machines.iter().enumerate().map(host));
        let (names, addresses): (Vec<_>, Vec<_>) = hosts.iter().cloned().unzip();
        for words in [&names, &addresses] {
            let mut seen = HashSet::new();
            let twice = words.iter().find(|word| !seen.insert(word.to_lowercase()));
            twice.map_or(Ok(()), |word| Err(anyhow!("{word} is given twice")))?;
        }
        let (control_plane, others) = names.split_at(servers);

        let mut templates = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
        templates.set_syntax(syntax?);
        templates.add_filter("word", word);
        let values = context! {
            kube_version => model::compatibility::DEFAULT_KUBERNETES.to_string(),
            hosts => Serde(&hosts),
            control_plane => Serde(control_plane),
            workers => Serde(if others.is_empty() { control_plane } else { others }),
            pods => if total <= 64 { "10.233.64.0/18" } else { "10.128.0.0/10" },
            user => Serde(&self.user),
            endpoint => Serde(self.endpoint),
        };
        Ok(templates.render_str(include_str!("init.yaml.j2"), values)?)
    }
}

/// Quotes `text`, unless YAML is sure to read it as a plain string.
fn word(text: &str) -> String {
    let is_name = text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.ends_with(|it: char| it.is_ascii_digit())
        && !text.contains(':');
    let is_bare = is_name || text.parse::<std::net::Ipv4Addr>().is_ok();
    if is_bare { text.into() } else { format!("\"{text}\"") }
}
