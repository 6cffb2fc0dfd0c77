//! Drains, wipes and maintenance as calls of `lifecycle.sh` and `wipe.sh`.

use std::time::Duration;

use super::cni;
use crate::base::shell::quote;
use crate::model::record::{UPGRADE_PATH, UPGRADE_SNAPSHOT_PATH};
use crate::model::{Cluster, DrainPolicy, Eviction, Fallback, NetworkPlugin, Retries};
use crate::plan::{Lifecycle, WipeSpec};
use crate::remote::Script;
use crate::remote::scripts;
use crate::state::DRAINED;

/// Seconds to wait past a pod's grace period when its node may be dead.
const DEAD_NODE_WAIT: u32 = 5;

pub(super) fn write<'s>(
    script: &'s mut Script,
    cluster: &Cluster,
    host: &str,
    operation: &Lifecycle,
) -> &'s mut Script {
    let paths = &cluster.paths;
    match operation {
        Lifecycle::Drain { node, eviction, may_be_dead } => {
            drain(script, &cluster.get(), node, eviction, *may_be_dead)
        }
        Lifecycle::Uncordon { node } => script.call("uncordon_node", [node, DRAINED]),
        Lifecycle::Withdraw => {
            script.call("withdraw", [cluster.nodes[host].roles.load_balancer.to_string()])
        }
        Lifecycle::DeleteNode { node } => script.call("delete_node", [node]),
        Lifecycle::Wipe(spec) => wipe(script, cluster, spec),
        Lifecycle::PullImages(images) => {
            let machine = cluster.nodes[host].machine.as_ref();
            let snapshotter = machine.map_or("", |machine| &machine.containerd.snapshotter);
            let mirrors = format!("{}/certs.d", paths.containerd_config_dir);
            for image in images {
                script.call("pull_image", [image, snapshotter, &mirrors]);
            }
            script
        }
        Lifecycle::KeepSnapshot => {
            script.call("keep_snapshot", [UPGRADE_SNAPSHOT_PATH, UPGRADE_PATH])
        }
        Lifecycle::AwaitSteadyPods(pods) => {
            script.call("await_steady_pods", pods.iter().map(|pod| pod.name()))
        }
        Lifecycle::AwaitKubelet { node, version } => script.call(
            "await_kubelet",
            [node, &format!("v{}.{}.{}", version.major, version.minor, version.patch)],
        ),
        Lifecycle::Reboot(_) | Lifecycle::Compact | Lifecycle::ClearSpaceAlarm => {
            unreachable!("they are no part of a script")
        }
        Lifecycle::AwaitNewBoot { node, earlier_boot } => {
            script.call("await_new_boot", [node, earlier_boot])
        }

        Lifecycle::Defragment => script.code("defragment_etcd"),
    }
}

fn drain<'s>(
    script: &'s mut Script,
    policy: &DrainPolicy,
    node: &str,
    Eviction { timeout, grace_period, selector }: &Eviction,
    may_be_dead: bool,
) -> &'s mut Script {
    let attempt = |timeout: Duration, grace_period: Option<u32>, retries: Retries| {
        let mut words = vec![format!("--timeout={}ms", timeout.as_millis())];
        words.extend(grace_period.map(|seconds| format!("--grace-period={seconds}")));
        words.extend((!selector.is_empty()).then(|| quote(&format!("--pod-selector={selector}"))));
        words.extend(
            may_be_dead.then(|| format!("--skip-wait-for-delete-timeout={DEAD_NODE_WAIT}")),
        );
        let Retries { count, delay_seconds } = retries;
        format!("drain_node {} {count} {delay_seconds} {}", quote(node), words.join(" "))
    };
    script.call("cordon_node", [node, DRAINED]);
    script.code(&format!("{} ||", attempt(*timeout, *grace_period, policy.retries)));
    if let Some(Fallback { timeout, grace_period, retries }) = policy.fallback {
        script.code(&format!("{} --disable-eviction ||", attempt(timeout, grace_period, retries)));
    }
    script.call("give_up_drain", [node, DRAINED, &policy.stays_cordoned.to_string()])
}

/// The node's record is removed last, so that an interrupted wipe can be planned again.
fn wipe<'s>(script: &'s mut Script, cluster: &Cluster, spec: &WipeSpec) -> &'s mut Script {
    let WipeSpec { services, files, borrowed, blocks, folders, network, virtual_address } = spec;
    let paths = &cluster.paths;
    script.code(scripts::WIPE);
    if network.is_some() {
        script.code("end_containers");
    }
    script.call("retire_services", services);
    if let Some(plugin) = network {
        script.call("remove_pod_data", [&paths.kubelet_dir, &paths.containerd_storage_dir]);
        let plugin = NetworkPlugin::named(plugin).unwrap_or(NetworkPlugin::None);
        cni::remove(script.code("clean_service_rules"), plugin);
    }
    if let Some(address) = virtual_address {
        script.call("drop_address", [address.to_string()]);
    }
    script
        .code("close_firewall")
        .code("remove_etcd_data")
        .call("rm -f", files)
        .call("give_back", borrowed)
        .call("remove_blocks", blocks)
        .code("remove_programs")
        .call("remove_if_empty", folders.iter().rev())
        .code("remove_records")
}
