//! Usage: planning COUNT [running]
//!
//! Times the way from an inventory's text to the linted plan, for that many simulated machines:
//! bare ones, or a running cluster. `lab/lab bench planning` compares two sizes.

#[path = "../../tests/planner/sim/kubeadm.rs"]
mod kubeadm;
mod running;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use bootstrap::desired::Desired;
use bootstrap::inventory::Inventory;
use bootstrap::model::Facts;
use bootstrap::plan::{self, Plan, Scope};
use bootstrap::spec;
use bootstrap::state::{NodeState, Observed};
use ipnetwork::IpNetwork;

const SERVERS: usize = 3;
const SETTINGS: &str = "all:
  vars:
    kube_version: 1.34.3
    kube_network_plugin: bridge
    kube_pods_subnet: 10.128.0.0/10
    enable_nodelocaldns: false
    kube_asymmetric_encryption_algorithm: ECDSA-P256
    etcd_deployment_type: kubeadm
  children:
    etcd: {children: {kube_control_plane: }}
";

fn main() -> Result<()> {
    let count: u32 = std::env::args().nth(1).context("give the number of nodes")?.parse()?;
    let address = |index| IpAddr::from(Ipv4Addr::from_bits(0x0a00_0001 + index));
    let machines = Vec::from_iter((0..count).map(|it| (format!("node{it:05}"), address(it))));
    let mut facts =
        BTreeMap::from_iter(machines.iter().map(|(name, it)| (name.clone(), facts(*it))));
    let (servers, workers) = machines.split_at(SERVERS);
    let text = [SETTINGS, &group("kube_control_plane", servers), &group("kube_node", workers)];

    let text = text.concat();

    let now = SystemTime::now();
    let nodes = facts.keys().map(|name| (name.clone(), NodeState::bare(now))).collect();
    let mut observed = Observed { now, nodes, unreachable: BTreeMap::new(), api: None };
    let (mut desired, mut plan, mut took) = timed_plan(&text, &facts, &observed)?;
    if std::env::args().nth(2).is_some_and(|it| it == "running") {
        running::install(&desired, &plan, &mut observed)?;
        drop((desired, plan));
        for (name, facts) in &mut facts {
            facts.record = observed.nodes[name].record.clone();
        }
        (desired, plan, took) = timed_plan(&text, &facts, &observed)?;
        let steps = Vec::from_iter(plan.steps().take(5).map(|(_, step)| step.label()));
        ensure!(steps.is_empty(), "the running cluster is not as desired: {steps:?}");
    }
    eprintln!("{} nodes, {} steps", desired.setups.len(), plan.graph.node_count());
    println!("{:.3}", took.as_secs_f64());
    Ok(())
}

fn timed_plan(
    text: &str,
    facts: &BTreeMap<String, Facts>,
    observed: &Observed,
) -> Result<(Desired, Plan, Duration)> {
    let start = Instant::now();
    let report = |stage| eprintln!("{stage} after {:.2?}", start.elapsed());
    let inventory = spec::prepare(Inventory::from_yaml(text)?)?;
    let cluster = spec::cluster(&inventory, facts)?;
    report("spec");
    let desired = Desired::new(cluster)?;
    report("desired");
    let plan = plan::plan(&desired, observed, &Scope::default())?;
    report("plan");
    Ok((desired, plan, start.elapsed()))
}

fn group(name: &str, machines: &[(String, IpAddr)]) -> String {
    let host = |(name, address): &(_, _)| format!("        {name}: {{ansible_host: {address}}}\n");
    format!("    {name}:\n      hosts:\n{}", String::from_iter(machines.iter().map(host)))
}

fn facts(address: IpAddr) -> Facts {
    Facts {
        hostname: "localhost".into(),
        os_id: "debian".into(),
        os_version: "13".into(),
        machine: "x86_64".into(),
        addresses: vec![("eth0".into(), IpNetwork::new(address, 16).expect("16 is a prefix"))],
        default_addresses: vec![address],
        mtus: vec![("eth0".into(), 1500)],
        ..Facts::default()
    }
}
