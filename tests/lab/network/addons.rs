//! Add-ons that really run, and the settings of those that every cluster has.

use std::fs;

use serde_json::json;

use crate::harness::Lab;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/inventories/with-addons");

pub fn a_users_manifest_and_chart(lab: &mut Lab) {
    let copy = std::process::Command::new("cp")
        .arg("-r")
        .args(["roles", "manifests", "charts"].map(|it| format!("{EXAMPLE}/{it}")))
        .arg(&lab.dir)
        .status();
    assert!(copy.unwrap().success());
    let secret = "correct-horse-battery";
    let on = json!({ "greeter_enabled": true, "notes_enabled": true, "busybox_image": "lab.test/busybox:1", "greeter_key": secret });
    lab.inventory.set("all", on);
    let apply = lab
        .run(&["apply", "--yes", "--diff"])
        .exits(0)
        .prints("create Deployment greeter/greeter")
        .prints("(hidden)");
    assert!(!apply.stdout.contains(secret), "{apply}");
    lab.plan_is_empty();
    let served = |lab: &Lab, name: &str, text: &str| {
        let address =
            format!("$(kubectl -n {name} get service {name} -o jsonpath='{{.spec.clusterIP}}')");
        lab.await_on("cp1", &format!("curl -sm 2 {address} | grep -x '{text}'"));
    };
    served(lab, "greeter", "Hello");
    served(lab, "notes", "Nothing yet");

    lab.inventory
        .set("all", json!({ "greeter_text": "Good day", "notes_text": "$(Text) stays text" }));
    lab.on("cp1", "kubectl -n notes patch service notes --type json -p '[{\"op\":\"replace\",\"path\":\"/spec/ports/0/port\",\"value\":80},{\"op\":\"replace\",\"path\":\"/spec/selector/app\",\"value\":\"other\"}]'
        kubectl -n greeter delete service greeter; kubectl -n notes annotate deployment notes owner=somebody");
    let apply = lab
        .apply()
        .prints("+  index.html: Good day")
        .prints("-    app: other")
        .prints("create Service greeter/greeter");
    assert!(
        !apply.stdout.contains("Secret") && !apply.stdout.contains("check the pod network"),
        "{apply}"
    );
    served(lab, "greeter", "Good day");
    served(lab, "notes", "$(Text) stays text");
    lab.on("cp1", "kubectl -n notes get deployment notes -o yaml | grep 'owner: somebody'");

    lab.inventory.set(
        "all",
        json!({ "addon_patches": { "notes": [{ "target": "Deployment/nose", "remove": true }] } }),
    );
    lab.run(&["plan"]).exits(1).says("there is no Deployment/nose to patch");
    lab.inventory.set(
        "all",
        json!({ "addon_patches": null, "greeter_enabled": false, "notes_enabled": false }),
    );
    lab.apply().prints("remove Deployment notes/notes").prints("PersistentVolumeClaim notes/notes");
    let left = lab.on("cp1", "for it in greeter notes; do kubectl -n $it get deployments,services,secrets,pvc -o name; done");
    assert_eq!(left, "persistentvolumeclaim/notes");
    fs::remove_dir_all(lab.dir.join("roles")).unwrap();
    lab.plan_is_empty();
}

pub fn dns_proxy_and_serving_certificates(lab: &mut Lab) {
    let before = lab.inventory.clone();
    let stub = json!({ "zones": ["stub.test"], "nameservers": ["127.0.0.1:1053"] });
    lab.inventory.set(
        "all",
        json!({
            "kube_proxy_mode": "nftables",
            "kubelet_rotate_server_certificates": true,
            "coredns_external_zones": [stub],
            "dns_etchosts": "192.0.2.7 printer.office.test",
            "coredns_pod_disruption_budget": true,
        }),
    );
    lab.apply()
        .says("done    cluster: check the pod network")
        .says("done    w1: approve kubelet's serving CSR");
    crate::checks::pod_reaches_service(lab, "w1", "cp1");
    lab.on(
        "cp1",
        "kubectl exec client-w1 -- busybox nslookup -type=a printer.office.test | grep 192.0.2.7",
    );
    lab.on("w1", "nft list table ip kube-proxy | grep -q web-cp1");
    lab.on("cp1", "echo | openssl s_client -verify_return_error -verify_ip 10.77.0.21 -CAfile /etc/kubernetes/pki/ca.crt 10.77.0.21:10250");

    // A node that asks for another's address.
    lab.on(
        "w1",
        r#"openssl req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:w1 -addext subjectAltName=IP:10.77.0.11 -out /run/other.csr
           curl -fsS --cacert /etc/kubernetes/pki/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem -H 'Content-Type: application/json' \
             https://10.77.0.11:6443/apis/certificates.k8s.io/v1/certificatesigningrequests -d '{"metadata":{"name":"other"},"spec":{"signerName":"kubernetes.io/kubelet-serving","usages":["digital signature","server auth"],"request":"'$(base64 -w0 /run/other.csr)'"}}'"#,
    );
    lab.apply().prints("serving CSR is not approved: its SAN \"10.77.0.11\"");
    lab.on("cp1", "kubectl get csr other | grep Pending; kubectl delete csr other");
    lab.inventory = before;
    lab.apply();
}
