//! The container images of Kubernetes' own components.

use semver::Version;
use serde::Serialize;

use super::Roles;

#[derive(Clone, Debug, Serialize)]
pub struct Images {
    /// The repository of the control-plane images, under kubeadm's names.
    pub repository: String,
    pub pause: String,
    pub kube_proxy: String,
    /// `etcd` and `coredns` are split as kubeadm expects: the image is `repository/NAME:tag`.
    pub etcd: ImageSource,
    pub coredns: ImageSource,
}

#[derive(Clone, Debug, Serialize)]
pub struct ImageSource {
    pub repository: String,
    pub tag: String,
}

impl Images {
    /// The images that may run on a node with these roles.
    pub fn on(&self, roles: Roles, kube: &Version, stacked_etcd: bool, proxy: bool) -> Vec<String> {
        let mut images = Vec::new();
        if roles.kubernetes() {
            let coredns = format!("{}/coredns:{}", self.coredns.repository, self.coredns.tag);
            images.extend([self.pause.clone(), coredns]);
            images.extend(proxy.then(|| self.kube_proxy.clone()));
        }
        if roles.control_plane {
            let names = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
            // A tag cannot hold the `+` of a version's build, so kubeadm writes `_`.
            let tag = format!("v{kube}").replace('+', "_");
            images.extend(names.map(|name| format!("{}/{name}:{tag}", self.repository)));
            let etcd = &self.etcd;
            images.extend(stacked_etcd.then(|| format!("{}/etcd:{}", etcd.repository, etcd.tag)));
        }
        images.iter().map(|image| crate::k8s::image::normalise(image)).collect()
    }
}
