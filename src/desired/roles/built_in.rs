//! The built-in roles that code refers to by name.

use strum::{AsRefStr, IntoStaticStr};

use crate::desired::{Role, Setup};

/// Each is a file in `roles/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr, IntoStaticStr)]
#[cfg_attr(test, derive(strum::VariantArray))]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum BuiltInRole {
    Containerd,
    Egress,
    Etcd,
    Etcdctl,
    KubeVip,
    Kubeadm,
    Kubelet,
    LoadBalancer,
    Network,
    Preinstall,
    Security,
    Tools,
}

impl BuiltInRole {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }
}

impl Role {
    pub(crate) fn is(&self, role: BuiltInRole) -> bool {
        self.name == role.name()
    }
}

impl Setup {
    pub(crate) fn built_in(&self, role: BuiltInRole) -> Option<&Role> {
        self.role(role.name())
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::desired::RoleCatalog;
    use crate::model::BuiltInUnit;

    #[test]
    fn every_role_and_unit_that_code_names_exists() {
        let names = RoleCatalog::built_in().order();
        for role in BuiltInRole::VARIANTS {
            assert!(names.iter().any(|name| name == role.name()), "{role:?}");
        }
        let files = super::super::BUILT_IN.files().filter_map(|file| file.contents_utf8());
        let text = String::from_iter(files);
        for unit in BuiltInUnit::VARIANTS {
            assert!(text.contains(&format!("service: {}\n", unit.name())), "{unit:?}");
        }
    }
}
