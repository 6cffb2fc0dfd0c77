//! From what a machine says of itself to the plan for it, on every family.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::UNIX_EPOCH;

use bootstrap::desired::Desired;
use bootstrap::observe::parse_facts;
use bootstrap::plan::{self, Content, Operation, Plan, Scope};
use bootstrap::state::{NodeState, Observed};

use crate::support::*;

const CA: &str = include_str!("extra-ca.crt");

/// Runs shell code with these stand-ins for binaries, in a directory that is also `$scratch`.
fn sh(code: &str, programs: &[(&str, &str)]) -> (bool, String) {
    let dir = tempfile::tempdir().unwrap();
    for (name, body) in programs {
        let path = dir.path().join(name);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let code = format!("exec 2>&1; scratch=$PWD PATH=$PWD:$PATH\n{code}");
    let output = Command::new("sh").args(["-c", &code]).current_dir(&dir).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

/// One machine for each os-release of that outcome, as the real probe reads it.
fn releases(outcome: &str) -> Vec<Machines> {
    let lines = include_str!("os-releases.txt").lines();
    let machine = |release: &str| {
        let probe = include_str!("../../src/remote/scripts/probes/facts.sh");
        let code = format!("{probe}\nos_release ./os-release");
        let (_, answer) = sh(&code, &[("os-release", &release.replace('|', "\n"))]);
        let found = parse_facts(&answer, UNIX_EPOCH..=UNIX_EPOCH).unwrap();
        let mut machines = bare(SINGLE);
        let facts = machines.get_mut("node1").unwrap();
        (facts.os_id, facts.os_version, facts.system) =
            (found.os_id, found.os_version, found.system);
        machines
    };
    let machines: Vec<_> = lines
        .filter_map(|line| line.strip_prefix(outcome)?.strip_prefix(' '))
        .map(machine)
        .collect();
    assert!(!machines.is_empty());
    machines
}

fn having(features: &[&str]) -> Machines {
    let mut machines = bare(SINGLE);
    machines
        .get_mut("node1")
        .unwrap()
        .system
        .features
        .extend(features.iter().map(|it| (*it).into()));
    machines
}

struct Install(Plan);

impl Install {
    fn of(variables: &str, machines: &Machines) -> Self {
        let text = with(SINGLE, &format!("cluster_name: cluster.local\n{variables}"));
        let desired = Desired::new(cluster_on(&text, machines)).unwrap();
        let nodes = machines.keys().map(|name| (name.clone(), NodeState::bare(UNIX_EPOCH)));
        let nodes = nodes.collect();
        let observed = Observed { now: UNIX_EPOCH, nodes, unreachable: BTreeMap::new(), api: None };
        Self(plan::plan(&desired, &observed, &Scope::default()).unwrap())
    }

    fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.0.steps().flat_map(|(_, step)| &step.operations)
    }

    fn installs(&self, package: &str) -> bool {
        self.operations()
            .any(|it| matches!(it, Operation::InstallPackages(all) if all.contains(package)))
    }

    fn runs(&self, part: &str) -> bool {
        self.operations().any(|it| matches!(it, Operation::Run(command) if command.contains(part)))
    }

    fn file(&self, wanted: &str) -> Option<&str> {
        self.operations().find_map(|operation| match operation {
            Operation::WriteFile {
                path,
                content: Content::Text(text) | Content::Framed { block: text, .. },
                ..
            } if path == wanted => Some(text.as_str()),
            _ => None,
        })
    }

    #[track_caller]
    fn writes(&self, path: &str, part: &str) {
        let text = self.file(path).unwrap_or_else(|| panic!("{path} is not written"));
        assert!(text.contains(part), "{part:?} is not in {path}:\n{text}");
    }
}

#[test]
fn each_family_gets_its_own_packages_and_paths() {
    let variables =
        format!("ntp_enabled: true\nntp_manage_config: true\nextra_trusted_cas: [{CA:?}]");
    let families = [
        (
            "apt",
            ["iptables", "conntrack", "iproute2"],
            "/usr/local/share/ca-certificates",
            "update-ca-certificates",
            "/etc/chrony/chrony.conf",
            "chrony",
        ),
        (
            "dnf",
            ["iptables-nft", "conntrack-tools", "iproute"],
            "/etc/pki/ca-trust/source/anchors",
            "update-ca-trust",
            "/etc/chrony.conf",
            "chronyd",
        ),
        (
            "zypper",
            ["iptables", "conntrack-tools", "iproute2"],
            "/etc/pki/trust/anchors",
            "update-ca-certificates",
            "/etc/chrony.conf",
            "chronyd",
        ),
    ];
    for (manager, packages, ca_dir, ca_update, chrony_config, chrony) in families {
        for machines in releases(manager) {
            let node = &cluster_on(SINGLE, &machines).nodes["node1"];
            assert_eq!(node.machine.as_ref().unwrap().system.os.package_manager.name(), manager);
            let install = Install::of(&variables, &machines);
            assert!(packages.iter().all(|package| install.installs(package)), "{machines:?}");
            install.writes(&format!("{ca_dir}/bootstrap.crt"), CA);
            install.writes(chrony_config, "server 0.pool.ntp.org iburst\n");
            assert!(install.runs(ca_update) && install.runs(&format!("enable --now {chrony}")));
        }
    }
}

#[test]
fn other_systems_are_refused_unless_asked_for_or_set_up() {
    let anyway = with(SINGLE, "allow_unsupported_distribution_setup: true");
    for mut machines in releases("old") {
        assert!(refusal(SINGLE, &machines).contains("allow_unsupported_distribution_setup"));
        cluster_on(&anyway, &machines);
        machines.get_mut("node1").unwrap().record = installed(SINGLE)["node1"].record.clone();
        cluster_on(SINGLE, &machines);
    }
    assert!(refusal(&anyway, &releases("unknown")[0]).contains("runs alpine 3.22.1, which is not"));
    assert!(refusal(&anyway, &having(&["ostree"])).contains("on OSTree"));
}

#[test]
fn el10_gets_the_modules_of_the_kernel_that_runs() {
    let mut machines = releases("dnf").swap_remove(5);
    machines.get_mut("node1").unwrap().system.kernel = "6.12.0-124.52.2.el10_1.x86_64".into();
    assert!(
        Install::of("", &machines).installs("kernel-modules-extra-6.12.0-124.52.2.el10_1.x86_64")
    );
}

#[test]
fn modules_that_left_the_repositories_ask_for_an_update_and_a_reboot() {
    let modules = "kernel-64k-modules-extra-6.12.0-55.el10_0.aarch64";
    let code = format!(
        "{}\n{}\npackage_manager=dnf packages_use_proxy=false package_lock_timeout=0
        install_packages haproxy {modules}",
        include_str!("../../src/remote/scripts/operations/files.sh"),
        include_str!("../../src/remote/scripts/operations/packages.sh"),
    );
    let without = |package: &str| {
        sh(&code, &[("dnf", &format!("echo 'No match for argument: {package}'; exit 1"))])
    };
    let (done, said) = without(modules);
    assert!(!done && said.contains("'dnf upgrade kernel-64k', reboot"), "{said}");
    let (done, said) = without("haproxy");
    assert!(!done && said.contains("argument: haproxy") && !said.contains("reboot"), "{said}");
}

#[test]
fn keepalived_finds_its_script_where_selinux_lets_it_run() {
    let desired = Desired::new(cluster(STACKED)).unwrap();
    let nodes = desired.setups.keys().map(|name| (name.clone(), NodeState::bare(UNIX_EPOCH)));
    let observed = Observed {
        now: UNIX_EPOCH,
        nodes: nodes.collect(),
        unreachable: BTreeMap::new(),
        api: None,
    };
    let install = Install(plan::plan(&desired, &observed, &Scope::default()).unwrap());
    let config = install.file("/etc/keepalived/keepalived.conf").unwrap();
    let script = config.split_once("script \"").unwrap().1.split_once('"').unwrap().0;
    assert!(script.starts_with("/usr/libexec/keepalived/"), "{script}");
    install.writes(script, "is-active haproxy");

    let written = install.operations().position(|it| {
        matches!(it, Operation::WriteFile { path, mode, .. } if path == script && mode.to_string().ends_with("755"))
    });
    let tested = install
        .operations()
        .position(|it| matches!(it, Operation::Run(command) if command.contains("--config-test")));
    assert!(written.unwrap() < tested.unwrap());
}

#[test]
fn a_held_lock_is_waited_for_and_other_failures_are_not() {
    let locks = [
        (
            "apt",
            "apt-get",
            "E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 7",
        ),
        ("dnf", "dnf", "metadata already locked by 7"),
        (
            "dnf",
            "dnf",
            "Failed to obtain rpm transaction lock. Another transaction is in progress.",
        ),
        ("zypper", "zypper", "System management is locked by the application with pid 7 (zypper)."),
    ];
    for (manager, program, message) in locks {
        let install = |timeout: u32, body: &str| {
            let code = format!(
                "{}\n{}\npackage_manager={manager} packages_use_proxy=false package_lock_timeout={timeout}
                install_packages haproxy",
                include_str!("../../src/remote/scripts/operations/files.sh"),
                include_str!("../../src/remote/scripts/operations/packages.sh"),
            );
            sh(&code, &[(program, body), ("sleep", ":"), ("dpkg", ":")])
        };
        let twice =
            format!("echo >>tries; [ $(wc -l <tries) -gt 2 ] || {{ echo '{message}'; exit 7; }}");
        assert_eq!(install(300, &twice), (true, String::new()));
        let (done, said) = install(0, &twice);
        assert!(!done && said.contains("still locked") && said.contains(message), "{said}");
        let (done, said) = install(300, "echo no such package; exit 1");
        assert!(!done && said.contains("cannot install haproxy: no such package"), "{said}");
    }
}

#[test]
fn what_a_machine_has_decides_what_is_done_about_it() {
    let plain = Install::of("", &having(&[]));
    assert!(!plain.runs("setenforce") && !plain.runs("fapolicyd") && !plain.runs("firewall"));
    plain.writes("/etc/sysctl.d/99-zz-bootstrap-preinstall.conf", "reserved_ports = 30000-32767\n");

    let machines = having(&["selinux", "fapolicyd", "firewalld", "NetworkManager", "extra-cas"]);
    let install = Install::of("", &machines);
    for command in
        ["setenforce 0", "SELINUX=permissive", "--now fapolicyd", "rm -f /usr/local/share"]
    {
        assert!(install.runs(command), "{command}");
    }
    install.writes(
        "/usr/local/bin/bootstrap-firewall",
        "--permanent --zone=trusted --add-source=10.233.64.0/18\n",
    );
    install.writes(
        "/etc/NetworkManager/conf.d/bootstrap.conf",
        "\nunmanaged-devices+=interface-name:cni0;interface-name:",
    );
    Install::of("", &having(&["ufw"]))
        .writes("/usr/local/bin/bootstrap-firewall", "\nallow 6443/tcp\n");

    let install = Install::of(
        "preinstall_selinux_state: enforcing\ndisable_service_firewall: true",
        &machines,
    );
    assert!(install.runs("setenforce 1") && install.installs("container-selinux"));
    assert!(install.runs("--now firewalld") && !install.runs("bootstrap-firewall"));
}

#[test]
fn swap_goes_unless_it_is_kept() {
    let mask = "/etc/systemd/system/swap.target";
    let (off, kept) =
        (Install::of("", &having(&[])), Install::of("kubelet_fail_swap_on: false", &having(&[])));
    assert!(off.runs("swapoff") && off.file(mask) == Some(""));
    assert!(!kept.runs("swap") && kept.file(mask).is_none());
}

#[test]
fn pods_never_get_a_resolv_conf_that_names_the_cluster() {
    for variables in ["", "kube_resolv_conf: /etc/resolv.conf"] {
        let install =
            Install::of(&format!("resolvconf_mode: host_resolvconf\n{variables}"), &having(&[]));
        install.writes("/var/lib/kubelet/config.yaml", "resolvConf: /run/bootstrap-resolver/");
        install.writes("/usr/local/bin/bootstrap-resolver", "10.233.0.3");
    }
}

#[test]
fn the_cluster_is_reached_without_the_proxy() {
    let proxy = "https_proxy: 'http://me:pa$word@proxy.example:3128'\nadditional_no_proxy: a.example,b.example";
    let install = Install::of(proxy, &having(&[]));
    let path = "/etc/bootstrap/proxy.env";
    for part in [
        r#"HTTPS_PROXY="http://me:pa\$word@"#,
        ",10.233.0.0/18,10.233.64.0/18,node1,",
        ",b.example\"\n",
    ] {
        install.writes(path, part);
    }
    install
        .writes("/etc/systemd/system/containerd.service", &format!("\nEnvironmentFile={path}\n"));
    Install::of(&format!("{proxy}\nno_proxy: mine"), &having(&[]))
        .writes(path, "no_proxy=\"mine\"");

    let step = |title: &str| install.0.steps().find(|(_, step)| step.title == title).unwrap().0;
    assert!(install.0.predecessors(step("install packages")).any(|id| id == step("set up egress")));
    let secrets = bootstrap::spec::secrets(&inventory(&with(SINGLE, proxy)));
    assert!(secrets.iter().any(|it| secrecy::ExposeSecret::expose_secret(it) == "pa$word"));
}

#[test]
fn a_path_is_no_certificate() {
    assert!(problems(&with(SINGLE, "extra_trusted_cas: [ca.crt]")).contains("no valid PEM"));
}

#[test]
fn node_ports_are_opened_where_the_proxy_needs_it() {
    let script = "/usr/local/bin/bootstrap-firewall";
    let rules = |firewall, mode: &str| {
        let variables =
            format!("kube_proxy_mode: {mode}\nkube_apiserver_node_port_range: 31000-31999");
        Install::of(&variables, &having(&[firewall])).file(script).unwrap().to_owned()
    };
    assert!(
        rules("firewalld", "ipvs")
            .contains("--permanent --zone=$zone --add-port=31000-31999/udp\n")
    );
    assert!(rules("ufw", "ipvs").contains("\nallow 31000:31999/tcp\n"));
    assert!(!rules("ufw", "ipvs").contains("route allow to"));
    assert!(rules("ufw", "nftables").contains("\nroute allow to 10.233.64.0/18\n"));
    assert!(
        !rules("ufw", "nftables").contains("31000")
            && !rules("firewalld", "iptables").contains("31000")
    );
}

#[test]
fn the_names_come_back_after_a_boot_that_lost_them() {
    let install = Install::of("", &having(&[]));
    let block = install.file("/etc/bootstrap/hosts").unwrap();
    assert!(block.contains("127.0.0.1 lb-apiserver.kubernetes.local\n"));
    let script = install.file("/usr/local/bin/bootstrap-hosts").unwrap().replace("/etc/", "etc/");
    let code = "printf '127.0.1.1 vm' >etc/hosts; echo vm >etc/hostname
        ./restore; ./restore >/dev/null; cat etc/hosts etc/hostname";
    let programs = [("restore", &*script), ("hostname", "echo named $1")];
    let (_, found) = sh(
        &format!("mkdir -p etc/bootstrap; printf '{block}' >etc/bootstrap/hosts; {code}"),
        &programs,
    );
    assert_eq!(
        found,
        format!("named node1\n127.0.1.1 vm\n# BEGIN bootstrap\n{block}# END bootstrap\nnode1\n")
    );

    let mut machines = having(&[]);
    machines.get_mut("node1").unwrap().hostname = "node1".into();
    let kept = Install::of("override_system_hostname: false", &machines);
    assert!(!kept.file("/usr/local/bin/bootstrap-hosts").unwrap().contains("/etc/hostname"));
}

#[test]
fn ipv6_keeps_advertised_routes_and_moves_local_addresses() {
    let mut machines = having(&[
        "accept-ra:eth0",
        "accept-ra:eth1.7",
        "ra-route:eth1.7",
        "accept-ra:cni0",
        "ra-route:eth2",
    ]);
    let facts = machines.get_mut("node1").unwrap();
    facts.addresses.push(("eth0".into(), "2001:db8::11/64".parse().unwrap()));
    facts.default_addresses.push("2001:db8::11".parse().unwrap());
    let sysctls = "/etc/sysctl.d/99-zz-bootstrap-preinstall.conf";
    assert!(!Install::of("", &machines).file(sysctls).unwrap().contains("accept_ra"));

    let alone = "ipv4_stack: false\nipv6_stack: true\netcd_deployment_type: kubeadm\nenable_nodelocaldns: true";
    let install = Install::of(&format!("{alone}\nnodelocaldns_ip: 169.254.25.10"), &machines);
    let order = "= 1\nnet.ipv6.conf.eth0.accept_ra = 2\nnet.ipv6.conf.eth1/7.accept_ra = 2\nnet.ipv6.conf.all.forwarding = 1\n";
    install.writes(sysctls, order);
    install.writes("/var/lib/kubelet/config.yaml", "fd00:169:254:25::10");
    install.writes("/usr/local/bin/etcdctl.sh", "https://[::1]:2379");
    let other = with(SINGLE, &format!("{alone}\nnodelocaldns_ip: 169.254.20.10"));
    assert!(problems(&other).contains("pods have no address in that IP family"));
}
