//! Users' roles: what is refused and where, and what a valid one becomes.

use std::path::Path;

use bootstrap::desired::{Desired, RoleCatalog, RoleSources};
use bootstrap::spec;

use crate::support::{STACKED, bare, cluster, inventory, with};

fn library(roles: &[(&str, &str)]) -> Result<RoleCatalog, String> {
    let source = |(name, text): &(&str, &str)| {
        (Path::new(&format!("roles/{name}.yaml")).into(), text.to_string())
    };
    let sources =
        RoleSources { roles: roles.iter().map(source).collect(), ..RoleSources::default() };
    RoleCatalog::new(&sources).map_err(|problems| problems.to_string())
}

fn desired(text: &str, role: &str) -> Result<Desired, String> {
    let (library, mut cluster) = (library(&[("mine", role)])?, cluster(text));
    let digest = library.digest().unwrap();
    spec::add_role_variables(
        &mut cluster,
        &inventory(text),
        &bare(text),
        library.variables(),
        digest,
    )
    .unwrap();
    Desired::with(cluster, &library, Vec::new()).map_err(|problem| problem.to_string())
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("resources:\n  - package: jq\n  - fiel: /a\n", "must be one of package", ":3"),
        ("resources:\n  - file: /a\n    content: a\n    mood: x\n", "unknown field `mood`", ":2"),
        ("resources:\n  - file: /a\n    content: a\n    mode: 0644\n", "in quotes", ":2"),
        ("resources:\n  - file: /a\n", "either `content` or `template`", ":2"),
        ("resources:\n  - file: /a\n    template: none.j2\n", "none.j2", ":2"),
        ("resources:\n  - file: /a\n    content: '{{ a'\n", "syntax error", ":2"),
        ("resources:\n  - file: a\n    content: a\n", "absolute path", ":2"),
        ("resources:\n  - file: /a\n    content: '{{ vars.undeclared }}'\n", "undefined", ":2"),
        ("resources:\n  - package: --purge\n", "is not a name", ":2"),
        ("resources:\n  - service: a; reboot\n", "is not a name", ":2"),
        ("resources:\n  - {command: a, run: b, unless: c, timeout: 2h}\n", "from 1s to 30m", ":2"),
        ("resources: []\ntasks: []\n", "tasks", ":2"),
        ("after: [nothing]\nresources: []\n", "unknown role `nothing`", ""),
        ("version: 2\nresources: []\n", "version 2", ""),
    ];
    for (role, cause, line) in cases {
        let problem = desired(STACKED, role).err().unwrap_or_else(|| panic!("accepted:\n{role}"));
        assert!(
            problem.contains(cause) && problem.contains(&format!("roles/mine.yaml{line}")),
            "{problem}"
        );
    }
}

#[test]
fn roles_cannot_clash_or_form_a_cycle() {
    assert!(library(&[("kubelet", "resources: []")]).err().unwrap().contains("is taken"));
    let cycle = library(&[("mine", "after: [cluster]\nbefore: [kubelet]\nresources: []")]);
    assert!(cycle.err().unwrap().contains("dependency cycle"));
    let twice = desired(STACKED, "resources: [{file: /etc/containerd/config.toml, content: a}]");
    assert!(twice.err().unwrap().contains("written twice"));
}

#[test]
fn a_role_takes_its_place_among_the_points() {
    let early = desired(STACKED, "before: [containerd]\nresources: []").unwrap();
    assert!(early.setups["w1"].role("containerd").unwrap().after.contains(&"mine".into()));
    assert!(!early.setups["w1"].role("mine").unwrap().late);
    assert!(
        desired(STACKED, "after: [cluster]\nresources: []").unwrap().setups["w1"]
            .role("mine")
            .unwrap()
            .late
    );
}

#[test]
fn variables_arrive_as_text_and_count_as_part_of_the_inventory() {
    let role = "vars: {word: default}\nresources: [{file: /word, content: '{{ vars.word }}'}]";
    let word = |desired: &Desired| {
        desired.setups["w1"].files().find(|file| file.path == "/word").unwrap().content.to_string()
    };
    let plain = desired(STACKED, role).unwrap();
    let set = desired(&with(STACKED, "word: !unsafe \"{{ a }}\\nmode: x\""), role).unwrap();
    assert_eq!((word(&plain), word(&set)), ("default".into(), "{{ a }}\nmode: x".into()));
    assert_ne!(plain.cluster.digest, set.cluster.digest);
    assert_ne!(plain.cluster.digest, cluster(STACKED).digest);
}
