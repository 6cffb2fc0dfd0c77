//! Clusters with IPv6, alone or beside IPv4. SSH stays on IPv4.

use serde_json::json;

use crate::checks;
use crate::harness::{Lab, State, address};

/// The default route is as the kernel would have learned it from a router.
fn give_addresses(lab: &mut Lab) {
    lab.state = State::Spent;
    for node in lab.nodes() {
        let own = address(&node).replace("10.77.0.", "fd77::");
        lab.on(&node, &format!("ip address add {own}/64 dev eth0 nodad; ip -6 route add default via fd77::1 proto ra"));
        lab.inventory.set(&node, json!({ "ip6": own }));
    }
}

fn passes_the_check(lab: &mut Lab) -> Vec<String> {
    lab.finish().says("done    cluster: check the pod network");
    checks::pod_reaches_service(lab, "w1", "cp1");
    for (node, found) in
        lab.on_all("sysctl -n net.ipv6.conf.all.forwarding net.ipv6.conf.eth0.accept_ra")
    {
        assert_eq!(found, "1\n2", "on {node}");
    }
    lab.run(&["status", "--check-network"]).exits(0);
    let addresses = lab.on("cp1", "kubectl get pod web-cp1 -o jsonpath={.status.podIPs[*].ip}");
    addresses.split(' ').map(String::from).collect()
}

pub fn alone(lab: &mut Lab) {
    give_addresses(lab);
    lab.on_all("ip -4 route delete default");
    lab.inventory.set("all", json!({ "ipv4_stack": false, "ipv6_stack": true }));
    lab.nodes().iter().for_each(|node| lab.inventory.set(node, json!({ "ip": null })));
    let addresses = passes_the_check(lab);
    assert!(matches!(&addresses[..], [only] if only.contains(':')), "{addresses:?}");
    lab.on("cp1", "etcdctl.sh endpoint health");
    let backup = lab.dir.join("backup.tar");
    lab.run(&["backup", "--out", backup.to_str().unwrap()]).exits(0);
}

pub fn beside_ipv4(lab: &mut Lab) {
    give_addresses(lab);
    lab.inventory.set("all", json!({ "ipv6_stack": true }));
    let addresses = passes_the_check(lab);
    assert!(
        matches!(&addresses[..], [first, second] if first.contains('.') && second.contains(':')),
        "{addresses:?}"
    );
    let ask =
        format!("kubectl exec client-w1 -- busybox wget -qO- 'http://[{}]:8080'", addresses[1]);
    assert_eq!(lab.await_on("cp1", &ask), "from cp1");
}
