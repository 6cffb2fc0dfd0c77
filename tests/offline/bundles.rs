//! Making bundles, and what becomes of them.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bootstrap::artifacts::Cache;
use bootstrap::artifacts::bundle::OfflineBundle;
use bootstrap::base::digest::Digest;
use bootstrap::desired::{Desired, RoleCatalog, RoleSources};
use bootstrap::model::{Architecture, Artifact};
use tempfile::TempDir;

use crate::server::{Guard, LOGIN, Server};
use crate::support::*;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/offline/fixtures/version-1.tar");

/// The exit code and standard error.
fn bootstrap(home: &Path, line: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bootstrap"));
    command.args(line.split_whitespace()).current_dir(home).env_clear().env("HOME", home);
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// With the inventory's variables. The registry wants the login that Docker keeps.
fn make(home: &TempDir, server: &Server, architectures: &str) -> (PathBuf, String) {
    let variables = mirror(server, &format!("{UNPINNED}, extra_images: ['quay.io/team/app:1']"));
    server.state().guard = Guard::Token;
    let (home, url) = (home.path(), &server.url);
    fs::create_dir_all(home.join(".docker")).unwrap();
    let logins = format!(r#"{{"auths": {{"{url}/v1/": {{"auth": "{LOGIN}"}}}}}}"#);
    fs::write(home.join(".docker/config.json"), logins).unwrap();
    fs::write(home.join("hosts.yaml"), text(&variables)).unwrap();
    let (code, said) = bootstrap(
        home,
        &format!(
            "bundle -i hosts.yaml --out site.tar --arch {architectures} \
             --registry registry.k8s.io={url}/registry.k8s.io --registry quay.io={url}/quay.io"
        ),
    );
    assert_eq!(code, 0, "{said}");
    (home.join("site.tar"), variables)
}

#[tokio::test]
async fn a_bundle_supplies_each_node_with_what_it_needs_and_no_more() {
    let (home, server) = (TempDir::new().unwrap(), Server::start());
    let (path, variables) = make(&home, &server, "amd64,arm64");
    let first = fs::read(&path).unwrap();
    assert!(first == fs::read(make(&home, &server, "arm64,amd64").0).unwrap());
    server.state().requests.clear();

    let bundle = OfflineBundle::open(&path).unwrap();
    let mut supplied = cluster(&variables);
    bundle.supply(&mut supplied, &[]).unwrap();
    assert_eq!(supplied.digest, cluster(&variables).digest);
    let images = |node| {
        let archives = machine(&supplied, node).image_archives.iter();
        let names = archives.map(|archive| archive.label.rsplit(['/', ':']).nth(1).unwrap());
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(images("w1"), "app coredns kube-proxy pause");
    assert_eq!(
        images("cp1"),
        "etcd app coredns kube-apiserver kube-controller-manager kube-proxy kube-scheduler pause"
    );

    let cache = Cache::at(home.path().join("elsewhere")).supplied_by(Some(bundle.packed()));
    let read = async |artifact| fs::read(cache.fetch(artifact).await.unwrap().path).unwrap();
    for (node, architecture) in [("cp1", "amd64"), ("w1", "arm64")] {
        for program in machine(&supplied, node).artifacts.values() {
            let expected = format!("{} {architecture}", program.artifact.label);
            assert_eq!(read(&program.artifact).await, expected.as_bytes());
        }
        for archive in &machine(&supplied, node).image_archives {
            assert_says(
                String::from_utf8_lossy(&read(archive).await),
                &format!(" for {architecture}"),
            );
        }
    }
    let stranger = Artifact { label: "x".into(), url: server.url.clone(), digest: Digest::of("x") };
    assert_says(cache.fetch(&stranger).await.unwrap_err(), "not found");
    assert_eq!(server.state().requests, [""; 0]);
    assert!(Desired::new(supplied).unwrap().setups["w1"].role("images").is_none());
}

#[tokio::test]
async fn a_bundle_holds_the_sources_and_images_of_addons() {
    let (home, server) = (TempDir::new().unwrap(), Server::start());
    let manifest = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'quay.io/team/own:3'}]}}";
    server.put("/own.yaml", manifest);
    server.push("quay.io/team/own", "3", &["amd64", "arm64"]);
    let (dir, source) = (home.path().join("roles/addons"), format!("{}/own.yaml", server.url));
    let declaration = format!("sources: [{{url: '{source}', sha256: '{}'}}]", Digest::of(manifest));
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("own.yaml"), &declaration).unwrap();
    let (path, variables) = make(&home, &server, "amd64,arm64");
    server.state().requests.clear();

    let (bundle, mut cluster) = (OfflineBundle::open(&path).unwrap(), cluster(&variables));
    let addons = vec![(Path::new("own.yaml").into(), declaration)];
    let library = RoleCatalog::new(&RoleSources { addons, ..RoleSources::default() }).unwrap();
    let cache = Cache::at(home.path().join("elsewhere")).supplied_by(Some(bundle.packed()));
    let objects = cache.bundles(&library.addons_of(&cluster).unwrap(), &cluster).await.unwrap();
    bundle.supply(&mut cluster, &objects).unwrap();
    assert!(
        machine(&cluster, "w1").image_archives.iter().any(|it| it.label.ends_with("team/own:3"))
    );
    assert_eq!(server.state().requests, [""; 0]);
}

#[test]
fn a_bundle_for_another_cluster_is_refused() {
    let (home, server) = (TempDir::new().unwrap(), Server::start());
    let (path, variables) = make(&home, &server, "amd64");
    let bundle = OfflineBundle::open(&path).unwrap();
    let refusal = bundle.supply(&mut cluster(&variables), &[]).unwrap_err().to_string();
    assert!(refusal.contains("what w1 needs") && !refusal.contains("cp1"), "{refusal}");
    assert_says(refusal, "`--arch arm64`");
    let other = variables.replace("1.3.99", "1.3.0").replace("app:1", "app:2");
    let refusal = bundle.supply(&mut cluster(&other), &[]).unwrap_err();
    assert_says(refusal, "what cp1 needs: image quay.io/team/app:2, runc 1.3.0");
}

#[test]
fn the_lab_lays_a_bundle_out_as_its_own_artifacts() {
    if Command::new("jq").arg("--version").output().is_err() {
        return eprintln!("SKIPPED: jq is not installed");
    }
    let (home, server) = (TempDir::new().unwrap(), Server::start());
    make(&home, &server, "amd64");
    let library = concat!(env!("CARGO_MANIFEST_DIR"), "/lab/lib/official.sh");
    let mut shell = Command::new("bash");
    shell.args(["-euc", r#". "$0"; unpack_bundle site.tar"#, library]).current_dir(&home);
    assert!(shell.status().unwrap().success());
    let read =
        |name| String::from_utf8_lossy(&fs::read(home.path().join(name)).unwrap()).into_owned();
    assert_eq!(read("cni-plugins.tar.gz"), "cni 1.8.99 amd64");
    assert_says(read("images/coredns.tar"), "coredns/coredns for amd64");
    assert_says(read("versions"), "etcd_version: 3.5.99\nkube_version: 1.34.99\n");
}

#[tokio::test]
async fn the_first_version_still_opens() {
    let (home, bundle) = (TempDir::new().unwrap(), OfflineBundle::open(FIXTURE.as_ref()).unwrap());
    let cache = Cache::at(home.path().into()).supplied_by(Some(bundle.packed()));
    for (digest, content) in [
        (bundle.index.published["runc 1.3.99 amd64"], "a program\n"),
        (bundle.index.images[&Architecture::Arm64]["images.test/app:1"], "an image\n"),
    ] {
        let artifact = Artifact { label: String::new(), url: String::new(), digest };
        assert_eq!(
            fs::read_to_string(cache.fetch(&artifact).await.unwrap().path).unwrap(),
            content
        );
    }
}

#[test]
fn no_byte_can_be_changed_cut_off_or_added() {
    let (home, whole) = (TempDir::new().unwrap(), fs::read(FIXTURE).unwrap());
    let path = home.path().join("damaged.tar");
    let file = fs::File::create(&path).unwrap();
    let refusal = |bytes: &[u8]| {
        file.write_all_at(bytes, 0).and_then(|()| file.set_len(bytes.len() as u64)).unwrap();
        format!("{:#}", OfflineBundle::open(&path).unwrap_err())
    };
    for position in 0..whole.len() {
        let mut altered = whole.clone();
        altered[position] ^= 1;
        assert_says(refusal(&altered), "copy it again");
        assert_says(refusal(&whole[..position]), "copy it again");
    }
    assert_says(refusal(&[&whole[..], &[0]].concat()), "1 trailing bytes");
}

#[test]
fn mistakes_stop_a_command_before_it_connects() {
    let home = TempDir::new().unwrap();
    // Were the guards to fail, nothing but a closed port of this machine would be tried.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = closed.local_addr().unwrap().port();
    let variables = format!(
        "ansible_host: 127.0.0.1, ansible_port: {port}, files_repo: 'http://127.0.0.1:{port}'"
    );
    let one_host = text(&variables).replace("    w1: {ip: 192.0.2.21}\n", "").replace("w1", "cp1");
    fs::write(home.path().join("hosts.yaml"), one_host).unwrap();
    fs::write(home.path().join("cut.tar"), &fs::read(FIXTURE).unwrap()[..3000]).unwrap();
    for (line, complaint) in [
        ("apply --bundle cut.tar", "it is truncated, at 3000 of"),
        ("plan --bundle hosts.yaml", "it is not a bundle"),
        ("plan --bundle .", "it is not a regular file"),
        ("bundle --out missing/site.tar", "an existing directory"),
        ("bundle --out site.tar --arch riscv64", "amd64 and arm64"),
        ("bundle --out site.tar --registry a=http://me:s3cret@127.0.0.1", "without credentials"),
    ] {
        let (code, said) = bootstrap(home.path(), &format!("{line} -i hosts.yaml"));
        assert!(
            code == 1 && said.contains(complaint) && !said.contains("s3cret"),
            "{line}: {said}"
        );
    }
}

#[test]
fn an_unpinned_release_gets_the_digest_of_its_download() {
    let (home, server) = (TempDir::new().unwrap(), Server::start());
    let variables = mirror(&server, &format!("{UNPINNED}, notes_version: 2.0.0"));
    let (home, url) = (home.path(), &server.url);
    let declaration = format!(
        "vars: {{notes_version: null}}\nrelease_variable: notes_version\nreleases: {{1.0.0: [{{file: notes.yaml}}]}}\n\
         any_release: {{since: 1.0.0, sources: [{{url: '{url}/v{{{{ release }}}}/notes.yaml'}}]}}"
    );
    fs::create_dir_all(home.join("roles/addons")).unwrap();
    fs::write(home.join("roles/addons/notes.yaml"), declaration).unwrap();
    fs::write(home.join("hosts.yaml"), text(&variables)).unwrap();
    let line = format!(
        "bundle -i hosts.yaml --out site.tar \
         --registry registry.k8s.io={url}/registry.k8s.io --registry quay.io={url}/quay.io"
    );
    assert_says(bootstrap(home, &line).1, "v2.0.0/notes.yaml: the server returned 404");

    let manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}}";
    server.put("/v2.0.0/notes.yaml", manifest);
    let (code, said) = bootstrap(home, &line);
    assert_eq!(code, 0, "{said}");
    let index = OfflineBundle::open(&home.join("site.tar")).unwrap().index;
    assert_eq!(index.published["notes 2.0.0 notes.yaml"], Digest::of(manifest));
    assert!(index.files.contains_key(&Digest::of(manifest)));
}

#[test]
fn only_a_charts_repository_gets_its_password() {
    let (home, server, elsewhere) = (TempDir::new().unwrap(), Server::start(), Server::start());
    let (home, url) = (home.path(), &server.url);
    let index =
        format!("entries: {{net: [{{version: 1.2.0, urls: ['{}/net.tgz']}}]}}", elsewhere.url);
    server.put("/charts/index.yaml", index);
    let chart = |version| {
        let variables = format!(
            "custom_cni_chart_repository_url: '{url}/charts', custom_cni_chart_ref: theirs/net, custom_cni_chart_version: {version}, \
             custom_cni_chart_repository_username: me, custom_cni_chart_repository_password: s3cret"
        );
        let inventory = text(&variables).replace("plugin: bridge", "plugin: custom_cni");
        fs::write(home.join("hosts.yaml"), inventory).unwrap();
        bootstrap(home, "bundle -i hosts.yaml --out site.tar").1
    };
    assert_says(chart("1.3.0"), "/charts has no chart net 1.3.0");
    let said = chart("1.2.0");
    assert!(
        said.contains("/net.tgz: the server returned 404") && !said.contains("s3cret"),
        "{said}"
    );
    assert!(server.state().requests.iter().all(|it| it.contains(LOGIN)));
    assert!(!elsewhere.state().requests[0].contains("authorization"));
}
