//! Multus puts a CNI configuration of its own in front of the CNI's, and leaves it there.

use crate::k8s::object::ObjectId;
use crate::plan::builder::Builder;
use crate::plan::topic::Topic;
use crate::plan::view::View;
use crate::plan::{Step, StepId};

pub const ADDON: &str = "multus";

/// If Multus is turned off: the steps that remove its configuration, which must precede the
/// deletion of its service account, or no pod could start.
pub fn detach(view: View<'_>, builder: &mut Builder) -> Vec<StepId> {
    let is_agent = |id: &ObjectId| id.kind == "DaemonSet" && id.name == "kube-multus-ds";
    if !view.stale_objects().iter().any(is_agent) {
        return Vec::new();
    }
    let detach = |name: &str| {
        let mut step = Step::on(name, Topic::Cleanup.name(), "remove Multus's configuration");
        for file in ["00-multus.conf", "00-multus.conflist"] {
            step.remove(&format!("{}/{file}", view.cluster.paths.cni_config_dir));
        }
        builder.add(step.because("Multus is turned off"), [])
    };
    view.nodes(|node| node.roles.kubernetes()).iter().map(|node| node.name).map(detach).collect()
}
