//! Approves a kubelet's serving CSR, which exists only once the kubelet is running.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;

use super::runner::Runner;
use crate::k8s::object;
use crate::k8s::pki::{SERVING_SIGNER, ServingRequest};

/// How long to wait for a new valid CSR before going by the existing ones.
const QUIET: Duration = Duration::from_secs(15);

impl Runner<'_> {
    pub(super) async fn approve_serving(
        &self,
        host: &str,
        node: &str,
        names: &[String],
    ) -> Result<()> {
        let start = Instant::now();
        loop {
            let mut script = self.script(host);
            script.call(
                "kube get csr --output json --field-selector",
                [format!("spec.signerName={SERVING_SIGNER}")],
            );
            let list: Value = serde_json::from_slice(&self.execute(host, &script).await?.stdout)?;
            let requests = object::items(&list["items"]).filter_map(ServingRequest::of);
            let (pending, decided): (Vec<_>, Vec<_>) =
                requests.filter(|it| it.node == node).partition(|it| it.is_pending);
            let (good, bad): (Vec<_>, Vec<_>) =
                pending.iter().partition(|it| it.check(names).is_ok());
            if !good.is_empty() {
                let mut script = self.script(host);
                script
                    .call("kube certificate approve --", good.iter().map(|request| &request.name));
                return self.execute(host, &script).await.map(drop);
            }
            match bad.first().and_then(|request| request.check(names).err()) {
                Some(fault) if start.elapsed() > QUIET => {
                    bail!("refusing to approve the kubelet's serving CSR: {fault}")
                }
                None if start.elapsed() > QUIET && !decided.is_empty() => return Ok(()),
                None if start.elapsed() > self.context.cluster.health_timeout => {
                    bail!("kubelet on {node} has not submitted a serving CSR; see its journal")
                }
                _ => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    }
}
