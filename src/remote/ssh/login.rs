//! Authentication: tries each credential until the server accepts one.

use std::time::Duration;

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::agent::AgentIdentity;
use russh::keys::{Certificate, HashAlg, PrivateKeyWithHashAlg};
use russh::{AgentAuthError, MethodKind, MethodSet, SendError, Signer};
use secrecy::ExposeSecret;

use super::Error;
use super::endpoint::Endpoint;
use super::failure::Failure;
use super::keyring::KeyFile;
use super::offers::{Offer, Offers};
use super::operator::Operator;
use super::witness::Handle;

/// Per response. Long, since PAM may query LDAP and an agent may wait for a key to be touched.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

const SILENCE: &str = "no answer to the login";

pub async fn log_in(
    handle: &mut Handle,
    endpoint: &Endpoint,
    operator: &Operator,
) -> Result<(), Failure> {
    let offers = Offers::gather(&endpoint.credentials, &operator.keyring).await;
    let login = Login { handle, endpoint, operator, offers, refused: Vec::new() };
    // Only a prompt or an agent can involve a person, so all other logins get a short timeout.
    let has_agent = login.offers.queue.iter().any(|offer| matches!(offer, Offer::Agent { .. }));
    if endpoint.interactive || has_agent {
        return login.run().await;
    }
    let result = tokio::time::timeout(endpoint.answer_timeout(), login.run()).await;
    result.unwrap_or_else(|_| Err(endpoint.unreachable(SILENCE).into()))
}

struct Login<'a> {
    handle: &'a mut Handle,
    endpoint: &'a Endpoint,
    operator: &'a Operator,
    offers: Offers,
    refused: Vec<String>,
}

/// Why an attempt was neither accepted nor rejected.
enum AttemptError {
    /// The credential is unusable; the next one may work.
    Unusable(String),
    /// The attempt stopped halfway, so no other can follow on this connection.
    Stuck(String),
    HungUp,
    /// The server hung up while the operator was typing.
    TooLate,
    Silence,
}

impl Login<'_> {
    async fn run(mut self) -> Result<(), Failure> {
        let mut allowed = MethodSet::from(&[MethodKind::PublicKey][..]);
        // Querying the allowed methods costs a round trip, which a key-only login can skip.
        let mut methods_known = self.endpoint.credentials.password.is_some();
        if methods_known {
            match answer(self.handle.authenticate_none(&self.endpoint.credentials.user)).await {
                Ok(AuthResult::Success) => return Ok(()),
                Ok(AuthResult::Failure { remaining_methods, .. }) => allowed = remaining_methods,
                Err(error) => return Err(self.give_up(error)),
            }
        }
        while let Some(next) = self.offers.queue.iter().position(|o| allowed.contains(&o.method()))
        {
            let offer = self.offers.queue.remove(next);
            match self.make(&offer).await {
                Ok(AuthResult::Success) => return Ok(()),
                Ok(AuthResult::Failure { remaining_methods, partial_success }) => {
                    (allowed, methods_known) = (remaining_methods, true);
                    if !partial_success {
                        self.refused.push(offer.describe());
                        continue;
                    }
                    self.offers.problems.push(format!("{} is not enough", offer.describe()));
                    if self.endpoint.interactive {
                        self.offers.queue.push(Offer::KeyboardInteractive);
                    }
                }
                Err(AttemptError::Unusable(problem)) => self.offers.problems.push(problem),
                Err(error) => return Err(self.give_up(error)),
            }
        }
        if methods_known {
            let methods: Vec<&str> = allowed.iter().map(Into::into).collect();
            self.offers.problems.push(format!("the server accepts {}", methods.join(" or ")));
        }
        Err(self.refusal())
    }

    fn give_up(mut self, error: AttemptError) -> Failure {
        match error {
            AttemptError::Unusable(problem) | AttemptError::Stuck(problem) => {
                self.offers.problems.push(problem)
            }
            AttemptError::HungUp if !self.refused.is_empty() => {
                let advice = "it disconnected, as sshd does after too many keys (MaxAuthTries): \
                    specify the right key";
                self.offers.problems.push(advice.to_owned());
            }
            AttemptError::HungUp | AttemptError::TooLate => return Failure::HungUp(String::new()),
            AttemptError::Silence => return self.endpoint.unreachable(SILENCE).into(),
        }
        self.refusal()
    }

    fn refusal(mut self) -> Failure {
        let tried = match self.refused.as_slice() {
            [] if self.offers.problems.is_empty() => {
                "there is no key or password to try".to_owned()
            }
            [] => "nothing more to try".to_owned(),
            refused => format!("tried {}", refused.join(", ")),
        };
        self.offers.problems.insert(0, tried);
        self.offers.problems.dedup();
        Failure::Final(Error::LoginRefused {
            node: self.endpoint.name.clone(),
            user: self.endpoint.credentials.user.clone(),
            attempts: self.offers.problems.join("; "),
        })
    }

    async fn make(&mut self, offer: &Offer) -> Result<AuthResult, AttemptError> {
        let credentials = &self.endpoint.credentials;
        match offer {
            Offer::File(file, certificate) => self.with_file(file, certificate.as_deref()).await,
            Offer::Agent(identity) => {
                let hash = self.hash_for(identity.public_key().algorithm().is_rsa()).await;
                let agent = self.offers.agent.as_mut().expect("the agent listed this key");
                let signed = sign_with(self.handle, &credentials.user, identity, hash, agent);
                match tokio::time::timeout(RESPONSE_TIMEOUT, signed).await {
                    Ok(Err(AgentAuthError::Key(error))) => Err(AttemptError::Unusable(format!(
                        "{} failed to sign: {error}",
                        offer.describe()
                    ))),
                    Ok(result) => verdict(result),
                    Err(_) => {
                        Err(AttemptError::Stuck(format!("no answer to {}", offer.describe())))
                    }
                }
            }
            Offer::Password => {
                let password =
                    credentials.password.as_ref().map_or("", ExposeSecret::expose_secret);
                answer(self.handle.authenticate_password(&credentials.user, password)).await
            }
            Offer::KeyboardInteractive => self.with_challenges().await,
        }
    }

    async fn with_file(
        &mut self,
        file: &KeyFile,
        certificate: Option<&Certificate>,
    ) -> Result<AuthResult, AttemptError> {
        let user = &self.endpoint.credentials.user;
        let path = file.path.display();
        if file.is_locked() {
            // As ssh does, ask for a passphrase only if the server would take the key.
            let identity = certificate.cloned().map(AgentIdentity::from);
            if let Some(identity) = identity.or_else(|| file.public.clone().map(Into::into)) {
                let hash = self.hash_for(identity.public_key().algorithm().is_rsa()).await;
                let mut signer = NoSigner;
                let query = sign_with(self.handle, user, &identity, hash, &mut signer);
                if let refusal @ Ok(_) = in_time(query).await? {
                    return verdict(refusal);
                }
            }
            if !self.endpoint.interactive {
                let problem =
                    format!("{path} has a passphrase: add it to ssh-agent, or use a terminal");
                return Err(AttemptError::Unusable(problem));
            }
            file.unlock(&self.operator.prompter).await;
            if self.handle.is_closed() {
                return Err(AttemptError::TooLate);
            }
        }
        let unusable =
            || AttemptError::Unusable(format!("{path} cannot sign: add its key to ssh-agent"));
        let key = file.private().ok_or_else(unusable)?;
        let hash = self.hash_for(key.algorithm().is_rsa()).await;
        let key = PrivateKeyWithHashAlg::new(key, hash);
        match certificate.cloned() {
            Some(signed) => answer(self.handle.authenticate_openssh_cert(user, key, signed)).await,
            None => answer(self.handle.authenticate_publickey_direct(user, key)).await,
        }
    }

    /// The password answers the first hidden question; any other goes to the terminal.
    async fn with_challenges(&mut self) -> Result<AuthResult, AttemptError> {
        let Endpoint { name, credentials, interactive, .. } = self.endpoint;
        let mut password = credentials.password.clone();
        let start = self.handle.authenticate_keyboard_interactive_start(&credentials.user, None);
        let mut challenge = in_time(start).await?;
        loop {
            let prompts = match challenge.map_err(|_| AttemptError::HungUp)? {
                Challenge::Success => return Ok(AuthResult::Success),
                Challenge::Failure { remaining_methods, partial_success } => {
                    return Ok(AuthResult::Failure { remaining_methods, partial_success });
                }
                Challenge::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                let question = prompt.prompt.replace(char::is_control, " ");
                let mut secret = password.take_if(|_| !prompt.echo);
                if secret.is_none() && *interactive {
                    let turn = self.operator.prompter.turn().await;
                    secret = turn.ask_secret(format!("({name}) {question}")).await;
                }
                let unanswered =
                    || AttemptError::Stuck(format!("it also asks `{}`", question.trim()));
                answers.push(secret.ok_or_else(unanswered)?.expose_secret().to_owned());
            }
            challenge =
                in_time(self.handle.authenticate_keyboard_interactive_respond(answers)).await?;
        }
    }

    async fn hash_for(&mut self, is_rsa: bool) -> Option<HashAlg> {
        if !is_rsa {
            return None;
        }
        self.handle.best_supported_rsa_hash().await.ok().flatten().unwrap_or(Some(HashAlg::Sha256))
    }
}

async fn sign_with<S: Signer>(
    handle: &mut Handle,
    user: &str,
    identity: &AgentIdentity,
    hash: Option<HashAlg>,
    signer: &mut S,
) -> Result<AuthResult, S::Error> {
    match identity.clone() {
        AgentIdentity::PublicKey { key, .. } => {
            handle.authenticate_publickey_with(user, key, hash, signer).await
        }
        AgentIdentity::Certificate { certificate, .. } => {
            handle.authenticate_certificate_with(user, certificate, hash, signer).await
        }
    }
}

async fn in_time<T>(request: impl Future<Output = T>) -> Result<T, AttemptError> {
    tokio::time::timeout(RESPONSE_TIMEOUT, request).await.map_err(|_| AttemptError::Silence)
}

async fn answer(
    request: impl Future<Output = Result<AuthResult, russh::Error>>,
) -> Result<AuthResult, AttemptError> {
    verdict(in_time(request).await?)
}

/// russh reports a closed connection as a refusal that leaves no methods.
fn verdict<E>(result: Result<AuthResult, E>) -> Result<AuthResult, AttemptError> {
    match result {
        Ok(AuthResult::Failure { remaining_methods, .. }) if remaining_methods.is_empty() => {
            Err(AttemptError::HungUp)
        }
        result => result.map_err(|_| AttemptError::HungUp),
    }
}

/// Tests a key without signing: the server asks for a signature only if it accepts the key.
struct NoSigner;

impl Signer for NoSigner {
    type Error = SendError;

    async fn auth_sign(
        &mut self,
        _: &AgentIdentity,
        _: Option<HashAlg>,
        _: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        Err(SendError {})
    }
}
