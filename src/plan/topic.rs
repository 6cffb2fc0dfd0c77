//! What a step is about, which `--tags` selects by name.

use strum::IntoStaticStr;

/// The built-in topics. Each role and each add-on is a topic too, under its own name.
#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Topic {
    Adopt,
    Cleanup,
    ControlPlane,
    Coredns,
    Download,
    Etcd,
    KubeProxy,
    Kubeadm,
    Kubelet,
    Network,
    NodeLabel,
    Nodelocaldns,
    Pki,
    Preinstall,
    Readiness,
    Reboot,
    Records,
    RemoveNode,
    Reset,
    Restore,
    Upgrade,
}

impl Topic {
    pub const fn name(self) -> &'static str {
        self.into_str()
    }
}

impl PartialEq<Topic> for String {
    fn eq(&self, topic: &Topic) -> bool {
        self == topic.name()
    }
}
