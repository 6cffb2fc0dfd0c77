//! The cluster's DNS.

use super::Kind::{self, *};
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
    /// The cluster's domain.
    dns_domain: Name(&DNS_NAME), "{{ cluster_name }}";
    /// Earlier domains, whose names still resolve.
    old_dns_domains: Words(&Name(&DNS_NAME)), "[]";
    /// The address of CoreDNS. The third of the service range if unset.
    skydns_server: Address;
    /// If unset, what the cluster runs, or the one that suits `kube_version`.
    coredns_version: Version;
    /// The number of CoreDNS pods without the autoscaler. `dns_min_replicas` if unset.
    coredns_replicas: Int(1, 1000);
    /// The fewest CoreDNS pods. If unset, two, or one on a single node.
    dns_min_replicas: Int(1, 1000);
    /// Where CoreDNS asks for other names. The node's resolvers if empty.
    upstream_dns_servers: Words(&Resolver), "[]";
    /// Options of that `forward` block.
    dns_upstream_forward_extra_opts: Map(&Name(&WORD), &Name(&DIRECTIVE)), "{}";
    /// Stub zones: names that other servers answer.
    coredns_external_zones: STUB_ZONES, "[]";
    /// Lines in the form of `/etc/hosts`, which CoreDNS answers.
    dns_etchosts: Text;
    /// Corefile text for the main server block.
    coredns_additional_configs: Text;
    /// Corefile text for its `errors` block.
    coredns_additional_error_config: Text;
    /// Corefile text with `rewrite` rules.
    coredns_rewrite_block: Text;
    /// Corefile text for the cache.
    coredns_default_zone_cache_block: Text, "cache 30";
    /// Further zones of the `kubernetes` block.
    coredns_kubernetes_extra_domains: Name(&DIRECTIVE);
    /// Further lines in it.
    coredns_kubernetes_extra_opts: List(&Name(&DIRECTIVE)), "[]";
    /// Answers for the addresses of pods and Services.
    enable_coredns_reverse_dns_lookups: Bool, "true";
    /// Names endpoints after their pods.
    enable_coredns_k8s_endpoint_pod_names: Bool, "false";
    /// Answers with Services' external addresses.
    enable_coredns_k8s_external: Bool, "false";
    /// The zone for those.
    coredns_k8s_external_zone: Name(&ZONE), "k8s_external.local";
    /// Gives CoreDNS a disruption budget.
    coredns_pod_disruption_budget: Bool, "false";
    /// How many of its pods a drain may take: a number or a percentage.
    coredns_pod_disruption_budget_max_unavailable: Name(&SHARE), "30%";
    /// Further tolerations of CoreDNS and its autoscaler.
    dns_extra_tolerations: DOCUMENTS, "[]";
}

topic! { DNS_AUTOSCALER, "The DNS autoscaler", Kubernetes;
    /// Scales CoreDNS with the cluster.
    enable_dns_autoscaler: Bool, "true";
    /// If unset, what the cluster runs, or the newest that is built in.
    dnsautoscaler_version: Version;
    /// One CoreDNS pod for this many nodes.
    dns_nodes_per_replica: Int(1, 10000), "16";
    /// Or for this many cores, if that gives more.
    dns_cores_per_replica: Int(1, 1000000), "256";
    /// Its image.
    dnsautoscaler_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/cpa/cluster-proportional-autoscaler";
}

topic! { NODELOCALDNS, "nodelocaldns", Kubernetes;
    /// Runs a DNS cache on every node, which pods ask instead of CoreDNS.
    enable_nodelocaldns: Bool, "true";
    /// If unset, what the cluster runs, or the newest that is built in.
    nodelocaldns_version: Version;
    /// Its address.
    nodelocaldns_ip: Address, "169.254.25.10";
    /// The port of its health check.
    nodelocaldns_health_port: PORT, "9254";
    /// The port of its metrics.
    nodelocaldns_prometheus_port: PORT, "9253";
    /// Stub zones that the cache asks itself. It leaves all other names to CoreDNS.
    nodelocaldns_external_zones: STUB_ZONES, "[]";
    /// Its image.
    nodelocaldns_image_repo: Name(&REPOSITORY), "{{ kube_image_repo }}/dns/k8s-dns-node-cache";
}
