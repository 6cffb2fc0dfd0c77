//! The human-readable output of `status`.

use indicatif::HumanBytes;

use crate::actions::Problem;
use crate::actions::status::health::{
    Certificate, Drift, Gate, Health, Member, Node, VirtualAddress,
};
use crate::cli::output::words::{self, count};
use crate::cli::output::{Page, Tone};

pub const EXPIRY_WARNING_DAYS: i64 = 30;

type Row = (Tone, Vec<String>);

pub fn page(health: &Health) -> Page {
    let mut page = Page::of(Tone::Strong, format!("{} at {}", health.cluster, health.endpoint));
    if !health.api_answers {
        page.add(0, Tone::Bad, "No API server answers.");
    }
    if let Some(address) = &health.virtual_address {
        page.append(holders(address));
    }
    let nodes = health.nodes.iter().map(|node| node_row(node, health.api_answers));
    table(&mut page, &["NODE", "ROLES", "ADDRESS", "VERSIONS", "STATE"], nodes);
    table(&mut page, &["GATED NODE", "RULE", "CONDITION"], health.gates.iter().map(gate_row));
    if let Some(members) = &health.etcd {
        table(
            &mut page,
            &["ETCD MEMBER", "PEER", "ROLE", "SIZE", "STATE"],
            members.iter().map(member_row),
        );
    } else {
        page.gap();
        page.add(0, Tone::Bad, "No etcd member answers with quorum.");
    }
    let first = |is_ca| health.certificates.iter().find(|found| found.authority == is_ca);
    let firsts = [false, true].into_iter().filter_map(first).map(certificate_row);
    table(&mut page, &["FIRST TO EXPIRE", "NODE", "PATH", "EXPIRES"], firsts);
    page.gap();
    match &health.network_check {
        Some(check) if check.passed => {
            page.add(0, Tone::Good, format!("The network works: {}.", check.account))
        }
        Some(check) => {
            page.add(0, Tone::Bad, format!("The network check failed: {}", check.account))
        }
        None => {}
    }
    add_drift(&mut page, &health.drift);
    if !health.problems.is_empty() {
        page.gap();
        health.problems.iter().for_each(|problem| page.append(details(problem)));
    }
    page
}

fn add_drift(page: &mut Page, drift: &Drift) {
    match drift.changes {
        None => page.add(0, Tone::Bad, "Drift is unknown, because planning is refused:"),
        Some(0) if drift.held_back => {}
        Some(0) => page.add(0, Tone::Good, "No drift."),
        Some(changes) => {
            let nodes = words::some_nodes(drift.nodes.iter().map(String::as_str));
            let place = if nodes.is_empty() { nodes } else { format!(" on {nodes}") };
            let line = format!("Drift: {}{place}; see `bootstrap plan`.", count(changes, "change"));
            page.add(0, Tone::Caution, line);
        }
    }
    page.add(2, Tone::Plain, drift.refusal.as_deref().unwrap_or_default());
    if drift.held_back {
        page.add(0, Tone::Caution, "A safety rule holds changes back; see `bootstrap plan`.");
    }
    if !drift.inventory_is_last_applied {
        page.add(0, Tone::Caution, "This inventory is not the one last applied in full.");
    }
}

/// Leaves out the cause, which varies between checks and would make `watch` repeat itself.
pub fn headline(Problem { node, summary, .. }: &Problem) -> Page {
    Page::of(Tone::Bad, format!("{}: {summary}", node.as_deref().unwrap_or("cluster")))
}

fn details(problem: &Problem) -> Page {
    let mut page = headline(problem);
    problem.cause.iter().for_each(|cause| page.add(2, Tone::Plain, format!("cause: {cause}")));
    page.add(2, Tone::Plain, format!("fix: {}", problem.remedy));
    page
}

fn holders(VirtualAddress { address, holders }: &VirtualAddress) -> Page {
    let (tone, text) = match holders.as_slice() {
        [] => (Tone::Bad, "No available node holds".to_owned()),
        [holder] => (Tone::Plain, format!("{holder} holds")),
        several => (Tone::Bad, format!("Several nodes ({}) hold", several.join(", "))),
    };
    Page::of(tone, format!("{text} the VIP {address}."))
}

fn node_row(node: &Node, api_answers: bool) -> Row {
    let is_kubernetes =
        node.roles.iter().any(|role| ["control-plane", "route-reflector", "worker"].contains(role));
    let (mut tone, state) = match node.ready {
        Some(true) => (Tone::Plain, "Ready"),
        Some(false) => (Tone::Bad, "NotReady"),
        None if !is_kubernetes => (Tone::Plain, "outside Kubernetes"),
        None if api_answers => (Tone::Caution, "not joined"),
        None => (Tone::Caution, "unknown"),
    };
    let mut state = state.to_owned();
    if node.unreachable.is_some() {
        (tone, state) = (Tone::Bad, format!("{state}, set aside"));
    } else if !node.unhealthy.is_empty() {
        (tone, state) = (Tone::Bad, format!("{state}, unhealthy: {}", node.unhealthy.join(", ")));
    }
    let kubelet = node.kubelet_version.iter().map(|version| version.trim_start_matches('v'));
    let etcd = node.versions.get("etcd").filter(|_| node.roles.contains(&"etcd"));
    let versions = kubelet.map(|version| format!("kubelet {version}"));
    let versions: Vec<_> = versions.chain(etcd.map(|version| format!("etcd {version}"))).collect();
    let address = node.address.map(|address| address.to_string()).unwrap_or_default();
    (tone, vec![node.name.clone(), node.roles.join(","), address, versions.join(", "), state])
}

fn gate_row(Gate { node, rule, dry_run, condition, status, required }: &Gate) -> Row {
    let rule = if *dry_run { format!("{rule} (dry run)") } else { rule.clone() };
    (
        Tone::Caution,
        vec![node.clone(), rule, format!("{condition} is {status:?}, not {required:?}")],
    )
}

fn member_row(member: &Member) -> Row {
    let role = match (member.leader, member.learner) {
        (true, _) => "leader",
        (false, true) => "learner",
        (false, false) => "follower",
    };
    let (tone, state) = match (member.healthy, &member.node) {
        (Some(true), _) => (Tone::Plain, "healthy"),
        (Some(false), _) => (Tone::Bad, "unhealthy"),
        (None, Some(_)) => (Tone::Caution, "unknown"),
        (None, None) => (Tone::Caution, "not in the inventory"),
    };
    let name = if member.name.is_empty() { &member.id } else { &member.name };
    let size = member.size.map(|it| HumanBytes(it).to_string()).unwrap_or_default();
    (tone, vec![name.clone(), member.peer_url.clone(), role.into(), size, state.into()])
}

pub fn certificate_row(certificate: &Certificate) -> Row {
    let Certificate { node, path, authority, expires, days_left } = certificate;
    let left = format!("in {}", count(days_left.unsigned_abs() as usize, "day"));
    let (tone, left) = match *days_left {
        ..0 => (Tone::Bad, "expired".to_owned()),
        0..EXPIRY_WARNING_DAYS => (Tone::Caution, left),
        _ => (Tone::Plain, left),
    };
    let kind = if *authority { "CA" } else { "certificate" };
    let date = expires.split('T').next().unwrap_or_default();
    (tone, vec![kind.into(), node.clone(), path.clone(), format!("{date} ({left})")])
}

pub fn table(page: &mut Page, heading: &[&str], rows: impl Iterator<Item = Row>) {
    let heading = (Tone::Faint, heading.iter().map(|&name| name.to_owned()).collect::<Vec<_>>());
    let rows: Vec<Row> = [heading].into_iter().chain(rows).collect();
    if rows.len() == 1 {
        return;
    }
    let widest = |column| rows.iter().map(|(_, cells)| &cells[column]).map(String::len).max();
    let widths: Vec<_> = (0..rows[0].1.len()).filter_map(widest).collect();
    page.gap();
    for (tone, cells) in &rows {
        let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        page.add(0, *tone, cells.collect::<String>().trim_end());
    }
}
