//! CoreDNS, under the names that kubeadm gives it.

use serde_json::{Value, json};

use super::{CONFIG_DIGEST, RBAC, cluster_binding, object, service_account};
use crate::digest::Digest;
use crate::patch;
use crate::spec::{Cluster, Dns};

pub(super) fn objects(cluster: &Cluster) -> Result<Vec<Value>, String> {
    let corefile = corefile(&cluster.dns);
    let mut deployment = deployment(cluster, Digest::of(&corefile));
    if let Some(patches) = cluster.control_plane.patches.get("corednsdeployment") {
        patch::apply(&mut deployment, patches).map_err(|cause| {
            format!("kubeadm_patches for corednsdeployment does not apply: {cause}")
        })?;
    }
    let rules = json!({ "rules": [
        { "apiGroups": [""], "resources": ["endpoints", "services", "pods", "namespaces"], "verbs": ["list", "watch"] },
        { "apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": ["list", "watch"] },
    ]});
    Ok(vec![
        service_account("coredns"),
        object(RBAC, "ClusterRole", "system:coredns", rules),
        cluster_binding("system:coredns", "system:coredns", "coredns"),
        object("v1", "ConfigMap", "coredns", json!({ "data": { "Corefile": corefile } })),
        service(&cluster.dns),
        deployment,
    ])
}

fn corefile(dns: &Dns) -> String {
    let upstreams =
        if dns.upstreams.is_empty() { "/etc/resolv.conf".into() } else { dns.upstreams.join(" ") };
    format!(
        "\
.:53 {{
    errors
    health {{
        lameduck 5s
    }}
    ready
    kubernetes {domain} in-addr.arpa ip6.arpa {{
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }}
    prometheus :9153
    forward . {upstreams} {{
        max_concurrent 1000
    }}
    cache 30
    loop
    reload
    loadbalance
}}
",
        domain = dns.domain
    )
}

const PORTS: [(&str, u16, &str); 3] =
    [("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP")];

fn labels() -> Value {
    json!({ "k8s-app": "kube-dns" })
}

fn service(dns: &Dns) -> Value {
    let ports = PORTS
        .map(|(name, port, protocol)| json!({ "name": name, "port": port, "protocol": protocol }));
    let body = json!({
        "metadata": { "labels": labels() },
        "spec": { "clusterIP": dns.service_address, "selector": labels(), "ports": ports },
    });
    object("v1", "Service", "kube-dns", body)
}

fn deployment(cluster: &Cluster, corefile: Digest) -> Value {
    let image = &cluster.images.coredns;
    let container = json!({
        "name": "coredns",
        "image": format!("{}/coredns:{}", image.repository, image.tag),
        "args": ["-conf", "/etc/coredns/Corefile"],
        "ports": PORTS.map(|(name, port, protocol)| json!({ "name": name, "containerPort": port, "protocol": protocol })),
        "resources": { "requests": { "cpu": "100m", "memory": "70Mi" }, "limits": { "memory": "300Mi" } },
        "livenessProbe": { "httpGet": { "path": "/health", "port": 8080 }, "initialDelaySeconds": 60, "timeoutSeconds": 5 },
        "readinessProbe": { "httpGet": { "path": "/ready", "port": 8181 }, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 10 },
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": { "add": ["NET_BIND_SERVICE"], "drop": ["ALL"] },
        },
        "volumeMounts": [{ "name": "config", "mountPath": "/etc/coredns", "readOnly": true }],
    });
    let apart = json!({
        "weight": 100,
        "podAffinityTerm": { "labelSelector": { "matchLabels": labels() }, "topologyKey": "kubernetes.io/hostname" },
    });
    let mut pod = json!({
        "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": { "kubernetes.io/os": "linux" },
        "affinity": { "podAntiAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": [apart] } },
        "tolerations": [
            { "key": "CriticalAddonsOnly", "operator": "Exists" },
            { "key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule" },
        ],
        "containers": [container],
        "volumes": [{ "name": "config", "configMap": { "name": "coredns" } }],
    });
    // The cloud's controller, which lifts this taint, may well need DNS to do so.
    if let Some(tolerations) =
        pod["tolerations"].as_array_mut().filter(|_| cluster.cloud_controller)
    {
        tolerations.push(json!({ "key": "node.cloudprovider.kubernetes.io/uninitialized", "operator": "Exists" }));
    }
    let body = json!({
        "metadata": { "labels": labels() },
        "spec": {
            "replicas": cluster.dns.replicas,
            "selector": { "matchLabels": labels() },
            "strategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": 0, "maxSurge": 1 } },
            "template": { "metadata": { "labels": labels(), "annotations": { CONFIG_DIGEST: corefile.short() } }, "spec": pod },
        },
    });
    object("apps/v1", "Deployment", "coredns", body)
}
