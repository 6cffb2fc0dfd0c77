//! The step that brings one etcd member up to date, as a static pod or under systemd.

use crate::base::diagnostic::Diagnostic;
use crate::desired::Component::Etcd;
use crate::desired::{BuiltInRole, kubeadm, urls};
use crate::k8s::flags::FlagEdits;
use crate::model::BuiltInUnit;
use crate::plan::apply::pods::{self, StaticPods};
use crate::plan::apply::role;
use crate::plan::builder::{Builder, PendingStep};
use crate::plan::files::write_own;
use crate::plan::view::{NodeView, View};
use crate::plan::{Action, Class, Detail, Disruption, Operation, Recovery, ServiceAction, Step};

pub const INITIAL_ENV: &str = "/etc/etcd-initial.env";
const CLUSTER_FLAG: &str = "initial-cluster";
const STATE_FLAG: &str = "initial-cluster-state";

/// How a member without data finds its cluster.
pub struct Initial {
    /// Names and peer URLs.
    pub members: Vec<(String, String)>,
    pub new_cluster: bool,
}

impl Initial {
    /// With these, a member that has lost its data can neither start a new cluster nor join one.
    fn dead_end(node: NodeView<'_>) -> Self {
        let itself = (node.spec.etcd_name.clone(), urls::etcd_peer(node.spec));
        Self { members: vec![itself], new_cluster: false }
    }

    fn environment(&self) -> String {
        let (cluster, state) = self.values();
        format!("ETCD_INITIAL_CLUSTER={cluster}\nETCD_INITIAL_CLUSTER_STATE={state}\n")
    }

    fn values(&self) -> (String, &'static str) {
        let members: Vec<_> =
            self.members.iter().map(|(name, url)| format!("{name}={url}")).collect();
        (members.join(","), if self.new_cluster { "new" } else { "existing" })
    }
}

pub fn all_members(view: View<'_>, new_cluster: bool) -> Initial {
    let members = view
        .cluster
        .etcd_nodes()
        .map(|node| (node.etcd_name.clone(), urls::etcd_peer(node)))
        .collect();
    Initial { members, new_cluster }
}

/// The step that brings the member up to date. `initial` is for a member without data.
pub fn member_step<'a>(
    view: View<'a>,
    builder: &mut Builder,
    pods: &mut StaticPods<'_>,
    node: NodeView<'a>,
    initial: Option<Initial>,
) -> Result<PendingStep<'a>, Diagnostic> {
    let mut pending = match node.setup.built_in(BuiltInRole::Etcd) {
        Some(role) => {
            let mut pending = role::pending_step(view, builder, pods.role_steps, node, role)?;
            initial.inspect(|initial| start_without_data(&mut pending.step, initial));
            pending
        }
        None => {
            let restart =
                initial.as_ref().filter(|initial| !initial.new_cluster).map(|_| "etcd has no data");
            let flags = initial_flags(view, node, initial);
            let mut pending = pods::update_step(
                view,
                pods,
                node,
                Etcd,
                flags,
                pods::empty_step(node, Etcd),
                restart,
            );
            permit_start(view, node, &mut pending);
            pending
        }
    };
    if let Some(disruption) = &mut pending.step.disruption {
        *disruption = Disruption { class: Class::EtcdMember, repair: !node.is_healthy(Etcd) };
    }
    if !node.state.etcd_data {
        pending.step.undo = None;
    }
    Ok(pending)
}

/// Creates the start permit just before the manifest is written, so an old manifest cannot use it.
fn permit_start(view: View<'_>, node: NodeView<'_>, pending: &mut PendingStep<'_>) {
    let (path, step) = (kubeadm::start_permit(view.cluster), &mut pending.step);
    if node.state.files.contains_key(&path) {
        return;
    }
    step.reason("a file is missing");
    step.change(Action::Create, &path, Detail::None);
    let before_last = step.operations.len().saturating_sub(1);
    step.operations.insert(before_last, Recovery::PermitStart { path }.into());
}

/// etcd ignores these flags once it has data, so an existing member keeps its current values.
fn initial_flags(view: View<'_>, node: NodeView<'_>, initial: Option<Initial>) -> FlagEdits {
    let manifest = node.state.text(&Etcd.manifest_path(view.cluster)).filter(|_| initial.is_none());
    let (cluster, state) = initial.unwrap_or_else(|| all_members(view, false)).values();
    let flag = |name: &str, value: &str| {
        (
            name.into(),
            Some(manifest.and_then(|text| FlagEdits::value(text, name)).unwrap_or(value).into()),
        )
    };
    FlagEdits([flag(CLUSTER_FLAG, &cluster), flag(STATE_FLAG, state)].into())
}

/// Makes the step of a member under systemd (re)start it with these peers.
fn start_without_data(step: &mut Step, initial: &Initial) {
    let text = initial.environment();
    step.reason("etcd has no data");
    step.change(
        Action::Create,
        INITIAL_ENV,
        Detail::Text { before: "".into(), after: text.as_str().into() },
    );
    step.operations.insert(0, write_own(INITIAL_ENV, text));
    let restart = Operation::on_unit(BuiltInUnit::Etcd, ServiceAction::Restart);
    if !step.operations.contains(&restart) {
        step.change(Action::Restart, "service etcd", Detail::None);
        step.operations.push(restart);
    }
}

/// For a member under systemd. A stacked one has its `kubeadm::start_permit` instead.
pub fn forbid_new_cluster(node: NodeView<'_>) -> Option<Operation> {
    node.setup
        .built_in(BuiltInRole::Etcd)
        .map(|_| write_own(INITIAL_ENV, Initial::dead_end(node).environment()))
}
