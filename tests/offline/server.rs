//! A file server on loopback that can also act as a registry.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use bootstrap::base::digest::Digest;
use serde_json::{Value, json};

/// `me:s3cret`
pub const LOGIN: &str = "bWU6czNjcmV0";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Guard {
    #[default]
    Open,
    Basic,
    AnonymousToken,
    Token,
}

#[derive(Default)]
pub struct State {
    pub files: HashMap<String, Vec<u8>>,
    pub guard: Guard,
    /// Where blobs are, if not here.
    pub storage: Option<String>,
    pub requests: Vec<String>,
    /// How many requests a token is good for, if it expires.
    pub token_life: Option<usize>,
    /// How many more tokens are handed out, if that is limited.
    pub tokens_left: Option<usize>,
    /// A part of a path, and the headers of the 429 with which it is answered once.
    pub busy: Option<(&'static str, &'static str)>,
    tokens_issued: usize,
    token_uses: usize,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url: url.clone(), state: Arc::default() };
        let state = Arc::clone(&server.state);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                let (status, header, body) = state.lock().unwrap().answer(&url, request);
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status} \r\n{header}Content-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `place` is a path, or a URL of this server.
    pub fn put(&self, place: &str, content: impl Into<Vec<u8>>) {
        self.state().files.insert(place.trim_start_matches(&self.url).into(), content.into());
    }

    /// An image for each architecture under one index, whose digest is returned. The layer's
    /// content is `NAME for ARCHITECTURE`.
    pub fn push(&self, name: &str, tag: &str, architectures: &[&str]) -> Digest {
        let store = |kind: &str, content: String| -> Value {
            let digest = format!("sha256:{}", Digest::of(&content));
            let descriptor = json!({ "digest": digest, "size": content.len() });
            self.put(&format!("/v2/{name}/{kind}/{digest}"), content);
            descriptor
        };
        let entry = |architecture: &&str| {
            let platform = json!({ "os": "linux", "architecture": architecture });
            let config = store("blobs", platform.to_string());
            let layer = store("blobs", format!("{name} for {architecture}"));
            let manifest = json!({ "schemaVersion": 2, "config": config, "layers": [layer] });
            let mut entry = store("manifests", manifest.to_string());
            self.put(&format!("/v2/{name}/manifests/{tag}-{architecture}"), manifest.to_string());
            entry["platform"] = platform;
            entry
        };
        let index = json!({ "manifests": Value::from_iter(architectures.iter().map(entry)) });
        store("manifests", index.to_string());
        self.put(&format!("/v2/{name}/manifests/{tag}"), index.to_string());
        Digest::of(index.to_string())
    }
}

impl State {
    fn token(&self, name: &str) -> String {
        format!("{name}-{}", self.token_life.map_or(0, |_| self.tokens_issued))
    }

    fn answer(&mut self, url: &str, request: String) -> (u16, String, Vec<u8>) {
        self.requests.push(request.clone());
        let path = request.split(' ').nth(1).unwrap_or_default();
        let shows = |proof: &str| request.lines().any(|it| it == format!("authorization: {proof}"));
        let logged_in = shows(&format!("Basic {LOGIN}"));
        let refuse = |challenge: &str| (401, format!("WWW-Authenticate: {challenge}\r\n"), vec![]);
        if let Some((_, headers)) = self.busy.take_if(|(part, _)| path.contains(*part)) {
            return (429, format!("{headers}\r\n"), Vec::new());
        }
        if let Some(name) = path.strip_prefix("/token?service=a%2Cb&scope=repository%3A") {
            if self.tokens_left == Some(0) {
                return refuse("Basic");
            }
            self.tokens_left = self.tokens_left.map(|left| left - 1);
            (self.tokens_issued, self.token_uses) = (self.tokens_issued + 1, 0);
            let name = name.trim_end_matches("%3Apull").replace("%2F", "/");
            let token = self.token(&name);
            return match logged_in || self.guard == Guard::AnonymousToken {
                true => (200, String::new(), json!({ "token": token }).to_string().into()),
                false => refuse("Basic"),
            };
        }
        if let Some(name) = path.strip_prefix("/v2/").and_then(|rest| rest.rsplitn(3, '/').nth(2)) {
            self.token_uses += 1;
            let is_valid = shows(&format!("Bearer {}", self.token(name)))
                && self.token_life.is_none_or(|life| self.token_uses <= life);
            match self.guard {
                Guard::Basic if !logged_in => return refuse(r#"Basic realm="here""#),
                Guard::Token | Guard::AnonymousToken if !is_valid => {
                    return refuse(&format!(r#"Bearer service="a,b",realm="{url}/token""#));
                }
                _ => {}
            }
        }
        match (&self.storage, self.files.get(path)) {
            (Some(storage), _) if path.contains("/blobs/") => {
                (307, format!("Location: {storage}{path}\r\n"), Vec::new())
            }
            (_, Some(content)) => (200, String::new(), content.clone()),
            (_, None) => (404, String::new(), Vec::new()),
        }
    }
}
