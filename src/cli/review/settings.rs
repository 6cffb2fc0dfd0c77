//! Compares Kubernetes' configuration documents as data, so that a flag, a volume or an audit rule
//! takes one line and can be recognized in another file.

use serde_json::{Map, Value};
use serde_saphyr::FlowSeq;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::k8s::yaml;

const AUDIT_POLICY: &str = "Policy";
pub const CLUSTER_CONFIGURATION: &str = "ClusterConfiguration";

/// Any other text is shown as a unified diff.
const KINDS: [&str; 6] = [
    "Pod",
    "InitConfiguration",
    CLUSTER_CONFIGURATION,
    "KubeletConfiguration",
    "KubeProxyConfiguration",
    AUDIT_POLICY,
];

/// A field or a list item that a document gains or loses.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Setting {
    /// A static pod's name, or else the document's kind.
    pub document: String,
    /// Of the field, or of the list that holds the item.
    pub path: String,
    pub is_item: bool,
    pub is_added: bool,
    pub value: Value,
}

impl Setting {
    /// The value on one line.
    pub fn text(&self) -> String {
        if !self.value.is_object() && !self.value.is_array() {
            return yaml::to_string(&self.value).trim_end().into();
        }
        let list = yaml::to_string(&FlowSeq([&self.value]));
        let item = list.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        item.unwrap_or(&list).into()
    }

    /// The flag's name with its dashes, if this is one.
    pub fn flag(&self) -> Option<&str> {
        self.value.as_str().filter(|text| self.is_item && text.starts_with("--"))?.split('=').next()
    }

    /// The flag, or else the last part of the path.
    pub fn name(&self) -> &str {
        self.flag().or(self.path.rsplit('.').next()).unwrap_or_default()
    }
}

/// `None` unless both texts are documents of the same known kinds, and differ as data in values
/// that fit on a line.
pub fn changed(before: &str, after: &str) -> Option<Vec<Setting>> {
    let (after, before) = (documents(after)?, documents(before)?);
    let kinds = |documents: &[Value]| Vec::from_iter(documents.iter().map(|it| it["kind"].clone()));
    if kinds(&before) != kinds(&after) {
        return None;
    }
    let settings = Vec::from_iter(before.iter().zip(&after).flat_map(|(old, new)| diff(old, new)));
    let is_text = |setting: &Setting| setting.value.as_str().is_some_and(|it| it.contains('\n'));
    (!settings.is_empty() && !settings.iter().any(is_text)).then_some(settings)
}

/// The content of a new audit policy. No other new file is shown by default.
pub fn of_audit_policy(text: &str) -> Option<Vec<Setting>> {
    if !text.contains("audit.k8s.io/") {
        return None;
    }
    let [policy] = &documents(text)?[..] else { return None };
    let is_boilerplate = |setting: &Setting| matches!(&*setting.path, "apiVersion" | "kind");
    let mut settings = diff(&Map::new().into(), policy);
    settings.retain(|setting| !is_boilerplate(setting));
    (policy["kind"] == AUDIT_POLICY).then_some(settings)
}

/// Those that a ConfigMap holds as text are taken out of it, and follow it.
fn documents(text: &str) -> Option<Vec<Value>> {
    if !KINDS.iter().any(|kind| text.contains(&format!("kind: {kind}\n"))) {
        return None;
    }
    let is_known = |document: &Value| KINDS.iter().any(|kind| document["kind"] == *kind);
    let mut all: Vec<Value> = serde_saphyr::from_multiple(text).ok()?;
    let [config_map] = &mut all[..] else { return all.iter().all(is_known).then_some(all) };
    if config_map["kind"] != "ConfigMap" {
        return is_known(config_map).then_some(all);
    }
    let mut embedded = Vec::new();
    for value in config_map.get_mut("data")?.as_object_mut()?.values_mut() {
        if let Some(found) = value.as_str().and_then(documents) {
            embedded.extend(found);
            *value = Value::Null;
        }
    }
    (!embedded.is_empty()).then(|| [all, embedded].concat())
}

fn diff(before: &Value, after: &Value) -> Vec<Setting> {
    let name = if after["kind"] == "Pod" { &after["metadata"]["name"] } else { &after["kind"] };
    let mut diff = Diff { document: name.as_str().unwrap_or_default(), settings: Vec::new() };
    diff.values("", Some(before), Some(after));
    diff.settings
}

struct Diff<'a> {
    document: &'a str,
    settings: Vec<Setting>,
}

impl Diff<'_> {
    fn values(&mut self, path: &str, before: Option<&Value>, after: Option<&Value>) {
        use Value::{Array, Object};
        match (before, after) {
            _ if before == after => {}
            (Some(Object(before)), Some(Object(after))) => self.maps(path, before, after),
            (Some(Array(before)), Some(Array(after))) => self.lists(path, before, after),
            (None, Some(Array(after))) if !after.is_empty() => self.lists(path, &[], after),
            (Some(Array(before)), None) if !before.is_empty() => self.lists(path, before, &[]),
            _ => self.replace(path, false, before, after),
        }
    }

    fn maps(&mut self, path: &str, before: &Map<String, Value>, after: &Map<String, Value>) {
        for key in after.keys().chain(before.keys().filter(|key| !after.contains_key(*key))) {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            self.values(&path, before.get(key), after.get(key));
        }
    }

    /// Order matters in flags and audit rules, so an item that moves is removed and added.
    fn lists(&mut self, path: &str, before: &[Value], after: &[Value]) {
        if path == "spec.containers" && before.len() == after.len() {
            for (index, (before, after)) in before.iter().zip(after).enumerate() {
                self.values(&format!("{path}[{index}]"), Some(before), Some(after));
            }
            return;
        }
        for operation in capture_diff_slices(Algorithm::Myers, before, after) {
            let (tag, old, new) = operation.as_tag_tuple();
            if tag != DiffTag::Equal {
                self.replace(path, true, &before[old], &after[new]);
            }
        }
    }

    fn replace<'v, V>(&mut self, path: &str, is_item: bool, removed: V, added: V)
    where
        V: IntoIterator<Item = &'v Value>,
    {
        for (is_added, values) in [(false, removed), (true, added)] {
            self.settings.extend(values.into_iter().map(|value| Setting {
                document: self.document.into(),
                path: path.into(),
                is_item,
                is_added,
                value: value.clone(),
            }));
        }
    }
}
