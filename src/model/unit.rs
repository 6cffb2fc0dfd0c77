//! The systemd units that code refers to by name.

use strum::IntoStaticStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[cfg_attr(test, derive(strum::VariantArray))]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub(crate) enum BuiltInUnit {
    Containerd,
    Etcd,
    Haproxy,
    Keepalived,
    Kubelet,
}

impl BuiltInUnit {
    pub(crate) const fn name(self) -> &'static str {
        self.into_str()
    }
}
