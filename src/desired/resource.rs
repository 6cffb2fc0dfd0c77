//! What a role asks of one node, with every template filled in.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::text::Text;
use crate::model::Artifact;

#[derive(Clone, Debug)]
pub struct Role {
    pub name: String,
    /// Roles that come first on a node that has them.
    pub after: Vec<String>,
    /// Whether it waits until the nodes are Ready and DNS answers.
    pub late: bool,
    pub rollout: Rollout,
    pub resources: Vec<Resource>,
}

/// How restarts are spread over a running cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rollout {
    /// One canary node, then the rest in batches.
    #[default]
    Batches,
    /// One node at a time, the VIP holder last.
    LoadBalancer,
    /// The role runs an etcd member, so quorum decides.
    Etcd,
}

#[derive(Clone, Debug)]
pub enum Resource {
    Package(String),
    Directory {
        path: String,
        mode: Mode,
    },
    File(File),
    /// Lines between markers in a file that others write to as well.
    Block {
        path: String,
        content: Text,
    },
    Binaries(Binaries),
    Images(Artifact),
    Sysctl {
        key: String,
        value: String,
    },
    Command(Command),
    Service(Service),
    Pod(Pod),
    /// Sets a non-root owner on a file or directory that bootstrap writes.
    Owner {
        path: String,
        user: String,
    },
}

impl Resource {
    pub fn owner(&self) -> Option<(&str, &str)> {
        let Self::Owner { path, user } = self else { return None };
        Some((path, user))
    }

    /// The path and text of a long block, or of a long file with a line for each node. Every node
    /// has the same one, so a node that has it as it should be does not send it.
    pub fn table(&self) -> Option<(&str, &Text)> {
        const FILES: [&str; 2] = ["/etc/bootstrap/hosts", "/etc/bootstrap/routes"];
        const MIN_BYTES: usize = 4096;
        let (path, content) = match self {
            Self::File(File { path, content, .. }) if FILES.contains(&&**path) => (path, content),
            Self::Block { path, content } => (path, content),
            _ => return None,
        };
        (content.len() >= MIN_BYTES).then_some((path, content))
    }

    pub(super) fn content_mut(&mut self) -> Option<&mut Text> {
        match self {
            Self::File(File { content, .. }) | Self::Block { content, .. } => Some(content),
            _ => None,
        }
    }
}

/// A static pod with one container of the same name. Its manifest is one of the role's files.
#[derive(Clone, Debug)]
pub struct Pod {
    pub name: String,
    pub manifest: String,
    /// Succeeds while the pod does its job.
    pub check: Option<String>,
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: String,
    pub mode: Mode,
    pub content: Text,
    /// Stays on the node when no role asks for it any more.
    pub keep: bool,
}

impl File {
    pub fn new(path: impl Into<String>, mode: Mode, content: impl Into<Text>) -> Self {
        Self { path: path.into(), mode, content: content.into(), keep: false }
    }

    /// A command that runs once for each new content of the file, and again if it failed.
    pub(super) fn activation(&self, command: &str) -> Command {
        let path = crate::base::shell::quote(&self.path);
        let digest = self.content.digest();
        Command {
            name: format!("activate {}", self.path),
            run: format!(
                "expect_file {path} {digest}\n{{ {command}\n}} || exit\nnote_activated {path}"
            ),
            unless: format!("is_activated {path} {digest}"),
        }
    }
}

/// Permission bits. Files belong to root unless a role sets an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Mode(pub u32);

impl Mode {
    pub const PRIVATE: Self = Self(0o600);
    pub const PUBLIC: Self = Self(0o644);
    pub const EXECUTABLE: Self = Self(0o755);
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

/// Binaries that come from one download.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Binaries {
    pub name: String,
    pub artifact: Artifact,
    pub placement: Placement,
}

impl Binaries {
    /// The digest that a node's receipt must have for the binaries to count as installed.
    pub fn source(&self) -> Digest {
        Digest::of_data(&(self.artifact.digest, &self.placement))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Placement {
    /// The download is the binary itself.
    File(String),
    /// The download is an archive. The files in `only`, or all if it is empty, go into a directory.
    Unpack { folder: String, only: BTreeSet<String> },
}

#[derive(Clone, Debug)]
pub struct Command {
    /// What the command achieves, for plans.
    pub name: String,
    pub run: String,
    /// Succeeds if there is nothing to do. Must not change the node.
    pub unless: String,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub name: String,
    /// Files that the service reads only when it starts.
    pub inputs: Vec<String>,
    /// Whether a reload is enough to pick up changed inputs.
    pub reload: bool,
    /// Must succeed before the service is (re)started.
    pub validate: Option<String>,
    /// Succeeds while the service does its job. Must not change the node.
    pub check: Option<String>,
}
