//! Keys, the agent, certificates, passwords and sudo.

use std::fs;
use std::path::PathBuf;

use bootstrap::remote::ssh::{Connector, Environment, Error, Target};
use futures::future::join_all;

use crate::operator::{DEADLINE, Operator, connect, stdout, with_arguments};
use crate::sshd::{PASSWORD, Sshd, keygen};

fn with_key(sshd: &Sshd, private_key: Option<PathBuf>) -> Target {
    Target { private_key, ..sshd.target("root") }
}

#[tokio::test]
async fn keys_of_every_common_type_and_format() {
    let (sshd, operator) = (sshd!(), Operator::trusting());
    let kinds =
        ["ecdsa", "ecdsa -m PEM", "rsa -b 2048", "rsa -b 2048 -m PEM", "rsa -b 2048 -m PKCS8"];
    for (number, kind) in kinds.iter().enumerate() {
        let key = operator.new_key(&format!("key{number}"), &format!("-N '' -t {kind}"));
        sshd.authorize(&key);
        operator.reaches(&with_key(&sshd, Some(key))).await;
    }
    operator.write(
        "100% saved on Windows",
        &format!("\u{feff}{}", sshd.read("client").replace('\n', " \r\n")),
    );
    operator.reaches(&with_key(&sshd, Some("~/100% saved on Windows".into()))).await;
    sshd.authorize(&operator.new_key(".ssh/id_ed25519", "-N '' -t ed25519"));
    operator.reaches(&with_key(&sshd, None)).await;
}

#[tokio::test]
async fn works_without_a_home_directory() {
    let (sshd, operator) = (sshd!(), Operator::trusting());
    for home in [None, Some(operator.path("missing"))] {
        let environment = Environment { home, ..operator.environment() };
        let connector = Connector::in_environment(operator.options.clone(), environment).unwrap();
        assert_eq!(
            stdout(&connector.connect(&sshd.target("root")).await.unwrap(), "id -u").await,
            "0\n"
        );
    }
}

#[tokio::test]
async fn a_refusal_says_what_was_tried() {
    let (sshd, operator) = (sshd!(), Operator::trusting());
    let stranger = operator.new_key("stranger", "-N '' -t ed25519");
    operator.write("junk", "not a key");
    let target = with_arguments(with_key(&sshd, Some(stranger)), "-i ~/absent -i ~/junk");
    let error = operator.refusal(&target).await;
    assert!(!error.is_unreachable());
    for words in
        ["login of root", "/stranger", "/absent does not exist", "/junk is not a usable key"]
    {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_passphrase_is_asked_once_and_only_for_a_key_that_fits() {
    let sshd = sshd!();
    for format in ["-t ed25519 -a 1", "-t rsa -b 2048 -m PEM"] {
        let mut operator = Operator::trusting().answering(&["wrong", "secret"]);
        operator.new_key("unfit", "-N other -t ed25519 -a 1");
        sshd.authorize(&operator.new_key("fit", &format!("-N secret {format}")));
        let target = with_arguments(with_key(&sshd, None), "-i ~/unfit -i ~/fit");
        let connector = operator.connector();
        for connection in join_all((0..4).map(|_| connector.connect(&target))).await {
            connection.unwrap();
        }
        assert_eq!(operator.questions(), 2);
        operator.options.interactive = false;
        let error = operator.refusal(&target).await;
        assert!(error.to_string().contains("/fit has a passphrase"), "{error}");
    }
}

#[tokio::test]
async fn the_agent_signs_and_a_named_key_goes_first() {
    let (sshd, mut operator) = (sshd!("MaxAuthTries 3"), Operator::trusting());
    let first = operator.new_key("first", "-N '' -t rsa -b 2048");
    operator.add_to_agent(&first).await;
    let other = sshd!();
    other.authorize(&first);
    operator.reaches(&with_key(&other, None)).await;
    operator.refusal(&with_arguments(with_key(&other, None), "-o IdentitiesOnly=yes")).await;

    for name in ["second", "third", "last"] {
        operator.add_to_agent(&operator.new_key(name, "-N '' -t ed25519")).await;
    }
    sshd.authorize(&operator.path("last"));
    let error = operator.refusal(&with_key(&sshd, None)).await;
    assert!(error.to_string().contains("too many keys"), "{error}");
    keygen(&operator.path(""), "-p -P '' -N locked -a 1 -f last");
    for name in ["last", "last.pub"] {
        operator.reaches(&with_key(&sshd, Some(operator.path(name)))).await;
    }
}

#[tokio::test]
async fn certificates_beside_the_key_by_name_and_in_the_agent() {
    let sshd = sshd!();
    for kind in ["ed25519", "rsa -b 2048"] {
        let mut operator = Operator::trusting();
        let key = operator.new_key("key", &format!("-N '' -t {kind}"));
        let target = with_key(&sshd, Some(key.clone()));
        keygen(sshd.dir(), &format!("-s authority -I user -n root {}.pub", key.display()));
        operator.reaches(&target).await;

        fs::rename(operator.path("key-cert.pub"), operator.path("signed")).unwrap();
        operator.refusal(&target).await;
        operator.reaches(&with_arguments(target, "-o CertificateFile=~/signed")).await;

        fs::rename(operator.path("signed"), operator.path("key-cert.pub")).unwrap();
        operator.add_to_agent(&key).await;
        operator.reaches(&with_key(&sshd, None)).await;
    }
}

#[tokio::test]
async fn passwords_plain_and_keyboard_interactive() {
    for method in [
        "PasswordAuthentication yes",
        "PasswordAuthentication no\nKbdInteractiveAuthentication yes",
    ] {
        let (sshd, operator) = (sshd!(method), Operator::trusting());
        let target =
            |password: &str| Target { password: Some(password.into()), ..with_key(&sshd, None) };
        operator.reaches(&target(PASSWORD)).await;
        let error = operator.refusal(&target("hunter2")).await;
        assert!(
            matches!(error, Error::LoginRefused { .. })
                && !format!("{error:?}").contains("hunter2")
        );
    }
}

#[tokio::test]
async fn a_second_factor_comes_from_the_inventory_or_the_terminal() {
    let sshd = sshd!(
        "AuthenticationMethods publickey,keyboard-interactive",
        "KbdInteractiveAuthentication yes"
    );
    let target = sshd.target("root");
    let error = Operator::trusting().refusal(&target).await;
    assert!(error.to_string().contains("the server accepts keyboard-interactive"), "{error}");
    Operator::trusting().answering(&[PASSWORD]).reaches(&target).await;
    Operator::trusting().reaches(&Target { password: Some(PASSWORD.into()), ..target }).await;
}

#[tokio::test]
async fn sudo_with_a_password() {
    let (sshd, operator) = (sshd!(), Operator::trusting());
    let target =
        |user, password: &str| Target { sudo_password: Some(password.into()), ..sshd.target(user) };
    for user in ["careful", "easy", "root"] {
        let connection = operator.connect(&target(user, PASSWORD)).await.unwrap();
        let output =
            connection.run_with_input("id -u; cat", &b"input"[..], DEADLINE).await.unwrap();
        assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"0\ninput"[..], ""));
    }
    let error = operator.refusal(&target("careful", "wrong")).await;
    assert!(matches!(error, Error::SudoPasswordWrong { .. }), "{error}");
    let error = operator.refusal(&target("powerless", PASSWORD)).await;
    assert!(error.to_string().contains("sudoers"), "{error}");
}

#[tokio::test]
async fn sudo_that_refuses_says_why() {
    let sshd = sshd!();
    let error = connect(&sshd, "careful").await.run("true", DEADLINE).await.unwrap_err();
    assert!(matches!(error, Error::SudoPasswordNeeded { .. }), "{error}");
    let error = connect(&sshd, "picky").await.run("true", DEADLINE).await.unwrap_err();
    assert!(error.to_string().contains("must have a tty") && !error.is_unreachable(), "{error}");
}
