//! What a user gets who lists only hosts: a cloud image, ipvs, etcd under systemd, and downloads by
//! their official names.

use std::fs;

use bootstrap::base::digest::Digest;
use serde_json::json;

use crate::harness::State::{Bare, Built, Spent};
use crate::harness::{Lab, Scenario, Shape, figure, supplied};
use crate::{checks, network};

pub fn scenarios() -> Vec<Scenario> {
    let on = |needs, name: &str, body: fn(&mut Lab)| Scenario::new(name, Shape::Stock, needs, body);
    vec![
        on(Bare, "slow::stock::comes_from_the_official_names", comes_from_the_official_names),
        on(Built, "slow::stock::outlives_a_reboot", outlives_a_reboot),
        on(Built, "slow::stock::sudo_rs_takes_a_password", sudo_rs_takes_a_password),
        on(Built, "slow::stock::containerd_settings", containerd_settings),
        on(Bare, "slow::stock::true_defaults", true_defaults)
            .given_images(&["calico/node", "k8s-dns-node-cache", "cluster-proportional-autoscaler"])
            .given(supplied::mirror().map(|it| it.join("github.com/etcd-io")), supplied::MIRROR),
    ]
}

/// What the stand-in for upstream's servers has answered, a line a request.
fn requests() -> String {
    fs::read_to_string(Lab::files().join("upstream/access.log")).unwrap()
}

#[track_caller]
fn was_served(client: &str, start: &str, end: &str) {
    let (log, start) = (requests(), format!("{client} 200 GET {start}"));
    let matches = |line: &str| line.starts_with(&start) && line.contains(end);
    assert!(log.lines().any(matches), "no {start}…{end} in\n{log}");
}

fn comes_from_the_official_names(lab: &mut Lab) {
    // Earlier scenarios have left the same binaries in the suite's cache.
    lab.cache = lab.dir.join("cache");
    lab.on("cp1", "sudo --version | grep sudo-rs; stat --version | grep uutils");
    lab.on("cp1", "cloud-init status --wait; systemctl is-active systemd-resolved chrony");
    figure("a stock cluster", lab.finish().took);
    assert_eq!(lab.on("cp1", "stat -fc %T /sys/fs/cgroup"), "cgroup2fs");
    lab.on("cp1", "systemctl is-active etcd; ipvsadm -Ln -t 10.233.0.1:443 | grep 10.77.0.11:6443");

    for binary in ["kubeadm", "kubelet", "kubectl"] {
        was_served("10.77.0.1", "cdn.dl.k8s.io/release/", binary);
    }
    for project in ["containerd", "opencontainers", "containernetworking", "etcd-io"] {
        was_served("10.77.0.1", &format!("release-assets.githubusercontent.com/{project}/"), "");
    }
    let images = lab.on("cp1", "ctr -n k8s.io images ls -q | grep -v sha256:");
    assert_eq!(images.lines().count(), 6, "{images}");
    for image in images.lines() {
        let (registry, name) = image.split_once(':').unwrap().0.split_once('/').unwrap();
        was_served("10.77.0.11", &format!("{registry}/v2/{name}/blobs/"), "");
    }
}

fn outlives_a_reboot(lab: &mut Lab) {
    lab.machine("reboot", "cp1");
    checks::comes_back(lab, "cp1");
    assert_eq!(
        lab.on("cp1", "hostname; getent hosts lb-apiserver.kubernetes.local | cut -c1-9"),
        "cp1\n127.0.0.1"
    );
    checks::pod_reaches_service(lab, "cp1", "cp1");
    checks::plan_becomes_empty(lab);
}

fn containerd_settings(lab: &mut Lab) {
    lab.state = Spent;
    lab.on(
        "cp1",
        r#"mkdir /etc/containerd/conf.d; printf '%s\n' 'version = 3' \
          '[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.gpu]' \
          'runtime_type = "io.containerd.runc.v2"' > /etc/containerd/conf.d/gpu.toml"#,
    );
    let runs = |lab: &mut Lab, settings, name: &str, image: &str| {
        lab.inventory.set("all", settings);
        lab.run(&["apply", "--yes", "--tags", "containerd"]).exits(0);
        lab.await_on(
            "cp1",
            &format!(
                "kubectl run {name} --image {image} --image-pull-policy Always -- sleep 86400"
            ),
        );
        lab.await_on(
            "cp1",
            &format!(
                "kubectl wait --for condition=Ready pod/{name} || {{ kubectl events; false; }}"
            ),
        );
    };
    let settings = json!({
        "containerd_snapshotter": "native",
        "containerd_extra_args": r#"imports = ["/etc/containerd/conf.d/*.toml"]"#,
    });
    runs(lab, settings, "public", "lab.test/busybox:1");
    lab.on("cp1", "ctr -n k8s.io snapshots --snapshotter native ls | grep Active");
    lab.on("cp1", "containerd config dump | grep runtimes.gpu");

    // Only now: with a login, containerd pulls in another way, which knows every snapshotter.
    let login = json!({ "registry": "docker.io", "username": "lab", "password": "s3cret" });
    runs(
        lab,
        json!({ "containerd_registry_auth": [login] }),
        "private",
        "docker.io/private/busybox:1",
    );
    // The node has the content already, so it asks only for the tag.
    let log = requests();
    for status in [401, 200] {
        let line = format!("{status} HEAD registry-1.docker.io/v2/private/busybox/manifests/1");
        assert!(log.contains(&line), "no {line} in\n{log}");
    }
}

fn sudo_rs_takes_a_password(lab: &mut Lab) {
    lab.on("cp1", "echo ops:hunter2-long | chpasswd; echo 'ops ALL=(ALL) ALL' > /etc/sudoers.d/zz");
    lab.run(&["status"]).exits(1).says("password");
    lab.run(&["status", "-e", "ansible_become_password=wrong"]).exits(1).says("password");
    lab.run(&["status", "-e", "ansible_become_password=hunter2-long"]).exits(0);
    lab.on("cp1", "rm /etc/sudoers.d/zz");
}

/// Takes the release that the mirror has, whose digest is not upstream's.
fn use_release(lab: &mut Lab, name: &str, project: &str, checksum: &str) {
    let releases =
        supplied::mirror().unwrap().join(format!("github.com/{project}/releases/download"));
    let file = glob::glob(&format!("{}/v*/*", releases.display())).unwrap().next();
    let file = file.unwrap_or_else(|| panic!("no release in {}", releases.display())).unwrap();
    let version = &file.parent().unwrap().file_name().unwrap().to_str().unwrap()[1..];
    let digest = Digest::of(fs::read(&file).unwrap());
    lab.inventory.set("all", json!({ format!("{name}_version"): version, checksum: digest }));
    println!("{name} {version}");
}

fn true_defaults(lab: &mut Lab) {
    lab.state = Spent;
    use_release(lab, "etcd", "etcd-io/etcd", "etcd_binary_checksum");
    use_release(lab, "containerd", "containerd/containerd", "containerd_archive_checksum");
    use_release(lab, "runc", "opencontainers/runc", "runc_binary_checksum");
    use_release(lab, "crictl", "kubernetes-sigs/cri-tools", "crictl_binary_checksum");
    // On this kernel, calico's probes start so slowly that they take both processors.
    let probes = json!({ "livenessProbe": null, "readinessProbe": { "periodSeconds": 30, "timeoutSeconds": 25 } });
    let patches = [("DaemonSet", "calico-node"), ("Deployment", "calico-kube-controllers")]
        .map(|(kind, name)| json!({ "target": format!("{kind}/{name}"), "container": name, "merge": probes }));
    let defaults = json!({
        "addon_patches": { "calico": patches },
        "kube_network_plugin": null, "enable_nodelocaldns": null, "enable_dns_autoscaler": null,
        "crictl_enabled": null, "coredns_version": supplied::tag("coredns/coredns").trim_start_matches('v'),
        "calico_node_extra_envs": network::calico::without_bpf(),
    });
    lab.inventory.set("all", defaults);
    figure("the true defaults", lab.finish().took);
    let pods = lab.on("cp1", "crictl ps");
    for name in ["calico-node", "calico-kube-controllers", "node-cache", "autoscaler", "coredns"] {
        assert!(pods.contains(name), "no {name} in\n{pods}");
    }
    checks::pod_reaches_service(lab, "cp1", "cp1");
    lab.on("cp1", "kubectl exec client-cp1 -- busybox cat /etc/resolv.conf | grep 169.254.25.10");

    lab.machine("reboot", "cp1");
    checks::comes_back(lab, "cp1");
    checks::pod_reaches_service(lab, "cp1", "cp1");
    checks::plan_becomes_empty(lab);

    // As kube-proxy's nftables mode would leave it. This image had no nft of its own.
    lab.on("cp1", "nft add table ip kube-proxy");
    lab.run(&["reset", "--yes"]).exits(0);
    let state = "{ ip -o link; ip route; nft list ruleset; ipset list -name; ipvsadm -Sn; } 2>&1";
    let traces = "cali|kube|nodelocal|169\\.254\\.25|10\\.233";
    assert_eq!(lab.on("cp1", &format!("{state} | grep -iE '{traces}' || true")), "");
}
