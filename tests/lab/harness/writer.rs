//! A client on the operator's side that keeps writing through the VIP.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use super::{Lab, Running, address, eventually, figure, lab_command};

/// This identity needs no RBAC, which a server that is starting has not loaded yet.
const CLIENT: &str = "for part in certificate key; do
      kubectl --kubeconfig /etc/kubernetes/super-admin.conf config view --raw \
        -o jsonpath={.users[0].user.client-$part-data} | base64 -d
    done";

pub struct Writer {
    process: Running,
    resource: &'static str,
    pub namespace: String,
}

struct Write {
    code: String,
    name: String,
    began: f64,
    ended: f64,
}

impl Writer {
    /// Five ConfigMaps a second.
    pub fn of_config_maps(lab: &Lab) -> Self {
        Self::start(lab, "configmaps", "configmap", "0.2", &[])
    }

    /// One ConfigMap a second, for long runs.
    pub fn sparing(lab: &Lab) -> Self {
        Self::start(lab, "configmaps", "configmap", "1", &[])
    }

    /// Two Secrets a second, each read back through every API server.
    pub fn of_secrets(lab: &Lab) -> Self {
        Self::start(lab, "secrets", "secret generic", "0.5", &lab.control_plane())
    }

    fn start(lab: &Lab, resource: &'static str, kind: &str, pause: &str, via: &[String]) -> Self {
        let namespace = format!("writer-{}", now() as u64);
        let dir = lab.dir.join(&namespace);
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join("client"), lab.on("cp1", CLIENT)).unwrap();
        fs::write(dir.join("ca"), lab.on("cp1", "cat /etc/kubernetes/pki/ca.crt")).unwrap();
        lab.on("cp1", &format!("kubectl create namespace {namespace}"));
        let first = format!("create {kind} first --from-literal value=in-the-clear");
        lab.on("cp1", &format!("kubectl -n {namespace} {first}"));

        let mut command = lab_command();
        command
            .args(["exec", "bash"])
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/harness/writer.sh"))
            .arg(&dir)
            .args([pause, &format!("https://{}:8443", address("vip"))])
            .arg(format!("/api/v1/namespaces/{namespace}/{resource}"))
            .args(via.iter().map(|node| format!("https://{}:6443", address(node))));
        let writer = Self { process: Running::start(&mut command, &dir), resource, namespace };
        writer.await_write();
        writer
    }

    /// Takes the nodes' present client certificate, and keeps the CA that it started with.
    pub fn renew_certificate(&self, lab: &Lab) {
        let draft = self.process.dir.join("client.new");
        fs::write(&draft, lab.on("cp1", CLIENT)).unwrap();
        fs::rename(draft, self.process.dir.join("client")).unwrap();
    }

    fn writes(&self) -> Vec<Write> {
        let parse = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            ["write", code, name, began, ended] => Some(Write {
                code: code.into(),
                name: name.into(),
                began: began.parse().ok()?,
                ended: ended.parse().ok()?,
            }),
            _ => None,
        };
        self.process.read("stdout").lines().filter_map(parse).collect()
    }

    /// Waits until a write that begins after this moment is acknowledged, and returns its name.
    #[track_caller]
    pub fn await_write(&self) -> String {
        let since = now();
        eventually("a write through the VIP succeeds", 90, || {
            let mut later = self.writes();
            later.retain(|write| write.began > since);
            let success = later.iter().find(|write| write.code == "201");
            success.map(|write| write.name.clone()).ok_or_else(|| {
                let codes: BTreeSet<_> = later.iter().map(|write| &write.code).collect();
                format!("status codes: {codes:?}\n{}", self.process.read("stderr"))
            })
        })
    }

    pub fn failures(&self) -> Vec<String> {
        self.writes().into_iter().map(|write| write.code).filter(|code| code != "201").collect()
    }

    /// Checks through `node` that every write is stored that has been acknowledged so far.
    #[track_caller]
    pub fn has_lost_nothing(&self, lab: &Lab, node: &str) {
        let mut lost = self.writes();
        let list = format!("kubectl -n {} get {} -o name", self.namespace, self.resource);
        let stored = lab.await_on(node, &list);
        let stored: BTreeSet<_> =
            stored.lines().filter_map(|line| line.split('/').nth(1)).collect();
        lost.retain(|write| write.code == "201" && !stored.contains(write.name.as_str()));
        let lost = Vec::from_iter(lost.iter().map(|write| &write.name));
        assert!(lost.is_empty(), "acknowledged writes are lost: {lost:?}");
    }

    /// Checks through `node` that no acknowledged write is lost, and reports the failed ones.
    /// Returns the status code and the URL of every read.
    #[track_caller]
    pub fn finish(mut self, lab: &Lab, node: &str, during: &str) -> Vec<(String, String)> {
        self.await_write();
        fs::write(self.process.dir.join("stop"), "").unwrap();
        let output = self.process.wait().exits(0).stdout;
        let (mut done, failed): (Vec<_>, Vec<_>) =
            self.writes().into_iter().partition(|write| write.code == "201");
        for Write { code, began, ended, .. } in failed.iter().take(10) {
            let at = humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_secs_f64(*began));
            println!("a write at {at} got {code} after {:.2} s", ended - began);
        }
        let codes: BTreeSet<_> = failed.iter().map(|write| &write.code).collect();
        let (failures, total) = (failed.len(), failed.len() + done.len());
        println!("figure: failed writes during {during}: {failures} of {total} {codes:?}");
        done.sort_by(|one, other| one.ended.total_cmp(&other.ended));
        let gap = done.windows(2).map(|pair| pair[1].ended - pair[0].ended).fold(0.0, f64::max);
        figure(&format!("longest gap in writes during {during}"), Duration::from_secs_f64(gap));

        self.has_lost_nothing(lab, node);

        let reads = output.lines().filter_map(|line| line.strip_prefix("read ")?.split_once(' '));
        reads.map(|(code, url)| (code.into(), url.into())).collect()
    }
}

fn now() -> f64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}
