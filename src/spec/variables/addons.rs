//! Add-ons. Each topic starts with its switch; while that is off, the rest is never read.

use super::Kind::{self, *};
use super::common::*;

const SELECTOR: Kind = Map(&Name(&LABEL_KEY), &Name(&LABEL_VALUE));
const PLACEMENT: Kind = Record(&[("nodeselector?", SELECTOR), ("tolerations?", DOCUMENTS)]);
const AS_NUMBER: Kind = Int(1, u32::MAX as i64);
const NAMES: Kind = List(&Name(&WORD));

topic! { ADDONS, "Add-ons", Kubernetes;
    /// By add-on or network: manifests or a chart (`.tgz`) that replace the built-in release.
    addon_sources: Map(&Name(&WORD), &List(&Record(&[("url", Url), ("checksum", Checksum)]))), "{}";
    /// By add-on or network: further patches, in the form of [an add-on's own](addons.md#patches).
    addon_patches: Map(&Name(&WORD), &DOCUMENTS), "{}";
    /// Stands in for Docker Hub.
    docker_image_repo: Name(&REPOSITORY), "docker.io";
    /// Stands in for GitHub's registry.
    github_image_repo: Name(&REPOSITORY), "ghcr.io";
}

topic! { METRICS_SERVER, "metrics-server", Kubernetes;
    /// Serves `kubectl top` and autoscalers.
    metrics_server_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    metrics_server_version: Version;
    /// The number of pods.
    metrics_server_replicas: Int(1, 100), "1";
    /// Accepts any certificate from kubelets. Turn it off with `kubelet_rotate_server_certificates`.
    metrics_server_kubelet_insecure_tls: Bool, "true";
    /// How it reaches kubelets.
    metrics_server_kubelet_preferred_address_types: WORDS, "InternalIP,ExternalIP,Hostname";
    /// How often it asks them.
    metrics_server_metric_resolution: Duration, "15s";
    /// Runs on the node's own network.
    metrics_server_host_network: Bool, "false";
    /// Where it listens. On the node's network, kubelet has the default.
    metrics_server_container_port: PORT, "10250";
    /// The nodes that it runs on.
    metrics_server_nodeselector: SELECTOR, "{}";
    /// Further tolerations.
    metrics_server_extra_tolerations: DOCUMENTS, "[]";
    /// Its image.
    metrics_server_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/metrics-server/metrics-server";
}

topic! { INGRESS_NGINX, "ingress-nginx", Kubernetes;
    /// An ingress controller on every worker. Upstream has retired it.
    ingress_nginx_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    ingress_nginx_version: Version;
    /// Runs on the node's own network, instead of behind host ports.
    ingress_nginx_host_network: Bool, "false";
    /// The node's port for HTTP.
    ingress_nginx_insecure_port: PORT, "80";
    /// The node's port for HTTPS.
    ingress_nginx_secure_port: PORT, "443";
    /// The type of its Service.
    ingress_nginx_service_type: Choice(&["LoadBalancer", "NodePort", "ClusterIP"]), "LoadBalancer";
    /// The Service's annotations.
    ingress_nginx_service_annotations: Map(&Name(&LABEL_KEY), &Text), "{}";
    /// The address to show in Ingresses.
    ingress_publish_status_address: Line;
    /// The name of its IngressClass.
    ingress_nginx_class: Name(&DNS_NAME), "nginx";
    /// Makes that the default class.
    ingress_nginx_default: Bool, "false";
    /// Also serves Ingresses that name no class.
    ingress_nginx_without_class: Bool, "true";
    /// Checks Ingresses before they are stored.
    ingress_nginx_webhook_enabled: Bool, "false";
    /// Its settings.
    ingress_nginx_configmap: Map(&Name(&FLAG), &Text), "{}";
    /// Further arguments.
    ingress_nginx_extra_args: List(&Line), "[]";
    /// The nodes that it runs on.
    ingress_nginx_nodeselector: SELECTOR, "{}";
    /// Its tolerations.
    ingress_nginx_tolerations: DOCUMENTS, "[]";
    /// Its image.
    ingress_nginx_controller_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/ingress-nginx/controller";
    /// The image that issues the webhook's certificate.
    ingress_nginx_kube_webhook_certgen_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/ingress-nginx/kube-webhook-certgen";
}

topic! { GATEWAY_API, "Gateway API", Kubernetes;
    /// Installs its CRDs.
    gateway_api_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    gateway_api_version: Version;
    /// `experimental` has more kinds and fields.
    gateway_api_channel: Choice(&["standard", "experimental"]), "standard";
}

topic! { METALLB, "MetalLB", Kubernetes;
    /// Gives addresses to Services of the type LoadBalancer.
    metallb_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    metallb_version: Version;
    /// Announces them too. Turn it off where the pod network does that.
    metallb_speaker_enabled: Bool, "true";
    /// Pools, the names of those announced by ARP, and BGP peers.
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
    /// Serves only Services of this class.
    metallb_loadbalancer_class: Line;
    /// How much it logs.
    metallb_log_level: Choice(&["all", "debug", "info", "warn", "error", "none"]), "info";
    /// The controller's image.
    metallb_controller_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/metallb/controller";
    /// The speaker's image.
    metallb_speaker_image_repo: Name(&REPOSITORY), "{{ quay_image_repo }}/metallb/speaker";
}

topic! { CERT_MANAGER, "cert-manager", Kubernetes;
    /// Issues certificates for workloads.
    cert_manager_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    cert_manager_version: Version;
    /// Further arguments of the controller.
    cert_manager_controller_extra_args: List(&Line), "[]";
    /// The nodes that it runs on.
    cert_manager_nodeselector: SELECTOR, "{}";
    /// Its tolerations.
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
    /// Makes volumes of folders on the nodes.
    local_path_provisioner_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    local_path_provisioner_version: Version;
    /// The folder that holds them.
    local_path_provisioner_claim_root: Path, "/opt/local-path-provisioner";
    /// The name of its StorageClass.
    local_path_provisioner_storage_class: Name(&DNS_NAME), "local-path";
    /// Makes that the default class.
    local_path_provisioner_is_default_storageclass: Bool, "true";
    /// What becomes of a volume whose claim is deleted.
    local_path_provisioner_reclaim_policy: Choice(&["Delete", "Retain"]), "Delete";
    /// Its image.
    local_path_provisioner_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/rancher/local-path-provisioner";
    /// The image that makes and removes folders.
    local_path_provisioner_helper_image_repo: Name(&REPOSITORY), "{{ docker_image_repo }}/library/busybox";
    /// Its tag.
    local_path_provisioner_helper_image_tag: Name(&IMAGE_TAG), "latest";
}

topic! { NODE_PROBLEM_DETECTOR, "node-problem-detector", Kubernetes;
    /// Reports the kernel's troubles as conditions of the node.
    node_problem_detector_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    node_problem_detector_version: Version;
    /// Its image.
    node_problem_detector_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/node-problem-detector/node-problem-detector";
}

topic! { READINESS, "Readiness gates", Kubernetes;
    /// Each a `name` beside the fields of a NodeReadinessRule's `spec`, or the path of a file of
    /// such rules. See [readiness gates](readiness.md).
    node_readiness_rules: List(&Any), "[]";
}

topic! { READINESS_CONTROLLER, "node-readiness-controller", Kubernetes;
    /// Installs upstream's controller and the rules, and leaves the taints to it.
    node_readiness_controller_enabled: Bool, "false";
    /// If unset, what the cluster runs, or the newest that is built in.
    node_readiness_controller_version: Version;
    /// Its image.
    node_readiness_controller_image_repo:
        Name(&REPOSITORY), "{{ kube_image_repo }}/node-readiness-controller/node-readiness-controller";
}
