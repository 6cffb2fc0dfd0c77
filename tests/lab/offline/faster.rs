//! Behind a slow link, the nodes download from a site that they reach faster.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::checks;
use crate::harness::State::Spent;
use crate::harness::{Lab, Outcome, address, lab_command};

const BINARIES: [&str; 3] = ["kubelet", "runc", "cni-plugins.tar.gz"];
const SERVE: &str = "mkdir /srv/site; tar -C /srv/site -x
    ctr=$(tar -C /srv/site -xvf /srv/site/images/busybox.tar | grep '\\.tar$')
    mkdir /srv/box; tar -C /srv/box -xf /srv/site/$ctr
    systemd-run --unit site $(find /srv/box -name busybox -type f) httpd -f -vv -p 8000 -h /srv/site";

pub fn side_downloads(lab: &mut Lab) {
    lab.state = Spent;
    let archive = lab.dir.join("site.tar");
    let mut pack = Command::new("tar");
    pack.arg("-cf").arg(&archive).arg("-C").arg(Lab::files().join("artifacts"));
    Outcome::of(pack.args(BINARIES).arg("images/busybox.tar")).exits(0);
    lab.machine("add", "w2");
    lab.feed("w2", &archive, SERVE);
    fs::remove_file(archive).unwrap();
    for file in BINARIES {
        let variable = format!("{}_download_url", file.split('-').next().unwrap());
        lab.inventory
            .set("all", json!({ variable: format!("http://{}:8000/{file}", address("w2")) }));
    }
    let shared = std::mem::replace(&mut lab.cache, lab.dir.join("own-cache"));
    let throttle = "exec tc qdisc replace dev br0 root tbf rate 100mbit burst 256k latency 100ms";
    Outcome::of(lab_command().args(throttle.split(' '))).exits(0);

    lab.apply();
    checks::nodes_are_ready(lab);
    let clients = clients_of(lab, "cni-plugins.tar.gz");
    assert_eq!(clients.len(), 1, "one node passes it on: {clients:?}");
    assert_ne!(clients[0], super::OPERATOR);
    assert!(!clients_of(lab, "").contains(&super::OPERATOR.into()));
    lab.on_all("test -z \"$(ls -A /var/cache/bootstrap 2> /dev/null)\"");

    // The operator takes over for a node that cannot reach the site, and for one that must not.
    lab.on("w1", &format!("rm /usr/local/bin/runc; ip route add prohibit {}", address("w2")));
    lab.apply();
    assert_eq!(clients_of(lab, "runc").last().unwrap(), super::OPERATOR);
    lab.inventory.set("all", json!({ "download_on_nodes": false }));
    lab.on("cp1", "rm /opt/cni/bin/portmap");
    lab.apply();
    assert_eq!(clients_of(lab, "cni-plugins.tar.gz").last().unwrap(), super::OPERATOR);
    fs::remove_dir_all(std::mem::replace(&mut lab.cache, shared)).unwrap();
}

/// The addresses that have asked the site for files whose names start so, without repeats in a row.
fn clients_of(lab: &Lab, file: &str) -> Vec<String> {
    let script = format!(
        "journalctl --sync; journalctl --unit site --output cat | grep -F 'url:/{file}' |
            grep -oE '10(\\.[0-9]+){{3}}' | uniq"
    );
    lab.on("w2", &script).lines().map(String::from).collect()
}
