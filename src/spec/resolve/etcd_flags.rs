//! The flags that etcd has renamed between releases.

use std::collections::BTreeMap;

use super::live::Live;
use super::versions::Versions;
use crate::model::compatibility::{EtcdLine, KubernetesLine};
use crate::spec::reader::Settings;
use crate::spec::variables as var;

const GATES: &str = "feature-gates";
const CHECK_GATE: &str = "InitialCorruptCheck";
const OLD_CHECK: &str = "experimental-initial-corrupt-check";
const INTERVAL: &str = "watch-progress-notify-interval";
const OLD_INTERVAL: &str = "experimental-watch-progress-notify-interval";

type Flags = BTreeMap<String, String>;

/// Picks one spelling each for the initial corruption check and the watch progress interval,
/// because etcd 3.6 rejects the old and the new one together.
///
/// - systemd etcd: use the spelling of its etcd version, and add the defaults.
/// - Stacked etcd: use kubeadm's spelling, since only a flag of the same name overrides kubeadm's.
///   kubeadm adds the same defaults itself.
///
/// An explicit `InitialCorruptCheck` feature gate takes precedence over the old flag.
pub fn normalise(flags: &mut Flags, versions: &Versions, stacked: bool) {
    let etcd = EtcdLine::of(&versions.etcd);
    let is_graduated = match stacked {
        true => KubernetesLine::of(&versions.kube).writes_graduated_flags(etcd),
        false => etcd.graduated_flags,
    };
    let default = |value: &str| (!stacked).then(|| value.to_owned());

    let old = flags.remove(OLD_INTERVAL);
    let interval = flags.remove(INTERVAL).or(old).or(default("5s"));
    let name = if is_graduated { INTERVAL } else { OLD_INTERVAL };
    flags.extend(interval.map(|value| (name.into(), value)));

    let check = flags.remove(OLD_CHECK).or(default("true")).filter(|it| !it.is_empty());
    let gates = flags.remove(GATES).unwrap_or_default();
    let mut gates = Vec::from_iter(gates.split(',').filter(|it| !it.is_empty()).map(String::from));
    let own = gates.iter().enumerate().find_map(|(index, gate)| {
        let (name, value) = gate.split_once('=')?;
        (name.trim() == CHECK_GATE).then(|| (index, value.trim().to_owned()))
    });
    match (is_graduated, own) {
        (true, Some(_)) => {}
        (true, None) => gates.extend(check.map(|value| format!("{CHECK_GATE}={value}"))),
        (false, Some((index, value))) => {
            gates.remove(index);
            flags.insert(OLD_CHECK.into(), value);
        }
        (false, None) => flags.extend(check.map(|value| (OLD_CHECK.into(), value))),
    }
    flags.extend((!gates.is_empty()).then(|| (GATES.into(), gates.join(","))));
}

/// An unknown flag is fatal to stacked etcd. Under systemd it becomes an environment variable,
/// which etcd ignores, so it is only a warning.
pub fn check(settings: Settings, live: &Live, flags: &Flags, versions: &Versions, stacked: bool) {
    // Without facts, an unset version may be any that the cluster runs.
    if !live.asked() && !settings.is_set(&var::etcd_version) {
        return;
    }
    let (version, line) = (&versions.etcd, EtcdLine::of(&versions.etcd));
    for flag in flags.keys() {
        let hint = if flag.starts_with("experimental-") && !line.experimental_flags {
            "write it without `experimental-`, or as one of `feature-gates`"
        } else if flag == GATES && !line.graduated_flags {
            "write its `experimental-` flag until etcd is upgraded"
        } else {
            continue;
        };
        // These two depend on kubeadm's version, which `pairings::check_stacked_etcd` checks.
        if [OLD_CHECK, OLD_INTERVAL].contains(&flag.as_str()) {
            continue;
        }
        let problem = format!("sets `{flag}`, which etcd {version} does not support");
        match stacked && !settings.is_set(&var::etcd_image_tag) {
            true => settings.refuse(&var::etcd_extra_vars, problem, hint),
            false => settings.warn(&var::etcd_extra_vars, problem, hint),
        }
    }
}
