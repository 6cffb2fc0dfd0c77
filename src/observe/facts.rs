//! Asks a node for its [`Facts`].

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use ipnetwork::IpNetwork;
use serde::Deserialize;

use super::probing::Report;
use crate::model::Facts;
use crate::model::record::{RECORD_PATH, Record};
use crate::remote::scripts;
use crate::remote::{self, Script};

#[derive(Deserialize)]
struct Link {
    ifname: String,
    mtu: u32,
    link_type: Option<String>,
    address: Option<String>,
    #[serde(default)]
    addr_info: Vec<Address>,
}

#[derive(Deserialize)]
struct Address {
    local: IpAddr,
    prefixlen: u8,
    scope: String,
}

#[derive(Deserialize)]
struct Route {
    dev: Option<String>,
    prefsrc: Option<IpAddr>,
}

pub(super) fn script() -> Script {
    let mut script = Script::default();
    script
        .code(scripts::HELPERS)
        .code(scripts::SCRATCH)
        .code(scripts::PROBE_FRAMING)
        .code(scripts::FACTS_PROBES);
    script.call("probe facts", [RECORD_PATH]).code("finish");
    script
}

/// Like [`parse`], but requires a successful probe with complete output.
pub(super) fn read(answer: &str, during: RangeInclusive<SystemTime>) -> Result<Facts> {
    let report = Report::parse(answer)?;
    let section = report.section(0).context("cannot gather facts")?;
    let has = |kind| section.lines().any(|line| line[0] == kind);
    ensure!(has("record") || has("no-record"), "the facts probe printed nothing");
    let facts = parse(section.text, during)?;
    ensure!(!facts.machine.is_empty(), "cannot gather facts: uname printed nothing");
    Ok(facts)
}

/// The node read its clock at some moment `during` the exchange.
pub fn parse(answer: &str, during: RangeInclusive<SystemTime>) -> Result<Facts> {
    let mut facts = Facts::default();
    for line in remote::lines(answer) {
        match line[..] {
            ["os", id, version, like] => {
                (facts.os_id, facts.os_version) = (id.into(), version.into());
                facts.system.os_like = like.into();
            }
            ["machine", uname] => {
                let mut words = uname.rsplitn(3, ' ').map(String::from);
                [facts.machine, facts.system.kernel, facts.hostname] =
                    std::array::from_fn(|_| words.next().unwrap_or_default());
            }
            // All three times are rounded down.
            ["clock", now] => {
                facts.system.clock_offset =
                    now.parse::<u32>().ok().map(i64::from).map(|now| {
                        now - seconds(during.end()) - 1..=now - seconds(during.start()) + 1
                    });
            }
            ["identity", kind, value] => {
                facts.system.identities.insert(kind.into(), value.into());
            }
            ["feature", name] => _ = facts.system.features.insert(name.into()),
            ["inotify", limit] => facts.system.inotify_instances = limit.parse().ok(),
            ["links", links] => {
                for link in
                    serde_json::from_str::<Vec<Link>>(links).context("reading `ip address`")?
                {
                    for address in link.addr_info.iter().filter(|address| address.scope == "global")
                    {
                        facts.addresses.push((
                            link.ifname.clone(),
                            IpNetwork::new(address.local, address.prefixlen)?,
                        ));
                    }
                    if let (Some("ether"), Some(mac)) = (link.link_type.as_deref(), link.address) {
                        facts.system.macs.insert(link.ifname.clone(), mac);
                    }
                    facts.mtus.push((link.ifname, link.mtu));
                }
            }
            ["routes", family, routes] => {
                let routes: Vec<Route> = serde_json::from_str(routes).unwrap_or_default();
                let source =
                    routes.first().and_then(|route| route.source(family == "-6", &facts.addresses));
                facts.default_addresses.extend(source);
            }
            ["stub-resolver", ..] => facts.stub_resolver = true,
            ["record", record] => {
                facts.record = Some(Record::parse(&remote::decode_text(record)?)?)
            }
            _ => {}
        }
    }
    Ok(facts)
}

fn seconds(time: &SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs().cast_signed())
}

impl Route {
    fn source(&self, ipv6: bool, addresses: &[(String, IpNetwork)]) -> Option<IpAddr> {
        let on_device = |(interface, address): &&(String, IpNetwork)| {
            self.dev.as_ref() == Some(interface) && address.is_ipv6() == ipv6
        };
        self.prefsrc.or_else(|| addresses.iter().find(on_device).map(|(_, address)| address.ip()))
    }
}
