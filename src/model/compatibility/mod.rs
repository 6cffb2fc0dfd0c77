//! Which versions work together. A release that is newer than the table counts as its last row.

mod table;
#[cfg(test)]
mod tests;

use std::fmt;

use semver::Version;

pub use table::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minor(pub(super) u64, pub(super) u64);

impl Minor {
    pub fn of(version: &Version) -> Self {
        Self(version.major, version.minor)
    }

    pub fn patch(self, patch: u64) -> Version {
        Version::new(self.0, self.1, patch)
    }
}

impl fmt::Display for Minor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The releases of one minor version.
pub struct Line {
    pub minor: Minor,
    /// Whether it has been tested in the lab.
    pub has_run: bool,
    /// The date, if upstream has announced one.
    pub end_of_life: Option<&'static str>,
}

pub struct KubernetesLine {
    pub line: Line,
    pub etcd: Version,
    pub coredns: Version,
    pub pause: &'static str,
    pub etcd_flags: EtcdFlags,
    /// What containerd's maintainers recommend. The last one stands for all later ones too.
    pub containerd: &'static [Minor],
}

/// Which flag names kubeadm uses for a stacked etcd's corruption check and watch interval.
#[derive(Clone, Copy)]
pub enum EtcdFlags {
    Experimental,
    /// Graduated if the image's tag is a release that has them.
    ByRelease,
    Graduated,
}

pub struct EtcdLine {
    pub line: Line,
    /// Whether it accepts `--experimental-*`.
    pub experimental_flags: bool,
    /// Whether it accepts `--feature-gates`, and the flags that lost that prefix.
    pub graduated_flags: bool,
    /// The oldest patch release that can be upgraded safely to the next minor version.
    pub upgrades_from: Option<u64>,
}

impl KubernetesLine {
    pub fn of(version: &Version) -> &'static Self {
        let row = KUBERNETES.iter().rfind(|row| row.line.minor <= Minor::of(version));
        row.unwrap_or(&KUBERNETES[0])
    }

    pub fn writes_graduated_flags(&self, etcd: &EtcdLine) -> bool {
        match self.etcd_flags {
            EtcdFlags::Experimental => false,
            EtcdFlags::ByRelease => etcd.graduated_flags,
            EtcdFlags::Graduated => true,
        }
    }

    /// Whether that etcd starts from the manifest that this kubeadm renders.
    pub fn can_stack(&self, etcd: &EtcdLine) -> bool {
        match self.writes_graduated_flags(etcd) {
            true => etcd.graduated_flags,
            false => etcd.experimental_flags,
        }
    }

    pub fn supports_containerd(&self, version: &Version) -> bool {
        let minor = Minor::of(version);
        self.containerd.contains(&minor) || self.containerd.last().is_some_and(|it| *it < minor)
    }
}

impl EtcdLine {
    pub(crate) fn has_v2_store(&self) -> bool {
        self.line.minor < Minor(3, 6)
    }

    pub fn of(version: &Version) -> &'static Self {
        ETCD.iter().rfind(|row| row.line.minor <= Minor::of(version)).unwrap_or(&ETCD[0])
    }
}

/// Drops a vendor suffix, which does not make a different release.
pub fn without_suffix(version: &Version) -> Version {
    Version::new(version.major, version.minor, version.patch)
}
