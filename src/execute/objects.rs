//! Object changes whose outcome cannot be judged from kubectl's exit status alone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use super::runner::Runner;
use crate::k8s::object::ObjectId;
use crate::observe::{self, Question, kinds};

const TRIES: usize = 3;

impl Runner<'_> {
    /// The old encryption key is dropped next, so every object must be confirmed as rewritten.
    pub(super) async fn rewrite_objects(&self, host: &str, resource: &str) -> Result<()> {
        let mut script = self.script(host);
        script.call("rewrite_objects", [resource]);
        let mut failure = String::new();
        for _ in 0..TRIES {
            let output = self.execute(host, &script).await?;
            let left = unwritten(&String::from_utf8_lossy(&output.stdout))
                .with_context(|| format!("kubectl failed to list {resource}"))?;
            if left == 0 {
                return Ok(());
            }
            failure = format!("{left} {resource} were not rewritten\n{}", output.stderr.trim());
        }
        bail!("{}", Vec::from_iter(failure.lines().take(10)).join("\n"))
    }

    /// Filters out objects whose kind is no longer served, since kubectl fails on them.
    pub(super) async fn deletable(&self, host: &str, ids: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let cluster = self.context.cluster;
        let script = kinds::script(cluster, &cluster.nodes[host], ids);
        let answer =
            observe::ask(self.context.fleet, host, Question { script, slowness: 5 }).await?;
        kinds::served(&answer, ids).context("API discovery failed")
    }
}

/// Counts the objects that were neither rewritten by us nor changed or deleted by someone else.
/// Returns `None` if either listing is missing.
pub(super) fn unwritten(answer: &str) -> Option<usize> {
    let (before, rest) = answer.strip_prefix("List\n")?.split_once("Replaced\n")?;
    let (replaced, after) = rest.split_once("List\n")?;
    let versions =
        |list| BTreeMap::from_iter(str::lines(list).filter_map(|it| it.split_once('\t')));
    let (replaced, after) = (BTreeSet::from_iter(replaced.lines()), versions(after));
    let is_left =
        |(uid, version): &(&str, &str)| !replaced.contains(uid) && after.get(uid) == Some(version);
    Some(versions(before).into_iter().filter(is_left).count())
}

#[cfg(test)]
mod tests {
    use super::unwritten;

    #[test]
    fn an_object_is_rewritten_only_on_evidence() {
        let before = "List\na\t1\nb\t2\nc\t3\nReplaced\n";
        assert_eq!(unwritten(&format!("{before}a\nList\na\t1\nb\t9\n")), Some(0));
        assert_eq!(unwritten(&format!("{before}List\na\t1\nb\t2\nc\t3\n")), Some(3));
        assert_eq!(unwritten("List\nReplaced\nList\n"), Some(0));
        assert_eq!([unwritten("Replaced\n"), unwritten(before)], [None, None]);
    }
}
