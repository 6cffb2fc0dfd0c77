//! `bootstrap inventory`: the inventory as `ansible-inventory` prints it, and a value's origin.

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::source::SourceArgs;
use crate::inventory::{Definition, Inventory, Raw};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true))]
pub struct Args {
    /// Print all groups, hosts and variables as JSON
    #[arg(long, group = "action")]
    list: bool,

    /// Print one host's variables as JSON
    #[arg(long, group = "action", value_name = "NAME")]
    host: Option<String>,

    /// With --host: show where a variable is set, and what that overrides
    #[arg(long, conflicts_with = "list", value_name = "VARIABLE")]
    explain: Option<String>,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let inventory = Inventory::load(&args.source.sources()?)?;
    for warning in inventory.warnings().iter() {
        let _ = writeln!(io::stderr(), "{warning}");
    }
    let unknown = |host| format!("the inventory has no host `{host}`");
    let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = match (&args.host, &args.explain) {
        (None, _) => write_json(&mut output, &inventory.listing()),
        (Some(host), None) => {
            write_json(&mut output, &inventory.host_listing(host).with_context(|| unknown(host))?)
        }
        (Some(host), Some(name)) => {
            let definitions = inventory.explain(host, name).with_context(|| unknown(host))?;
            ensure!(!definitions.is_empty(), "the inventory does not set `{name}` for `{host}`");
            write_explanation(&mut output, &definitions)
        }
    };
    match written.and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

fn write_json(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(
        &mut *output,
        PrettyFormatter::with_indent(b"    "),
    ))?;
    writeln!(output)
}

fn write_explanation(output: &mut impl Write, definitions: &[Definition<'_>]) -> io::Result<()> {
    for (rank, Definition { name, origin, raw }) in definitions.iter().enumerate() {
        let value = match raw {
            Raw::Number { written, .. } => written.to_string(),
            Raw::Vault(_) => "(encrypted)".to_owned(),
            other => other.to_json().to_string(),
        };
        if rank == 0 {
            writeln!(output, "{name}: {value}\n  from {origin}")?;
        } else {
            writeln!(output, "  overrides {value} from {origin}")?;
        }
    }
    Ok(())
}
