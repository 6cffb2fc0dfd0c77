//! Renewals, and authorities that the user brings.

use bootstrap::desired::Component::ApiServer;
use bootstrap::plan::Scope;
use serde_json::json;

use crate::blueprint::{Blueprint, Topology};
use crate::random::Random;
use crate::sim::{PKI, World};
use crate::support::*;

#[test]
fn a_renewal_rolls_and_leaves_the_kubelets_alone() {
    let (mut world, blueprint) = stacked();
    let text = |world: &World, path: &str| world.machines["cp2"].text(path).unwrap().to_owned();
    let paths =
        [&format!("{PKI}/etcd/peer.crt"), "/var/lib/kubelet/pki/kubelet-client-current.pem"];
    let before = paths.map(|path| text(&world, path));

    let mut survey = world.survey(&blueprint.yaml()).unwrap();
    survey.desired.cluster.certificates.renew_now = true;
    let plan = survey.plan(&Scope::default()).unwrap();
    let outcome = world.run(&survey.desired.cluster, &plan, &mut Random(1), None);
    assert_eq!((outcome.failures.len(), outcome.fewest_api_servers), (0, 2));
    assert_ne!(text(&world, paths[0]), before[0]);
    assert_eq!(text(&world, paths[1]), before[1]);
    assert_empty(&world.plan(&blueprint));
}

#[test]
fn an_authority_on_a_bare_node_becomes_the_clusters() {
    let (other, blueprint) = stacked();
    let mut world = World::default();
    world.plan(&blueprint);
    let paths = ["crt", "key"].map(|end| format!("{PKI}/ca.{end}"));
    world.write("cp2", &paths[0], other.machines["cp1"].text(&paths[0]).unwrap());
    assert_says(world.refusal(&blueprint, &Scope::default()), "did not build");
    world.write("cp2", &paths[1], other.machines["cp1"].text(&paths[1]).unwrap());
    world.apply(&blueprint);
    assert_eq!(world.machines["w1"].text(&paths[0]), other.machines["cp1"].text(&paths[0]));
    assert_eq!(world.healthy(ApiServer).len(), 3);
}

#[test]
fn only_the_timer_brings_etcds_key_to_the_control_plane() {
    let has_key = |blueprint: &Blueprint| {
        let survey = World::default().survey(&blueprint.yaml()).unwrap();
        survey.plan(&Scope::default()).unwrap();
        survey.desired.setups["cp1"]
            .paths(&survey.desired.cluster)
            .contains("/etc/ssl/etcd/ssl/ca.key")
    };
    let blueprint = Blueprint::new(Topology::Apart(1), 1, 1);
    assert!(!has_key(&blueprint));
    assert!(has_key(&blueprint.with("auto_renew_certificates", json!(true))));
}
