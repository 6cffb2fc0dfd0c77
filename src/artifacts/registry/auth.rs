//! Registry authentication: basic auth, or a bearer token from the realm in `WWW-Authenticate`.

use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::artifacts::http::{Challenge, RetryPolicy, redact};

pub const REMEDY: &str =
    "check the image name, and the login in `containerd_registry_auth` or Docker's config.json";

static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+)=(?:"([^"]*)"|([^,\s]*))"#).expect("a valid pattern"));

/// The credentials that all requests for one repository share.
pub struct Access<'a> {
    registry: Url,
    repository: String,
    login: Option<&'a SecretString>,
    retry: RetryPolicy,
    headers: Mutex<HeaderMap>,
}

impl<'a> Access<'a> {
    pub fn new(
        registry: Url,
        repository: String,
        login: Option<&'a SecretString>,
        retry: RetryPolicy,
    ) -> Self {
        Self { registry, repository, login, retry, headers: Mutex::default() }
    }

    pub async fn headers(&self) -> HeaderMap {
        self.headers.lock().await.clone()
    }

    pub fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.registry.origin()
    }

    /// Renews the credentials. Concurrent requests that got a 401 share one new token.
    pub async fn renew(&self, refused: &HeaderMap, challenge: &Challenge) -> Result<()> {
        let mut headers = self.headers.lock().await;
        if *headers == *refused {
            // A redirect target must not get the registry's credentials.
            let login = self.login.filter(|_| self.is_registry(&challenge.from));
            let Self { registry, repository, retry, .. } = self;
            let value = answer(&challenge.text, registry, repository, login, *retry).await?;
            *headers = value.map(|value| (AUTHORIZATION, value)).into_iter().collect();
        }
        Ok(())
    }
}

/// The `Authorization` header that answers a challenge.
async fn answer(
    challenge: &str,
    registry: &Url,
    repository: &str,
    login: Option<&SecretString>,
    retry: RetryPolicy,
) -> Result<Option<HeaderValue>> {
    let basic = login.map(|login| header("Basic", login.expose_secret())).transpose()?;
    if !challenge.to_lowercase().starts_with("bearer ") {
        return Ok(basic);
    }
    let parameter = |name: &str| {
        let found =
            PARAMETER.captures_iter(challenge).find(|it| it[1].eq_ignore_ascii_case(name))?;
        Some(found.get(2).or(found.get(3))?.as_str())
    };
    let realm = parameter("realm").and_then(|realm| Url::parse(realm).ok());
    let mut url = realm.context("the registry's bearer challenge has no valid realm")?;
    let service_url = redact(url.as_str());
    ensure!(
        url.scheme() == "https" || registry.scheme() == "http",
        "the registry's token service {service_url} does not use TLS"
    );
    url.query_pairs_mut()
        .extend_pairs(parameter("service").map(|service| ("service", service)))
        .append_pair("scope", &format!("repository:{repository}:pull"));

    let prepare = |request: RequestBuilder| {
        request.headers(basic.clone().map(|value| (AUTHORIZATION, value)).into_iter().collect())
    };
    let (response, body) =
        retry.ask(&url, prepare).await.map_err(|cause| anyhow!("{service_url}: {cause}"))?;
    let status = response.status();
    ensure!(status.is_success(), "{service_url} returned {status}; {REMEDY}");
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let token = body["token"].as_str().or(body["access_token"].as_str());
    header("Bearer", token.with_context(|| format!("{service_url} returned no token"))?).map(Some)
}

fn header(scheme: &str, secret: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {secret}"))
        .context("the login or token is not a valid HTTP header value")?;
    value.set_sensitive(true);
    Ok(value)
}
