//! kube-vip's static pod.

use serde_json::{Value, json};

use crate::k8s::literal;
use crate::model::{Cluster, KubeVip, Machine};

pub(super) fn manifest(cluster: &Cluster, machine: &Machine, settings: &KubeVip) -> Value {
    let mut env = settings.env.clone();
    env.entry("vip_interface".into()).or_insert_with(|| machine.interface.clone());
    // Its BGP server does not start without a router ID.
    if env.get("bgp_enable").is_some_and(|on| on == "true")
        && let Some(node) = env.get("vip_nodename").and_then(|name| cluster.nodes.get(name))
        && let Some(address) = node.addresses.iter().find(|address| address.is_ipv4())
    {
        env.entry("bgp_routerid".into()).or_insert_with(|| address.to_string());
    }
    let security = if settings.privileged {
        json!({ "privileged": true })
    } else {
        json!({ "capabilities": { "add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"] } })
    };
    // admin.conf has no permissions until its RBAC binding is created through the VIP, which this
    // pod must bring up first.
    let kubeconfig = format!("{}/super-admin.conf", cluster.paths.config_dir);
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": { "name": "kube-vip", "namespace": "kube-system", "labels": { "k8s-app": "kube-vip" } },
        "spec": {
            "hostNetwork": true,
            "hostAliases": [{ "ip": "127.0.0.1", "hostnames": ["kubernetes"] }],
            "priority": 2_000_001_000,
            "priorityClassName": "system-node-critical",
            "containers": [{
                "name": "kube-vip",
                "image": settings.image,
                "args": ["manager"],
                "env": Value::from_iter(env.iter().map(|(name, value)| json!({ "name": name, "value": literal(value) }))),
                "securityContext": security,
                "volumeMounts": [{ "name": "kubeconfig", "mountPath": "/etc/kubernetes/admin.conf", "readOnly": true }],
            }],
            "volumes": [{ "name": "kubeconfig", "hostPath": { "path": kubeconfig, "type": "File" } }],
        },
    })
}
