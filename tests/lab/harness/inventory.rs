//! The lab's inventory as data, which scenarios edit.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::address;

#[derive(Clone)]
pub struct Inventory {
    all: Value,
}

impl Inventory {
    pub fn read(path: &Path) -> Self {
        let document: Value = serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        Self { all: document["all"].clone() }
    }

    /// Sets variables of `all`, a group or a host. A null removes one.
    pub fn set(&mut self, owner: &str, variables: Value) {
        let target = match owner {
            "all" => &mut self.all["vars"],
            _ if self.all["hosts"].get(owner).is_some() => &mut self.all["hosts"][owner],
            _ => &mut self.all["children"][owner]["vars"],
        };
        json_patch::merge(target, &variables);
    }

    pub fn add(&mut self, host: &str, groups: &[&str]) {
        self.all["hosts"][host] = json!({ "ansible_host": address(host), "ip": address(host) });
        for group in groups {
            self.all["children"][group]["hosts"][host] = Value::Null;
        }
    }

    pub fn variable(&self, name: &str) -> &Value {
        &self.all["vars"][name]
    }

    pub fn variables_where(&self, is_wanted: impl Fn(&str) -> bool) -> Value {
        let wanted = entries(&self.all["vars"]).filter(|(name, _)| is_wanted(name));
        wanted.map(|(name, value)| (name, value.clone())).collect()
    }

    pub fn replace(&mut self, variable: &str, value: Value) {
        self.all["vars"][variable] = value;
    }

    pub fn remove(&mut self, host: &str) {
        let removal = json!({ "hosts": { host: null } });
        json_patch::merge(&mut self.all, &removal);
        for group in self.all["children"].as_object_mut().unwrap().values_mut() {
            json_patch::merge(group, &removal);
        }
    }

    pub fn drop_archive(&mut self, url: &str) {
        for owner in ["/vars", "/children/kube_control_plane/vars"] {
            let archives = self.all.pointer_mut(&format!("{owner}/containerd_image_archives"));
            archives.unwrap().as_array_mut().unwrap().retain(|archive| archive["url"] != url);
        }
    }

    pub fn empty(&mut self, group: &str) {
        self.all["children"][group]["hosts"] = json!({});
    }

    pub fn members(&self, group: &str) -> Vec<String> {
        entries(&self.all["children"][group]["hosts"]).map(|(name, _)| name.clone()).collect()
    }

    pub fn members_of_any(&self, groups: &[&str]) -> Vec<String> {
        let mut hosts: Vec<_> = groups.iter().flat_map(|group| self.members(group)).collect();
        hosts.sort();
        hosts.dedup();
        hosts
    }

    pub fn reverse_hosts(&mut self) {
        let reverse = |map: &mut Value| {
            let reversed = entries(map).rev().map(|(key, value)| (key.clone(), value.clone()));
            *map = Map::from_iter(reversed).into();
        };
        reverse(&mut self.all["hosts"]);
        for group in self.all["children"].as_object_mut().unwrap().values_mut() {
            reverse(&mut group["hosts"]);
        }
    }

    pub fn write_json(&self, dir: &Path) -> PathBuf {
        write(dir.join("inventory.json"), &format!("{:#}\n", json!({ "all": self.all })))
    }

    /// As kubespray's sample is laid out.
    pub fn write_ini(&self, dir: &Path) -> PathBuf {
        let variables = |group: &str, values: &Value| {
            let path = dir.join(format!("group_vars/{group}.yml"));
            write(path, &serde_saphyr::to_string(values).unwrap());
        };
        variables("all", &self.all["vars"]);
        let mut lines = vec!["[all]".to_owned()];
        for (host, values) in entries(&self.all["hosts"]) {
            let pairs = entries(values).map(|(key, value)| format!(" {key}={value}"));
            lines.push(format!("{host}{}", String::from_iter(pairs)));
        }
        for (name, group) in entries(&self.all["children"]) {
            lines.push(format!("\n[{name}]"));
            lines.extend(self.members(name));
            if let Some(values) = group.get("vars") {
                variables(name, values);
            }
        }
        write(dir.join("inventory.ini"), &(lines.join("\n") + "\n"))
    }
}

fn entries(map: &Value) -> impl DoubleEndedIterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// Replaces the file in one go, as `watch` may be reading it.
fn write(path: PathBuf, text: &str) -> PathBuf {
    let draft = path.with_extension("draft");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&draft, text).unwrap();
    fs::rename(draft, &path).unwrap();
    path
}
