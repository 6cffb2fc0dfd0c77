//! Every public path of the release.

use bootstrap::adoption::{Foreign as _, Handover as _};
use bootstrap::artifacts::{
    Cache as _, Cached as _, Error as _, Extent as _, Packed as _, Registries as _, hash as _,
    image_names as _, look_up as _, redact as _,
};
use bootstrap::backup::{
    Backup as _, Extent as _, Index as _, KeyPair as _, Secret as _, Snapshot as _, take as _,
};
use bootstrap::bundle::{Bundle as _, Contents as _, Index as _, Member as _, collect as _};
use bootstrap::cli::main as _;
use bootstrap::desired::addons::{Addon as _, Catalog as _, Source as _};
use bootstrap::desired::gates::{
    COMPLETED as _, SERVING_CERTIFICATE as _, check_name as _, completion_key as _,
    first_labels as _, marks as _, probes as _,
};
use bootstrap::desired::kubeadm::{
    RenderInput as _, config_path as _, encryption_path as _, start_permit as _,
};
use bootstrap::desired::objects::probes::{
    NAME as _, NetworkCheck as _, PASSED as _, PORT as _, pod_name as _,
};
use bootstrap::desired::objects::{
    Bundle as _, HOLD as _, NAMESPACE as _, cluster_info as _, join_objects as _, note as _,
    note_id as _, probes as _,
};
use bootstrap::desired::urls::{
    ETCD_CLIENT_PORT as _, ETCD_PEER_PORT as _, api_server as _, etcd_client as _, etcd_peer as _,
    https as _,
};
use bootstrap::desired::{
    Binaries as _, Command as _, Component as _, Credential as _, Desired as _, File as _,
    Library as _, Mode as _, Placement as _, Pod as _, Resource as _, Role as _, RoleSources as _,
    Rollout as _, Root as _, RootCopy as _, Service as _, Setup as _, StaticPod as _, Store as _,
    addons as _, gates as _, kubeadm as _, objects as _, proxy_environment as _, urls as _,
};
use bootstrap::diagnostic::{Diagnostic as _, Diagnostics as _, Origin as _, Severity as _};
use bootstrap::digest::{Digest as _, Hasher as _, InvalidDigest as _};
use bootstrap::encryption::{FLAG as _, Form as _, Key as _, Unreadable as _};
use bootstrap::execute::{
    Checker as _, Context as _, Event as _, FileWrite as _, Outcome as _, Outputs as _,
    Report as _, run as _,
};
use bootstrap::fleet::Fleet as _;
use bootstrap::image::{normalise as _, version as _, version_in as _};
use bootstrap::inventory::limits::{
    ENTRIES as _, EXPANDED_BYTES as _, FILE_BYTES as _, FOLDER_ENTRIES as _, GROUPS as _,
    HOST_NAME_BYTES as _, HOSTS as _, NESTING as _, REFERENCE_DEPTH as _, RENDERED_BYTES as _,
    TAG_OPERATORS as _, TEMPLATE_FUEL as _,
};
use bootstrap::inventory::{
    Definition as _, EvalError as _, Inventory as _, Raw as _, Resolved as _, Sources as _,
    Variables as _, VaultPasswords as _, expand_home as _, limits as _, read_text as _,
};
use bootstrap::kubeconfig::{Kubeconfig as _, document as _};
use bootstrap::lock::{Lock as _, LockError as _, NOT_HELD as _, Timing as _};
use bootstrap::object::{
    ObjectId as _, check as _, containers as _, items as _, list as _, pod_spec as _,
    without_bookkeeping as _,
};
use bootstrap::observe::{
    Answers as _, ApiState as _, Contents as _, DRAINED as _, EtcdStatus as _, Facts as _,
    FileState as _, Manifests as _, Member as _, Membership as _, Metadata as _, NodeObject as _,
    NodeState as _, Observed as _, Pod as _, Program as _, Receipt as _, Rendering as _,
    SystemFacts as _, Unit as _, Workloads as _, facts as _, observe as _, parse_facts as _,
    paths as _, switch_progress as _, workloads as _,
};
use bootstrap::patch::apply as _;
use bootstrap::pki::{
    Authority as _, Certificate as _, Error as _, Pair as _, Profile as _, SERVING_SIGNER as _,
    ServingRequest as _, public_key_digest as _, random_key as _, service_account_pair as _,
};
use bootstrap::plan::gates::{TOPIC as _, Unmet as _, Verdict as _, verdicts as _};
use bootstrap::plan::switch::{
    Switch as _, SwitchOperation as _, after_failure as _, check_request as _, cleanup as _,
};
use bootstrap::plan::{
    Action as _, Belongings as _, Change as _, Class as _, Content as _, Detail as _,
    Disruption as _, Edge as _, Expect as _, FlagEdits as _, Kind as _, Lifecycle as _,
    NodeUpdate as _, Operation as _, Origin as _, Plan as _, Reboot as _, Recovery as _,
    Scope as _, ServiceAction as _, Step as _, StepId as _, SwitchOperation as _, Undo as _,
    Unpack as _, adopt as _, defragmentation as _, gates as _, held_root as _, lint as _,
    network_check as _, plan as _, plan_switch as _, reboots as _, removal as _, reset as _,
    restore as _, rollback as _, running_network as _, switch as _,
};
use bootstrap::preflight::{Dial as _, Examination as _, dials as _, examine as _, judge as _};
use bootstrap::record::{
    GateMark as _, Identity as _, Owned as _, Peer as _, RECORD_PATH as _, RECORD_VERSION as _,
    RESTORED_PATH as _, RESTORING_PATH as _, REWRITTEN_PATH as _, Record as _, Release as _,
    Removal as _, Removals as _, SERVED_PATH as _, STATE_DIR as _, UPGRADE_PATH as _,
    UPGRADE_SNAPSHOT_PATH as _, UPGRADE_VERSION as _, Upgrade as _, removals as _,
};
use bootstrap::remote::{Script as _, decode as _, decode_text as _, lines as _, sysctl_path as _};
use bootstrap::shell::quote as _;
use bootstrap::spec::{
    ADDON_PREFIX as _, Accounts as _, Addons as _, Admin as _, Architecture as _, Artifact as _,
    Balancer as _, BatchSize as _, Certificates as _, Check as _, Cluster as _, Component as _,
    Condition as _, Containerd as _, ControlPlane as _, Distribution as _, Dns as _, Draining as _,
    Encryption as _, Endpoint as _, Enforcement as _, Etcd as _, Eviction as _, ExtraCas as _,
    Fabric as _, Firewall as _, ImageSource as _, Images as _, KeyAlgorithm as _, KubeVip as _,
    Kubelet as _, Login as _, Machine as _, Needs as _, Network as _, NetworkMode as _,
    NetworkPlugin as _, Node as _, NodeMarks as _, Operator as _, OsFamily as _,
    POD_RESOLV_CONF as _, PackageManager as _, Patch as _, Paths as _, Preflight as _, Probe as _,
    Proxy as _, Published as _, Readiness as _, RegistryLogin as _, Report as _, Requirement as _,
    Resolver as _, Roles as _, Rule as _, Runtime as _, Runtimes as _, Selector as _,
    Snapshots as _, Status as _, Supply as _, System as _, Taint as _, TimeSync as _,
    Unpinned as _, Versioned as _, Volume as _, add_addon_variables as _, add_role_variables as _,
    cluster as _, inventory_schema as _, needs as _, prepare as _, reference as _,
    release_numbers as _, secrets as _, secrets_of_roles as _, sketch as _, targets as _,
    validate as _, variables_schema as _,
};
use bootstrap::ssh::{
    Arguments as _, Connection as _, Connector as _, Environment as _, Error as _, Options as _,
    Output as _, Target as _, Terminal as _,
};
use bootstrap::survey::{Assumption as _, Survey as _};
use bootstrap::switch::{NOTE as _, Phase as _, Pods as _, Progress as _, Webhook as _};
use bootstrap::text::{Pool as _, Text as _};
use bootstrap::yaml::{objects as _, to_string as _};
use bootstrap::{
    adoption as _, artifacts as _, backup as _, bundle as _, cli as _, desired as _,
    diagnostic as _, digest as _, encryption as _, execute as _, fleet as _, image as _,
    inventory as _, kubeconfig as _, lock as _, object as _, observe as _, patch as _, pki as _,
    plan as _, preflight as _, record as _, remote as _, shell as _, spec as _, ssh as _,
    survey as _, switch as _, text as _, yaml as _,
};
