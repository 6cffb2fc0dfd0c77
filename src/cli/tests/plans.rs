//! Plans built by hand.

use crate::plan::{Action, Class, Detail, Disruption, Edge, Kind, Plan, Step, Undo};

pub fn text(before: &str, after: &str) -> Detail {
    Detail::Text { before: before.into(), after: after.into() }
}

pub fn changing(mut step: Step, action: Action, target: &str, detail: Detail) -> Step {
    step.change(action, target, detail);
    step
}

pub fn disrupting(step: Step, class: Class) -> Step {
    Step { disruption: Some(Disruption { class, repair: false }), ..step }
}

/// Each step waits for the one before.
pub fn chain(steps: impl IntoIterator<Item = Step>) -> Plan {
    let mut plan = Plan::default();
    let ids: Vec<_> = steps.into_iter().map(|step| plan.graph.add_node(step)).collect();
    for pair in ids.windows(2) {
        plan.graph.add_edge(pair[0], pair[1], Edge::After);
    }
    plan
}

pub fn api_server(number: u8) -> Step {
    let manifest = |extra| {
        format!(
            "command:\n- kube-apiserver\n- --advertise-address=192.0.2.{number}\n{extra}image: x\n"
        )
    };
    let step = Step::on(&format!("cp{number}"), "control-plane", "restart kube-apiserver");
    let step = Step { undo: Some(Undo::default()), ..disrupting(step, Class::ApiServer) };
    let detail = text(&manifest(""), &manifest("- --feature-gates=Fast=true\n"));
    let path = "/etc/kubernetes/manifests/kube-apiserver.yaml";
    changing(step.because("its manifest differs"), Action::Update, path, detail)
}

/// A feature gate on three API servers, a kubelet setting on twelve workers, and odds and ends.
pub fn rollout() -> Plan {
    let mut steps = vec![Step::local("kubelet", "download kubelet 1.34.3").kind(Kind::Support)];
    steps.extend((1..=3).map(api_server));
    for number in 1..=12 {
        let node = format!("w{number}");
        let mut step = disrupting(Step::on(&node, "kubelet", "restart kubelet"), Class::Service);
        step.reason("its configuration differs");
        let before = if number == 7 { "maxPods: 5\n" } else { "maxPods: 110\n" };
        step.change(Action::Update, "/var/lib/kubelet/config.yaml", text(before, "maxPods: 200\n"));
        step.change(Action::Create, "/etc/kubernetes/kubelet.env", text("", "KUBELET_ARGS=\n"));
        step.change(Action::Restart, "service kubelet", Detail::None);
        steps.push(step);
        steps.push(Step::on(&node, "kubelet", "wait until Ready").kind(Kind::Wait));
        steps.push(Step::on(&node, "record", "update the record").kind(Kind::Record));
    }
    let mut issue = Step::on("cp2", "pki", "issue certificates").because("a name is missing");
    issue.change(Action::Update, "apiserver.crt", Detail::Notes(vec!["adds api.example".into()]));
    issue.change(Action::Create, "admin.conf", Detail::KnownAfterApply);
    let delete = Step::through("cp1", "dns", "delete objects").because("they left the inventory");
    steps.extend([issue, changing(delete, Action::Remove, "ConfigMap old", text("a: b\n", ""))]);
    Plan {
        notices: vec!["w13 has left the inventory, and is left as it is".into()],
        ..chain(steps)
    }
}

/// Two steps, a barrier between them and two waits, and a barrier that orders nothing.
pub fn small() -> Plan {
    let wait = |step: Step| step.kind(Kind::Wait);
    let api = wait(Step::through("cp1", "control-plane", "wait for the API"));
    let mut plan = chain([api_server(1), Step::barrier(), Step::barrier(), api]);
    let download = plan.graph.add_node(Step::local("download", "download").kind(Kind::Support));
    let ready = plan.graph.add_node(wait(Step::on("w1", "kubelet", "wait until Ready")));
    plan.graph.add_edge(download, 2.into(), Edge::Needs);
    plan.graph.add_edge(2.into(), ready, Edge::Needs);
    plan
}
