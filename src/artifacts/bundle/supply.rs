//! Points a cluster's downloads and image pulls at a bundle. The cluster's digest does not change,
//! so a later run without the bundle finds no drift.

use std::collections::BTreeMap;

use super::OfflineBundle;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::objects;
use crate::model::{Artifact, Cluster, Machine};

impl OfflineBundle {
    /// Fails if the cluster needs anything that the bundle lacks.
    pub fn supply(
        &self,
        cluster: &mut Cluster,
        addons: &[objects::ManifestSet],
    ) -> Result<(), Diagnostics> {
        let mut lacking = BTreeMap::new();
        for node in cluster.nodes.values_mut() {
            let (stacked, proxy) = (cluster.etcd.stacked, node.kube_proxy.is_some());
            let mut images = cluster.images.on(node.roles, &cluster.kube_version, stacked, proxy);
            let Some(machine) = &mut node.machine else { continue };
            images
                .extend(machine.kube_vip.iter().map(|it| crate::k8s::image::normalise(&it.image)));
            let of_addons = addons.iter().flat_map(|addon| addon.images.iter().cloned());
            images.extend(of_addons.filter(|_| node.roles.kubernetes()));
            let missing = self.supply_machine(machine, &images);
            if !missing.is_empty() {
                lacking.entry((machine.supply.architecture, missing)).or_insert(&node.name);
            }
        }
        let mut refusals = Diagnostics::default();
        for ((architecture, missing), node) in lacking {
            let (path, missing) = (self.packed.path.display(), missing.join(", "));
            refusals.push(
                Diagnostic::error(format!("the bundle {path} lacks what {node} needs: {missing}"))
                    .hint(format!(
                        "create it from this inventory, with `--arch {architecture}`; \
                     for a running cluster, set the versions that `bootstrap status` shows"
                    )),
            );
        }
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    /// Returns the labels of what is missing.
    fn supply_machine(&self, machine: &mut Machine, images: &[String]) -> Vec<String> {
        let (index, supply) = (&self.index, &mut machine.supply);
        supply.on_node = false;
        machine.artifacts.extend(supply.pin(&index.published));
        let mut missing: Vec<_> = supply.unpinned.values().map(|it| it.label.clone()).collect();

        let pulled = index.images.get(&supply.architecture);
        // Images that would be pre-pulled are imported instead.
        let extra = std::mem::take(&mut supply.extra_images);
        for image in index.uncovered(images.iter().chain(&extra), &machine.image_archives) {
            let label = format!("image {image}");
            match pulled.and_then(|archives| archives.get(image)) {
                Some(&digest) => {
                    machine.image_archives.push(Artifact { label, url: String::new(), digest })
                }
                None => missing.push(label),
            }
        }
        let binaries = machine.artifacts.values().map(|binary| &binary.artifact);
        let files = binaries.chain(&machine.image_archives);
        let absent = files.filter(|file| !index.files.contains_key(&file.digest));
        missing.extend(absent.map(|file| file.label.clone()));
        missing
    }
}
