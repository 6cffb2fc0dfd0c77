//! The operating systems that nodes may run, and all that differs between them.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct OsFamily {
    /// As `ansible_os_family` spells it.
    pub name: &'static str,
    pub package_manager: PackageManager,
    /// Roles use Debian's package names; this maps those that differ in this family.
    #[serde(skip)]
    pub renamed: &'static [(&'static str, &'static str)],
    /// Where extra CAs go, and the command that makes the system trust them.
    pub ca_dir: &'static str,
    pub ca_update: &'static str,
    /// chrony's unit and files.
    pub time_service: &'static str,
    pub time_config: &'static str,
    pub time_drift_file: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageManager {
    Apt,
    Dnf,
    Zypper,
}

impl PackageManager {
    pub fn name(self) -> &'static str {
        match self {
            Self::Apt => "apt",
            Self::Dnf => "dnf",
            Self::Zypper => "zypper",
        }
    }
}

static DEBIAN: OsFamily = OsFamily {
    name: "Debian",
    package_manager: PackageManager::Apt,
    renamed: &[],
    ca_dir: "/usr/local/share/ca-certificates",
    ca_update: "update-ca-certificates --fresh",
    time_service: "chrony",
    time_config: "/etc/chrony/chrony.conf",
    time_drift_file: "/var/lib/chrony/chrony.drift",
};

static RED_HAT: OsFamily = OsFamily {
    name: "RedHat",
    package_manager: PackageManager::Dnf,
    renamed: &[
        ("conntrack", "conntrack-tools"),
        ("iproute2", "iproute"),
        ("iptables", "iptables-nft"),
    ],
    ca_dir: "/etc/pki/ca-trust/source/anchors",
    ca_update: "update-ca-trust extract",
    time_service: "chronyd",
    time_config: "/etc/chrony.conf",
    time_drift_file: "/var/lib/chrony/drift",
};

static SUSE: OsFamily = OsFamily {
    name: "Suse",
    package_manager: PackageManager::Zypper,
    renamed: &[("conntrack", "conntrack-tools"), ("tzdata", "timezone")],
    ca_dir: "/etc/pki/trust/anchors",
    ca_update: "update-ca-certificates",
    time_service: "chronyd",
    time_config: "/etc/chrony.conf",
    time_drift_file: "/var/lib/chrony/drift",
};

impl OsFamily {
    pub fn package<'a>(&self, name: &'a str) -> &'a str {
        self.renamed.iter().find(|(debian, _)| *debian == name).map_or(name, |(_, own)| own)
    }

    /// The package with `br_netfilter` and iptables' modules, where the kernel's own lacks them.
    pub fn modules_package(&self, kernel: &str) -> Option<String> {
        let (release, flavour) = kernel.split_once('+').unwrap_or((kernel, ""));
        let flavour = if flavour.is_empty() { String::new() } else { format!("-{flavour}") };
        release.contains(".el10").then(|| format!("kernel{flavour}-modules-extra-{release}"))
    }
}

pub struct Distribution {
    /// The `ID` of os-release.
    pub id: &'static str,
    /// As `ansible_distribution` spells it.
    pub name: &'static str,
    pub family: &'static OsFamily,
    /// The oldest `VERSION_ID`; empty for a rolling release.
    pub since: &'static str,
}

const fn distribution(
    id: &'static str,
    name: &'static str,
    family: &'static OsFamily,
    since: &'static str,
) -> Distribution {
    Distribution { id, name, family, since }
}

static DISTRIBUTIONS: [Distribution; 9] = [
    distribution("debian", "Debian", &DEBIAN, "12"),
    distribution("ubuntu", "Ubuntu", &DEBIAN, "22.04"),
    distribution("rhel", "RedHat", &RED_HAT, "9"),
    distribution("rocky", "Rocky", &RED_HAT, "9"),
    distribution("almalinux", "AlmaLinux", &RED_HAT, "9"),
    distribution("fedora", "Fedora", &RED_HAT, "40"),
    distribution("amzn", "Amazon", &RED_HAT, "2023"),
    distribution("opensuse-leap", "openSUSE Leap", &SUSE, "15.6"),
    distribution("opensuse-tumbleweed", "openSUSE Tumbleweed", &SUSE, ""),
];

impl Distribution {
    pub fn find(id: &str) -> Option<&'static Self> {
        DISTRIBUTIONS.iter().find(|distribution| distribution.id == id)
    }

    /// The family of a distribution, or else of one that its `ID_LIKE` names.
    pub fn family_of(id: &str, like: &str) -> Option<&'static OsFamily> {
        let of = |id| Self::find(id).map(|known| known.family).or((id == "suse").then_some(&SUSE));
        [id].into_iter().chain(like.split_whitespace()).find_map(of)
    }

    /// Debian's testing release has no version.
    pub fn supports(&self, version: &str) -> bool {
        version.is_empty() || release_numbers(version) >= release_numbers(self.since)
    }

    /// For messages.
    pub fn list() -> String {
        let entry = |Self { name, since, .. }: &Self| match *since {
            "" => (*name).to_owned(),
            since => format!("{name} {since}+"),
        };
        DISTRIBUTIONS.iter().map(entry).collect::<Vec<_>>().join(", ")
    }
}

/// The numbers that a version starts with: 5, 14 and 0 for `5.14.0-570.el9`.
pub fn release_numbers(version: &str) -> Vec<u64> {
    let numbers = version.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next();
    numbers.unwrap_or_default().split('.').map_while(|number| number.parse().ok()).collect()
}
