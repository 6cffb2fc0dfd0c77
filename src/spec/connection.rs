//! SSH connection settings for each host.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use serde::de::DeserializeOwned;

use super::hosts::{self, Host};
use super::node_names;
use super::reader::{Context, Reader, Settings};
use super::variables::{self as var, Variable};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::inventory::Inventory;
use crate::model::Roles;
use crate::model::ssh::{Arguments, Target};

/// Credentials from the command line. As in Ansible, inventory variables take precedence.
#[derive(Clone, Default)]
pub struct Login {
    pub user: Option<String>,
    pub private_key: Option<PathBuf>,
    pub password: Option<SecretString>,
    pub sudo_password: Option<SecretString>,
}

// Aliases of each setting, highest precedence first.
pub static ADDRESS: [&Variable; 2] = [&var::ansible_ssh_host, &var::ansible_host];
pub static PASSWORD: [&Variable; 3] =
    [&var::ansible_ssh_password, &var::ansible_ssh_pass, &var::ansible_password];
pub static SUDO_PASSWORD: [&Variable; 3] =
    [&var::ansible_sudo_pass, &var::ansible_become_pass, &var::ansible_become_password];

/// The cluster's hosts, in the order of their node names.
pub fn targets(inventory: &Arc<Inventory>, login: &Login) -> Result<Vec<Target>, Diagnostics> {
    let members = hosts::members(inventory);
    let naming = Reader::new(inventory, &members, Context::default());
    let hosts = node_names::named(&naming);
    let bastion = bastion(inventory);
    let reader = Reader::new(inventory, &hosts, Context::default());
    reader.absorb(naming);
    let targets = read(&reader, bastion.as_ref(), login);
    reader.finish().refusal().map(|()| targets)
}

pub fn bastion(inventory: &Inventory) -> Option<Host> {
    let name = "bastion";
    let host = || Host { name: name.into(), node: name.into(), roles: Roles::default() };
    inventory.hosts().any(|host| host == name).then(host)
}

pub fn read<'a>(reader: &Reader<'a>, bastion: Option<&'a Host>, login: &Login) -> Vec<Target> {
    let bastion = bastion.map(|host| (host, target(reader.host(host), host, login)));
    let mut owners = HashMap::new();
    let mut targets = Vec::new();
    for host in reader.hosts {
        let settings = reader.host(host);
        let mut target = target(settings, host, login);
        if let Some((jump_host, jump)) = &bastion
            && jump_host.name != host.name
            && !settings.is_set(&var::ansible_ssh_common_args)
        {
            let private_key = jump.private_key.clone().or_else(|| target.private_key.clone());
            target.bastion = Some(Box::new(Target { private_key, ..jump.clone() }));
        }

        if target.arguments.is_local {
            (target.host, target.port, target.bastion) = ("localhost".into(), None, None);
        }
        let route = (target.host.clone(), target.port.unwrap_or(22), arguments_text(settings));
        if let Some(other) = owners.insert(route, host) {
            let place = |host: &'a Host| {
                let set = ADDRESS.iter().find_map(|variable| reader.host(host).origin(variable));
                set.or_else(|| reader.inventory.host_origin(&host.name))
            };
            let other_place = place(other).map(|origin| format!(" ({origin})")).unwrap_or_default();
            let (other, name, address) = (&other.name, &host.name, &target.host);
            reader.report(
                Diagnostic::error(format!(
                    "{other}{other_place} and {name} have the same SSH address, {address}"
                ))
                .at(place(host))
                .hint("give each its own `ansible_host`, or use one host name in all its groups"),
            );
        }
        targets.push(target);
    }
    targets
}

fn target(settings: Settings, host: &Host, login: &Login) -> Target {
    for variable in var::CONNECTION.variables {
        if settings.waits(variable) {
            settings.refuse(
                variable,
                "cannot depend on facts",
                "facts are gathered only after connecting",
            );
        }
    }
    let secret = |names| first::<String>(settings, names).map(SecretString::from);
    let key = [&var::ansible_ssh_private_key_file, &var::ansible_private_key_file];
    Target {
        name: host.node.clone(),
        host: first(settings, &ADDRESS).unwrap_or_else(|| host.name.clone()),
        port: first(settings, &[&var::ansible_ssh_port, &var::ansible_port]),
        user: first(settings, &[&var::ansible_ssh_user, &var::ansible_user]).or(login.user.clone()),
        private_key: first(settings, &key).or(login.private_key.clone()),
        password: secret(&PASSWORD).or(login.password.clone()),
        sudo_password: secret(&SUDO_PASSWORD).or(login.sudo_password.clone()),
        arguments: arguments(settings),
        bastion: None,
        connect_timeout: first(settings, &[&var::ansible_ssh_timeout, &var::ansible_timeout])
            .map(Duration::from_secs),
    }
}

pub fn first<T: DeserializeOwned>(settings: Settings, names: &[&'static Variable]) -> Option<T> {
    names.iter().find_map(|variable| settings.get(variable))
}

static ARGUMENTS: [&Variable; 2] = [&var::ansible_ssh_common_args, &var::ansible_ssh_extra_args];

fn arguments_text(settings: Settings) -> String {
    ARGUMENTS.map(|variable| settings.text(variable)).join(" ")
}

fn arguments(settings: Settings) -> Arguments {
    if settings.text(&var::ansible_connection).ends_with("local") {
        return Arguments { is_local: true, ..Arguments::default() };
    }
    Arguments::parse(&arguments_text(settings)).unwrap_or_else(|problem| {
        let fails =
            |variable: &&'static Variable| Arguments::parse(&settings.text(variable)).is_err();
        let culprit = ARGUMENTS.into_iter().find(fails).unwrap_or(ARGUMENTS[0]);
        settings.refuse(
            culprit,
            format!("cannot be used: {problem}"),
            "docs/ssh.md lists the supported options",
        );
        Arguments::default()
    })
}
