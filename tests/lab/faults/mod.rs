//! Seeded rounds on one live cluster: a change, a fault in the middle of it, and a second try.

mod change;
mod fault;

use std::env;
use std::time::Instant;

use change::{Change, Site};
use fault::Fault;

use crate::checks;
use crate::harness::Shape::Ha;
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Scenario, Witness, Writer, figure};
use crate::random::Random;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("slow::faults", Ha, Bare, rounds)]
}

fn rounds(lab: &mut Lab) {
    let number = |name, usual| env::var(name).map_or(usual, |it| it.parse().expect("a number"));
    let (seed, first) = (number("LAB_SEED", 1), number("LAB_FIRST_ROUND", 1));
    let mut random = Random(seed);
    let (mut changes, mut faults) = (Change::deck(), Vec::new());
    faults.extend(Fault::ALL.into_iter().cycle().take(changes.len()));
    random.shuffle(&mut changes);
    random.shuffle(&mut faults);

    let mut site = Site::new(lab);
    lab.finish();
    lab.state = Spent;
    let (witness, writer) = (Witness::start(lab), Writer::sparing(lab));
    let rounds = (1..).zip(changes.into_iter().zip(faults));
    for (round, (change, fault)) in rounds.filter(|(round, _)| *round >= first) {
        let (start, mut random) = (Instant::now(), Random(seed * 1000 + round));
        let command = site.prepare(lab, change, &mut random);
        let step = disturb(lab, &command, fault, &mut random);
        println!("seed {seed}, round {round}: {change:?}, {fault:?} at `{step}`");
        site.finish(lab, &command);
        writer.renew_certificate(lab);
        writer.await_write();
        writer.has_lost_nothing(lab, "cp1");
        figure(&format!("round {round}"), start.elapsed());
    }
    writer.finish(lab, "cp1", "the fault rounds");
    checks::nodes_are_ready(lab);
    checks::etcd_is_healthy(lab);
    assert_eq!(lab.on("cp1", checks::CORDONED), "");
    witness.check(lab);
}

/// Runs the command with a fault that strikes as one of its changes starts, and names that one.
fn disturb(lab: &mut Lab, command: &[&str], fault: Fault, random: &mut Random) -> String {
    let (label, earlier) = if command[0] == "rotate" {
        // A preview shows only the first plan. Each pass restarts every API server.
        (
            format!("{}: restart kube-apiserver", random.pick(&["cp1", "cp2", "cp3"])),
            random.below(2),
        )
    } else {
        let preview = lab.run(&[command, &["--check"]].concat()).exits(0);
        let (node, title) = random.pick(&changes_in(&preview.stdout));
        (format!("{node}: {title}"), 0)
    };
    let mut run = lab.start(&[command, &["--yes", "-v"]].concat());
    let started = format!("started {label}");
    run.until(&started, |printed| printed.matches(&started).count() > earlier);
    let (node, _) = label.split_once(':').unwrap();
    fault.strike(lab, &mut run, if node == "cluster" { "cp1" } else { node });
    label
}

/// A plan has a line of nodes, and below it each change with its topic in brackets.
fn changes_in(plan: &str) -> Vec<(String, String)> {
    let (mut nodes, mut changes) = ("", Vec::new());
    for line in plan.lines() {
        match line.strip_prefix("  ") {
            None => nodes = line.split(" (").next().unwrap(),
            Some(step) if !step.starts_with(' ') && step.ends_with(']') => {
                let (title, _) = step.rsplit_once(" [").unwrap();
                let named = nodes.split(", ").filter(|node| !node.contains([' ', '[', '…']));
                changes.extend(named.map(|node| (node.into(), title.into())));
            }
            Some(_) => {}
        }
    }
    assert!(!changes.is_empty(), "the round changes nothing:\n{plan}");
    changes
}
