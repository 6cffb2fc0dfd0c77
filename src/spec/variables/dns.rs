//! The cluster's DNS.

use super::Kind::{self, *};
use super::Sink::{Pod, Resources};
use super::common::*;

static ZONE: Pattern = Pattern::new(
    "a zone, such as `example.com` or `example.com:1053`",
    r"([a-z]+://)?[-a-zA-Z0-9_./]+(:[0-9]+)?",
    300,
);
static NAME_SERVER: Pattern =
    Pattern::new("an address, with or without a port", r"((dns|tls)://)?[0-9a-fA-F.:\[\]]+", 100);
static DIRECTIVE: Pattern =
    Pattern::new("one line of a Corefile, without braces", r"[^{}\x00-\x1f]*", 1000);

const STUB_ZONES: Kind = List(&Record(&[
    ("zones", List(&Name(&ZONE))),
    ("nameservers", List(&Name(&NAME_SERVER))),
    ("cache?", COUNT),
    ("rewrite?", List(&Name(&DIRECTIVE))),
]));

topic! { DNS, "DNS", Kubernetes;
    /// `coredns_dual` runs a second CoreDNS behind a Service of its own.
    dns_mode: Name(&WORD), "coredns";
    /// The cluster's domain.
    dns_domain: Name(&DNS_NAME), "{{ cluster_name }}";
    /// Previous cluster domains that should still resolve.
    old_dns_domains: Words(&Name(&DNS_NAME)), "[]";
    /// ClusterIP of CoreDNS. Defaults to the third address of the service CIDR.
    skydns_server: Address;
    /// ClusterIP of the second CoreDNS. Defaults to the fourth address of the service CIDR.
    skydns_server_secondary: Address;
    /// Defaults to the running version, or else the one for `kube_version`.
    coredns_version: Version;
    /// CoreDNS replicas without the autoscaler. Defaults to `dns_min_replicas`.
    coredns_replicas: Int(1, 1000);
    /// Minimum CoreDNS replicas. Defaults to 2, or 1 on a single node.
    dns_min_replicas: Int(1, 1000);
    /// Upstream servers for CoreDNS. Defaults to the node's resolvers.
    upstream_dns_servers: Words(&Resolver), "[]";
    /// Options for the upstream `forward` block.
    dns_upstream_forward_extra_opts: Map(&Name(&WORD), &Name(&DIRECTIVE)), "{}";
    /// Stub zones, forwarded to other nameservers.
    coredns_external_zones: STUB_ZONES, "[]";
    /// Static records for CoreDNS, in `/etc/hosts` format.
    dns_etchosts: Text;
    /// Corefile text for the main server block.
    coredns_additional_configs: Text;
    /// Corefile text for its `errors` block.
    coredns_additional_error_config: Text;
    /// Corefile text with `rewrite` rules.
    coredns_rewrite_block: Text;
    /// Corefile text for the cache.
    coredns_default_zone_cache_block: Text, "cache 30";
    /// Extra zones of the `kubernetes` block.
    coredns_kubernetes_extra_domains: Name(&DIRECTIVE);
    /// Extra lines for the `kubernetes` block.
    coredns_kubernetes_extra_opts: List(&Name(&DIRECTIVE)), "[]";
    /// Serves reverse lookups for pod and Service IPs.
    enable_coredns_reverse_dns_lookups: Bool, "true";
    /// Names endpoints after their pods.
    enable_coredns_k8s_endpoint_pod_names: Bool, "false";
    /// Enables the `k8s_external` plugin, which resolves Services' external IPs.
    enable_coredns_k8s_external: Bool, "false";
    /// Zone of the `k8s_external` plugin.
    coredns_k8s_external_zone: Name(&ZONE), "k8s_external.local";
    /// Creates a PodDisruptionBudget for CoreDNS.
    coredns_pod_disruption_budget: Bool, "false";
    /// The PodDisruptionBudget's `maxUnavailable`.
    coredns_pod_disruption_budget_max_unavailable: Name(&SHARE), "30%";
    /// Extra tolerations of CoreDNS and its autoscaler.
    dns_extra_tolerations: DOCUMENTS, "[]";
    coredns_deployment_nodeselector: NODE_SELECTOR => Pod(COREDNS).when_set("nodeSelector");
    coredns_affinity: DOCUMENT => Pod(COREDNS).when_set("affinity");
    dns_cpu_requests: AMOUNT, "100m" => Resources(COREDNS).when_set("requests.cpu");
    dns_memory_requests: AMOUNT, "70Mi" => Resources(COREDNS).when_set("requests.memory");
    dns_cpu_limit: AMOUNT => Resources(COREDNS).when_set("limits.cpu");
    dns_memory_limit: AMOUNT, "300Mi" => Resources(COREDNS).when_set("limits.memory");
}

topic! { DNS_AUTOSCALER, "DNS autoscaler", Kubernetes;
    /// Scales CoreDNS with the cluster.
    enable_dns_autoscaler: Bool, "true";
    /// Defaults to the running version, or else the newest built-in one.
    dnsautoscaler_version: Version;
    /// Nodes per CoreDNS replica.
    dns_nodes_per_replica: Int(1, 10000), "16";
    /// Cores per CoreDNS replica. The larger replica count wins.
    dns_cores_per_replica: Int(1, 1000000), "256";
    /// Image repository.
    dnsautoscaler_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/cpa/cluster-proportional-autoscaler";
    /// Overrides the image tag.
    dnsautoscaler_image_tag: TAG;
    /// Keeps at least two replicas on more than one node.
    dns_prevent_single_point_failure: Bool;
    dns_autoscaler_deployment_nodeselector: NODE_SELECTOR => Pod(DNS_SCALER).when_set("nodeSelector");
    dns_autoscaler_affinity: DOCUMENT, "{}" => Pod(DNS_SCALER).when_set("affinity");
    dns_autoscaler_extra_tolerations: DOCUMENTS, "[]" => Pod(DNS_SCALER).when_set("tolerations");
    dns_autoscaler_cpu_requests: AMOUNT, "20m" => Resources(DNS_SCALER).when_set("requests.cpu");
    dns_autoscaler_memory_requests: AMOUNT, "10Mi" => Resources(DNS_SCALER).when_set("requests.memory");
}

topic! { NODELOCALDNS, "nodelocaldns", Kubernetes;
    /// Runs NodeLocal DNSCache, which pods query instead of CoreDNS.
    enable_nodelocaldns: Bool, "true";
    /// Defaults to the running version, or else the newest built-in one.
    nodelocaldns_version: Version;
    /// Listen address.
    nodelocaldns_ip: Address, "169.254.25.10";
    /// Health check port.
    nodelocaldns_health_port: PORT, "9254";
    /// Metrics port.
    nodelocaldns_prometheus_port: PORT, "9253";
    /// Stub zones that the cache forwards directly. All other queries go to CoreDNS.
    nodelocaldns_external_zones: STUB_ZONES, "[]";
    /// Image repository.
    nodelocaldns_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/dns/k8s-dns-node-cache";
    /// Overrides the image tag.
    nodelocaldns_image_tag: TAG;
    /// Corefile text for its main server block.
    nodelocaldns_additional_configs: Text;
    nodelocaldns_ds_nodeselector: NODE_SELECTOR => Pod(DNS_CACHE).when_set("nodeSelector");
    nodelocaldns_cpu_requests: AMOUNT, "100m" => Resources(DNS_CACHE).when_set("requests.cpu");
    nodelocaldns_memory_requests: AMOUNT, "70Mi" => Resources(DNS_CACHE).when_set("requests.memory");
    nodelocaldns_memory_limit: AMOUNT, "200Mi" => Resources(DNS_CACHE).when_set("limits.memory");
}
