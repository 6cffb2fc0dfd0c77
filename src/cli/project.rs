//! An inventory that is fit to be planned: everything that is checked before connecting.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::access::Access;
use super::output::{self, Page, redact};
use super::source::SourceArgs;
use crate::artifacts::backup::{Backup, Snapshot};
use crate::artifacts::bundle::OfflineBundle;
use crate::base::diagnostic::Diagnostics;
use crate::desired::RoleCatalog;
use crate::inventory::Inventory;
use crate::remote::ssh::{Arguments, Target};
use crate::spec;

pub struct Project {
    pub paths: Vec<PathBuf>,
    pub inventory: Arc<Inventory>,
    pub roles: RoleCatalog,
    pub warnings: Page,
    pub bundle: Option<OfflineBundle>,
    /// The one that is being restored.
    pub backup: Option<Backup>,
    /// The same, once it has been fetched from its node.
    pub snapshot: OnceLock<Snapshot>,
}

impl Project {
    /// Loads the inventory and says its warnings.
    pub fn open(source: &SourceArgs) -> Result<Self> {
        let project = Self::load(source)?;
        output::say(&project.warnings);
        Ok(project)
    }

    pub fn load(source: &SourceArgs) -> Result<Self> {
        let sources = source.sources()?;
        let inventory = Inventory::load(&sources)?;
        let inventory = spec::prepare(inventory)?;
        let report = spec::validate(&inventory);
        learn_secrets(&inventory);

        let mut problems: Diagnostics = inventory.warnings().clone();
        problems.extend(report.diagnostics);
        problems.extend(report.unbuilt);
        let roles = super::roles::checked(&inventory, &mut problems);
        let Some(roles) = roles.filter(|_| !problems.has_errors()) else {
            return Err(problems.into());
        };
        let warnings = Page::of_diagnostics(problems.iter());
        Ok(Self {
            paths: sources.paths,
            inventory,
            roles,
            warnings,
            bundle: None,
            backup: None,
            snapshot: OnceLock::new(),
        })
    }

    /// Reads the whole bundle, so that a damaged one is refused before any connection.
    pub fn with_bundle(self, path: Option<&Path>) -> Result<Self> {
        Ok(Self { bundle: path.map(OfflineBundle::open).transpose()?, ..self })
    }

    pub fn targets(&self, access: &Access) -> Result<Vec<Target>> {
        let mut targets = spec::targets(&self.inventory, &access.login)?;
        for target in targets.iter_mut().filter(|target| target.arguments == Arguments::default()) {
            target.arguments = access.arguments.clone();
        }
        Ok(targets)
    }
}

/// Values are evaluated on demand, so each stage may bring new secrets to light.
pub fn learn_secrets(inventory: &Arc<Inventory>) {
    redact::learn(spec::secrets(inventory));
    redact::learn(inventory.secrets());
}
