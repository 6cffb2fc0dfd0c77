//! Makes a bundle the source of everything in a cluster. The cluster's digest stays as it is, and
//! the nodes remember nothing that a later run without the bundle would undo.

use std::collections::BTreeMap;

use super::OfflineBundle;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::objects;
use crate::model::{Artifact, Cluster, Machine};

impl OfflineBundle {
    /// Refuses a cluster that needs anything else.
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
                        "make it from this inventory, with `--arch {architecture}`; \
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
        // An image that was to be pulled ahead is imported instead.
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
        let programs = machine.artifacts.values().map(|program| &program.artifact);
        let files = programs.chain(&machine.image_archives);
        let absent = files.filter(|file| !index.files.contains_key(&file.digest));
        missing.extend(absent.map(|file| file.label.clone()));
        missing
    }
}
