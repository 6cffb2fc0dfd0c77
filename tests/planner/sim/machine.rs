//! One machine: its disk, systemd and kubelet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use bootstrap::base::digest::Digest;
use bootstrap::desired::{Component, Mode};
use bootstrap::k8s::encryption::{EncryptionConfig, FLAG};
use bootstrap::state::{Contents, FileState, Manifests, Metadata, Receipt, Unit};

/// No program starts with this word in a file that it reads.
pub const BROKEN: &str = "broken";
pub const USER: (u32, u32) = (990, 990);
pub const PKI: &str = "/etc/kubernetes/pki";
pub const ENCRYPTION: &str = "/etc/kubernetes/pki/secrets_encryption.yaml";

pub fn manifest_path(component: Component) -> String {
    format!("/etc/kubernetes/manifests/{component}.yaml")
}

#[derive(Clone, Default)]
pub struct Machine {
    pub off: bool,
    pub stacked: bool,
    pub files: BTreeMap<String, FileState>,
    pub receipts: BTreeMap<String, Receipt>,
    /// The name of each download that is beside its place.
    pub uploads: BTreeMap<Digest, String>,
    pub images: BTreeSet<Digest>,
    pub packages: BTreeSet<String>,
    pub users: BTreeSet<String>,
    pub sysctls: BTreeMap<String, String>,
    /// The shell commands whose effect lasts until the next boot.
    pub commands: BTreeSet<String>,
    pub units: BTreeMap<String, Unit>,
    /// The units that systemd keeps trying to start.
    pub retrying: BTreeSet<String>,
    /// Static pods, and an etcd under systemd.
    pub processes: BTreeMap<Component, Process>,
    pub rendered: Option<(Digest, Manifests)>,
    /// The ID of the member whose log is on the disk.
    pub etcd_data: Option<u64>,
    /// Its member dies of that data whenever it starts.
    pub is_corrupt: bool,
    /// By path.
    pub snapshots: BTreeMap<String, super::api::Store>,
}

#[derive(Clone)]
pub struct Process {
    pub started: SystemTime,
    /// False until some time has passed.
    pub ready: bool,
    pub flags: BTreeMap<String, String>,
    /// An API server's encryption configuration, as it was at the start.
    pub form: EncryptionConfig,
    pub version: Option<semver::Version>,
    pub loaded: super::trust::Loaded,
    /// Of the manifest that it started with.
    manifest: Option<Digest>,
}

impl Machine {
    pub fn text(&self, path: &str) -> Option<&str> {
        Some(&self.files.get(path)?.content.as_ref()?.text)
    }

    pub fn write(&mut self, path: &str, mode: u32, text: &str, now: SystemTime) {
        let content = Some(Contents::new(text.as_bytes()));
        self.files.insert(path.into(), FileState { metadata: metadata(mode, now), content });
    }

    pub fn is_usable(&self, path: &str) -> bool {
        self.text(path).is_some_and(|text| !text.contains(BROKEN))
    }

    pub fn has_program(&self, name: &str) -> bool {
        let path = format!("/usr/local/bin/{name}");
        self.receipts.values().any(|it| it.programs.get(&path).is_some_and(|it| it.intact))
    }

    pub fn is_active(&self, unit: &str) -> bool {
        self.units.get(unit).is_some_and(|unit| unit.active)
    }

    pub fn etcd_pki(&self) -> &'static str {
        if self.stacked { "/etc/kubernetes/pki/etcd" } else { "/etc/ssl/etcd/ssl" }
    }

    pub fn has_unit(&self, unit: &str) -> bool {
        self.packages.contains(unit)
            || self.files.contains_key(&format!("/usr/lib/systemd/system/{unit}.service"))
            || self.is_usable(&format!("/etc/systemd/system/{unit}.service"))
            || unit.ends_with(".timer") && self.is_usable(&format!("/etc/systemd/system/{unit}"))
    }

    fn can_start(&self, unit: &str) -> bool {
        let all = |paths: &[&str]| paths.iter().all(|path| self.is_usable(path));
        self.has_unit(unit)
            && match unit {
                "containerd" => self.has_program(unit) && all(&["/etc/containerd/config.toml"]),
                "kubelet" => {
                    self.has_program(unit)
                        && self.is_active("containerd")
                        && all(&[
                            "/var/lib/kubelet/config.yaml",
                            "/var/lib/kubelet/pki/kubelet-client-current.pem",
                            "/etc/kubernetes/kubelet.conf",
                            "/etc/kubernetes/pki/ca.crt",
                        ])
                }
                "etcd" => {
                    let files = ["ca.crt", "server.crt", "server.key", "peer.crt", "peer.key"];
                    self.has_program(unit)
                        && all(&["/etc/etcd.env"])
                        && files.iter().all(|it| all(&[&format!("{}/{it}", self.etcd_pki())]))
                }
                "haproxy" => all(&["/etc/haproxy/haproxy.cfg"]),
                "keepalived" => all(&["/etc/keepalived/keepalived.conf"]),
                _ => true,
            }
    }

    pub fn restart(&mut self, name: &str, now: SystemTime) {
        self.stop(name);
        self.retrying.insert(name.into());
        self.restart_failed_units(now);
    }

    pub fn stop(&mut self, name: &str) {
        self.retrying.remove(name);
        self.units.entry(name.into()).or_default().active = false;
        if name == "etcd" {
            self.processes.remove(&Component::Etcd);
        }
    }

    pub fn restart_failed_units(&mut self, now: SystemTime) {
        for name in self.retrying.clone() {
            if self.can_start(&name) {
                self.retrying.remove(&name);
                let unit = self.units.entry(name).or_default();
                (unit.active, unit.started, unit.loaded) = (true, Some(now), Some(now));
            }
        }
    }

    pub fn halt(&mut self) {
        self.off = true;
        self.units.values_mut().for_each(|unit| unit.active = false);
        self.retrying.clear();
        self.processes.clear();
        self.sysctls.clear();
        self.commands.clear();
    }

    pub fn boot(&mut self, now: SystemTime) {
        self.off = false;
        let enabled = self.units.iter().filter(|(_, unit)| unit.enabled);
        self.retrying = enabled.map(|(name, _)| name.clone()).collect();
        self.restart_failed_units(now);
    }

    /// Stops a process that should no longer run. Returns the one to start, if it can.
    pub fn supervise(&mut self, component: Component, now: SystemTime) -> Option<Process> {
        let manifest = self.files.get(&manifest_path(component)).and_then(|it| it.content.as_ref());
        let digest = manifest.map(|it| it.digest);
        if self
            .processes
            .get(&component)
            .is_some_and(|it| it.manifest == digest && digest.is_some())
        {
            return None;
        }
        let version = manifest.and_then(|it| bootstrap::k8s::image::version_in(&it.text));
        let flags = if component == Component::Etcd && !self.stacked {
            self.is_active("etcd").then(|| self.etcd_environment())?
        } else {
            (self.is_active("kubelet") && self.is_active("containerd")).then_some(())?;
            let flags = self.text(&manifest_path(component)).map(manifest_flags);
            // kubelet compares what a manifest means, not its text.
            let running = self.processes.get(&component).map(|it| (&it.flags, &it.version));
            if running != flags.as_ref().map(|flags| (flags, &version)) {
                self.processes.remove(&component);
            }
            flags?
        };
        let is_file = |name: &str| name.ends_with("file") || name.ends_with("config");
        let is_fine = |(name, value): (&String, &String)| {
            !value.contains(BROKEN) && (!is_file(name) || self.is_usable(value))
        };
        let is_corrupt = component == Component::Etcd && self.is_corrupt;
        if self.processes.contains_key(&component) || is_corrupt || !flags.iter().all(is_fine) {
            return None;
        }
        let form = match flags.get(FLAG) {
            Some(path) => EncryptionConfig::parse(self.text(path)?).ok()?.0,
            None => EncryptionConfig::default(),
        };
        let loaded = self.load_keys(component);
        Some(Process { started: now, ready: false, flags, form, version, loaded, manifest: digest })
    }

    fn etcd_environment(&self) -> BTreeMap<String, String> {
        let lines = self.text("/etc/etcd-initial.env").unwrap_or_default().lines();
        let settings = lines.filter_map(|line| line.strip_prefix("ETCD_")?.split_once('='));
        settings
            .map(|(name, value)| (name.to_lowercase().replace('_', "-"), value.into()))
            .collect()
    }
}

pub fn metadata(mode: u32, modified: SystemTime) -> Metadata {
    Metadata { mode: Mode(mode), owner: (0, 0), modified }
}

fn manifest_flags(manifest: &str) -> BTreeMap<String, String> {
    let flags = manifest.lines().filter_map(|line| line.strip_prefix("    - --")?.split_once('='));
    flags.map(|(name, value)| (name.into(), value.into())).collect()
}
