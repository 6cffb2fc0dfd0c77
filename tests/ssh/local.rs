//! `ansible_connection: local`, which needs no sshd.

use std::time::Duration;

use bootstrap::inventory::Inventory;
use bootstrap::remote::ssh::{Connector, Error, Options};
use bootstrap::spec;

use crate::operator::{DEADLINE, stdout};
use crate::sshd::skip;

#[tokio::test]
async fn scripts_run_on_this_machine() {
    let text = "kube_control_plane: {hosts: {here: {ansible_connection: local, ansible_host: no.invalid}}}";
    let inventory = spec::prepare(Inventory::from_yaml(text).unwrap()).unwrap();
    let target = spec::targets(&inventory, &spec::Login::default()).unwrap().remove(0);
    let connection = Connector::new(Options::default()).unwrap().connect(&target).await.unwrap();
    if let Err(Error::SudoPasswordNeeded { .. } | Error::NoRootShell { .. }) =
        connection.run("", DEADLINE).await
    {
        return skip("it needs root, or sudo without a password");
    }
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    assert_eq!(
        stdout(&connection, "id -u; cat /proc/sys/kernel/random/boot_id").await,
        format!("0\n{boot}")
    );
    let echoed = connection.run_with_input("cat; exit 3", &b"a\0b"[..], DEADLINE).await.unwrap();
    assert_eq!((echoed.status, &echoed.stdout[..]), (3, &b"a\0b"[..]));
    let late = connection.run("sleep 30", Duration::from_millis(200)).await;
    assert!(matches!(late, Err(Error::Deadline { .. })));
}
