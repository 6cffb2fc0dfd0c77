//! Machines as people find them: behind a NAT, with a stub resolver, unfit, or behind a proxy.

use serde_json::json;

use crate::checks;
use crate::harness::Shape::Single;
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Scenario, address};

/// Found by its Corefile, because the network check's pod runs the same program.
const COREDNS_RESOLVERS: &str = "for found in $(grep -ls '/etc/coredns/[C]orefile' /proc/*/cmdline)
    do cat ${found%/*}/root/etc/resolv.conf; done";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("machines::f8_preflight_names_all", Single, Bare, preflight_names_all),
        Scenario::new("slow::f1_behind_a_nat", Single, Bare, behind_a_nat),
        Scenario::new("slow::f4_a_stub_resolver", Single, Bare, a_stub_resolver),
        Scenario::new("slow::f8_a_firewall_that_refuses", Single, Bare, a_firewall_that_refuses),
        Scenario::new("slow::resolvers_proxy_and_cas", Single, Bare, resolvers_proxy_and_cas),
    ]
}

fn add_control_plane(lab: &mut Lab) {
    lab.state = Spent;
    for node in ["cp2", "cp3"] {
        lab.machine("add", node);
        lab.inventory.add(node, &["kube_control_plane", "etcd"]);
    }
}

fn firewall(rule: &str) -> String {
    format!(
        "nft 'add table inet wall; add chain inet wall in {{ type filter hook input priority 0; }}; add rule inet wall in {rule}'"
    )
}

fn preflight_names_all(lab: &mut Lab) {
    add_control_plane(lab);
    lab.on("cp1", "systemd-run systemd-socket-activate --accept --listen 6443 true; install /dev/null /usr/bin/dockerd");
    lab.await_on("cp1", "ss -Hltn | grep :6443");
    lab.on("cp2", &firewall("tcp dport 2380 drop"));
    let date = r#"printf '#!/bin/sh\nexec /bin/date -d "+10 minutes" "$@"\n' >/usr/local/bin/date"#;
    let clone = format!("echo {} >/etc/machine-id", lab.on("cp1", "cat /etc/machine-id"));
    lab.on("cp3", &format!("{date}; chmod +x /usr/local/bin/date; {clone}"));

    lab.fail_with(json!({}))
        .says("listening on port 6443, which the API server needs")
        .says("cp1 has another container runtime: /usr/bin/dockerd")
        .says("cp2 cannot be reached from cp1 and 1 more at etcd's peer port")
        .says("cp3 has a clock that is at least 9m")
        .says("cp3 has the same machine ID as cp1");
    lab.on_all("test ! -e /var/lib/bootstrap/record.json && test ! -e /opt/cni");
    lab.run(&["plan", "-e", "preflight_skip=ports,runtime,reach,clock,identity"]).exits(0);
}

/// Before etcd listens, a refusal looks like a free port, so only the step can name it.
fn a_firewall_that_refuses(lab: &mut Lab) {
    add_control_plane(lab);
    lab.on_all(&firewall("tcp dport 2380 reject with tcp reset"));
    lab.fail_with(json!({ "health_timeout": 40 })).says("cannot reach etcd's peer port 2380");
}

fn behind_a_nat(lab: &mut Lab) {
    lab.state = Spent;
    lab.machine("add", "w1");
    lab.inventory.add("w1", &["kube_node"]);
    lab.on_all(
        "ip link add nat0 up address 08:00:27:00:00:01 type veth peer nat1 && ip link set nat1 up &&
         ip address add 10.0.2.15/24 dev nat0 && ip route replace default via 10.0.2.2",
    );
    let with_ip = lab.inventory.clone();
    for node in ["cp1", "w1"] {
        lab.inventory.set(node, json!({ "ip": null }));
    }
    lab.fail_with(json!({})).says("10.0.2.15 is the address of").says("as in Vagrant");

    lab.inventory = with_ip;
    lab.apply();
    checks::etcd_is_healthy(lab);
    let seen = lab.on("cp1", "kubectl get nodes,endpointslices -o wide; ip route show proto 112");
    for part in [address("cp1"), format!("via {}", address("w1"))] {
        assert!(seen.contains(&part) && !seen.contains("10.0.2.15"), "{seen}");
    }
    lab.on_all("! grep -rF 10.0.2.15 /etc/kubernetes /etc/cni /var/lib/kubelet/*.env");
    checks::pod_reaches_service(lab, "w1", "cp1");
}

/// The files are laid out as systemd-resolved does; the lab's nodes do not have it.
fn a_stub_resolver(lab: &mut Lab) {
    lab.state = Spent;
    lab.on(
        "cp1",
        "mkdir /run/systemd/resolve && cd /run/systemd/resolve && cp /etc/resolv.conf . &&
         echo nameserver 127.0.0.53 >stub-resolv.conf && ln -sf $PWD/stub-resolv.conf /etc/resolv.conf &&
         systemd-run --unit systemd-resolved sleep infinity",
    );
    let coredns_has_real_resolvers = |lab: &Lab| {
        let found = lab.on("cp1", COREDNS_RESOLVERS);
        let mut servers = found.lines().filter_map(|line| line.strip_prefix("nameserver "));
        assert!(!found.is_empty() && servers.all(|server| server == "10.77.0.1"), "{found}");
        lab.on(
            "cp1",
            "log=$(kubectl -n kube-system logs deploy/coredns) && ! echo $log | grep Loop",
        );
    };
    lab.apply();
    coredns_has_real_resolvers(lab);

    lab.inventory.set("all", json!({ "resolvconf_mode": "host_resolvconf" }));
    lab.apply();
    lab.await_on("cp1", "grep -x DNS=10.233.0.3 /run/systemd/resolved.conf.d/bootstrap.conf");
    lab.on("cp1", "sed -i '1i nameserver 10.233.0.3' /run/systemd/resolve/resolv.conf");
    lab.on("cp1", "kubectl -n kube-system delete pod -l k8s-app=kube-dns");
    lab.await_on(
        "cp1",
        "kubectl -n kube-system wait --for condition=Ready pod -l k8s-app=kube-dns",
    );
    coredns_has_real_resolvers(lab);
    lab.plan_is_empty();
}

fn resolvers_proxy_and_cas(lab: &mut Lab) {
    lab.state = Spent;
    let (plain, ca) = (lab.inventory.clone(), include_str!("../spec/extra-ca.crt"));
    lab.inventory.set(
        "all",
        json!({
            "resolvconf_mode": "host_resolvconf",
            "searchdomains": ["lab.test"],
            "https_proxy": "http://me:very-secret@127.0.0.1:3128",
            "extra_trusted_cas": [ca],
        }),
    );
    let shown = lab.run(&["plan"]).exits(0).to_string();
    assert!(!shown.contains("very-secret"), "{shown}");
    lab.run(&["apply", "--yes", "--tags", "preinstall"]).exits(0);
    lab.on(
        "cp1",
        "grep -x 'search lab.test' /etc/resolv.conf && ! grep 10.233.0.3 /etc/resolv.conf",
    );

    lab.apply();
    let is_trusted =
        format!("grep -qF {} /etc/ssl/certs/ca-certificates.crt", ca.lines().nth(1).unwrap());
    lab.on("cp1", &is_trusted);
    let has_proxy =
        |lab: &Lab| lab.process("cp1", "containerd", "environ").concat().contains("very-secret");
    assert!(has_proxy(lab));
    assert_eq!(lab.on("cp1", "cat /proc/sys/net/ipv4/ip_local_reserved_ports"), "30000-32767");
    lab.await_on("cp1", "getent hosts kubernetes | grep ^10.233.0.1");

    // As a DHCP client does it.
    lab.on(
        "cp1",
        "echo nameserver 10.77.0.2 >/etc/resolv.new && mv /etc/resolv.new /etc/resolv.conf",
    );
    lab.await_on("cp1", "grep -x 'nameserver 10.233.0.3' /etc/resolv.conf");
    lab.on("cp1", "grep -x 'nameserver 10.77.0.2' /run/bootstrap-resolver/resolv.conf");
    lab.plan_is_empty();

    lab.inventory = plain;
    lab.apply();
    assert_eq!(lab.on("cp1", "cat /etc/resolv.conf"), "nameserver 10.77.0.2");
    lab.on("cp1", &format!("! {is_trusted}"));
    assert!(!has_proxy(lab));
}
