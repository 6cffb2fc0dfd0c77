//! Keeps one session to an endpoint, and dials again when it has dropped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::endpoint::{Endpoint, Route};
use super::failure::{Failure, timed_out};
use super::operator::Operator;
use super::session::Session;
use super::{Error, random_bytes, transport};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Link {
    pub endpoint: Endpoint,
    jump: Option<Arc<Link>>,
    operator: Arc<Operator>,
    state: Mutex<State>,
}

enum State {
    Down,
    Up(Arc<Session>),
    Failed(Instant, Error),
}

impl Link {
    pub fn new(endpoint: Endpoint, jump: Option<Arc<Link>>, operator: Arc<Operator>) -> Link {
        Link { endpoint, jump, operator, state: Mutex::new(State::Down) }
    }

    /// Concurrent callers share one dial and its result, so a dead jump host costs one timeout.
    pub fn session(&self) -> BoxFuture<'_, Result<Arc<Session>, Error>> {
        async {
            let asked = Instant::now();
            let mut state = self.state.lock().await;
            match &*state {
                State::Up(session) if !session.handle.is_closed() => {
                    return Ok(Arc::clone(session));
                }
                State::Failed(when, error) if *when > asked => return Err(error.clone()),
                State::Up(_) => tracing::info!("reconnecting to {}", self.endpoint.name),
                State::Down | State::Failed(..) => {}
            }
            let result = self.dial_with_retries().await.map(Arc::new);
            *state = match &result {
                Ok(session) => State::Up(Arc::clone(session)),
                Err(error) => State::Failed(Instant::now(), error.clone()),
            };
            result
        }
        .boxed()
    }

    async fn dial_with_retries(&self) -> Result<Session, Error> {
        let (mut pause, mut waited) = (FIRST_PAUSE, Duration::ZERO);
        loop {
            match self.dial().await {
                Ok(session) => return Ok(session),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::HungUp(words)) if waited >= self.endpoint.connect_timeout => {
                    let cause = format!("it keeps closing the connection {words}");
                    return Err(self.endpoint.unreachable(cause));
                }
                Err(Failure::HungUp(_)) => tracing::debug!("{} hung up", self.endpoint.name),
            }
            // Jitter keeps connections that were dropped together from retrying together.
            let [jitter] = random_bytes();
            tokio::time::sleep(pause.mul_f32(0.5 + f32::from(jitter) / 256.0)).await;
            waited += pause;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn dial(&self) -> Result<Session, Failure> {
        let endpoint = &self.endpoint;
        let connect_timeout = endpoint.connect_timeout;
        let mut _startup = None;
        let transport = if let Some(jump) = &self.jump {
            let session = jump.session().await.map_err(|cause| Error::Jump {
                node: endpoint.name.clone(),
                cause: Box::new(cause),
            })?;
            let dropped = || Failure::HungUp("at the jump host; see sshd's log there".into());
            let opened = timeout(connect_timeout, transport::through(session, endpoint)).await;
            opened.map_err(|_| timed_out(endpoint))??.ok_or_else(dropped)?
        } else if let Route::Command(command) = &endpoint.route {
            _startup = self.operator.proxy_startups.acquire().await.ok();
            transport::command(command)?
        } else {
            timeout(connect_timeout, transport::direct(endpoint))
                .await
                .map_err(|_| timed_out(endpoint))??
        };
        Session::establish(transport, endpoint, &self.operator).await
    }
}
