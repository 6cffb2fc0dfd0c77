//! Add-ons. A topic's first variable enables the add-on; the rest are read only if it is true.

use super::Kind::{self, *};
use super::common::*;

const SELECTOR: Kind = Map(&Name(&LABEL_KEY), &Name(&LABEL_VALUE));
const PLACEMENT: Kind = Record(&[("nodeselector?", SELECTOR), ("tolerations?", DOCUMENTS)]);
const AS_NUMBER: Kind = Int(1, u32::MAX as i64);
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
}

topic! { LOCAL_PATH, "local-path-provisioner", Kubernetes;
    /// Provisions PersistentVolumes from directories on the nodes.
    local_path_provisioner_enabled: Bool, "false";
    /// Defaults to the running version, or else the newest built-in one.
    local_path_provisioner_version: Version;
    /// Parent directory of the volumes.
    local_path_provisioner_claim_root: Path, "/opt/local-path-provisioner";
    /// StorageClass name.
    local_path_provisioner_storage_class: Name(&DNS_NAME), "local-path";
    /// Makes it the default StorageClass.
    local_path_provisioner_is_default_storageclass: Bool, "true";
    /// The StorageClass's `reclaimPolicy`.
    local_path_provisioner_reclaim_policy: Choice(&["Delete", "Retain"]), "Delete";
    /// Image repository.
    local_path_provisioner_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/rancher/local-path-provisioner";
    /// Image of the helper pod, which creates and removes directories.
    local_path_provisioner_helper_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/library/busybox";
    /// Tag of the helper image.
    local_path_provisioner_helper_image_tag: Name(&IMAGE_TAG), "latest";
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
