//! Readiness rules, checked as upstream's schema and webhook would.

use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::k8s::yaml;
use crate::model::{Condition, Enforcement, Operator, Probe, Readiness, Rule};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, DNS_NAME, LABEL_KEY, LABEL_VALUE};

/// Conditions owned by kubelet or the node controller, which would overwrite a check's result.
const KUBERNETES_OWN: [&str; 5] =
    ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"];

pub fn read(settings: Settings) -> Readiness {
    let variable = &var::node_readiness_rules;
    let refuse =
        |problem: String| settings.refuse(variable, problem, "docs/readiness.md has the format");
    let mut rules = Vec::new();
    for (index, item) in settings.value::<Vec<Value>>(variable).into_iter().enumerate() {
        let place = item.as_str().map_or(format!("item {}", index + 1), String::from);
        let found = match &item {
            Value::String(path) => from_file(settings, path),
            _ => parse(item).map(|rule| vec![rule]),
        };
        match found {
            Ok(found) => rules.extend(found),
            Err(error) => refuse(format!("has an error in {place}: {error:#}")),
        }
    }
    rules.sort_by(|a, b| a.name.cmp(&b.name));
    for (index, rule) in rules.iter().enumerate() {
        rules[..index].iter().filter_map(|earlier| clash(earlier, rule)).for_each(refuse);
    }
    Readiness { rules, by_controller: settings.is_on(&var::node_readiness_controller_enabled) }
}

fn from_file(settings: Settings, path: &str) -> Result<Vec<Rule>> {
    let text = crate::inventory::read_text(&super::addons::inventory_dir(settings).join(path))?;
    let rule = |mut object: Value| {
        ensure!(object["kind"] == "NodeReadinessRule", "an object is not a NodeReadinessRule");
        let mut spec = object["spec"].take();
        let fields = spec.as_object_mut().context("a rule has no `spec`")?;
        fields.insert("name".into(), object["metadata"]["name"].take());
        parse(spec)
    };
    yaml::objects(&text)?.into_iter().map(rule).collect()
}

fn parse(fields: Value) -> Result<Rule> {
    let rule: Rule = serde_json::from_value(fields)?;
    let Rule { name, conditions, taint, node_selector: selector, .. } = &rule;
    ensure!(
        DNS_NAME.matches(name) && *name == name.to_lowercase(),
        "the name {name:?} is not a lowercase DNS name"
    );
    ensure!(
        taint.key.starts_with("readiness.k8s.io/") && LABEL_KEY.matches(&taint.key),
        "the taint's key must be `readiness.k8s.io/` and a name, not {:?}",
        taint.key
    );
    var::Kind::Taint
        .normalise(&taint.to_string().into())
        .map_err(|mismatch| anyhow::anyhow!("the taint {}", mismatch.problem))?;
    ensure!((1..=32).contains(&conditions.len()), "a rule needs 1 to 32 conditions");
    for (index, condition) in conditions.iter().enumerate() {
        let is_repeated = conditions[..index].iter().any(|it| it.r#type == condition.r#type);
        ensure!(!is_repeated, "the condition {} is listed twice", condition.r#type);
        check(condition, rule.enforcement_mode)?;
    }
    ensure!(
        selector.keys().next().is_some(),
        "it has no `nodeSelector`; for all nodes, match the label kubernetes.io/os: linux"
    );
    let listed = selector.match_expressions.iter().flat_map(|it| &it.values);
    ensure!(
        selector.keys().all(|key| LABEL_KEY.matches(key))
            && selector.match_labels.values().chain(listed).all(|value| LABEL_VALUE.matches(value)),
        "the selector has an invalid label key or value"
    );
    for requirement in &selector.match_expressions {
        let takes_values = matches!(requirement.operator, Operator::In | Operator::NotIn);
        ensure!(
            takes_values != requirement.values.is_empty(),
            "`In` and `NotIn` need values, and the other operators take none"
        );
    }
    Ok(rule)
}

fn check(condition: &Condition, mode: Enforcement) -> Result<()> {
    let name = &condition.r#type;
    ensure!(LABEL_KEY.matches(name), "{name:?} is not a valid condition type");
    ensure!(
        condition.default_status.is_none() || mode == Enforcement::Continuous,
        "`defaultStatus` would permanently open a bootstrap-only gate before any check has run"
    );
    match &condition.check {
        Some(_) if KUBERNETES_OWN.contains(&name.as_str()) => {
            bail!("Kubernetes sets {name} itself, so it cannot have a check")
        }
        Some(Probe::Http(url)) => ensure!(
            url::Url::parse(url).is_ok_and(|url| is_local(&url)),
            "the check of {name} must be an http:// URL on localhost; for any other, write a command"
        ),
        Some(Probe::DaemonSet(id)) => ensure!(
            id.split_once('/').is_some_and(|(a, b)| DNS_NAME.matches(a) && DNS_NAME.matches(b)),
            "the check of {name} must name its DaemonSet as namespace/name"
        ),
        Some(Probe::Command(command)) => {
            ensure!(!command.trim().is_empty(), "the command of {name} is empty")
        }
        None => {}
    }
    Ok(())
}

fn is_local(url: &url::Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    url.scheme() == "http" && url.username().is_empty() && is_loopback
}

fn clash(one: &Rule, other: &Rule) -> Option<String> {
    if one.name == other.name {
        return Some(format!("has two rules named {}", one.name));
    }
    if !one.node_selector.overlaps(&other.node_selector) {
        return None;
    }
    let both = format!("has the rules {} and {}, which", one.name, other.name);
    if (&one.taint.key, &one.taint.effect) == (&other.taint.key, &other.taint.effect) {
        return Some(format!("{both} could manage the same taint on the same node"));
    }
    let differs = |a: &Condition, b: &Condition| {
        a.r#type == b.r#type && a.check.is_some() && b.check.is_some() && a.check != b.check
    };
    let shared = one.conditions.iter().find(|a| other.conditions.iter().any(|b| differs(a, b)))?;
    Some(format!("{both} check {} in different ways", shared.r#type))
}
