//! Builds shell scripts for nodes, and parses their line-based output.

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::scripts::{COMMON, HELPERS, SCRATCH};
use super::ssh::Output;
use crate::base::shell::quote;
use crate::desired::kubeadm::RenderInput;
use crate::desired::{proxy_environment, urls};
use crate::model::record::STATE_DIR;
use crate::model::{Cluster, Node, System};

/// A POSIX script under construction. Arguments passed to [`Script::call`] are shell-quoted.
#[derive(Clone, Default)]
pub struct Script(String);

impl Script {
    /// Starts with the node's settings as variables, the common functions, and `library`.
    pub fn for_node(cluster: &Cluster, node: &Node, library: &str) -> Self {
        let paths = &cluster.paths;
        let others = cluster.etcd_nodes().filter(|other| other.name != node.name);
        let peers: Vec<_> = others.map(|other| other.access_address().to_string()).collect();
        let variables = [
            ("node_name", node.name.as_str()),
            ("state_dir", STATE_DIR),
            ("bin_dir", &paths.bin_dir),
            ("config_dir", &paths.config_dir),
            ("manifest_dir", &paths.manifest_dir),
            ("kubelet_root", node.kubelet_root(paths)),
            ("cert_dir", &paths.cert_dir),
            ("etcd_cert_dir", &paths.etcd_cert_dir),
            ("etcd_data_dir", &paths.etcd_data_dir),
            ("etcd_local_url", &urls::etcd_local(cluster, node)),
            ("etcd_peer_url", &urls::etcd_peer(node)),
            ("etcd_peers", &peers.join(" ")),
            ("etcd_stacked", &cluster.etcd.stacked.to_string()),
            ("containerd_socket", &paths.containerd_socket),
            ("containerd_state_dir", &paths.containerd_state_dir),
            ("cni_config_dir", &paths.cni_config_dir),
            ("cni_bin_dir", &paths.cni_bin_dir),
            (
                "pod_ranges",
                &Vec::from_iter(cluster.network.pod_ranges.iter().map(ToString::to_string))
                    .join(" "),
            ),
            ("api_url", &urls::api_server(cluster, node)),
            ("api_port", &cluster.control_plane.api_port.to_string()),
            ("endpoint_url", &cluster.endpoint.url()),
            ("health_timeout", &cluster.health_timeout.as_secs().to_string()),
        ];
        let mut script = Self::default();
        for (name, value) in variables {
            script.code(&format!("{name}={}", quote(value)));
        }
        if let Some(machine) = &node.machine {
            script.system(cluster, &machine.system);
        }
        script.code(HELPERS).code(SCRATCH).code(COMMON).code(library);
        script
    }

    /// `use_proxy` reads no file, because a node downloads before anything is written to it.
    fn system(&mut self, cluster: &Cluster, system: &System) {
        self.code(&format!(
            "package_manager={} package_lock_timeout={} packages_use_proxy={}",
            system.os.package_manager.name(),
            system.package_lock_timeout,
            system.proxy.as_ref().is_some_and(|proxy| proxy.for_packages),
        ));
        self.code("use_proxy() { :");
        for (name, value) in system.proxy.iter().flat_map(|it| proxy_environment(cluster, it)) {
            self.call("export", [format!("{name}={value}")]);
        }
        self.code("}");
    }

    /// Adds shell code as it is.
    pub fn code(&mut self, code: &str) -> &mut Self {
        self.0.push_str(code);
        self.0.push('\n');
        self
    }

    pub fn call<W: AsRef<str>>(
        &mut self,
        function: &str,
        words: impl IntoIterator<Item = W>,
    ) -> &mut Self {
        self.0.push_str(function);
        for word in words {
            let _ = write!(self.0, " {}", quote(word.as_ref()));
        }
        self.code("")
    }

    /// Makes `text` the standard input of the next call. `printf` is built into the shell, so
    /// the text appears on no command line.
    pub fn pipe(&mut self, text: &str) -> &mut Self {
        let _ = write!(self.0, "printf %s {} | ", quote(text));
        self
    }

    /// Writes the input files from which `render_manifests` has kubeadm render static pod
    /// manifests.
    pub fn render_input(&mut self, input: &RenderInput) -> &mut Self {
        for (name, content) in &input.files {
            self.pipe(content).call("render_input", [name]);
        }
        self
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Splits a script's output into lines of tab-separated fields.
pub fn lines(output: &str) -> impl Iterator<Item = Vec<&str>> {
    output.lines().map(|line| line.split('\t').collect())
}

/// Reads a field that a script wrote with `encode`.
pub fn decode(field: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(field).context("malformed output from the node")
}

pub fn decode_text(field: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&decode(field)?).into_owned())
}

/// A sysctl's path under /proc/sys. As in sysctl.d, a slash in a dotted key stands for a dot.
pub fn sysctl_path(key: &str) -> String {
    if key.find('/').is_some_and(|slash| !key[..slash].contains('.')) {
        return key.into();
    }
    let swap = |character| match character {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    key.chars().map(swap).collect()
}

/// A script's standard output may hold keys, so only its standard error explains a failure.
pub(crate) fn succeeded(output: Output) -> Result<Output> {
    match output.stderr.trim() {
        _ if output.status == 0 => Ok(output),
        "" => bail!("the script exited with status {}", output.status),
        cause => bail!("{cause}"),
    }
}
