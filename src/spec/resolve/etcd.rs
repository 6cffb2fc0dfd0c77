//! etcd's topology and tuning.

use std::collections::BTreeMap;

use super::etcd_flags;
use super::live::Live;
use super::versions::Versions;
use crate::model::{Etcd, Snapshots};
use crate::spec::reader::Settings;
use crate::spec::variables::{self as var, Sink};

pub fn read(settings: Settings, live: &Live, versions: &Versions) -> Etcd {
    let names = [&var::etcd_cert_alt_names, &var::etcd_cert_alt_ips];
    let metrics_port = settings.get(&var::etcd_metrics_port);
    if matches!(metrics_port, Some(2379 | 2380)) {
        settings.refuse(&var::etcd_metrics_port, "is a port that etcd itself uses", "write 2381");
    }
    let (stacked, mut flags) = (is_stacked(settings), flags(settings));
    etcd_flags::normalise(&mut flags, versions, stacked);
    etcd_flags::check(settings, live, &flags, versions, stacked);
    Etcd {
        stacked,
        version: versions.etcd.clone(),
        goal: versions.etcd_goal.clone(),
        extra_names: names
            .into_iter()
            .flat_map(|names| settings.value::<Vec<String>>(names))
            .collect(),
        flags,
        metrics_port,
        snapshots: snapshots(settings),
    }
}

fn snapshots(settings: Settings) -> Option<Snapshots> {
    let dir = format!("{}/etcd-snapshots", settings.text(&var::etcd_backup_prefix));
    let keep: i64 = settings.value(&var::etcd_backup_retention_count);
    let calendar = settings.get(&var::etcd_backup_systemd_calendar)?;
    if keep == 0 {
        let (problem, hint) = ("is 0, which keeps no snapshots", "write 1 or more, or -1 for all");
        settings.refuse(&var::etcd_backup_retention_count, problem, hint);
    }
    Some(Snapshots { calendar, folder: dir, keep: keep.try_into().ok() })
}

pub fn is_stacked(settings: Settings) -> bool {
    let is_stacked = crate::spec::node_names::is_stacked(settings);
    let kind = settings.get::<String>(&var::etcd_deployment_type);
    if let Some(other) = kind.filter(|kind| !is_stacked && kind != "host") {
        settings.refuse(
            &var::etcd_deployment_type,
            format!("is {other:?}, which is not supported"),
            "set `etcd_deployment_type: host` for a systemd service, or `kubeadm` for static pods",
        );
    }
    is_stacked
}

fn flags(settings: Settings) -> BTreeMap<String, String> {
    let mut flags: BTreeMap<_, _> = settings.flags(Sink::Etcd).collect();
    for (name, value) in settings.value::<BTreeMap<String, String>>(&var::etcd_extra_vars) {
        let flag = match name.strip_prefix("ETCD_") {
            Some(rest) => rest.to_lowercase().replace('_', "-"),
            None => name.clone(),
        };
        if flag.contains(|letter: char| letter.is_uppercase()) || !var::FLAG.matches(&flag) {
            let problem = format!("contains {name}, which is not an etcd flag");
            settings.refuse(
                &var::etcd_extra_vars,
                problem,
                "write `ETCD_SOME_FLAG` or `some-flag`",
            );
        } else if is_managed(&flag) {
            settings.refuse(
                &var::etcd_extra_vars,
                format!("sets {name}, but member names, URLs, data and certificates are managed"),
                "remove it; see `etcd_metrics_port`, `etcd_data_dir` and `etcd_cert_alt_names`",
            );
        }
        flags.insert(flag, value);
    }
    flags
}

fn is_managed(flag: &str) -> bool {
    matches!(flag, "name" | "data-dir" | "config-file" | "force-new-cluster")
        || flag.starts_with("initial-cluster")
        || ["-urls", "cert-file", "key-file", "ca-file", "cert-auth"]
            .iter()
            .any(|end| flag.ends_with(end))
}
