//! The files in `vault/` were made by `ansible-vault`, with the password `sesame`.

use bootstrap::base::diagnostic::Diagnostics;
use bootstrap::inventory::Inventory;
use secrecy::ExposeSecret;

use crate::support::{Folder, assert_mentions, listing, value, variables};

pub const FILE: &str = include_str!("vault/file.yml");
const VALUE: &str = include_str!("vault/value.yml");

fn load(vars: &str, passwords: &[&str]) -> Result<Inventory, Diagnostics> {
    let dir = Folder::with(&[("hosts", "h"), ("group_vars/all.yml", vars)]);
    let mut sources = dir.sources(&["hosts"]);
    passwords.iter().for_each(|&password| sources.vault.push(password));
    Inventory::load(&sources)
}

#[test]
fn an_encrypted_file_needs_its_password() {
    assert_mentions(
        load(FILE, &[]).unwrap_err(),
        &["no vault password was given", "all.yml", "--ask-vault-pass"],
    );
    assert_mentions(load(FILE, &["wrong"]).unwrap_err(), &["the vault password is incorrect"]);
    assert_mentions(load(&FILE[..60], &["sesame"]).unwrap_err(), &["damaged"]);

    let inventory = load(&FILE.replace('\n', "\r\n"), &["wrong", "sesame"]).unwrap();
    assert_eq!(inventory.secrets()[0].expose_secret(), "hunter2-from-file");
    assert!(!format!("{inventory:?}").contains("hunter2"));
    assert_eq!(value(&variables(inventory), "h", "port"), 5432);
}

#[test]
fn an_encrypted_value_needs_it_only_when_it_is_used() {
    assert_mentions(
        variables(load(VALUE, &[]).unwrap()).get("h", "token").unwrap_err(),
        &["`token`", "no vault password", "all.yml:1"],
    );

    let inventory = load(VALUE, &["sesame"]).unwrap();
    assert_mentions(
        &listing(&inventory)["_meta"]["hostvars"]["h"]["token"]["__ansible_vault"],
        &["$ANSIBLE_VAULT;1.2;AES256;prod"],
    );
    assert_eq!(inventory.secrets()[0].expose_secret(), "pä$$ {{ word }}");
    assert_eq!(value(&variables(inventory), "h", "token"), "pä$$ {{ word }}");
}
