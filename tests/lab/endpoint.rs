//! The kinds of endpoint, and a running cluster that moves from one to the next.

use std::time::Instant;

use serde_json::json;

use crate::checks;
use crate::harness::State::{Bare, Built, Spent};
use crate::harness::{Lab, Scenario, Shape, address, figure};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::the_endpoint_moves", Shape::Ha, Built, the_endpoint_moves),
        Scenario::new("slow::kube_vip_holds_the_vip", Shape::Ha, Bare, kube_vip_holds_the_vip)
            .given_images(&["kube-vip"]),
    ]
}

fn the_endpoint_moves(lab: &mut Lab) {
    lab.state = Spent;
    let moved = "10.77.0.101";
    lab.inventory.set("all", json!({ "loadbalancer_apiserver": { "address": moved } }));
    figure("moving the VIP", lab.apply().took);
    everything_uses(lab, &format!("{moved}:8443"));

    // Somebody else's balancer, which the inventory only names.
    lab.machine("add", "lb1");
    let servers = lab
        .control_plane()
        .into_iter()
        .map(|node| format!("  server {node} {}:6443 check\n", address(&node)));
    let config = format!(
        "listen api\n  mode tcp\n  bind :443\n  timeout client 1h\n  timeout server 1h\n{}",
        String::from_iter(servers)
    );
    lab.on("lb1", "apt-get -q update; apt-get -qy install haproxy");
    lab.on(
        "lb1",
        &format!("echo '{config}' >> /etc/haproxy/haproxy.cfg; systemctl restart haproxy"),
    );
    lab.inventory.empty("kube_load_balancer");
    lab.inventory.set(
        "all",
        json!({
            "loadbalancer_apiserver": { "address": address("lb1"), "port": 443 },
            "apiserver_loadbalancer_domain_name": "api.lab.test",
        }),
    );
    figure("moving to another's balancer", lab.apply().took);
    everything_uses(lab, "api.lab.test:443");
    for node in lab.control_plane() {
        lab.try_on(&node, "pgrep -x 'haproxy|keepalived'").exits(1);
    }
    checks::pod_reaches_service(lab, "w1", "w2");
}

fn everything_uses(lab: &Lab, endpoint: &str) {
    let sources = [
        ("w1", "cat /etc/kubernetes/kubelet.conf"),
        ("cp2", "cat /etc/kubernetes/admin.conf"),
        ("cp2", "kubectl -n kube-public get configmap cluster-info -o yaml"),
        ("cp2", "kubectl -n kube-system get configmap kube-proxy -o yaml"),
        ("cp2", "kubectl -n kube-system get configmap kubeadm-config -o yaml"),
    ];
    for (node, source) in sources {
        lab.on(node, &format!("{source} | grep -F {endpoint}"));
    }
    // Only a kubelet that reaches the API renews its lease.
    for worker in lab.inventory.members("kube_node") {
        let lease = format!(
            "kubectl -n kube-node-lease get lease {worker} -o jsonpath={{.spec.renewTime}}"
        );
        lab.await_on("cp2", &format!("test \"$({lease})\" != {}", lab.on("cp2", &lease)));
    }
}

fn kube_vip_holds_the_vip(lab: &mut Lab) {
    lab.keep_only(&["cp1", "cp2", "cp3", "w1"]);
    lab.keep_images(&["kube-vip"]);
    lab.inventory.empty("kube_load_balancer");
    let vip = address("vip");
    let settings = json!({
        "loadbalancer_apiserver": null, "kube_vip_enabled": true, "kube_vip_controlplane_enabled": true,
        "kube_vip_arp_enabled": true, "kube_vip_address": vip,
    });
    lab.inventory.set("all", settings);
    lab.finish();
    everything_uses(lab, &format!("{vip}:6443"));

    let holds = |node: &String| !lab.on(node, &format!("ip -o address show to {vip}")).is_empty();
    let holders = Vec::from_iter(lab.control_plane().into_iter().filter(holds));
    let [holder] = &holders[..] else { panic!("the VIP is on {holders:?}") };
    lab.machine("kill", holder);
    let start = Instant::now();
    lab.await_on("w1", &format!("curl -fsSk --max-time 1 https://{vip}:6443/readyz"));
    figure("kube-vip's failover", start.elapsed());
    lab.machine("start", holder);
    checks::plan_becomes_empty(lab);
}
