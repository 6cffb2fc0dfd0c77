//! The clean-up after calico and cilium, whose agents cannot run on the lab. What they leave is laid
//! out by hand, in a network namespace of its own.

use crate::harness::Lab;

const LIBRARY: &str = include_str!("../../../src/remote/scripts/operations/network.sh");
const SCRIPT: &str = include_str!("leftovers.sh");

pub fn are_cleaned(lab: &mut Lab) {
    for plugin in ["calico", "cilium"] {
        let script = shell_words::quote(&format!("{LIBRARY}\n{SCRIPT}")).into_owned();
        lab.on("w1", &format!("unshare --net --mount sh -ec {script} sh {plugin}"));
    }
}
