//! containerd's configuration, as a TOML parser reads it.

use bootstrap::desired::Desired;
use toml::de::{DeTable, DeValue};

use crate::support::*;

const IMAGES: &str = "io.containerd.cri.v1.images";
const IMPORTS: &str = "imports = [\n  \"/etc/containerd/extra.d/*.toml\",\n]\n";

fn release(version: &str) -> String {
    with(SINGLE, &format!("containerd_version: {version}\npod_infra_image_tag: '3.10'"))
}

fn extra(base: &str, text: &str) -> String {
    with(base, &format!("containerd_extra_args: {}", serde_json::json!(text)))
}

fn config(inventory: &str) -> String {
    file(&Desired::new(cluster(inventory)).unwrap(), "containerd/config.toml")
}

/// The value at a path of keys, as it is written.
fn at<'a>(config: &'a str, path: &[&str]) -> Option<&'a str> {
    let root = DeValue::Table(DeTable::parse(config).unwrap().into_inner());
    let found = path[1..].iter().try_fold(root.get(path[0])?, |it, key| it.get_ref().get(*key))?;
    Some(&config[found.span()])
}

/// Any change restarts containerd on every node of every cluster.
#[test]
fn the_default_configurations_stay_as_released() {
    let all = ["1.7.28", "2.0.6", "2.1.5", "2.3.4"].map(|version| config(&release(version)));
    assert_eq!(all.join("---\n"), include_str!("containerd-defaults.txt"));
}

#[test]
fn another_snapshotter_does_not_pull_through_the_transfer_service() {
    for (version, has_it) in [("1.7.28", false), ("2.0.6", false), ("2.1.5", true), ("2.3.4", true)]
    {
        let config = config(&with(&release(version), "containerd_snapshotter: native"));
        let local = at(&config, &["plugins", IMAGES, "use_local_image_pull"]);
        assert_eq!(local, has_it.then_some("true"), "{version}");
    }
}

#[test]
fn docker_hubs_credentials_are_under_the_host_that_containerd_asks() {
    let user = |registries: &[&str], host| {
        let entry = |it| format!("{{registry: {it}, username: {it}, password: secret}}");
        let entries = Vec::from_iter(registries.iter().map(entry)).join(", ");
        let config = config(&with(SINGLE, &format!("containerd_registry_auth: [{entries}]")));
        let path = ["plugins", IMAGES, "registry", "configs", host, "auth", "username"];
        at(&config, &path).unwrap().trim_matches('"').to_owned()
    };
    let hub = "registry-1.docker.io";
    for name in ["docker.io", "index.docker.io", hub] {
        assert_eq!(user(&[name], hub), name);
    }
    assert_eq!(user(&[hub, "docker.io"], hub), hub);
    assert_eq!(user(&["quay.io", "docker.io"], "quay.io"), "quay.io");
}

#[test]
fn each_extra_key_lands_where_containerd_knows_it() {
    let text = format!(
        "# GPUs\n{IMPORTS}headers.x-team = ['a']\n'temp' = '''\n[not a table]'''\n\
         [stream_processors.a]\nroot = 'its own'"
    );
    for (version, plugin) in [("1.7.28", "io.containerd.grpc.v1.cri"), ("2.3.4", IMAGES)] {
        let config = config(&extra(&release(version), &text));
        assert!(at(&config, &["imports"]).unwrap().contains("extra.d"));
        assert!(at(&config, &["temp"]).unwrap().contains("[not a table]"));
        let header = at(&config, &["plugins", plugin, "registry", "headers", "x-team"]);
        assert_eq!(header, Some("['a']"));
        assert_eq!(at(&config, &["stream_processors", "a", "root"]), Some("'its own'"));
    }
    let unterminated = config(&extra(SINGLE, "imports = []"));
    assert_eq!(at(&unterminated, &["imports"]), Some("[]"));
}

#[test]
fn text_without_top_level_keys_is_appended_as_it_is() {
    let login = with(SINGLE, "containerd_registry_auth: [{registry: example.com, auth: YTpi}]");
    let cases = [
        (SINGLE, "# a comment\n\n  [timeouts]\n\"io.containerd.timeout.task.state\" = '5s'\n"),
        (SINGLE, "headers = { x-team = ['a'] }\n[cgroup]\npath = '/a'"),
        (SINGLE, "[[plugins.'io.containerd.transfer.v1.local'.unpack_config]]\nplatform = 'linux'"),
        (SINGLE, "[metrics]\naddress = '127.0.0.1:1338'"),
        (&login, "identitytoken = 'a'\n"),
    ];
    for (base, text) in cases {
        assert_eq!(problems(&extra(base, text)), "");
        assert_eq!(config(&extra(base, text)), format!("{}\n{text}\n", config(base)));
    }
}

#[test]
fn what_containerd_could_not_parse_is_refused() {
    let metrics = with(SINGLE, "containerd_metrics_address: 127.0.0.1:1338");
    let old = "[plugins.\"io.containerd.grpc.v1.cri\"]";
    let cases = [
        (SINGLE, "[debug]\nformat = 'json'", "duplicates `[debug]`"),
        (SINGLE, "grpc.uid = 1", "duplicates `[grpc]`"),
        (SINGLE, "oom_score = 1", "duplicates `oom_score`"),
        (SINGLE, "config_path = '/a'", "duplicates `config_path`"),
        (&metrics, "[metrics]", "duplicates `[metrics]`"),
        (&release("1.7.28"), old, &format!("duplicates `{old}`")),
        (SINGLE, "[a]\n[b]\n[a]", "not valid TOML at line 3"),
        (SINGLE, "[a]\npassword = hunter2é", "not valid TOML at line 2"),
        (SINGLE, "imports = ['é", "not valid TOML at line 1"),
    ];
    for (base, text, words) in cases {
        assert_refused(&extra(base, text), words);
        assert!(!problems(&extra(base, text)).contains("hunter2"));
    }
    assert_refused(
        &with(SINGLE, "containerd_extra_runtime_args: {cni: {max_conf_num: 2}}"),
        "`containerd_extra_runtime_args` duplicates",
    );
}

#[test]
fn a_key_that_containerd_would_ignore_is_named() {
    let inventory = extra(SINGLE, "import = ['/a.toml']");
    assert!(problems(&inventory).starts_with("warning: `containerd_extra_args` sets `import`"));
    cluster(&inventory);
}
