//! etcd leadership, membership and maintenance. A change counts as done only once etcdctl's JSON
//! output shows it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::runner::Runner;
use crate::k8s::object::items;
use crate::observe;
use crate::state::Member;

const PAUSE: Duration = Duration::from_millis(300);
/// `AlarmType` of etcd's API.
const CORRUPT: u64 = 2;

/// Runs etcdctl against one member.
pub(super) trait Etcdctl {
    /// Returns etcdctl's stdout.
    async fn run(&self, arguments: &[&str]) -> Result<String>;

    /// How long to retry a change that etcd rejects.
    fn retry_timeout(&self) -> Duration;

    async fn members(&self) -> Result<Vec<Member>> {
        Ok(observe::members(&self.run(&["member", "list"]).await?)?.1.members)
    }

    async fn json(&self, arguments: &[&str]) -> Result<Value> {
        let answer = serde_json::from_str(&self.run(arguments).await?);
        answer.with_context(|| format!("`etcdctl {}` printed no JSON", arguments.join(" ")))
    }

    /// This member's ID, the leader's, and the revision.
    async fn status(&self) -> Result<[u64; 3]> {
        let status = &self.json(&["endpoint", "status"]).await?[0]["Status"];
        let own = status["header"]["member_id"].as_u64().context("etcdctl printed no status")?;
        let number = |value: &Value| value.as_u64().unwrap_or_default();
        Ok([own, number(&status["leader"]), number(&status["header"]["revision"])])
    }

    async fn hand_over_leadership(&self) -> Result<()> {
        let [own, leader, _] = self.status().await.context("cannot determine the etcd leader")?;
        if own != leader {
            return Ok(());
        }
        let mut refusal = None;
        for successor in self.members().await?.iter().filter(|it| it.id != own && !it.learner) {
            let moved = self.run(&["move-leader", &format!("{:x}", successor.id)]).await;
            if self.status().await?[1] != own {
                return Ok(());
            }
            refusal = Some(moved.err().unwrap_or_else(|| anyhow!("it is still the leader")));
        }
        refusal.map_or(Ok(()), |cause| {
            Err(cause.context("cannot transfer etcd leadership to another member"))
        })
    }

    async fn remove_member(&self, id: u64) -> Result<()> {
        let next = |members: &[Member]| {
            let words = ["member", "remove", &format!("{id:x}")].map(String::from);
            Ok(members.iter().any(|member| member.id == id).then(|| words.into()))
        };
        self.change(next).await.context("cannot remove the etcd member")
    }

    async fn add_learner(&self, name: &str, url: &str) -> Result<()> {
        let next = |members: &[Member]| {
            let words = ["member", "add", name, "--learner", "--peer-urls", url].map(String::from);
            Ok(members.iter().all(|member| member.peer_url != url).then(|| words.into()))
        };
        self.change(next).await.context("cannot add the etcd learner")
    }

    async fn promote_learner(&self, url: &str) -> Result<()> {
        let next = |members: &[Member]| {
            let member = members.iter().find(|it| it.peer_url == url).context("no such member")?;
            let words = ["member", "promote", &format!("{:x}", member.id)].map(String::from);
            Ok(member.learner.then(|| words.into()))
        };
        self.change(next).await.with_context(|| format!("cannot promote the etcd learner at {url}"))
    }

    /// Runs the command that `next` derives from the current member list, until it returns `None`.
    /// Each round ends in one of these ways:
    ///
    /// - `next` returns `None`: the change is visible, so it is done.
    /// - `next` fails: the change is impossible, and is not retried.
    /// - Listing or the command fails: retry until the timeout. etcd rejects changes until its
    ///   members have been connected for five seconds, and a promotion until the learner has caught
    ///   up.
    /// - The command succeeds: list again to confirm. Listing first also covers a lost response.
    async fn change(&self, next: impl Fn(&[Member]) -> Result<Option<Vec<String>>>) -> Result<()> {
        let (start, mut cause) = (Instant::now(), anyhow!("etcdctl succeeded but had no effect"));
        for tries in 0.. {
            let command = match self.members().await {
                Ok(members) => next(&members)?.map(Ok),
                Err(error) => Some(Err(error)),
            };
            let Some(command) = command else { return Ok(()) };
            if tries > 0 && start.elapsed() >= self.retry_timeout() {
                break;
            }
            let outcome = match command {
                Ok(words) => self.run(&Vec::from_iter(words.iter().map(String::as_str))).await,
                Err(error) => Err(error),
            };
            if let Err(error) = outcome {
                cause = error;
                tokio::time::sleep(PAUSE).await;
            }
        }
        Err(cause.context(format!("timed out after {} s", self.retry_timeout().as_secs())))
    }

    async fn compact(&self) -> Result<()> {
        let [.., revision] = self.status().await?;
        let timeout = format!("--command-timeout={}s", self.retry_timeout().as_secs());
        let Err(error) =
            self.run(&[&timeout, "compact", "--physical", &revision.to_string()]).await
        else {
            return Ok(());
        };
        // Another client may have compacted first. If so, the previous revision is unreadable while
        // the latest is readable.
        let read = async |revision: u64| {
            self.run(&["get", "/", &format!("--rev={revision}")]).await.is_ok()
        };
        if !read(revision.saturating_sub(1)).await && read(0).await {
            return Ok(());
        }
        Err(error.context("etcd compaction failed"))
    }

    async fn clear_space_alarm(&self) -> Result<()> {
        // `alarm disarm` would also silence an alarm about corrupt data.
        let alarms = self.json(&["alarm", "list"]).await?;
        ensure!(alarms.is_object(), "etcdctl printed no alarm list");
        if items(&alarms["alarms"]).any(|alarm| alarm["alarm"] == CORRUPT) {
            bail!("etcd has a CORRUPT alarm, so no alarm was cleared; see `bootstrap status`");
        }
        self.run(&["alarm", "disarm"]).await?;
        self.run(&["put", "/bootstrap/space-check", "1"]).await.map_err(|cause| {
            anyhow!("etcd still rejects writes: {cause}\nRaise etcd_quota_backend_bytes, apply, and run defrag again.")
        })?;
        self.run(&["del", "/bootstrap/space-check"]).await.map(drop)
    }
}

/// The etcd member on `host`.
pub(super) struct Local<'a> {
    pub runner: &'a Runner<'a>,
    pub host: &'a str,
}

impl Etcdctl for Local<'_> {
    async fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut script = self.runner.script(self.host);
        self.runner.prefer_staged(&mut script, self.host, "etcdctl");
        script.call("local_etcd --write-out json", arguments);
        // etcdctl logs every retry before the final error, so keep only the last line.
        self.runner.ask(self.host, &script).await.map_err(|error| {
            match error.is::<crate::remote::ssh::Error>() {
                true => error,
                false => anyhow!("{}", error.to_string().lines().last().unwrap_or_default()),
            }
        })
    }

    fn retry_timeout(&self) -> Duration {
        self.runner.context.cluster.health_timeout
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Answers every command of a kind alike, as a broken etcdctl does.
    struct StandIn(fn(&[&str]) -> Result<String>);

    impl Etcdctl for StandIn {
        async fn run(&self, arguments: &[&str]) -> Result<String> {
            (self.0)(arguments)
        }

        fn retry_timeout(&self) -> Duration {
            Duration::ZERO
        }
    }

    /// Member 1 leads, 2 votes and 3 learns, and no command changes that.
    fn unmoved(arguments: &[&str]) -> Result<String> {
        Ok(match arguments {
            ["endpoint", "status"] => r#"[{"Status": {"header": {"member_id": 1}, "leader": 1}}]"#,
            ["member", "list"] => {
                r#"{"header": {"cluster_id": 9, "member_id": 1}, "members": [{"ID": 1, "peerURLs": ["a"]},
                    {"ID": 2, "peerURLs": ["b"]}, {"ID": 3, "peerURLs": ["c"], "isLearner": true}]}"#
            }
            ["alarm", "list"] => r#"{"alarms": [{"memberID": 2, "alarm": 2}]}"#,
            _ => "",
        }
        .into())
    }

    #[tokio::test]
    async fn no_change_counts_that_etcd_does_not_show() {
        for etcd in [StandIn(|_| bail!("")), StandIn(|_| Ok(String::new())), StandIn(unmoved)] {
            assert!(etcd.hand_over_leadership().await.is_err());
            assert!(etcd.remove_member(2).await.is_err());
            assert!(etcd.add_learner("d", "d").await.is_err());
            assert!(etcd.promote_learner("c").await.is_err());
            assert!(etcd.clear_space_alarm().await.is_err());
        }
    }

    #[tokio::test]
    async fn a_change_that_is_there_is_not_made_again() {
        let etcd =
            StandIn(|it| if it == ["member", "list"] { unmoved(it) } else { bail!("{it:?}") });
        etcd.remove_member(7).await.unwrap();
        etcd.add_learner("c", "c").await.unwrap();
        etcd.promote_learner("b").await.unwrap();
    }
}
