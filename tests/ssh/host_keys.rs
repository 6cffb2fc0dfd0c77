//! Which hosts are trusted.

use std::fs;
use std::process::Command;

use bootstrap::remote::fleet::Fleet;
use bootstrap::remote::ssh::{Error, Target};

use crate::operator::{DEADLINE, Operator, with_arguments};
use crate::relay::{Fault, Relay};
use crate::sshd::{PASSWORD, Sshd, keygen};

fn name(sshd: &Sshd) -> String {
    format!("[127.0.0.1]:{}", sshd.port)
}

#[tokio::test]
async fn an_unknown_host_is_refused_before_it_sees_a_password() {
    let sshd = sshd!();
    let target = Target { password: Some(PASSWORD.into()), ..sshd.target("root") };
    for operator in [Operator::wary(), Operator::wary().answering(&["no"])] {
        assert!(matches!(operator.refusal(&target).await, Error::UnknownHostKey { .. }));
    }
    let strict = with_arguments(target, "-o StrictHostKeyChecking=yes");
    Operator::wary().answering(&["yes"]).refusal(&strict).await;
    assert_eq!(sshd.logged(" root "), 0);
}

#[tokio::test]
async fn an_accepted_key_is_recorded_as_openssh_reads_it() {
    let sshd = sshd!();
    for (operator, arguments) in [
        (Operator::wary().answering(&["y"]), ""),
        (Operator::wary(), "-o StrictHostKeyChecking=accept-new -o HashKnownHosts=yes"),
        (Operator::wary(), "-o StrictHostKeyChecking=no"),
    ] {
        operator.write(".ssh/known_hosts", "# no final newline");
        operator.reaches(&with_arguments(sshd.target("root"), arguments)).await;
        let file = operator.path(".ssh/known_hosts");
        let found = Command::new("ssh-keygen").args(["-F", &name(&sshd), "-f"]).arg(&file).output();
        assert!(found.unwrap().status.success());
        assert_eq!(fs::read_to_string(file).unwrap().contains("|1|"), arguments.contains("Hash"));
        operator.reaches(&sshd.target("root")).await;
    }
}

#[tokio::test]
async fn every_form_of_entry_is_understood() {
    let sshd = sshd!();
    let (name, key) = (name(&sshd), sshd.read("host.pub"));
    for entry in [
        format!("other,{name}\t{key}"),
        format!("garbage\n{name} ssh-ed25519 AAAA\n\n  [127.0.?.*]:* {}\r\n", key.trim()),
        format!("127.0.0.1 {key}"),
        format!("{name} {}{name} {key}", sshd.read("client.pub")),
        format!("{name} {}", sshd.read("host_ecdsa.pub")),
        format!("@cert-authority * {}", sshd.read("authority.pub")),
    ] {
        for file in [".ssh/known_hosts", "etc/ssh_known_hosts"] {
            let operator = Operator::wary();
            operator.write(file, &entry);
            operator.reaches(&sshd.target("root")).await;
        }
    }
    let operator = Operator::wary();
    operator.write("hosts", &format!("alias {key}"));
    keygen(&operator.path(""), "-H -f hosts");
    let arguments = "-o HostKeyAlias=alias -o 'UserKnownHostsFile /dev/null %d/hosts'";
    operator.reaches(&with_arguments(sshd.target("root"), arguments)).await;
}

#[tokio::test]
async fn entries_that_do_not_vouch_for_the_host() {
    let sshd = sshd!();
    let authority = sshd.read("authority.pub");
    for (entry, arguments) in [
        (format!("*,!{},!127.* {}", name(&sshd), sshd.read("host.pub")), ""),
        (format!("@cert-authority * {}", sshd.read("client.pub")), ""),
        (format!("@cert-authority *.test {authority}"), ""),
        (format!("@cert-authority * {authority}"), "-o HostKeyAlias=not-a-principal"),
    ] {
        let operator = Operator::wary();
        operator.write(".ssh/known_hosts", &entry);
        let error = operator.refusal(&with_arguments(sshd.target("root"), arguments)).await;
        assert!(matches!(error, Error::UnknownHostKey { .. }), "{entry}: {error}");
    }
}

#[tokio::test]
async fn a_host_with_a_changed_key_is_set_aside_and_alone_is_an_error() {
    let (sshd, operator) = (sshd!(), Operator::trusting());
    operator.write(".ssh/known_hosts", &format!("other {}", sshd.read("client.pub")));
    let changed = with_arguments(sshd.target("root"), "-o HostKeyAlias=other");
    let targets = [Target { name: "changed".into(), ..changed }, sshd.target("root")];
    let fleet = Fleet::connect(&operator.connector(), &targets).await.unwrap();
    assert_eq!(Vec::from_iter(fleet.connections.keys()), [&targets[1].name]);
    assert!(fleet.unreachable["changed"].contains("known_hosts:1"), "{:?}", fleet.unreachable);
    assert!(Fleet::connect(&operator.connector(), &targets[..1]).await.is_err());
}

#[tokio::test]
async fn a_changed_or_revoked_key_is_refused_whatever_the_options() {
    let (sshd, operator) = (sshd!(), Operator::trusting().answering(&["yes"]));
    let target = with_arguments(sshd.target("root"), "-o StrictHostKeyChecking=no");
    operator.new_key("other_type", "-N '' -t ecdsa -b 384");
    let other_type = fs::read_to_string(operator.path("other_type.pub")).unwrap();
    for recorded in [sshd.read("client.pub"), other_type] {
        operator.write(".ssh/known_hosts", &format!("# comment\n{} {recorded}", name(&sshd)));
        let error = operator.refusal(&target).await;
        assert!(matches!(error, Error::ChangedHostKey { .. }), "{error}");
        assert!(error.to_string().contains("known_hosts:2"), "{error}");
    }
    let (key, authority) = (sshd.read("host.pub"), sshd.read("authority.pub"));
    for entries in [
        format!("* {key}@revoked * {key}"),
        format!("@cert-authority * {authority}@revoked * {authority}"),
    ] {
        operator.write(".ssh/known_hosts", &entries);
        assert!(matches!(operator.refusal(&target).await, Error::RevokedHostKey { .. }));
    }
}

#[tokio::test]
async fn a_key_may_not_change_during_a_run_even_without_a_file() {
    let (sshd, other) = (sshd!(), sshd!());
    let relay = Relay::to(&sshd).await;
    let target = with_arguments(relay.target.clone(), "-o UserKnownHostsFile=/dev/null");
    let connection = Operator::trusting().connect(&target).await.unwrap();
    relay.divert(&other);
    relay.cause(Fault::Blip);
    assert!(matches!(connection.run("true", DEADLINE).await, Err(Error::ChangedHostKey { .. })));
}
