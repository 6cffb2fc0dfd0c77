//! During a switch, webhooks fail open with a short timeout. They still apply while reachable.

use serde_json::json;

use crate::model::switch::Webhook;
use crate::plan::{Action, Detail, Operation, Step};

pub fn fail_open(step: Step, webhooks: &[Webhook]) -> Step {
    patch(step, webhooks, "Ignore", |_| 1)
}

pub fn restore(step: Step, webhooks: &[Webhook]) -> Step {
    patch(step, webhooks, "Fail", |webhook| webhook.timeout_seconds)
}

fn patch(mut step: Step, webhooks: &[Webhook], policy: &str, timeout: fn(&Webhook) -> u64) -> Step {
    for webhook @ Webhook { configuration, name, .. } in webhooks {
        let note = Detail::Notes(vec![format!("failurePolicy: {policy}")]);
        step.change(Action::Update, format!("webhook {name} of {configuration}"), note);
        let fields =
            json!({ "name": name, "failurePolicy": policy, "timeoutSeconds": timeout(webhook) });
        step.operations.push(Operation::PatchObject {
            object: configuration.clone(),
            patch: json!({ "webhooks": [fields] }),
        });
    }
    step
}
