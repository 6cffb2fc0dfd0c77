//! Checks the names of ciphers, admission plugins and kubelet settings against the release in use.
//!
//! In a list, `name:32..` exists from Kubernetes 1.32, and `name:36..36` in 1.36 alone.

use semver::Version;
use serde_json::{Map, Value};

use crate::model::compatibility::{KUBERNETES, Minor};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Variable};

const CIPHERS: &str = "
    TLS_AES_128_GCM_SHA256 TLS_AES_256_GCM_SHA384 TLS_CHACHA20_POLY1305_SHA256
    TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256
    TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA
    TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
    TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 TLS_ECDHE_ECDSA_WITH_RC4_128_SHA
    TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA
    TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
    TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
    TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
    TLS_ECDHE_RSA_WITH_RC4_128_SHA TLS_RSA_WITH_3DES_EDE_CBC_SHA TLS_RSA_WITH_AES_128_CBC_SHA
    TLS_RSA_WITH_AES_128_CBC_SHA256 TLS_RSA_WITH_AES_128_GCM_SHA256 TLS_RSA_WITH_AES_256_CBC_SHA
    TLS_RSA_WITH_AES_256_GCM_SHA384 TLS_RSA_WITH_RC4_128_SHA";

const ADMISSION_PLUGINS: &str = "
    AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning
    CertificateSubjectRestriction ClusterTrustBundleAttest DefaultIngressClass DefaultStorageClass
    DefaultTolerationSeconds DenyServiceExternalIPs EventRateLimit ExtendedResourceToleration
    ImagePolicyWebhook JobValidation:36..36 LimitPodHardAntiAffinityTopology LimitRanger
    MutatingAdmissionPolicy:32.. MutatingAdmissionWebhook NamespaceAutoProvision NamespaceExists
    NamespaceLifecycle NodeDeclaredFeatureValidator:35.. NodeRestriction
    OwnerReferencesPermissionEnforcement PersistentVolumeClaimResize PodGroupProtection:36..
    PodGroupWorkloadExists:36..36 PodNodeSelector PodResizeValidator:36.. PodSecurity
    PodTolerationRestriction PodTopologyLabels:33.. Priority ResourceQuota RuntimeClass
    ServiceAccount StorageObjectInUseProtection TaintNodesByCondition ValidatingAdmissionPolicy
    ValidatingAdmissionWebhook";

const KUBELET_FIELDS: &str = "
    address allowedUnsafeSysctls apiVersion authentication authorization cgroupDriver cgroupRoot
    cgroupsPerQOS clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy
    containerLogMaxFiles containerLogMaxSize containerLogMaxWorkers containerLogMonitorInterval
    containerRuntimeEndpoint contentType cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy
    cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff:32.. defaultPodSysctls:37..
    enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler
    enableSystemLogQuery enforceNodeAllocatable eventBurst eventRecordQPS evictionHard
    evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft
    evictionSoftGracePeriod failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode
    healthzBindAddress healthzPort httpCheckFrequency imageGCHighThresholdPercent
    imageGCLowThresholdPercent imageMaximumGCAge imageMinimumGCAge
    imagePullCredentialsVerificationPolicy:33.. imageServiceEndpoint iptablesDropBit
    iptablesMasqueradeBit kernelMemcgNotification kind kubeAPIBurst kubeAPIQPS kubeReserved
    kubeReservedCgroup kubeletCgroups localStorageCapacityIsolation logging makeIPTablesUtilChains
    maxOpenFiles maxParallelImagePulls maxPods memoryManagerPolicy memoryReservationPolicy:36..
    memorySwap memoryThrottlingFactor mergeDefaultEvictionSettings:33.. nodeLeaseDurationSeconds
    nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR
    podLogsDir podPidsLimit podsPerCore port preloadedImagesVerificationAllowlist:33..
    protectKernelDefaults providerID qosReserved readOnlyPort registerNode registerWithTaints
    registryBurst registryPullQPS reservedMemory reservedSystemCPUs resolvConf rotateCertificates
    runOnce runtimeRequestTimeout seccompDefault serializeImagePulls serverTLSBootstrap
    showHiddenMetricsForVersion shutdownGracePeriod shutdownGracePeriodByPodPriority
    shutdownGracePeriodCriticalPods singleProcessOOMKill:32.. staticPodPath staticPodURL
    staticPodURLHeader streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved
    systemReservedCgroup tlsCertFile tlsCipherSuites tlsCurvePreferences:36.. tlsMinVersion
    tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions topologyManagerScope
    tracing userNamespaces:33.. volumePluginDir volumeStatsAggPeriod";

/// `kube` is `None` while the version is unknown, so that a name of any release passes.
pub fn check_components(settings: Settings, kube: Option<&Version>) {
    for (variable, what, list) in [
        (&var::etcd_tls_cipher_suites, "cipher suite", CIPHERS),
        (&var::kube_apiserver_enable_admission_plugins, "admission plugin", ADMISSION_PLUGINS),
        (&var::kube_apiserver_disable_admission_plugins, "admission plugin", ADMISSION_PLUGINS),
    ] {
        refuse_unknown(settings, variable, what, list, kube);
    }
}

pub fn check_kubelet(settings: Settings, kube: Option<&Version>) {
    refuse_unknown(settings, &var::tls_cipher_suites, "cipher suite", CIPHERS, kube);
    let variable = &var::kubelet_config_extra_args;
    // kubelet starts all the same.
    for field in settings.value::<Map<String, Value>>(variable).keys() {
        if let Some(hint) = unknown(field, KUBELET_FIELDS, kube) {
            settings.warn(variable, format!("has `{field}`, which kubelet would ignore"), hint);
        }
    }
}

fn refuse_unknown(
    settings: Settings,
    variable: &'static Variable,
    what: &str,
    list: &str,
    kube: Option<&Version>,
) {
    let newest = KUBERNETES[KUBERNETES.len() - 1].line.minor;
    for name in settings.value::<Vec<String>>(variable) {
        let Some(hint) = unknown(&name, list, kube) else { continue };
        let problem =
            format!("has the unknown {what} {name}, with which the server would not start");
        match kube.is_some_and(|kube| Minor::of(kube) > newest) {
            true => settings.warn(variable, problem, hint),
            false => settings.refuse(variable, problem, hint),
        }
    }
}

/// A hint, if the release does not have the name.
fn unknown(name: &str, list: &str, kube: Option<&Version>) -> Option<String> {
    let entries =
        list.split_whitespace().map(|entry| entry.split_once(':').unwrap_or((entry, "..")));
    let distance = |known: &str| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase());
    let exact = entries.clone().find(|(known, _)| *known == name);
    let Some((_, minors)) = exact else {
        let nearest = entries.map(|(known, _)| (distance(known), known)).min();
        return Some(match nearest.filter(|(distance, _)| *distance <= 3) {
            Some((_, known)) => format!("did you mean {known}?"),
            None => "remove it".into(),
        });
    };
    let (first, last) = minors.split_once("..").expect("a range of minor versions");
    let minors = first.parse().unwrap_or(0)..=last.parse().unwrap_or(u64::MAX);
    let kube = kube.filter(|kube| !minors.contains(&kube.minor))?;
    Some(format!("Kubernetes {} does not have it; remove it", Minor::of(kube)))
}
