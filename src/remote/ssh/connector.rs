//! Makes connections, and holds what they share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

use super::endpoint::{Endpoint, Resolver, Route};
use super::host_keys::HostKeys;
use super::keyring::Keyring;
use super::link::Link;
use super::operator::Operator;
use super::terminal::Prompter;
use super::{Connection, Environment, Error, Options, Target};

/// Proxy commands tend to log in to one bastion, whose sshd starts dropping logins at ten.
const PROXY_STARTUPS: usize = 8;

pub struct Connector {
    resolver: Resolver,
    operator: Arc<Operator>,
    /// By [`Endpoint::identity`].
    jumps: Mutex<HashMap<String, Arc<Link>>>,
}

impl Connector {
    /// Reads ssh's configuration. Keys and `known_hosts` are read when first needed.
    pub fn new(options: Options) -> Result<Connector, Error> {
        Connector::in_environment(options, Environment::of_this_process())
    }

    pub fn in_environment(options: Options, environment: Environment) -> Result<Connector, Error> {
        let operator = Arc::new(Operator {
            host_keys: HostKeys::default(),
            keyring: Keyring::default(),
            prompter: Prompter::new(Arc::clone(&environment.terminal)),
            proxy_startups: Semaphore::new(PROXY_STARTUPS),
        });
        let resolver = Resolver::new(options, environment)?;
        Ok(Connector { resolver, operator, jumps: Mutex::default() })
    }

    pub async fn connect(&self, target: &Target) -> Result<Connection, Error> {
        Connection::new(self.link(self.resolver.resolve(target)?), target).await
    }

    fn link(&self, endpoint: Endpoint) -> Link {
        let jump = match &endpoint.route {
            Route::Jump(jump) => Some(self.shared_link(jump)),
            Route::Direct | Route::Command(_) => None,
        };
        Link::new(endpoint, jump, Arc::clone(&self.operator))
    }

    fn shared_link(&self, endpoint: &Endpoint) -> Arc<Link> {
        let fresh = self.link(endpoint.clone());
        let mut jumps = self.jumps.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(jumps.entry(endpoint.identity()).or_insert_with(|| Arc::new(fresh)))
    }
}
