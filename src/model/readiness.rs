//! Readiness gates: NodeReadinessRules, and the checks that bootstrap adds to them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Taint;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Readiness {
    /// In the order of their names.
    pub rules: Vec<Rule>,
    /// Whether upstream's controller adds and removes the taints.
    pub by_controller: bool,
}

impl Readiness {
    pub fn enforced(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| !rule.dry_run)
    }
}

/// Serialised as upstream's `spec`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    #[serde(skip_serializing)]
    pub name: String,
    pub conditions: Vec<Condition>,
    pub enforcement_mode: Enforcement,
    pub taint: Taint,
    #[serde(default)]
    pub node_selector: Selector,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Enforcement {
    BootstrapOnly,
    Continuous,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Condition {
    pub r#type: String,
    pub required_status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_status: Option<Status>,
    /// Makes bootstrap set the condition: true while the check passes.
    #[serde(skip_serializing)]
    pub check: Option<Probe>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum Status {
    True,
    False,
    Unknown,
}

/// YAML reads `True` as a boolean unless it is in quotes.
impl TryFrom<serde_json::Value> for Status {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        match (value.as_bool(), value.as_str()) {
            (Some(holds), _) => Ok(holds.into()),
            (_, Some("True")) => Ok(Self::True),
            (_, Some("False")) => Ok(Self::False),
            (_, Some("Unknown")) => Ok(Self::Unknown),
            _ => Err(format!("the status must be True, False or Unknown, not {value}")),
        }
    }
}

impl From<bool> for Status {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Probe {
    Command(String),
    Http(String),
    /// `namespace/name`
    DaemonSet(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Selector {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.keys().all(|key| self.allows(key, labels.get(key)))
    }

    /// Whether any node could match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let unnamed = "\0".to_owned();
        let named = |selector: &'_ Self| -> Vec<String> {
            let listed = selector.match_expressions.iter().flat_map(|it| &it.values);
            selector.match_labels.values().chain(listed).cloned().collect()
        };
        let values = [named(self), named(other), vec![unnamed]].concat();
        self.keys().chain(other.keys()).all(|key| {
            let mut candidates = values.iter().map(Some).chain([None]);
            candidates.any(|value| self.allows(key, value) && other.allows(key, value))
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|it| &it.key))
    }

    fn allows(&self, key: &str, value: Option<&String>) -> bool {
        let holds = |Requirement { operator, values, .. }: &Requirement| match operator {
            Operator::In => value.is_some_and(|value| values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        };
        self.match_labels.get(key).is_none_or(|wanted| Some(wanted) == value)
            && self.match_expressions.iter().filter(|it| it.key == key).all(holds)
    }
}
