//! kubeadm's configuration, from which it renders the static pod manifests.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Component, credentials, urls};
use crate::base::digest::Digest;
use crate::k8s::patch::{self, Patch};
use crate::k8s::{encryption, literal, yaml};
use crate::model::{Cluster, ComponentSettings, Node};

const API_VERSION: &str = "kubeadm.k8s.io/v1beta4";

type Args = BTreeMap<String, Vec<String>>;

/// All that the rendered manifests depend on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RenderInput {
    /// `config.yaml` and the files in `patches/`, by path relative to a working directory.
    pub files: BTreeMap<String, String>,
    pub with_etcd: bool,
    pub kubeadm: Digest,
}

impl RenderInput {
    pub fn digest(&self) -> Digest {
        Digest::of_data(self)
    }
}

pub fn encryption_path(cluster: &Cluster) -> String {
    format!("{}/secrets_encryption.yaml", cluster.paths.cert_dir)
}

/// A symlink inside the data directory, through which a stacked member reads its peer CA. It is
/// lost along with the data, so kubelet cannot start an empty member in the old one's place.
pub fn start_permit(cluster: &Cluster) -> String {
    format!("{}/member/peer-ca.crt", cluster.paths.etcd_data_dir)
}

pub fn config_path(cluster: &Cluster) -> String {
    format!("{}/kubeadm-config.yaml", cluster.paths.config_dir)
}

/// The configuration that all nodes share, as the `kubeadm-config` ConfigMap holds it.
pub(super) fn shared(cluster: &Cluster) -> Result<Value, String> {
    cluster_configuration(cluster, Args::new(), cluster.control_plane.encryption.is_some())
}

/// The configuration and patches that stay on a node, for running kubeadm by hand.
pub(super) fn files(cluster: &Cluster, node: &Node) -> Result<BTreeMap<String, String>, String> {
    let directory = format!("{}/patches", cluster.paths.config_dir);
    let config = cluster_configuration(
        cluster,
        member_args(cluster, node),
        cluster.control_plane.encryption.is_some(),
    )?;
    let mut files = patch_files(cluster, &directory);
    let init = init_configuration(cluster, node, (!files.is_empty()).then_some(&directory));
    files.insert(config_path(cluster), documents(&init, &config));
    Ok(files)
}

/// Flags whose value depends on the cluster's state are always rendered; the planner then sets
/// or drops them.
pub(super) fn render_input(
    cluster: &Cluster,
    node: &Node,
    kubeadm: Digest,
) -> Result<RenderInput, String> {
    let mut etcd_args = member_args(cluster, node);
    etcd_args.insert("initial-cluster-state".into(), vec!["existing".into()]);
    etcd_args.insert("peer-trusted-ca-file".into(), vec![start_permit(cluster)]);
    let config = cluster_configuration(cluster, etcd_args, true)?;
    let mut files = patch_files(cluster, "patches");
    let init = init_configuration(cluster, node, (!files.is_empty()).then_some("patches"));
    files.insert("config.yaml".into(), documents(&init, &config));
    Ok(RenderInput { files, with_etcd: cluster.etcd.stacked, kubeadm })
}

fn documents(init: &Value, config: &Value) -> String {
    format!("{}---\n{}", yaml::to_string(init), yaml::to_string(config))
}

fn init_configuration(cluster: &Cluster, node: &Node, patches: Option<&str>) -> Value {
    let mut init = json!({
        "apiVersion": API_VERSION,
        "kind": "InitConfiguration",
        // kubeadm insists on making a token. Nobody needs it, so it expires at once.
        "bootstrapTokens": [{ "ttl": "1s" }],
        "localAPIEndpoint": { "advertiseAddress": node.address(), "bindPort": cluster.control_plane.api_port },
        "nodeRegistration": { "name": node.name, "criSocket": format!("unix://{}", cluster.paths.containerd_socket) },
    });
    if let Some(directory) = patches {
        init["patches"] = json!({ "directory": directory });
    }
    init
}

fn cluster_configuration(
    cluster: &Cluster,
    etcd_args: Args,
    encrypting: bool,
) -> Result<Value, String> {
    let control_plane = &cluster.control_plane;
    let joined = |ranges: &[_]| {
        ranges.iter().map(ipnetwork::IpNetwork::to_string).collect::<Vec<_>>().join(",")
    };

    let mut api_args = args([
        // The server fails `/readyz` first, so load balancers stop using it before it exits.
        ("shutdown-delay-duration", "3s"),
        ("shutdown-watch-termination-grace-period", "2s"),
    ]);
    if encrypting {
        api_args.insert(encryption::FLAG.into(), vec![encryption_path(cluster)]);
    }
    let mut api_server = component(&control_plane.api_server, api_args);
    api_server["certSANs"] = json!(credentials::shared_api_names(cluster));
    // bootstrap allocates pod CIDRs itself, so that a plan can show every route.
    let manager_args = args([("allocate-node-cidrs", "false")]);

    let mut config = json!({
        "apiVersion": API_VERSION,
        "kind": "ClusterConfiguration",
        "clusterName": cluster.name,
        "kubernetesVersion": format!("v{}", cluster.kube_version),
        "controlPlaneEndpoint": cluster.endpoint.authority(),
        "certificatesDir": cluster.paths.cert_dir,
        "encryptionAlgorithm": cluster.certificates.algorithm,
        "certificateValidityPeriod": format!("{}s", cluster.certificates.validity.as_secs()),
        "caCertificateValidityPeriod": format!("{}s", cluster.certificates.ca_validity.as_secs()),
        "imageRepository": cluster.images.repository,
        "networking": {
            "dnsDomain": cluster.dns.domain,
            "podSubnet": joined(&cluster.network.pod_ranges),
            "serviceSubnet": joined(&cluster.network.service_ranges),
        },
        "etcd": etcd(cluster, etcd_args),
        "apiServer": api_server,
        "controllerManager": component(&control_plane.controller_manager, manager_args),
        "scheduler": component(&control_plane.scheduler, Args::new()),
        // bootstrap manages these two, so `kubeadm upgrade` must leave them alone.
        "dns": { "disabled": true },
        "proxy": { "disabled": true },
    });
    if !control_plane.kubeadm_feature_gates.is_empty() {
        config["featureGates"] = json!(control_plane.kubeadm_feature_gates);
    }
    patch::apply(&mut config, &control_plane.config_patches)
        .map_err(|cause| format!("kubeadm_config_patches does not apply: {cause}"))?;
    Ok(config)
}

fn etcd(cluster: &Cluster, mut args: Args) -> Value {
    let paths = &cluster.paths;
    if !cluster.etcd.stacked {
        return json!({ "external": {
            "endpoints": cluster.etcd_nodes().map(urls::etcd_client).collect::<Vec<_>>(),
            "caFile": format!("{}/ca.crt", paths.etcd_cert_dir),
            "certFile": format!("{}/apiserver-etcd-client.crt", paths.cert_dir),
            "keyFile": format!("{}/apiserver-etcd-client.key", paths.cert_dir),
        }});
    }
    args.extend(cluster.etcd.flags.iter().map(|(name, value)| (name.clone(), vec![value.clone()])));
    json!({ "local": {
        "dataDir": paths.etcd_data_dir,
        "imageRepository": cluster.images.etcd.repository,
        "imageTag": cluster.images.etcd.tag,
        "serverCertSANs": cluster.etcd.extra_names,
        "extraArgs": pairs(&args),
    }})
}

/// What a stacked member needs beyond the address that kubeadm takes from the API server.
fn member_args(cluster: &Cluster, node: &Node) -> Args {
    let mut own = args([
        ("name", &node.etcd_name),
        ("advertise-client-urls", &urls::etcd_client(node)),
        ("initial-advertise-peer-urls", &urls::etcd_peer(node)),
    ]);
    let mut metrics = node.etcd_metrics_urls(cluster.etcd.metrics_port);
    if !metrics.is_empty() {
        // kubeadm points the pod's probes at the first URL. One on all addresses has its port.
        let is_taken = |url: &String| {
            ["0.0.0.0", "[::]", "127.0.0.1", "localhost"]
                .iter()
                .any(|it| url.ends_with(&format!("/{it}:2381")))
        };
        if !metrics.iter().any(is_taken) {
            metrics.insert(0, "http://127.0.0.1:2381".into());
        }
        own.insert("listen-metrics-urls".into(), vec![metrics.join(",")]);
    }
    own
}

fn component(settings: &ComponentSettings, mut args: Args) -> Value {
    args.extend(settings.args.clone());
    let env =
        settings.env.iter().map(|(name, value)| json!({ "name": name, "value": literal(value) }));
    json!({ "extraArgs": pairs(&args), "extraVolumes": settings.volumes, "extraEnvs": Value::from_iter(env) })
}

fn args<const N: usize>(pairs: [(&str, &str); N]) -> Args {
    pairs.into_iter().map(|(name, value)| (name.into(), vec![value.into()])).collect()
}

fn pairs(args: &Args) -> Value {
    let each = args.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
    each.map(|(name, value)| json!({ "name": name, "value": literal(value) })).collect()
}

fn patch_files(cluster: &Cluster, directory: &str) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for target in Component::ALL.map(Component::name) {
        for (position, patch) in
            cluster.control_plane.patches.get(target).into_iter().flatten().enumerate()
        {
            let (kind, text) = match patch {
                Patch::Strategic(patch) => ("strategic", yaml::to_string(patch)),
                Patch::Merge(patch) => ("merge", yaml::to_string(patch)),
                Patch::Json(patch) => ("json", yaml::to_string(patch)),
            };
            files.insert(format!("{directory}/{target}{position:04}+{kind}.yaml"), text);
        }
    }
    files
}
