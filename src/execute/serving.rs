//! Approves a kubelet's serving CSR, which exists only once the kubelet is running.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;

use super::runner::Runner;
use crate::base::shell::quote;
use crate::desired::gates::serving_certificate_path;
use crate::k8s::object;
use crate::k8s::pki::{SERVING_SIGNER, ServingRequest};

/// How long to wait for a valid CSR, if there is only an invalid one.
const QUIET: Duration = Duration::from_secs(15);

impl Runner<'_> {
    /// Approves until the node has its certificate. One approval may not do: a kubelet that has
    /// just restarted ignores its earlier CSR, and submits another.
    pub(super) async fn approve_serving(
        &self,
        host: &str,
        node: &str,
        names: &[String],
    ) -> Result<()> {
        let (start, mut has_approved) = (Instant::now(), false);
        loop {
            let pending = self.pending_requests(host, node).await?;
            let (good, bad): (Vec<_>, Vec<_>) =
                pending.iter().partition(|it| it.check(names).is_ok());
            if !good.is_empty() {
                let mut script = self.script(host);
                script
                    .call("kube certificate approve --", good.iter().map(|request| &request.name));
                self.execute(host, &script).await?;
                has_approved = true;
            }
            if self.has_serving_certificate(node).await? {
                return Ok(());
            }
            let is_late = start.elapsed() > self.context.cluster.health_timeout;
            match bad.first().and_then(|request| request.check(names).err()) {
                Some(fault) if !has_approved && start.elapsed() > QUIET => {
                    bail!("refusing to approve the kubelet's serving CSR: {fault}")
                }
                _ if is_late && has_approved => {
                    bail!(
                        "the approved CSR of {node} was not signed; see the controller manager's log"
                    )
                }
                _ if is_late => {
                    bail!("kubelet on {node} has not submitted a serving CSR; see its journal")
                }
                _ => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    }

    async fn pending_requests(&self, host: &str, node: &str) -> Result<Vec<ServingRequest>> {
        let mut script = self.script(host);
        script.call(
            "kube get csr --output json --field-selector",
            [format!("spec.signerName={SERVING_SIGNER}")],
        );
        let list: Value = serde_json::from_slice(&self.execute(host, &script).await?.stdout)?;
        let requests = object::items(&list["items"]).filter_map(ServingRequest::of);
        Ok(requests.filter(|it| it.node == node && it.is_pending).collect())
    }

    async fn has_serving_certificate(&self, node: &str) -> Result<bool> {
        let path = quote(&serving_certificate_path(self.context.cluster));
        let mut script = self.script(node);
        script.code(&format!("if [ -e {path} ]; then echo present; fi"));
        Ok(self.execute(node, &script).await?.stdout == b"present\n")
    }
}
