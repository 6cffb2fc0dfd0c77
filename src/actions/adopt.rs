//! `bootstrap adopt`

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::common::event::{Notice, Proposal};
use super::common::outcome::Outcome;
use super::common::project::Project;
use super::common::run::{Run, RunOptions};
use super::common::session::Session;
use super::common::ui::Ui;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::inventory::Inventory;
use crate::k8s::yaml;
use crate::model::{Cluster, NetworkPlugin};
use crate::observe::discovery::Foreign;
use crate::plan::{self, Scope};
use crate::spec;

/// Takes over a cluster that kubeadm or kubespray built.
///
/// It does not make the cluster match the inventory: the next [`apply`](super::apply()) does, and
/// [`Ui::show_adoption_drift`] gets that plan beforehand. No node may be unreachable or set aside.
pub async fn adopt(project: &Project, options: &RunOptions, ui: &dyn Ui) -> Result<Outcome> {
    Run::locked("adopt", project, options, ui, async |run| {
        let (fleet, first) = (&run.session.fleet(), run.survey().await?);
        let mut foreign = Foreign::look(fleet, &first).await?;
        if foreign.is_empty() {
            ensure!(
                first.observed.has_served(),
                "these nodes run no cluster to adopt; `bootstrap apply` creates one"
            );
            run.session.notify(Notice::AlreadyAdopted);
            return Ok(Outcome::Success);
        }
        let cluster = &first.desired.cluster;
        foreign.find_addons(&first.desired, &project.roles.addons_of(cluster)?);
        let survey = run.survey_assuming(|facts| foreign.recall(cluster, facts)).await?;
        let desired = &survey.desired;
        check(project, &foreign, &desired.cluster)?;
        if let Some(problem) = first.desired.unread.clone() {
            return Err(problem.into());
        }
        let handover = foreign.handover(fleet, &survey).await?;
        let workloads = foreign.field_handovers(desired);

        let mut adopted = handover.foresee(&survey.observed);
        if let Some(api) = &mut adopted.api {
            Foreign::foresee_workloads(fleet, desired, &workloads, api).await?;
        }
        let drift = plan::plan(desired, &adopted, &Scope::default())?;
        ui.show_adoption_drift(Proposal::new(&drift, &survey))?;
        let plan = plan::adopt_with_workloads(desired, &survey.observed, &handover, &workloads)?;
        let result = run.execute(&survey, &plan).await?;
        let advice =
            spec::advice(&project.inventory, &foreign.settings(&desired.cluster, Some(&handover)));
        if run.is_check() && !advice.is_empty() {
            ui.show_adoption_advice(&yaml::to_string(&advice))?;
        }
        if result.is_complete {
            run.session.notify(Notice::Adopted);
        }
        Ok(result.outcome)
    })
    .await
}

/// Everything in which the inventory must match the cluster.
fn check(project: &Project, foreign: &Foreign, cluster: &Cluster) -> Result<(), Diagnostics> {
    let mut refusals = foreign.check(cluster).err().unwrap_or_default();
    let is_managed = cluster.network.fabric.plugin != NetworkPlugin::None;
    let required = spec::unlike(&project.inventory, &foreign.network_settings().required);
    for (name, value) in required.into_iter().filter(|_| is_managed) {
        let line = yaml::to_string(&json!({ &name: value }));
        refusals.push(
            Diagnostic::error(format!(
                "the cluster's CNI runs with another `{name}` than the inventory has"
            ))
            .at(cluster.addons.origins.get(name.as_str()).cloned())
            .hint(format!("pods would lose their network; set `{}`", line.trim_end())),
        );
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

/// An inventory of the cluster that has a control-plane node at `host`. `user` is only noted in it.
pub(crate) async fn describe_cluster(
    host: &str,
    user: Option<&str>,
    ui: &dyn Ui,
) -> Result<String> {
    let group = json!({ "hosts": { "first": {} } });
    let draft = json!({ "all": {
        "vars": { "kube_network_plugin": "none", "etcd_deployment_type": "kubeadm" },
        "hosts": { "first": { "ansible_host": host } },
        "children": { "kube_control_plane": group, "etcd": group, "kube_node": group },
    }});
    let project = Project::of_text(&yaml::to_string(&draft))?;
    let session = Session::open(&project, ui).await?;
    let survey = session.survey_data().await?;
    let (foreign, cluster) =
        (Foreign::look(&session.fleet(), &survey).await?, &survey.desired.cluster);

    let mut all = foreign.layout(cluster)?;
    let inventory = |all: &Value| yaml::to_string(&json!({ "all": all }));
    let required = foreign.network_settings();
    let mut found = foreign.settings(cluster, None);
    found.variables.extend(
        [required.required, required.optional]
            .iter()
            .filter_map(Value::as_object)
            .flat_map(Map::clone),
    );
    let advice = spec::advice(&spec::prepare(Inventory::from_yaml(&inventory(&all))?)?, &found);
    for variables in [advice.into(), json!({ "ansible_user": user })] {
        json_patch::merge(&mut all["vars"], &variables);
    }
    Ok(inventory(&all))
}
