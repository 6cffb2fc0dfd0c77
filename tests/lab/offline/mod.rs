//! Clusters from a real registry and a file server, and from a bundle of them.

mod faster;
mod relay;

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::checks;
use crate::harness::Shape::{Pair, Single};
use crate::harness::State::{Bare, Spent};
use crate::harness::{Lab, Outcome, Running, Scenario, Snapshot, eventually, figure, lab_command};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/offline/site.sh");
/// The operator's address on the lab's network.
const OPERATOR: &str = "10.77.0.1";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("slow::offline::the_relay_cleans_up", Single, Bare, relay::cleans_up),
        Scenario::new("slow::offline::from_a_bundle", Single, Bare, from_a_bundle),
        Scenario::new("slow::offline::nodes_download", Single, Bare, nodes_download),
        Scenario::new(
            "slow::offline::the_faster_side_downloads",
            Pair,
            Bare,
            faster::side_downloads,
        ),
    ]
}

/// Dropping it turns both servers off.
struct Site {
    files: PathBuf,
    _servers: [Running; 2],
}

impl Site {
    /// Also makes the inventory take everything from `host`, and empties the cache.
    fn start(lab: &mut Lab, host: &str) -> Self {
        let (dir, artifacts) = (lab.dir.join("site"), Lab::files().join("artifacts"));
        let files = dir.join("files");
        fs::create_dir_all(&files).unwrap();
        Outcome::of(Command::new("bash").args([SCRIPT, "prepare"]).arg(&dir)).exits(0);
        let mut registry = lab_command();
        registry.arg("exec").arg(dir.join("package/usr/bin/docker-registry"));
        registry.arg("serve").arg(dir.join("registry.yml"));
        let mut server = lab_command();
        server.args(["exec", "python3", "-m", "http.server", "8000", "--directory"]).arg(&files);
        let servers = [
            Running::start(&mut registry, &dir.join("registry-log")),
            Running::start(&mut server, &dir.join("server-log")),
        ];
        for url in ["http://127.0.0.1:5000", "http://127.0.0.1:8000"] {
            let ask = ["exec", "curl", "--silent", "--noproxy", "*", url];
            eventually("a server answers", 60, || Outcome::of(lab_command().args(ask)).result());
        }
        let mut push = lab_command();
        push.args(["exec", "bash", SCRIPT, "push"]).arg(&artifacts).arg("http://127.0.0.1:5000");
        Outcome::of(&mut push).exits(0);

        let archives = ["etcd.tar.gz", "containerd.tar.gz", "cni-plugins.tar.gz"];
        for file in ["kubeadm", "kubelet", "kubectl", "runc"].into_iter().chain(archives) {
            symlink(artifacts.join(file), files.join(file)).unwrap();
            let variable = format!("{}_download_url", file.split(['.', '-']).next().unwrap());
            lab.inventory.set("all", json!({ variable: format!("http://{host}:8000/{file}") }));
        }
        lab.inventory.set("kube_control_plane", json!({ "containerd_image_archives": null }));
        lab.inventory.set(
            "all",
            json!({
                "containerd_image_archives": null,
                "extra_images": ["lab.test/busybox:1"],
                "files_repo": format!("http://{host}:8000"),
                "nerdctl_enabled": true,
                "nerdctl_version": "9.9.9",
            }),
        );
        Self { files, _servers: servers }
    }

    /// A plan whose kubelet is truncated or altered must leave the node as it is.
    fn refuses_bad_downloads(&self, lab: &mut Lab) {
        let (path, before) = (self.files.join("kubelet"), Snapshot::full(lab));
        let original = fs::read_link(&path).unwrap();
        let whole = fs::read(&original).unwrap();
        for content in [whole[..whole.len() / 2].to_vec(), [b"?", &whole[1..]].concat()] {
            fs::remove_file(&path).unwrap();
            fs::write(&path, content).unwrap();
            // Without a bundle or mirrors, preflight would stop at the registries first.
            let apply = ["apply", "--yes", "-e", "preflight_skip=cpus,reach"];
            lab.run(&apply).exits(1).says("was discarded");
            before.still_holds(lab);
        }
        fs::remove_file(&path).unwrap();
        symlink(original, path).unwrap();
    }
}

/// Runs a scenario with caches of its own, and leaves no large files behind.
fn apart(lab: &mut Lab, scenario: impl FnOnce(&mut Lab)) {
    lab.state = Spent;
    let own = lab.dir.join("site/cache");
    let shared = std::mem::replace(&mut lab.cache, own);
    scenario(lab);
    checks::nodes_are_ready(lab);
    checks::pod_reaches_service(lab, "cp1", "cp1");
    assert_eq!(lab.on("cp1", "nerdctl"), "a stand-in");
    fs::remove_dir_all(lab.dir.join("site")).unwrap();
    lab.cache = shared;
}

fn from_a_bundle(lab: &mut Lab) {
    apart(lab, |lab| {
        let site = Site::start(lab, "127.0.0.1");
        site.refuses_bad_downloads(lab);
        let path = lab.dir.join("site/bundle.tar");
        let bundle = path.to_str().unwrap();
        let places = ["registry.k8s.io", "lab.test"]
            .map(|it| format!("--registry={it}=http://127.0.0.1:5000/{it}"));
        let make = ["bundle", "--out", bundle, &places[0], &places[1]];
        lab.run(&make).exits(1).says("denied access");
        let login = json!({ "registry": "127.0.0.1:5000", "username": "me", "password": "s3cret" });
        lab.inventory.set("all", json!({ "containerd_registry_auth": [login] }));
        figure("making a bundle", lab.run(&make).exits(0).took);
        drop(site);
        fs::remove_dir_all(&lab.cache).unwrap();

        let (apply, before) = (["apply", "--yes", "--bundle", bundle], Snapshot::full(lab));
        let file = File::options().read(true).write(true).open(&path).unwrap();
        let (start, mut tail) = (file.metadata().unwrap().len() - 100_000, vec![0; 100_000]);
        file.read_exact_at(&mut tail, start).unwrap();
        file.set_len(start).unwrap();
        lab.run(&apply).exits(1).says("is truncated");
        file.write_all_at(&[&[!tail[0]], &tail[1..]].concat(), start).unwrap();
        lab.run(&apply).exits(1).says("is damaged");
        before.still_holds(lab);
        file.write_all_at(&tail, start).unwrap();

        figure("building from a bundle", lab.run(&apply).exits(0).took);
        for with in [&["--bundle", bundle][..], &[]] {
            let plan = lab.run(&[&["plan", "--json"], with].concat()).exits(0).json();
            assert_eq!(plan["steps"], json!([]));
        }
    });
}

fn nodes_download(lab: &mut Lab) {
    apart(lab, |lab| {
        let site = Site::start(lab, OPERATOR);
        let mirrors = ["registry.k8s.io", "lab.test"].map(|registry| {
            let mirror = json!({
                "host": format!("http://{OPERATOR}:5000/v2/{registry}"),
                "override_path": true,
                "header": { "Authorization": ["Basic bWU6czNjcmV0"] },
            });
            json!({ "prefix": registry, "mirrors": [mirror] })
        });
        let variables =
            json!({ "download_on_nodes": true, "containerd_registries_mirrors": mirrors });
        lab.inventory.set("all", variables);
        site.refuses_bad_downloads(lab);
        figure("building with the node's own downloads", lab.apply().took);

        lab.on("cp1", "rm /opt/cni/bin/portmap; ctr -n k8s.io images rm lab.test/busybox:1");
        lab.apply().says("fetch cni");
        lab.on(
            "cp1",
            "test -x /opt/cni/bin/portmap; ctr -n k8s.io images ls | grep lab.test/busybox:1",
        );
        assert_eq!(lab.on("cp1", "ls -A /var/cache/bootstrap"), "");
        assert!(!lab.cache.exists(), "the operator downloaded something");
        drop(site);
        lab.plan_is_empty();
    });
}
