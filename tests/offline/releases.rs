//! Which releases and images a node gets, and where their digests come from.

use std::fs;
use std::process::Command;

use bootstrap::artifacts::look_up;
use bootstrap::base::digest::Digest;
use bootstrap::desired::{Desired, Resource};
use bootstrap::model::record::{Owned, Peer, RECORD_VERSION, Record};
use bootstrap::spec;
use tempfile::TempDir;

use crate::server::Server;
use crate::support::*;

#[test]
fn files_repo_stands_in_for_the_sites_that_are_not_set() {
    let mirrored = cluster(
        "helm_enabled: true, kube_version: 1.33.2, files_repo: 'https://m.test/', \
         dl_k8s_io_url: 'https://k.test'",
    );
    let url = |name: &str| machine(&mirrored, "cp1").artifacts[name].artifact.url.clone();
    assert_eq!(url("kubectl"), "https://k.test/release/v1.33.2/bin/linux/amd64/kubectl");
    assert_says(url("helm"), "https://m.test/get.helm.sh/helm-v3.");
    assert_eq!(
        url("crictl"),
        "https://m.test/github.com/kubernetes-sigs/cri-tools/releases/download/v1.33.0/\
         crictl-v1.33.0-linux-amd64.tar.gz"
    );
    let direct = cluster("helm_enabled: true, kube_version: 1.33.2, download_on_nodes: true");
    assert_eq!(mirrored.digest, direct.digest);
}

#[test]
fn tools_follow_their_switches() {
    let tools = |variables, node: &str| {
        let desired = Desired::new(cluster(variables)).unwrap();
        let name = |resource: &Resource| match resource {
            Resource::Binaries(binaries) => Some(binaries.name.clone()),
            Resource::File(file) => Some(file.path.clone()),
            _ => None,
        };
        let resources = &desired.setups[node].role("tools").unwrap().resources;
        resources.iter().filter_map(name).collect::<Vec<_>>().join(" ")
    };
    let default = "crictl /etc/crictl.yaml nerdctl /etc/nerdctl/nerdctl.toml";
    assert_eq!(tools("", "cp1"), default);
    assert_eq!(tools("helm_enabled: true", "w1"), default);
    let only_helm = "helm_enabled: true, crictl_enabled: false, nerdctl_enabled: false";
    assert_eq!(tools(only_helm, "cp1"), "helm");
}

#[test]
fn extra_images_get_their_full_names() {
    let cluster = cluster(
        "extra_images: [busybox, 'r.test:5000/a/b:1'], downloads: {
           a: {enabled: true, container: true, repo: team/a, tag: v1, groups: [kube_node]},
           b: {enabled: false, container: true, repo: team/b, tag: v1}}",
    );
    let (busybox, own) = ("docker.io/library/busybox:latest", "r.test:5000/a/b:1");
    assert_eq!(machine(&cluster, "cp1").supply.extra_images, [busybox, own]);
    assert_eq!(machine(&cluster, "w1").supply.extra_images, [busybox, "docker.io/team/a:v1", own]);
    let desired = Desired::new(cluster).unwrap();
    assert_eq!(desired.setups["w1"].role("images").unwrap().resources.len(), 3);

    for (variables, problem) in [
        ("extra_images: ['a b']", "`extra_images[0]` must be an image"),
        ("downloads: {a: {enabled: true, container: true, repo: a}}", "is not an image"),
        ("kube_version: 2.0.0", "a release with no built-in checksums"),
        ("kube_version: 1.34.9-rc.1", "with no built-in checksums"),
    ] {
        assert_says(spec::validate(&inventory(variables)).diagnostics, problem);
    }
}

#[tokio::test]
async fn a_newer_patch_release_is_looked_up_until_a_record_has_it() {
    let server = Server::start();
    let variables = mirror(&server, "kube_version: 1.34.99");
    let first = cluster(&variables);
    let supplies = || vec![&machine(&first, "cp1").supply, &machine(&first, "w1").supply];
    let published = look_up(supplies()).await.unwrap();
    assert_eq!((published.len(), server.state().requests.len()), (5, 5));

    let mut machines = machines();
    let peer = Peer {
        addresses: first.nodes["cp1"].addresses.clone(),
        access_addresses: first.nodes["cp1"].addresses.clone(),
        pod_ranges: first.nodes["cp1"].pod_ranges.clone(),
        control_plane: true,
        etcd: true,
        ..Peer::default()
    };
    machines.get_mut("cp1").unwrap().record = Some(Record {
        removed: Default::default(),
        version: RECORD_VERSION,
        node: "cp1".into(),
        cluster: first.identity(),
        versions: Default::default(),
        published,
        peers: [("cp1".into(), peer)].into(),
        owned: Owned::default(),
        inventory: None,
    });
    let later = spec::cluster(&inventory(&variables), &machines).unwrap();
    for (node, release) in [("cp1", "kubelet 1.34.99 amd64"), ("w1", "kubelet 1.34.99 arm64")] {
        let machine = machine(&later, node);
        assert!(
            machine.supply.unpinned.is_empty() && machine.supply.published.contains_key(release)
        );
        assert_eq!(machine.artifacts["kubelet"].artifact.digest, Digest::of(release));
    }

    server.state().files.clear();
    assert_says(
        look_up(supplies()).await.unwrap_err(),
        "404 Not Found; check the version, or set `kube",
    );
}

#[tokio::test]
async fn newer_minor_versions_get_the_digests_that_upstream_publishes() {
    let server = Server::start();
    let newer = "kube_version: 1.99.3, etcd_version: 3.99.1, containerd_version: 2.99.0, \
                 runc_version: 1.99.1, cni_version: 1.99.0";
    let cluster = cluster(&mirror(&server, newer));
    let published = look_up(vec![&machine(&cluster, "cp1").supply]).await.unwrap();
    let kubernetes = ["kubeadm 1.99.3", "kubectl 1.99.3", "kubelet 1.99.3"];
    let others = ["etcd 3.99.1", "containerd 2.99.0", "runc 1.99.1", "cni 1.99.0"];
    for release in kubernetes.iter().chain(&others).map(|it| format!("{it} amd64")) {
        assert_eq!(published[&release], Digest::of(&release));
    }
}

/// The server has the digests where the program looks for them, so the two must agree.
#[test]
fn the_script_adds_what_upstream_has_published_since() {
    let (server, home) = (Server::start(), TempDir::new().unwrap());
    mirror(&server, UNPINNED);
    mirror(&server, "containerd_version: 2.1.99, containerd_static_binary: true");
    let minors = [
        "cni 1.8",
        "containerd 2.1",
        "containerd-static 2.1",
        "crictl 1.34",
        "etcd 3.5",
        "helm 3.18",
        "kubeadm 1.34",
        "kubectl 1.34",
        "kubelet 1.34",
        "nerdctl 2.1",
        "runc 1.3",
    ];
    let row = |minor: &str, patch| {
        let [amd64, arm64] = BOTH.map(|it| Digest::of(format!("{minor}.{patch} {it}")));
        format!("{minor}.{patch} {amd64} {arm64}\n")
    };
    let table = home.path().join("table");
    let refresh = |arguments: &[&str]| {
        let mut script =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/refresh-digests"));
        script.args(arguments).env("TABLE", &table).env("no_proxy", "*");
        for (variable, site) in [
            ("DL_K8S_IO_URL", "dl.k8s.io"),
            ("GITHUB_URL", "github.com"),
            ("GET_HELM_URL", "get.helm.sh"),
        ] {
            script.env(variable, format!("{}/{site}", server.url));
        }
        let output = script.output().unwrap();
        (String::from_utf8(output.stderr).unwrap(), fs::read_to_string(&table).unwrap())
    };
    let old = minors.iter().filter(|minor| !minor.starts_with("kube")).map(|minor| row(minor, 97));
    fs::write(&table, String::from_iter(["# Digests.\n".into()].into_iter().chain(old))).unwrap();
    let mut expected = String::from("# Digests.\n");
    for minor in minors {
        expected.extend((!minor.starts_with("kube")).then(|| row(minor, 97)));
        expected += &row(minor, 99);
    }
    assert_eq!(refresh(&["kubernetes", "1.34.99"]), (String::new(), expected.clone()));

    server.put("/get.helm.sh/helm-v3.18.100-linux-amd64.tar.gz.sha256", "<html>");
    let (complaint, table) = refresh(&[]);
    assert_says(complaint, "has no digest for helm-v3.18.100");
    assert_eq!(table, expected);
}
