//! What repeats the table must agree with it.

use serde_json::Value;

use super::*;

const DOCS: &str = include_str!("../../../docs/versions.md");

fn cells(line: &Line) -> String {
    let has_run = if line.has_run { "Ran" } else { "Not run" };
    format!("| {} | {has_run} | {} |", line.minor, line.end_of_life.unwrap_or("No date"))
}

fn list(minors: impl Iterator<Item = Minor>) -> String {
    Vec::from_iter(minors.map(|it| it.to_string())).join(", ")
}

#[track_caller]
fn assert_documented(rows: impl IntoIterator<Item = String>) {
    let rows = Vec::from_iter(rows).join("\n");
    assert!(DOCS.contains(&format!("---|\n{rows}\n\n")), "docs/versions.md needs:\n{rows}");
}

#[test]
fn the_docs_have_the_table() {
    assert_documented(KUBERNETES.iter().map(|row| {
        let KubernetesLine { line, etcd, coredns, pause, .. } = row;
        let stacked = list(ETCD.iter().filter(|it| row.can_stack(it)).map(|it| it.line.minor));
        let containerd = list(row.containerd.iter().copied());
        let defaults = format!("{etcd} | {coredns} | {pause}");
        format!("{} {stacked} | {containerd} or later | {defaults} |", cells(line))
    }));
    assert_documented(ETCD.iter().map(|row| {
        let from = row.upgrades_from.map(|patch| row.line.minor.patch(patch).to_string());
        format!("{} {} |", cells(&row.line), from.as_deref().unwrap_or("Not known"))
    }));
    assert_documented(CONTAINERD.iter().map(cells));

    let defaults = [
        ("kube_version", DEFAULT_KUBERNETES),
        ("containerd_version", DEFAULT_CONTAINERD),
        ("runc_version", DEFAULT_RUNC),
        ("cni_version", DEFAULT_CNI),
    ];
    assert_documented(defaults.iter().map(|(name, version)| format!("| `{name}` | {version} |")));
    let reference = crate::spec::reference();
    for (name, version) in defaults {
        let row = reference.lines().find(|row| row.starts_with(&format!("| `{name}` |"))).unwrap();
        assert!(row.contains(&version.to_string()), "{row}");
    }
}

#[test]
fn the_workflow_builds_every_minor() {
    let workflow = include_str!("../../../.github/workflows/clusters.yml");
    let workflow: Value = serde_saphyr::from_str(workflow).unwrap();
    let minors = Value::from_iter(KUBERNETES.iter().map(|row| row.line.minor.to_string()));
    assert_eq!(workflow["jobs"]["cluster"]["strategy"]["matrix"]["minor"], minors);
}

#[test]
fn the_defaults_suit_every_minor() {
    for row in &KUBERNETES {
        assert!(row.can_stack(EtcdLine::of(&row.etcd)), "{}", row.line.minor);
        assert!(row.supports_containerd(&DEFAULT_CONTAINERD), "{}", row.line.minor);
    }
}
