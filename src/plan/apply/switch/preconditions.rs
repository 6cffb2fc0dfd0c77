//! Whether a switch may start, and from where.

use super::Switch;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::desired::Desired;
use crate::model::switch::{Phase, Progress};
use crate::model::{Cni, Network, NetworkPlugin};
use crate::plan::apply::multus;
use crate::plan::apply::network::running_network;
use crate::plan::view::unseen;
use crate::state::{Observed, Workloads};

/// `name` is a plugin, or a plugin and its mode. The inventory must say the same.
pub fn check_request(name: &str, network: &Network) -> Result<(), Diagnostic> {
    let plugins = NetworkPlugin::built_in();
    let modes = || {
        let all =
            plugins.iter().flat_map(|&plugin| plugin.modes().iter().map(move |it| (plugin, it)));
        all.map(|(plugin, (mode, lines))| (Cni { plugin, mode: Some(*mode) }, *lines))
    };
    let exact = modes().find(|(cni, _)| cni.to_string() == name);
    let plugin =
        exact.map(|(it, _)| it.plugin).or(plugins.iter().copied().find(|it| it.name() == name));
    let Some(plugin) = plugin else {
        let names: Vec<_> = modes().map(|(cni, _)| cni.to_string()).collect();
        return Err(Diagnostic::error(format!("there is no CNI {name:?} to switch to")).hint(
            format!("use {}, or one of {}", NetworkPlugin::list_built_in("or"), names.join(", ")),
        ));
    };
    let is_other_plugin = plugin != network.fabric.plugin;
    let mut lines =
        Vec::from_iter(is_other_plugin.then(|| format!("kube_network_plugin: {}", plugin.name())));
    let other_mode = exact.filter(|(cni, _)| *cni != network.fabric);
    lines.extend(other_mode.into_iter().flat_map(|(_, lines)| lines).map(|line| line.to_string()));
    if lines.is_empty() {
        return Ok(());
    }
    let [of_plugin, of_mode] = network.origins.clone();
    Err(Diagnostic::error(format!("the inventory's CNI is {}, not {name}", network.fabric))
        .at(of_mode.filter(|_| !is_other_plugin).or(of_plugin))
        .hint(format!("set `{}`, so that the next apply agrees", lines.join("`, `"))))
}

impl Switch {
    /// `None` if the cluster runs the inventory's CNI. `workloads` is the extra state that a
    /// switch observes. After an unfinished switch, the cases are:
    /// - Same target: resume it.
    /// - It has begun, and the target is its source: go back, from `EnablingTargetCNI`.
    /// - It has begun, and the target is a third CNI: refused.
    /// - It has not begun: start over, or refuse if the target is the running CNI.
    pub fn new(
        desired: &Desired,
        observed: &Observed,
        workloads: Workloads,
        drop_policies: bool,
    ) -> Result<Option<Self>, Diagnostics> {
        let to = desired.cluster.network.fabric;
        let running =
            running_network(observed).filter(|_| observed.api.is_some()).ok_or_else(|| {
                Diagnostic::error("no cluster is reachable, so there is no CNI to switch")
                    .hint("run `bootstrap apply`")
            })?;
        let earlier = observed.switch().filter(|earlier| earlier.phase != Phase::Completed);
        let mut progress = match earlier {
            Some(earlier) if earlier.to == to => {
                Progress { failures: Default::default(), ..earlier.clone() }
            }
            Some(earlier) if earlier.has_begun() && earlier.from == to => {
                Progress { phase: Phase::EnablingTargetCNI, ..Progress::new(earlier.to, to) }
            }
            Some(Progress { from, to, .. }) if earlier.is_some_and(Progress::has_begun) => {
                let error =
                    Diagnostic::error(format!("the switch from {from} to {to} is unfinished"));
                return Err(error.hint("switch to one of those first").into());
            }
            Some(_) if running == to => {
                let error = Diagnostic::error(format!("the cluster still runs {to}"));
                return Err(error
                    .hint("`bootstrap cni cleanup` cancels the earlier switch")
                    .into());
            }
            None if running == to => return Ok(None),
            _ => Progress::new(running, to),
        };
        // Keep the earlier list: a webhook that still fails open no longer looks like a blocker.
        progress.webhooks = earlier.map(|earlier| earlier.webhooks.clone()).unwrap_or_default();
        for webhook in workloads.webhooks.iter().filter(|_| progress.phase <= Phase::RestartingPods)
        {
            if !progress
                .webhooks
                .iter()
                .any(|it| (&it.configuration, &it.name) == (&webhook.configuration, &webhook.name))
            {
                progress.webhooks.push(webhook.clone());
            }
        }
        let switch = Self { progress, workloads };
        let mut refusals = Diagnostics::default();
        refusals.extend(switch.unfit_nodes(desired, observed));
        refusals.extend(
            switch.unenforced_policies().filter(|_| !drop_policies && !switch.progress.has_begun()),
        );
        refusals.extend(switch.progress.from.mode.is_none().then(|| {
            Diagnostic::error(format!(
                "the cluster runs {running}, which bootstrap cannot remove from the nodes"
            ))
            .hint(format!("only {} can be switched", NetworkPlugin::list_built_in("and")))
        }));
        refusals.extend(desired.bundle(multus::ADDON).map(|_| {
            Diagnostic::error("Multus would keep handing pods to the old CNI")
                .hint("first apply with `kube_network_plugin_multus: false`")
        }));
        if refusals.is_empty() { Ok(Some(switch)) } else { Err(refusals) }
    }

    fn unfit_nodes(&self, desired: &Desired, observed: &Observed) -> Vec<Diagnostic> {
        let cluster = &desired.cluster;
        let Some(api) = &observed.api else { return Vec::new() };
        let is_listed =
            |name: &str| cluster.nodes.contains_key(name) || cluster.unplaced.contains_key(name);
        let names = |test: &dyn Fn(&str, bool) -> bool| -> Vec<&str> {
            api.nodes
                .iter()
                .filter(|(name, node)| test(name, node.ready))
                .map(|(name, _)| &**name)
                .collect()
        };
        let new = cluster
            .kubernetes_nodes()
            .map(|node| &*node.name)
            .filter(|name| !api.nodes.contains_key(*name));
        let findings = [
            (
                unseen(cluster, observed, |roles| roles.kubernetes()),
                "cannot be reached",
                "bring it back, or remove it with `bootstrap remove-node`",
            ),
            (
                names(&|name, _| !is_listed(name)),
                "is in the cluster but not in the inventory",
                "add it to the inventory, or remove it with `bootstrap remove-node`",
            ),
            (new.collect(), "is not in the cluster yet", "add nodes before the switch or after it"),
            (
                names(&|_, is_ready| !is_ready && !self.progress.has_begun()),
                "is not Ready",
                "repair it with `bootstrap apply`, using the old CNI",
            ),
        ];
        let each = findings.into_iter().flat_map(|(names, fault, hint)| {
            names.into_iter().map(move |name| {
                Diagnostic::error(format!("{name} {fault}, and a switch needs every node"))
                    .hint(hint)
            })
        });
        each.collect()
    }

    /// Refuses to lose policies: the target may enforce none, and never another CNI's policy CRDs.
    fn unenforced_policies(&self) -> Option<Diagnostic> {
        let target = self.progress.to.plugin;
        let is_enforced = |id: &&crate::k8s::object::ObjectId| match id.is_built_in() {
            true => target.enforces_policies(),
            false => target.description().policy_crds.iter().any(|crd| crd.ends_with(id.group())),
        };
        let lost: Vec<_> = self.workloads.policies.iter().filter(|id| !is_enforced(id)).collect();
        let others =
            if lost.len() > 1 { format!(" and {} more", lost.len() - 1) } else { String::new() };
        let error = Diagnostic::error(format!(
            "{} would not enforce {}{others}",
            target.name(),
            lost.first()?
        ));
        Some(error.hint("to allow all traffic, pass --allow-unenforced-policies"))
    }
}
