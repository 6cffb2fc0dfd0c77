//! The POSIX shell that runs on nodes. `operations/` changes them; `probes/` only reads.

pub const HELPERS: &str = include_str!("helpers.sh");
pub const SCRATCH: &str = include_str!("scratch.sh");
pub const COMMON: &str = include_str!("common.sh");

pub const FETCH: &str = include_str!("operations/fetch.sh");
pub const RELAY: &str = include_str!("operations/relay.sh");
pub const STAGE: &str = include_str!("operations/stage.sh");
pub const WIPE: &str = include_str!("operations/wipe.sh");

pub const LOCK_GUARD: &str = include_str!("lock/guard.sh");
pub const LOCK_HOLDER: &str = include_str!("lock/hold.sh");

pub const API_PROBES: &str = include_str!("probes/api.sh");
pub const DISCOVERY_PROBES: &str = include_str!("probes/discovery.sh");
pub const FACTS_PROBES: &str = include_str!("probes/facts.sh");
pub const LOGS: &str = include_str!("probes/logs.sh");
pub const NODE_PROBES: &str = include_str!("probes/node.sh");
pub const PREFLIGHT_PROBES: &str = include_str!("probes/preflight.sh");
pub const REGISTRIES_PROBES: &str = include_str!("probes/registries.sh");
pub const SUPPORT: &str = include_str!("probes/support.sh");
pub const UPGRADE_PROBES: &str = include_str!("probes/upgrade.sh");
pub const PROBE_FRAMING: &str = include_str!("probes/framing.sh");

/// The functions that the operations of a plan call.
pub const OPERATIONS: &str = concat!(
    include_str!("operations/files.sh"),
    include_str!("operations/packages.sh"),
    include_str!("operations/services.sh"),
    include_str!("operations/etcd.sh"),
    include_str!("operations/recovery.sh"),
    include_str!("operations/kubernetes.sh"),
    include_str!("operations/network.sh"),
    include_str!("operations/probes.sh"),
    include_str!("operations/switch.sh"),
    include_str!("operations/vip.sh"),
    include_str!("operations/lifecycle.sh"),
);
