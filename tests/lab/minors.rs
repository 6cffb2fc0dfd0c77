//! A first install of each older minor of Kubernetes that a package has.

use crate::checks;
use crate::harness::{Release, Scenario, Shape, State};

pub fn scenarios() -> Vec<Scenario> {
    let install = |version: &'static str| {
        Scenario::new(format!("slow::minors::{version}"), Shape::Single, State::Bare, move |lab| {
            lab.state = State::Spent;
            Release::of_kubernetes(lab.shape, version).write_to(&mut lab.inventory);
            lab.finish().says("done    cluster: check the pod network");
            lab.on("cp1", &format!("kubectl get --raw /version | grep -F v{version}"));
            checks::etcd_is_healthy(lab);
        })
    };
    ["1.31.4", "1.32.3", "1.33.4"].map(install).into()
}
