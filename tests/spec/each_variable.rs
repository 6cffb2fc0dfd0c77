//! None of kubespray's variables is dropped in silence.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Mutex;

use bootstrap::base::digest::Digest;
use bootstrap::desired::{Desired, RoleCatalog};
use bootstrap::spec;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::support::*;

#[derive(Deserialize)]
struct Cases {
    /// Each is a pattern of names, and the variables that turn their feature on.
    features: Vec<(Names, Map<String, Value>)>,
    /// Each is a pattern of names, and a value for them where none follows from the default.
    values: Vec<(Names, Value)>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct Names(Regex);

impl From<String> for Names {
    fn from(pattern: String) -> Self {
        Self(Regex::new(&format!("^({pattern})$")).unwrap())
    }
}

/// What an inventory gives: its messages, and a digest of all that a plan would be made from.
fn outcome(variables: &Map<String, Value>) -> (String, Option<Digest>) {
    let lines = variables.iter().map(|(name, value)| format!("{name}: {value}\n"));
    let base = if variables.contains_key("test_one_node") { SINGLE } else { STACKED };
    let base = &edit(base, "enable_nodelocaldns: false", "");
    let text = with(base, &String::from_iter(lines));
    let inventory = inventory(&text);
    let said = spec::validate(&inventory).diagnostics.to_string();
    let mut machines = bare(base);
    for (index, facts) in machines.values_mut().enumerate() {
        facts
            .addresses
            .push(("eth0".into(), format!("2001:db8::{}/64", index + 1).parse().unwrap()));
        if variables.contains_key("test_old_os") {
            facts.os_version = "9".into();
        }
        facts.default_addresses.push(facts.addresses[2].1.ip());
        facts.system.features.extend(["selinux", "firewalld", "fapolicyd"].map(String::from));
    }
    let mut cluster = match spec::cluster(&inventory, &machines) {
        Ok(cluster) => cluster,
        Err(errors) => return (errors.to_string(), None),
    };
    let addons = match RoleCatalog::built_in().addons_of(&cluster) {
        Ok(addons) => addons,
        Err(errors) => return (errors.to_string(), None),
    };
    cluster.digest = Digest::of("");
    // As if upstream had published the checksum of any release.
    for machine in cluster.nodes.values_mut().filter_map(|node| node.machine.as_mut()) {
        let known = machine.supply.unpinned.values().map(|it| (it.release.clone(), Digest::of("")));
        let known = known.collect();
        machine.artifacts.extend(machine.supply.pin(&known));
    }
    let Desired { mut cluster, setups, bundles, .. } = Desired::new(cluster).unwrap();
    // These hold variables as they were given, which is no evidence that anything reads them.
    cluster.addons.variables.retain(|name, _| name.starts_with('<'));
    (cluster.addons.origins, cluster.network.origins) = Default::default();
    cluster.dns.settings.clear();
    let targets = spec::targets(&inventory, &spec::Login::default());
    let all = format!("{cluster:?} {setups:?} {bundles:?} {addons:?} {targets:?}");
    (said, Some(Digest::of(all)))
}

fn other_values(name: &str, default: &Value, cases: &Cases, schema: &Value) -> Vec<Value> {
    let listed = cases.values.iter().filter(|(names, _)| names.0.is_match(name));
    let mut values = Vec::from_iter(listed.map(|(_, value)| value.clone()));
    let form = &schema["anyOf"][0];
    match default {
        Value::Bool(on) => values.push((!on).into()),
        Value::Number(number) => values.extend(number.as_i64().map(|it| (it + 1).into())),
        _ if form["type"] == "boolean" => values.extend([true.into(), false.into()]),
        _ if form["type"] == "integer" => {
            values.push((form["minimum"].as_i64().unwrap() + 7).into())
        }
        _ => values.extend(form["enum"].as_array().into_iter().flatten().cloned()),
    }
    values.extend(["other", "/opt/other", "77", "10.77.0.0/16"].map(Value::from));
    values.extend([json!(["other"]), json!({ "other": "1" }), json!([{ "key": "other" }])]);
    values.retain(|value| value != default);
    values
}

/// The names in the reference's last table, each of whose rows starts with the reason.
fn listed_as_without_effect() -> BTreeSet<String> {
    let page = spec::reference();
    let (_, table) = page.split_once("### Without effect").unwrap();
    let rows = table.lines().filter_map(|row| row.strip_prefix("| ")?.split_once(" | `"));
    let names = rows.inspect(|(reason, _)| assert!(reason.len() > 20, "{reason}"));
    names
        .flat_map(|(_, names)| names.trim_end_matches("` |").split("`, `"))
        .map(String::from)
        .collect()
}

#[test]
fn each_changes_what_is_desired_or_is_named() {
    let Some(table) = upstream("kubespray-variables.tsv") else { return };
    let table = fs::read_to_string(table).unwrap();
    let cases: Cases = serde_saphyr::from_str(include_str!("each_variable.yaml")).unwrap();
    let (schema, silent) = (spec::variables_schema(), listed_as_without_effect());
    let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
    let rows = Vec::from_iter(rows.filter(|row| !silent.contains(row[0])));

    let baselines = Mutex::new(BTreeMap::new());
    let baseline = |variables: &Map<String, Value>| {
        let mut known = baselines.lock().unwrap();
        known.entry(json!(variables).to_string()).or_insert_with(|| outcome(variables)).clone()
    };
    let is_dropped = |row: &&Vec<&str>| {
        let (name, default) = (row[0], serde_json::from_str(row[1]).unwrap_or_default());
        let features = cases.features.iter().filter(|(names, _)| names.0.is_match(name));
        let mut variables = Map::from_iter(features.flat_map(|(_, it)| it.clone()));
        variables.remove(name);
        let (said, before) = baseline(&variables);
        assert!(
            before.is_some() || said.contains(name),
            "the feature of {name} is refused: {said}"
        );
        let mistyped = Regex::new(&format!(
            "`{name}[^`]*` (must be|has an? (unknown|invalid)|lacks|is not a)"
        ))
        .unwrap();
        !other_values(name, &default, &cases, &schema["properties"][name]).into_iter().any(
            |value| {
                variables.insert(name.into(), value);
                let (now_said, after) = outcome(&variables);
                let is_named = now_said.matches(name).count() > said.matches(name).count();
                (after.is_some() && after != before) || (is_named && !mistyped.is_match(&now_said))
            },
        )
    };
    let dropped = std::thread::scope(|scope| {
        let check = |part: &'_ [Vec<&str>]| {
            Vec::from_iter(part.iter().filter(is_dropped).map(|row| row[0].to_owned()))
        };
        let jobs = Vec::from_iter(
            rows.chunks(rows.len().div_ceil(4)).map(|part| scope.spawn(move || check(part))),
        );
        Vec::from_iter(jobs.into_iter().flat_map(|job| job.join().unwrap()))
    });
    assert!(
        dropped.is_empty(),
        "{} of {} are dropped: {}",
        dropped.len(),
        rows.len(),
        dropped.join(" ")
    );
}
