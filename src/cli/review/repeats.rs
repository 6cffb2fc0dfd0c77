//! Shows a setting once. kubeadm's configuration repeats the static pod manifests, and the
//! ConfigMaps repeat files on the nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::{Value, json};

use super::Step;
use super::change::{Change, Repeats};
use super::settings::{CLUSTER_CONFIGURATION, Setting};

/// Where ClusterConfiguration has the settings of each static pod.
const PODS: [(&str, &str); 4] = [
    ("apiServer", "kube-apiserver"),
    ("controllerManager", "kube-controller-manager"),
    ("scheduler", "kube-scheduler"),
    ("etcd.local", "etcd"),
];

/// In each change, replaces the settings that another file shows with a reference to that file.
pub fn fold(steps: &mut [Step]) {
    let mut folded = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        for (position, change) in step.changes.iter().enumerate() {
            let shorter = without_repeats(change, step.node.as_deref(), steps);
            folded.extend(shorter.map(|change| (index, position, change)));
        }
    }
    for (index, position, change) in folded {
        steps[index].changes[position] = Rc::new(change);
    }
}

/// `node` is `None` for an object. The cases:
///
/// - kubeadm's file repeats a setting if a manifest of the same node changes by it.
/// - A ConfigMap repeats a setting if a manifest or another file changes by it on every node on
///   which that file changes. Where nodes differ, a reference would not say which one is meant.
/// - Anything else stays.
fn without_repeats(change: &Change, node: Option<&str>, steps: &[Step]) -> Option<Change> {
    let settings = change.settings.as_ref()?;
    if node.is_some() && settings.iter().all(|it| it.document != CLUSTER_CONFIGURATION) {
        return None;
    }
    let files = files(steps, node);
    let file_with = |wanted: &[Setting]| {
        let has_all = |shown: &&[Setting]| wanted.iter().all(|setting| shown.contains(setting));
        files.iter().find(|(_, versions)| versions.iter().all(has_all)).map(|(path, _)| *path)
    };
    let (mut own, mut repeats) = (Vec::new(), Repeats { count: 0, files: BTreeSet::new() });
    for setting in settings {
        let manifest = in_manifest(setting).and_then(|rendered| file_with(&rendered));
        let copy = || file_with(std::slice::from_ref(setting)).filter(|_| node.is_none());
        match manifest.or_else(copy) {
            Some(path) => {
                repeats.count += 1;
                repeats.files.insert(path.rsplit('/').next().unwrap_or(path).into());
            }
            None => own.push(setting.clone()),
        }
    }
    (repeats.count > 0).then(|| Change {
        settings: Some(own),
        repeats: Some(repeats),
        ..change.clone()
    })
}

/// By path, the settings by which a file changes on `node`, or else on each node.
fn files<'a>(steps: &'a [Step], node: Option<&str>) -> BTreeMap<&'a str, Vec<&'a [Setting]>> {
    let is_chosen =
        |step: &&Step| step.node.as_deref().is_some_and(|it| node.is_none_or(|node| node == it));
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for change in steps.iter().filter(is_chosen).flat_map(|step| &step.changes) {
        if let Some(settings) = &change.settings {
            files.entry(&*change.target).or_default().push(&settings[..]);
        }
    }
    files
}

/// What kubeadm renders for an item of `extraArgs`, `extraEnvs` or `extraVolumes`.
fn in_manifest(setting: &Setting) -> Option<Vec<Setting>> {
    let Setting { document, path, value, .. } = setting;
    let (section, list) = path.rsplit_once('.').filter(|_| document == CLUSTER_CONFIGURATION)?;
    let (_, pod) = PODS.iter().find(|(name, _)| *name == section)?;
    let item = |path: &str, value: Value| Setting {
        document: (*pod).into(),
        path: path.into(),
        value,
        ..*setting
    };
    Some(match list {
        "extraArgs" => {
            let flag = format!("--{}={}", value["name"].as_str()?, value["value"].as_str()?);
            vec![item("spec.containers[0].command", flag.into())]
        }
        "extraEnvs" => vec![item("spec.containers[0].env", value.clone())],
        "extraVolumes" => {
            let name = &value["name"];
            let mut mount = json!({ "mountPath": value["mountPath"], "name": name });
            if value["readOnly"] == true {
                mount["readOnly"] = true.into();
            }
            let path_type = value["pathType"].as_str().unwrap_or_default();
            let host_path = json!({ "path": value["hostPath"], "type": path_type });
            vec![
                item("spec.containers[0].volumeMounts", mount),
                item("spec.volumes", json!({ "hostPath": host_path, "name": name })),
            ]
        }
        _ => return None,
    })
}
