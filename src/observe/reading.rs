//! Parses the output of a node's probes into a [`NodeState`].

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use indicatif::HumanBytes;
use serde::Deserialize;
use serde_json::Value;

use super::logs;
use crate::desired::{Component, Mode};
use crate::remote;
use crate::state::*;

/// kubelet evicts pods below 10%; this is closer to where writes fail.
const MIN_FREE_PERCENT: u64 = 5;
/// A container is crash-looping after this many restarts, two of them within `RESTART_WINDOW`.
const MANY_RESTARTS: u64 = 3;
const RESTART_WINDOW: Duration = Duration::from_secs(15 * 60);

pub(super) struct Reading {
    state: NodeState,
    /// By unit or static pod.
    logs: BTreeMap<String, String>,
    /// The output of each failed health check.
    failures: BTreeMap<Component, String>,
    /// The restart count of a pod's newest container, and the start of the one before.
    restarts: BTreeMap<Component, (u64, SystemTime)>,
    file_systems: BTreeSet<String>,
}

impl Reading {
    pub fn new(state: NodeState) -> Self {
        let (logs, failures, restarts, file_systems) = Default::default();
        Self { state, logs, failures, restarts, file_systems }
    }

    /// A line may contain a private key, so an error names only its kind.
    pub fn take(&mut self, line: &[&str]) -> Result<()> {
        self.take_line(line).with_context(|| format!("malformed `{}` line", line[0]))
    }

    fn take_line(&mut self, line: &[&str]) -> Result<()> {
        let state = &mut self.state;
        let component = |name| Component::named(name).context("unknown component");
        let mut add_file = |path: &str, meta, content| {
            state.files.insert(path.into(), FileState { metadata: metadata(meta)?, content });
            Ok(())
        };
        match *line {
            ["directory", path, meta] => return add_file(path, meta, None),
            ["file", path, meta, size, content] => {
                ensure!(size == "0" || !content.is_empty(), "base64 printed nothing");
                return add_file(path, meta, Some(Contents::new(&remote::decode(content)?)));
            }
            ["large", path, meta, digest] => {
                return add_file(path, meta, Some(Contents::unread(digest.parse()?)));
            }
            ["block", path, digest] => state.note_block(path, digest.parse()?),
            ["now", now] => state.now = time(now)?,
            // A corrupt receipt is ignored, so its binaries are reinstalled.
            ["receipt", name, source] => {
                let receipt = |source| (name.into(), Receipt { source, programs: BTreeMap::new() });
                state.receipts.extend(source.parse().map(receipt));
            }
            ["program", name, path, intact, meta] => {
                if let Some(receipt) = state.receipts.get_mut(name) {
                    let program =
                        Program { metadata: metadata(meta).ok(), intact: intact == "true" };
                    receipt.programs.insert(path.into(), program);
                }
            }
            ["images", archive, "present"] => _ = state.images.insert(archive.parse()?),
            ["package", name, "installed"] => _ = state.packages.insert(name.into()),
            ["sysctl", key, value] => {
                _ = state.sysctls.insert(key.into(), remote::decode_text(value)?)
            }
            ["account", path, user, group] => {
                _ = state.accounts.insert(path.into(), user.parse().ok().zip(group.parse().ok()))
            }
            ["guard", name, "yes"] => _ = state.satisfied.insert(name.into()),
            ["failing", name] => state.units.entry(name.into()).or_default().failing = true,
            ["unit", name, property, value] => {
                state.units.entry(name.into()).or_default().take(property, value)
            }
            ["pod", _, "absent"] => {}
            ["pod", name, started] => _ = state.pods.insert(component(name)?, time(started)?),
            ["containers", name, logs] => {
                self.restarts.extend(Some(component(name)?).zip(restarts(logs)))
            }
            ["health", name, "yes"] => _ = state.healthy.insert(component(name)?),
            ["health", name, "no", cause] => {
                _ = self.failures.insert(component(name)?, remote::decode_text(cause)?)
            }
            ["log", name, text] => _ = self.logs.insert(name.into(), remote::decode_text(text)?),
            ["etcd-data", found] => state.etcd_data = found == "present",
            ["etcd", list, status] => self.take_etcd(list, status),
            ["disk", path, id, counts] if self.file_systems.insert(id.into()) => {
                low_space(counts).into_iter().for_each(|it| state.note(Part::Disk(path.into()), it))
            }
            ["rendering", "kept"] => state.rendering = Rendering::Kept(Manifests::new()),
            ["rendering", "fresh"] => state.rendering = Rendering::Fresh(Manifests::new()),
            ["rendering", "refused", message] => {
                state.rendering = Rendering::Refused(remote::decode_text(message)?)
            }
            ["manifest", name, text] => {
                if let (Rendering::Kept(all) | Rendering::Fresh(all), Some(pod)) =
                    (&mut state.rendering, Component::named(name))
                {
                    ensure!(!text.is_empty(), "it is empty");
                    all.insert(pod, remote::decode_text(text)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Without a member list etcd is unhealthy, not unknown: a plan may have to repair it.
    fn take_etcd(&mut self, list: &str, status: &str) {
        let Ok((own, mut membership)) = members(list) else {
            self.failures.insert(Component::Etcd, "Error: etcdctl printed no members".into());
            return;
        };
        let report = &serde_json::from_str::<Value>(status).unwrap_or_default()[0]["Status"];
        membership.leader = report["leader"].as_u64().unwrap_or_default();
        self.state.membership = Some(membership);
        self.state.etcd_status = etcd_status(status);
        self.state.healthy.insert(Component::Etcd);
        let alarms = crate::k8s::object::items(&report["errors"]).filter_map(Value::as_str);
        for alarm in alarms.filter(|alarm| alarm.contains("CORRUPT")) {
            if alarm.split_whitespace().any(|word| word == format!("memberID:{own}")) {
                self.state.note(Part::EtcdData, CORRUPT_ALARM);
            } else {
                self.state.note(Part::EtcdAlarm, alarm.trim());
            }
        }
    }

    /// Attaches a cause to each failure, once all logs are read. For a failed health check, the
    /// first of these wins:
    ///
    /// - Data corruption in etcd's log.
    /// - A fatal error in the component's log, or else in the check's output.
    /// - The last line of the check's output, or else of the log.
    pub fn conclude(self) -> NodeState {
        let Self { mut state, logs, failures, restarts, .. } = self;
        let log = |name: &str| logs.get(name).map_or("", String::as_str);
        let unhealthy = state.units.iter().filter(|(_, unit)| !unit.active || unit.failing);
        for name in Vec::from_iter(unhealthy.map(|(name, _)| name.clone())) {
            if let Some(cause) = logs::cause(log(&name)).or_else(|| logs::last_line(log(&name))) {
                state.note(Part::Unit(name), cause);
            }
        }
        for (component, check) in failures {
            let log = log(component.name());
            let has_data = component == Component::Etcd && state.etcd_data;
            if let Some(damage) = logs::etcd_damage(log).filter(|_| has_data) {
                state.note(Part::EtcdData, damage);
            } else if let Some(cause) = logs::cause(log).or_else(|| logs::cause(&check)) {
                state.note(Part::Component(component), cause);
            } else if let Some(cause) = logs::last_line(&check).or_else(|| logs::last_line(log)) {
                state.note(Part::Component(component), cause);
            }
        }
        for (component, (count, earlier)) in restarts {
            if count >= MANY_RESTARTS && earlier + RESTART_WINDOW > state.now {
                state.note(Part::Restarts(component), format!("{count} restarts"));
            }
        }
        state
    }
}

impl Unit {
    fn take(&mut self, property: &str, value: &str) {
        match property {
            "ActiveState" => self.active = matches!(value, "active" | "reloading"),
            "UnitFileState" => {
                self.enabled =
                    matches!(value, "enabled" | "static" | "indirect" | "generated" | "alias")
            }
            "NeedDaemonReload" => self.definition_changed = value == "yes",
            "ExecMainStartTimestamp" => self.started = unit_time(value).or(self.started),
            // Timers, sockets and mounts have no process.
            "ActiveEnterTimestamp" => self.started = self.started.or(unit_time(value)),
            "StateChangeTimestamp" => self.loaded = unit_time(value),
            _ => {}
        }
    }
}

/// From the `BIRTH_TIME:PATH` of each container log: the restart count, and when the previous
/// container started. `None` unless the two newest logs belong to one pod.
fn restarts(logs: &str) -> Option<(u64, SystemTime)> {
    let log = |word: &str| {
        let (born, path) = word.split_once(':')?;
        let (pod, number) = path.strip_suffix(".log")?.rsplit_once('/')?;
        Some((born.parse::<u64>().ok()?, number.parse::<u64>().ok()?, pod.to_owned()))
    };
    let mut logs = Vec::from_iter(logs.split_whitespace().filter_map(log));
    logs.sort();
    let [.., (earlier, _, pod), (_, count, same)] = &logs[..] else { return None };
    UNIX_EPOCH
        .checked_add(Duration::from_secs(*earlier))
        .filter(|_| pod == same)
        .map(|at| (*count, at))
}

/// `counts` is free blocks, total blocks, block size, free inodes and total inodes.
fn low_space(counts: &str) -> Option<String> {
    let counts = Vec::from_iter(counts.split(' ').filter_map(|it| it.parse::<u64>().ok()));
    let [free, blocks, size, free_inodes, inodes] = counts[..] else { return None };
    let is_short = |free: u64, all: u64| free < all / 100 * MIN_FREE_PERCENT;
    if is_short(free, blocks) {
        let [free, all] = [free, blocks].map(|count| HumanBytes(count.saturating_mul(size)));
        return Some(format!("{free} of {all} are free"));
    }
    is_short(free_inodes, inodes).then(|| format!("{free_inodes} of {inodes} inodes are free"))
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

/// From the JSON of `etcdctl endpoint status`.
fn etcd_status(answer: &str) -> Option<EtcdStatus> {
    let status = &serde_json::from_str::<Value>(answer).ok()?[0]["Status"];
    Some(EtcdStatus {
        version: status["version"].as_str()?.parse().ok()?,
        size: status["dbSize"].as_u64()?,
        in_use: status["dbSizeInUse"].as_u64()?,
        out_of_space: status["errors"].to_string().contains("NOSPACE"),
    })
}

/// From the JSON of `etcdctl member list`: the ID of the member that answered, and all members. The
/// leader is not in there.
pub(crate) fn members(answer: &str) -> Result<(u64, Membership)> {
    #[derive(Deserialize)]
    struct List {
        header: Header,
        members: Vec<Listed>,
    }
    #[derive(Deserialize)]
    struct Header {
        cluster_id: u64,
        member_id: u64,
    }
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
    let List { header, members } =
        serde_json::from_str(answer).context("etcdctl printed no members")?;
    let member = |listed: Listed| Member {
        id: listed.id,
        name: listed.name,
        peer_url: listed.peer_urls.join(","),
        learner: listed.learner,
        started: !listed.client_urls.is_empty(),
    };
    let members = members.into_iter().map(member).collect();
    Ok((header.member_id, Membership { cluster_id: header.cluster_id, leader: 0, members }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restarts_count_within_one_pod() {
        let at = |seconds| UNIX_EPOCH + Duration::from_secs(seconds);
        assert_eq!(restarts("20:/a/c/10.log 10:/a/c/9.log "), Some((10, at(10))));
        assert_eq!(restarts("10:/old/c/9.log 20:/new/c/0.log "), None);
    }

    #[test]
    fn a_disk_is_full_of_bytes_or_of_inodes() {
        assert_eq!(low_space("500 1000 4096 0 0"), None);
        assert_eq!(low_space("1 1024 4096 9 10").unwrap(), "4.00 KiB of 4.00 MiB are free");
        assert_eq!(low_space("500 1000 4096 2 1000").unwrap(), "2 of 1000 inodes are free");
    }
}
