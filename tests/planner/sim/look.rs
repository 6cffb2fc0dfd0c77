//! What the probes would find.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use ipnetwork::IpNetwork;

use super::machine::USER;
use super::{Machine, PKI, World, kubeadm};
use crate::blueprint::{VIRTUAL_ADDRESS, address};
use bootstrap::base::diagnostic::Diagnostics;
use bootstrap::desired::{Component, Desired, Resource, RoleCatalog, RoleSources};
use bootstrap::inventory::Inventory;
use bootstrap::model::Facts;
use bootstrap::model::record::{RECORD_PATH, Record};
use bootstrap::plan::{self, Plan, Scope};
use bootstrap::state::{ApiState, NodeState, Observed, Part, Rendering};
use bootstrap::{observe, spec};

#[derive(Clone)]
pub struct Survey {
    pub desired: Desired,
    pub observed: Observed,
}

/// An inventory, the facts, and what follows from them.
pub(super) type Resolution = (String, BTreeMap<String, Facts>, Desired);

/// How a look goes wrong while the cluster runs on.
#[derive(Clone, Debug, PartialEq)]
pub enum Blur {
    /// A probe fails or hangs, which sets the node aside.
    Sick(String),
    /// A component that works misses its health check.
    Misses(String, Component),
    /// No API server lists the objects in time.
    SlowApi,
    /// Every dry run fails, as while a webhook is down.
    WebhookOutage,
}

static ROLES: LazyLock<RoleCatalog> = LazyLock::new(|| {
    let roles = vec![(Path::new("roles/site.yaml").into(), super::SITE_ROLE.into())];
    RoleCatalog::new(&RoleSources { roles, ..RoleSources::default() }).unwrap()
});

impl Blur {
    fn apply(&self, observed: &mut Observed) {
        match self {
            Self::Sick(_) => {}
            Self::Misses(name, component) => {
                if let Some(state) = observed.nodes.get_mut(name) {
                    state.healthy.remove(component);
                    state.membership.take_if(|_| *component == Component::Etcd);
                }
            }
            Self::SlowApi => observed.api = None,
            Self::WebhookOutage => {
                if let Some(api) = &mut observed.api {
                    for id in Vec::from_iter(api.objects.keys().cloned()) {
                        api.fail_dry_run(id, "failed calling webhook: connection refused");
                    }
                }
            }
        }
    }
}

impl Survey {
    pub fn plan(&self, scope: &Scope) -> Result<Plan, Diagnostics> {
        plan::plan(&self.desired, &self.observed, scope)
    }
}

impl World {
    pub fn survey(&mut self, inventory: &str) -> Result<Survey, Diagnostics> {
        self.survey_assuming(inventory, |_| {})
    }

    pub fn survey_assuming(
        &mut self,
        text: &str,
        assume: impl FnOnce(&mut BTreeMap<String, Facts>),
    ) -> Result<Survey, Diagnostics> {
        let blurs = std::mem::take(&mut self.blurs);
        let inventory = spec::prepare(Inventory::from_yaml(text).unwrap()).unwrap();
        let (mut facts, mut unreachable) = (BTreeMap::new(), BTreeMap::new());
        for target in spec::targets(&inventory, &spec::Login::default()).unwrap() {
            let fresh = self.new_machine();
            if self.machines.entry(target.name.clone()).or_insert(fresh).off {
                unreachable.insert(target.name, "no route to host".into());
            } else if blurs.contains(&Blur::Sick(target.name.clone())) {
                unreachable.insert(target.name, "`systemctl` hangs".into());
            } else {
                facts.insert(target.name.clone(), self.facts(&target.name));
            }
        }
        let mut assumed = facts.clone();
        assume(&mut assumed);
        let desired = match &self.desired {
            Some(last) if last.0 == text && last.1 == assumed => last.2.clone(),
            _ => self.spell_out(&inventory, &assumed)?,
        };
        self.desired = Some(Arc::new((text.into(), assumed, desired.clone())));
        for name in facts.keys() {
            self.machine(name).stacked = desired.cluster.etcd.stacked;
        }
        let state = |(name, facts): (&String, _)| (name.clone(), self.state(name, facts, &desired));
        let nodes = facts.iter().map(state).collect();
        let mut observed =
            Observed { now: self.now(), nodes, unreachable, api: self.api(&desired) };
        blurs.iter().for_each(|blur| blur.apply(&mut observed));
        Ok(Survey { desired, observed })
    }

    fn spell_out(
        &self,
        inventory: &Arc<Inventory>,
        facts: &BTreeMap<String, Facts>,
    ) -> Result<Desired, Diagnostics> {
        let mut cluster = spec::cluster(inventory, facts)?;
        if !self.is_furnished {
            return Ok(Desired::new(cluster)?);
        }
        spec::add_role_variables(
            &mut cluster,
            inventory,
            facts,
            ROLES.variables(),
            ROLES.digest().unwrap(),
        )?;
        Ok(Desired::with(cluster, &ROLES, Vec::new())?)
    }

    fn facts(&self, name: &str) -> Facts {
        let holder = self.machines.iter().find(|(_, machine)| machine.is_active("keepalived"));
        let shared = holder.filter(|(it, _)| *it == name).map(|_| VIRTUAL_ADDRESS.parse().unwrap());
        let on_link = |address| ("eth0".into(), IpNetwork::new(address, 24).unwrap());
        Facts {
            hostname: name.into(),
            os_id: "debian".into(),
            os_version: "13".into(),
            machine: "x86_64".into(),
            addresses: [address(name)].into_iter().chain(shared).map(on_link).collect(),
            default_addresses: vec![address(name)],
            mtus: vec![("eth0".into(), 1500)],
            record: self.machines[name].text(RECORD_PATH).map(|text| Record::parse(text).unwrap()),
            ..Facts::default()
        }
    }

    fn state(&self, name: &str, facts: &Facts, desired: &Desired) -> NodeState {
        let (machine, setup) = (&self.machines[name], &desired.setups[name]);
        let mut state = NodeState::bare(self.now());
        state.record = facts.record.clone();
        state.addresses = facts.addresses.iter().map(|(_, network)| network.ip()).collect();
        for path in observe::paths(&desired.cluster, setup, facts) {
            state.files.extend(machine.files.get(&path).map(|file| (path, file.clone())));
        }
        state.receipts = machine.receipts.clone();
        state.images = machine.images.clone();
        state.packages = machine.packages.clone();
        state.sysctls = machine.sysctls.clone();
        for resource in setup.resources() {
            match resource {
                Resource::Command(command) if machine.commands.contains(&command.run) => {
                    state.satisfied.insert(command.name.clone());
                }
                Resource::Service(service) => {
                    let mut unit = machine.units.get(&service.name).cloned().unwrap_or_default();
                    unit.active = machine.is_up(&service.name);
                    state.units.insert(service.name.clone(), unit);
                }
                _ => {}
            }
        }
        let passed = setup.checks.keys().filter(|check| machine.commands.contains(*check));
        state.satisfied.extend(passed.cloned());
        for (path, user) in setup.resources().filter_map(Resource::owner) {
            state.accounts.insert(path.into(), machine.users.contains(user).then_some(USER));
        }
        for component in setup.pods.keys() {
            state.pods.extend(machine.processes.get(component).map(|it| (*component, it.started)));
        }
        state.healthy = Component::ALL.into_iter().filter(|it| self.passes(name, *it)).collect();
        state.etcd_data = machine.etcd_data.is_some();
        if machine.is_corrupt {
            state.note(Part::EtcdData, "wal: crc mismatch");
        }
        let raft = self.etcd.as_ref().filter(|_| state.healthy.contains(&Component::Etcd));
        state.membership = raft.map(|raft| raft.membership.clone());
        state.rendering = match (&setup.render, &machine.rendered) {
            (Some(input), Some((digest, kept))) if input.digest() == *digest => {
                Rendering::Kept(kept.clone())
            }
            (Some(input), _) if machine.can_render() => Rendering::Fresh(kubeadm::render(input)),
            _ => Rendering::Unknown,
        };
        state
    }

    /// The health check needs its own tools, so it can fail for a component that works.
    pub(super) fn passes(&self, name: &str, component: Component) -> bool {
        let is_installed =
            component != Component::Etcd || self.machines[name].has_program("etcdctl");
        self.is_healthy(name, component) && is_installed && self.can_ask(name, component)
    }

    /// A step may use an etcdctl that is only uploaded yet.
    pub(super) fn can_ask(&self, name: &str, component: Component) -> bool {
        let machine = &self.machines[name];
        let is_usable = |file: &&str| machine.is_usable(&format!("{}/{file}", machine.etcd_pki()));
        let files = ["ca.crt", "healthcheck-client.crt", "healthcheck-client.key"];
        match component {
            Component::Etcd => machine.has_or_staged("etcdctl") && files.iter().all(is_usable),
            Component::ApiServer => {
                machine.has_program("kubectl")
                    && machine.is_usable("/etc/kubernetes/super-admin.conf")
            }
            _ => true,
        }
    }

    fn api(&self, desired: &Desired) -> Option<ApiState> {
        desired.setups.keys().find(|name| self.kubectl(name).is_ok())?;
        let (nodes, objects) = (self.api.nodes.clone(), self.api.objects.clone());
        Some(ApiState { nodes, objects, ..ApiState::default() })
    }
}

impl Machine {
    pub(super) fn has_or_staged(&self, tool: &str) -> bool {
        self.has_program(tool) || self.uploads.values().any(|name| name == "etcd")
    }

    pub(super) fn can_render(&self) -> bool {
        self.has_program("kubeadm") && self.files.contains_key(&format!("{PKI}/ca.key"))
    }

    /// An etcd that ends at once shows as restarting, not as active.
    pub(super) fn is_up(&self, unit: &str) -> bool {
        self.is_active(unit) && (unit != "etcd" || self.processes.contains_key(&Component::Etcd))
    }
}
