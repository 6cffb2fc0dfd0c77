//! Getting an artifact from its URL into the store.

use std::fs::{self, File};
use std::net::IpAddr;
use std::time::Duration;
use std::{io, iter};

use reqwest::{Client, StatusCode, Url};
use tokio::sync::mpsc;

use super::store::{Draft, Store};
use super::{Cached, Error, blocking};
use crate::spec::Artifact;

/// How far the network may run ahead of the disk.
const CHUNKS_IN_FLIGHT: usize = 8;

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
}

pub async fn download(
    artifact: &Artifact,
    store: &Store,
    patience: Patience,
) -> Result<Cached, Error> {
    let invalid = |cause: String| {
        failure(artifact, cause, "give a URL that starts with https://, http:// or file:///")
    };
    let url = Url::parse(&artifact.url).map_err(|error| invalid(error.to_string()))?;
    tracing::debug!("getting {} from {}", artifact.label, redact(&artifact.url));
    let draft = match url.scheme() {
        "https" | "http" => from_server(artifact, &url, store, patience).await?,
        "file" => {
            let (artifact, store) = (artifact.clone(), store.clone());
            blocking(move || from_file(&artifact, &url, &store)).await?
        }
        _ => return Err(invalid("unknown scheme".into())),
    };
    let (label, url, expected) = (artifact.label.clone(), redact(&artifact.url), artifact.digest);
    let check = move |actual| {
        if actual == expected {
            Ok(())
        } else {
            Err(Error::Mismatch { label, url, expected, actual })
        }
    };
    blocking(move || draft.commit(check)).await
}

fn from_file(artifact: &Artifact, url: &Url, store: &Store) -> Result<Draft, Error> {
    let unreadable = |cause: io::Error| {
        failure(artifact, cause.to_string(), "name a readable file on this machine as file:///PATH")
    };
    let open = || {
        let path = url.to_file_path().map_err(|()| io::Error::other("the path is not absolute"))?;
        // A pipe or a device might never end.
        if !fs::metadata(&path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        File::open(path)
    };
    let file = open().map_err(unreadable)?;
    let mut draft = store.draft()?;
    draft.append_from(file, unreadable)?;
    Ok(draft)
}

async fn from_server(
    artifact: &Artifact,
    url: &Url,
    store: &Store,
    patience: Patience,
) -> Result<Draft, Error> {
    let mut builder = Client::builder()
        .user_agent(concat!("bootstrap/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(patience.connect)
        .read_timeout(patience.stall);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    // Building reads the system's trusted certificates.
    let client = blocking(|| builder.build()).await.map_err(|error| explain(artifact, error))?;

    let mut pauses = (1..patience.attempts).map(|n| patience.first_pause * 2u32.pow(n - 1));
    loop {
        let error = match attempt(&client, url, store).await? {
            Ok(draft) => return Ok(draft),
            Err(error) => error,
        };
        let pause = pauses.next().filter(|_| is_transient(&error));
        let error = explain(artifact, error);
        let Some(pause) = pause else { return Err(error) };
        tracing::debug!("trying again in {pause:?}: {error}");
        tokio::time::sleep(pause).await;
    }
}

/// The outer error is the disk's, the inner one the network's.
async fn attempt(
    client: &Client,
    url: &Url,
    store: &Store,
) -> Result<reqwest::Result<Draft>, Error> {
    let (sender, mut chunks) = mpsc::channel(CHUNKS_IN_FLIGHT);
    let receive = async move {
        let mut response = client.get(url.clone()).send().await?.error_for_status()?;
        while let Some(chunk) = response.chunk().await? {
            if sender.send(chunk).await.is_err() {
                break;
            }
        }
        Ok(())
    };
    let store = store.clone();
    let write = blocking(move || {
        let mut draft = store.draft()?;
        while let Some(chunk) = chunks.blocking_recv() {
            draft.append(&chunk)?;
        }
        Ok(draft)
    });
    let (draft, received) = tokio::join!(write, receive);
    draft.map(|draft| received.map(|()| draft))
}

/// A proxy's loopback is not ours.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_transient(error: &reqwest::Error) -> bool {
    match error.status() {
        Some(StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS) => true,
        Some(status) => status.is_server_error(),
        None => !error.is_builder() && !error.is_redirect(),
    }
}

fn explain(artifact: &Artifact, error: reqwest::Error) -> Error {
    if let Some(status) = error.status() {
        let remedy = match status.as_u16() {
            401 | 403 | 407 => "check the credentials in the URL, and those of any proxy",
            404 | 410 => "check the version and the URL",
            _ => "try again later, or use a mirror",
        };
        return failure(artifact, format!("the server answered {status}"), remedy);
    }
    let error: &dyn std::error::Error = &error.without_url();
    let root = iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let remedy = "check this machine's network, trusted certificates and proxy \
                  (HTTPS_PROXY, HTTP_PROXY, NO_PROXY), or use a mirror";
    failure(artifact, root.to_string(), remedy)
}

fn failure(artifact: &Artifact, cause: String, remedy: &'static str) -> Error {
    Error::Download { label: artifact.label.clone(), url: redact(&artifact.url), cause, remedy }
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
