//! The credentials to try, in order. Order matters: sshd disconnects after six failures by default.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use russh::MethodKind;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Certificate, PublicKey};
use tokio::net::UnixStream;

use super::endpoint::Credentials;
use super::keyring::{KeyFile, Keyring};

const AGENT_TIMEOUT: Duration = Duration::from_secs(10);

pub type Agent = AgentClient<UnixStream>;

pub enum Offer {
    File(Arc<KeyFile>, Option<Box<Certificate>>),
    Agent(Box<AgentIdentity>),
    Password,
    KeyboardInteractive,
}

#[derive(Default)]
pub struct Offers {
    pub queue: Vec<Offer>,
    pub agent: Option<Agent>,
    /// What could not be offered, and why.
    pub problems: Vec<String>,
}

impl Offer {
    pub fn method(&self) -> MethodKind {
        match self {
            Offer::File(..) | Offer::Agent(_) => MethodKind::PublicKey,
            Offer::Password => MethodKind::Password,
            Offer::KeyboardInteractive => MethodKind::KeyboardInteractive,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Offer::File(file, None) => file.path.display().to_string(),
            Offer::File(file, Some(_)) => format!("the certificate of {}", file.path.display()),
            Offer::Agent(identity) => format!("the agent's key {}", identity.comment()),
            Offer::Password => "the password".to_owned(),
            Offer::KeyboardInteractive => "keyboard-interactive".to_owned(),
        }
    }
}

impl Offers {
    /// Named keys, then the password, then the agent's other keys, then ssh's default files.
    pub async fn gather(credentials: &Credentials, keyring: &Keyring) -> Offers {
        let mut offers = Offers::default();
        let (mut from_files, mut from_agent) = (Vec::new(), Vec::new());
        if credentials.use_keys {
            let mut held = offers.ask_agent(credentials.agent.as_deref()).await;
            let certificates = offers.read_certificates(credentials);
            for file in offers.read_keys(credentials, keyring) {
                from_files.extend(offers_of_file(&file, &certificates, &mut held));
            }
            for certificate in certificates {
                if held.iter().any(|key| key.public_key().key_data() == certificate.public_key()) {
                    from_agent.push(Offer::Agent(Box::new(certificate.into())));
                }
            }
            if !credentials.identities_only {
                from_agent.extend(held.into_iter().map(Box::new).map(Offer::Agent));
            }
        }
        if !credentials.keys_are_defaults {
            offers.queue.append(&mut from_files);
        }
        if credentials.password.is_some() {
            offers.queue.extend([Offer::Password, Offer::KeyboardInteractive]);
        }
        // A default file that the agent holds is as likely as its other keys; a locked one is last.
        from_agent.append(&mut from_files);
        from_agent.sort_by_key(|offer| matches!(offer, Offer::File(file, _) if file.is_locked()));
        offers.queue.append(&mut from_agent);
        offers
    }

    async fn ask_agent(&mut self, socket: Option<&Path>) -> Vec<AgentIdentity> {
        let Some(socket) = socket else { return Vec::new() };
        let listing = async {
            let mut agent = Agent::connect_uds(socket).await.ok()?;
            Some((agent.request_identities().await.ok()?, agent))
        };
        let Ok(Some((identities, agent))) = tokio::time::timeout(AGENT_TIMEOUT, listing).await
        else {
            self.problems.push(format!("the agent at {} is not responding", socket.display()));
            return Vec::new();
        };
        self.agent = Some(agent);
        identities
    }

    fn read_keys(&mut self, credentials: &Credentials, keyring: &Keyring) -> Vec<Arc<KeyFile>> {
        let mut files = Vec::new();
        for path in &credentials.key_files {
            match keyring.load(path) {
                Ok(Some(file)) if files.iter().any(|seen| Arc::ptr_eq(seen, &file)) => {}
                Ok(Some(file)) => files.push(file),
                Ok(None) if credentials.keys_are_defaults => {}
                Ok(None) => self.problems.push(format!("{} does not exist", path.display())),
                Err(problem) => self.problems.push(problem),
            }
        }
        files
    }

    fn read_certificates(&mut self, credentials: &Credentials) -> Vec<Certificate> {
        let read = |path: &std::path::PathBuf| {
            let problem = |error| format!("cannot use {}: {error}", path.display());
            Certificate::read_file(path).map_err(|error| self.problems.push(problem(error))).ok()
        };
        credentials.certificate_files.iter().filter_map(read).collect()
    }
}

/// The file's certificates, then its key. Takes the same key out of `held`, the agent's list, and
/// lets the agent sign if the file cannot.
fn offers_of_file(
    file: &Arc<KeyFile>,
    named_certificates: &[Certificate],
    held: &mut Vec<AgentIdentity>,
) -> Vec<Offer> {
    let public = file.public.as_ref().map(PublicKey::key_data);
    let certificates = named_certificates
        .iter()
        .filter(|certificate| Some(certificate.public_key()) == public)
        .chain(&file.certificate)
        .cloned();
    let in_agent: Vec<_> =
        held.extract_if(.., |identity| Some(identity.public_key().key_data()) == public).collect();
    let through_agent = |identity| Offer::Agent(Box::new(identity));
    if file.private().is_none() && !in_agent.is_empty() {
        return certificates.map(AgentIdentity::from).chain(in_agent).map(through_agent).collect();
    }
    let only_in_agent = in_agent.into_iter().filter(|identity| {
        matches!(identity, AgentIdentity::Certificate { certificate, .. }
            if Some(certificate) != file.certificate.as_ref())
    });
    certificates
        .map(|certificate| Some(Box::new(certificate)))
        .chain([None])
        .map(|certificate| Offer::File(Arc::clone(file), certificate))
        .chain(only_in_agent.map(through_agent))
        .collect()
}
