//! Shared HTTP behaviour: timeouts, retries, and errors that leak no credentials.

use std::iter;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use reqwest::header::{DATE, HeaderMap, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};

use super::blocking;

/// Limits checksum files, manifests and tokens, which are read into memory.
pub const MAX_DOCUMENT_MIB: usize = 4;
/// A longer `Retry-After` fails the request at once.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    pub connect: Duration,
    /// The read timeout. There is no limit on the total time of a download.
    pub stall: Duration,
    pub attempts: u32,
    /// Doubles after every attempt.
    pub first_backoff: Duration,
}

impl RetryPolicy {
    pub const DEFAULT: Self = Self {
        connect: Duration::from_secs(10),
        stall: Duration::from_secs(30),
        attempts: 4,
        first_backoff: Duration::from_millis(500),
    };

    pub fn backoffs(self) -> impl Iterator<Item = Duration> {
        (1..self.attempts).map(move |n| self.first_backoff * 2u32.pow(n - 1))
    }

    pub async fn client(self, url: &Url) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("bootstrap/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(self.connect)
            .read_timeout(self.stall);
        if is_loopback(url) {
            builder = builder.no_proxy();
        }
        // Building loads the system's CA certificates from disk.
        blocking(|| builder.build()).await
    }

    /// Sends a GET, retrying transient failures. Returns any other response, whatever its status.
    pub async fn ask(
        self,
        url: &Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<(Response, Vec<u8>), String> {
        self.ask_up_to(MAX_DOCUMENT_MIB, url, prepare).await
    }

    /// The content of a URL, which may be that of a local file.
    pub async fn read(self, max_mib: usize, url: &str) -> Result<Vec<u8>, String> {
        let url = Url::parse(url).map_err(|error| error.to_string())?;
        if let ("file", Ok(path)) = (url.scheme(), url.to_file_path()) {
            return tokio::fs::read(path).await.map_err(|error| error.to_string());
        }
        match self.ask_up_to(max_mib, &url, |request| request).await? {
            (response, body) if response.status().is_success() => Ok(body),
            (response, _) => Err(format!("the server returned {}", response.status())),
        }
    }

    async fn ask_up_to(
        self,
        max_mib: usize,
        url: &Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<(Response, Vec<u8>), String> {
        let client = self.client(url).await.map_err(|error| Failure::from(error).cause())?;
        let mut backoffs = self.backoffs();
        loop {
            let failure = match receive(prepare(client.get(url.clone())), max_mib).await {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => return Err(format!("the response exceeds {max_mib} MiB")),
                Err(failure) => failure,
            };
            match failure.pause(&mut backoffs) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(failure.cause()),
            }
        }
    }
}

async fn receive(
    request: RequestBuilder,
    max_mib: usize,
) -> Result<Option<(Response, Vec<u8>)>, Failure> {
    let (mut response, mut body) = (request.send().await?, Vec::new());
    if let Some(failure) = Failure::of(&response).filter(Failure::is_transient) {
        return Err(failure);
    }
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > max_mib << 20 {
            return Ok(None);
        }
    }
    Ok(Some((response, body)))
}

/// Loopback URLs bypass the proxy, which would connect to its own loopback.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The `WWW-Authenticate` challenge of a 401 response.
pub struct Challenge {
    pub text: String,
    /// The URL that sent it, after redirects.
    pub from: Url,
}

impl Challenge {
    pub fn of(response: &Response) -> Option<Self> {
        let text = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
        (response.status() == StatusCode::UNAUTHORIZED)
            .then(|| Self { text: text.unwrap_or_default().into(), from: response.url().clone() })
    }
}

/// A failed request, with its `Retry-After` and authentication challenge.
pub struct Failure {
    error: reqwest::Error,
    retry_after: Option<Duration>,
    pub challenge: Option<Box<Challenge>>,
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self { error, retry_after: None, challenge: None }
    }
}

impl Failure {
    pub fn of(response: &Response) -> Option<Self> {
        Some(Self {
            error: response.error_for_status_ref().err()?,
            retry_after: retry_after(response.headers()),
            challenge: Challenge::of(response).map(Box::new),
        })
    }

    pub fn status(&self) -> Option<StatusCode> {
        self.error.status()
    }

    fn is_transient(&self) -> bool {
        match self.status() {
            Some(StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS) => true,
            Some(status) => status.is_server_error(),
            None => !self.error.is_builder() && !self.error.is_redirect(),
        }
    }

    /// How long to wait before the next attempt, if there is to be one.
    pub fn pause(&self, backoffs: &mut impl Iterator<Item = Duration>) -> Option<Duration> {
        let asked = self.retry_after.unwrap_or_default();
        let own = backoffs.next().filter(|_| self.is_transient() && asked <= MAX_RETRY_AFTER)?;
        if asked > own {
            let host = self.error.url().and_then(Url::host_str).unwrap_or("a server");
            let wait = humantime::format_duration(asked);
            tracing::warn!("waiting {wait} for {host} (Retry-After)");
        }
        Some(own.max(asked))
    }

    pub fn cause(self) -> String {
        match (self.status(), self.retry_after.map(humantime::format_duration)) {
            (Some(status), Some(wait)) => {
                format!("the server returned {status}, with Retry-After {wait}")
            }
            (Some(status), None) => format!("the server returned {status}"),
            (None, _) => {
                let error: &dyn std::error::Error = &self.error.without_url();
                let causes = iter::successors(Some(error), |error| error.source());
                causes.last().unwrap_or(error).to_string()
            }
        }
    }
}

/// `Retry-After` is a number of seconds, or a date by the server's clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let time = |name| httpdate::parse_http_date(text(name)?).ok();
    let seconds = text(RETRY_AFTER)?.parse().ok().or_else(|| {
        let now = time(DATE).unwrap_or_else(SystemTime::now);
        Some(time(RETRY_AFTER)?.duration_since(now).ok()?.as_secs())
    });
    seconds.map(Duration::from_secs)
}

/// Drops the user, password, query and fragment. This works on the text because a password with
/// an unescaped `/` or `#` makes a parser fail, or take part of it for the path.
pub fn redact(url: &str) -> String {
    let (scheme, rest) = match url.split_once("://") {
        Some(("file", path)) if path.starts_with('/') => return url.to_owned(),
        Some((scheme, rest)) if scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            url.split_at(url.len() - rest.len())
        }
        _ => ("", url),
    };
    let start = rest.rfind('@').map_or(0, |at| at + 1);
    let end = rest.find(['?', '#']).unwrap_or(rest.len());
    format!("{scheme}{}", rest.get(start..end).unwrap_or("…"))
}
