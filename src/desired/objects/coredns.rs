//! CoreDNS, under the names that kubeadm gives it.

use std::net::IpAddr;

use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde_json::{Value, json};

use super::{CONFIG_DIGEST, RBAC, cluster_binding, object, service_account};
use crate::base::digest::Digest;
use crate::desired::edit::Edit;
use crate::k8s::patch;
use crate::model::{Cluster, Dns};

pub(super) fn objects(cluster: &Cluster, templates: &Environment) -> Result<Vec<Value>, String> {
    let files = files(&cluster.dns, templates).map_err(|error| format!("the Corefile: {error}"))?;
    let digest = Digest::of_data(&files);
    let rules = json!({ "rules": [
        { "apiGroups": [""], "resources": ["endpoints", "services", "pods", "namespaces"], "verbs": ["list", "watch"] },
        { "apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": ["list", "watch"] },
    ]});
    let mut objects = vec![
        service_account("coredns"),
        object(RBAC, "ClusterRole", "system:coredns", rules),
        cluster_binding("system:coredns", "system:coredns", "coredns"),
        object("v1", "ConfigMap", "coredns", json!({ "data": files })),
    ];
    for (instance, address) in INSTANCES.iter().zip(cluster.dns.service_addresses()) {
        objects.extend([instance.service(address), instance.patched_deployment(cluster, digest)?]);
        objects.extend(cluster.dns.budget.as_ref().map(|share| instance.budget(share)));
    }
    Ok(objects)
}

fn files(dns: &Dns, templates: &Environment) -> Result<Value, minijinja::Error> {
    let context = context! { dns => Serde(dns), vars => Serde(&dns.settings) };
    let mut files = json!({ "Corefile": templates.get_template("Corefile.j2")?.render(context)? });
    if let Some(hosts) = dns.settings.get("dns_etchosts").filter(|hosts| !hosts.is_null()) {
        files["hosts"] = hosts.clone();
    }
    Ok(files)
}

pub(super) fn image(cluster: &Cluster) -> String {
    let image = &cluster.images.coredns;
    format!("{}/coredns:{}", image.repository, image.tag)
}

/// The binary has `NET_BIND_SERVICE` as a file capability, and does not start without it.
pub(super) fn security_context() -> Value {
    json!({
        "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": true,
        "capabilities": { "add": ["NET_BIND_SERVICE"], "drop": ["ALL"] },
    })
}

const PORTS: [(&str, u16, &str); 3] =
    [("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP")];

/// The names of one CoreDNS.
struct Instance {
    deployment: &'static str,
    service: &'static str,
    app: &'static str,
}

/// The second, for `dns_mode: coredns_dual`, is named as in kubespray.
const INSTANCES: [Instance; 2] = [
    Instance { deployment: "coredns", service: "kube-dns", app: "kube-dns" },
    Instance {
        deployment: "coredns-secondary",
        service: "coredns-secondary",
        app: "kube-dns-secondary",
    },
];

impl Instance {
    fn labels(&self) -> Value {
        json!({ "k8s-app": self.app })
    }

    fn service(&self, address: IpAddr) -> Value {
        let ports = PORTS.map(
            |(name, port, protocol)| json!({ "name": name, "port": port, "protocol": protocol }),
        );
        let body = json!({
            "metadata": { "labels": self.labels() },
            "spec": { "clusterIP": address, "selector": self.labels(), "ports": ports },
        });
        object("v1", "Service", self.service, body)
    }

    fn budget(&self, share: &Value) -> Value {
        let spec = json!({ "maxUnavailable": share, "selector": { "matchLabels": self.labels() } });
        object("policy/v1", "PodDisruptionBudget", self.deployment, json!({ "spec": spec }))
    }

    /// Variables and patches name the first Deployment, and apply to both.
    fn patched_deployment(&self, cluster: &Cluster, files: Digest) -> Result<Value, String> {
        let mut objects = vec![deployment(cluster, &self.labels(), files)];
        for edit in Edit::routed_to("coredns", &cluster.addons) {
            edit.apply(&mut objects).map_err(|error| format!("{error:#}"))?;
        }
        let mut deployment = objects.remove(0);
        if let Some(patches) = cluster.control_plane.patches.get("corednsdeployment") {
            patch::apply(&mut deployment, patches).map_err(|cause| {
                format!("kubeadm_patches for corednsdeployment does not apply: {cause}")
            })?;
        }
        deployment["metadata"]["name"] = self.deployment.into();
        Ok(deployment)
    }
}

fn deployment(cluster: &Cluster, labels: &Value, files: Digest) -> Value {
    let container = json!({
        "name": "coredns",
        "image": image(cluster),
        "args": ["-conf", "/etc/coredns/Corefile"],
        "ports": PORTS.map(|(name, port, protocol)| json!({ "name": name, "containerPort": port, "protocol": protocol })),
        "resources": { "requests": { "cpu": "100m", "memory": "70Mi" }, "limits": { "memory": "300Mi" } },
        "livenessProbe": { "httpGet": { "path": "/health", "port": 8080 }, "initialDelaySeconds": 60, "timeoutSeconds": 5 },
        "readinessProbe": { "httpGet": { "path": "/ready", "port": 8181 }, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 10 },
        "securityContext": security_context(),
        "volumeMounts": [{ "name": "config", "mountPath": "/etc/coredns", "readOnly": true }],
    });
    let apart = json!({
        "weight": 100,
        "podAffinityTerm": { "labelSelector": { "matchLabels": labels }, "topologyKey": "kubernetes.io/hostname" },
    });
    let mut tolerations = vec![
        json!({ "key": "CriticalAddonsOnly", "operator": "Exists" }),
        json!({ "key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule" }),
    ];
    // The cloud controller manager removes this taint, and may need DNS to do so.
    if cluster.cloud_controller {
        tolerations.push(json!({ "key": "node.cloudprovider.kubernetes.io/uninitialized", "operator": "Exists" }));
    }
    tolerations.extend(cluster.dns.tolerations.iter().cloned());
    let pod = json!({
        "serviceAccountName": "coredns",
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": { "kubernetes.io/os": "linux" },
        "affinity": { "podAntiAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": [apart] } },
        "tolerations": tolerations,
        "containers": [container],
        "volumes": [{ "name": "config", "configMap": { "name": "coredns" } }],
    });

    let body = json!({
        "metadata": { "labels": labels },
        "spec": {
            "replicas": (!cluster.dns.autoscaled).then_some(cluster.dns.replicas),
            "selector": { "matchLabels": labels },
            "strategy": { "type": "RollingUpdate", "rollingUpdate": { "maxUnavailable": 0, "maxSurge": 1 } },
            "template": { "metadata": { "labels": labels, "annotations": { CONFIG_DIGEST: files.short() } }, "spec": pod },
        },
    });
    object("apps/v1", "Deployment", "coredns", body)
}
