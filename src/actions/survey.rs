//! Builds a [`Survey`]: the desired state from the inventory, the observed state from the nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use secrecy::SecretString;

use crate::artifacts::bundle::OfflineBundle;
use crate::artifacts::{self, Cache};
use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::base::secret;
use crate::desired::addons::Addon;
use crate::desired::objects::ManifestSet;
use crate::desired::{Desired, RoleCatalog, gates, urls};
use crate::inventory::Inventory;
use crate::k8s::kubeconfig::Kubeconfig;
use crate::k8s::pki::Certificate;
use crate::model::{Balancer, Cluster, Facts, Published};
use crate::observe::{self, Depth, preflight};
use crate::remote::fleet::Fleet;
use crate::spec;
use crate::state::Answers;
use crate::state::Survey;

/// Overrides facts, such as the recorded versions, before the desired state is derived from them.
/// The observed state is not affected.
pub trait Assumption: FnOnce(&mut BTreeMap<String, Facts>) {}
impl<F: FnOnce(&mut BTreeMap<String, Facts>)> Assumption for F {}

impl Survey {
    pub async fn take(
        inventory: &Arc<Inventory>,
        roles: &RoleCatalog,
        fleet: &Fleet,
        bundle: Option<&OfflineBundle>,
        assume: impl Assumption,
    ) -> Result<Self> {
        let facts = gather_facts(fleet).await?;
        let mut assumed = facts.nodes.clone();
        assume(&mut assumed);
        let mut cluster = spec::cluster(inventory, &assumed)?;
        secret::learn(spec::secrets(inventory));
        if let Some(digest) = roles.digest() {
            spec::add_role_variables(&mut cluster, inventory, &assumed, roles.variables(), digest)?;
        }
        spec::add_addon_variables(&mut cluster, inventory, roles.addons.variables())?;
        secret::learn(spec::secrets_of_roles(&cluster));
        let cache = Cache::locate()?.supplied_by(bundle.map(OfflineBundle::packed));
        let known = known_digests(&assumed, bundle);
        let chosen = roles.addons_of(&cluster)?;
        let (addons, unread) = match read_addons(&cache, chosen, &known, &mut cluster).await {
            Ok(addons) => (addons, None),
            Err(problem) => (Vec::new(), Some(problem)),
        };
        // Files next to the inventory count towards its digest, so editing one is a change.
        let objects: Vec<_> = addons.iter().map(|addon| &addon.objects).collect();
        cluster.digest = Digest::of_data(&(
            cluster.digest,
            objects,
            &cluster.readiness,
            gates::probes(&cluster),
        ));
        match bundle {
            Some(bundle) => bundle.supply(&mut cluster, &addons)?,
            None => pin_releases(&mut cluster).await?,
        }
        let desired = Desired { unread, ..Desired::with(cluster, roles, addons)? };
        let (mut observed, examinations, probes) = futures::try_join!(
            observe::observe(fleet, &desired, &facts),
            preflight::examine_each(fleet, &desired, &facts.nodes),
            preflight::probe_registries(fleet, &desired, &facts.nodes)
        )?;
        for (name, cause) in examinations.unreachable {
            observed.nodes.remove(&name);
            observed.unreachable.entry(name).or_insert(cause);
        }
        let warnings = preflight::judge_with_registries(
            &desired,
            &facts.nodes,
            &examinations.nodes,
            &probes,
            &mut observed,
        );
        for warning in warnings {
            tracing::warn!("{}", warning.message);
        }
        tracing::debug!("read the state of {} nodes", observed.nodes.len());
        Ok(Self { desired, observed })
    }

    /// Reads only the nodes' files and etcd, so that a broken add-on, download, unit or API object
    /// cannot block `backup` or `kubeconfig`. The result is too incomplete to plan from.
    pub(crate) async fn of_data(inventory: &Arc<Inventory>, fleet: &Fleet) -> Result<Self> {
        let facts = gather_facts(fleet).await?;
        let mut cluster = spec::cluster(inventory, &facts.nodes)?;
        pin_releases(&mut cluster).await?;
        let desired = Desired::new(cluster)?;
        let observed = observe::observe_nodes(fleet, &desired, &facts, Depth::Data).await?;
        Ok(Self { desired, observed })
    }

    /// Whether this inventory is the one that was last applied in full.
    pub fn is_last_applied(&self) -> bool {
        let cluster = &self.desired.cluster;
        let states =
            cluster.control_plane_nodes().filter_map(|node| self.observed.nodes.get(&node.name));
        let digests: Vec<_> =
            states.filter_map(|state| Some(state.record.as_ref()?.inventory)).collect();
        !digests.is_empty() && digests.iter().all(|digest| *digest == Some(cluster.digest))
    }

    /// The admin kubeconfig, with a server address that works without the nodes' /etc/hosts.
    pub fn admin_kubeconfig(&self) -> Result<SecretString> {
        let name = &self.desired.cluster.name;
        Ok(self
            .outside_admin_kubeconfig()?
            .render(name, &format!("kubernetes-admin-{name}"))
            .into())
    }

    pub(super) fn outside_admin_kubeconfig(&self) -> Result<Kubeconfig> {
        let cluster = &self.desired.cluster;
        let path = format!("{}/admin.conf", cluster.paths.config_dir);
        let (node, mut kubeconfig) = cluster
            .control_plane_nodes()
            .find_map(|node| {
                Some((node, Kubeconfig::parse(self.observed.nodes.get(&node.name)?.text(&path)?)?))
            })
            .with_context(|| {
                format!("no available control-plane node has {path}; run `bootstrap apply` first")
            })?;
        kubeconfig.server = match (cluster.endpoint.address(), &cluster.endpoint.balancer) {
            (Some(address), _) => urls::https(address, cluster.endpoint.port),
            (None, Balancer::Local) => {
                urls::https(node.access_address(), cluster.control_plane.api_port)
            }
            (None, _) => cluster.endpoint.url(),
        };
        Ok(kubeconfig)
    }

    /// Every certificate on the nodes, with its node and path.
    pub fn certificates(&self) -> Vec<(String, String, Certificate)> {
        let mut all = Vec::new();
        for (name, state) in &self.observed.nodes {
            let setup = &self.desired.setups[name];
            let roots = setup.roots.iter().map(|copy| copy.public.as_str());
            for path in
                roots.chain(setup.credentials.iter().map(|credential| credential.store.path()))
            {
                let text = state.text(path).unwrap_or_default();
                let pem = Kubeconfig::parse(text)
                    .map_or(text.to_owned(), |kubeconfig| kubeconfig.client.certificate);
                all.extend(
                    Certificate::parse(&pem)
                        .ok()
                        .map(|certificate| (name.clone(), path.to_owned(), certificate)),
                );
            }
        }
        all
    }
}

async fn gather_facts(fleet: &Fleet) -> Result<Answers<Facts>> {
    let facts = observe::facts(fleet).await?;
    tracing::debug!("gathered facts from {} nodes", facts.nodes.len());
    if facts.nodes.is_empty() && !fleet.connections.is_empty() {
        let causes = facts.unreachable.iter().map(|(name, cause)| format!("{name}: {cause}"));
        bail!("cannot gather facts from any node:\n{}", Vec::from_iter(causes).join("\n"));
    }
    Ok(facts)
}

/// The digests of releases that have none built in. The records outrank a bundle.
fn known_digests(facts: &BTreeMap<String, Facts>, bundle: Option<&OfflineBundle>) -> Published {
    let recorded = facts.values().filter_map(|it| Some(&it.record.as_ref()?.published));
    bundle
        .map(|it| &it.index.published)
        .into_iter()
        .chain(recorded)
        .flat_map(Clone::clone)
        .collect()
}

/// Reads the add-ons' sources, and has the control plane record the digests of unpinned ones.
async fn read_addons(
    cache: &Cache,
    mut addons: Vec<Addon>,
    known: &Published,
    cluster: &mut Cluster,
) -> Result<Vec<ManifestSet>, Diagnostic> {
    let pins = cache.pin(&mut addons, known).await?;
    let control_plane = cluster.nodes.values_mut().filter(|node| node.roles.control_plane);
    for machine in control_plane.filter_map(|node| node.machine.as_mut()) {
        machine.supply.published.extend(pins.clone());
    }
    cache.bundles(&addons, cluster).await
}

/// Fetches upstream's checksums for releases that are neither built in nor in a node's record.
async fn pin_releases(cluster: &mut Cluster) -> Result<()> {
    let machines = cluster.nodes.values().filter_map(|node| node.machine.as_ref());
    let published = artifacts::look_up(machines.map(|machine| &machine.supply).collect()).await?;
    for machine in cluster.nodes.values_mut().filter_map(|node| node.machine.as_mut()) {
        machine.artifacts.extend(machine.supply.pin(&published));
    }
    Ok(())
}
