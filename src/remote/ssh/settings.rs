//! The directives that apply to one host. As in ssh, the first value of each wins.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::ssh::directive::{Directive, NewHostKeys, Proxy};

#[derive(Debug, Default)]
pub struct Settings {
    pub host_name: Option<String>,
    pub host_key_alias: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    /// The inventory's key, a path without tokens.
    pub private_key: Option<PathBuf>,
    pub identity_files: Vec<String>,
    pub identities_only: Option<bool>,
    pub identity_agent: Option<String>,
    pub certificate_files: Vec<String>,
    pub pubkey_authentication: Option<bool>,
    pub batch_mode: Option<bool>,
    pub proxy: Option<Proxy>,
    pub user_known_hosts: Option<Vec<String>>,
    pub global_known_hosts: Option<Vec<String>>,
    pub hash_known_hosts: Option<bool>,
    pub new_host_keys: Option<NewHostKeys>,
    pub connect_timeout: Option<Duration>,
    pub alive_interval: Option<Duration>,
    pub alive_count: Option<usize>,
}

impl Settings {
    pub fn apply(&mut self, directive: &Directive) {
        fn offer<T: Clone>(setting: &mut Option<T>, value: &T) {
            setting.get_or_insert_with(|| value.clone());
        }
        match directive {
            Directive::HostName(name) => offer(&mut self.host_name, name),
            Directive::HostKeyAlias(name) => offer(&mut self.host_key_alias, name),
            Directive::User(name) => offer(&mut self.user, name),
            Directive::Port(port) => offer(&mut self.port, port),
            Directive::IdentityFile(path) => self.identity_files.push(path.clone()),
            Directive::IdentitiesOnly(only) => offer(&mut self.identities_only, only),
            Directive::IdentityAgent(path) => offer(&mut self.identity_agent, path),
            Directive::CertificateFile(path) => self.certificate_files.push(path.clone()),
            Directive::PubkeyAuthentication(on) => offer(&mut self.pubkey_authentication, on),
            Directive::BatchMode(on) => offer(&mut self.batch_mode, on),
            Directive::Proxy(proxy) => offer(&mut self.proxy, proxy),
            Directive::UserKnownHostsFile(paths) => offer(&mut self.user_known_hosts, paths),
            Directive::GlobalKnownHostsFile(paths) => offer(&mut self.global_known_hosts, paths),
            Directive::HashKnownHosts(on) => offer(&mut self.hash_known_hosts, on),
            Directive::StrictHostKeyChecking(policy) => offer(&mut self.new_host_keys, policy),
            Directive::ConnectTimeout(time) => offer(&mut self.connect_timeout, time),
            Directive::ServerAliveInterval(time) => offer(&mut self.alive_interval, time),
            Directive::ServerAliveCountMax(count) => offer(&mut self.alive_count, count),
        }
    }
}
