//! Turns a [`Target`] into everything that is needed to dial it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use secrecy::SecretString;

use super::config::Config;
use super::settings::Settings;
use super::tokens::Tokens;
use super::{Arguments, Environment, Error, Options, Target};
use crate::model::ssh::arguments::as_jump;
use crate::model::ssh::directive::{Directive, Hop, NewHostKeys, Proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ALIVE_INTERVAL: Duration = Duration::from_secs(10);
const ALIVE_COUNT: usize = 3;
const MAX_JUMPS: usize = 8;
const DEFAULT_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub name: String,
    pub host: String,
    pub port: u16,
    pub route: Route,
    pub credentials: Credentials,
    pub trust: Trust,
    pub interactive: bool,
    pub connect_timeout: Duration,
    pub alive_interval: Duration,
    pub alive_count: usize,
}

#[derive(Clone, Debug)]
pub enum Route {
    Direct,
    Jump(Box<Endpoint>),
    Command(String),
}

#[derive(Clone, Debug)]
pub struct Credentials {
    pub user: String,
    pub password: Option<SecretString>,
    pub use_keys: bool,
    pub key_files: Vec<PathBuf>,
    /// Whether `key_files` are only ssh's defaults.
    pub keys_are_defaults: bool,
    pub certificate_files: Vec<PathBuf>,
    pub agent: Option<PathBuf>,
    pub identities_only: bool,
}

/// How the host's key is checked.
#[derive(Clone, Debug)]
pub struct Trust {
    pub host: String,
    pub port: u16,
    /// New keys go into the first.
    pub user_files: Vec<PathBuf>,
    pub global_files: Vec<PathBuf>,
    pub hash_names: bool,
    pub new_keys: NewHostKeys,
}

impl Endpoint {
    /// 15 seconds by default.
    pub fn answer_timeout(&self) -> Duration {
        self.connect_timeout.saturating_add(Duration::from_secs(5))
    }

    pub fn address(&self) -> String {
        let Endpoint { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// The same for two endpoints that can share a connection.
    pub fn identity(&self) -> String {
        let route = match &self.route {
            Route::Direct => String::new(),
            Route::Jump(jump) => jump.identity(),
            Route::Command(command) => command.clone(),
        };
        format!("{}@{} {route}", self.credentials.user, self.address())
    }

    pub fn unreachable(&self, cause: impl ToString) -> Error {
        let (node, address) = (self.name.clone(), self.address());
        Error::Unreachable { node, address, cause: cause.to_string() }
    }
}

pub struct Resolver {
    options: Options,
    environment: Environment,
    /// By the value of `-F`.
    configs: Mutex<HashMap<Option<String>, Arc<Config>>>,
}

impl Resolver {
    pub fn new(options: Options, environment: Environment) -> Result<Resolver, Error> {
        let configs = HashMap::from([(None, Arc::new(Config::standard(&environment)?))]);
        Ok(Resolver { options, environment, configs: Mutex::new(configs) })
    }

    pub fn resolve(&self, target: &Target) -> Result<Endpoint, Error> {
        self.endpoint(target, 0)
            .map_err(|cause| Error::Config(format!("SSH settings of {}: {cause}", target.name)))
    }

    fn endpoint(&self, target: &Target, jumps: usize) -> Result<Endpoint, String> {
        if jumps > MAX_JUMPS {
            let host = &target.host;
            return Err(format!("the jump hosts form a loop; give {host} `ProxyJump none`"));
        }
        let mut settings = Settings {
            user: target.user.clone(),
            port: target.port,
            private_key: target.private_key.clone(),
            connect_timeout: target.connect_timeout.or(self.options.connect_timeout),
            ..Settings::default()
        };
        target.arguments.directives.iter().for_each(|directive| settings.apply(directive));
        let bastion = target.bastion.as_deref().filter(|_| settings.proxy.is_none());
        self.config(&target.arguments)?.apply(&target.host, &mut settings, &self.environment)?;

        let tokens = Tokens::new(&target.host, &settings, &self.environment);
        let jump = |via: &Target| self.endpoint(via, jumps + 1).map(Box::new).map(Route::Jump);
        let route = match (bastion, &settings.proxy) {
            (Some(bastion), _) => jump(bastion)?,
            (None, None | Some(Proxy::None)) => Route::Direct,
            (None, Some(Proxy::Jumps(hops))) => jump(&last_hop(hops, target))?,
            (None, Some(Proxy::Command(command))) => match as_jump(command) {
                Some((hop, arguments)) => jump(&hop_target(&hop, arguments, target))?,
                None => Route::Command(tokens.command(command)?),
            },
        };
        let positive = |time: Option<Duration>| time.filter(|time| !time.is_zero());
        Ok(Endpoint {
            name: target.name.clone(),
            route,
            credentials: self.credentials(target, &settings, &tokens)?,
            trust: self.trust(&settings, &tokens)?,
            interactive: self.options.interactive && settings.batch_mode != Some(true),
            connect_timeout: positive(settings.connect_timeout).unwrap_or(CONNECT_TIMEOUT),
            alive_interval: positive(settings.alive_interval).unwrap_or(ALIVE_INTERVAL),
            alive_count: settings.alive_count.unwrap_or(ALIVE_COUNT).clamp(1, 1000),
            port: tokens.port,
            host: tokens.host,
        })
    }

    fn config(&self, arguments: &Arguments) -> Result<Arc<Config>, String> {
        let mut configs = self.configs.lock().unwrap_or_else(PoisonError::into_inner);
        let file = &arguments.config_file;
        if let (Some(name), false) = (file, configs.contains_key(file)) {
            let config = Config::named(name, &self.environment).map_err(|e| e.to_string())?;
            configs.insert(file.clone(), Arc::new(config));
        }
        Ok(Arc::clone(&configs[file]))
    }

    fn credentials(
        &self,
        target: &Target,
        settings: &Settings,
        tokens: &Tokens,
    ) -> Result<Credentials, String> {
        let environment = &self.environment;
        let keys_are_defaults =
            settings.private_key.is_none() && settings.identity_files.is_empty();
        let key_files = if keys_are_defaults {
            DEFAULT_KEYS.iter().filter_map(|name| environment.user_file(name)).collect()
        } else {
            let given = settings.private_key.iter().flat_map(|key| environment.expand_tilde(key));
            given.chain(paths(&settings.identity_files, tokens)?).collect()
        };
        let agent = match settings.identity_agent.as_deref() {
            None | Some("SSH_AUTH_SOCK" | "$SSH_AUTH_SOCK") => environment.agent_socket.clone(),
            Some(socket) => match socket.strip_prefix('$').filter(|name| !name.starts_with('{')) {
                Some(variable) => std::env::var_os(variable).map(PathBuf::from),
                None => tokens.path(socket)?,
            },
        };
        Ok(Credentials {
            user: tokens.user.to_owned(),
            password: target.password.clone(),
            use_keys: settings.pubkey_authentication.unwrap_or(true),
            key_files,
            keys_are_defaults,
            certificate_files: paths(&settings.certificate_files, tokens)?,
            agent,
            identities_only: settings.identities_only.unwrap_or(false),
        })
    }

    fn trust(&self, settings: &Settings, tokens: &Tokens) -> Result<Trust, String> {
        let environment = &self.environment;
        let (host, port) = match &settings.host_key_alias {
            Some(alias) => (alias, 22),
            None => (&tokens.host, tokens.port),
        };
        let user_files = match &settings.user_known_hosts {
            Some(files) => paths(files, tokens)?,
            None => ["known_hosts", "known_hosts2"]
                .iter()
                .filter_map(|name| environment.user_file(name))
                .collect(),
        };
        let global_files = match &settings.global_known_hosts {
            Some(files) => paths(files, tokens)?,
            None => ["ssh_known_hosts", "ssh_known_hosts2"]
                .map(|name| environment.system_folder.join(name))
                .into(),
        };
        let accept = self.options.accept_new_host_keys.then_some(NewHostKeys::Accept);
        Ok(Trust {
            host: host.to_ascii_lowercase(),
            port,
            user_files,
            global_files,
            hash_names: settings.hash_known_hosts.unwrap_or(false),
            new_keys: accept.or(settings.new_host_keys).unwrap_or(NewHostKeys::Ask),
        })
    }
}

fn paths(texts: &[String], tokens: &Tokens) -> Result<Vec<PathBuf>, String> {
    texts.iter().filter_map(|text| tokens.path(text).transpose()).collect()
}

/// The jump host next to `target`, itself reached through the hops before it.
fn last_hop(hops: &[Hop], target: &Target) -> Target {
    let (last, earlier) = hops.split_last().expect("a list of jumps is never empty");
    let earlier = (!earlier.is_empty()).then(|| Directive::Proxy(Proxy::Jumps(earlier.to_vec())));
    // Of its own arguments, ssh hands only -F on to a jump.
    let config_file = target.arguments.config_file.clone();
    let directives = earlier.into_iter().collect();
    hop_target(last, Arguments { config_file, directives, is_local: false }, target)
}

fn hop_target(hop: &Hop, arguments: Arguments, target: &Target) -> Target {
    Target {
        name: hop.host.clone(),
        host: hop.host.clone(),
        port: hop.port,
        user: hop.user.clone(),
        arguments,
        connect_timeout: target.connect_timeout,
        ..Target::default()
    }
}

#[cfg(test)]
mod tests;
