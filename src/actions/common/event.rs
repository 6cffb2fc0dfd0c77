//! What an action reports while it runs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::tally::Tally;
use crate::execute::{self, Report};
use crate::model::Cni;
use crate::model::switch::Progress;
use crate::plan::Plan;
use crate::state::{Evictions, Survey};

/// A plan, and the state that it was made from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// The steps and their order.
    pub plan: &'a Plan,
    /// The desired and the observed cluster.
    pub survey: &'a Survey,
    /// What the plan's drains would evict, if it has any and the API was asked.
    pub(crate) evictions: Option<&'a anyhow::Result<Evictions>>,
}

impl<'a> Proposal<'a> {
    pub(crate) fn new(plan: &'a Plan, survey: &'a Survey) -> Self {
        Self { plan, survey, evictions: None }
    }
}

/// An action's progress, for [`Ui::report`](crate::actions::Ui::report).
#[non_exhaustive]
pub enum Event<'a> {
    /// The action is about to connect to the nodes.
    Connecting,
    /// Every connection attempt has ended.
    Connected {
        /// How many hosts answered.
        hosts: usize,
        /// How long that took.
        took: Duration,
    },
    /// The nodes that are set aside, each with the cause. The map may be empty.
    Unreachable(&'a BTreeMap<String, String>),
    /// The nodes' state has been read, or reading it has failed.
    Surveyed {
        /// How long that took.
        took: Duration,
    },
    /// A plan was made only to be compared: for drift, or with a saved plan that it differs from.
    Compared(Proposal<'a>),
    /// The plan's first step is about to start.
    PlanStarted(&'a Plan),
    /// A step has started or finished.
    Step {
        /// The plan that `event` refers to.
        plan: &'a Plan,
        /// Which step, and its result.
        event: &'a execute::Event,
        /// The time since the action began to connect.
        elapsed: Duration,
    },
    /// No step of the plan is running any more.
    PlanEnded {
        /// The plan that `report` refers to.
        plan: &'a Plan,
        /// Each step's result.
        report: &'a Report,
    },
    /// The summary that follows [`PlanEnded`](Self::PlanEnded).
    Summary {
        /// The steps, by result.
        tally: &'a Tally<'a>,
        /// The action's time so far, without the wait for confirmation.
        took: Duration,
    },
    /// Something that the user should read.
    Notice(Notice<'a>),
}

/// A message for the user. Its [`Display`](fmt::Display) is the text that `bootstrap` prints.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// The action was interrupted, and waits for the steps that are running.
    Stopping,
    /// A safety rule kept changes out of the plan.
    HeldBack,
    /// A kubeconfig was written to this file.
    KubeconfigWritten(&'a Path),
    /// A client certificate was issued.
    CertificateIssued {
        /// Its common name.
        user: &'a str,
        /// When it expires.
        until: SystemTime,
    },
    /// The first plan of a restore or rollback did not finish.
    RestoreIncomplete,
    /// etcd's data is restored. The plan that starts the cluster follows.
    DataRestored,
    /// The cluster needs no adoption.
    AlreadyAdopted,
    /// The adoption has finished.
    Adopted,
    /// The cluster already runs this CNI.
    CniUnchanged(&'a Cni),
    /// A CNI switch has stopped partway.
    CniSwitchStopped(&'a Progress),
}

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stopping => {
                f.write_str("Waiting for running steps. Interrupt again to stop at once.")
            }
            Self::HeldBack => f.write_str("A safety rule held changes back: see the plan's notes."),
            Self::KubeconfigWritten(path) => write!(f, "Wrote a kubeconfig to {}.", path.display()),
            Self::CertificateIssued { user, until } => write!(
                f,
                "The certificate of {user} cannot be revoked before it expires at {}. To take its \
                 rights away, delete its RBAC bindings.",
                humantime::format_rfc3339_seconds(*until)
            ),
            Self::RestoreIncomplete => f.write_str("The restore is not complete; run it again."),
            Self::DataRestored => f.write_str(
                "The data is restored, and the cluster is stopped. From here, `apply` can finish.",
            ),
            Self::AlreadyAdopted => f.write_str("bootstrap already manages this cluster."),
            Self::Adopted => f.write_str("Adopted. Review `bootstrap plan`, and then apply."),
            Self::CniUnchanged(cni) => write!(f, "The cluster already runs {cni}."),
            Self::CniSwitchStopped(Progress { from, to, phase, .. }) => write!(
                f,
                "The switch stopped at {phase}. To resume, run `bootstrap cni switch --to {to}`. \
                 To go back, set {from} in the inventory and switch to that."
            ),
        }
    }
}
