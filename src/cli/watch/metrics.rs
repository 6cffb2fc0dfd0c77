//! What `watch` has seen and done, in Prometheus's text format.

use std::time::{Duration, SystemTime};

use crate::actions::Problem;
use crate::actions::watch::sample::Sample;

#[derive(Default)]
pub struct Metrics {
    checks: Results,
    repairs: Results,
    last: Option<(Sample, Duration, SystemTime)>,
}

#[derive(Default)]
struct Results {
    successes: u64,
    failures: u64,
}

impl Results {
    fn count(&mut self, succeeded: bool) {
        *(if succeeded { &mut self.successes } else { &mut self.failures }) += 1;
    }
}

impl Metrics {
    pub fn checked(&mut self, sample: Sample, took: Duration) {
        self.checks.count(sample.changes.is_some());
        self.last = Some((sample, took, SystemTime::now()));
    }

    pub fn repaired(&mut self, succeeded: bool) {
        self.repairs.count(succeeded);
    }

    pub fn text(&self) -> String {
        let header = |name, kind, help| {
            format!("# HELP bootstrap_{name} {help}\n# TYPE bootstrap_{name} {kind}\n")
        };
        let mut text = String::new();
        for (name, help, results) in [
            ("looks_total", "Drift checks; a success is one that yields a plan.", &self.checks),
            ("repairs_total", "Repairs that were run.", &self.repairs),
        ] {
            text += &header(name, "counter", help);
            text += &format!("bootstrap_{name}{{result=\"success\"}} {}\n", results.successes);
            text += &format!("bootstrap_{name}{{result=\"failure\"}} {}\n", results.failures);
        }
        if let Some(problems) = self.last.as_ref().and_then(|(sample, ..)| sample.problems.as_ref())
        {
            text += &header("problems", "gauge", "What status reports as unhealthy, by kind.");
            for kind in Problem::KINDS {
                let count = problems.iter().filter(|it| **it == kind).count();
                text += &format!("bootstrap_problems{{kind=\"{kind}\"}} {count}\n");
            }
        }
        for (name, help, value) in self.gauges() {
            if let Some(value) = value {
                text += &header(name, "gauge", help);
                text += &format!("bootstrap_{name} {value}\n");
            }
        }
        text
    }

    fn gauges(&self) -> Vec<(&'static str, &'static str, Option<f64>)> {
        let Some((sample, took, end)) = &self.last else { return Vec::new() };
        let number = |count: Option<usize>| count.map(|count| count as f64);
        let end = end.duration_since(SystemTime::UNIX_EPOCH).ok().map(|time| time.as_secs() as f64);
        vec![
            ("last_look_timestamp_seconds", "When the last check ended.", end),
            ("last_look_duration_seconds", "Duration of the last check.", Some(took.as_secs_f64())),
            (
                "inventory_valid",
                "1 if the inventory is valid.",
                Some(sample.inventory_is_valid.into()),
            ),
            (
                "inventory_last_applied",
                "1 if the inventory is the one last applied.",
                sample.is_last_applied.map(f64::from),
            ),
            ("unreachable_nodes", "Nodes that are set aside.", number(sample.unreachable)),
            (
                "healthy",
                "1 if nothing is unhealthy.",
                sample.problems.as_ref().map(|it| it.is_empty().into()),
            ),
            ("api_up", "1 if an API server answers.", sample.api_answers.map(f64::from)),
            (
                "etcd_healthy_members",
                "etcd members that answer with quorum.",
                number(sample.healthy_members),
            ),
            (
                "etcd_database_bytes",
                "Size of the largest etcd member's database.",
                sample.etcd_size.map(|it| it as f64),
            ),
            ("pending_changes", "Changes that an apply would make.", number(sample.changes)),
            (
                "held_back",
                "1 if a safety rule holds changes back.",
                sample.held_back.map(f64::from),
            ),
            (
                "certificate_expiry_timestamp_seconds",
                "When the first certificate expires.",
                sample.first_expiry.map(|time| time as f64),
            ),
        ]
    }
}
