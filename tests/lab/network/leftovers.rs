//! The clean-up after calico and cilium, whose agents cannot run on the lab. What they leave is laid
//! out by hand, in a network namespace of its own.

use crate::harness::Lab;

const LIBRARY: &str = include_str!("../../../src/remote/scripts/operations/network.sh");
const SCRIPT: &str = include_str!("leftovers.sh");

/// The calls that remove each plugin. A unit test keeps these snapshots current.
const REMOVALS: [(&str, &str); 2] = [
    (
        "calico",
        include_str!("../../../src/execute/snapshots/bootstrap__execute__cni__tests__calico.snap"),
    ),
    (
        "cilium",
        include_str!("../../../src/execute/snapshots/bootstrap__execute__cni__tests__cilium.snap"),
    ),
];

pub fn are_cleaned(lab: &mut Lab) {
    for (plugin, snapshot) in REMOVALS {
        let (_header, calls) = snapshot.rsplit_once("---\n").unwrap();
        let script = format!("{LIBRARY}\nremove_cni() {{\n{calls}\n}}\n{SCRIPT}");
        let script = shell_words::quote(&script);
        lab.on("w1", &format!("unshare --net --mount sh -ec {script} sh {plugin}"));
    }
}
