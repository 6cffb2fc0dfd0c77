//! What works with what.

use bootstrap::model::Cluster;
use bootstrap::spec;

use crate::support::*;

fn host_etcd() -> String {
    edit(SINGLE, "etcd_deployment_type: kubeadm", "etcd_deployment_type: host")
}

fn pair(base: &str, kube: &str, etcd: &str) -> String {
    with(base, &format!("kube_version: {kube}\netcd_version: {etcd}"))
}

fn is_refused(text: &str) -> bool {
    spec::validate(&inventory(text)).diagnostics.has_errors()
}

#[track_caller]
fn assert_says(text: String, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[test]
fn a_stacked_etcd_must_know_the_flags_that_kubeadm_writes() {
    for (kube, refused) in [
        ("1.31.14", "3.7.1"),
        ("1.33.4", "3.7.1"),
        ("1.34.3", ""),
        ("1.35.0", ""),
        ("1.36.4", "3.5.33"),
        ("1.37.3", "3.5.33"),
        ("1.40.0", "3.5.33"),
    ] {
        for etcd in ["3.5.33", "3.6.14", "3.7.1"] {
            assert_eq!(is_refused(&pair(SINGLE, kube, etcd)), etcd == refused, "{kube} {etcd}");
            assert!(!is_refused(&pair(&host_etcd(), kube, etcd)), "{kube} {etcd}");
        }
    }
    assert_says(problems(&pair(SINGLE, "1.36.4", "3.5.33")), "use etcd 3.6 or 3.7");
    let tagged = with(SINGLE, "kube_version: 1.36.4\netcd_image_tag: 3.5.24-0");
    assert_says(problems(&tagged), "error: `etcd_image_tag` is 3.5.24");
}

#[test]
fn an_unset_version_is_judged_by_what_runs() {
    let unset = with(&edit(SINGLE, "kube_version: 1.34.3", ""), "etcd_version: 3.5.33");
    assert_says(problems(&unset), "warning: `etcd_version` is 3.5.33");
    assert_says(refusal(&unset, &bare(&unset)), "`--feature-gates`");
    assert_eq!(cluster_on(&unset, &installed(SINGLE)).kube_version.minor, 34);

    let machines = installed(&pair(SINGLE, "1.35.0", "3.5.33"));
    assert_says(refusal(&with(SINGLE, "kube_version: 1.36.4"), &machines), "stays at 3.5.33");
    cluster_on(&pair(SINGLE, "1.36.4", "3.6.14"), &machines);
}

#[test]
fn a_pair_that_runs_or_is_patched_is_not_refused() {
    let patch = "kubeadm_patches: [{target: etcd, type: json, \
                 patch: [{op: remove, path: /spec/containers/0/command/5}]}]";
    let machines = installed(&with(&pair(SINGLE, "1.36.4", "3.5.33"), patch));
    assert_eq!(cluster_on(&with(SINGLE, "kube_version: 1.36.4"), &machines).etcd.version.minor, 5);
}

#[test]
fn a_containerd_that_upstream_does_not_support_is_a_warning() {
    let said = |kube, containerd| {
        problems(&with(SINGLE, &format!("kube_version: {kube}\ncontainerd_version: {containerd}")))
    };
    for (kube, containerd) in [("1.36.4", "1.7.34"), ("1.36.4", "2.1.9"), ("1.35.0", "2.0.11")] {
        let warning = format!("warning: `containerd_version` is {containerd}, which upstream");
        assert_says(said(kube, containerd), &warning);
    }
    for (kube, containerd) in [("1.36.4", "2.2.7"), ("1.35.0", "1.7.34"), ("1.31.14", "2.3.4")] {
        assert_eq!(said(kube, containerd), "");
    }
}

#[test]
fn what_the_lab_runs_is_valid_without_a_word() {
    let rest = format!(
        "runc_version: 1.1.5\nrunc_binary_checksum: sha256:{0}\n\
         cni_version: 1.3.0\ncni_binary_checksum: sha256:{0}\ncoredns_version: 1.8.4",
        "ab".repeat(32)
    );
    for base in [SINGLE.into(), host_etcd()] {
        for kube in ["1.31.14", "1.32.11", "1.33.4", "1.34.3"] {
            for (etcd, containerd) in
                [("3.5.16", "1.7.24"), ("3.5.30", "2.1.9"), ("3.6.14", "2.3.4")]
            {
                let variables = format!("{rest}\ncontainerd_version: {containerd}");
                assert_eq!(problems(&with(&pair(&base, kube, etcd), &variables)), "");
            }
        }
    }
}

#[test]
fn a_newer_minor_is_accepted_as_untested() {
    for (name, version) in [
        ("kube_version", "1.37.3"),
        ("etcd_version", "3.7.1"),
        ("containerd_version", "2.4.2"),
        ("runc_version", "1.6.0"),
        ("cni_version", "1.10.0"),
    ] {
        let text = with(SINGLE, &format!("{name}: {version}"));
        assert_says(problems(&text), &format!("warning: `{name}` is {version}, an untested"));
        assert_eq!(spec::validate(&inventory(&text)).diagnostics.iter().count(), 1);
        cluster(&text);
    }
    for variable in ["runc_version: 2.0.0", "kube_version: 1.38.0-rc.1"] {
        assert!(is_refused(&with(SINGLE, variable)), "{variable}");
    }
}

#[test]
fn the_defaults_need_no_lookup_and_have_the_security_fixes() {
    let cluster = cluster(&edit(SINGLE, "kube_version: 1.34.3", ""));
    let machine = cluster.nodes["node1"].machine.as_ref().unwrap();
    assert!(machine.supply.unpinned.is_empty());
    // CVE-2026-53493 and CVE-2026-53495; CVE-2026-119101.
    for (name, fixed) in [("containerd", "2.3.6"), ("runc", "1.5.3")] {
        assert!(machine.artifacts[name].version >= fixed.parse().unwrap(), "{name}");
    }
}

fn renamed_flags(cluster: &Cluster) -> String {
    let is_renamed =
        |name: &str| ["corrupt", "progress", "gates"].iter().any(|it| name.contains(it));
    let flags = cluster.etcd.flags.iter().filter(|(name, _)| is_renamed(name));
    Vec::from_iter(flags.map(|(name, value)| format!("{name}={value}"))).join(" ")
}

fn experimental(check: bool, interval: &str) -> String {
    format!(
        "experimental-initial-corrupt-check={check} \
         experimental-watch-progress-notify-interval={interval}"
    )
}

fn graduated(check: bool, interval: &str) -> String {
    format!("feature-gates=InitialCorruptCheck={check} watch-progress-notify-interval={interval}")
}

#[test]
fn etcd_under_systemd_checks_its_data_and_reports_progress() {
    let flags = |etcd| renamed_flags(&cluster(&pair(&host_etcd(), "1.34.3", etcd)));
    assert_eq!(flags("3.5.16"), experimental(true, "5s"));
    assert_eq!(flags("3.6.14"), graduated(true, "5s"));
    assert_eq!(flags("3.7.1"), graduated(true, "5s"));
    assert_eq!(renamed_flags(&cluster(SINGLE)), "");

    // The first plan of this upgrade stays on 3.5.
    let machines = installed(&pair(&host_etcd(), "1.34.3", "3.5.16"));
    let on_the_way = cluster_on(&pair(&host_etcd(), "1.34.3", "3.6.14"), &machines);
    assert_eq!(renamed_flags(&on_the_way), experimental(true, "5s"));
}

#[test]
fn the_users_setting_wins_under_any_of_its_names() {
    for own in [
        "etcd_experimental_initial_corrupt_check: false\n\
         etcd_experimental_watch_progress_notify_interval: 9s",
        "etcd_extra_vars: {ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK: 'false', \
         ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: 9s}",
        "etcd_extra_vars: {feature-gates: InitialCorruptCheck=false, \
         watch-progress-notify-interval: 9s}",
    ] {
        let flags =
            |base: &str, kube, etcd| renamed_flags(&cluster(&with(&pair(base, kube, etcd), own)));
        let host = host_etcd();
        assert_eq!(flags(&host, "1.34.3", "3.5.33"), experimental(false, "9s"));
        assert_eq!(flags(&host, "1.33.4", "3.6.14"), graduated(false, "9s"));
        assert_eq!(flags(&host, "1.34.3", "3.7.1"), graduated(false, "9s"));
        assert_eq!(flags(SINGLE, "1.33.4", "3.6.14"), experimental(false, "9s"));
        assert_eq!(flags(SINGLE, "1.34.3", "3.6.14"), graduated(false, "9s"));
    }
    let other = "etcd_extra_vars: {ETCD_FEATURE_GATES: CompactHashCheck=true}";
    let cluster = cluster(&with(&pair(&host_etcd(), "1.34.3", "3.6.14"), other));
    assert_eq!(
        cluster.etcd.flags["feature-gates"],
        "CompactHashCheck=true,InitialCorruptCheck=true"
    );
}

#[test]
fn a_flag_that_the_release_lacks_is_named() {
    for (etcd, flag) in [("3.7.1", "experimental-memory-mlock"), ("3.5.33", "feature-gates")] {
        let text = |base: &str| {
            with(&pair(base, "1.34.3", etcd), &format!("etcd_extra_vars: {{{flag}: x}}"))
        };
        let problem =
            format!("`etcd_extra_vars` sets `{flag}`, which etcd {etcd} does not support");
        let host = host_etcd();
        assert_says(problems(&text(SINGLE)), &format!("error: {problem}"));
        assert_says(problems(&text(&host)), &format!("warning: {problem}"));
    }
}
