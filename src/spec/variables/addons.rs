//! Add-ons. A topic's first variable enables the add-on; the rest are read only if it is true.

use super::Kind::{self, *};
use super::Sink::{Env, Pod, Resources};
use super::common::*;

const PLACEMENT: Kind = Record(&[("nodeselector?", SELECTOR), ("tolerations?", DOCUMENTS)]);
const NAMES: Kind = List(&Name(&WORD));

topic! { ADDONS, "Add-ons", Kubernetes;
    /// Per add-on or CNI: manifests or a Helm chart (`.tgz`) that replace the built-in release.
    addon_sources: Map(&Name(&WORD), &List(&Record(&[("url", Url), ("checksum", Checksum)]))), "{}";
    /// Per add-on or CNI: extra patches, in [the add-on patch format](addons.md#patches).
    addon_patches: Map(&Name(&WORD), &DOCUMENTS), "{}";
    /// Registry to use for Docker Hub images.
    docker_image_repo: Name(&REPOSITORY), "docker.io";
    /// Registry to use for ghcr.io images.
    github_image_repo: Name(&REPOSITORY), "ghcr.io";
}

topic! { METRICS_SERVER, "metrics-server", Kubernetes;
    /// Installs metrics-server, for `kubectl top` and autoscalers.
    metrics_server_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    metrics_server_version: Version;
    /// Number of replicas.
    metrics_server_replicas: Int(1, 100), "1";
    /// Skips verification of kubelet serving certificates. Can be disabled with
    /// `kubelet_rotate_server_certificates`.
    metrics_server_kubelet_insecure_tls: Bool, "true";
    /// Node address types used to reach kubelets, in order.
    metrics_server_kubelet_preferred_address_types: WORDS, "InternalIP,ExternalIP,Hostname";
    /// Scrape interval.
    metrics_server_metric_resolution: Duration, "15s";
    /// Uses `hostNetwork`.
    metrics_server_host_network: Bool, "false";
    /// Listen port. With `hostNetwork`, the default conflicts with kubelet.
    metrics_server_container_port: PORT, "10250";
    /// Node selector.
    metrics_server_nodeselector: SELECTOR, "{}";
    /// Extra tolerations.
    metrics_server_extra_tolerations: DOCUMENTS, "[]";
    /// Image repository.
    metrics_server_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/metrics-server/metrics-server";
    /// Overrides the image tag.
    metrics_server_image_tag: TAG;
    metrics_server_extra_affinity: DOCUMENT, "{}" => Pod(METRICS).when_set("affinity");
    metrics_server_requests_cpu: AMOUNT, "100m" => Resources(METRICS).when_set("requests.cpu");
    metrics_server_requests_memory: AMOUNT, "200Mi" => Resources(METRICS).when_set("requests.memory");
    metrics_server_limits_cpu: AMOUNT, "100m" => Resources(METRICS).when_set("limits.cpu");
    metrics_server_limits_memory: AMOUNT, "200Mi" => Resources(METRICS).when_set("limits.memory");
}

topic! { INGRESS_NGINX, "ingress-nginx", Kubernetes;
    /// Runs the ingress controller on every worker. Retired upstream.
    ingress_nginx_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    ingress_nginx_version: Version;
    /// Uses `hostNetwork` instead of `hostPort`.
    ingress_nginx_host_network: Bool, "false";
    /// Host port for HTTP.
    ingress_nginx_insecure_port: PORT, "80";
    /// Host port for HTTPS.
    ingress_nginx_secure_port: PORT, "443";
    /// Service type.
    ingress_nginx_service_type: Choice(&["LoadBalancer", "NodePort", "ClusterIP"]), "LoadBalancer";
    /// Service annotations.
    ingress_nginx_service_annotations: Map(&Name(&LABEL_KEY), &Text), "{}";
    /// Address to publish in Ingress status.
    ingress_publish_status_address: Line;
    /// IngressClass name.
    ingress_nginx_class: Name(&DNS_NAME), "nginx";
    /// Makes it the default IngressClass.
    ingress_nginx_default: Bool, "false";
    /// Also serves Ingresses without a class.
    ingress_nginx_without_class: Bool, "true";
    /// Enables the validating admission webhook.
    ingress_nginx_webhook_enabled: Bool, "false";
    /// Entries of the controller's ConfigMap.
    ingress_nginx_configmap: Map(&Name(&FLAG), &Text), "{}";
    /// Extra arguments.
    ingress_nginx_extra_args: List(&Line), "[]";
    /// Node selector.
    ingress_nginx_nodeselector: SELECTOR, "{}";
    /// Tolerations.
    ingress_nginx_tolerations: DOCUMENTS, "[]";
    /// Image repository.
    ingress_nginx_controller_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/ingress-nginx/controller";
    /// The image that issues the webhook's certificate.
    ingress_nginx_kube_webhook_certgen_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/ingress-nginx/kube-webhook-certgen";
}

topic! { GATEWAY_API, "Gateway API", Kubernetes;
    /// Installs the Gateway API CRDs.
    gateway_api_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    gateway_api_version: Version;
    /// `experimental` has more kinds and fields.
    gateway_api_channel: Choice(&["standard", "experimental"]), "standard";
}

topic! { METALLB, "MetalLB", Kubernetes;
    /// Installs MetalLB, which assigns IPs to LoadBalancer Services.
    metallb_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    metallb_version: Version;
    /// Runs the speaker. Disable it if the CNI announces the IPs.
    metallb_speaker_enabled: Bool, "true";
    /// Address pools, the pools announced in layer 2 mode, and BGP peers.
    metallb_config: Record(&[
        ("address_pools?", Map(&Name(&DNS_NAME), &Record(&[
            ("ip_range", List(&Line)), ("auto_assign?", Bool), ("avoid_buggy_ips?", Bool),
        ]))),
        ("layer2?", NAMES),
        ("layer3?", Record(&[
            ("defaults?", Record(&[("peer_port?", PORT), ("hold_time?", Duration), ("keepalive_time?", Duration)])),
            ("communities?", Map(&Name(&WORD), &Line)),
            ("metallb_peers?", Map(&Name(&DNS_NAME), &Record(&[
                ("peer_address", Address), ("peer_asn", AS_NUMBER), ("my_asn", AS_NUMBER),
                ("address_pool", NAMES), ("communities?", List(&Line)), ("peer_port?", PORT),
                ("hold_time?", Duration), ("keepalive_time?", Duration), ("source_address?", Address),
                ("router_id?", Address4), ("password?", Text), ("multihop?", Bool),
                ("aggregation_length?", Int(1, 32)), ("localpref?", COUNT),
            ]))),
        ])),
        ("speaker?", PLACEMENT),
        ("controller?", PLACEMENT),
    ]), "{}";
    /// Handles only Services with this `loadBalancerClass`.
    metallb_loadbalancer_class: Line;
    /// Log level.
    metallb_log_level: Choice(&["all", "debug", "info", "warn", "error", "none"]), "info";
    /// The controller's image.
    metallb_controller_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/metallb/controller";
    /// The speaker's image.
    metallb_speaker_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/metallb/speaker";
    /// Overrides the tag of both.
    metallb_image_tag: TAG;
    metallb_controller_nodeselector: SELECTOR => Pod(METALLB_CONTROLLER).when_set("nodeSelector");
    metallb_controller_tolerations: DOCUMENTS, "[]" => Pod(METALLB_CONTROLLER).when_set("tolerations");
    metallb_speaker_nodeselector: SELECTOR => Pod(METALLB_SPEAKER).when_set("nodeSelector");
    metallb_speaker_tolerations: DOCUMENTS => Pod(METALLB_SPEAKER).when_set("tolerations");
}

topic! { CERT_MANAGER, "cert-manager", Kubernetes;
    /// Installs cert-manager.
    cert_manager_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    cert_manager_version: Version;
    /// Extra arguments of the controller.
    cert_manager_controller_extra_args: List(&Line), "[]";
    /// Node selector.
    cert_manager_nodeselector: SELECTOR, "{}";
    /// Tolerations.
    cert_manager_tolerations: DOCUMENTS, "[]";
    /// The controller's image.
    cert_manager_controller_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/jetstack/cert-manager-controller";
    /// The CA injector's image.
    cert_manager_cainjector_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/jetstack/cert-manager-cainjector";
    /// The webhook's image.
    cert_manager_webhook_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/jetstack/cert-manager-webhook";
    /// The image that answers HTTP-01 challenges.
    cert_manager_acmesolver_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/jetstack/cert-manager-acmesolver";
    /// Overrides the controller's tag.
    cert_manager_controller_image_tag: TAG;
    /// Overrides the CA injector's tag.
    cert_manager_cainjector_image_tag: TAG;
    /// Overrides the webhook's tag.
    cert_manager_webhook_image_tag: TAG;
    /// Affinity.
    cert_manager_affinity: DOCUMENT, "{}";
    cert_manager_dns_policy: Choice(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]),
        "ClusterFirst" => Pod(CERT_CONTROLLER).when_set("dnsPolicy");
    cert_manager_dns_config: DOCUMENT, "{}" => Pod(CERT_CONTROLLER).when_set("dnsConfig");
    cert_manager_http_proxy: Url => Env(CERT_CONTROLLER).when_set("HTTP_PROXY");
    cert_manager_https_proxy: Url => Env(CERT_CONTROLLER).when_set("HTTPS_PROXY");
    cert_manager_no_proxy: Line => Env(CERT_CONTROLLER).when_set("NO_PROXY");
}

topic! { ARGOCD, "Argo CD", Kubernetes;
    /// Installs Argo CD.
    argocd_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    argocd_version: Version;
    /// Its namespace.
    argocd_namespace: Name(&DNS_LABEL), "argocd";
    /// The image of Argo CD itself.
    argocd_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/argoproj/argocd";
    /// The image of Dex.
    argocd_dex_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/dexidp/dex";
    /// Overrides the image of Redis.
    argocd_redis_image_repo: Name(&REPOSITORY);
}

topic! { MULTUS, "Multus", Kubernetes;
    /// Installs Multus, which gives pods further interfaces beside the CNI's.
    kube_network_plugin_multus: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    multus_version: Version;
    /// `auto` derives its configuration from the CNI's.
    multus_conf_file: Line, "auto";
    /// Lets a pod use only the NetworkAttachmentDefinitions of its own namespace.
    multus_namespace_isolation: Bool, "false";
    /// Image repository.
    multus_image_repo: Name(&REPOSITORY), "{{ github_image_repo }}/k8snetworkplumbingwg/multus-cni";
    /// Overrides the image tag.
    multus_image_tag: TAG;
}

topic! { FEATURE_DISCOVERY, "node-feature-discovery", Kubernetes;
    /// Labels nodes with their hardware's features.
    node_feature_discovery_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    node_feature_discovery_version: Version;
    /// Its namespace.
    node_feature_discovery_namespace: Name(&DNS_LABEL), "node-feature-discovery";
    /// Replicas of the master.
    node_feature_discovery_master_replicas: Int(1, 100), "1";
    /// A name that sets its annotations apart from another installation's.
    node_feature_discovery_master_instance: Name(&WORD);
    /// The content of `nfd-master.conf`.
    node_feature_discovery_master_config: Yaml(&DOCUMENT);
    /// The content of `nfd-worker.conf`.
    node_feature_discovery_worker_config: Yaml(&DOCUMENT);
    /// The workers' tolerations.
    node_feature_discovery_worker_tolerations: DOCUMENTS, "[]";
    /// Replicas of the garbage collector.
    node_feature_discovery_gc_replicas: Int(0, 100), "1";
    /// How often it runs.
    node_feature_discovery_gc_interval: Duration, "1h";
    /// Image repository.
    node_feature_discovery_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/nfd/node-feature-discovery";
    /// Overrides the image tag.
    node_feature_discovery_image_tag: TAG;
}

topic! { NODE_PROBLEM_DETECTOR, "node-problem-detector", Kubernetes;
    /// Reports kernel problems as node conditions.
    node_problem_detector_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    node_problem_detector_version: Version;
    /// Image repository.
    node_problem_detector_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/node-problem-detector/node-problem-detector";
}

topic! { READINESS, "Readiness gates", Kubernetes;
    /// Each item is a NodeReadinessRule `spec` plus a `name`, or the path of a file of such rules.
    /// See [readiness gates](readiness.md).
    node_readiness_rules: List(&Any), "[]";
}

topic! { READINESS_CONTROLLER, "node-readiness-controller", Kubernetes;
    /// Installs the upstream controller and the rules. The controller then manages the taints.
    node_readiness_controller_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    node_readiness_controller_version: Version;
    /// Image repository.
    node_readiness_controller_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/node-readiness-controller/node-readiness-controller";
}
