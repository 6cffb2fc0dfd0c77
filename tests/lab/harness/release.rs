//! The binaries and images of one release, as inventory variables.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::inventory::Inventory;
use super::{Outcome, Shape, lab_command};

#[derive(Clone)]
pub struct Release {
    all: Value,
}

impl Release {
    pub fn current(shape: Shape) -> Self {
        Self::built_with(shape, &[])
    }

    /// The minor version of Kubernetes before the lab's, with Debian trixie's etcd and containerd.
    pub fn older(shape: Shape) -> Self {
        Self::built_with(shape, &[("LAB_KUBE_VERSION", "1.33.4"), ("LAB_SUITE", "trixie")])
    }

    pub fn of_kubernetes(shape: Shape, version: &str) -> Self {
        Self::built_with(shape, &[("LAB_KUBE_VERSION", version)])
    }

    fn built_with(shape: Shape, settings: &[(&str, &str)]) -> Self {
        let mut command = lab_command();
        command.args(["inventory", shape.name_and_machines().0]).envs(settings.iter().copied());
        let document: Value =
            serde_saphyr::from_str(&Outcome::of(&mut command).exits(0).stdout).unwrap();
        Self { all: document["all"].clone() }
    }

    pub fn with_runtime_of(mut self, other: &Self) -> Self {
        for name in
            ["version", "download_url", "archive_checksum"].map(|it| format!("containerd_{it}"))
        {
            self.all["vars"][&name] = other.all["vars"][&name].clone();
        }
        self
    }

    pub fn version(&self, component: &str) -> String {
        self.all["vars"][format!("{component}_version")].as_str().unwrap().into()
    }

    /// A tar file of all its binaries and images.
    pub fn pack(&self, archive: &Path) {
        let url = self.all["vars"]["kubeadm_download_url"].as_str().unwrap();
        let dir = Path::new(url.strip_prefix("file://").unwrap()).parent().unwrap();
        Outcome::of(
            Command::new("tar").arg("-cf").arg(archive).arg("-C").args([dir, ".".as_ref()]),
        )
        .exits(0);
    }

    /// As an entry of `upgrade_stops`.
    pub fn as_stop(&self) -> Value {
        let mut variables = self.all["vars"].as_object().unwrap().clone();
        variables.retain(|name, _| {
            name == "kube_version" || name.starts_with("kubeadm_") || name.starts_with("kubectl_")
        });
        variables.extend(
            self.all["children"]["kube_control_plane"]["vars"].as_object().unwrap().clone(),
        );
        let archives = variables["containerd_image_archives"].as_array_mut().unwrap();
        archives.retain(|it| !it["url"].as_str().unwrap().ends_with("kube-proxy.tar"));
        variables.into()
    }

    pub fn write_to(&self, inventory: &mut Inventory) {
        let mut variables = self.all["vars"].clone();
        variables.as_object_mut().unwrap().retain(|name, _| !name.starts_with("ansible_"));
        inventory.set("all", variables);
        inventory
            .set("kube_control_plane", self.all["children"]["kube_control_plane"]["vars"].clone());
    }
}
