//! Plans the first install of that many simulated bare machines, from the inventory's text to the
//! linted plan. `lab/lab bench planning` compares two sizes.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use bootstrap::desired::Desired;
use bootstrap::inventory::Inventory;
use bootstrap::model::Facts;
use bootstrap::plan::{self, Scope};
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
    etcd_deployment_type: kubeadm
  children:
    etcd: {children: {kube_control_plane: }}
";

fn main() -> Result<()> {
    let count: u32 = std::env::args().nth(1).context("give the number of nodes")?.parse()?;
    let address = |index| IpAddr::from(Ipv4Addr::from_bits(0x0a00_0001 + index));
    let machines = Vec::from_iter((0..count).map(|it| (format!("node{it:05}"), address(it))));
    let facts = BTreeMap::from_iter(machines.iter().map(|(name, it)| (name.clone(), facts(*it))));
    let (servers, workers) = machines.split_at(SERVERS);
    let text = [SETTINGS, &group("kube_control_plane", servers), &group("kube_node", workers)];

    let start = Instant::now();
    let report = |stage| eprintln!("{count} nodes, {stage} after {:.2?}", start.elapsed());
    let inventory = spec::prepare(Inventory::from_yaml(&text.concat())?)?;
    let cluster = spec::cluster(&inventory, &facts)?;
    report("spec");
    let desired = Desired::new(cluster)?;
    report("desired");
    let now = SystemTime::now();
    let nodes = facts.into_keys().map(|name| (name, NodeState::bare(now))).collect();
    let observed = Observed { now, nodes, unreachable: BTreeMap::new(), api: None };
    let plan = plan::plan(&desired, &observed, &Scope::default())?;
    report("plan");
    eprintln!("{} steps, {} edges", plan.graph.node_count(), plan.graph.edge_count());
    println!("{:.3}", start.elapsed().as_secs_f64());
    Ok(())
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
