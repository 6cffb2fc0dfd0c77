//! Files that are not plain UTF-8. `ansible-vault` made `vault/latin1.yml`, which has a Latin-1
//! comment, with the bytes of `BINARY_PASSWORD` as its password file.

use std::process::Command;

use bootstrap::inventory::read_text;

use crate::command::{command, printed};
use crate::support::{Folder, assert_mentions};
use crate::vault;

const BINARY_PASSWORD: &[u8] = b"\xff\xfes\xe9same\x80";
const NOT_TEXT: &str = "not UTF-8 or UTF-16 text";

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn bytes_that_are_no_text_are_reported_with_file_and_line() {
    for content in [&b"# caf\xe9\r\na: 1\r\nb: caf\xe9\r\n"[..], b"a: 1\n\nb: \0\n"] {
        let dir = Folder::with(&[("hosts", "h")]);
        dir.write("host_vars/h.yml", content);
        assert_mentions(dir.load("hosts").unwrap_err(), &["h.yml:3", NOT_TEXT]);
        let error = read_text(&dir.path("host_vars/h.yml")).unwrap_err();
        assert_mentions(error, &["line 3", NOT_TEXT]);
    }
}

#[test]
fn a_vault_password_file_may_be_utf16_or_binary() {
    for (password, vars) in [
        (utf16("sesame\r\n"), vault::FILE),
        (BINARY_PASSWORD.to_vec(), include_str!("vault/latin1.yml")),
    ] {
        let dir = Folder::with(&[("hosts", "h"), ("host_vars/h", vars)]);
        dir.write("password", password);
        let mut command = command(&dir, "-i hosts --host h --vault-password-file password");
        assert_mentions(printed(&mut command), &["5432"]);
    }
}

#[test]
fn roles_templates_and_password_files_are_decoded_like_the_inventory() {
    let hosts = "[kube_control_plane]\nh ansible_host=127.0.0.1 ansible_port=1 ip=192.0.2.1\n[etcd]\nh\n[kube_node]\nh\n";
    let dir = Folder::with(&[("hosts", hosts)]);
    let run = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bootstrap"));
        command.env_clear().env("HOME", dir.root()).current_dir(dir.root());
        let output = command.args(arguments.split(' ')).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.success(), text)
    };
    let role = "resources:\r\n  - file: /etc/motd\r\n    template: motd.j2\r\n";
    dir.write("roles/motd.yaml", utf16(role));
    dir.write("templates/motd.j2", b"# caf\xe9\nwelcome\n");
    let (is_valid, text) = run("validate -i hosts");
    assert!(is_valid, "{text}");

    dir.write("password", b"#s\xe9same\n");
    let (_, text) = run("plan -i hosts --become-password-file password");
    assert_mentions(text, &["from password", "line 1", NOT_TEXT]);

    dir.write("templates/motd.j2", b"welcome\ncaf\xe9\n");
    assert_mentions(run("validate -i hosts").1, &["motd.j2:2", NOT_TEXT]);
}
