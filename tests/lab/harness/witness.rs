//! A workload and a Secret that an operation must leave as they were.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::Lab;

const PODS: &str = "kubectl --request-timeout 10s get pods --selector app=witness";

pub struct Witness {
    /// The Secret's text, which is also what the pods serve.
    pub marker: String,
}

impl Witness {
    /// Two pods behind a Service, which may run on any node.
    #[track_caller]
    pub fn start(lab: &Lab) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let witness = Self { marker: format!("marker-{}", now.as_nanos()) };
        let (metadata, labels) = (json!({ "name": "witness" }), json!({ "app": "witness" }));
        let serve = "echo $MARKER > /tmp/index.html; exec busybox httpd -f -p 8080 -h /tmp";
        let pod = json!({
            "terminationGracePeriodSeconds": 1,
            "tolerations": [{ "key": "node-role.kubernetes.io/control-plane", "operator": "Exists" }],
            "containers": [{
                "name": "main",
                "image": "lab.test/busybox:1",
                "command": ["busybox", "sh", "-c", serve],
                "env": [{ "name": "MARKER", "value": witness.marker }],
            }],
        });
        let template = json!({ "metadata": { "labels": labels }, "spec": pod });
        let items = json!([
            { "apiVersion": "v1", "kind": "Secret", "metadata": metadata,
              "stringData": { "marker": witness.marker } },
            { "apiVersion": "v1", "kind": "Service", "metadata": metadata,
              "spec": { "selector": labels, "ports": [{ "port": 80, "targetPort": 8080 }] } },
            { "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata,
              "spec": { "replicas": 2, "selector": { "matchLabels": labels }, "template": template } },
        ]);
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string();
        // An earlier witness's pods would count among this one's until they have terminated.
        let create = format!(
            r#"kubectl delete deployment witness --ignore-not-found --cascade foreground
               pods=$({PODS} -o name); test -z "$pods"
               echo {} | kubectl apply --server-side -f -"#,
            shell_words::quote(&list)
        );
        lab.await_on(&lab.control_plane()[0], &create);
        witness.check(lab);
        witness
    }

    /// The Secret reads as it was written, and a pod reaches the Service by its name.
    #[track_caller]
    pub fn check(&self, lab: &Lab) {
        let node = &lab.control_plane()[0];
        let secret = "kubectl --request-timeout 10s get secret witness \
                      -o go-template='{{.data.marker | base64decode}}'";
        assert_eq!(lab.await_on(node, secret), self.marker);
        let ask = format!(
            "kubectl rollout status deployment/witness --timeout 5s >&2 &&
               kubectl exec deployment/witness -- busybox timeout 5 \
                 busybox wget -qO- http://witness.default.svc.cluster.local ||
               {{ {PODS} -o wide; exit 1; }}"
        );
        assert_eq!(lab.await_on(node, &ask), self.marker);
    }

    /// The IDs of its containers, which change with any restart.
    #[track_caller]
    pub fn containers(&self, lab: &Lab) -> String {
        let ids = format!("{PODS} -o jsonpath='{{..containerStatuses[*].containerID}}'");
        lab.await_on(&lab.control_plane()[0], &ids)
    }
}
