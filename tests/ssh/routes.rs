//! Getting there: ssh's config, jump hosts, proxy commands and crowded servers.

use std::net::TcpListener;
use std::time::Duration;

use bootstrap::remote::ssh::{Error, Target};
use futures::future::join_all;

use crate::operator::{DEADLINE, Operator, stdout, with_arguments};
use crate::relay::{Fault, Relay};
use crate::sshd::Sshd;

const FORWARDING: &str = "AllowTcpForwarding yes";

fn behind(bastion: Target, node: &Sshd) -> Target {
    Target {
        bastion: Some(Box::new(Target { name: "bastion".into(), ..bastion })),
        ..node.target("easy")
    }
}

#[tokio::test]
async fn nodes_share_one_connection_to_their_jump_host() {
    let (bastion, node) = (sshd!(FORWARDING, "MaxSessions 0"), sshd!());
    let (port, key) = (bastion.port, bastion.path("client"));
    let command =
        format!("-o ProxyCommand='ssh -W %h:%p -q -p {port} -i {} easy@127.0.0.1'", key.display());
    let targets =
        [behind(bastion.target("easy"), &node), with_arguments(node.target("easy"), &command)];
    let operator = Operator::trusting();
    let connector = operator.connector();
    for connection in join_all(targets.iter().cycle().take(6).map(|t| connector.connect(t))).await {
        let input = vec![1; 5_000_000];
        let output = connection.unwrap().run_with_input("cat", &input[..], DEADLINE).await.unwrap();
        assert!(output.stdout == input);
    }
    assert_eq!(bastion.logged("Accepted publickey"), 1);
}

#[tokio::test]
async fn a_chain_of_jumps_from_the_config() {
    let (outer, inner, node) = (sshd!(FORWARDING), sshd!(FORWARDING), sshd!());
    let operator = Operator::trusting();
    let block = |name, sshd: &Sshd| {
        format!(
            "Host {name}\n Port {}\n IdentityFile {}\n",
            sshd.port,
            sshd.path("client").display()
        )
    };
    operator.write(".ssh/conf.d/jumps", &(block("outer", &outer) + &block("inner", &inner)));
    operator.write(
        ".ssh/config",
        &format!("Include conf.d/*\n{} ProxyJump outer,root@inner\n", block("localhost", &node)),
    );
    operator.write("etc/ssh_config", "HostName 127.0.0.1\n");
    operator
        .reaches(&Target { name: "node".into(), host: "localhost".into(), ..Target::default() })
        .await;
    assert_eq!(outer.logged("Accepted publickey for easy"), 1);
    assert_eq!(inner.logged("Accepted publickey for root"), 1);
}

#[tokio::test]
async fn reconnects_through_a_jump_host_that_dropped() {
    let (bastion, node) = (sshd!(FORWARDING), sshd!());
    let relay = Relay::to(&bastion).await;
    let connection =
        Operator::trusting().connect(&behind(relay.target.clone(), &node)).await.unwrap();
    relay.cause(Fault::Blip);
    assert_eq!(stdout(&connection, "echo back").await, "back\n");
    assert_eq!(bastion.logged("Accepted publickey"), 2);
}

#[tokio::test]
async fn trouble_at_a_jump_host_is_told_from_trouble_behind_it() {
    let (open, closed, operator) = (sshd!(FORWARDING), sshd!(), Operator::trusting());
    let error = operator.refusal(&behind(closed.target("easy"), &open)).await;
    assert!(error.to_string().contains("AllowTcpForwarding") && !error.is_unreachable(), "{error}");
    let error = operator.refusal(&behind(open.target("stranger"), &closed)).await;
    assert!(error.to_string().contains("bastion refused") && !error.is_unreachable(), "{error}");
    let (_reserved, port) = closed_port();
    let error = operator
        .refusal(&Target { port: Some(port), ..behind(open.target("easy"), &closed) })
        .await;
    assert!(matches!(error, Error::Unreachable { .. }), "{error}");
}

#[tokio::test]
async fn any_other_proxy_command_is_run() {
    let (bastion, node, operator) = (sshd!(FORWARDING), sshd!(), Operator::trusting());
    let command = format!(
        "-o ProxyCommand='env ssh -F none -o IdentityAgent=none -o StrictHostKeyChecking=no \
         -o UserKnownHostsFile=/dev/null -i {} -p {} -W %h:%p %r@127.0.0.1'",
        bastion.path("client").display(),
        bastion.port
    );
    operator.reaches(&with_arguments(node.target("easy"), &command)).await;
    assert_eq!(bastion.logged("Accepted publickey for easy"), 1);

    let target = Target { connect_timeout: Some(Duration::from_secs(2)), ..node.target("easy") };
    let error =
        operator.refusal(&with_arguments(target, "-o 'ProxyCommand echo no tunnel >&2'")).await;
    assert!(error.to_string().contains("no tunnel"), "{error}");
}

#[tokio::test]
async fn logins_that_max_startups_drops_are_tried_again() {
    let (sshd, operator) = (sshd!("MaxStartups 2"), Operator::trusting());
    let (connector, target) = (operator.connector(), sshd.target("root"));
    for connection in join_all((0..12).map(|_| connector.connect(&target))).await {
        connection.unwrap();
    }
    assert!(sshd.logged("MaxStartups") > 0);
}

#[tokio::test]
async fn a_banner_that_is_not_utf8_is_named_at_once() {
    let (sshd, operator) = (sshd!("Banner @/banner"), Operator::trusting());
    std::fs::write(sshd.path("banner"), b"Zutritt nur f\xfcr Befugte\n").unwrap();
    let error = operator.refusal(&sshd.target("easy")).await;
    let text = error.to_string();
    assert!(text.contains("banner or prompt is not UTF-8") && text.contains("iconv"), "{text}");
    assert!(error.is_unreachable() && !text.contains("MaxStartups") && !text.contains("address"));
    assert_eq!(sshd.logged("Connection from"), 1);

    std::fs::write(sshd.path("banner"), "Zutritt nur für Befugte\n").unwrap();
    operator.reaches(&sshd.target("easy")).await;
}

#[tokio::test]
async fn max_startups_is_suspected_only_before_the_login() {
    let (strict, full) = (sshd!("MaxAuthTries 0"), sshd!("MaxStartups 1"));
    let mut waiting = std::net::TcpStream::connect(("127.0.0.1", full.port)).unwrap();
    std::io::Read::read_exact(&mut waiting, &mut [0; 4]).unwrap();
    let refusal = async |sshd: &Sshd| {
        let target =
            Target { connect_timeout: Some(Duration::from_secs(3)), ..sshd.target("stranger") };
        Operator::trusting().refusal(&target).await.to_string()
    };
    let (late, early) = tokio::join!(refusal(&strict), refusal(&full));
    assert!(late.contains("during the login (Too many") && !late.contains("MaxStartups"), "{late}");
    assert!(early.contains("before the login") && early.contains("MaxStartups"), "{early}");
}

#[tokio::test]
async fn a_closed_or_silent_port_is_unreachable() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (_reserved, closed) = closed_port();
    for (port, words) in
        [(closed, "refused"), (silent.local_addr().unwrap().port(), "no answer within 1s")]
    {
        let target = Target { host: "127.0.0.1".into(), port: Some(port), ..Target::default() };
        let error = Operator::wary().refusal(&with_arguments(target, "-o ConnectTimeout=1")).await;
        assert!(error.is_unreachable() && error.to_string().contains(words), "{error}");
    }
}

/// Bound, so that nobody else gets it, but not listening.
fn closed_port() -> (tokio::net::TcpSocket, u16) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}
