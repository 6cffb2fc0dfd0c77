//! The guest, for what needs a kernel of its own.

use std::path::Path;
use std::process::Command;

use crate::harness::{Lab, Outcome, Scenario, Shape, State, bootstrap_binary, lab_command};

const SWAP: &str = r"
    for file in /fstabswap /unitswap; do
      dd if=/dev/zero of=$file bs=1M count=8 status=none; chmod 600 $file; mkswap -q $file
    done
    echo '/fstabswap none swap sw 0 0' >> /etc/fstab
    printf '%s\n' '[Swap]' What=/unitswap '[Install]' WantedBy=multi-user.target \
      > /etc/systemd/system/unitswap.swap
    systemctl enable unitswap.swap";
const SWAPS: &str = "swapon --noheadings --show=NAME | sort";
const MODULES: &str = "cut -d' ' -f1 /proc/modules | grep -xE 'overlay|br_netfilter' | sort";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::apart(
            "slow::guest::preparation_survives_a_reboot",
            preparation_survives_a_reboot,
        ),
        Scenario::apart("slow::guest::the_lab_runs_on_cgroup_v2", the_lab_runs_on_cgroup_v2),
        Scenario::new(
            "slow::guest::a_power_cut_loses_unwritten_data",
            Shape::Single,
            State::Bare,
            a_power_cut_loses_unwritten_data,
        ),
    ]
}

fn preparation_survives_a_reboot(dir: &Path) {
    let guest = Guest::up();
    let bootstrap = |arguments: &[&str]| {
        let mut command = Command::new(bootstrap_binary());
        command.env_clear().env("HOME", dir).env("BOOTSTRAP_LOG_DIR", dir);
        command.args(arguments).args(["-i", &guest.inventory, "--tags", "preinstall,containerd"]);
        Outcome::of(
            command
                .args(["-e", r#"{"containerd_image_archives": [], "preflight_skip": ["reach"]}"#]),
        )
    };
    guest.on(SWAP);
    guest.reboot();
    assert_eq!(guest.on(SWAPS), "/fstabswap\n/unitswap");
    assert_eq!(guest.on(MODULES), "");
    assert_eq!(guest.on("sysctl -n net.ipv4.ip_forward"), "0");

    bootstrap(&["apply", "--yes"]).exits(0);
    assert_eq!(guest.on(SWAPS), "");

    guest.reboot();
    assert_eq!(guest.on(SWAPS), "");
    assert_eq!(guest.on(MODULES), "br_netfilter\noverlay");
    let sysctls = "sysctl -n net.ipv4.ip_forward net.bridge.bridge-nf-call-iptables";
    assert_eq!(guest.on(sysctls), "1\n1");
    guest.on("systemctl is-active containerd; ctr version");
    assert_eq!(guest.on("systemctl --failed --no-legend"), "");
    bootstrap(&["plan", "--detailed-exitcode"]).exits(0);
}

fn the_lab_runs_on_cgroup_v2(_: &Path) {
    let guest = Guest::up();
    assert_eq!(guest.on("stat -fc %T /sys/fs/cgroup"), "cgroup2fs");
    guest.run(&["lab", "up", "single"]).exits(0);
    let node = |script: &str| guest.run(&["lab", "ssh", "cp1", script]);
    node("systemctl is-system-running --wait").exits(0);

    // kubelet needs these, and must be able to hand them on.
    let controllers = node("cat /sys/fs/cgroup/cgroup.controllers").exits(0).stdout;
    for name in ["cpu", "cpuset", "memory", "pids"] {
        assert!(controllers.split_whitespace().any(|found| found == name), "{controllers}");
    }
    let limit = "cat /sys/fs/cgroup/system.slice/limited.service/memory.max";
    node(&format!("systemd-run -qP -u limited -p MemoryMax=100M {limit}")).prints("104857600");

    let limits = "cd $(cat /var/lib/bootstrap-lab/run/cgroups)/cp1; cat memory.max pids.max";
    assert_eq!(guest.on(limits), "4294967296\n4096");
    node("mknod /dev/disk b 98 0").exits(1).says("Operation not permitted");
    guest.run(&["lab", "down"]).exits(0);
    assert_eq!(guest.on("find /sys/fs/cgroup -name 'bootstrap-lab-*'"), "");
}

fn a_power_cut_loses_unwritten_data(lab: &mut Lab) {
    lab.state = State::Spent;
    Outcome::of(lab_command().args(["add", "cp1", "bare"])).exits(0);
    lab.on("cp1", "echo kept > /written; sync; echo lost > /unwritten");
    lab.machine("kill", "cp1");
    lab.machine("start", "cp1");
    assert_eq!(lab.on("cp1", "cat /written /unwritten 2>/dev/null || true"), "kept");
}

struct Guest {
    inventory: String,
}

impl Guest {
    fn up() -> Self {
        let mut guest = Self { inventory: String::new() };
        guest.inventory = guest.run(&["up"]).exits(0).stdout.trim().into();
        guest
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(lab_command().arg("guest").args(arguments))
    }

    #[track_caller]
    fn on(&self, script: &str) -> String {
        self.run(&["ssh", &format!("set -eu; {script}")]).exits(0).stdout.trim().into()
    }

    fn reboot(&self) {
        let boot = "cat /proc/sys/kernel/random/boot_id";
        let before = self.on(boot);
        self.run(&["reboot"]).exits(0);
        assert_ne!(self.on(boot), before);
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        if let Err(account) = self.run(&["down"]).result() {
            eprintln!("The guest may still be running:\n{account}");
        }
    }
}
