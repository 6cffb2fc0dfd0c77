//! The operations of a network switch, as calls of the shell library.

use super::cni;
use crate::desired::objects::HOLD;

use crate::plan::SwitchOperation;
use crate::remote::Script;

pub(super) fn write<'s>(script: &'s mut Script, operation: &SwitchOperation) -> &'s mut Script {
    match operation {
        SwitchOperation::Answer => {
            script.code("containerd_ctl version >/dev/null || fail 'containerd is not responding'")
        }
        SwitchOperation::Hold(Some(network)) => {
            script.call("label_nodes", [format!("{HOLD}={network}")])
        }
        SwitchOperation::Hold(None) => script.call("label_nodes", [format!("{HOLD}-")]),
        SwitchOperation::AwaitNoPods(id) => {
            script.call("await_no_pods", [id.namespace.as_deref().unwrap_or_default(), &id.name])
        }
        SwitchOperation::Clean { from, to } => {
            cni::remove(script.code("save_last_ips"), *from);
            if from != to {
                cni::remove(script, *to);
            }
            if let Some(network) = to.description().host_local_network {
                script.call("restore_last_ips", [network]);
            }
            script.code("note_old_sandboxes")
        }
        SwitchOperation::MarkOldPods => script.code("mark_old_pods"),
        SwitchOperation::AwaitConfiguration(plugin) => {
            script.call("await_network_config", [plugin.name()])
        }
        SwitchOperation::ReplacePods(Some(pods)) => {
            script.call("replace_pods", [&pods.namespace, &pods.selector])
        }
        SwitchOperation::ReplacePods(None) => script.code("replace_pods"),
        SwitchOperation::RenewSandboxes => script.code("renew_sandboxes"),
    }
}
