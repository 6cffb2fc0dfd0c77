//! What all requests share: time-outs, retries, and errors without credentials.

use std::iter;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};

use super::blocking;

/// For lists of digests, manifests and tokens, which are read into memory.
const MAX_DOCUMENT_MEBIBYTES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub connect: Duration,
    /// The longest silence. A slow download may take as long as it needs.
    pub stall: Duration,
    pub attempts: u32,
    /// Doubles after every attempt.
    pub first_pause: Duration,
}

impl Patience {
    pub const DEFAULT: Self = Self {
        connect: Duration::from_secs(10),
        stall: Duration::from_secs(30),
        attempts: 4,
        first_pause: Duration::from_millis(500),
    };

    pub fn pauses(self) -> impl Iterator<Item = Duration> {
        (1..self.attempts).map(move |n| self.first_pause * 2u32.pow(n - 1))
    }

    pub async fn client(self, url: &Url) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("bootstrap/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(self.connect)
            .read_timeout(self.stall);
        if is_loopback(url) {
            builder = builder.no_proxy();
        }
        // Building reads the system's trusted certificates.
        blocking(|| builder.build()).await
    }

    /// The first answer that is no passing failure, whatever its status, with its body.
    pub async fn ask(
        self,
        url: &Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<(Response, Vec<u8>), String> {
        let client = self.client(url).await.map_err(cause)?;
        let mut pauses = self.pauses();
        loop {
            let error = match read(prepare(client.get(url.clone()))).await {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => return Err(format!("the answer exceeds {MAX_DOCUMENT_MEBIBYTES} MiB")),
                Err(error) => error,
            };
            match pauses.next().filter(|_| is_transient(&error)) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(cause(error)),
            }
        }
    }
}

async fn read(request: RequestBuilder) -> reqwest::Result<Option<(Response, Vec<u8>)>> {
    let (mut response, mut body) = (request.send().await?, Vec::new());
    if let Some(error) = response.error_for_status_ref().err().filter(is_transient) {
        return Err(error);
    }
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_DOCUMENT_MEBIBYTES << 20 {
            return Ok(None);
        }
    }
    Ok(Some((response, body)))
}

/// A proxy's loopback is not ours.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub fn is_transient(error: &reqwest::Error) -> bool {
    match error.status() {
        Some(StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS) => true,
        Some(status) => status.is_server_error(),
        None => !error.is_builder() && !error.is_redirect(),
    }
}

pub fn cause(error: reqwest::Error) -> String {
    if let Some(status) = error.status() {
        return format!("the server answered {status}");
    }
    let error: &dyn std::error::Error = &error.without_url();
    iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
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
