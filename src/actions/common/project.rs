//! What an action needs before it connects: a validated inventory, and a way to log in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::roles;
use crate::artifacts::bundle::OfflineBundle;
use crate::base::diagnostic::Diagnostics;
use crate::base::secret::redact;
use crate::desired::RoleCatalog;
use crate::inventory::{Inventory, Sources};
use crate::remote::ssh::{self, Arguments, Target};
use crate::spec::{self, Login};

/// A validated inventory, with the roles and add-ons beside it. Every action starts from one.
pub struct Project {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) inventory: Arc<Inventory>,
    pub(crate) roles: RoleCatalog,
    pub(crate) bundle: Option<OfflineBundle>,
    warnings: Diagnostics,
}

/// How to log in to the nodes. As in Ansible, the inventory's variables take precedence.
#[derive(Default)]
#[non_exhaustive]
pub struct Access {
    /// The user, key and passwords.
    pub login: Login,
    /// Host key checking and the connection timeout.
    pub options: ssh::Options,
    /// Extra `ssh` arguments, for hosts that have none in the inventory.
    pub arguments: Arguments,
}

impl Project {
    /// Reads and validates the inventory, without connecting. An invalid one is an error that
    /// lists every problem.
    pub fn load(sources: &Sources) -> Result<Self> {
        Self::of(Inventory::load(sources)?, sources.paths.clone())
    }

    pub(crate) fn of_text(yaml: &str) -> Result<Self> {
        Self::of(Inventory::from_yaml(yaml)?, Vec::new())
    }

    fn of(inventory: Inventory, paths: Vec<PathBuf>) -> Result<Self> {
        let inventory = spec::prepare(inventory)?;
        let report = spec::validate(&inventory);
        learn_secrets(&inventory);

        let mut problems: Diagnostics = inventory.warnings().clone();
        problems.extend(report.diagnostics);
        problems.extend(report.unbuilt);
        let roles = roles::checked(&inventory, &mut problems);
        let Some(roles) = roles.filter(|_| !problems.has_errors()) else {
            return Err(problems.into());
        };
        Ok(Self { paths, inventory, roles, bundle: None, warnings: problems })
    }

    /// Takes every binary and image from the offline bundle at `path`. The whole bundle is read
    /// now, so that a damaged one is refused before any connection.
    pub fn with_bundle(self, path: &Path) -> Result<Self> {
        Ok(Self { bundle: Some(OfflineBundle::open(path)?), ..self })
    }

    /// What validation found that is not an error.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    pub(super) fn targets(&self, access: &Access) -> Result<Vec<Target>> {
        let mut targets = spec::targets(&self.inventory, &access.login)?;
        for target in targets.iter_mut().filter(|target| target.arguments == Arguments::default()) {
            target.arguments = access.arguments.clone();
        }
        Ok(targets)
    }
}

/// Variables are evaluated on demand, so each stage may reveal new secrets.
pub(super) fn learn_secrets(inventory: &Arc<Inventory>) {
    redact::learn(spec::secrets(inventory));
    redact::learn(inventory.secrets());
}
