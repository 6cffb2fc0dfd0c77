//! Three control-plane nodes behind the VIP, and two workers.
//!
//! A scenario may leave its settings in the inventory, which saves rolling them back.

mod commands;
mod diagnosis;
mod drift;
mod failures;
mod install;
mod review;
mod rollouts;
mod secrets;
mod settings;
mod sickness;
mod unknown;

pub use sickness::SET_UP_USER;

use crate::checks;
use crate::harness::State::{Bare, Built};
use crate::harness::{Lab, Scenario, Shape};

pub fn scenarios() -> Vec<Scenario> {
    let on = |needs, name: &str, body: fn(&mut Lab)| {
        Scenario::new(format!("ha::{name}"), Shape::Ha, needs, body)
    };
    let slow = |name: &str, body: fn(&mut Lab)| {
        Scenario::new(format!("slow::{name}"), Shape::Ha, Built, body)
    };
    let mut scenarios = vec![
        on(Bare, "f6_plan_on_bare_nodes", install::plan_on_bare_nodes),
        on(Bare, "fresh_apply", install::fresh_apply),
        on(Built, "pod_reaches_service", |lab| checks::pod_reaches_service(lab, "w1", "w2")),
        on(Built, "f2_etcd_members", |lab| checks::etcd_is_healthy(lab)),
        on(Built, "f3_nodes_resolve_each_other", install::nodes_resolve_each_other),
        on(Built, "certificates", checks::certificates_are_right),
        on(Built, "r1_second_apply", install::second_apply),
        on(Built, "r2_another_operator", install::another_operator),
        on(Built, "kubeconfig", commands::kubeconfig),
        on(Built, "status", commands::status),
        on(Built, "saved_plans", commands::saved_plans),
        on(Built, "review::settings", review::settings_are_shown_once),
        on(Built, "review::moved_endpoint", review::a_moved_endpoint_is_announced),
        on(Built, "review::drain", review::a_drain_names_its_pods),
        slow("check_limit_and_tags", commands::check_limit_and_tags),
    ];
    scenarios.extend(drift::scenarios());
    scenarios.extend([
        slow("watch", commands::watch),
        slow("r6_labels_and_taints_leave", settings::labels_and_taints_leave),
        slow("group_settings", settings::group_settings),
        slow("i12_text_stays_text", settings::text_stays_text),
        slow("r8_missed_restart", failures::missed_restart),
        slow("client_missed_the_vips_move", failures::client_missed_the_vips_move),
        slow("one_standby_takes_over", failures::one_standby_takes_over),
        slow("vrrp_settings_change", rollouts::vrrp_settings_change),
        slow("r9_two_applies", failures::two_applies),
        on(Built, "r11_broken_containerd", failures::broken_containerd),
        slow("l6_crashing_api_server", failures::crashing_api_server),
        slow("r3_r5_control_plane_rolls", rollouts::control_plane_rolls),
        on(Built, "unknown::full_run_directory", unknown::full_run_directory),
        slow("unknown::webhook_outage", unknown::webhook_outage),
        Scenario::apart("ha::unknown::every_probe_is_listed", unknown::every_probe_is_listed),
        slow("unknown::every_probe", unknown::every_probe),
        slow("unknown::every_program", unknown::every_program),
        slow("unknown::probes_of_the_api", unknown::probes_of_the_api),
        on(Built, "diagnosis::corrupt_member", diagnosis::corrupt_member),
        slow("diagnosis::corruption_alarm", diagnosis::corruption_alarm),
        slow("diagnosis::each_cause", diagnosis::each_cause),
        on(Built, "sickness::systemctl_hangs", sickness::systemctl_hangs),
        slow("sickness::every_way", sickness::every_way),
        slow("anonymous_requests", rollouts::anonymous_requests),
        on(Built, "no_secret_leaks", secrets::none_leaks),
        on(Built, "holder_of_the_address_dies", failures::holder_of_the_address_dies),
        // Four rollouts are too long for CI. The search then knows the encryption key too.
        slow("r7_r10_encryption", |lab| {
            secrets::encryption(lab);
            secrets::none_leaks(lab);
        }),
    ]);
    scenarios
}

/// The one node that has the VIP.
pub fn holder(lab: &Lab) -> String {
    let wanted = format!(" {}/", crate::harness::address("vip"));
    let mut holders = lab.on_all("ip -o address");
    holders.retain(|_, addresses| addresses.contains(&wanted));
    assert_eq!(holders.len(), 1, "the holders of the VIP: {:?}", holders.keys());
    holders.into_keys().next().unwrap()
}
