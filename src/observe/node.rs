//! The one script that looks at a node, and the reading of its answer.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::*;
use crate::desired::{Component, Mode, Resource, Setup};
use crate::record::{RESTORED_PATH, RESTORING_PATH, REWRITTEN_PATH, SERVED_PATH, UPGRADE_PATH};
use crate::remote::{self, Script};
use crate::spec::{Cluster, Node};

pub(super) const PROBES: &str = include_str!("probes.sh");

/// The files whose state the planner needs.
pub fn paths(
    cluster: &Cluster,
    setup: &Setup,
    facts: &Facts,
) -> std::collections::BTreeSet<String> {
    let mut paths = setup.paths(cluster);
    paths.extend(
        setup
            .services()
            .flat_map(|service| &service.inputs)
            .filter(|input| !input.starts_with(&cluster.paths.bin_dir))
            .cloned(),
    );
    paths.extend(
        [SERVED_PATH, UPGRADE_PATH, REWRITTEN_PATH, RESTORING_PATH, RESTORED_PATH]
            .map(String::from),
    );
    paths.extend(facts.record.iter().flat_map(|record| record.owned.files.iter().cloned()));
    paths
}

pub(super) fn script(cluster: &Cluster, node: &Node, setup: &Setup, facts: &Facts) -> Script {
    let mut script = Script::for_node(cluster, node, PROBES);
    let (mut packages, mut archives, mut kubeadm) = (Vec::new(), Vec::new(), None);
    for resource in setup.resources() {
        match resource {
            Resource::Package(name) => packages.push(name),
            Resource::Images(archive) => archives.push(archive.digest.to_string()),
            Resource::Binaries(binaries) => {
                kubeadm = kubeadm.or((binaries.name == "kubeadm").then(|| binaries.source()));
                script.call("aside probe_receipt", [&binaries.name]);
            }
            Resource::Sysctl { key, .. } => {
                script.call("probe_sysctl", [key, &remote::sysctl_path(key)]);
            }
            Resource::Command(command) => {
                script.call("probe_guard", [&command.name, &command.unless]);
            }
            Resource::Service(service) => {
                script.call("aside probe_unit", [&service.name].into_iter().chain(&service.check));
            }
            Resource::Owner { path, user } => _ = script.call("probe_account", [path, user]),
            Resource::Directory { .. }
            | Resource::File(_)
            | Resource::Block { .. }
            | Resource::Pod(_) => {}
        }
    }
    for (name, command) in &setup.checks {
        script.call("aside probe_guard", [name, command]);
    }
    if !packages.is_empty() {
        script.call("aside probe_packages", packages);
    }
    if !archives.is_empty() {
        script.call("aside probe_images", archives);
    }
    if node.roles.etcd {
        script.code("probe_etcd_data").code("aside probe_etcd");
    }
    for component in setup.pods.keys() {
        script.call("probe_pod", [component.name()]);
        if *component != Component::Etcd {
            script.call("aside probe_health", [component.name()]);
        }
    }
    if let (Some(input), Some(kubeadm)) = (&setup.render, kubeadm) {
        script
            .render_input(input)
            .call("aside probe_manifests", [input.digest().to_string(), kubeadm.to_string()]);
    }
    script.call("probe_files", paths(cluster, setup, facts)).code("finish");
    script
}

pub(super) fn parse(answer: &str, facts: &Facts) -> Result<NodeState> {
    let mut state = NodeState::bare(UNIX_EPOCH);
    state.record = facts.record.clone();
    state.addresses = facts.addresses.iter().map(|(_, address)| address.ip()).collect();
    for line in remote::lines(answer) {
        // The line itself may hold a key, so an error names only its kind.
        state
            .take(&line)
            .with_context(|| format!("reading the node's answer about `{}`", line[0]))?;
    }
    if state.now == UNIX_EPOCH {
        bail!("the node's answer is cut short");
    }
    Ok(state)
}

impl NodeState {
    fn take(&mut self, line: &[&str]) -> Result<()> {
        let component = |name| Component::named(name).context("unknown component");
        match *line {
            ["now", now] => self.now = time(now)?,
            ["directory", path, meta] => {
                self.files
                    .insert(path.into(), FileState { metadata: metadata(meta)?, content: None });
            }
            ["file", path, meta, content] => {
                let content = Some(Contents::new(&remote::decode(content)?));
                self.files.insert(path.into(), FileState { metadata: metadata(meta)?, content });
            }
            ["large", path, meta, digest] => {
                let content = Some(Contents {
                    digest: digest.parse()?,
                    text: "(too large to show)\n".into(),
                });
                self.files.insert(path.into(), FileState { metadata: metadata(meta)?, content });
            }
            // A damaged receipt proves nothing, so its programs are installed again.
            ["receipt", name, source] => {
                let receipt = source
                    .parse()
                    .ok()
                    .map(|source| Receipt { source, programs: Default::default() });
                self.receipts.extend(receipt.map(|receipt| (name.into(), receipt)));
            }
            ["program", name, path, intact, meta] => {
                if let Some(receipt) = self.receipts.get_mut(name) {
                    let program =
                        Program { metadata: metadata(meta).ok(), intact: intact == "true" };
                    receipt.programs.insert(path.into(), program);
                }
            }
            ["images", archive] => _ = self.images.insert(archive.parse()?),
            ["package", name, "installed"] => _ = self.packages.insert(name.into()),
            ["sysctl", key, value] => {
                _ = self.sysctls.insert(key.into(), remote::decode_text(value)?)
            }
            ["account", path, user, group] => {
                _ = self.accounts.insert(path.into(), user.parse().ok().zip(group.parse().ok()))
            }
            ["satisfied", name] => _ = self.satisfied.insert(name.into()),
            ["failing", name] => self.units.entry(name.into()).or_default().failing = true,
            ["unit", name, property, value] => {
                let unit = self.units.entry(name.into()).or_default();
                match property {
                    "ActiveState" => unit.active = matches!(value, "active" | "reloading"),
                    "UnitFileState" => {
                        unit.enabled = matches!(
                            value,
                            "enabled" | "static" | "indirect" | "generated" | "alias"
                        )
                    }
                    "NeedDaemonReload" => unit.definition_changed = value == "yes",
                    "ExecMainStartTimestamp" => unit.started = unit_time(value).or(unit.started),
                    // Timers, sockets and mounts have no process.
                    "ActiveEnterTimestamp" => unit.started = unit.started.or(unit_time(value)),
                    "StateChangeTimestamp" => unit.loaded = unit_time(value),
                    _ => {}
                }
            }
            ["pod", name, started] => self.pods.extend(
                time(started).ok().map(|at| component(name).map(|pod| (pod, at))).transpose()?,
            ),
            ["healthy", name] => _ = self.healthy.insert(component(name)?),
            ["etcd-data"] => self.etcd_data = true,
            ["etcd", members, status] => {
                self.membership = Some(membership(members, status)?);
                self.etcd_status = etcd_status(status);
                self.healthy.insert(Component::Etcd);
            }
            ["rendering", "kept"] => self.rendering = Rendering::Kept(Manifests::new()),
            ["rendering", "fresh"] => self.rendering = Rendering::Fresh(Manifests::new()),
            ["refused", message] => {
                self.rendering = Rendering::Refused(remote::decode_text(message)?)
            }
            ["manifest", name, text] => {
                if let (Rendering::Kept(all) | Rendering::Fresh(all), Some(pod)) =
                    (&mut self.rendering, Component::named(name))
                {
                    all.insert(pod, remote::decode_text(text)?);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Seconds and microseconds since 1970.
fn time(text: &str) -> Result<SystemTime> {
    let (seconds, micros) = text.split_once('.').context("not a time")?;
    let since =
        Duration::from_secs(seconds.parse().unwrap_or(0)) + Duration::from_micros(micros.parse()?);
    UNIX_EPOCH.checked_add(since).context("not a time")
}

/// As in `Sat 2026-01-31 07:15:17.123456 UTC`.
fn unit_time(text: &str) -> Option<SystemTime> {
    humantime::parse_rfc3339_weak(text.split_once(' ')?.1.strip_suffix(" UTC")?).ok()
}

fn metadata(text: &str) -> Result<Metadata> {
    let [mode, user, group, modified] = text.split(' ').collect::<Vec<_>>()[..] else {
        bail!("not a file's metadata")
    };
    Ok(Metadata {
        mode: Mode(u32::from_str_radix(mode, 8)?),
        owner: (user.parse()?, group.parse()?),
        modified: time(modified)?,
    })
}

fn etcd_status(answer: &str) -> Option<EtcdStatus> {
    let status = &serde_json::from_str::<serde_json::Value>(answer).ok()?[0]["Status"];
    Some(EtcdStatus {
        version: status["version"].as_str()?.parse().ok()?,
        size: status["dbSize"].as_u64()?,
        in_use: status["dbSizeInUse"].as_u64()?,
        out_of_space: status["errors"].to_string().contains("NOSPACE"),
    })
}

fn membership(members: &str, status: &str) -> Result<Membership> {
    #[derive(Deserialize)]
    struct Listed {
        #[serde(rename = "ID")]
        id: u64,
        #[serde(default)]
        name: String,
        #[serde(rename = "peerURLs")]
        peer_urls: Vec<String>,
        #[serde(default, rename = "clientURLs")]
        client_urls: Vec<String>,
        #[serde(default, rename = "isLearner")]
        learner: bool,
    }

    let mut list: serde_json::Value = serde_json::from_str(members)?;
    let status: serde_json::Value = serde_json::from_str(status).unwrap_or_default();
    let member = |listed: Listed| Member {
        id: listed.id,
        name: listed.name,
        peer_url: listed.peer_urls.join(","),
        learner: listed.learner,
        started: !listed.client_urls.is_empty(),
    };
    Ok(Membership {
        cluster_id: list["header"]["cluster_id"].as_u64().context("no cluster ID")?,
        leader: status[0]["Status"]["leader"].as_u64().unwrap_or_default(),
        members: Vec::<Listed>::deserialize(list["members"].take())?
            .into_iter()
            .map(member)
            .collect(),
    })
}
