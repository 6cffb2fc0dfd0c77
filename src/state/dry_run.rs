//! The result of a server-side dry run of one object.

use serde_json::{Value, json};

use super::ApiState;
use crate::k8s::object::ObjectId;

/// The API has no error code for an immutable field, so its validation messages are matched.
const IMMUTABLE: [&str; 5] = [
    "is immutable",
    "cannot change roleRef",
    "are forbidden",
    "may not be changed in an update",
    "may not change once set",
];

#[non_exhaustive]
pub enum DryRun<'a> {
    /// The object as it would be.
    Passed(&'a Value),
    /// The change was rejected because it modifies an immutable field.
    Immutable,
    /// Anything else, such as a webhook that is down. Whether the object differs is unknown.
    Failed(&'a str),
    NotTried,
}

impl ApiState {
    pub fn dry_run(&self, id: &ObjectId) -> DryRun<'_> {
        let Some(answer) = self.applied.get(id) else { return DryRun::NotTried };
        let failure = answer["message"].as_str().filter(|_| answer["kind"] == "Status");
        match failure {
            None => DryRun::Passed(answer),
            Some(message) if is_immutable(message) => DryRun::Immutable,
            Some(message) => DryRun::Failed(message),
        }
    }

    /// Stores the failure as a `Status` object, as the API returns it.
    pub fn fail_dry_run(&mut self, id: ObjectId, message: &str) {
        self.applied
            .insert(id, json!({ "kind": "Status", "status": "Failure", "message": message }));
    }
}

fn is_immutable(message: &str) -> bool {
    let details = message.split_once(" is invalid: ").filter(|_| !message.contains("denied"));
    details.is_some_and(|(_, details)| IMMUTABLE.iter().any(|words| details.contains(words)))
}
