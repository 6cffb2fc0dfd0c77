//! What a security team asks for: hardening settings, outside identities, and replaceable keys.

mod access;
mod benchmark;
mod caller;
mod guide;
mod rotation;
mod serving;

use crate::harness::State::{Bare, Built};
use crate::harness::{Lab, Scenario, Shape};

pub fn scenarios() -> Vec<Scenario> {
    let slow = |name: &str, shape, needs, body: fn(&mut Lab)| {
        Scenario::new(format!("slow::hardening::{name}"), shape, needs, body)
    };
    vec![
        slow("new_cluster", Shape::Pair, Bare, serving::on_a_new_cluster),
        slow("csr_timer", Shape::Pair, Built, serving::the_timer_approves_only_own_names),
        slow("benchmark", Shape::Pair, Built, benchmark::finds_no_failure)
            .given(benchmark::kube_bench(), "kube-bench in LAB_KUBE_BENCH"),
        slow("access", Shape::Ha, Built, access::issuers_and_webhooks),
        slow("rotate_encryption_key", Shape::Ha, Built, rotation::encryption_key),
        slow("rotate_ca", Shape::Ha, Built, rotation::cas_under_load),
        slow("rotate_token_key", Shape::Ha, Built, rotation::service_account_key),
        slow("guide", Shape::Ha, Bare, guide::applies_to_a_running_cluster),
        slow("rotate_external_ca", Shape::External, Built, rotation::cas_with_external_etcd),
        slow("rotate_and_restore", Shape::Pair, Built, rotation::a_backup_brings_the_old_cas_back),
    ]
}

/// The HTTP status of a request to cp1's API server, with these options for curl.
fn status(lab: &Lab, path: &str, options: &str) -> String {
    let curl = "curl -s -o /dev/null -w '%{http_code}' --cacert /etc/kubernetes/pki/ca.crt";
    lab.on("cp1", &format!("{curl} {options} https://127.0.0.1:6443{path}"))
}

const CLUSTER_INFO: &str = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
