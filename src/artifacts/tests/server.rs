//! An HTTP server on loopback that follows a script.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub static BODY: &[u8] = &[b'x'; 300_000];

#[derive(Clone, Copy)]
pub enum Reply {
    Whole,
    Altered,
    Truncated,
    /// Sends half and falls silent.
    Stalled,
    /// Sends at most this many bytes, from where `Range` says.
    Piece(usize),
    Redirect,
    Status(u16),
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Gives the replies in order, and the last one from then on.
    pub async fn start(script: &'static [Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/tool", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&requests);
        tokio::spawn(async move {
            for &reply in script.iter().chain(std::iter::repeat(script.last().unwrap())) {
                let (stream, _) = listener.accept().await.unwrap();
                tokio::spawn(answer(stream, reply, Arc::clone(&log)));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

async fn answer(stream: TcpStream, reply: Reply, log: Arc<Mutex<Vec<String>>>) {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    while stream.read_line(&mut request).await.is_ok_and(|length| length > "\r\n".len()) {}
    let range = request.split_once("range: bytes=").and_then(|(_, rest)| rest.split_once('-'));
    let start: usize = range.map_or(0, |(start, _)| start.parse().unwrap());
    log.lock().unwrap().push(request);

    let (status, body) = match reply {
        Reply::Whole => (200, BODY.to_vec()),
        Reply::Altered => (200, [b"y", &BODY[1..]].concat()),
        Reply::Truncated | Reply::Stalled => (200, BODY[..BODY.len() / 2].to_vec()),
        Reply::Piece(_) if start >= BODY.len() => (416, Vec::new()),
        Reply::Piece(most) => {
            (if start > 0 { 206 } else { 200 }, BODY[start..].iter().take(most).copied().collect())
        }
        Reply::Redirect => (302, Vec::new()),
        Reply::Status(status) => (status, Vec::new()),
    };
    let length = match status {
        200 => BODY.len(),
        206 => BODY.len() - start,
        _ => 0,
    };
    let range = format!("Content-Range: bytes {start}-{}/{}", BODY.len() - 1, BODY.len());
    let headers =
        format!("Content-Length: {length}\r\n{range}\r\nLocation: /moved\r\nConnection: close");
    let head = format!("HTTP/1.1 {status} \r\n{headers}\r\n\r\n");
    // The client may hang up first.
    let _ = stream.write_all(&[head.as_bytes(), &body].concat()).await;
    if let Reply::Stalled = reply {
        std::future::pending().await
    }
}
