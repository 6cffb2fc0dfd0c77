//! How nodes are drained before an upgrade, a reboot or a removal.

use super::Kind::{Bool, Duration, Int, Line, Name};
use super::patterns::Pattern;

static BATCH_SIZE: Pattern =
    Pattern::new("a number of nodes, or a percentage", "[1-9][0-9]{0,3}|([1-9][0-9]?|100)%", 4);

topic! { DRAINING, "Drains", ControlPlane;
    /// Whether a node is drained before it is upgraded, rebooted or removed.
    drain_nodes: Bool, "true";
    /// Timeout for a drain, including waiting on PodDisruptionBudgets.
    drain_timeout: Duration, "360s";
    /// Termination grace period for evicted pods, in seconds. Defaults to each pod's own.
    drain_grace_period: Int(0, 86400);
    /// A label selector: only these pods are evicted.
    drain_pod_selector: Line;
    /// How many workers are upgraded or rebooted at once, after the first, as `3` or `25%`.
    /// `rollout_batch_percent` if unset.
    drain_batch_size: Name(&BATCH_SIZE);
    /// How often a drain that has timed out is tried again.
    drain_retries: Int(0, 100), "0";
    /// Seconds between those tries.
    drain_retry_delay_seconds: Int(0, 3600), "10";
    /// Deletes the pods that a drain could not evict, **regardless of their PodDisruptionBudgets**.
    drain_fallback_enabled: Bool, "false";
    /// Timeout for that.
    drain_fallback_timeout: Duration, "360s";
    /// Termination grace period for deleted pods, in seconds. Defaults to each pod's own.
    drain_fallback_grace_period: Int(0, 86400);
    /// How often the deletion is tried again.
    drain_fallback_retries: Int(0, 100), "0";
    /// Seconds between those tries.
    drain_fallback_retry_delay_seconds: Int(0, 3600), "10";
    /// Puts a node whose drain has failed back into service at once.
    upgrade_node_uncordon_after_drain_failure: Bool, "true";
    /// For [`upgrade`](runbooks/upgrade.md#stops): maps of variables, each for the stop with its
    /// `kube_version` or `etcd_version`.
    upgrade_stops: super::common::DOCUMENTS, "[]";
    /// Asks before each node's kubelet is upgraded. `--yes` does not answer.
    upgrade_node_confirm: Bool, "false";
    /// Seconds to wait there instead.
    upgrade_node_pause_seconds: Int(0, 86400), "0";
    /// Asks before each upgraded node is uncordoned.
    upgrade_node_post_upgrade_confirm: Bool, "false";
    /// Seconds to wait there instead.
    upgrade_node_post_upgrade_pause_seconds: Int(0, 86400), "0";
}
