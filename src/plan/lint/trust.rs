//! Safety rule 19, for serving certificates: no API server of a running cluster starts to verify the
//! kubelets while one of them still waits for its certificate.

use super::{Review, violation};
use crate::base::diagnostic::Diagnostics;
use crate::desired::Component::ApiServer;
use crate::desired::gates::SERVING_CERTIFICATE;
use crate::k8s::flags::FlagEdits;
use crate::model::hardening::KUBELET_CA_FLAG;
use crate::plan::{Content, Operation};

impl Review<'_> {
    pub(super) fn trust(&self, findings: &mut Diagnostics) {
        let path = ApiServer.manifest_path(self.cluster);
        let has_flag = |manifest: &str| FlagEdits::value(manifest, KUBELET_CA_FLAG).is_some();
        let states =
            self.cluster.control_plane_nodes().filter_map(|it| self.observed.nodes.get(&it.name));
        let manifests = Vec::from_iter(states.filter_map(|state| state.text(&path)));
        if manifests.is_empty() || manifests.into_iter().any(has_flag) {
            return;
        }
        let waiting = self.observed.nodes.iter().find(|(name, state)| {
            self.desired.setups[*name].checks.contains_key(SERVING_CERTIFICATE)
                && !state.satisfied.contains(SERVING_CERTIFICATE)
        });
        let Some((name, _)) = waiting else { return };
        let is_wanted = self.cluster.control_plane.api_server.args.contains_key(KUBELET_CA_FLAG);
        for act in self.acts() {
            let verifies = match act.operation {
                Operation::WriteFile { path: written, content, .. } if *written == path => {
                    match content {
                        Content::Text(text) => has_flag(text),
                        Content::Manifest { flags, .. } => {
                            is_wanted && !flags.0.contains_key(KUBELET_CA_FLAG)
                        }
                        _ => false,
                    }
                }
                _ => false,
            };
            if verifies {
                let fault =
                    format!("verifies the kubelets before {name} has its serving certificate");
                findings.push(violation(act.step, fault));
            }
        }
    }
}
