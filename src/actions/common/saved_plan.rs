//! The format of `plan --out`: the plan as `plan --json` prints it, and the digests that tell
//! whether planning again gives the same.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::printable;
use super::private_file::write_private;
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::base::encoding;
use crate::plan::{Plan, Scope};

/// The version of the file format, which `plan --json` shares.
pub(crate) const VERSION: u32 = 1;
const MAX_MIB: u64 = 512;

/// A reviewed plan, for [`apply_saved`](crate::actions::apply_saved).
///
/// It holds digests, not steps: nothing in the file is ever executed.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedPlan {
    plan_digest: Digest,
    inventory_digest: Digest,
    inventory: Vec<PathBuf>,
    nodes: Option<BTreeSet<String>>,
    tags: Option<BTreeSet<String>>,
}

#[derive(Serialize)]
struct Written<'a, R> {
    #[serde(flatten)]
    review: &'a R,
    saved: &'a SavedPlan,
}

#[derive(Deserialize)]
struct Envelope {
    version: u32,
    saved: Option<serde_json::Value>,
}

impl SavedPlan {
    pub(crate) fn new(
        plan: &Plan,
        digest: Digest,
        paths: &[PathBuf],
        scope: &Scope,
    ) -> Result<Self> {
        let mut inventory = Vec::new();
        for path in paths {
            // As in Ansible, an inventory that is not a path is a comma-separated host list.
            let path = if path.exists() { std::path::absolute(path)? } else { path.clone() };
            ensure!(path.to_str().is_some(), "cannot save the path {path:?}: it is not UTF-8");
            inventory.push(path);
        }
        Ok(Self {
            plan_digest: plan.digest(),
            inventory_digest: digest,
            inventory,
            nodes: scope.nodes.clone(),
            tags: scope.tags.clone(),
        })
    }

    /// Writes a file that `bootstrap apply --plan` accepts. Unlike that of `bootstrap plan --out`,
    /// it does not describe the steps.
    pub fn write(&self, path: &Path) -> Result<()> {
        self.write_with(&serde_json::json!({ "version": VERSION }), path)
    }

    /// `review` gives the file's other fields, `version` among them.
    pub(crate) fn write_with(&self, review: &impl Serialize, path: &Path) -> Result<()> {
        write_private(path, &printable::json(&Written { review, saved: self })).map(drop)
    }

    /// Reads what [`write`](Self::write) or `bootstrap plan --out` wrote.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)?.take(MAX_MIB << 20).read_to_end(&mut bytes)?;
            ensure!((bytes.len() as u64) < MAX_MIB << 20, "it is {MAX_MIB} MiB or larger");
            Self::parse(&bytes)
        };
        read().with_context(|| format!("cannot use the saved plan {}", path.display()))
    }

    /// The paths of the inventory that the plan was made from.
    pub fn inventory(&self) -> &[PathBuf] {
        &self.inventory
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = |error| {
            anyhow::anyhow!("it is damaged or not a plan ({error}); save one with `plan --out`")
        };
        let text = encoding::decode(bytes)?;
        let Envelope { version, saved } = serde_json::from_str(&text).map_err(damaged)?;
        ensure!(
            version == VERSION,
            "its format has version {version}, and this bootstrap reads {VERSION}; \
             plan and apply with the same bootstrap version"
        );
        let Some(saved) = saved else {
            bail!("it lacks the digests, as the output of `plan --json` does; use `plan --out`");
        };
        serde_json::from_value(saved).map_err(damaged)
    }

    pub(crate) fn scope(&self) -> Scope {
        Scope { nodes: self.nodes.clone(), tags: self.tags.clone() }
    }

    pub(crate) fn check_inventory(&self, digest: Digest) -> Result<(), Diagnostic> {
        if digest == self.inventory_digest {
            return Ok(());
        }
        Err(Diagnostic::error("the inventory has changed since the plan was saved")
            .hint("plan again; if the plan was made with -e, give the same values here"))
    }

    pub(crate) fn check_plan(&self, plan: &Plan) -> Result<(), Diagnostic> {
        if plan.digest() == self.plan_digest {
            return Ok(());
        }
        Err(Diagnostic::error("the nodes have changed since the plan was saved").hint(
            "plan again; a plan also goes stale once it is applied, or if bootstrap is upgraded",
        ))
    }
}
