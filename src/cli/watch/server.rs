//! Just enough HTTP for a scraper: one request per connection, one path.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::metrics::Metrics;

/// Idle clients must not use up the descriptors that SSH needs.
const MAX_CLIENTS: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REQUEST_BYTES: u64 = 16 << 10;

/// Serves in the background. Returns the bound address, which tells the real port for port 0.
pub async fn start(address: SocketAddr, metrics: Arc<Mutex<Metrics>>) -> Result<SocketAddr> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot serve metrics on {address}"))?;
    let address = listener.local_addr()?;
    let permits = Arc::new(Semaphore::new(MAX_CLIENTS));
    tokio::spawn(async move {
        while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let metrics = Arc::clone(&metrics);
            tokio::spawn(async move {
                let _ = tokio::time::timeout(TIMEOUT, respond(stream, &metrics)).await;
                drop(permit);
            });
        }
    });
    Ok(address)
}

async fn respond(mut stream: TcpStream, metrics: &Mutex<Metrics>) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    // Closing with headers unread would reset the connection.
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}

    let mut words = request.split([' ', '?']);
    let method = words.next().unwrap_or_default();
    let (status, body) = match (method, words.next()) {
        ("GET" | "HEAD", Some("/metrics")) => {
            ("200 OK", metrics.lock().unwrap_or_else(PoisonError::into_inner).text())
        }
        _ => ("404 Not Found", "There is only GET /metrics.\n".to_owned()),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if method == "HEAD" { "" } else { &body }
    );
    stream.write_all(response.as_bytes()).await?;
    stream.shutdown().await
}
