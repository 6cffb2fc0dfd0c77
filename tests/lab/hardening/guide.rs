//! The settings of kubespray's hardening guide.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{CLUSTER_INFO, status};
use crate::checks;
use crate::harness::State::Spent;
use crate::harness::{Lab, Snapshot, Writer, figure};

/// All but `kubelet_systemd_hardening`, which would load BPF programs into the host's kernel.
fn settings() -> [Value; 3] {
    let gate = ["RotateKubeletServerCertificate=true"];
    let limit = |kind: &str| json!({ "type": kind, "qps": 50, "burst": 100 });
    let api_server = json!({
        "authorization_modes": ["Node", "RBAC"],
        "kube_apiserver_request_timeout": "120s",
        "kube_apiserver_service_account_lookup": true,
        "kubernetes_audit": true,
        "audit_log_path": "/var/log/kube-apiserver-log.json",
        "audit_log_maxage": 30,
        "audit_log_maxbackups": 10,
        "audit_log_maxsize": 100,
        "kube_encrypt_secret_data": true,
        "kube_encryption_resources": ["secrets"],
        "kube_encryption_algorithm": "secretbox",
        "kube_apiserver_enable_admission_plugins": "EventRateLimit,AlwaysPullImages,ServiceAccount,\
            NamespaceLifecycle,NodeRestriction,LimitRanger,ResourceQuota,MutatingAdmissionWebhook,\
            ValidatingAdmissionWebhook,PodNodeSelector,PodSecurity",
        "kube_apiserver_admission_control_config_file": true,
        "kube_apiserver_admission_event_rate_limits": { "limit_1": limit("Namespace"), "limit_2": limit("User") },
        "kube_pod_security_use_default": true,
        "kube_pod_security_default_enforce": "restricted",
        "remove_anonymous_access": true,
    });
    let others = json!({
        "tls_min_version": "VersionTLS12",
        "tls_cipher_suites": [
            "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
        ],
        "kube_profiling": false,
        "kube_controller_manager_bind_address": "127.0.0.1",
        "kube_controller_terminated_pod_gc_threshold": 50,
        "kube_controller_feature_gates": gate,
        "kube_scheduler_bind_address": "127.0.0.1",
        "kube_owner": "root",
        "kube_cert_group": "root",
    });
    let kubelet = json!({
        "kubelet_authorization_mode_webhook": true,
        "kubelet_authentication_token_webhook": true,
        "kube_read_only_port": 0,
        "kubelet_rotate_server_certificates": true,
        "kubelet_protect_kernel_defaults": true,
        "kubelet_event_record_qps": 1,
        "kubelet_rotate_certificates": true,
        "kubelet_streaming_connection_idle_timeout": "5m",
        "kubelet_make_iptables_util_chains": true,
        "kubelet_feature_gates": gate,
        "kubelet_seccomp_default": true,
    });
    [api_server, others, kubelet]
}

pub fn applies_to_a_running_cluster(lab: &mut Lab) {
    // The guide has this too, but it cannot change on a running cluster.
    lab.inventory.set("all", json!({ "etcd_deployment_type": "host" }));
    lab.finish();
    checks::pod_reaches_service(lab, "w1", "w2");
    // With AlwaysPullImages and no registry, no further pod can start.
    lab.state = Spent;
    settings().into_iter().for_each(|part| lab.inventory.set("all", part));
    let reserved = json!({
        "kube_reserved": true,
        "system_reserved": true,
        "kube_memory_reserved": "1Gi",
        "kubelet_enforce_node_allocatable": ["pods", "kube-reserved"],
    });
    lab.inventory.set("w1", reserved);
    let writer = Writer::of_config_maps(lab);
    figure("applying the hardening guide", lab.apply().took);
    writer.finish(lab, "cp1", "the hardening guide");

    assert_eq!(status(lab, CLUSTER_INFO, ""), "403");
    lab.on("cp1", "kubectl exec client-w1 -- busybox true");
    lab.on("cp2", "test -s /var/log/kubernetes/audit/kube-apiserver-log.json");
    let arguments = lab.process("cp3", "kube-apiserver", "cmdline");
    assert!(arguments.iter().any(|it| it.starts_with("--kubelet-certificate-authority=")));
    lab.on("w1", "grep -q kube.slice/kubelet.service /proc/$(pgrep -ox kubelet)/cgroup");
    // systemd moves containerd only once no container is left in its cgroup.
    assert_eq!(lab.on("w1", "systemctl show -p Slice containerd"), "Slice=kube.slice");
    let limit = "cd /sys/fs/cgroup; cat kube.slice/memory.max || cat memory/kube.slice/memory.limit_in_bytes";
    assert_eq!(lab.await_on("w1", limit), (1 << 30).to_string());

    let ready = "kubectl -n kube-system wait --for condition=Ready pod -l tier=control-plane";
    assert_eq!(lab.await_on("cp1", ready).lines().count(), 9);
    let before = Snapshot::processes(lab);
    thread::sleep(Duration::from_secs(600));
    assert_eq!(Vec::from_iter(before.restarted(lab)), [""; 0]);
    lab.on("cp1", ready);
    lab.on("cp1", "journalctl -u bootstrap-approve-csrs | grep Finished");
    lab.plan_is_empty();

    lab.machine("kill", "w1");
    lab.machine("start", "w1");
    lab.await_on(
        "w1",
        "grep -q kube.slice/containerd.service /proc/$(pgrep -ox containerd)/cgroup",
    );
    lab.await_on("cp1", "kubectl get --raw /api/v1/nodes/w1/proxy/healthz");
}
