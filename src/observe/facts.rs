//! What a node says about itself, before the inventory's settings are known.

use std::net::IpAddr;

use anyhow::{Context, Result};
use ipnetwork::IpNetwork;
use serde::Deserialize;

use crate::record::{RECORD_PATH, Record};
use crate::remote::{self, Script};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub hostname: String,
    /// `ID` and `VERSION_ID` of os-release.
    pub os_id: String,
    pub os_version: String,
    /// As `uname -m` prints it.
    pub machine: String,
    /// Every address with its prefix and interface, in the kernel's order.
    pub addresses: Vec<(String, IpNetwork)>,
    /// The source addresses of the default routes, at most one of each family.
    pub default_addresses: Vec<IpAddr>,
    /// The MTU of each interface.
    pub mtus: Vec<(String, u32)>,
    /// Whether /etc/resolv.conf points at systemd-resolved's stub.
    pub stub_resolver: bool,
    pub record: Option<Record>,
}

#[derive(Deserialize)]
struct Link {
    ifname: String,
    mtu: u32,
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
    script.code(include_str!("facts.sh")).call("facts", [RECORD_PATH]);
    script
}

pub(super) fn parse(answer: &str) -> Result<Facts> {
    let mut facts = Facts::default();
    for line in remote::lines(answer) {
        match line[..] {
            ["os", id, version] => (facts.os_id, facts.os_version) = (id.into(), version.into()),
            ["machine", hostname, machine] => {
                (facts.hostname, facts.machine) = (hostname.into(), machine.into())
            }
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
                    facts.mtus.push((link.ifname, link.mtu));
                }
            }
            ["routes", family, routes] => {
                let routes: Vec<Route> = serde_json::from_str(routes).unwrap_or_default();
                let source =
                    routes.first().and_then(|route| route.source(family == "-6", &facts.addresses));
                facts.default_addresses.extend(source);
            }
            ["stub-resolver"] => facts.stub_resolver = true,
            ["record", record] => {
                facts.record = Some(Record::parse(&remote::decode_text(record)?)?)
            }
            _ => {}
        }
    }
    Ok(facts)
}

impl Route {
    fn source(&self, ipv6: bool, addresses: &[(String, IpNetwork)]) -> Option<IpAddr> {
        let on_device = |(interface, address): &&(String, IpNetwork)| {
            self.dev.as_ref() == Some(interface) && address.is_ipv6() == ipv6
        };
        self.prefsrc.or_else(|| addresses.iter().find(on_device).map(|(_, address)| address.ip()))
    }
}
