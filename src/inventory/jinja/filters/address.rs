//! `ipaddr` and its relatives from `ansible.utils`. As in Ansible, invalid input gives false.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnetwork::IpNetwork;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, Value};

use super::{defined, items};
use crate::inventory::jinja::invalid;

pub fn register(environment: &mut Environment<'static>) {
    environment.add_filter("ipaddr", |value: &Value, query: Option<Value>| {
        ipaddr(value, query.as_ref(), |_| true)
    });
    environment.add_filter("ipv4", |value: &Value, query: Option<Value>| {
        ipaddr(value, query.as_ref(), IpNetwork::is_ipv4)
    });
    environment.add_filter("ipv6", |value: &Value, query: Option<Value>| {
        ipaddr(value, query.as_ref(), IpNetwork::is_ipv6)
    });
    environment.add_filter("ipwrap", ipwrap);
    environment.add_filter("nthhost", |value: &Value, index: i128| {
        Ok(or_false(parse(defined(value)?).and_then(|network| nth(network, index))))
    });
    environment.add_filter("ipmath", |value: &Value, amount: i128| {
        let moved = parse(defined(value)?).and_then(|network| offset(network.ip(), amount));
        moved
            .map(|address| address.to_string())
            .ok_or_else(|| invalid("ipmath needs an IP address, and a result within range"))
    });
}

fn parse(value: &Value) -> Option<IpNetwork> {
    let text = value.as_str()?;
    // `ipnetwork` would also take `10.1/16`.
    text.split('/').next()?.parse::<IpAddr>().ok()?;
    text.parse().ok()
}

fn or_false(answer: Option<impl ToString>) -> Value {
    answer.map_or(false.into(), |answer| answer.to_string().into())
}

fn offset(address: IpAddr, amount: i128) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(address) => Ipv4Addr::from_bits(
            u128::from(address.to_bits()).checked_add_signed(amount)?.try_into().ok()?,
        )
        .into(),
        IpAddr::V6(address) => {
            Ipv6Addr::from_bits(address.to_bits().checked_add_signed(amount)?).into()
        }
    })
}

fn host_bits(network: IpNetwork) -> u32 {
    u32::from(if network.is_ipv4() { 32 } else { 128 } - network.prefix())
}

fn last(network: IpNetwork) -> IpAddr {
    match network {
        IpNetwork::V4(network) => (network.ip() | !network.mask()).into(),
        IpNetwork::V6(network) => (network.ip() | !network.mask()).into(),
    }
}

fn nth(network: IpNetwork, index: i128) -> Option<IpAddr> {
    let address =
        if index < 0 { offset(last(network), index + 1) } else { offset(network.network(), index) };
    address.filter(|&address| network.contains(address))
}

fn ipaddr(
    value: &Value,
    query: Option<&Value>,
    family: fn(&IpNetwork) -> bool,
) -> Result<Value, Error> {
    let query = query.map(Value::to_string).unwrap_or_default();
    let one = |value: &Value| {
        parse(value)
            .filter(family)
            .map_or(Ok(false.into()), |network| answer(value, network, &query))
    };
    if matches!(defined(value)?.kind(), ValueKind::Seq | ValueKind::Iterable) {
        items(value)?
            .iter()
            .map(one)
            .filter(|answer| answer.as_ref().map_or(true, Value::is_true))
            .collect()
    } else {
        one(value)
    }
}

fn answer(value: &Value, network: IpNetwork, query: &str) -> Result<Value, Error> {
    let (address, bits) = (network.ip(), host_bits(network));
    let is_network = bits > 0 && address == network.network();
    let is_host = !is_network || bits == 1;
    let with_prefix = |address| format!("{address}/{}", network.prefix());
    let only_if = |condition: bool| if condition { value.clone() } else { false.into() };
    let some_if =
        |condition: bool, text: String| if condition { text.into() } else { Value::from(()) };
    Ok(match query {
        "" => value.clone(),
        "bool" => true.into(),
        "address" | "ip" => some_if(is_host || network.is_ipv6(), address.to_string()),
        "host" => some_if(is_host, with_prefix(address)),
        "net" => some_if(is_network, with_prefix(address)),
        "cidr" => with_prefix(address).into(),
        "subnet" | "network/prefix" => with_prefix(network.network()).into(),
        "network" => network.network().to_string().into(),
        "netmask" => network.mask().to_string().into(),
        "broadcast" => some_if(bits > 1, last(network).to_string()),
        "first_usable" => or_false(nth(network, i128::from(bits > 1))),
        "last_usable" => or_false(nth(network, -1 - i128::from(bits > 1))),
        "prefix" => network.prefix().into(),
        "size" => 2_u128.saturating_pow(bits).into(),
        "version" => if network.is_ipv4() { 4 } else { 6 }.into(),
        "wrap" => ipwrap(value)?,
        _ => match (query.parse(), parse(&query.into())) {
            (Ok(_), _) if bits == 0 => value.clone(),
            (Ok(index), _) => or_false(nth(network, index).map(with_prefix)),
            (_, Some(outer)) => {
                only_if(outer.contains(address) && outer.prefix() <= network.prefix())
            }
            _ => return Err(invalid(format!("the ipaddr query `{query}` is not supported"))),
        },
    })
}

fn ipwrap(value: &Value) -> Result<Value, Error> {
    let one = |value: &Value| match parse(value) {
        Some(IpNetwork::V6(network)) if network.prefix() == 128 => {
            format!("[{}]", network.ip()).into()
        }
        Some(IpNetwork::V6(network)) => format!("[{}]/{}", network.ip(), network.prefix()).into(),
        _ => value.clone(),
    };
    Ok(match defined(value)?.kind() {
        ValueKind::Seq | ValueKind::Iterable => items(value)?.iter().map(one).collect(),
        _ => one(value),
    })
}
