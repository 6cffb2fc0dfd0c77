//! Changes that restart every API server. One rollout carries many, as each takes a minute.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::checks::{self, certificate_names};
use crate::harness::{Lab, Snapshot, Writer, address, figure};

const GATE: &str = "ComponentFlagz";
/// Nobody logs in, so the issuer only has to be on the node.
const ISSUER: &str = "https://127.0.0.1:6443/issuer";

fn settings() -> Value {
    json!({
        "supplementary_addresses_in_ssl_keys": ["api.lab.test"],
        "etcd_cert_alt_names": ["etcd.lab.test"],
        "kubernetes_audit": true,
        "audit_policy_custom_rules": [{
            "level": "Metadata",
            "verbs": ["get"],
            "resources": [{ "group": "", "resources": ["configmaps"], "resourceNames": ["audited"] }],
        }],
        "kube_oidc_auth": true,
        "kube_oidc_url": ISSUER,
        "kube_oidc_client_id": "lab",
        "apiserver_extra_volumes": [{ "name": "extra", "hostPath": "/srv/extra", "mountPath": "/extra" }],
        "apiserver_extra_env": { "LAB_SETTING": "arrived" },
        "kubeadm_patches": [{
            "target": "kube-apiserver",
            "patch": { "metadata": { "annotations": { "lab.test/patched": "arrived" } } },
        }],
    })
}

pub fn control_plane_rolls(lab: &mut Lab) {
    let certificates = fingerprints(lab);
    lab.on_all("mkdir -p /srv/extra; echo arrived > /srv/extra/file");
    let writer = Writer::of_config_maps(lab);

    lab.inventory.set("all", settings());
    roll(lab, true);
    for node in lab.control_plane() {
        settings_arrived(lab, &node);
        new_names_are_served(lab, &node);
    }
    let mut reissued = fingerprints(lab);
    reissued.retain(|file, digest| certificates.get(file) != Some(digest));
    let affected = lab.control_plane().into_iter().flat_map(|node| {
        ["apiserver", "etcd/server"].map(|name| format!("{node}:/etc/kubernetes/pki/{name}.crt"))
    });
    assert_eq!(Vec::from_iter(reissued.into_keys()), Vec::from_iter(affected), "reissued");

    roll(lab, false);
    writer.finish(lab, "cp1", "two rollouts of a feature gate");
}

fn roll(lab: &mut Lab, gate: bool) {
    let (before, since) = (Snapshot::processes(lab), lab.on("cp1", "date +%s"));
    let gates = gate.then(|| [format!("{GATE}=true")]);
    lab.inventory.set("all", json!({ "kube_apiserver_feature_gates": gates }));
    let apply = lab.apply();
    figure("rolling three API servers", apply.took);
    checks::control_plane_settles(lab);

    let nodes = lab.control_plane();
    let servers: Vec<_> = nodes.iter().map(|node| format!("{node}/kube-apiserver")).collect();
    before.restarted_at_most(lab, &servers, &apply);
    for node in &nodes {
        let metric = format!(
            "kubectl --server https://127.0.0.1:6443 get --raw /metrics |
               grep '^kubernetes_feature_enabled.*\"{GATE}\"'"
        );
        let metric = lab.on(node, &metric);
        assert!(metric.ends_with(if gate { " 1" } else { " 0" }), "{node}: {metric}");
    }

    let log =
        lab.on(&super::holder(lab), &format!("journalctl -t haproxy -o cat --since @{since}"));
    let (mut down, mut taken_out) = (BTreeSet::new(), BTreeSet::new());
    for line in log.lines().filter_map(|line| line.strip_prefix("Server api-servers/")) {
        if let Some((node, _)) = line.split_once(" is DOWN") {
            down.insert(node);
            taken_out.insert(node);
        } else if let Some((node, _)) = line.split_once(" is UP") {
            down.remove(node);
        }
        assert!(down.len() <= 1, "{down:?} were out at once:\n{log}\n{apply}");
    }
    assert!(taken_out.into_iter().eq(&nodes), "haproxy did not take each server out:\n{log}");
}

fn settings_arrived(lab: &Lab, node: &str) {
    let flags = lab.process(node, "kube-apiserver", "cmdline");
    for flag in [format!("--oidc-issuer-url={ISSUER}"), "--oidc-client-id=lab".into()] {
        assert!(flags.contains(&flag), "{node} lacks {flag}: {flags:#?}");
    }
    let environment = lab.process(node, "kube-apiserver", "environ");
    assert!(environment.contains(&"LAB_SETTING=arrived".into()), "{node}: {environment:#?}");
    assert_eq!(lab.on(node, "cat /proc/$(pgrep -ox kube-apiserver)/root/extra/file"), "arrived");
    let pod = format!("kubectl -n kube-system get pod kube-apiserver-{node} -o yaml");
    lab.await_on(node, &format!("{pod} | grep 'lab.test/patched: arrived'"));

    let log = "/var/log/kubernetes/audit/kube-apiserver-audit.log";
    let get = "kubectl --server https://127.0.0.1:6443 get configmap --ignore-not-found";
    lab.on(node, &format!("{get} unnoticed audited"));
    lab.await_on(node, &format!("grep configmaps/audited {log}"));
    lab.try_on(node, &format!("grep configmaps/unnoticed {log}")).exits(1);
}

fn new_names_are_served(lab: &Lab, node: &str) {
    let client = "/etc/kubernetes/pki/apiserver-etcd-client";
    for (port, name) in [(6443, "api.lab.test"), (2379, "etcd.lab.test")] {
        let connect = format!(
            "openssl s_client -connect {}:{port} -cert {client}.crt -key {client}.key < /dev/null",
            address(node)
        );
        let names = certificate_names(lab, node, &connect);
        assert!(names.contains(name), "{node} serves {names:?} on port {port}");
    }
}

/// Of every file with a certificate, by `node:path`.
fn fingerprints(lab: &Lab) -> BTreeMap<String, String> {
    let script = r"find /etc/kubernetes /var/lib/kubelet/pki -type f \
        \( -name '*.crt' -o -name '*.conf' -o -name '*.pem' \) -exec sha256sum {} +";
    let mut found = BTreeMap::new();
    for (node, lines) in lab.on_all(script) {
        for (digest, path) in lines.lines().filter_map(|line| line.split_once("  ")) {
            found.insert(format!("{node}:{path}"), digest.into());
        }
    }
    found
}

/// With anonymous requests refused, kubelet's and haproxy's checks must still pass.
pub fn anonymous_requests(lab: &mut Lab) {
    let writer = Writer::of_config_maps(lab);
    let anonymous = "curl -sk -o /dev/null -w '%{http_code}' https://127.0.0.1:6443/readyz";
    for (setting, code) in [(json!(false), "401"), (json!(null), "200")] {
        lab.inventory.set("all", json!({ "kube_api_anonymous_auth": setting }));
        lab.apply();
        lab.control_plane().iter().for_each(|node| assert_eq!(lab.on(node, anonymous), code));
        lab.await_on("cp1", "kubectl -n kube-system wait --for condition=Ready --timeout 5s pods -l component=kube-apiserver");
    }
    assert_eq!(writer.failures(), [""; 0]);
    writer.finish(lab, "cp1", "anonymous requests going off and on");

    // By hand, as an older release left it.
    let flag = r"sed -i 's/^    - kube-apiserver$/&\n    - --anonymous-auth=false/' /etc/kubernetes/manifests/kube-apiserver.yaml";
    lab.on("cp3", flag);
    lab.await_on(
        "cp3",
        &format!("[ $({anonymous}) = 401 ] && kubectl -s https://127.0.0.1:6443 get --raw /readyz"),
    );
    lab.run(&["status", "--detailed-exitcode"]).exits(3).prints("rejects kubelet's liveness probe");
    lab.apply();
}

/// Another router ID and back. keepalived treats each as a new VRRP instance.
pub fn vrrp_settings_change(lab: &mut Lab) {
    let holder = super::holder(lab);
    let writer = Writer::of_config_maps(lab);
    for id in [json!(7), Value::Null] {
        lab.inventory.set("all", json!({ "loadbalancer_apiserver_router_id": id }));
        lab.apply();
        // Twice as long as a standby waits for the holder.
        lab.on(&holder, "sleep 4");
        assert_eq!(super::holder(lab), holder);
        assert_eq!(lab.on(&holder, &format!("ip address show dev lo to {}", address("vip"))), "");
    }
    assert_eq!(writer.failures(), [""; 0]);
    writer.finish(lab, "cp1", "two changes of the router ID");

    lab.on(&holder, "systemctl stop keepalived");
    lab.await_on("w1", &format!("curl -fsSk --max-time 1 https://{}:8443/readyz", address("vip")));
    lab.apply();
}
