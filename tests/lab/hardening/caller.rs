//! A pod that calls the API once a second with its own token. Like client-go, it reads the CA only
//! when it starts.

use std::time::UNIX_EPOCH;

use serde_json::json;

use crate::harness::Lab;

pub struct Caller(String);

impl Caller {
    pub fn start(lab: &Lab) -> Self {
        let name = format!("caller-{}", UNIX_EPOCH.elapsed().unwrap().as_secs());
        let script = "cd /var/run/secrets/kubernetes.io/serviceaccount; cp ca.crt /tmp
            while sleep 1; do
              curl -s -o /dev/null -w '%{http_code}\\n' --max-time 10 --cacert /tmp/ca.crt \
                -H \"Authorization: Bearer $(cat token)\" https://$KUBERNETES_SERVICE_HOST/api
            done";
        // The lab's only image has no TLS client, so the pod borrows its node's.
        let dirs = ["usr", "lib", "lib64"];
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": { "name": name, "namespace": "kube-system" },
            "spec": {
                "nodeName": "w1",
                "terminationGracePeriodSeconds": 1,
                "containers": [{
                    "name": "main",
                    "image": "lab.test/busybox:1",
                    "command": ["/usr/bin/sh", "-c", script],
                    "env": [{ "name": "PATH", "value": "/usr/bin" }],
                    "volumeMounts": dirs.map(|it| json!({ "name": it, "mountPath": format!("/{it}"), "readOnly": true })),
                }],
                "volumes": dirs.map(|it| json!({ "name": it, "hostPath": { "path": format!("/{it}") } })),
            },
        });
        lab.on(
            "cp1",
            &format!("printf %s {} | kubectl create -f -", shell_words::quote(&pod.to_string())),
        );
        lab.await_on("cp1", &format!("kubectl -n kube-system logs {name} | grep -x 200 || {{ kubectl -n kube-system describe pod {name}; false; }}"));
        Self(name)
    }

    /// A request may meet a server that is restarting. None may be refused for its token.
    pub fn finish(self, lab: &Lab, during: &str) {
        let kubectl = "kubectl -n kube-system";
        let log = lab.on(
            "cp1",
            &format!("sleep 2; {kubectl} logs {0}; {kubectl} delete pod {0} >&2", self.0),
        );
        let failed = Vec::from_iter(log.lines().filter(|code| *code != "200"));
        println!(
            "figure: a pod's failed calls during {during}: {} of {} {failed:?}",
            failed.len(),
            log.lines().count()
        );
        assert!(!failed.contains(&"401") && log.ends_with("200"), "{log}");
    }
}
