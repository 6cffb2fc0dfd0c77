//! Where downloads stand in a plan.

use std::collections::BTreeSet;
use std::time::SystemTime;

use bootstrap::desired::Desired;
use bootstrap::plan::{self, Operation, Plan, Scope, Step};
use bootstrap::state::{NodeState, Observed};
use petgraph::algo::has_path_connecting;

use crate::support::cluster;

fn first_install(variables: &str, scope: &Scope) -> Plan {
    let (desired, now) = (Desired::new(cluster(variables)).unwrap(), SystemTime::now());
    let nodes = desired.setups.keys().map(|name| (name.clone(), NodeState::bare(now))).collect();
    let observed = Observed { now, nodes, unreachable: Default::default(), api: None };
    plan::plan(&desired, &observed, scope).unwrap_or_else(|errors| panic!("{errors}"))
}

fn is_download(step: &Step) -> bool {
    matches!(step.operations[..], [Operation::Download(_)])
}

#[test]
fn nothing_changes_before_the_last_download_is_checked() {
    let limited = Scope { nodes: Some(["cp1".into()].into()), tags: None };
    for (variables, scope, count) in [
        ("", Scope::default(), 16),
        ("download_on_nodes: true", Scope::default(), 16),
        ("", limited, 9),
    ] {
        let plan = first_install(variables, &scope);
        let downloads: Vec<_> = plan.steps().filter(|(_, step)| is_download(step)).collect();
        assert_eq!(downloads.len(), count);
        for (id, step) in plan.steps() {
            let waits = downloads.iter().all(|it| has_path_connecting(&plan.graph, it.0, id, None));
            assert!(
                waits || step.operations.iter().all(Operation::is_read_only),
                "{}",
                step.label()
            );
        }
    }
}

#[test]
fn nodes_download_all_but_the_operators_own_files() {
    let variables = "download_on_nodes: true, runc_download_url: 'file:///runc'";
    let plan = first_install(variables, &Scope::default());
    let local = plan.steps().filter(|(_, step)| is_download(step) && step.host.is_none());
    let names: BTreeSet<_> = local.map(|(_, step)| step.title.split(' ').nth(1).unwrap()).collect();
    assert_eq!(names, ["runc"].into());
}
