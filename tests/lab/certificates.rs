//! Certificates that near their end or pass it, and the timers on the nodes. No clock is set.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bootstrap::k8s::pki::{Certificate, CertificateAuthority, KeyAlgorithm, Pair};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::checks;
use crate::harness::Shape::Single;
use crate::harness::State::{Bare, Built};
use crate::harness::{Lab, Scenario, Witness, figure};

const PKI: &str = "/etc/kubernetes/pki";
const DAY: i64 = 24 * 3600;
const CALENDAR: &str = "auto_renew_certificates_systemd_calendar";
const RENEW: &str = "/usr/local/bin/bootstrap-renew";

pub fn scenarios() -> Vec<Scenario> {
    let scenario = |name: &str, shape, needs, body: fn(&mut Lab)| {
        Scenario::new(format!("slow::certificates::{name}"), shape, needs, body)
    };
    vec![
        scenario("under_the_users_ca", Single, Bare, under_the_users_ca),
        scenario("single_renews", Single, Built, renews),
        scenario("single_renews_on_a_timer", Single, Built, renews_on_a_timer),
        scenario("single_comes_back_from_expiry", Single, Built, comes_back_from_expiry),
    ]
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed()
}

#[track_caller]
fn served(lab: &Lab, node: &str, port: u16) -> Certificate {
    let ask = format!("openssl s_client -connect 127.0.0.1:{port} </dev/null 2>&1 | openssl x509");
    Certificate::parse(&lab.await_on(node, &ask)).unwrap()
}

/// What the API servers and etcd's members present.
fn all_served(lab: &Lab) -> Vec<Certificate> {
    let servers = lab.control_plane().into_iter().map(|node| served(lab, &node, 6443));
    let members = lab.inventory.members("etcd").into_iter().map(|node| served(lab, &node, 2379));
    servers.chain(members).collect()
}

#[track_caller]
fn all_are_fresh(lab: &mut Lab) {
    assert!(all_served(lab).iter().all(|it| it.not_after > now() + 360 * DAY));
    lab.run(&["certs", "check", "--detailed-exitcode"]).exits(0);
}

/// Replaces a certificate of the cluster's CA with one of a year that has this many days left.
pub fn age(lab: &Lab, node: &str, (certificate, key): (&str, &str), days: i64) {
    let read = |node, path: &str| lab.on(node, &format!("cat {path}"));
    let [public, private] = ["crt", "key"].map(|end| read("cp1", &format!("{PKI}/ca.{end}")));
    let authority =
        CertificateAuthority::load(Pair { certificate: public, key: private.into() }).unwrap();
    let profile = Certificate::parse(&read(node, certificate)).unwrap().profile;
    let (start, year) = (now() - (365 - days) * DAY, Duration::from_secs(365 * DAY as u64));
    let pair = authority.issue(&profile, KeyAlgorithm::EcdsaP256, start, year).unwrap();
    let append = if key == certificate { ">>" } else { ">" };
    let (public, private) = (&pair.certificate, pair.key.expose_secret());
    lab.on(node, &format!("echo '{public}' > {certificate}; echo '{private}' {append} {key}"));
}

/// The nodes' own script does the signing, for this many days and whatever time is left.
fn shorten_all(lab: &Lab, days: u32) {
    let edit = format!("s/-days [0-9]*/-days {days}/; s/-checkend [0-9]*/-checkend 999999999/");
    lab.on_all(&format!("[ ! -e {RENEW} ] || sed '{edit}' {RENEW} | sh"));
}

fn renews(lab: &mut Lab) {
    let witness = Witness::start(lab);
    let (certificate, key) = (format!("{PKI}/apiserver.crt"), format!("{PKI}/apiserver.key"));
    age(lab, "cp1", (&certificate, &key), 10);
    let check = lab.run(&["certs", "check", "--json", "--detailed-exitcode"]).exits(2).json();
    let first = &check["certificates"][0];
    assert_eq!((&first["node"], &first["path"]), (&json!("cp1"), &json!(certificate)));
    lab.apply().prints("has expired or expires soon");
    all_are_fresh(lab);

    let before = all_served(lab);
    figure("renewing every certificate", lab.run(&["certs", "renew"]).exits(0).took);
    assert!(all_served(lab).iter().all(|it| !before.contains(it)));
    lab.plan_is_empty();
    witness.check(lab);
}

pub fn comes_back_from_expiry(lab: &mut Lab) {
    let witness = Witness::start(lab);
    lab.inventory.set("all", json!({ "auto_renew_certificates": true, CALENDAR: null }));
    lab.run(&["apply", "--yes"]).exits(0);
    shorten_all(lab, 0);
    let kubelet = "/var/lib/kubelet/pki/kubelet-client-current.pem";
    for node in lab.inventory.members_of_any(&["kube_control_plane", "kube_node"]) {
        age(lab, &node, (kubelet, kubelet), -1);
    }
    // Connections outlive their certificates.
    lab.nodes().iter().for_each(|node| lab.machine("kill", node));
    lab.nodes().iter().for_each(|node| lab.machine("start", node));
    lab.try_on("cp1", "kubectl --request-timeout 5s get nodes").exits(1);
    lab.run(&["certs", "check", "--detailed-exitcode"]).exits(2).prints("(expired)");

    figure("reviving an expired cluster", lab.run(&["apply", "--yes"]).exits(0).took);
    all_are_fresh(lab);
    checks::etcd_is_healthy(lab);
    witness.check(lab);
    lab.plan_is_empty();
}

fn under_the_users_ca(lab: &mut Lab) {
    let new = "openssl req -x509 -newkey rsa:2048 -nodes -days 3650";
    let intermediate = format!(
        "mkdir -p {PKI}; cd {PKI}
         {new} -subj /CN=company -keyout /root/root.key -out /root/root.crt
         {new} -subj /O=company/CN=cluster -CA /root/root.crt -CAkey /root/root.key -keyout ca.key -out ca.crt"
    );
    lab.on("cp1", &intermediate);
    let own = lab.on("cp1", &format!("cat {PKI}/ca.crt"));
    lab.finish();
    assert_eq!(lab.on("cp1", &format!("cat {PKI}/ca.crt")), own);
    assert!(served(lab, "cp1", 6443).is_signed_by(&Certificate::parse(&own).unwrap()));
}

pub fn renews_on_a_timer(lab: &mut Lab) {
    let witness = Witness::start(lab);
    lab.inventory.set("all", json!({ "auto_renew_certificates": true }));
    lab.apply();
    let delays = lab.on_all("grep -s sleep /etc/systemd/system/bootstrap-renew.service || true");
    let delays: Vec<_> = delays.values().filter_map(|line| line.split(' ').nth(1)).collect();
    assert_eq!(delays, ["0", "600", "1200", "1800"][..lab.nodes().len()]);
    assert_eq!(lab.on("cp1", RENEW), "", "nothing is due yet");

    shorten_all(lab, 1);
    checks::control_plane_settles(lab);
    lab.run(&["certs", "check", "--detailed-exitcode"]).exits(2);
    lab.inventory.set("all", json!({ CALENDAR: "*:*:0/10" }));
    lab.run(&["apply", "--tags", "renewal"]).exits(0);
    lab.await_on("cp1", "journalctl -u bootstrap-renew | grep 'restarting kube-scheduler'");
    // The others' turns are minutes away.
    for node in &lab.nodes()[1..] {
        lab.try_on(node, RENEW).exits(0).prints("renewed");
    }
    witness.check(lab);
    checks::control_plane_settles(lab);
    all_are_fresh(lab);
    lab.plan_is_empty();
}
