//! The desired state: a [`Cluster`] expanded into files, certificates and API objects. `observe`
//! probes exactly these, and `plan` compares the two. Does no I/O.

pub mod addons;
mod cert_renewal;
mod component;
mod context;
mod credentials;
mod declaration;
mod edit;
pub mod gates;
mod hardening;
mod kube_vip;
pub mod kubeadm;
mod network_access;
pub mod objects;
mod resource;
mod roles;
#[cfg(test)]
mod secrecy_tests;
mod template;
pub mod urls;

use std::collections::{BTreeMap, BTreeSet};

pub use component::Component;
pub use credentials::{Credential, RootCopy, Store};
pub use network_access::proxy_environment;
pub use resource::*;
pub(crate) use roles::BuiltInRole;
pub use roles::{RoleCatalog, RoleSources};

use crate::base::diagnostic::Diagnostic;
use crate::base::text::Pool;
use crate::model::{Cluster, Machine, Node};

#[doc(hidden)]
pub use crate::compat::desired::*;

#[derive(Clone)]
pub struct Desired {
    pub cluster: Cluster,
    /// For each node that can be reached.
    pub setups: BTreeMap<String, Setup>,
    /// Role names, in dependency order.
    pub role_order: Vec<String>,
    pub bundles: Vec<objects::ManifestSet>,
    /// Why the add-ons could not be loaded into `bundles`. This fails planning, but nothing else.
    pub unread: Option<Diagnostic>,
}

/// All that one node should have.
#[derive(Clone, Debug)]
pub struct Setup {
    pub roles: Vec<Role>,
    pub roots: Vec<RootCopy>,
    pub credentials: Vec<Credential>,
    pub pods: BTreeMap<Component, StaticPod>,
    /// On control-plane nodes: what kubeadm renders the manifests from.
    pub render: Option<kubeadm::RenderInput>,
    pub kubeadm_files: Vec<File>,
    pub labels: BTreeMap<String, String>,
    /// Shell commands, by name, whose result the planner needs.
    pub checks: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct StaticPod {
    /// Files that exist for this pod alone.
    pub files: Vec<File>,
    /// Everything that it reads only when it starts, apart from its manifest.
    pub inputs: Vec<String>,
}

impl Desired {
    /// With the built-in roles alone, and no add-ons.
    pub fn new(cluster: Cluster) -> Result<Self, Diagnostic> {
        Self::with(cluster, RoleCatalog::built_in(), Vec::new())
    }

    pub fn with(
        cluster: Cluster,
        catalog: &RoleCatalog,
        addons: Vec<objects::ManifestSet>,
    ) -> Result<Self, Diagnostic> {
        let shared = context::shared(&cluster);
        let (mut setups, mut pool) = (BTreeMap::new(), Pool::default());
        for node in cluster.nodes.values() {
            if let Some(machine) = &node.machine {
                let context = context::of_node(&shared, &cluster, node, machine);
                let mut roles = catalog.expand(&shared, &context, machine)?;
                let resources = roles.iter_mut().flat_map(|role| &mut role.resources);
                resources.filter_map(Resource::content_mut).for_each(|text| pool.share(text));
                let setup =
                    Setup::new(&cluster, node, machine, roles).map_err(Diagnostic::error)?;
                setups.insert(node.name.clone(), setup);
            }
        }
        let bundles =
            objects::bundles(&cluster, catalog.templates(), addons).map_err(Diagnostic::error)?;
        Ok(Self { role_order: catalog.order(), cluster, setups, bundles, unread: None })
    }

    pub fn objects(&self) -> impl Iterator<Item = &serde_json::Value> {
        self.bundles.iter().flat_map(|bundle| &bundle.objects)
    }

    pub fn bundle(&self, name: &str) -> Option<&objects::ManifestSet> {
        self.bundles.iter().find(|bundle| bundle.name == name)
    }
}

impl Setup {
    fn new(
        cluster: &Cluster,
        node: &Node,
        machine: &Machine,
        roles: Vec<Role>,
    ) -> Result<Self, String> {
        let private = |(path, content): (String, String)| File::new(path, Mode::PRIVATE, content);
        let pod = |component: Component| {
            let files = component
                .settings(cluster)
                .map(|settings| settings.files.clone())
                .unwrap_or_default();
            let mut inputs = credentials::read_at_start(cluster, node, component);
            inputs.extend(files.keys().cloned());
            (component, StaticPod { files: files.into_iter().map(private).collect(), inputs })
        };
        let mut setup = Self {
            roles,
            roots: credentials::roots(cluster, node),
            credentials: credentials::credentials(cluster, node),
            pods: Component::on(cluster, node).map(pod).collect(),
            render: None,
            kubeadm_files: Vec::new(),
            labels: objects::node_labels(cluster, node),
            checks: gates::commands(cluster, node),
        };
        if node.roles.control_plane {
            setup.render = Some(kubeadm::render_input(
                cluster,
                node,
                machine.artifacts["kubeadm"].artifact.digest,
            )?);
            setup.kubeadm_files = kubeadm::files(cluster, node)?.into_iter().map(private).collect();
        }
        let mut seen = BTreeSet::new();
        if let Some(file) = setup.files().find(|file| !seen.insert(file.path.clone())) {
            return Err(format!(
                "{} is written twice on {}; only one role can own a file",
                file.path, node.name
            ));
        }
        Ok(setup)
    }

    pub fn role(&self, name: &str) -> Option<&Role> {
        self.roles.iter().find(|role| role.name == name)
    }

    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.roles.iter().flat_map(|role| &role.resources)
    }

    pub fn services(&self) -> impl Iterator<Item = &Service> {
        self.resources().filter_map(|resource| match resource {
            Resource::Service(service) => Some(service),
            _ => None,
        })
    }

    /// Every file whose whole content is known in advance.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        let of_roles = self.resources().filter_map(|resource| match resource {
            Resource::File(file) => Some(file),
            _ => None,
        });
        of_roles.chain(self.pods.values().flat_map(|pod| &pod.files)).chain(&self.kubeadm_files)
    }

    /// Every path that bootstrap writes on the node, apart from binaries and its own records.
    pub fn paths(&self, cluster: &Cluster) -> BTreeSet<String> {
        let mut paths: BTreeSet<_> = self.files().map(|file| file.path.clone()).collect();
        paths.extend(self.resources().filter_map(|resource| match resource {
            Resource::Directory { path, .. }
            | Resource::Block { path, .. }
            | Resource::Owner { path, .. } => Some(path.clone()),
            _ => None,
        }));
        paths.extend(
            self.roots.iter().flat_map(|copy| copy.key.iter().chain([&copy.public])).cloned(),
        );
        paths.extend(
            self.credentials
                .iter()
                .flat_map(|credential| credential.store.paths())
                .map(String::from),
        );
        paths.extend(self.pods.keys().map(|component| component.manifest_path(cluster)));
        paths.extend(self.pods.get(&Component::Etcd).map(|_| kubeadm::start_permit(cluster)));
        if self.render.is_some() {
            paths.insert(kubeadm::encryption_path(cluster));
        }
        paths
    }
}
