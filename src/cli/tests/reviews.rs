use std::collections::BTreeMap;

use insta::assert_snapshot;

use super::plans::{api_server, chain, changing, rollout, small, text};
use crate::cli::output::{self, redact};
use crate::cli::review::Review;
use crate::cli::review::diagram::Format;
use crate::plan::{Action, Detail, Kind, Plan, Step};

pub fn review(plan: &Plan) -> Review {
    Review::new(plan, &BTreeMap::new())
}

pub fn shown(plan: &Plan, diff: bool) -> String {
    let review = review(plan);
    review.page(review.depth(diff)).render(false)
}

fn every_form(review: &Review) -> [String; 6] {
    let page = review.page(review.depth(true)).render(false);
    let (dot, mermaid) = (review.diagram(Format::Dot), review.diagram(Format::Mermaid));
    let markdown = review.markdown(Some(review.depth(true)));
    [page, output::json(review), dot, mermaid, markdown, review.screen().render(false)]
}

#[test]
fn a_rollout_folds() {
    assert_snapshot!(shown(&rollout(), false));
}

#[test]
fn diff_adds_whole_files() {
    let (brief, full) = (shown(&rollout(), false), shown(&rollout(), true));
    for line in ["+KUBELET_ARGS=", "-a: b"] {
        assert!(full.contains(line) && !brief.contains(line), "{line}");
    }
}

#[test]
fn a_first_install_is_an_outline_of_every_step() {
    let mut plan = Plan { first_install: true, notices: Vec::new(), ..rollout() };
    plan.graph.node_weights_mut().for_each(|step| step.disruption = None);
    let outline = shown(&plan, false);
    assert!(plan.steps().all(|(_, step)| outline.contains(&step.title)));
    assert!(shown(&plan, true).contains("+maxPods: 200"));
    assert_snapshot!(outline);
}

#[test]
fn a_step_that_a_node_has_twice_is_shown_twice() {
    let plan = chain([1, 2, 1, 2].map(api_server));
    assert_eq!(shown(&plan, false).matches("restart kube-apiserver [").count(), 2);
}

#[test]
fn waits_and_records_are_no_changes() {
    assert_eq!(shown(&Plan::default(), false), "No changes.\n");
    let plan = chain([Step::on("w1", "record", "update the record").kind(Kind::Record)]);
    let expected = "No changes.\nAn apply only updates bootstrap's records on the nodes.\n";
    assert_eq!(shown(&plan, false), expected);
    assert!(!review(&plan).is_pending());
}

#[test]
fn a_plan_that_is_held_back_does_not_claim_that_all_is_well() {
    let unreachable = [("cp3".to_owned(), "timed out".to_owned())].into();
    let review = Review::new(&Plan { held_back: true, ..Plan::default() }, &unreachable);
    assert!(review.is_pending());
    assert_eq!(
        review.headline(),
        "Nothing can be changed now. A safety rule holds changes back. Set aside: cp3."
    );
}

#[test]
fn json_keeps_its_format() {
    let unreachable = [("w2".to_owned(), "timed out".to_owned())].into();
    assert_snapshot!(output::json(&Review::new(&small(), &unreachable)));
}

#[test]
fn graphs_keep_titles_as_text() {
    let mut plan = small();
    plan.graph.add_node(Step::on("w1", "labels", "label \"]; <b> #1 & \\N\nnext"));
    assert_snapshot!("dot", review(&plan).diagram(Format::Dot));
    assert_snapshot!("mermaid", review(&plan).diagram(Format::Mermaid));
}

/// A plan with the text in every place that takes text.
fn full_of(words: &str) -> Review {
    let mut step = Step::on("w1", "files", format!("write {words}")).because(words);
    step.change(Action::Update, words, text("a\n", &format!("a\n{words}\n")));
    step.change(Action::Update, "notes", Detail::Notes(vec![words.into()]));
    let plan = Plan { notices: vec![words.into()], ..chain([step]) };
    Review::new(&plan, &[("w2".to_owned(), words.to_owned())].into())
}

#[test]
fn no_form_passes_control_characters_on() {
    let hazards = ['\u{1b}', '\r', '\u{7}', '\u{7f}', '\u{9b}', '\u{202e}'];
    let words = String::from_iter(hazards);
    let forms = every_form(&full_of(&words));
    for form in &forms {
        assert!(!form.contains(hazards), "{form:?}");
    }
    let json: serde_json::Value = serde_json::from_str(&forms[1]).unwrap();
    assert_eq!(json["notices"][0], words);
}

#[test]
fn no_form_holds_a_secret() {
    redact::learn(["tr0ub4dor&\"3".into()]);
    for form in every_form(&full_of("tr0ub4dor&\"3 abcdef.0123456789abcdef")) {
        assert!(!form.contains("tr0ub4dor") && !form.contains("0123456789"), "{form}");
        assert!(form.contains(redact::MASK));
    }
}

#[test]
fn a_diff_never_shows_the_middle_of_a_key() {
    let file = |middle: &str| {
        let filler = "MIIfiller\n".repeat(9);
        format!(
            "-----BEGIN PRIVATE KEY-----\n{filler}{middle}\n{filler}-----END PRIVATE KEY-----\n"
        )
    };
    let detail = text(&file("MIIold"), &file("MIInew"));
    let plan = chain([changing(Step::on("w1", "a", "b"), Action::Update, "key", detail)]);
    let page = shown(&plan, true);
    assert!(!page.contains("MII") && page.contains("only a secret value changes"), "{page}");
}

#[test]
fn a_changed_line_ending_is_visible() {
    let plan =
        chain([changing(Step::on("w1", "a", "b"), Action::Update, "f", text("x\r\ny", "x\ny\n"))]);
    let page = shown(&plan, false);
    assert!(page.contains("-x\\r\n") && page.contains("\\ No newline at end of file"), "{page}");
}
