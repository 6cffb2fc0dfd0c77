//! Hand edits. Each must be shown by `plan` and repaired by `apply`, which may restart only what
//! the edit touched.

use crate::checks;
use crate::harness::{Lab, Scenario, Shape, Snapshot, State};

struct Edit {
    name: &'static str,
    node: &'static str,
    edit: String,
    /// Prints something that the edit changes and the repair brings back.
    probe: &'static str,
    /// What the plan must mention.
    shown: &'static str,
    may_restart: &'static [&'static str],
}

/// Adds `--v=1` to a static pod, and waits until it runs with it.
pub fn add_flag(program: &str) -> String {
    format!(
        r"sed 's/^\( *- \){program}$/&\n\1--v=1/' /etc/kubernetes/manifests/{program}.yaml > /etc/kubernetes/edited
          chmod 600 /etc/kubernetes/edited
          mv /etc/kubernetes/edited /etc/kubernetes/manifests/{program}.yaml
          timeout 120 sh -c 'until pgrep -f ^{program}.--v=1; do sleep 0.2; done'"
    )
}

fn machine_edits() -> Vec<Edit> {
    vec![
        Edit {
            name: "file",
            node: "cp2",
            edit: "sed -i 's/retries 3/retries 9/' /etc/haproxy/haproxy.cfg".into(),
            probe: "cat /etc/haproxy/haproxy.cfg",
            shown: "retries 9",
            may_restart: &["haproxy"],
        },
        Edit {
            name: "deleted_file",
            node: "w1",
            edit: "rm /etc/cni/net.d/10-bridge.conflist".into(),
            probe: "cat /etc/cni/net.d/10-bridge.conflist || true",
            shown: "10-bridge.conflist",
            may_restart: &[],
        },
        Edit {
            name: "mode",
            node: "cp1",
            edit: "chmod 644 /etc/kubernetes/pki/ca.key".into(),
            probe: "stat -c %a /etc/kubernetes/pki/ca.key; cat /etc/kubernetes/pki/ca.crt",
            shown: "ca.key",
            may_restart: &[],
        },
        Edit {
            name: "binary",
            node: "w2",
            edit: "echo more >> /usr/local/bin/kubeadm".into(),
            probe: "cksum /usr/local/bin/kubeadm",
            shown: "kubeadm",
            may_restart: &[],
        },
        Edit {
            name: "unit",
            node: "w1",
            edit: "sed -i s/RestartSec=2/RestartSec=9/ /etc/systemd/system/kubelet.service
                   systemctl daemon-reload"
                .into(),
            probe: "systemctl show -p RestartUSec kubelet",
            shown: "RestartSec=9",
            may_restart: &["kubelet"],
        },
        Edit {
            name: "stopped_service",
            node: "w2",
            edit: "systemctl stop kubelet".into(),
            probe: "systemctl show -p ActiveState kubelet",
            shown: "kubelet",
            may_restart: &["kubelet"],
        },
        Edit {
            name: "disabled_service",
            node: "w1",
            edit: "systemctl disable containerd".into(),
            probe: "systemctl is-enabled containerd || true",
            shown: "containerd",
            may_restart: &[],
        },
        Edit {
            name: "sysctl",
            node: "w2",
            edit: "sysctl -w net.ipv4.ip_forward=0".into(),
            probe: "sysctl net.ipv4.ip_forward",
            shown: "net.ipv4.ip_forward",
            may_restart: &[],
        },
        Edit {
            name: "route",
            node: "w1",
            edit: "ip route delete $(ip route show proto 112 | sed -n '1s/ .*//p')".into(),
            probe: "ip route show proto 112",
            shown: "routes",
            may_restart: &[],
        },
        Edit {
            name: "hosts",
            node: "w2",
            edit: r"sed '/\bcp2\b/d' /etc/hosts > /tmp/hosts; cat /tmp/hosts > /etc/hosts".into(),
            probe: "cat /etc/hosts",
            shown: "/etc/hosts",
            may_restart: &[],
        },
    ]
}

fn kubernetes_edits() -> Vec<Edit> {
    vec![
        Edit {
            name: "certificate",
            node: "cp2",
            edit: "cd /etc/kubernetes/pki
                   openssl req -x509 -key front-proxy-client.key -subj /CN=other -out front-proxy-client.crt"
                .into(),
            probe: "cd /etc/kubernetes/pki; openssl x509 -noout -subject -in front-proxy-client.crt
                    openssl verify -CAfile front-proxy-ca.crt front-proxy-client.crt || true",
            shown: "front-proxy-client.crt",
            may_restart: &["kube-apiserver"],
        },
        Edit {
            name: "r4_edited_manifest",
            node: "cp1",
            edit: add_flag("kube-scheduler"),
            probe: "cat /etc/kubernetes/manifests/kube-scheduler.yaml; ps -o args= -C kube-scheduler",
            shown: "--v=1",
            may_restart: &["kube-scheduler"],
        },
        Edit {
            name: "r4_deleted_manifest",
            node: "cp3",
            edit: "rm /etc/kubernetes/manifests/kube-controller-manager.yaml
                   timeout 120 sh -c 'while pgrep -x kube-controller; do sleep 0.2; done'"
                .into(),
            probe: "cat /etc/kubernetes/manifests/kube-controller-manager.yaml || true
                    pgrep -cx kube-controller || true",
            shown: "kube-controller-manager.yaml",
            may_restart: &["kube-controller"],
        },
        Edit {
            name: "kubelet_configuration",
            node: "w2",
            edit: "sed -i 's/^healthzPort:.*/healthzPort: 10348/' /var/lib/kubelet/config.yaml
                   systemctl restart kubelet
                   curl -fsS --retry 60 --retry-delay 1 --retry-all-errors 127.0.0.1:10348/healthz"
                .into(),
            probe: "cat /var/lib/kubelet/config.yaml; ss -Hltn sport = :10348",
            shown: "10348",
            may_restart: &["kubelet"],
        },
        Edit {
            name: "kubeadm_config_map",
            node: "cp1",
            edit: "kubectl -n kube-system get configmap kubeadm-config -o yaml |
                     sed 's/clusterName: .*/clusterName: edited/' | kubectl replace -f -"
                .into(),
            probe: "kubectl -n kube-system get configmap kubeadm-config -o jsonpath={.data}",
            shown: "edited",
            may_restart: &[],
        },
        Edit {
            name: "object",
            node: "cp1",
            edit: r#"kubectl patch clusterrole system:coredns --type json \
                       -p '[{"op": "add", "path": "/rules/0/verbs/-", "value": "deletecollection"}]'"#
                .into(),
            probe: "kubectl get clusterrole system:coredns -o jsonpath={.rules}",
            shown: "deletecollection",
            may_restart: &[],
        },
        Edit {
            name: "label",
            node: "cp1",
            edit: "kubectl label node w1 --overwrite lab.test/tier=edited".into(),
            probe: "kubectl get node w1 -o jsonpath={.metadata.labels}",
            shown: "lab.test/tier",
            may_restart: &[],
        },
        Edit {
            name: "taint",
            node: "cp1",
            edit: "kubectl taint node w1 lab.test/soft-".into(),
            probe: "kubectl get node w1 -o jsonpath={.spec.taints} | grep -o lab.test/soft || true",
            shown: "lab.test/soft",
            may_restart: &[],
        },
    ]
}

/// One for each way of finding drift. The others are in the slower suite.
const IN_EVERY_RUN: [&str; 4] = ["file", "binary", "r4_edited_manifest", "object"];

pub fn scenarios() -> impl Iterator<Item = Scenario> {
    machine_edits().into_iter().chain(kubernetes_edits()).map(|edit| {
        let suite = if IN_EVERY_RUN.contains(&edit.name) { "ha" } else { "slow" };
        let name = format!("{suite}::drift::{}", edit.name);
        Scenario::new(name, Shape::Ha, State::Built, move |lab| is_repaired(lab, &edit))
    })
}

fn is_repaired(lab: &mut Lab, Edit { node, edit, probe, shown, may_restart, .. }: &Edit) {
    let (before, original) = (Snapshot::processes(lab), lab.on(node, probe));
    lab.on(node, edit);
    assert_ne!(lab.on(node, probe), original, "the edit had no effect");

    lab.run(&["plan", "--detailed-exitcode"]).exits(2).prints(shown);
    let apply = lab.apply();
    let repaired = lab.on(node, probe);
    assert!(repaired == original, "expected\n{original}\nfound\n{repaired}\nafter\n{apply}");
    if may_restart.contains(&"kube-apiserver") {
        checks::control_plane_settles(lab);
    }
    let allowed: Vec<_> = may_restart.iter().map(|program| format!("{node}/{program}")).collect();
    before.restarted_at_most(lab, &allowed, &apply);
}
