//! Users' own roles, and the runtime's further settings.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::Lab;

/// The manual's worked example.
pub fn a_users_role(lab: &mut Lab) {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("inventories/with-role");
    for file in ["roles/heartbeat.yaml", "templates/heartbeat.service.j2"] {
        fs::create_dir_all(lab.dir.join(file).parent().unwrap()).unwrap();
        fs::copy(example.join(file), lab.dir.join(file)).unwrap();
    }
    let message = r#"it's "$(text)" `too`"#;
    lab.inventory.set("all", json!({ "heartbeat_message": message }));
    lab.apply().prints("heartbeat.service");
    let said = format!("journalctl -u heartbeat -o cat | grep -Fx {}", shell_words::quote(message));
    lab.await_on("cp1", &said);
    let state = "stat -c '%U %a' /etc/heartbeat.env; cat /etc/heartbeat.env";
    let (before, pid) = (lab.on("cp1", state), "systemctl show -P MainPID heartbeat");
    assert!(before.starts_with("heartbeat 400\n"), "{before}");

    let edited = lab.on(
        "cp1",
        &format!("echo MESSAGE=edited > /etc/heartbeat.env; systemctl restart heartbeat; {pid}"),
    );
    lab.run(&["plan", "--detailed-exitcode"])
        .exits(2)
        .prints("-MESSAGE=edited")
        .prints("restart service heartbeat");
    lab.apply();
    assert_eq!(lab.on("cp1", state), before);
    assert_ne!(lab.on("cp1", pid), edited);

    fs::remove_dir_all(lab.dir.join("roles")).unwrap();
    lab.apply().prints("stop service heartbeat");
    lab.on("cp1", "test ! -e /etc/heartbeat.env; test ! -e /etc/systemd/system/heartbeat.service");
    lab.try_on("cp1", "pgrep -u heartbeat").exits(1);
}

pub fn runtime_and_accounts(lab: &mut Lab) {
    let password = "pa\"ss $(word) 4711";
    lab.on("cp1", "useradd --create-home operator1");
    lab.inventory.set(
        "all",
        json!({
            "containerd_registry_auth": [{ "registry": "registry.lab.test:5000", "username": "puller", "password": password }],
            "containerd_additional_runtimes": [{
                "name": "second",
                "type": "io.containerd.runc.v2",
                "options": { "SystemdCgroup": "true", "BinaryName": "/usr/local/bin/runc" },
            }],
            "kube_admin_user": "operator1",
            "kubectl_alias": "k",
        }),
    );
    let apply = lab.apply().prints("registry.lab.test:5000");
    assert!(!apply.to_string().contains("4711"), "{apply}");
    assert!(lab.on("cp1", "containerd config dump").contains(password));

    let class = json!({ "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": { "name": "second" }, "handler": "second" });
    let overrides = json!({ "spec": { "runtimeClassName": "second" } });
    lab.on("cp1", &format!("echo '{class}' | kubectl apply -f -"));
    lab.await_on("cp1", &format!("kubectl run second --image lab.test/busybox:1 --overrides '{overrides}' --command -- busybox sleep 600"));
    lab.await_on("cp1", "kubectl wait --for condition=Ready --timeout 5s pod/second");

    lab.on("cp1", "runuser -l operator1 -c 'kubectl get node cp1'");
    lab.on("cp1", "etcdctl.sh endpoint health");
    lab.on("cp1", "bash -c '. /etc/bash_completion.d/kubectl.sh; complete -p k kubectl'");
}

pub fn write_role(lab: &Lab, name: &str, resources: serde_json::Value) {
    fs::create_dir_all(lab.dir.join("roles")).unwrap();
    fs::write(
        lab.dir.join(format!("roles/{name}.yaml")),
        json!({ "resources": resources }).to_string(),
    )
    .unwrap();
}

pub fn what_was_there_stays(lab: &mut Lab) {
    let settings = "/etc/ssh/sshd_config.d/site.conf";
    let state = "stat -c '%a %u:%g' /etc/issue; cat /etc/issue; systemctl is-active ssh; systemctl is-enabled ssh";
    let before = lab.on("cp1", &format!("chmod 640 /etc/issue; chown 1:4 /etc/issue; {state}"));
    write_role(
        lab,
        "site",
        json!([
            { "file": "/etc/issue", "content": "Ours.\n" },
            { "file": settings, "content": "Banner /etc/issue\n" },
            { "service": "ssh", "inputs": [settings], "reload": true },
        ]),
    );
    lab.apply();
    assert_ne!(lab.on("cp1", state), before);

    fs::remove_dir_all(lab.dir.join("roles")).unwrap();
    lab.apply()
        .prints("as it was before bootstrap")
        .prints("reload service ssh")
        .prints("1 disruptive");
    assert_eq!(lab.on("cp1", state), before);
    lab.on("cp1", &format!("test ! -e {settings}"));
}

pub fn a_stuck_command_is_named_and_ended(lab: &mut Lab) {
    write_role(
        lab,
        "stuck",
        json!([{ "command": "warm the cache", "run": "sleep 987", "unless": "false", "timeout": "11s" }]),
    );
    let apply = lab.run(&["apply", "--yes"]);
    fs::remove_dir_all(lab.dir.join("roles")).unwrap();
    let apply = apply.exits(1).says("waiting for `cp1: set up stuck`: warm the cache");
    apply.says("'warm the cache' did not finish within its timeout of 11 s. It was running: sleep");
    lab.on("cp1", "! pgrep -f 'slee[p] 987'");
    lab.apply();
}

pub fn a_namesake_of_a_static_pod_is_left_alone(lab: &mut Lab) {
    let container = json!({ "name": "kube-scheduler", "image": "lab.test/busybox:1", "command": ["busybox", "sleep", "876"] });
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "kube-scheduler-cp1" }, "spec": { "containers": [container] } });
    lab.on("cp1", &format!("echo '{pod}' | kubectl create -f -"));
    let find = "pgrep -f 'busybox slee[p] 876'";
    let process = lab.await_on("cp1", find);
    lab.inventory.set("all", json!({ "kube_kubeadm_scheduler_extra_args": { "v": "1" } }));
    lab.apply().prints("restart kube-scheduler");
    assert_eq!(lab.on("cp1", find), process);
}
