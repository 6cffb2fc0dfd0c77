//! Downloads an artifact into the store, with retries and resumption.

use std::fs::{self, File};
use std::{io, mem};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::header::{CONTENT_RANGE, HeaderMap, RANGE};
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use tokio::io::AsyncWriteExt;

use super::http::{Failure, redact};
use super::registry::Access;
use super::store::{Draft, Store};
use super::{Cache, Cached, Error, blocking};
use crate::base::digest::Digest;
use crate::model::Artifact;

const BAR: &str = "  {bar:20} {bytes:>10} of {total_bytes:10} {bytes_per_sec:>12} {wide_msg}";

impl Cache {
    pub(super) async fn download(
        &self,
        artifact: &Artifact,
        access: Option<&Access<'_>>,
    ) -> Result<Cached, Error> {
        let invalid = |cause: String| {
            failure(artifact, cause, "use a URL that starts with https://, http:// or file:///")
        };
        let url = Url::parse(&artifact.url).map_err(|error| invalid(error.to_string()))?;
        tracing::debug!("downloading {} from {}", artifact.label, redact(&artifact.url));
        match url.scheme() {
            "https" | "http" => {}
            "file" => {
                let (artifact, store) = (artifact.clone(), self.store.clone());
                let copy = move || from_file(&artifact, &url, &store)?.commit(check(&artifact));
                return blocking(copy).await;
            }
            _ => return Err(invalid("unknown scheme".into())),
        }
        let client =
            self.retry.client(&url).await.map_err(|error| explain(artifact, error.into()))?;
        let request = || client.get(url.clone());
        match self.receive(artifact, request, access).await? {
            // The resumed prefix may have come from a bad response, so retry from scratch.
            (Err(Error::Mismatch { .. }), true) => self.receive(artifact, request, access).await?.0,
            (result, _) => result,
        }
    }

    /// Downloads and verifies the file. Returns the result of the verification, and whether the
    /// transfer was resumed. After a failed attempt:
    ///
    /// - 401 from the registry: renew the token and retry, unless it was just renewed.
    /// - A transient error: back off and resume. The backoff resets if a resumed attempt made
    ///   progress.
    /// - Any other error, or no attempts left: fail, and keep the partial file for the next run.
    async fn receive(
        &self,
        artifact: &Artifact,
        request: impl Fn() -> RequestBuilder,
        access: Option<&Access<'_>>,
    ) -> Result<(Result<Cached, Error>, bool), Error> {
        let partial = self.store.resume(artifact.digest)?;
        let disk = |cause| self.store.error(cause);
        let file = partial.writer().map_err(disk)?;
        let size = file.metadata().await.map_err(disk)?.len();
        let style = ProgressStyle::with_template(BAR).expect("the template is valid");
        let bar = self.bars.add(ProgressBar::no_length()).with_style(style);
        let bar = bar.with_message(artifact.label.clone()).with_finish(ProgressFinish::AndClear);
        let mut transfer = Transfer { file, size, resumed: false, bar };

        let (mut backoffs, mut furthest) = (self.retry.backoffs(), size);
        let mut is_renewed = false;
        loop {
            let headers = match access {
                Some(access) => access.headers().await,
                None => HeaderMap::new(),
            };
            let request = || request().headers(headers.clone());
            let Err(error) = transfer.attempt(&request).await.map_err(disk)? else { break };
            // A token can expire mid-pull. A 401 for a fresh token is final.
            if !mem::take(&mut is_renewed)
                && let Some((access, challenge)) = access.zip(error.challenge.as_deref())
                && access.is_registry(&challenge.from)
            {
                if let Err(cause) = access.renew(&headers, challenge).await {
                    partial.set_aside();
                    return Err(failure(artifact, format!("{cause:#}"), "try again to resume"));
                }
                is_renewed = true;
                continue;
            }
            // On a flaky link, keep retrying for as long as each attempt makes progress.
            if transfer.resumed && transfer.size > furthest {
                backoffs = self.retry.backoffs();
            }
            furthest = furthest.max(transfer.size);
            let pause = error.pause(&mut backoffs);
            let error = explain(artifact, error);
            let Some(pause) = pause else {
                partial.set_aside();
                return Err(error);
            };
            tracing::debug!("retrying in {pause:?}: {error}");
            tokio::time::sleep(pause).await;
        }
        let check = check(artifact);
        Ok((blocking(move || partial.commit(check)).await, transfer.resumed))
    }
}

struct Transfer {
    file: tokio::fs::File,
    size: u64,
    resumed: bool,
    bar: ProgressBar,
}

impl Transfer {
    /// The outer error is the disk's, the inner one the network's.
    async fn attempt(
        &mut self,
        request: &impl Fn() -> RequestBuilder,
    ) -> io::Result<Result<(), Failure>> {
        let mut response = match self.ask(request).await {
            Ok(response) => response,
            Err(error) => return Ok(Err(error)),
        };
        self.resumed = self.size > 0 && response.status() == StatusCode::PARTIAL_CONTENT;
        if !self.resumed {
            self.file.set_len(0).await?;
            self.size = 0;
        }
        if let Some(rest) = response.content_length() {
            self.bar.set_length(self.size.saturating_add(rest));
        }
        let outcome = loop {
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    self.file.write_all(&chunk).await?;
                    self.size += chunk.len() as u64;
                    self.bar.set_position(self.size);
                }
                end => break end.map(drop).map_err(Failure::from),
            }
        };
        self.file.flush().await?;
        Ok(outcome)
    }

    /// Requests the rest of the file, or all of it if the server cannot serve that range.
    async fn ask(&self, request: &impl Fn() -> RequestBuilder) -> Result<Response, Failure> {
        let checked = |response| Failure::of(&response).map_or(Ok(response), Err);
        if self.size > 0 {
            let response = request().header(RANGE, format!("bytes={}-", self.size)).send().await?;
            let start = format!("bytes {}-", self.size);
            let range = response.headers().get(CONTENT_RANGE);
            match response.status() {
                StatusCode::PARTIAL_CONTENT
                    if !range.is_some_and(|it| it.as_bytes().starts_with(start.as_bytes())) => {}
                StatusCode::RANGE_NOT_SATISFIABLE => {}
                _ => return checked(response),
            }
        }
        checked(request().send().await?)
    }
}

fn check(artifact: &Artifact) -> impl FnOnce(Digest) -> Result<(), Error> + use<> {
    let (label, url, expected) = (artifact.label.clone(), redact(&artifact.url), artifact.digest);
    move |actual| match actual == expected {
        true => Ok(()),
        false => Err(Error::Mismatch { label, url, expected, actual }),
    }
}

fn from_file(artifact: &Artifact, url: &Url, store: &Store) -> Result<Draft, Error> {
    let unreadable = |cause: io::Error| {
        failure(artifact, cause.to_string(), "file:///PATH must be a readable local file")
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

fn explain(artifact: &Artifact, error: Failure) -> Error {
    let remedy = match error.status().map(|status| status.as_u16()) {
        Some(401 | 403 | 407) => "check the credentials in the URL, and those of any proxy",
        Some(404 | 410) => "check the version and the URL",
        Some(_) => "try again later, or use a mirror",
        None => {
            "check this machine's network, CA certificates and proxy \
             (HTTPS_PROXY, HTTP_PROXY, NO_PROXY), or use a mirror"
        }
    };
    failure(artifact, error.cause(), remedy)
}

fn failure(artifact: &Artifact, cause: String, remedy: &'static str) -> Error {
    Error::Download { label: artifact.label.clone(), url: redact(&artifact.url), cause, remedy }
}
