//! A changed endpoint must answer before any worker is sent there: a kubelet that cannot reach
//! the API still looks healthy on its own node.

use super::planner::Planner;
use super::rollout::PendingStep;
use super::{Edge, Kind, Operation, Step};

impl<'a> Planner<'a> {
    /// `restarts` are the steps that restart running kubelets.
    pub(super) fn await_new_endpoint(&mut self, restarts: &mut [PendingStep<'a>]) {
        let kubeconfig = format!("{}/kubelet.conf", self.cluster.paths.config_dir);
        let is_moving = |turn: &&mut PendingStep<'a>| {
            !turn.site.node.roles.control_plane
                && turn.step.written().any(|path| path == kubeconfig)
        };
        let mut moving = restarts.iter_mut().filter(is_moving).peekable();
        if moving.peek().is_none() || self.observed.api.is_none() {
            return;
        }
        // API servers take up a new serving certificate without a restart.
        let mut earlier = Vec::new();
        for site in self.sites(|node| node.roles.control_plane || node.roles.load_balancer) {
            earlier.extend(self.progress[site.name].credentials);
            earlier.extend(
                self.after_roles(site, &["preinstall", "kubeadm", "load-balancer", "kube-vip"]),
            );
        }
        let step = Step::through(self.api_host(), "kubelet", "wait for the API at its endpoint")
            .kind(Kind::Wait);
        let wait = self
            .add(step.because("workers are about to use it").doing(Operation::AwaitEndpoint), []);
        self.link(earlier, wait, Edge::After);
        moving.for_each(|turn| turn.wait_for([wait], Edge::After));
    }
}
