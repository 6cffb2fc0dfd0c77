use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

use crate::support::{Folder, assert_mentions};
use crate::{oracle, vault};

pub fn command(dir: &Folder, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bootstrap"));
    command.env_clear().current_dir(dir.root()).arg("inventory").args(arguments.split(' '));
    command
}

#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[test]
fn the_output_is_ansibles_to_the_byte() {
    let dir = Folder::with(&[("hosts", "[g]\nb z=é a=\"{'y': [], 'x': [1.5, {}]}\"\na\n")]);
    for action in ["--list", "--host=b"] {
        let ours = printed(&mut command(&dir, &format!("-i hosts {action}")));
        let Some(theirs) = oracle::run("ansible-inventory", |command| {
            command.args([action, "-i"]).arg(dir.path("hosts"))
        }) else {
            return;
        };
        assert_eq!(ours, theirs);
    }
}

#[test]
fn a_value_is_explained() {
    let dir = Folder::with(&[
        ("hosts", "[g]\nh\n[g:vars]\nv=1.30"),
        ("group_vars/all.yml", "\nv: '{{ w }}'"),
    ]);
    assert_eq!(
        printed(&mut command(&dir, "-i hosts -e v=2 --host h --explain v")),
        "v: \"2\"\n  from the command line\n  overrides \"{{ w }}\" from group_vars/all.yml:2\n  overrides 1.30 from hosts:4\n"
    );
    for (arguments, cause) in [
        ("--host x", "no host `x`"),
        ("--host h --explain x", "does not set `x`"),
        ("--explain v", "--host"),
    ] {
        let output = command(&dir, &format!("-i hosts {arguments}")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_mentions(String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}

#[test]
fn a_vault_password_comes_from_any_of_the_usual_places() {
    let script = "#!/bin/sh\n[ \"$*\" = '--vault-id prod' ] && echo sesame\n";
    let dir = Folder::with(&[
        ("hosts", "h"),
        ("host_vars/h", vault::FILE),
        ("password", "sesame\r\n"),
        ("keys-client.sh", script),
    ]);
    fs::set_permissions(dir.path("keys-client.sh"), Permissions::from_mode(0o755)).unwrap();
    let host = |options: &str| command(&dir, format!("-i hosts --host h {options}").trim_end());
    for command in [
        &mut host("--vault-password-file password"),
        &mut host("--vault-id prod@keys-client.sh"),
        host("").env("ANSIBLE_VAULT_PASSWORD_FILE", "password"),
        host("").env("ANSIBLE_VAULT_IDENTITY_LIST", "a@hosts, b@password"),
        host("--ask-vault-pass").stdin(fs::File::open(dir.path("password")).unwrap()),
    ] {
        assert_mentions(printed(command), &["5432"]);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let dir = Folder::with(&[("hosts", "h[1:9999] x=1")]);
    let mut child = command(&dir, "-i hosts --list")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
