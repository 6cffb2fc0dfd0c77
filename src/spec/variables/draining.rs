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
}
