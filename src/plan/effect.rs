//! Classifies each operation by its effect, which the linter and the planners rely on. The match is
//! exhaustive, so a new operation does not compile until it is classified.

use super::safety::Service;
use super::{Lifecycle, Operation, Recovery, ServiceAction, Step, SwitchOperation};
use crate::desired::{Binaries, Component};
use crate::model::{Cluster, Node};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect<'a> {
    /// Reads or waits, or works on the operator's machine.
    Nothing,
    /// Fails unless the component on this node may stop now.
    Guards(Component),
    /// Succeeds only once the component on this node is healthy.
    Proves(Component),
    /// Changes the node without stopping any cluster component.
    ChangesNode,
    /// Writes or removes a file. kubelet stops a static pod if that is its manifest.
    ChangesFile(&'a str),
    Installs(&'a Binaries),
    /// Restarts or permanently stops a systemd unit.
    StopsUnit(&'a str),
    StopsPod(Component),
    /// Reboots the node.
    StopsMachine,
    /// Permanently stops the node's API server and load balancer.
    Withdraws,
    /// A part of a restore: the control plane stops on all nodes together.
    Halts,
    Wipes,
    SavesSnapshot,
    MovesLeader,
    /// The etcd member serves no requests meanwhile.
    PausesEtcd,
    ChangesMembership,
    /// Changes etcd's data or alarms directly, bypassing the API server.
    ChangesEtcd,
    ChangesObjects,
}

impl Operation {
    pub(crate) fn effect(&self) -> Effect<'_> {
        use Effect::*;
        match self {
            Self::Download(_)
            | Self::CreateRoot(_)
            | Self::LoadRoot { .. }
            | Self::CreateKey(_)
            | Self::LoadKeys { .. }
            | Self::AwaitService { .. }
            | Self::AwaitRolePod { .. }
            | Self::AwaitEndpoint
            | Self::AwaitRollout(_)
            | Self::AwaitCondition { .. }
            | Self::AwaitReady { .. } => Nothing,
            Self::RequireOthers { component, .. } => Guards(*component),
            Self::AwaitHealthy(component) => Proves(*component),
            Self::Upload { .. }
            | Self::ImportImages(_)
            | Self::InstallPackages(_)
            | Self::MakeDirectory { .. }
            | Self::SetMode { .. }
            | Self::SetOwner { .. }
            | Self::KeepOriginals(_)
            | Self::Issue(_)
            | Self::SetSysctl { .. }
            | Self::Run(_)
            | Self::ReloadSystemd
            | Self::StopRolePod { .. }
            | Self::RenderManifests(_) => ChangesNode,
            Self::WriteFile { path, .. } | Self::Remove { path } => ChangesFile(path),
            Self::Install { binaries, .. } => Installs(binaries),
            Self::Service { name, action } => match action {
                ServiceAction::Restart | ServiceAction::Retire => StopsUnit(name),
                ServiceAction::Enable | ServiceAction::Reload => ChangesNode,
            },
            Self::StopPod(component) => StopsPod(*component),
            Self::HandOverLeadership => MovesLeader,
            Self::SnapshotEtcd => SavesSnapshot,
            Self::RemoveMember { .. } | Self::AddLearner { .. } | Self::PromoteLearner { .. } => {
                ChangesMembership
            }
            Self::PrepareJoins
            | Self::ApplyObjects(_)
            | Self::DeleteObjects(_)
            | Self::PatchObject { .. }
            | Self::CheckNetwork(_)
            | Self::ApproveServing { .. }
            | Self::RewriteObjects(_)
            | Self::UpdateNode(_) => ChangesObjects,
            Self::Recovery(recovery) => match recovery {
                Recovery::OpenBackup { .. } | Recovery::FetchSnapshot { .. } => Nothing,
                Recovery::SendSnapshot { .. }
                | Recovery::SalvageData { .. }
                | Recovery::Unpack(_)
                | Recovery::PermitStart { .. } => ChangesNode,
                Recovery::CopyFile { to, .. } => ChangesFile(to),
                Recovery::SaveSnapshot { .. } => SavesSnapshot,
                Recovery::Halt => Halts,
                Recovery::SwapData { .. } => ChangesEtcd,
            },
            Self::Switch(operation) => match operation {
                SwitchOperation::Answer
                | SwitchOperation::AwaitNoPods(_)
                | SwitchOperation::AwaitConfiguration(_) => Nothing,
                SwitchOperation::Clean { .. } | SwitchOperation::RenewSandboxes => ChangesNode,
                SwitchOperation::Hold(_)
                | SwitchOperation::MarkOldPods
                | SwitchOperation::ReplacePods(_) => ChangesObjects,
            },
            Self::Lifecycle(operation) => match operation {
                Lifecycle::AwaitSteadyPods(_)
                | Lifecycle::AwaitKubelet { .. }
                | Lifecycle::AwaitNewBoot { .. } => Nothing,
                Lifecycle::Drain { .. }
                | Lifecycle::Uncordon { .. }
                | Lifecycle::DeleteNode { .. } => ChangesObjects,
                Lifecycle::PullImages(_) => ChangesNode,
                Lifecycle::Withdraw => Withdraws,
                Lifecycle::Wipe(_) => Wipes,
                Lifecycle::KeepSnapshot => SavesSnapshot,
                Lifecycle::Reboot(_) => StopsMachine,
                Lifecycle::Defragment => PausesEtcd,
                Lifecycle::Compact | Lifecycle::ClearSpaceAlarm => ChangesEtcd,
            },
        }
    }

    /// Whether it leaves every node and the API as they are.
    pub fn is_read_only(&self) -> bool {
        matches!(self.effect(), Effect::Nothing | Effect::Guards(_) | Effect::Proves(_))
    }
}

impl Effect<'_> {
    /// Whether the effect interrupts the component, if the node runs it.
    pub fn interrupts(self, component: Component, cluster: &Cluster) -> bool {
        match self {
            Self::StopsMachine => true,
            Self::StopsPod(stopped) => stopped == component,
            Self::StopsUnit("etcd") | Self::PausesEtcd => component == Component::Etcd,
            Self::ChangesFile(path) => {
                path.starts_with(&cluster.paths.manifest_dir)
                    && path == component.manifest_path(cluster)
            }
            _ => false,
        }
    }

    pub fn interrupts_service(self, service: Service, cluster: &Cluster) -> bool {
        match (service.component(), self) {
            (Some(component), _) => self.interrupts(component, cluster),
            (None, Self::StopsUnit(name)) => Service::BALANCER_UNITS.contains(&name),
            (None, _) => self == Self::StopsMachine,
        }
    }
}

impl Step {
    pub(crate) fn has_effect(&self, is_it: impl Fn(Effect<'_>) -> bool) -> bool {
        self.operations.iter().any(|operation| is_it(operation.effect()))
    }
}

impl Operation {
    /// Checks again, on the node and just before acting, that its component may stop.
    pub(super) fn guard(component: Component, cluster: &Cluster, node: &Node) -> Self {
        let others = cluster.control_plane_nodes().filter(|other| other.name != node.name);
        let port = cluster.control_plane.api_port;
        let urls = others.map(|other| crate::desired::urls::https(other.access_address(), port));
        Self::RequireOthers {
            component,
            urls: urls.filter(|_| component != Component::Etcd).collect(),
        }
    }
}
