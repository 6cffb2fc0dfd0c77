//! Flags and feature gates that Kubernetes has removed. A component that is given one does not start.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::model::Cluster;

/// By the first minor that lacks them.
#[rustfmt::skip]
const GATES: [(u64, &str); 6] = [
    (32, "CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2 KMSv2KDF
        LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction
        NodeOutOfServiceVolumeDetach PodHostIPs ServerSideApply ServerSideFieldValidation
        StableLoadBalancerNodeSet ValidatingAdmissionPolicy ZeroLimitedNominalConcurrencyShares"),
    (33, "APIListChunking AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor
        AppArmorFields CPUManager DisableCloudProviders DisableKubeletCloudCredentialProviders
        EfficientWatchResumption JobPodFailurePolicy KubeProxyDrainingTerminatingNodes
        PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime RemainingItemCount
        VolumeCapacityPriority WatchBookmark"),
    (34, "DevicePluginCDIDevices ElasticIndexedJob LegacySidecarContainers PodDisruptionConditions
        StatefulSetStartOrdinal"),
    (35, "SizeMemoryBackedVolumes"),
    (
        36,
        "CSIMigrationPortworx HonorPVReclaimPolicy InTreePluginPortworxUnregister MemoryManager
        ServiceTrafficDistribution TopologyAwareHints WatchFromStorageWithoutResourceVersion",
    ),
    (
        37,
        "APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource
        AuthorizeNodeWithSelectors AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache
        GangScheduling JobBackoffLimitPerIndex JobPodReplacementPolicy JobSuccessPolicy
        LogarithmicScaleDown OrderedNamespaceDeletion PodLifecycleSleepAction
        PodLifecycleSleepActionAllowZero PreventStaticPodAPIReferences RelaxedDNSSearchValidation
        ResilientWatchCacheInitialization RetryGenerateName SchedulerQueueingHints SidecarContainers
        StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf
        StructuredAuthenticationConfiguration WorkloadAwarePreemption",
    ),
];

#[rustfmt::skip]
const FLAGS: &[(u64, &str, &str)] = &[
    (33, "kube-apiserver", "cloud-config cloud-provider"),
    (34, "kubelet", "cloud-config register-schedulable"),
    (35, "kubelet", "pod-infra-container-image"),
    (37, "kubelet", "application-metrics-count-limit boot-id-file container-hints containerd
        containerd-namespace enable-load-reader event-storage-age-limit event-storage-event-limit
        global-housekeeping-interval log-cadvisor-usage machine-id-file storage-driver-buffer-duration
        storage-driver-db storage-driver-host storage-driver-password storage-driver-secure
        storage-driver-table storage-driver-user"),
];

/// One sentence for each that the cluster's version lacks.
pub fn in_use(cluster: &Cluster) -> Vec<String> {
    let (mut flags, mut gates) = (BTreeSet::new(), BTreeSet::new());
    let mut note = |component, flag: &str, value: &str| {
        flags.insert((component, flag.to_owned()));
        let pairs = value.split(',').filter(|_| flag == "feature-gates");
        gates.extend(pairs.filter_map(|pair| Some(pair.split_once('=')?.0.trim().to_owned())));
    };
    let control_plane = &cluster.control_plane;
    for (component, settings) in [
        ("kube-apiserver", &control_plane.api_server),
        ("kube-controller-manager", &control_plane.controller_manager),
        ("kube-scheduler", &control_plane.scheduler),
    ] {
        for (flag, values) in &settings.args {
            values.iter().for_each(|value| note(component, flag, value));
        }
    }
    let kubelets = || cluster.nodes.values().filter_map(|it| Some(&it.machine.as_ref()?.kubelet));
    for word in kubelets().flat_map(|it| &it.flags).filter_map(|it| it.strip_prefix("--")) {
        let (flag, value) = word.split_once('=').unwrap_or((word, ""));
        note("kubelet", flag, value);
    }
    let proxies = cluster.nodes.values().filter_map(|node| node.kube_proxy.as_ref());
    let configs = kubelets().map(|it| &it.config).chain(proxies);
    gates.extend(
        configs
            .filter_map(|it| it.get("featureGates"))
            .filter_map(Value::as_object)
            .flat_map(Map::keys)
            .cloned(),
    );

    let mut problems = Vec::new();
    let is_gone = |minor: u64| minor <= cluster.kube_version.minor;
    for (minor, names) in GATES.into_iter().filter(|row| is_gone(row.0)) {
        let set = names.split_whitespace().filter(|name| gates.contains(*name));
        problems.extend(set.map(|name| format!("Kubernetes 1.{minor} has no feature gate {name}")));
    }
    for &(minor, component, names) in FLAGS.iter().filter(|row| is_gone(row.0)) {
        let set =
            names.split_whitespace().filter(|name| flags.contains(&(component, name.to_string())));
        problems.extend(set.map(|name| format!("{component} 1.{minor} has no flag --{name}")));
    }
    problems
}
