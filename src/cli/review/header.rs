//! Which cluster a plan is for, which versions it runs, and when it was observed.

use std::collections::BTreeSet;
use std::time::SystemTime;

use semver::Version;
use serde::Serialize;

use crate::cli::output::redact::redact;
use crate::desired::Component::ApiServer;
use crate::k8s::image;
use crate::model::Cluster;
use crate::plan::Plan;
use crate::state::Observed;

#[derive(Serialize)]
pub struct Header {
    pub name: String,
    endpoint: String,
    kubernetes: Versions,
    etcd: Versions,
    #[serde(skip)]
    first_install: bool,
    /// Left out of the JSON, so that the same plan prints the same bytes.
    #[serde(skip)]
    time: SystemTime,
}

#[derive(Serialize)]
struct Versions {
    /// Several in an unfinished upgrade, and none if no node reports one.
    running: BTreeSet<Version>,
    wanted: Version,
}

impl Header {
    pub fn new(plan: &Plan, cluster: &Cluster, observed: &Observed) -> Self {
        let (nodes, manifest) = (observed.nodes.values(), ApiServer.manifest_path(cluster));
        let api_servers = nodes.clone().filter_map(|it| image::version_in(it.text(&manifest)?));
        let kubelets = (observed.api.iter().flat_map(|api| api.nodes.values()))
            .filter_map(|node| node.kubelet_version.trim_start_matches('v').parse().ok());
        let members = nodes.filter_map(|node| Some(node.etcd_status.as_ref()?.version.clone()));
        Self {
            name: redact(&cluster.name),
            endpoint: redact(&cluster.endpoint.url()),
            kubernetes: Versions::new(api_servers.chain(kubelets), &cluster.kube_version),
            etcd: Versions::new(members, cluster.etcd.final_version()),
            first_install: plan.first_install,
            time: observed.now,
        }
    }

    /// Labels and their values.
    pub fn fields(&self) -> [(&'static str, String); 4] {
        let Self { name, endpoint, kubernetes, etcd, .. } = self;
        let running = match self.first_install {
            true => "nothing yet".into(),
            false => format!("Kubernetes {}, etcd {}", kubernetes.running(), etcd.running()),
        };
        let time = humantime::format_rfc3339_seconds(self.time);
        [
            ("Cluster", format!("{name} at {endpoint}")),
            ("Running", running),
            ("Wanted", format!("Kubernetes {}, etcd {}", kubernetes.wanted, etcd.wanted)),
            ("Planned", format!("{time} by bootstrap {}", env!("CARGO_PKG_VERSION"))),
        ]
    }

    pub fn lines(&self) -> [String; 4] {
        self.fields().map(|(label, value)| format!("{:9}{value}", format!("{label}:")))
    }
}

impl Versions {
    fn new(running: impl Iterator<Item = Version>, wanted: &Version) -> Self {
        // An image's tag and a kubelet spell the same build's suffix differently.
        let release = |it: Version| Version::new(it.major, it.minor, it.patch);
        Self { running: running.map(release).collect(), wanted: wanted.clone() }
    }

    fn running(&self) -> String {
        match self.running.is_empty() {
            true => "unknown".into(),
            false => Vec::from_iter(self.running.iter().map(Version::to_string)).join(" and "),
        }
    }
}
