//! The version table. A test checks `docs/versions.md` and the scheduled workflow against it.

use semver::Version;

use super::{EtcdFlags, EtcdLine, KubernetesLine, Line, Minor};

const fn v(major: u64, minor: u64, patch: u64) -> Version {
    Version::new(major, minor, patch)
}

pub const DEFAULT_KUBERNETES: Version = v(1, 36, 4);
pub const DEFAULT_CONTAINERD: Version = v(2, 3, 7);
pub const DEFAULT_RUNC: Version = v(1, 5, 3);
pub const DEFAULT_CNI: Version = v(1, 9, 1);

/// The first release for which upstream has deprecated kube-proxy's ipvs mode.
pub const IPVS_DEPRECATED: Minor = Minor(1, 35);

const RAN: bool = true;
const NOT_RUN: bool = false;

const fn line(major: u64, minor: u64, has_run: bool, end_of_life: Option<&'static str>) -> Line {
    Line { minor: Minor(major, minor), has_run, end_of_life }
}

#[rustfmt::skip]
pub static KUBERNETES: [KubernetesLine; 7] = {
    use EtcdFlags::*;
    const fn row(line: Line, etcd: Version, coredns: Version, pause: &'static str, etcd_flags: EtcdFlags, containerd: &'static [Minor]) -> KubernetesLine {
        KubernetesLine { line, etcd, coredns, pause, etcd_flags, containerd }
    }
    [
        //              lab      end of life          etcd         CoreDNS      pause     kubeadm       containerd
        row(line(1, 31, RAN,     Some("2025-11-11")), v(3, 5, 33), v(1, 11, 3), "3.10",   Experimental, &[Minor(1, 7)]),
        row(line(1, 32, RAN,     Some("2026-02-28")), v(3, 5, 33), v(1, 11, 3), "3.10",   Experimental, &[Minor(1, 7)]),
        row(line(1, 33, RAN,     Some("2026-06-28")), v(3, 5, 33), v(1, 12, 0), "3.10",   Experimental, &[Minor(1, 7)]),
        row(line(1, 34, RAN,     Some("2026-10-27")), v(3, 5, 33), v(1, 12, 1), "3.10.1", ByRelease,    &[Minor(1, 7)]),
        row(line(1, 35, NOT_RUN, Some("2027-02-28")), v(3, 6, 14), v(1, 12, 4), "3.10.1", ByRelease,    &[Minor(1, 7), Minor(2, 1)]),
        row(line(1, 36, NOT_RUN, Some("2027-06-28")), v(3, 6, 14), v(1, 14, 2), "3.10.2", Graduated,    &[Minor(2, 2)]),
        row(line(1, 37, NOT_RUN, Some("2027-10-28")), v(3, 6, 14), v(1, 14, 6), "3.10.2", Graduated,    &[Minor(2, 2)]),
    ]
};

#[rustfmt::skip]
pub static ETCD: [EtcdLine; 3] = [
    EtcdLine { line: line(3, 5, RAN,     None), experimental_flags: true,  graduated_flags: false, upgrades_from: Some(32) },
    EtcdLine { line: line(3, 6, RAN,     None), experimental_flags: true,  graduated_flags: true,  upgrades_from: Some(11) },
    EtcdLine { line: line(3, 7, NOT_RUN, None), experimental_flags: false, graduated_flags: true,  upgrades_from: None },
];

#[rustfmt::skip]
pub static CONTAINERD: [Line; 6] = [
    line(1, 7, RAN,     Some("2026-09")),
    line(2, 0, NOT_RUN, Some("2027-03")),
    line(2, 1, RAN,     Some("2026-07-03")),
    line(2, 2, NOT_RUN, Some("2026-11-06")),
    line(2, 3, RAN,     Some("2028-04-30")),
    line(2, 4, NOT_RUN, None),
];
