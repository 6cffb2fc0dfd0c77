//! Each way to install `bootstrap` gives a program that builds a cluster without the checkout.

use std::fs;
use std::process::Command;

use crate::checks;
use crate::harness::Shape::{Ha, Single};
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Outcome, Scenario, lab_command};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |way| {
        Scenario::new(format!("slow::installs::{way}"), Single, Bare, move |lab| builds(lab, way))
    };
    let demo = Scenario::new("slow::installs::demo", Ha, Bare, demo);
    ["git", "package", "static"].map(scenario).into_iter().chain([demo]).collect()
}

fn builds(lab: &mut Lab, way: &str) {
    let root = lab.dir.join("installed");
    let install = Command::new(format!("{CHECKOUT}/scripts/install")).arg(way).arg(&root).status();
    assert!(install.unwrap().success(), "the install failed");

    // The program sees an empty directory where its sources were.
    lab.binary = root.join("without-checkout");
    let hide = r#"mount -t tmpfs none "$0" && exec "$@""#;
    let program = root.join("bin/bootstrap").display().to_string();
    let words = shell_words::join(["unshare", "--mount", "sh", "-c", hide, CHECKOUT, &program]);
    fs::write(&lab.binary, format!("#!/bin/sh\nexec {words} \"$@\"\n")).unwrap();
    fs::set_permissions(&lab.binary, fs::metadata(&program).unwrap().permissions()).unwrap();

    lab.finish();
    lab.state = Spent;
    checks::pod_reaches_service(lab, "cp1", "cp1");
}

/// The README's first command.
fn demo(lab: &mut Lab) {
    lab.state = Spent;
    // The tests have built this profile already.
    let demo = Outcome::of(lab_command().arg("demo").env("LAB_PROFILE", "dev")).exits(0);
    let is_ready = |line: &&str| line.split_whitespace().nth(1) == Some("Ready");
    assert_eq!(demo.stdout.lines().filter(is_ready).count(), 5, "{demo}");
}
