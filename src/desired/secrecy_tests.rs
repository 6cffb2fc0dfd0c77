//! What is learned stays learned in this process, so each test has secrets of its own.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::secret::redact::{MASK, redact};
use crate::desired::{Desired, RoleCatalog, RoleSources};
use crate::inventory::Inventory;
use crate::model::Facts;
use crate::spec;

/// The node's files as a plan shows them, or the errors as they are printed.
fn shown(variables: &str, role: &str) -> Result<BTreeMap<String, String>, String> {
    let variables = String::from_iter(variables.lines().map(|line| format!("    {line}\n")));
    let text = format!(
        "all:\n  vars:\n{variables}  hosts: {{cp1: {{ip: 192.0.2.11}}}}\n  children:
    kube_control_plane: {{hosts: {{cp1: }}}}
    etcd: {{hosts: {{cp1: }}}}
    kube_node: {{hosts: {{cp1: }}}}"
    );
    let machine = Facts {
        os_id: "debian".into(),
        os_version: "13".into(),
        machine: "x86_64".into(),
        addresses: vec![("eth0".into(), "192.0.2.11/24".parse().unwrap())],
        mtus: vec![("eth0".into(), 1500)],
        ..Facts::default()
    };
    let facts = BTreeMap::from([("cp1".into(), machine)]);
    let roles = [(Path::new("roles/mine.yaml").into(), role.to_owned())].into();
    let library = RoleCatalog::new(&RoleSources { roles, ..RoleSources::default() }).unwrap();
    let inventory = spec::prepare(Inventory::from_yaml(&text).unwrap()).unwrap();

    crate::base::secret::learn(spec::secrets(&inventory));
    let desired = || -> anyhow::Result<Desired> {
        let (mut cluster, digest) = (spec::cluster(&inventory, &facts)?, library.digest().unwrap());
        spec::add_role_variables(&mut cluster, &inventory, &facts, library.variables(), digest)?;
        crate::base::secret::learn(spec::secrets_of_roles(&cluster));
        Ok(Desired::with(cluster, &library, Vec::new())?)
    };
    let desired = desired().map_err(|error| redact(&error.to_string()))?;
    let files = desired.setups["cp1"].files();
    Ok(files.map(|file| (file.path.clone(), redact(&file.content))).collect())
}

fn role(content: &str) -> String {
    format!(
        "vars: {{db_password: '', link: ''}}\nresources:\n  - file: /mine\n    content: |\n      {content}\n"
    )
}

#[test]
fn secrecy_follows_a_value_through_every_filter() {
    let variables = "db_password: !unsafe \"Kw1x$Jv2y%Hu3z'Gt4w&Fs5v<Er6u\"";
    for filter in [
        "|env_value",
        "|unit_word",
        "|tojson",
        "|sh",
        "|toml",
        "|upper",
        "|reverse",
        "|replace('$', '$$')|tojson|unit_word",
        "[3:17]",
    ] {
        let files =
            shown(variables, &role(&format!("a = {{{{ vars.db_password{filter} }}}} # end")));
        let file = &files.unwrap()["/mine"];
        let rest = file.replace(MASK, "").replace(['"', '\'', '\\'], "");
        assert_eq!(rest, "a =  # end\n", "{filter}: {file}");
    }
}

#[test]
fn secrecy_follows_a_value_through_the_inventory() {
    for expression in ["| b64encode", "| upper", "| to_json", "[::-1]"] {
        let variables = format!(
            "vault_token: 'Ab1c/De2f<Gh3i'\nlink: \"to {{{{ vault_token {expression} }}}}\""
        );
        let file = &shown(&variables, &role("{{ vars.link }}")).unwrap()["/mine"];
        assert_eq!(file.replace(['"', '='], ""), format!("to {MASK}\n"), "{expression}");
    }
}

#[test]
fn passwords_in_the_settings_of_proxies_and_mirrors_are_hidden() {
    let variables = "https_proxy: 'http://me:Zulu1/Yankee2@192.0.2.8:3128'
containerd_registries_mirrors:
  - {prefix: docker.io, mirrors: [{host: 'http://192.0.2.8:5000', header: {X-Art: [Xray34567]}}]}";
    let all = String::from_iter(shown(variables, "resources: []").unwrap().into_values());
    assert!(all.contains("192.0.2.8:3128") && all.contains("X-Art"));
    for secret in ["Zulu1", "Yankee2", "Xray34567"] {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[test]
fn no_error_quotes_a_part_of_a_password() {
    for variables in [
        "https_proxy: 'me:Quebec1 Papa22@192.0.2.8:x'",
        "ansible_password: 'Quebec1{{ Papa22 !'",
        "ansible_become_password: 'Quebec1{{ Papa22 }}'",
        "db_password: 'Quebec1{% Papa22 %}'",
        "kube_vip_enabled: true\nkube_vip_bgp_enabled: true\nkube_vip_bgppeers: ['x:y:Quebec1 Papa22:z']",
    ] {
        let Err(error) = shown(variables, &role("{{ vars.db_password }}")) else {
            panic!("{variables}")
        };
        assert!(!error.contains("Quebec1") && !error.contains("Papa22"), "{error}");
    }
}
