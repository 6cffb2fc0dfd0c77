//! Rechecks, just before stopping it, that this node's etcd member or API server may stop.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::runner::Runner;
use crate::desired::{Component, urls};
use crate::observe;
use crate::plan::safety::{Absence, Census, Service, Standing, Verdict};
use crate::remote;

/// How long an instance must fail every check to count as failing. An election takes a few seconds.
const FAILING_AFTER: Duration = Duration::from_secs(15);
/// How long to wait for the other instances. In a repair, they may only just have been started.
const TIMEOUT: Duration = Duration::from_secs(20);
const REPAIR_TIMEOUT: Duration = Duration::from_secs(90);
const PAUSE: Duration = Duration::from_millis(500);

/// One health survey from the node. An instance that does not respond is unknown.
struct Survey {
    census: Census,
    has_process: bool,
    has_tool: bool,
}

impl Runner<'_> {
    /// Waits until the local instance may stop, or fails at the timeout. The instance counts as:
    ///
    /// - up, if it responds;
    /// - down, if it is a learner, or if this is a repair and it has no process;
    /// - failing, if this is a repair, the client binary works, and the instance has not responded
    ///   for `FAILING_AFTER`;
    /// - unknown otherwise, since the check itself may be what is broken.
    ///
    /// A repair is a step for an instance that was already unhealthy when the plan was made.
    pub(super) async fn guard(
        &self,
        host: &str,
        component: Component,
        others: &[String],
        is_repair: bool,
    ) -> Result<()> {
        let service =
            Service::of(component).context("only etcd and the API server have a guard")?;
        let timeout = if is_repair { REPAIR_TIMEOUT } else { TIMEOUT };
        let (start, mut answered) = (Instant::now(), Instant::now());
        loop {
            let Survey { mut census, has_process, has_tool } = match service {
                Service::Etcd => self.survey_members(host).await?,
                _ => self.survey_api_servers(host, others).await?,
            };
            let own = match census.standing(host) {
                Standing::Up => {
                    answered = Instant::now();
                    Standing::Up
                }
                // A learner has no vote to lose.
                Standing::Down => Standing::Down,
                _ if is_repair && !has_process => Standing::Down,
                _ if is_repair && has_tool && answered.elapsed() >= FAILING_AFTER => {
                    Standing::Failing
                }
                _ => Standing::Unknown,
            };
            census.instances.insert(host.into(), own);
            let Verdict::Unsafe(missing) = census.may_stop(host, Absence::Brief) else {
                return Ok(());
            };
            if start.elapsed() >= timeout {
                let missing = missing.join(", ");
                bail!(
                    "refusing to stop the {service} on {host}: \
                     cannot confirm that it is healthy on {missing}"
                );
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn survey_members(&self, host: &str) -> Result<Survey> {
        let cluster = self.context.cluster;
        let url = |node: &crate::model::Node| match node.name == host {
            true => urls::etcd_local(cluster, node),
            false => urls::etcd_client(node),
        };
        let mut script = self.script(host);
        self.prefer_staged(&mut script, host, "etcdctl")
            .call("survey_members", cluster.etcd_nodes().map(url));
        let answer = self.ask(host, &script).await?;
        let views = remote::lines(&answer).filter_map(|line| match line[..] {
            ["view", list] => observe::members(list).ok(),
            _ => None,
        });
        let views = Vec::from_iter(views);
        let answering = BTreeSet::from_iter(views.iter().map(|(id, _)| *id));
        let census = match views.first() {
            None => Census::new(
                Service::Etcd,
                cluster.etcd_nodes().map(|it| (it.name.clone(), Standing::Unknown)),
            ),
            Some((_, membership)) => {
                let voters = membership.members.iter().filter(|member| !member.learner);
                let entry = |it| {
                    (Census::name_of(cluster, it).into(), standing(answering.contains(&it.id)))
                };
                Census::new(Service::Etcd, voters.map(entry))
            }
        };
        Ok(Survey::of(census, &answer))
    }

    async fn survey_api_servers(&self, host: &str, others: &[String]) -> Result<Survey> {
        let cluster = self.context.cluster;
        let own = urls::api_server(cluster, &cluster.nodes[host]);
        let mut script = self.script(host);
        script.call("survey_api_servers", others.iter().chain([&own]));
        let answer = self.ask(host, &script).await?;
        let is_ready = |url: &str| remote::lines(&answer).any(|line| line == ["ready", url]);
        let name_of = |url: &String| {
            let port = cluster.control_plane.api_port;
            let mut nodes = cluster.control_plane_nodes();
            nodes
                .find(|it| urls::https(it.access_address(), port) == *url)
                .map_or(url, |it| &it.name)
                .clone()
        };
        let others = others.iter().map(|url| (name_of(url), standing(is_ready(url))));
        let census = Census::new(
            Service::ApiServer,
            others.chain([(host.into(), standing(is_ready(&own)))]),
        );
        Ok(Survey::of(census, &answer))
    }
}

impl Survey {
    fn of(census: Census, answer: &str) -> Self {
        let says = |words: [&str; 2]| remote::lines(answer).any(|line| line == words);
        Self { census, has_process: !says(["process", "none"]), has_tool: says(["tool", "works"]) }
    }
}

fn standing(answers: bool) -> Standing {
    if answers { Standing::Up } else { Standing::Unknown }
}
