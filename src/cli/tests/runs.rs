use std::time::Duration;

use insta::assert_snapshot;

use super::plans::{api_server, chain, disrupting};
use crate::actions::common::consent::Consent;
use crate::actions::common::run::account_for_changes;
use crate::actions::{Interrupted, Tally};
use crate::cli::exit::Exit;
use crate::cli::summary;
use crate::execute::{Outcome, Report};
use crate::plan::{Class, Kind, Plan, Step};

const TOOK: Duration = Duration::from_secs(75);

/// A letter a step: done, failed, unreachable.
fn report(plan: &Plan, letters: &str, interrupted: bool) -> Report {
    let outcomes = letters.chars().map(|letter| match letter {
        'd' => Outcome::Done { took: TOOK, output: String::new() },
        _ => Outcome::Failed { took: TOOK, cause: "why".into(), unreachable: letter == 'u' },
    });
    Report { outcomes: plan.steps().map(|(id, _)| id).zip(outcomes).collect(), interrupted }
}

#[test]
fn a_run_ends_with_the_code_of_its_worst_step() {
    let plan = chain([1, 2, 3].map(api_server));
    for (letters, interrupted, code) in [
        ("ddd", false, 0),
        ("ddd", true, 0),
        ("d", true, 1),
        ("d", false, 1),
        ("df", false, 1),
        ("du", false, 4),
        ("uf", false, 1),
        ("u", true, 1),
    ] {
        let tally = Tally::new(&plan, &report(&plan, letters, interrupted));
        assert_eq!(Exit::from(tally.outcome).code(), code, "{letters} {interrupted}");
    }
    assert_eq!(Exit::Pending.max(Exit::Unreachable).code(), 4);
}

#[test]
fn a_run_says_where_things_stand() {
    let plan = chain([1, 2, 3, 4].map(api_server));
    let page = |letters, interrupted| {
        summary::page(&Tally::new(&plan, &report(&plan, letters, interrupted)), TOOK).render(false)
    };
    assert_eq!(page("dddd", false), "Applied 4 changes in 1m 15s.\n");
    assert_snapshot!(page("df", true));
}

#[test]
fn consent_is_asked_for_as_documented() {
    use Consent::{Ask, Given, Missing};
    let chores = chain([Step::local("a", "b").kind(Kind::Record)]);
    let usual = chain([api_server(1)]);
    let grave = chain([disrupting(Step::local("a", "b"), Class::EtcdMembership)]);
    // Unattended and attended, without and then with a saved plan.
    for (plan, expected) in [
        (chores, [Given, Given, Given, Given]),
        (usual, [Given, Ask, Given, Given]),
        (grave, [Missing, Ask, Missing, Ask]),
    ] {
        let cases = [(false, false), (false, true), (true, false), (true, true)];
        let consents =
            |yes| cases.map(|(saved, attended)| Consent::of(&plan, yes, saved, attended));
        assert_eq!(consents(false), expected);
        assert_eq!(consents(true), [Given, Given, Given, Given]);
    }
}

#[test]
fn an_interrupt_between_two_plans_says_where_things_stand() {
    let said = |has_changed| account_for_changes(Interrupted.into(), has_changed).to_string();
    assert!(said(false).contains("nothing was changed"));
    assert!(said(true).contains("the first one is done") && !said(true).contains("nothing"));
}
